//! The audit file: each of the gate's decisions as a line of JSON.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde_json::Value;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;
use turnbox_core::store::{refuse_newer, unusable};
use turnbox_gate::AUDIT;

use super::flags::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::os;

const FORMAT: u32 = 1;

/// At this size the file becomes the previous one, so at most twice this is kept.
const MAX_FILE_BYTES: u64 = 8 << 20;
/// Not for longer, since someone may have moved or removed it.
const KEPT_OPEN: Duration = Duration::from_millis(50);
const CURRENT: &str = "audit.jsonl";
const PREVIOUS: &str = "audit.1.jsonl";

/// Appends audit events to the file in `folder`, and prints turnbox's other events.
pub fn record_to(folder: PathBuf) {
    let recorder = Arc::new(Recorder { folder, file: Mutex::default(), has_failed: false.into() });
    let audit = fmt::layer().without_time().with_level(false).with_target(false).json();
    let audit = audit.flatten_event(true).with_span_list(false).with_writer(recorder);
    let notes = fmt::layer().without_time().with_level(false).with_target(false);
    let own = Targets::new().with_target("turnbox", Level::INFO);
    let registry = tracing_subscriber::registry();
    #[cfg(feature = "otel")]
    let registry = registry.with(super::otel::layer());
    // Only a second turn in one process could find one set, and it would be this same one.
    let _ = registry
        .with(audit.with_filter(Targets::new().with_target(AUDIT, Level::INFO)))
        .with(notes.with_writer(|| Notes).with_filter(own.with_target(AUDIT, LevelFilter::OFF)))
        .try_init();
}

struct Notes;

impl Write for Notes {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        terminal::note(&format!("turnbox: {}", String::from_utf8_lossy(line).trim()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Recorder {
    folder: PathBuf,
    file: Mutex<Option<(File, Instant)>>,
    has_failed: AtomicBool,
}

impl Recorder {
    fn append(&self, line: &[u8]) -> io::Result<()> {
        let (path, mut kept) = (self.folder.join(CURRENT), self.file.lock());
        let fresh = kept.take().filter(|(_, opened)| opened.elapsed() < KEPT_OPEN);
        let (mut file, opened) =
            fresh.map_or_else(|| os::append_to(&path).map(|it| (it, Instant::now())), Ok)?;
        // One write to a file in append mode: lines from several processes do not mix.
        file.write_all(line)?;
        let is_full = |metadata: fs::Metadata| metadata.len() > MAX_FILE_BYTES;
        if is_full(file.metadata()?) {
            file.lock()?;
            if fs::metadata(&path).is_ok_and(is_full) {
                fs::rename(&path, self.folder.join(PREVIOUS))?;
            }
        } else {
            *kept = Some((file, opened));
        }
        Ok(())
    }
}

/// Each write is one whole event, as a JSON object.
impl Write for &Recorder {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        let line = [format!(r#"{{"v":{FORMAT},"time":"{time}","#).as_bytes(), &event[1..]].concat();
        if let Err(cause) = self.append(&line)
            && !self.has_failed.swap(true, Ordering::Relaxed)
        {
            let why = unusable(&self.folder, &cause).message;
            terminal::note(&format!("turnbox: this turn is not being audited. {why}"));
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `turnbox audit`.
pub fn show(limit: usize, flags: &TurnArgs) -> Exit {
    let folder = Setup::new(flags)?.folders.audit();
    let mut latest = VecDeque::new();
    for path in [PREVIOUS, CURRENT].map(|name| folder.join(name)) {
        for event in events(&path)? {
            refuse_newer(&path, event["v"].as_u64().unwrap_or(0), FORMAT)?;
            if flags.agent.as_ref().is_none_or(|agent| event["agent"] == **agent) {
                latest.push_back(event);
            }
            if latest.len() > limit {
                latest.pop_front();
            }
        }
    }
    let line = |event: &Value| {
        if flags.json {
            return format!("{event}\n");
        }
        let text = |field: &str| event[field].as_str().unwrap_or_default();
        let decision = event["code"].as_str().unwrap_or("allowed");
        let words =
            [text("time"), text("agent"), text("caller"), decision, text("call"), text("target")];
        format!("{}\n", words.join("  ").trim_end().escape_debug())
    };
    terminal::result(&latest.iter().map(line).collect::<String>())
}

/// A line that a full disk cut short is passed over.
fn events(path: &Path) -> Exit<impl Iterator<Item = Value> + use<>> {
    let file = match File::open(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            return Err(unusable(path, &cause).into());
        }
        opened => opened.ok(),
    };
    let lines =
        file.into_iter().flat_map(|file| io::BufRead::split(io::BufReader::new(file), b'\n'));
    Ok(lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok()))
}
