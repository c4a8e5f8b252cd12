//! Connections made of named pipes, for a sandbox that can allow files but no socket.
//!
//! A client writes a name that nobody can guess, on a line, to `in/knock`. It then finds `in/NAME`
//! to write to and `out/NAME` to read from. It can list neither folder, and read nothing in `in`.
//! Unlike an inherited descriptor, this reaches through programs that close theirs, as npm does.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::{OpenOptions, Receiver, Sender};

const NAME_BYTES: usize = 32;

pub struct PipeListener {
    folder: PathBuf,
    requests: BufReader<Receiver>,
}

impl PipeListener {
    pub fn new(folder: &Path) -> io::Result<Self> {
        ["in", "out"].into_iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
        let requests = held_open(&folder.join("in/knock"))?;
        Ok(Self {
            folder: folder.to_owned(),
            requests: BufReader::new(Receiver::from_file(requests)?),
        })
    }

    pub async fn accept(&mut self) -> io::Result<(Receiver, Sender)> {
        let mut name = String::new();
        (&mut self.requests).take(NAME_BYTES as u64 + 1).read_line(&mut name).await?;
        let is_name =
            |name: &&str| name.len() == NAME_BYTES && name.bytes().all(|b| b.is_ascii_hexdigit());
        let name = name.strip_suffix('\n').filter(is_name).ok_or(io::ErrorKind::InvalidData)?;
        let paths = ["in", "out"].map(|side| self.folder.join(side).join(name));
        let answers = Sender::from_file(held_open(&paths[1])?)?;
        make_pipe(&paths[0])?;
        let requests = OpenOptions::new().open_receiver(&paths[0])?;
        tokio::spawn(async move {
            tokio::time::sleep(std::time::Duration::from_secs(30)).await;
            paths.map(fs::remove_file)
        });
        Ok((requests, answers))
    }
}

/// Makes a pipe and opens both of its ends, so that it waits for nobody and never ends.
fn held_open(path: &Path) -> io::Result<fs::File> {
    make_pipe(path)?;
    fs::File::options().read(true).write(true).open(path)
}

#[cfg(target_os = "linux")]
fn make_pipe(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, Mode, mkfifoat};
    Ok(mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

/// Only Linux has the sandbox that needs them.
#[cfg(not(target_os = "linux"))]
fn make_pipe(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
