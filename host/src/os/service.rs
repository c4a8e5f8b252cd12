//! What a process needs that stays up and serves others.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// The standard streams, with no thread between them and the runtime where that can be had.
pub fn standard_streams() -> (Input, Output) {
    sockets().unwrap_or_else(|| {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        (Box::new(input), Box::new(output))
    })
}

/// Node gives its children sockets, where most programs give pipes.
#[cfg(unix)]
fn sockets() -> Option<(Input, Output)> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    let socket = |stream: BorrowedFd<'_>| {
        let socket = UnixStream::from(stream.try_clone_to_owned().ok()?);
        socket.local_addr().is_ok().then_some(socket)
    };
    let watched = |socket: UnixStream| {
        socket.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(socket)).ok()
    };
    let (input, output) = (socket(io::stdin().as_fd())?, socket(io::stdout().as_fd())?);
    Some((Box::new(watched(input)?), Box::new(watched(output)?)))
}

#[cfg(not(unix))]
fn sockets() -> Option<(Input, Output)> {
    None
}

/// Who wants the process to end.
#[derive(PartialEq, Eq)]
pub enum Interruption {
    /// A person, with Ctrl-C.
    Keyboard,
    /// The system, or what manages its services.
    #[cfg_attr(not(unix), expect(dead_code))]
    System,
}

/// Resolves at the next. It listens from now on.
#[cfg(unix)]
pub fn interruption() -> io::Result<impl Future<Output = Interruption>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => Interruption::Keyboard,
            _ = terminate.recv() => Interruption::System,
        }
    })
}

#[cfg(not(unix))]
pub fn interruption() -> io::Result<impl Future<Output = Interruption>> {
    Ok(async {
        let _ = tokio::signal::ctrl_c().await;
        Interruption::Keyboard
    })
}
