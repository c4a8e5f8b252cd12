//! The memory that a call may still use.

use std::cell::Cell;

use crate::Result;

/// What an allocator adds to each allocation, at most.
pub(crate) const OVERHEAD: usize = 24;

/// Whatever a file can make grow is taken from here before it is allocated.
pub(crate) struct Room {
    total: usize,
    left: Cell<usize>,
}

impl Room {
    /// Sets aside what the buffers of zip and XML need, whatever the file.
    pub(crate) fn new(total: usize) -> Result<Self> {
        let room = Self { total, left: Cell::new(total) };
        room.take(512 << 10)?;
        Ok(room)
    }

    pub(crate) fn left(&self) -> usize {
        self.left.get()
    }

    pub(crate) fn take(&self, bytes: usize) -> Result<()> {
        self.left.set(self.left().checked_sub(bytes).ok_or_else(|| self.exceeded())?);
        Ok(())
    }

    pub(crate) fn give_back(&self, bytes: usize) {
        self.left.set(self.left() + bytes);
    }

    /// Appends to a string. Each byte counts three times, since a string that grows holds its old
    /// buffer and one twice as large.
    pub(crate) fn append(&self, text: &mut String, more: &str) -> Result<()> {
        self.take(more.len().saturating_mul(3))?;
        text.push_str(more);
        Ok(())
    }

    pub(crate) fn exceeded(&self) -> String {
        let megabytes = self.total as f64 / f64::from(1 << 20);
        format!(
            "the file needs more than the {megabytes:.1} MB of memory that are free. \
             Split it into smaller files."
        )
    }
}
