//! What runners print: keeping it, and `turnbox logs`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clap::Args;
use serde_json::json;
use turnbox_core::store::{Folders, create_folder, unusable};
use turnbox_gate::check_plain_agent_name;

use super::flags::StateArgs;
use super::{Exit, terminal};
use crate::os::{self, Stream};

/// At this size the file becomes the previous one, so at most twice this is kept.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// A longer line is broken.
const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Args)]
pub struct LogArgs {
    /// An agent with a runner
    agent: String,
    /// The most lines to show, of the latest
    #[arg(long, default_value_t = 200, value_name = "N")]
    limit: usize,
    /// Go on printing what comes
    #[arg(short, long, conflicts_with = "json")]
    follow: bool,
    #[command(flatten)]
    state: StateArgs,
}

/// The previous file, and the current one.
fn files(folders: &Folders, agent: &str) -> [PathBuf; 2] {
    ["log.1", "log"].map(|ending| folders.logs().join(format!("{agent}.{ending}")))
}

/// Adds to an agent's log. A turn goes on if that cannot be written.
pub struct Log {
    files: [PathBuf; 2],
    /// The turn's token, which is kept out.
    token: String,
    /// For each stream, the line that has not ended.
    partial: [Vec<u8>; 2],
}

impl Log {
    pub fn new(folders: &Folders, agent: &str, token: String) -> Self {
        let _ = create_folder(&folders.logs());
        Self { files: files(folders, agent), token, partial: Default::default() }
    }

    /// A line of turnbox's own.
    pub fn mark(&self, what: &str) {
        self.append(
            format!("== {} {what}\n", humantime::format_rfc3339_seconds(SystemTime::now()))
                .as_bytes(),
        );
    }

    pub fn hear(&mut self, stream: Stream, bytes: &[u8]) {
        let partial = &mut self.partial[usize::from(stream == Stream::Err)];
        partial.extend(bytes);
        if partial.len() > MAX_LINE_BYTES {
            partial.push(b'\n');
        }
        let whole = memchr::memrchr(b'\n', partial).map_or(0, |at| at + 1);
        let lines: Vec<_> = partial.drain(..whole).collect();
        self.append(&lines);
    }

    pub fn end_lines(&mut self) {
        for line in std::mem::take(&mut self.partial).into_iter().filter(|it| !it.is_empty()) {
            self.append(&[&line[..], b"\n"].concat());
        }
    }

    fn append(&self, lines: &[u8]) {
        let [previous, current] = &self.files;
        let append = || {
            if fs::metadata(current).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
                fs::rename(current, previous)?;
            }
            let text = String::from_utf8_lossy(lines).replace(&self.token, "[redacted]");
            os::append_to(current)?.write_all(text.as_bytes())
        };
        if let Some(Err(cause)) = (!lines.is_empty()).then(append) {
            tracing::debug!("{} cannot be written: {cause}", current.display());
        }
    }
}

/// Adds the rest of a file to `bytes`, and gives it open. None if there is no such file.
fn read(path: &Path, bytes: &mut Vec<u8>) -> Exit<Option<File>> {
    match File::open(path).and_then(|mut file| file.read_to_end(bytes).map(|_| file)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read.map_err(|cause| unusable(path, &cause))?)),
    }
}

pub async fn show(LogArgs { agent, limit, follow, state }: LogArgs) -> Exit {
    let setup = state.setup()?;
    check_plain_agent_name(&agent)?;
    super::agents::check_known(&setup, &state.host()?, &agent).await?;
    let ([previous, current], mut bytes) = (files(&setup.folders, &agent), Vec::new());
    let mut open = read(&previous, &mut bytes).and_then(|_| read(&current, &mut bytes))?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    if lines.is_empty() {
        terminal::note(&format!("No runner of `{agent}`'s has been started yet."));
    }
    let latest = &lines[lines.len().saturating_sub(limit)..];
    state.print(&json!({ "lines": latest }), &latest.join("\n"))?;
    if !follow {
        return Ok(());
    }
    let mut identity = os::identity(&current);
    loop {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let (now, mut bytes) = (os::identity(&current), Vec::new());
        let _ = open.as_mut().map(|file| file.read_to_end(&mut bytes));
        if now != identity {
            (open, identity) = (read(&current, &mut bytes)?, now);
        }
        terminal::result(&String::from_utf8_lossy(&bytes))?;
    }
}
