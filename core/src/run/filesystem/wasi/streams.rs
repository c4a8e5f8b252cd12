//! A file as a stream of `wasi:io`. It is in memory, so it never waits.

use std::io::ErrorKind;

use bytes::Bytes;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::run::filesystem::{Fault, File};

const MAX_WRITE_BYTES: usize = 1 << 20;

pub struct Stream {
    file: File,
    /// None for one that appends.
    offset: Option<u64>,
}

impl Stream {
    pub fn new(file: &File, offset: Option<u64>) -> Self {
        Self { file: file.clone(), offset }
    }

    fn advance(&mut self, bytes: usize) {
        self.offset = self.offset.map(|offset| offset + bytes as u64);
    }
}

fn failed(fault: Fault) -> StreamError {
    match fault {
        Fault::Fatal(error) => StreamError::Trap(error.into()),
        fault => StreamError::LastOperationFailed(fault.into()),
    }
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}

impl InputStream for Stream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = match self.file.lock().read(self.offset.unwrap_or_default(), size as u64) {
            Some([]) if size > 0 => return Err(StreamError::Closed),
            Some(bytes) => Bytes::copy_from_slice(bytes),
            None => return Err(failed(ErrorKind::Unsupported.into())),
        };
        self.advance(bytes.len());
        Ok(bytes)
    }
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut content = self.file.lock();
        if content.is_closed {
            return Err(failed(ErrorKind::NotConnected.into()));
        }
        let offset = self.offset.unwrap_or(content.length());
        content.write(offset, &bytes).map_err(failed)?;
        drop(content);
        self.advance(bytes.len());
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::SystemTime;

    use turnbox_gate::Limits;

    use super::*;
    use crate::run::Kind;
    use crate::run::filesystem::content::Content;
    use crate::run::meter::Memory;

    #[test]
    fn streams_of_one_file_each_keep_their_place_and_share_its_memory_limit() {
        let mut limits = Limits::default();
        limits.memory_bytes = 1 << 20;
        let memory = Memory::new(Kind::Plugin, Arc::new(limits), Arc::default());
        let file = Arc::new(Content::empty(memory, 0, SystemTime::UNIX_EPOCH).unwrap().into());
        let [mut reader, mut writer, mut appender] =
            [Some(0), Some(1), None].map(|offset| Stream::new(&file, offset));

        appender.write("abc".into()).unwrap();
        writer.write("B".into()).unwrap();
        writer.write("CD".into()).unwrap();
        appender.write("e".into()).unwrap();
        assert_eq!([reader.read(2).unwrap(), reader.read(9).unwrap()], ["aB", "CDe"]);
        assert!(matches!(reader.read(1), Err(StreamError::Closed)));
        assert!(matches!(appender.write(vec![0; 1 << 20].into()), Err(StreamError::Trap(_))));
    }
}
