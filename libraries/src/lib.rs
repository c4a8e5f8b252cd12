//! The built guests with which [turnbox](https://docs.rs/turnbox) reads and writes formats.
//!
//! They are a crate of their own because of their size. It is for turnbox alone, and changes with
//! any release.

/// A component of the world `library`.
pub struct Library {
    /// That of its folder in `plugins/libraries`.
    pub name: &'static str,
    /// The component.
    pub wasm: &'static [u8],
    /// The component's hash, in hexadecimal.
    pub sha256: &'static str,
}

/// The [`Library`] of this name, from the folder `guests` of the crate that uses it.
#[macro_export]
macro_rules! library {
    ($name:literal) => {
        $crate::library!($name, concat!(env!("CARGO_MANIFEST_DIR"), "/guests/", $name, "/", $name))
    };
    ($name:literal, $path:expr) => {
        $crate::Library {
            name: $name,
            wasm: include_bytes!(concat!($path, ".wasm")),
            sha256: include_str!(concat!($path, ".sha256")),
        }
    };
}

/// Those that a script can call.
pub static ALL: [Library; 6] = [
    library!("formats"),
    library!("html"),
    library!("images"),
    library!("intl"),
    library!("office"),
    library!("sqlite"),
];
