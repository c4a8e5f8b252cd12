use std::fmt;

/// What a tool, and every call to the host, gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tool or a call to the host failed.
///
/// `?` keeps the code of the host's errors, and turns any [`std::error::Error`], boxed or not, or
/// any text into a `plugin_error`. That conversion is why this type does not implement that trait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: String,
    message: String,
}

impl Error {
    /// An error with a code such as `not_found` or `conflict`. The host turns a code that speaks
    /// for it, such as `permission_denied`, into `plugin_error` unless it gave that code itself.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// Says that the input is wrong. A model reads the message, so say what to send instead.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new("bad_request", message)
    }

    /// What kind of failure it is.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// What happened, and what to do next.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.message)
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let message = causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"));
        Self::new("plugin_error", message)
    }
}
