//! A program that the host talks to over its standard streams, and that never outlives it.

use std::io::{self, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::watch;

use super::process::{Handle, Keepers};
use super::{Event, Launch, Stop, Stream, Streams};

const BUFFER_BYTES: usize = 64 << 10;
const KEPT_ERROR_BYTES: usize = 2000;

/// Dropping it ends the program, and all that it started.
pub struct Piped {
    handle: Handle,
    errors: Arc<Mutex<Vec<u8>>>,
    /// Its exit status, or why it has none. The channel closes when its whole tree has gone.
    exit: watch::Receiver<Option<Result<i32, String>>>,
}

impl Piped {
    pub const STOP: Stop = Stop { asks_first: true, grace: Duration::from_secs(1) };

    /// Gives its output and its input too.
    pub fn start(launch: Launch) -> io::Result<(Self, DuplexStream, DuplexStream)> {
        Self::overheard(launch, |_| {})
    }

    /// Likewise, and `listener` is told of everything first.
    pub fn overheard(
        launch: Launch,
        mut listener: impl FnMut(&Event<'_>) + Send + 'static,
    ) -> io::Result<(Self, DuplexStream, DuplexStream)> {
        let (reader, mut writer) = io::pipe()?;
        let streams = Streams { input: Some(reader), is_attached: false };
        let (tree, handle) = Keepers::default().start(launch, streams)?;
        let [(input, mut from_host), (output, to_host)] =
            [(); 2].map(|()| tokio::io::duplex(BUFFER_BYTES));
        let (errors, (exited, exit)) = (Arc::<Mutex<Vec<u8>>>::default(), watch::channel(None));
        let runtime = tokio::runtime::Handle::current();

        let feeding = runtime.clone();
        thread::Builder::new().name("turnbox-input".into()).spawn(move || {
            let mut bytes = vec![0; BUFFER_BYTES];
            while let Ok(length @ 1..) = feeding.block_on(from_host.read(&mut bytes)) {
                writer.write_all(&bytes[..length])?;
            }
            io::Result::Ok(())
        })?;

        let (kept, stopper, mut to_host) = (errors.clone(), handle.clone(), Some(to_host));
        let mut hear = move |event: Event<'_>| match event {
            Event::Output(Stream::Out, bytes) => {
                to_host.take_if(|pipe| runtime.block_on(pipe.write_all(bytes)).is_err());
            }
            Event::Output(Stream::Err, bytes) => {
                let mut kept = kept.lock();
                kept.extend(bytes);
                let excess = kept.len().saturating_sub(KEPT_ERROR_BYTES);
                kept.drain(..excess);
            }
            Event::Exited(status) => {
                exited.send_replace(Some(Ok(status)));
                to_host = None;
                stopper.stop(Self::STOP);
            }
            Event::NotStarted(why) => drop(exited.send_replace(Some(Err(why)))),
            Event::Overdue | Event::Gone => {}
        };
        let hear = move |event: Event<'_>| {
            listener(&event);
            hear(event);
        };
        thread::Builder::new()
            .name("turnbox-piped".into())
            .spawn(move || tree.follow(None, hear))?;
        Ok((Self { handle, errors, exit }, output, input))
    }

    /// Waits for its exit status. The error says why it has none.
    pub async fn exit(&self) -> Result<i32, String> {
        let exit =
            self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|exit| exit.clone());
        exit.unwrap_or_else(|| Err("it was killed".to_owned()))
    }

    /// The end of what it has written to standard error.
    pub fn last_errors(&self) -> String {
        String::from_utf8_lossy(&self.errors.lock()).trim().to_owned()
    }

    /// Ends it, and waits until it has gone.
    pub async fn stop(&self) {
        self.handle.stop(Self::STOP);
        let _ = self.exit.clone().wait_for(|_| false).await;
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        self.handle.stop(Self::STOP);
    }
}
