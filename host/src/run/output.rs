//! What a plugin prints, by any means.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use turnbox_core::{Log, LogLevel};
use turnbox_gate::{Result, fail, hint, size};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

/// Standard output and standard error together. Clones are the same buffer.
#[derive(Clone)]
pub(super) struct Output {
    bytes: Arc<Mutex<Vec<u8>>>,
    limit: usize,
}

impl Output {
    pub fn new(limit: usize) -> Self {
        Self { bytes: Arc::default(), limit }
    }

    pub fn append(&self, more: &[u8]) -> Result<()> {
        let mut bytes = self.bytes.lock();
        let room = self.limit - bytes.len();
        bytes.extend(&more[..more.len().min(room)]);
        if more.len() > room {
            fail!(
                TooLarge,
                "The plugin printed more than {}, and was stopped. Print less{}.",
                size(self.limit),
                hint!(", or raise `limits.logs`")
            );
        }
        Ok(())
    }

    /// One for each line.
    pub fn logs(&self) -> Vec<Log> {
        let log = |line: &str| Log::new(LogLevel::Log, line.to_owned());
        String::from_utf8_lossy(&self.bytes.lock()).trim_end().lines().map(log).collect()
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl OutputStream for Output {
    /// A flood is a trap, since a guest may well ignore an error and go on printing.
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.append(&bytes).map_err(|flood| StreamError::Trap(flood.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Output {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
