//! A transport with a message on each line, on which every request gets an answer.

use std::io;

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::io::StreamReader;

use super::message::{LARGE_BYTES, Unreadable, readable};

/// A peer that sends nonsense faster than it reads the answers gets no more than these.
const MAX_UNANSWERED: usize = 1024;

pub(crate) fn transport<R: ServiceRole>(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    longest: usize,
) -> impl Transport<R, Error = io::Error> + 'static {
    let (sender, unreadable) = mpsc::channel(MAX_UNANSWERED);
    let is_client = R::IS_CLIENT;
    let lines = Lines { longest, searched: 0, is_mid_line: false, is_client, unreadable: sender };
    let input = StreamReader::new(FramedRead::new(input, lines));
    let inner = AsyncRwTransport::new(input, output).with_max_line_length(longest);
    Answering { inner, unreadable, answer: None }
}

struct Answering<T> {
    inner: T,
    unreadable: mpsc::Receiver<Unreadable>,
    /// Kept here while it is written, since `receive` is often dropped.
    answer: Option<BoxFuture<'static, io::Result<()>>>,
}

impl<R: ServiceRole, T: Transport<R, Error = io::Error>> Transport<R> for Answering<T> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<R>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<R>> {
        loop {
            if let Some(answer) = &mut self.answer {
                let written = answer.await;
                self.answer = None;
                written.ok()?;
            }
            let Unreadable { id, error } = tokio::select! {
                biased;
                Some(unreadable) = self.unreadable.recv() => unreadable,
                message = self.inner.receive() => match message {
                    None => self.unreadable.try_recv().ok()?,
                    message => return message,
                },
            };
            self.answer = Some(self.inner.send(TxJsonRpcMessage::<R>::error(*error, id)).boxed());
        }
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.answer = None;
        self.inner.close()
    }
}

/// A line that is over `longest` passes in pieces, for rmcp to refuse.
struct Lines {
    longest: usize,
    /// How much of the buffer is known to have no line break.
    searched: usize,
    is_mid_line: bool,
    is_client: bool,
    unreadable: mpsc::Sender<Unreadable>,
}

impl Lines {
    fn passed(&mut self, line: Bytes) -> Bytes {
        if std::mem::take(&mut self.is_mid_line) || line.len() > self.longest {
            return line;
        }
        readable(line).unwrap_or_else(|unreadable| {
            // Many servers print banners and logs among their messages.
            if unreadable.id.is_some() || !self.is_client {
                let _ = self.unreadable.try_send(unreadable);
            }
            Bytes::from_static(b"\n")
        })
    }
}

impl Decoder for Lines {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let searched = std::mem::take(&mut self.searched);
        Ok(match memchr::memchr(b'\n', &buffer[searched..]) {
            Some(at) if searched + at < LARGE_BYTES => {
                Some(self.passed(buffer.split_to(searched + at + 1).freeze()))
            }
            Some(at) => {
                // The rest moves to a small buffer, so that the large one is freed with the line.
                let rest = BytesMut::from(&buffer.split_off(searched + at + 1)[..]);
                Some(self.passed(std::mem::replace(buffer, rest).freeze()))
            }
            None if buffer.len() > self.longest => {
                self.is_mid_line = true;
                Some(std::mem::take(buffer).freeze())
            }
            None => {
                self.searched = buffer.len();
                None
            }
        })
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        if !buffer.is_empty() && !buffer.ends_with(b"\n") {
            buffer.extend_from_slice(b"\n");
        }
        self.decode(buffer)
    }
}
