use std::sync::Arc;

use wasmtime::component::Resource;

use super::Answer;
use super::bindings::turnbox::host::workspace::{self as wit, Host, HostWatcher};
use crate::error::{Result, fail};
use crate::gate::{Permit, ReadFiles};
use crate::run::state::Run;
use crate::store::ChangeId;
use crate::text::size;
use crate::workspace::{
    Content, Event, Files, Form, Hit, Info, InfoKind, Precondition, Query, ReadFile, Reader,
    Touched, Watcher, Writer,
};

/// A watch, and the permit under which it goes on looking.
pub struct Watching {
    permit: Arc<Permit<ReadFiles>>,
    watcher: Watcher,
}

impl Run {
    async fn reading<T: Send + 'static>(
        &mut self,
        name: &'static str,
        path: String,
        body: impl FnOnce(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Answer<T> {
        let work = async |files: &Files, permit, path: String| {
            files.read(permit, move |reader| body(reader, &path)).await
        };
        self.with_files(name, path, work).await
    }

    /// For a `body` that reads no more than the one file.
    async fn reading_one<T: Send + 'static>(
        &mut self,
        name: &'static str,
        path: String,
        body: impl FnOnce(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Answer<T> {
        self.with_files(name, path, async |files, permit, path| {
            files.read_one(permit, path, body).await
        })
        .await
    }

    /// Admits a read, and does it with the run's clock stopped.
    pub(super) async fn with_files<T>(
        &mut self,
        name: &'static str,
        path: String,
        work: impl AsyncFnOnce(&Files, Arc<Permit<ReadFiles>>, String) -> Result<T>,
    ) -> Answer<T> {
        let result = async {
            let permit = Arc::new(self.admit(name, &path)?);
            self.clock.excusing(work(Files::required(self.files.as_ref())?, permit, path)).await
        }
        .await;
        self.answer(name, result)
    }

    /// `bytes` is how much content the call carries.
    async fn writing<T: Send + 'static>(
        &mut self,
        name: &'static str,
        (path, bytes): (String, usize),
        body: impl FnOnce(&mut Writer<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Answer<(T, Option<ChangeId>)> {
        let result = async {
            let permit = self.admit(name, &path)?;
            let limit = self.scope.limits.call_bytes;
            if bytes > limit {
                fail!(
                    TooLarge,
                    "{name} was given {}, and a call can carry {}. Write less at a time.",
                    size(bytes),
                    size(limit)
                );
            }
            let work = Files::required(self.files.as_ref())?
                .write(permit, move |writer| body(writer, &path));
            self.clock.excusing(work).await
        }
        .await;
        self.answer(name, result)
    }

    /// A change that names one path.
    async fn changing(
        &mut self,
        name: &'static str,
        about: (String, usize),
        body: impl FnOnce(&mut Writer<'_>, &str) -> Result<Touched> + Send + 'static,
    ) -> Answer<wit::Change> {
        Ok(self.writing(name, about, body).await?.map(|(touched, id)| change(vec![touched], id)))
    }
}

fn change(paths: Vec<Touched>, id: Option<ChangeId>) -> wit::Change {
    let paths = paths.into_iter().map(|Touched { path, revision }| wit::Touched { path, revision });
    wit::Change { id: id.map(|id| id.to_string()), paths: paths.collect() }
}

impl Host for Run {
    async fn read(&mut self, path: String) -> Answer<String> {
        self.reading_one("fs.read", path, |reader, path| reader.text(path)).await
    }

    async fn read_json(&mut self, path: String) -> Answer<String> {
        self.reading_one("fs.readJSON", path, |reader, path| reader.json(path)).await
    }

    async fn read_bytes(&mut self, path: String) -> Answer<Vec<u8>> {
        self.reading_one("fs.readBytes", path, |reader, path| reader.bytes(path)).await
    }

    async fn read_file(&mut self, path: String, form: wit::Form) -> Answer<wit::File> {
        self.reading_one("fs.readFile", path, move |reader, path| {
            reader.file(path, form.into()).map(Into::into)
        })
        .await
    }

    async fn read_many(
        &mut self,
        paths: Vec<String>,
        form: wit::Form,
    ) -> Answer<Vec<Result<wit::File, wit::Error>>> {
        let first = paths.first().cloned().unwrap_or_default();
        self.reading("fs.readMany", first, move |reader, _| {
            let files = reader.many(&paths, form.into())?.into_iter();
            Ok(files.map(|file| file.map(Into::into).map_err(Into::into)).collect())
        })
        .await
    }

    async fn list(&mut self, path: String) -> Answer<Vec<wit::Entry>> {
        self.reading("fs.list", path, |reader, path| reader.list_all(path).map(converted)).await
    }

    async fn info(&mut self, path: String) -> Answer<Option<wit::Entry>> {
        self.reading_one("fs.info", path, |reader, path| Ok(reader.info(path)?.map(Into::into)))
            .await
    }

    async fn exists(&mut self, path: String) -> Answer<bool> {
        self.reading_one("fs.exists", path, |reader, path| Ok(reader.info(path)?.is_some())).await
    }

    async fn glob(
        &mut self,
        pattern: String,
        cwd: Option<String>,
        exclude: Vec<String>,
    ) -> Answer<Vec<String>> {
        self.reading("fs.glob", pattern, move |reader, pattern| {
            reader.glob(pattern, cwd.as_deref(), &exclude)
        })
        .await
    }

    async fn search(&mut self, query: wit::Query) -> Answer<Vec<wit::Hit>> {
        let wit::Query {
            pattern,
            path,
            include,
            regex: is_regex,
            case_sensitive: is_case_sensitive,
        } = query;
        self.reading("fs.search", path.unwrap_or_default(), move |reader, path| {
            let query =
                Query { pattern, path: path.to_owned(), include, is_regex, is_case_sensitive };
            reader.search_all(&query).map(converted)
        })
        .await
    }

    async fn write(
        &mut self,
        path: String,
        content: wit::Content,
        expect: wit::Precondition,
    ) -> Answer<wit::Change> {
        let content = Content::from(content);
        self.changing("fs.write", (path, content.len()), |writer, path| {
            writer.write(path, content, &expect.into())
        })
        .await
    }

    async fn write_json(
        &mut self,
        path: String,
        json: String,
        expect: wit::Precondition,
    ) -> Answer<wit::Change> {
        self.changing("fs.writeJSON", (path, json.len()), move |writer, path| {
            writer.write_json(path, &json, &expect.into())
        })
        .await
    }

    async fn write_many(&mut self, updates: Vec<wit::Update>) -> Answer<wit::Change> {
        let first = updates.first().map(|update| update.path.clone()).unwrap_or_default();
        let update = |wit::Update { path, content, expect }| {
            (path, content.map(Content::from), Precondition::from(expect))
        };
        let updates: Vec<_> = updates.into_iter().map(update).collect();
        let bytes = updates
            .iter()
            .map(|(path, content, _)| path.len() + content.as_ref().map_or(0, Content::len))
            .sum();
        let written = self.writing("fs.writeMany", (first, bytes), |writer, _| {
            let apply = |(path, content, expect): (String, _, _)| match content {
                Some(content) => writer.write(&path, content, &expect),
                None => writer.remove(&path, false, &expect),
            };
            updates.into_iter().map(apply).collect()
        });
        Ok(written.await?.map(|(touched, id)| change(touched, id)))
    }

    async fn edit(
        &mut self,
        path: String,
        old: String,
        new: String,
        all: bool,
        revision: Option<String>,
    ) -> Answer<wit::Edited> {
        let expect = revision.map_or(Precondition::Any, Precondition::Revision);
        let edited = self.writing("fs.edit", (path, old.len() + new.len()), move |writer, path| {
            writer.edit(path, &old, &new, all, &expect)
        });
        Ok(edited.await?.map(|((touched, replacements), id)| wit::Edited {
            change: change(vec![touched], id),
            replacements,
        }))
    }

    async fn apply_patch(&mut self, patch: String) -> Answer<wit::Change> {
        let applied =
            self.writing("fs.applyPatch", (String::new(), patch.len()), move |writer, _| {
                writer.apply_patch(&patch)
            });
        Ok(applied.await?.map(|(touched, id)| change(touched, id)))
    }

    async fn mkdir(&mut self, path: String) -> Answer<wit::Change> {
        self.changing("fs.mkdir", (path, 0), |writer, path| writer.mkdir(path)).await
    }

    async fn move_(&mut self, from: String, to: String, overwrite: bool) -> Answer<wit::Change> {
        self.changing("fs.move", (to, 0), move |writer, to| writer.rename(&from, to, overwrite))
            .await
    }

    async fn copy(&mut self, from: String, to: String, overwrite: bool) -> Answer<wit::Change> {
        self.changing("fs.copy", (to, 0), move |writer, to| writer.copy(&from, to, overwrite)).await
    }

    async fn remove(&mut self, path: String, recursive: bool) -> Answer<wit::Change> {
        self.changing("fs.remove", (path, 0), move |writer, path| {
            writer.remove(path, recursive, &Precondition::Any)
        })
        .await
    }

    async fn watch(&mut self, path: String) -> Answer<Resource<Watching>> {
        let watching = self.reading("fs.watch", path, |reader, path| {
            Ok(Watching { permit: reader.permit().clone(), watcher: reader.watch(path)? })
        });
        Ok(match watching.await? {
            Ok(watching) => Ok(self.resources.push(watching)?),
            Err(error) => Err(error),
        })
    }
}

impl HostWatcher for Run {
    /// Polls are free, so their time is the run's own.
    async fn poll(&mut self, handle: Resource<Watching>) -> Answer<Vec<wit::Event>> {
        let watching = self.resources.get_mut(&handle)?;
        let mut watcher = std::mem::take(&mut watching.watcher);
        let polled = Files::required(self.files.as_ref())?
            .read(watching.permit.clone(), move |reader| Ok((reader.poll(&mut watcher), watcher)));
        let events;
        (events, watching.watcher) = polled.await?;
        Ok(self.issue(events).map(converted).map_err(Into::into))
    }

    async fn drop(&mut self, handle: Resource<Watching>) -> wasmtime::Result<()> {
        self.resources.delete(handle)?;
        Ok(())
    }
}

fn converted<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

impl From<wit::Form> for Form {
    fn from(form: wit::Form) -> Self {
        match form {
            wit::Form::Text => Self::Text,
            wit::Form::Bytes => Self::Bytes,
        }
    }
}

impl From<wit::Content> for Content {
    fn from(content: wit::Content) -> Self {
        match content {
            wit::Content::Text(text) => Self::Text(text),
            wit::Content::Bytes(bytes) => Self::Bytes(bytes),
        }
    }
}

impl From<wit::Precondition> for Precondition {
    fn from(expect: wit::Precondition) -> Self {
        match expect {
            wit::Precondition::Any => Self::Any,
            wit::Precondition::Absent => Self::Absent,
            wit::Precondition::Revision(revision) => Self::Revision(revision),
        }
    }
}

impl From<ReadFile> for wit::File {
    fn from(ReadFile { path, content, size, revision }: ReadFile) -> Self {
        let content = match content {
            Content::Text(text) => wit::Content::Text(text),
            Content::Bytes(bytes) => wit::Content::Bytes(bytes),
        };
        Self { path, content, size, revision }
    }
}

impl From<Info> for wit::Entry {
    fn from(Info { name, path, kind, size, modified }: Info) -> Self {
        Self { name, path, is_folder: kind == InfoKind::Folder, size, modified }
    }
}

impl From<Hit> for wit::Hit {
    fn from(Hit { path, line, text }: Hit) -> Self {
        Self { path, line, text }
    }
}

impl From<Event> for wit::Event {
    fn from(Event { kind, path }: Event) -> Self {
        Self { kind: kind.to_owned(), path }
    }
}
