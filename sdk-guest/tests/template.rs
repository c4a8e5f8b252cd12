//! Runs the tests of the project that `turnbox plugin new` makes.

#[path = "../../host/templates/rust/src/lib.rs"]
mod template;
