//! What a keeper needs on macOS, and on any other Unix that is not Linux.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::{seatbelt, self_test};
use crate::os::{Confinement, Launch, Level, name_from_text};

pub const CONFINED_BY: &str = "Seatbelt";
pub const OPEN_FILES: &str = "/dev/fd";

/// By its full path, which the system protects.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub fn own_executable(_: usize) -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A profile can deny a path, with no mount.
pub fn can_cover() -> bool {
    true
}

/// Apple does not document profiles, and may change what one means. So it is tried before it is trusted.
pub fn confinement_level() -> Result<Level, String> {
    static TESTED: LazyLock<Result<Level, String>> = LazyLock::new(|| {
        let level = Level { has_sockets: true, shields_processes: true };
        self_test::run(level)
            .map(|()| level)
            .map_err(|why| format!("Seatbelt failed its test: {why}"))
    });
    TESTED.clone()
}

/// The launch's program, started by `sandbox-exec`.
pub fn confined(launch: &Launch, confinement: &Confinement) -> io::Result<Command> {
    let mut command = Command::new(SANDBOX_EXEC);
    let options = seatbelt::options(confinement);
    command.args(options.iter().map(|it| name_from_text(it)));
    command.arg("--").arg(name_from_text(&launch.program));
    Ok(command)
}
