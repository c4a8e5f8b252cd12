//! Without Linux's subreapers, a tree is its process group. None of this has been run.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Pid;

use crate::os::{Confinement, Level};

pub fn own_executable(_: usize) -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn close_inherited_files() {}

pub fn descendants() -> Option<Vec<Pid>> {
    None
}

pub fn can_cover() -> bool {
    false
}

pub fn confinement_level() -> Result<Level, String> {
    Err("it needs Linux".to_owned())
}

pub fn confine(_: &mut Command, _: &Confinement) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
