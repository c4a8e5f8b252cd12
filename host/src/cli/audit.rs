//! The audit file: each of the gate's decisions as a line of JSON.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use super::args::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::gate::AUDIT;
use crate::os;
use crate::store::{refuse_newer, unusable};
use crate::sync::lock;

const FORMAT: u32 = 1;

/// At this size the file becomes the previous one, so at most twice this is kept.
const MAX_FILE_BYTES: u64 = 8 << 20;
/// Not for longer, since someone may have moved or removed it.
const KEPT_OPEN: Duration = Duration::from_millis(50);
const CURRENT: &str = "audit.jsonl";
const PREVIOUS: &str = "audit.1.jsonl";

/// Appends audit events to the file in `folder`, and prints turnbox's other events.
pub fn record_to(folder: PathBuf) {
    // Only a second turn in one process could find one set, and it would be this same one.
    let _ = tracing::subscriber::set_global_default(Recorder {
        folder,
        file: Mutex::default(),
        has_failed: AtomicBool::new(false),
    });
}

struct Recorder {
    folder: PathBuf,
    file: Mutex<Option<(File, Instant)>>,
    has_failed: AtomicBool,
}

impl Recorder {
    fn open(&self, path: &Path) -> io::Result<(File, Instant)> {
        let open = || os::private_file().append(true).create(true).open(path);
        let file =
            open().or_else(|_| os::create_private_folder(&self.folder).and_then(|()| open()));
        Ok((file?, Instant::now()))
    }

    fn append(&self, line: &str) -> io::Result<()> {
        let (path, mut kept) = (self.folder.join(CURRENT), lock(&self.file));
        let fresh = kept.take().filter(|(_, opened)| opened.elapsed() < KEPT_OPEN);
        let (mut file, opened) = fresh.map_or_else(|| self.open(&path), Ok)?;
        // One write to a file in append mode: lines from several processes do not mix.
        file.write_all(line.as_bytes())?;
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

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event()
            && metadata.target().starts_with("turnbox")
            && *metadata.level() <= Level::INFO
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = Fields(Map::new());
        fields.0.insert("v".to_owned(), FORMAT.into());
        fields.0.insert(
            "time".to_owned(),
            humantime::format_rfc3339_millis(SystemTime::now()).to_string().into(),
        );
        event.record(&mut fields);
        if event.metadata().target() != AUDIT {
            let message = fields.0.get("message").and_then(Value::as_str).unwrap_or_default();
            terminal::note(&format!("turnbox: {message}"));
        } else if let Err(cause) = self.append(&format!("{}\n", Value::Object(fields.0)))
            && !self.has_failed.swap(true, Ordering::Relaxed)
        {
            terminal::note(&format!(
                "turnbox: this turn is not being audited. {}",
                unusable(&self.folder, &cause).message
            ));
        }
    }

    // No span is ever enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// `turnbox audit`.
pub fn show(limit: usize, flags: &TurnArgs) -> Exit {
    let folder = Setup::new(flags)?.folders.audit();
    let mut latest = VecDeque::new();
    for path in [PREVIOUS, CURRENT].map(|name| folder.join(name)) {
        for event in events(&path)? {
            refuse_newer(
                &path,
                event["v"].as_u64().map_or(0, |format| format.try_into().unwrap_or(u32::MAX)),
                FORMAT,
            )?;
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
