//! What the host and a keeper say to each other.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::os::{Launch, Stop};

const ROOM_FOR_STREAMS: usize = rustix::cmsg_space!(ScmRights(3));

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Comes with the three standard streams.
    Start(Launch),
    Stop(Stop),
    /// Ends the tree after this long, unless it is said again.
    LastFor(Duration),
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Started(i32),
    NotStarted(String),
    Exited(i32),
    Gone,
}

/// A message is its length in four bytes, and then JSON.
pub fn send(
    mut socket: &UnixStream,
    message: &impl Serialize,
    files: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut bytes = vec![0; 4];
    serde_json::to_writer(&mut bytes, message)?;
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_ne_bytes());

    let mut sent = 0;
    if !files.is_empty() {
        let mut room = [MaybeUninit::uninit(); ROOM_FOR_STREAMS];
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(files));
        sent = rustix::io::retry_on_intr(|| {
            rustix::net::sendmsg(socket, &[IoSlice::new(&bytes)], &mut control, SendFlags::empty())
        })?;
    }
    socket.write_all(&bytes[sent..])
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let (mut length, mut room) = ([0; 4], [MaybeUninit::uninit(); ROOM_FOR_STREAMS]);
    let mut control = RecvAncillaryBuffer::new(&mut room);
    let received = rustix::io::retry_on_intr(|| {
        let into = &mut [IoSliceMut::new(&mut length)];
        rustix::net::recvmsg(socket, into, &mut control, RecvFlags::empty())
    })?;
    socket.read_exact(&mut length[received.bytes..])?;
    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            files.extend(rights);
        }
    }
    for file in &files {
        rustix::io::fcntl_setfd(file, rustix::io::FdFlags::CLOEXEC)?;
    }
    let mut bytes = vec![0; u32::from_ne_bytes(length) as usize];
    socket.read_exact(&mut bytes)?;
    Ok((serde_json::from_slice(&bytes)?, files))
}
