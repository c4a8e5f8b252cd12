//! Programs that the host runs for itself.

#![allow(clippy::disallowed_methods, reason = "this module is where they are started")]

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::{Launch, bytes_to_text, name_from_text};

const KEPT_BYTES: usize = 64 << 10;

/// Runs a program under no keeper, so that what it leaves running outlives the host, as a container
/// must. Gives its output, or if it fails its errors.
pub fn run_detached(launch: &Launch, time_limit: Duration) -> Result<String, String> {
    run(launch.place(&mut Command::new(name_from_text(&launch.program))), time_limit, KEPT_BYTES)
}

/// As [`run_detached`], with only the launch's own environment, and its confinement. Ctrl-C does not reach it.
pub fn run_bare(launch: &Launch, time_limit: Duration) -> Result<String, String> {
    run_bare_up_to(launch, time_limit, KEPT_BYTES)
}

/// Likewise, and gives the first `most` bytes that it printed.
pub fn run_bare_up_to(
    launch: &Launch,
    time_limit: Duration,
    most: usize,
) -> Result<String, String> {
    run(&mut super::process::command_for(launch).map_err(|it| it.to_string())?, time_limit, most)
}

fn run(command: &mut Command, time_limit: Duration, most: usize) -> Result<String, String> {
    let mut run = || {
        command.stdin(Stdio::null());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (output, errors) =
            (collect(child.stdout.take(), most)?, collect(child.stderr.take(), KEPT_BYTES)?);
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if started.elapsed() > time_limit {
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
fn collect(
    stream: Option<impl Read + Send + 'static>,
    most: usize,
) -> io::Result<mpsc::Receiver<String>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let (mut stream, mut bytes) = (stream?, Vec::new());
        stream.by_ref().take(most as u64).read_to_end(&mut bytes).ok()?;
        io::copy(&mut stream, &mut io::sink()).ok()?;
        sender.send(bytes_to_text(&bytes)).ok()
    })?;
    Ok(receiver)
}
