//! Admitting a call on the workspace, and handing it a reader or a writer.

use turnbox_gate::need::{ReadFiles, WriteFiles};
use turnbox_gate::{Result, fail, size};

use super::answer::OneCall;
use super::{Applied, Edited, Replacement, Update};
use crate::os;
use crate::workspace::{Content, Event, Files, Precondition, Reader, Touched, Writer};

impl OneCall<'_> {
    pub async fn read<T: Send + 'static>(
        &mut self,
        path: String,
        body: impl Fn(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.permit(ReadFiles, &path)?;
        Files::required(self.files.as_ref())?.read(permit, move |reader| body(reader, &path)).await
    }

    /// For a `body` that reads no more than the one file.
    pub async fn read_one<T: Send + 'static>(
        &mut self,
        path: String,
        body: impl Fn(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.permit(ReadFiles, &path)?;
        Files::required(self.files.as_ref())?.read_one(permit, path, body).await
    }

    pub async fn poll(&mut self, id: usize) -> Result<Vec<Event>> {
        let Some((permit, kept)) = self.run.watchers.get_mut(id) else {
            fail!(BadRequest, "There is no watcher {id}.");
        };
        let (mut watcher, files) = (std::mem::take(kept), Files::required(self.files.as_ref())?);
        let polled = files.read(permit.clone(), move |reader| {
            Ok((reader.poll(&mut watcher), std::mem::take(&mut watcher)))
        });
        let (events, watcher) = polled.await?;
        *kept = watcher;
        events
    }

    /// `bytes` is how much content the call carries.
    pub async fn write<T: Send + 'static>(
        &mut self,
        path: String,
        bytes: usize,
        body: impl FnOnce(&mut Writer<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<(T, Option<String>)> {
        let review = self.permit(WriteFiles, &path)?.review();
        if bytes > self.run.call_bytes {
            let (name, given, limit) = (self.name, size(bytes), size(self.run.call_bytes));
            fail!(
                TooLarge,
                "{name} was given {given}, and a call can carry {limit}. Write less at a time."
            );
        }
        let files = Files::required(self.files.as_ref())?;
        let (value, id) = files.write(review, move |writer| body(writer, &path)).await?;
        Ok((value, id.map(|id| id.to_string())))
    }

    /// A write that names one path.
    pub async fn change(
        &mut self,
        path: String,
        bytes: usize,
        body: impl FnOnce(&mut Writer<'_>, &str) -> Result<Touched> + Send + 'static,
    ) -> Result<Applied> {
        let (file, change_id) = self.write(path, bytes, body).await?;
        Ok(Applied { change_id, files: vec![file] })
    }

    pub async fn write_many(&mut self, updates: Vec<Update>) -> Result<Applied> {
        let first = updates.first().map(|update| update.path.clone()).unwrap_or_default();
        let size = |it: &Update| it.path.len() + it.content.as_ref().map_or(0, Content::byte_count);
        let written = self.write(first, updates.iter().map(size).sum(), |writer, _| {
            let apply = |Update { path, content, expect, encoding, mode }| match content {
                Some(content) => writer.write(&path, content, &encoding, &expect, mode),
                None => writer.remove(&path, false, &expect),
            };
            updates.into_iter().map(apply).collect()
        });
        written.await.map(|(files, change_id)| Applied { change_id, files })
    }

    pub async fn edit_many(&mut self, edits: Vec<Replacement>) -> Result<Edited> {
        let first = edits.first().map(|edit| edit.path.clone()).unwrap_or_default();
        let bytes = edits.iter().map(|edit| edit.old.len() + edit.new.len()).sum();
        let edited = self.write(first, bytes, |writer, _| {
            let apply = |Replacement { path, old, new, replace_all, revision, encoding }| {
                let expect = revision.map_or(Precondition::Any, Precondition::Revision);
                writer.edit(&path, &old, &new, replace_all, &encoding, &expect)
            };
            edits.into_iter().map(apply).collect::<Result<(Vec<_>, Vec<_>)>>()
        });
        let ((files, counts), change_id) = edited.await?;
        Ok(Edited { change: Applied { change_id, files }, replacements: counts.into_iter().sum() })
    }

    /// Each is a source, a destination, and whether to overwrite that.
    pub async fn move_many(&mut self, moves: Vec<(String, String, bool)>) -> Result<Applied> {
        let first = moves.first().map(|(_, to, _)| to.clone()).unwrap_or_default();
        let moved = self.write(first, 0, move |writer, _| {
            moves.iter().map(|(from, to, overwrite)| writer.rename(from, to, *overwrite)).collect()
        });
        moved.await.map(|(files, change_id)| Applied { change_id, files })
    }

    pub async fn open_stream(&mut self, path: String) -> Result<usize> {
        let stream = self.read_one(path, |files, path| files.stream(path)).await?;
        self.run.streams.push(Some(stream));
        Ok(self.run.streams.len() - 1)
    }

    /// The file is closed at its end.
    pub async fn next_chunk(&mut self, id: usize) -> Result<Vec<u8>> {
        let Some(mut stream) = self.run.streams.get_mut(id).and_then(Option::take) else {
            fail!(BadRequest, "This stream has been read to its end. Call fs.stream again.");
        };
        let (chunk, stream) = os::unblock(move || Ok((stream.next_chunk()?, stream))).await?;
        self.run.streams[id] = (!chunk.is_empty()).then_some(stream);
        Ok(chunk)
    }
}
