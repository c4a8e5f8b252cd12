//! What every guest of the world `library` is made with.
//!
//! A library is a list of functions, which [`library!`] declares. Each takes its arguments as a tuple
//! and gives an [`Answer`]. Nothing here is trusted: the host limits a library's time and memory, and
//! starts another instance if an input ends one.

mod failure;
mod open;
mod packed;

use std::cell::Cell;

use serde::{Deserialize, Serialize};

pub use self::failure::{Code, Failure, Result};
pub use self::open::Open;
pub use self::packed::Packed;

#[allow(unsafe_code, missing_docs, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({ path: "../../../wit", world: "library" });

    use crate::Exports;
    export!(Exports);
}

thread_local!(static ROOM: Cell<usize> = const { Cell::new(0) });

#[allow(unsafe_code)]
unsafe extern "Rust" {
    /// [`library!`] defines this, in the library's crate.
    safe fn library_function(name: &str, arguments: &[u8]) -> Result<Vec<u8>>;
}

struct Exports;

impl bindings::Guest for Exports {
    fn call(name: String, arguments: Vec<u8>, room: u32) -> Result<Vec<u8>, bindings::Failure> {
        ROOM.set((room as usize).saturating_sub(arguments.len()));
        library_function(&name, &arguments).map_err(|Failure { code, message }| bindings::Failure {
            code: code.name().to_owned(),
            message,
        })
    }

    fn is_idle() -> bool {
        open::count() == 0
    }
}

/// Declares a library's functions, each under its name.
#[macro_export]
macro_rules! library {
    ($($name:literal => $function:expr),* $(,)?) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        fn library_function(name: &str, arguments: &[u8]) -> $crate::Result<Vec<u8>> {
            match name {
                $($name => $crate::call(name, arguments, $function),)*
                _ => $crate::fail!(BadRequest, "There is no function {name}."),
            }
        }
    };
}

#[doc(hidden)]
pub fn call<'a, Arguments: Deserialize<'a>, T: Answer>(
    name: &str,
    arguments: &'a [u8],
    function: impl FnOnce(Arguments) -> Result<T>,
) -> Result<Vec<u8>> {
    let arguments =
        rmp_serde::from_slice(arguments).map_err(|cause| error!(BadRequest, "{name}: {cause}."))?;
    function(arguments)?.encoded()
}

/// How many bytes of memory this call may take.
pub fn room() -> usize {
    ROOM.get()
}

/// How large an answer may be. It takes up to three times that to grow here, and twice in the caller.
pub fn answer_room() -> usize {
    room() / 10 * 3
}

/// What a function gives.
pub trait Answer {
    /// As MessagePack.
    fn encoded(self) -> Result<Vec<u8>>;
}

impl<T: Serialize> Answer for T {
    fn encoded(self) -> Result<Vec<u8>> {
        rmp_serde::to_vec_named(&self).map_err(|cause| error!(InvalidDocument, "{cause}."))
    }
}

/// A number of bytes, for a message.
pub fn size(bytes: usize) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    }
}
