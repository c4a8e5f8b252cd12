//! `bindings FOLDER WIT...`
//!
//! Writes C bindings for the one world of the last WIT package. Those before it are what it uses.

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail};
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [folder, used @ .., own] = arguments.as_slice() else {
        bail!("usage: bindings FOLDER WIT...");
    };
    let (mut resolve, mut files) = (Resolve::new(), Files::default());
    for package in used {
        resolve.push_path(package)?;
    }
    let (package, _) = resolve.push_path(own)?;
    let world = resolve.select_world(&[package], None)?;
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)?;
    fs::create_dir_all(folder)?;
    for (path, bytes) in files.iter().map(|(name, bytes)| (Path::new(folder).join(name), bytes)) {
        // An untouched file does not make `make` link again.
        if fs::read(&path).ok().as_deref() != Some(bytes) {
            fs::write(path, bytes)?;
        }
    }
    Ok(())
}
