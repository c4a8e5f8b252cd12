//! The calls that a guest's file system makes. Its descriptors lie above them, in `run/filesystem`.

use turnbox_gate::need::ReadFiles;
use turnbox_gate::{Attempt, Permit, Result, fail};

use super::answer::OneCall;
use crate::os;
use crate::workspace::{Files, Reader};

impl OneCall<'_> {
    /// For a `body` that only looks at what is at `path`. It costs no call, and all that a run looks
    /// at shares one permit, so that it cannot fill the audit record.
    pub async fn look<T: Send + 'static>(
        &mut self,
        path: String,
        body: impl Fn(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit: Permit<ReadFiles> = match self.run.looking.take() {
            Some(permit) => permit,
            None => self.run.gate.permit_code(Attempt::new("stat", &path))?,
        };
        let permit = self.run.looking.insert(permit).clone();
        Files::required(self.files.as_ref())?.look(permit, path, body).await
    }

    /// Only a refusal is counted, since the write itself will be.
    pub fn foresee_write(&mut self, path: &str) -> Result<()> {
        let foreseen = self.run.gate.foresee_write(Attempt::new(self.name, path));
        foreseen.inspect_err(|_| _ = self.run.calls.begin(self.name, None))
    }

    pub async fn read_at(&mut self, id: usize, offset: u64, length: u64) -> Result<Vec<u8>> {
        let Some(mut stream) = self.run.streams.get_mut(id).and_then(Option::take) else {
            fail!(BadRequest, "This file is no longer open. Open it again.");
        };
        let (bytes, stream) =
            os::unblock(move || Ok((stream.read_at(offset, length), stream))).await?;
        self.run.streams[id] = Some(stream);
        bytes
    }
}
