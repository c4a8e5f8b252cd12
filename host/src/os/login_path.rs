//! The `PATH` that a terminal would have, for a process that a desktop program started.

use std::env;
use std::ffi::OsString;
use std::time::Duration;

use super::{Launch, Stop, name_from_text, run_detached};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MARK: &str = "turnbox-path";

/// Call it before any other thread is started.
pub fn adopt_login_path() {
    let is_from_desktop = ["TERM", "SHLVL"].iter().all(|name| env::var_os(name).is_none());
    if let Some(path) = (cfg!(unix) && is_from_desktop).then(with_login_path).flatten() {
        #[allow(unsafe_code)]
        // SAFETY: the only other threads are those that read the shell's output, and they do not
        // look at the environment.
        unsafe {
            env::set_var("PATH", path);
        }
    }
}

/// The login shell's folders, after any others that this process was given.
fn with_login_path() -> Option<OsString> {
    let launch = Launch {
        program: env::var("SHELL").ok().filter(|shell| shell.starts_with('/'))?,
        // Version managers such as nvm add themselves only to an interactive shell.
        arguments: ["-i", "-l", "-c", &format!("echo {MARK}; printenv PATH")]
            .map(Into::into)
            .into(),
        environment: Vec::new(),
        folder: "/".to_owned(),
        confinement: None,
        when_orphaned: Stop::default(),
    };
    let printed = run_detached(&launch, TIME_LIMIT).ok()?;
    let login = printed.lines().skip_while(|line| !line.ends_with(MARK)).nth(1)?;
    let login: Vec<_> = env::split_paths(&name_from_text(login)).collect();
    let given = env::var_os("PATH").unwrap_or_default();
    let own = env::split_paths(&given).filter(|own| own.is_absolute() && !login.contains(own));
    env::join_paths(own.chain(login.iter().cloned())).ok()
}
