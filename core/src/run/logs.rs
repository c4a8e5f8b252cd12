//! What a run prints, up to its limit.

use turnbox_gate::{ErrorCode, clipped, size};

use crate::dispatch::{Event, Listener, Log, LogLevel};

/// Hears of each log as it is written.
pub type LogSink = fn(&str);

/// What each log costs besides its text, so that empty ones run out too.
const ENTRY_BYTES: usize = 16;

pub(super) struct Logs {
    pub entries: Vec<Log>,
    limit: usize,
    /// None once the log has been cut.
    room: Option<usize>,
    sink: Option<LogSink>,
    pub listener: Listener,
}

impl Logs {
    pub fn new(limit: usize, sink: Option<LogSink>) -> Self {
        Self { entries: Vec::new(), limit, room: Some(limit), sink, listener: Listener::default() }
    }

    /// Gives whether there is room for more.
    pub fn write(&mut self, level: LogLevel, text: String) -> bool {
        let Some(room) = self.room else { return false };
        self.room = room.checked_sub(text.len() + ENTRY_BYTES);
        if self.room.is_some() {
            self.push(level, text);
            return true;
        }
        if room > ENTRY_BYTES {
            self.push(level, clipped(&text, room - ENTRY_BYTES).into_owned());
        }
        let (code, limit) = (ErrorCode::TooLarge, size(self.limit));
        let advice = "Print less, or write it to a file";
        self.push(
            LogLevel::Warn,
            format!("[{code}: logs are truncated here, at {limit}. {advice}.]"),
        );
        false
    }

    pub fn extend(&mut self, logs: Vec<Log>) {
        logs.into_iter().for_each(|Log { level, text }| _ = self.write(level, text));
    }

    fn push(&mut self, level: LogLevel, text: String) {
        self.sink.inspect(|sink| sink(&text));
        let log = Log { level, text };
        self.listener.tell(|| Event::Log(log.clone()));
        self.entries.push(log);
    }
}
