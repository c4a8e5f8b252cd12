//! Tries the native sandbox on files and a port of its own.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use crate::os::{self, Confinement, Cover, Launch, Level, Stop, name_to_text as text};

const TIME_LIMIT: Duration = Duration::from_secs(20);
const SCRIPT: &str = include_str!("self_test.sh");

/// The error says what a confined command could do and must not, or the reverse.
pub fn run(level: Level) -> Result<(), String> {
    try_with(|top| Some(confinement(top, level)))
}

fn confinement(top: &Path, level: Level) -> Confinement {
    let path = |name| text(top.join(name));
    let cover =
        Cover { source: "/dev/null".into(), target: path("open/denied"), is_read_only: true };
    Confinement {
        hidden: vec![path("hidden")],
        readable: vec![path("hidden/shown")],
        writable: vec![path("open")],
        has_network: false,
        level,
        pipes: None,
        covers: super::can_cover().then_some(cover).into_iter().collect(),
    }
}

fn try_with(confinement: impl FnOnce(&Path) -> Option<Confinement>) -> Result<(), String> {
    let prepare = || {
        let (folder, listener) =
            (tempfile::tempdir()?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
        let (top, port) = (os::canonical(folder.path())?, listener.local_addr()?.port());
        for file in ["hidden/secret", "hidden/shown/file", "open/denied", "other/file"] {
            fs::create_dir_all(top.join(file).with_file_name(""))?;
            fs::write(top.join(file), "text\n")?;
        }
        std::io::Result::Ok((top, port.to_string(), (folder, listener)))
    };
    let (top, port, _held) = prepare().map_err(|cause| format!("it has no room: {cause}"))?;
    let confinement = confinement(&top);
    let claims = |claim: fn(&Confinement) -> bool| {
        if confinement.as_ref().is_none_or(claim) { "yes" } else { "" }
    };
    let [covers, shields] =
        [claims(|it| !it.covers.is_empty()), claims(|it| it.level.shields_processes)];
    let arguments = ["-c", SCRIPT, "bash", &port, covers, shields];
    let launch = Launch::new("/bin/bash".as_ref(), &arguments, &top, Stop::default());
    let launch = Launch { confinement: confinement.map(Box::new), ..launch };
    match os::run_bare(&launch, TIME_LIMIT)?.strip_suffix("done\n") {
        Some("") => Ok(()),
        Some(faults) => Err(format!("a command {}", faults.trim().replace('\n', ", "))),
        None => Err("the test did not finish".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs the native sandbox"]
    fn this_systems_sandbox_passes() {
        assert_eq!(run(super::super::confinement_level().unwrap()), Ok(()));
    }

    #[test]
    fn a_sandbox_that_does_nothing_fails_each_part() {
        let faults = try_with(|_| None).unwrap_err();
        for fault in ["read a hidden file", "link to", "write outside", "connect", "signal"] {
            assert!(faults.contains(fault), "{faults}");
        }
    }
}
