//! Commands are not offered on this system yet. A port fills in these types, with job objects and
//! named pipes on Windows.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::time::Instant;

use tokio::io::DuplexStream;

use super::{Event, Launch, Level, Stop, Streams};

#[derive(Default)]
pub struct Keepers;
pub struct Tree(Infallible);
#[derive(Clone)]
pub struct Handle(Infallible);
pub struct Listener(Infallible);

impl Keepers {
    pub fn start(&self, _: Launch, _: Streams) -> io::Result<(Tree, Handle)> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Tree {
    pub fn follow(self, _: Option<Instant>, _: impl FnMut(Event<'_>)) {
        match self.0 {}
    }
}

impl Handle {
    pub fn stop(&self, _: Stop) {
        match self.0 {}
    }
}

impl Listener {
    pub fn bind(_: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn on_pipes(folder: &Path) -> io::Result<Self> {
        Self::bind(folder)
    }

    pub async fn accept(&mut self) -> io::Result<DuplexStream> {
        match self.0 {}
    }
}

pub fn can_cover() -> bool {
    false
}

pub(super) fn set_apart(
    _: &mut std::process::Command,
    confinement: Option<&super::Confinement>,
) -> io::Result<()> {
    confinement.map_or(Ok(()), |_| Err(io::ErrorKind::Unsupported.into()))
}

pub fn confinement_level() -> Result<Level, String> {
    Err("it needs Linux".to_owned())
}
