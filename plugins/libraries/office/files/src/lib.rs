//! Spreadsheets as rows, and office documents as Markdown.
//!
//! `format` tells what a file is from its content. From there, `sheets` reads cells and `document`
//! makes pages. `writer` makes an xlsx file.
//!
//! Each function takes `room`, the bytes of memory that it may use besides its input. Each error is
//! a message that gives the cause, its place and the next step.
//!
//! In Wasm, build with `--cfg=getrandom_backend="custom"`. Otherwise `zip` links wasm-bindgen for
//! random numbers that nothing here asks for.

mod address;
mod document;
mod format;
mod metadata;
mod package;
mod room;
mod sheets;
mod tree;
mod writer;
mod xml;

pub use self::document::{Document, Heading, open};
pub use self::sheets::{Cell, Sheet, read_sheets};
pub use self::writer::{NewCell, NewSheet, write_xlsx};

type Result<T, E = String> = std::result::Result<T, E>;

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the file is damaged ({cause}). Get another copy, or have it saved again.")
}

/// A cause starts in lower case, so that its place can be put before it.
fn sentence(mut message: String) -> String {
    if let Some(first) = message.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    message
}
