//! Reading and writing an open file, and fetching what that needs from the disk.

use std::io::ErrorKind;

use turnbox_gate::error;

use super::{Fault, File, Filesystem, Result, ask};
use crate::run::Kind;

/// A larger file is read a part at a time.
const MAX_WHOLE_BYTES: u64 = 1 << 20;
/// How much of it is fetched for one who reads it through, and for one who skips about.
const READ_AHEAD_BYTES: u64 = 256 << 10;
const PAGE_BYTES: u64 = 16 << 10;
const MAX_READ_BYTES: u64 = 8 << 20;

impl Filesystem<'_> {
    /// Makes what is on the disk readable. It costs a call.
    pub(super) async fn fetch(&mut self, file: &File, path: String) -> Result<()> {
        let length = file.lock().unloaded.length;
        // A plugin reads through WASI's streams, which cannot wait for a call.
        if length <= MAX_WHOLE_BYTES || self.0.kind == Kind::Plugin {
            let bytes = ask!(self, Open { path })?.into_vec();
            file.lock().load(bytes)?;
        } else {
            let stream = ask!(self, OpenLarge { path })?;
            file.lock().unloaded.stream = Some(stream);
        }
        file.lock().is_fetched = true;
        Ok(())
    }

    /// Brings all of it here, so that any part can be changed.
    pub(super) async fn load(&mut self, file: &File) -> Result<()> {
        let (length, stream, limit) = {
            let content = file.lock();
            (content.unloaded.length, content.unloaded.stream, content.max_bytes)
        };
        let start = match stream {
            _ if length == 0 => return Ok(()),
            Some(_) if limit.is_some_and(|limit| length > limit as u64) => {
                return Err(super::content::too_large(limit.unwrap_or_default()));
            }
            Some(stream) => ask!(self, ReadAt { stream, offset: 0, length })?,
            None => {
                let path = self.open_file(file).ok_or(ErrorKind::NotFound)?.1.path.clone();
                ask!(self, Open { path })?
            }
        };
        file.lock().is_fetched = true;
        file.lock().load(start.into_vec())
    }

    /// Takes up what the run's other calls have done to a file that is open for writing, and unchanged.
    pub(super) async fn refresh(&mut self, file: &File) -> Result<()> {
        let Some((_, open)) = self.open_file(file) else { return Ok(()) };
        if !std::mem::take(&mut open.is_in_doubt) || open.writers == 0 || file.lock().is_changed {
            return Ok(());
        }
        // A log's pages would not fit another file.
        if open.journals.values().any(|journal| journal.lock().length() > 0) {
            return Ok(());
        }
        let (path, before) = (open.path.clone(), open.on_disk);
        let now = ask!(self, LookUp { path: path.clone(), follows: true })?.stat;
        let Some(stat) = now.filter(|_| now != before) else { return Ok(()) };
        self.close_stream(file).await?;
        self.open_file(file).into_iter().for_each(|(_, open)| open.on_disk = now);
        file.lock().reset(stat.size)?;
        let was_fetched = std::mem::take(&mut file.lock().is_fetched);
        if was_fetched { self.fetch(file, path).await } else { Ok(()) }
    }

    /// Gives fewer than `length` bytes at the file's end, and may where that is over 8 MiB.
    pub async fn read(&mut self, file: &File, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.refresh(file).await?;
        let (mut bytes, length) = (Vec::new(), length.min(MAX_READ_BYTES));
        loop {
            let (at, left) =
                (offset.saturating_add(bytes.len() as u64), length - bytes.len() as u64);
            let (stream, wanted) = {
                let content = file.lock();
                match content.read(at, left) {
                    Some([]) => return Ok(bytes),
                    Some(part) => {
                        bytes.extend_from_slice(part);
                        continue;
                    }
                    None if left == 0 => return Ok(bytes),
                    None => {}
                }
                let (start, window) = &content.unloaded.window;
                let is_next = at == start + window.len() as u64;
                let ahead = if is_next { READ_AHEAD_BYTES } else { PAGE_BYTES };
                (content.unloaded.stream, left.max(ahead).min(content.unloaded.length - at))
            };
            let stream = stream.ok_or(ErrorKind::NotConnected)?;
            let part = ask!(self, ReadAt { stream, offset: at, length: wanted })?.into_vec();
            if part.is_empty() {
                let cut =
                    error!(Conflict, "The file was cut short while it was open. Open it again.");
                return Err(Fault::Refused(cut));
            }
            file.lock().set_window(at, part)?;
        }
    }

    pub async fn write(&mut self, file: &File, offset: u64, data: &[u8]) -> Result<()> {
        self.refresh(file).await?;
        if offset < file.lock().unloaded.length {
            self.load(file).await?;
        }
        file.lock().write(offset, data)
    }

    pub async fn set_length(&mut self, file: &File, length: u64) -> Result<()> {
        self.refresh(file).await?;
        if length == 0 {
            file.lock().reset(0)?;
            file.lock().is_fetched = true;
        } else if length < file.lock().unloaded.length {
            self.load(file).await?;
        }
        file.lock().set_length(length)
    }
}
