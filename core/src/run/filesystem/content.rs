//! An open file's bytes, which count against its run's memory.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use turnbox_gate::{error, size};

use super::{Fault, Result};
use crate::run::meter::Memory;
use crate::workspace::{Kind, Stat};

/// What a file costs besides its bytes, with the longest name, so that empty ones run out too.
const ENTRY_BYTES: usize = 1536;

/// Descriptors of one file share it.
pub type File = Arc<Mutex<Content>>;

/// The file is what has been left on the disk, and then `bytes`.
pub struct Content {
    pub(super) unloaded: Unloaded,
    /// False while what is on the disk has not passed the gate, and so can only be added to.
    pub(super) is_fetched: bool,
    bytes: Vec<u8>,
    memory: Memory,
    /// How large `bytes` may grow, where they are to be saved.
    pub(super) max_bytes: Option<usize>,
    pub(super) is_changed: bool,
    /// Whether a write has been refused for its size, so that it is only a part of what was meant.
    pub(super) is_cut: bool,
    /// Whether it has lost its last writer, so that what a stream wrote now would never be saved.
    pub(super) is_closed: bool,
    pub(super) modified: SystemTime,
    /// None for the usual permissions.
    pub(super) mode: Option<u32>,
    pub(super) identity: u64,
}

/// The start of a file that is large, or is only being added to.
#[derive(Default)]
pub(super) struct Unloaded {
    pub length: u64,
    /// The dispatch's id, if it can be read.
    pub stream: Option<usize>,
    /// The part that was read last, and where that starts.
    pub window: (u64, Vec<u8>),
    /// Writes over it that are applied when it is loaded, since a stream cannot wait for that: the
    /// offset and the length of each, and then all their bytes.
    pub overwrites: (Vec<(usize, usize)>, Vec<u8>),
}

impl Content {
    pub(super) fn empty(mut memory: Memory, identity: u64, modified: SystemTime) -> Result<Self> {
        memory.hold(ENTRY_BYTES as u64).map_err(Fault::Fatal)?;
        let (unloaded, is_fetched, bytes, max_bytes, is_changed, is_cut, mode) = Default::default();
        Ok(Self {
            unloaded,
            is_fetched,
            bytes,
            memory,
            max_bytes,
            is_changed,
            is_cut,
            is_closed: false,
            modified,
            mode,
            identity,
        })
    }

    /// Whether it is all to be written, and not only added to.
    pub(super) fn is_rewritten(&self) -> bool {
        self.is_fetched || self.mode.is_some() || !self.unloaded.overwrites.0.is_empty()
    }

    pub fn length(&self) -> u64 {
        self.unloaded.length + self.bytes.len() as u64
    }

    pub(super) fn stat(&self) -> Stat {
        Stat { kind: Kind::File, size: self.length(), mode: self.mode, modified: self.modified }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn hold(&mut self, length: u64) -> Result<()> {
        let Unloaded { window, overwrites: (places, written), .. } = &self.unloaded;
        let besides = ENTRY_BYTES + window.1.len() + size_of_val(&places[..]) + written.len();
        self.memory.hold(length.saturating_add(besides as u64)).map_err(Fault::Fatal)
    }

    /// Keeps a part of what is unloaded, in place of the last.
    pub(super) fn set_window(&mut self, offset: u64, part: Vec<u8>) -> Result<()> {
        self.unloaded.window = (offset, part);
        self.hold(self.bytes.len() as u64)
    }

    /// Puts `start` in the place of what was unloaded.
    pub(super) fn load(&mut self, mut start: Vec<u8>) -> Result<()> {
        self.hold((start.len() + self.bytes.len()) as u64)?;
        let (places, written) = std::mem::take(&mut self.unloaded.overwrites);
        let mut written = written.into_iter();
        for (offset, length) in places {
            start.resize(start.len().max(offset + length), 0);
            start.splice(offset..offset + length, written.by_ref().take(length));
        }
        start.append(&mut self.bytes);
        (self.bytes, self.unloaded.length, self.unloaded.window) = (start, 0, Default::default());
        Ok(())
    }

    /// Gives up the bytes, which then count as being on the disk.
    pub(super) fn unload(&mut self) -> Result<Vec<u8>> {
        self.unloaded.length = self.length();
        self.hold(0).map(|()| std::mem::take(&mut self.bytes))
    }

    /// Makes it a file of `length` bytes on the disk, none of which are here.
    pub(super) fn reset(&mut self, length: u64) -> Result<()> {
        self.unload()?;
        (self.is_cut, self.unloaded.overwrites) = Default::default();
        (self.unloaded.length, self.unloaded.window) = (length, Default::default());
        Ok(())
    }

    /// What is at hand from `offset`. None if that has to be fetched first.
    pub fn read(&self, offset: u64, length: u64) -> Option<&[u8]> {
        let (start, bytes) = match self.unloaded.window {
            _ if offset >= self.unloaded.length => (self.unloaded.length, &self.bytes),
            (start, ref window) if (start..start + window.len() as u64).contains(&offset) => {
                (start, window)
            }
            _ => return None,
        };
        let rest = &bytes[(offset - start).min(bytes.len() as u64) as usize..];
        Some(&rest[..length.min(rest.len() as u64) as usize])
    }

    pub fn write(&mut self, offset: u64, data: &[u8]) -> Result<()> {
        let Some(start) = offset.checked_sub(self.unloaded.length) else {
            let (over, rest) =
                data.split_at(data.len().min((self.unloaded.length - offset) as usize));
            self.unloaded.overwrites.0.push((offset as usize, over.len()));
            self.unloaded.overwrites.1.extend(over);
            self.set_length(self.length())?;
            return self.write(self.unloaded.length, rest);
        };
        if !data.is_empty() {
            self.set_length(offset.saturating_add(data.len() as u64).max(self.length()))?;
            self.bytes[start as usize..][..data.len()].copy_from_slice(data);
        }
        Ok(())
    }

    /// It must have been loaded, unless `length` is past what is on the disk.
    pub(super) fn set_length(&mut self, length: u64) -> Result<()> {
        let held = length.checked_sub(self.unloaded.length).ok_or(ErrorKind::Unsupported)?;
        if let Some(limit) = self.max_bytes.filter(|limit| held > *limit as u64) {
            self.is_cut = true;
            return Err(too_large(limit));
        }
        self.hold(held)?;
        self.bytes.resize(held as usize, 0);
        if self.bytes.capacity() / 4 > self.bytes.len() {
            self.bytes.shrink_to_fit();
        }
        self.is_changed = true;
        Ok(())
    }
}

pub(super) fn too_large(limit: usize) -> Fault {
    Fault::Refused(error!(
        TooLarge,
        "A file of over {} cannot be written, so this one stays as it was. Split it.",
        size(limit)
    ))
}
