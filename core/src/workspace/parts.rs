//! Reading part of a file, or a file of any size a piece at a time.

use std::io::{Read, Seek, SeekFrom};

use turnbox_gate::{Result, error, fail, size};

use super::read::Reader;
use super::view::Opened;

const CHUNK_BYTES: u64 = 256 << 10;

/// A file that is being read through.
pub struct Stream {
    /// As it is shown.
    path: String,
    file: Box<dyn Opened>,
}

impl Stream {
    /// Empty at the end.
    pub fn next_chunk(&mut self) -> Result<Vec<u8>> {
        self.take(CHUNK_BYTES)
    }

    /// Fewer than `length` bytes only at the file's end.
    pub fn read_at(&mut self, offset: u64, length: u64) -> Result<Vec<u8>> {
        match self.file.seek(SeekFrom::Start(offset)) {
            Ok(_) => self.take(length),
            Err(cause) => Err(error!(Unavailable, "{} cannot be read: {cause}.", self.path)),
        }
    }

    /// Its path, and how far it has been read.
    pub(crate) fn place(&mut self) -> Result<(String, u64)> {
        let offset = self.file.stream_position();
        Ok((
            self.path.clone(),
            offset
                .map_err(|cause| error!(Unavailable, "{} cannot be read: {cause}.", self.path))?,
        ))
    }

    fn take(&mut self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most as usize);
        match self.file.by_ref().take(most).read_to_end(&mut bytes) {
            Ok(_) => Ok(bytes),
            Err(cause) => Err(error!(Unavailable, "{} cannot be read: {cause}.", self.path)),
        }
    }
}

impl Reader<'_> {
    pub fn stream(&self, given: &str) -> Result<Stream> {
        self.stream_at(given, 0)
    }

    pub(crate) fn stream_at(&self, given: &str, offset: u64) -> Result<Stream> {
        Ok(self.stream_from(given, offset.try_into().unwrap_or(i64::MAX))?.0)
    }

    /// Gives how many bytes are left too. A negative offset counts from the end.
    fn stream_from(&self, given: &str, offset: i64) -> Result<(Stream, u64)> {
        let place = self.locate(given)?;
        let stat = place.view.file(&place.real)?;
        self.reads.filter(|_| place.is_on_disk()).inspect(|it| it.note_glimpse(&place.real, stat));
        let all = stat.size;
        let start = u64::try_from(offset).unwrap_or(all.saturating_add_signed(offset)).min(all);
        let mut file = place.view.open_untimed(&place.real)?;
        file.seek(SeekFrom::Start(start)).map_err(|it| place.view.tree.error(&place.real, &it))?;
        Ok((Stream { path: place.shown(), file }, all - start))
    }

    /// Fewer than `length` bytes only at the file's end.
    pub fn part(&self, given: &str, offset: i64, length: Option<u64>) -> Result<Vec<u8>> {
        let (mut stream, left) = self.stream_from(given, offset)?;
        let wanted = length.map_or(left, |length| length.min(left));
        if wanted > self.call_bytes() as u64 {
            let (wanted, limit) = (size(wanted), size(self.call_bytes()));
            fail!(
                TooLarge,
                "That part of {given} is {wanted}, and a call can carry {limit}. Give a smaller `length`, or use fs.stream."
            );
        }
        stream.take(wanted)
    }
}
