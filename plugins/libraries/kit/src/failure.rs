//! Why a function failed.

/// A value, or a [`Failure`].
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// What the caller hears as an error.
#[derive(Debug)]
pub struct Failure {
    /// What kind it is.
    pub code: Code,
    /// What happened, where, and what to do next.
    pub message: String,
}

/// The host's error codes that a library may use.
#[derive(Clone, Copy, Debug)]
pub enum Code {
    /// An argument is wrong.
    BadRequest,
    /// The text or the bytes are not of the format.
    InvalidDocument,
    /// The document is encrypted.
    PasswordRequired,
    /// It would not fit in the memory that is left.
    TooLarge,
}

impl Code {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::BadRequest => "bad_request",
            Self::InvalidDocument => "invalid_document",
            Self::PasswordRequired => "password_required",
            Self::TooLarge => "too_large",
        }
    }
}

/// A [`Failure`] with this code and a formatted message.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Failure { code: $crate::Code::$code, message: format!($($message)+) }
    };
}

/// Returns that [`error!`].
#[macro_export]
macro_rules! fail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}
