//! The library that outlines source code, and finds its syntax errors.

mod declarations;
mod fault;
mod language;
mod outline;

library_kit::library! {
    "code.fault" => fault::first,
    "code.outline" => outline::outline,
}
