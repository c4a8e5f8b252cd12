//! Programs that the host runs for itself.

#![allow(clippy::disallowed_methods, reason = "this module is where they are started")]

use std::env;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::{Launch, bytes_to_text, name_from_text};

/// Looks along the `PATH`, but not where that depends on the current folder.
pub fn find_program(name: &str) -> Option<PathBuf> {
    find_program_in(
        name,
        &env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>(),
    )
}

pub fn find_program_in(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let folders = folders.iter().map(PathBuf::as_path).filter(|folder| folder.is_absolute());
    let given = Some(Path::new(name)).filter(|path| path.is_absolute()).map(PathBuf::from);
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    given.into_iter().chain(folders.map(|folder| folder.join(&file))).find(|path| path.is_file())
}

/// Whether a path is relative, or stands or leads through a link in a place that `is_workspace`.
pub fn could_be_supplied(path: &Path, is_workspace: impl Fn(&Path) -> bool) -> bool {
    let mut places = path.ancestors().filter_map(|place| place.canonicalize().ok());
    path.is_relative() || places.any(|place| is_workspace(&place))
}

/// As [`find_program`], but never one that `workspace`, a real path, could have supplied.
pub fn find_program_outside(name: &str, workspace: &Path) -> Option<PathBuf> {
    let is_outside =
        |folder: &PathBuf| !could_be_supplied(folder, |real| real.starts_with(workspace));
    find_program_in(
        name,
        &env::split_paths(&env::var_os("PATH")?).filter(is_outside).collect::<Vec<_>>(),
    )
}

/// Runs a program under no keeper, so that what it leaves running outlives the host, as a container
/// must. Gives its output, or if it fails its errors.
pub fn run_detached(launch: &Launch, patience: Duration) -> Result<String, String> {
    run(&mut Command::new(name_from_text(&launch.program)), launch, patience)
}

/// As [`run_detached`], with only the launch's own environment.
pub fn run_bare(launch: &Launch, patience: Duration) -> Result<String, String> {
    let environment = launch.environment.iter().map(|(name, value)| (name, name_from_text(value)));
    run(
        Command::new(name_from_text(&launch.program)).env_clear().envs(environment),
        launch,
        patience,
    )
}

fn run(command: &mut Command, launch: &Launch, patience: Duration) -> Result<String, String> {
    let mut run = || {
        command.args(launch.arguments.iter().map(|argument| name_from_text(argument)));
        command.current_dir(name_from_text(&launch.folder)).stdin(Stdio::null());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (output, errors) = (collect(child.stdout.take())?, collect(child.stderr.take())?);
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if started.elapsed() > patience {
                child.kill()?;
            }
            thread::sleep(Duration::from_millis(2));
        }
        let said = |stream: mpsc::Receiver<_>| {
            stream.recv_timeout(Duration::from_secs(1)).unwrap_or_default()
        };
        let status = child.wait()?;
        io::Result::Ok(if status.success() {
            Ok(said(output))
        } else {
            Err(format!("{} ({status})", said(errors).trim()))
        })
    };
    run().unwrap_or_else(|cause| Err(cause.to_string()))
}

/// Reads the start of a stream on a thread, and lets the rest go by.
fn collect(stream: Option<impl Read + Send + 'static>) -> io::Result<mpsc::Receiver<String>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let (mut stream, mut bytes) = (stream?, Vec::new());
        stream.by_ref().take(64 << 10).read_to_end(&mut bytes).ok()?;
        io::copy(&mut stream, &mut io::sink()).ok()?;
        sender.send(bytes_to_text(&bytes)).ok()
    })?;
    Ok(receiver)
}
