//! Says where the files are that this crate shares with the rest of the repository, and what system it is for.
//!
//! `cargo package` turns the links in `packaged/` into copies. A checkout does not read through
//! them, since git on Windows makes each link a text file.

fn main() {
    let is_packaged =
        std::path::Path::new("packaged/wit").symlink_metadata().is_ok_and(|it| it.is_dir());
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(packaged)");
    println!("cargo::rustc-env=TARGET={}", std::env::var("TARGET").unwrap_or_default());
    if is_packaged {
        println!("cargo::rustc-cfg=packaged");
    }
}
