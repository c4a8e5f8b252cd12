//! Writing a snapshot, through `git fast-import`.

use std::io::{self, BufWriter, Read, Write};
use std::process::{Child, ChildStdin};

use sha1::Digest;
use turnbox_gate::Result;

use super::Shadow;
use super::git::{Extras, FORMAT, Message, Object, REFS};
use crate::store::git_format as git;

pub struct Import<'a> {
    shadow: &'a Shadow<'a>,
    child: Child,
    input: BufWriter<ChildStdin>,
    /// The first error in writing to git, whose own message will say more.
    outcome: io::Result<()>,
}

impl Shadow<'_> {
    pub fn import(&self) -> Result<Import<'_>> {
        if !self.folder.join("objects").exists() {
            self.run(&["init", "--quiet", "--bare", "--template="], "")?;
        }
        // With `--done`, a stream that a kill cut short makes no snapshot.
        let mut child = self.spawn(&[
            "fast-import",
            "--quiet",
            "--force",
            "--done",
            "--depth=0",
            "--big-file-threshold=8m",
        ])?;
        let input = child.stdin.take().ok_or_else(|| self.failure("it has no input"))?;
        let input = BufWriter::with_capacity(256 << 10, input);
        Ok(Import { shadow: self, child, input, outcome: Ok(()) })
    }
}

impl Import<'_> {
    fn send(&mut self, bytes: &[u8]) {
        if self.outcome.is_ok() {
            self.outcome = self.input.write_all(bytes);
        }
    }

    /// Stores content and gives its hash; none if it could not be read, or is not `size` bytes.
    pub fn blob(&mut self, mut content: impl Read, size: u64) -> Option<[u8; 20]> {
        self.send(format!("blob\ndata {size}\n").as_bytes());
        let (mut hasher, mut left, mut is_whole) = (git::blob_hasher(size), size, true);
        let mut buffer = vec![0; size.min(256 << 10) as usize];
        while left > 0 {
            let part = &mut buffer[..left.min(256 << 10) as usize];
            // git has been promised this many bytes, whatever has become of the file.
            is_whole = is_whole && content.read_exact(part).is_ok();
            hasher.update(&*part);
            self.send(part);
            left -= part.len() as u64;
        }
        (is_whole && matches!(content.read(&mut [0]), Ok(0))).then(|| hasher.finalize().into())
    }

    /// Each snapshot has no parent, so that any of them can be dropped.
    pub fn commit<'o>(
        mut self,
        snapshot: u64,
        objects: impl Iterator<Item = (&'o str, Object)>,
        extras: &Extras,
    ) -> Result<()> {
        let message = serde_json::to_string(&Message { format: FORMAT, extras })
            .expect("extras are plain data");
        let seconds = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let length = message.len();
        self.send(format!("commit {REFS}/{snapshot}\ncommitter turnbox <> {seconds} +0000\ndata {length}\n{message}\n").as_bytes());
        for (path, object) in objects {
            let (mode, hash) = (object.git_mode(), hex::encode(object.hash));
            self.send(format!("M {mode:o} {hash} {}\n", git::quote(path)).as_bytes());
        }
        self.send(b"done\n");
        let Self { shadow, child, mut input, outcome } = self;
        let sent = outcome.and_then(|()| input.flush());
        drop(input);
        shadow.output(child)?;
        sent.map_err(|cause| shadow.failure(&cause.to_string()))
    }
}
