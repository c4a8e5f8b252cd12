//! What differs between operating systems.

#[cfg_attr(unix, path = "process/mod.rs")]
#[cfg_attr(not(unix), path = "process/windows/mod.rs")]
pub(crate) mod process;

mod disks;
mod launch;
mod links;
#[cfg(feature = "cli")]
pub(crate) mod login_path;
mod piped;
mod programs;
#[cfg(feature = "cli")]
pub(crate) mod service;
mod unreadable;

pub(crate) use disks::{is_disk_full, is_on_network_disk};
pub(crate) use launch::{Confinement, Cover, Event, Launch, Level, Stop, Stream, Streams};
pub(crate) use links::{link_file, link_folder};
pub(crate) use piped::Piped;
pub(crate) use programs::{run_bare, run_bare_up_to, run_detached};
pub(crate) use turnbox_core::os::*;
pub(crate) use unreadable::{create_unreadable_file, create_unreadable_folder};

/// For every use of TLS and of signatures.
#[cfg(any(feature = "postgres", feature = "web"))]
#[allow(deprecated, reason = "ring builds in seconds with any C compiler, and aws-lc does not")]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
