//! How each call is answered. It is admitted and carried out here, and nothing is decided.

use std::time::{Duration, Instant, UNIX_EPOCH};

use turnbox_gate::need::{Immediate, Inquire, RunCode};
use turnbox_gate::{Attempt, Error, ErrorCode, Permit, Result, ScriptLine, clipped, fail};

use super::{
    Answer, Applied, Call, Caller, Dispatcher, FileOrError, Identity, Json, List, Replacement,
    locale,
};
use crate::os;
use crate::workspace::{Content, Files, Label, Precondition, Query};

const MAX_RANDOM_BYTES: u32 = 65_536;

/// One call, while it is being answered.
pub(super) struct OneCall<'a> {
    pub run: &'a mut Dispatcher,
    pub name: &'static str,
    /// As this call sees them.
    pub files: Option<Files>,
}

impl OneCall<'_> {
    pub async fn answer(mut self, call: Call) -> Result<Answer> {
        use Answer as A;
        use Call as C;
        Ok(match call {
            C::Read { path, encoding } => {
                A::Read(self.read_one(path, move |files, path| files.text(path, &encoding)).await?)
            }
            C::ReadJson { path, encoding } => {
                let json =
                    self.read_one(path, move |files, path| files.json(path, &encoding)).await?;
                A::ReadJson(Json { json })
            }
            C::ReadBytes { path } => A::ReadBytes(Content::Bytes(
                self.read_one(path, |files, path| files.bytes(path)).await?,
            )),
            C::ReadPart { path, offset, length } => A::ReadPart(Content::Bytes(
                self.read_one(path, move |files, path| files.part(path, offset, length)).await?,
            )),
            C::Stream { path } => A::Stream(self.open_stream(path).await?),
            C::NextChunk { stream } => A::NextChunk(Content::Bytes(self.next_chunk(stream).await?)),
            C::ReadFile { path, form, encoding } => A::ReadFile(
                self.read_one(path, move |files, path| files.file(path, form, &encoding)).await?,
            ),
            C::ReadMany { paths: List(paths), form, encoding } => {
                let first = paths.first().cloned().unwrap_or_default();
                let read =
                    self.read(first, move |files, _| files.many(&paths, form, &encoding)).await?;
                let each = |file: Result<_>| {
                    file.map_or_else(|error| FileOrError::Error { error }, FileOrError::File)
                };
                A::ReadMany(read.into_iter().map(each).collect())
            }
            C::List { path } => A::List(self.read(path, |files, path| files.list_all(path)).await?),
            C::Info { path } => A::Info(self.read_one(path, |files, path| files.info(path)).await?),
            C::InfoMany { paths: List(paths) } => {
                let first = paths.first().cloned().unwrap_or_default();
                A::InfoMany(self.read(first, move |files, _| files.info_many(&paths)).await?)
            }
            C::Exists { path } => {
                A::Exists(self.read_one(path, |files, path| files.info(path)).await?.is_some())
            }
            C::Glob { pattern, cwd, exclude } => A::Glob(
                self.read(pattern, move |files, glob| files.glob(glob, cwd.as_deref(), &exclude.0))
                    .await?,
            ),
            C::Search {
                pattern,
                path,
                include: List(include),
                is_regex,
                is_case_sensitive,
                encoding,
            } => {
                let path = path.unwrap_or_default();
                let query = Query { pattern, path, include, is_regex, is_case_sensitive, encoding };
                A::Search(
                    self.read(query.path.clone(), move |files, _| files.search_all(&query)).await?,
                )
            }
            C::Write { path, content, expect, encoding, mode } => A::Write(
                self.change(path, content.byte_count(), move |files, path| {
                    files.write(path, content, &encoding, &expect, mode)
                })
                .await?,
            ),
            C::Append { path, content, encoding } => A::Append(
                self.change(path, content.byte_count(), move |files, path| {
                    files.append(path, content, &encoding)
                })
                .await?,
            ),
            C::WriteJson { path, json, expect, encoding } => A::WriteJson(
                self.change(path, json.len(), move |files, path| {
                    files.write_json(path, &json, &encoding, &expect)
                })
                .await?,
            ),
            C::EditJson { path, pointer, json, expect, encoding } => A::EditJson(
                self.change(path, json.len(), move |files, path| {
                    files.edit_json(path, &pointer, &json, &encoding, &expect)
                })
                .await?,
            ),
            C::WriteMany { updates: List(updates) } => {
                A::WriteMany(self.write_many(updates).await?)
            }
            C::Edit { path, old_text: old, new_text: new, replace_all, revision, encoding } => {
                let edit = Replacement { path, old, new, replace_all, revision, encoding };
                A::Edit(self.edit_many(vec![edit]).await?)
            }
            C::EditMany { edits: List(edits) } => A::EditMany(self.edit_many(edits).await?),
            C::ApplyPatch { patch } => {
                let (files, change_id) = self
                    .write(String::new(), patch.len(), move |files, _| files.apply_patch(&patch))
                    .await?;
                A::ApplyPatch(Applied { change_id, files })
            }
            C::Mkdir { path } => {
                A::Mkdir(self.change(path, 0, |files, path| files.mkdir(path)).await?)
            }
            C::Move { from, to, overwrite } => A::Move(
                self.change(to, 0, move |files, to| files.rename(&from, to, overwrite)).await?,
            ),
            C::MoveMany { moves: List(moves) } => A::MoveMany(self.move_many(moves).await?),
            C::Copy { from, to, overwrite } => A::Copy(
                self.change(to, 0, move |files, to| files.copy(&from, to, overwrite)).await?,
            ),
            C::Remove { path, recursive } => A::Remove(
                self.change(path, 0, move |files, path| {
                    files.remove(path, recursive, &Precondition::Any)
                })
                .await?,
            ),
            C::Watch { path } => {
                let watcher = self
                    .read(path, |files, path| Ok((files.permit().clone(), files.watch(path)?)))
                    .await?;
                self.run.watchers.push(watcher);
                A::Watch(self.run.watchers.len() - 1)
            }
            C::Poll { watcher } => A::Poll(self.poll(watcher).await?),
            C::FindModule { specifier, importer, is_require } => {
                A::FindModule(self.find_module(specifier, importer, is_require).await?)
            }
            C::ListModules { folder } => A::ListModules(self.list_modules(folder).await?),
            C::ReadModule { path } => A::ReadModule(self.read_module(path).await?),
            C::ScriptPath {} => A::ScriptPath(self.run.modules.script.clone()),

            C::Open { path } => {
                A::Open(self.read_one(path, |files, path| files.bytes(path)).await?.into())
            }
            C::OpenLarge { path } => A::OpenLarge(self.open_stream(path).await?),
            C::Entries { path } => {
                A::Entries(self.read(path, |files, path| files.entries(path)).await?)
            }
            C::Save { path, content, expect, mode } => A::Save(
                self.change(path, content.byte_count(), move |files, path| {
                    files.write(path, content, &Label::default(), &expect, mode)
                })
                .await?,
            ),
            C::SaveMore { path, content } => A::SaveMore(
                self.change(path, content.byte_count(), move |files, path| {
                    files.append(path, content, &Label::default())
                })
                .await?,
            ),
            C::SetMode { path, mode } => A::SetMode(
                self.change(path, 0, move |files, path| files.set_mode(path, mode)).await?,
            ),
            C::ForeseeWrite { path } => self.foresee_write(&path).map(A::ForeseeWrite)?,
            C::LookUp { path, follows } => {
                A::LookUp(self.look(path, move |files, path| files.look_up(path, follows)).await?)
            }
            C::LinkTarget { path } => {
                A::LinkTarget(self.look(path, |files, path| files.link_target(path)).await?)
            }
            C::IsEmpty { path } => {
                A::IsEmpty(self.look(path, |files, path| files.is_empty(path)).await?)
            }
            C::ReadAt { stream, offset, length } => {
                A::ReadAt(self.read_at(stream, offset, length).await?.into())
            }
            C::CloseLarge { stream } => {
                self.run.streams.get_mut(stream).map(Option::take);
                A::CloseLarge(())
            }
            C::Locations {} => {
                A::Locations(self.files.as_ref().map(Files::locations).unwrap_or_default())
            }

            C::ListActions { query } => {
                A::ListActions(self.catalogue(None).await?.search(&query.unwrap_or_default()))
            }
            C::Schema { id } => {
                A::Schema(self.catalogue(Some(&id)).await?.describe(&id)?.input_schema)
            }
            C::Describe { id } => A::Describe(self.catalogue(Some(&id)).await?.describe(&id)?),
            C::Run { id, input } => {
                A::Run(self.start(Caller::Actions(self.name), &id, &input).await?)
            }
            C::RunBatch { requests } => A::RunBatch(self.start_batch(&requests.0).await?),
            C::Method { method, input } => {
                A::Method(self.start(Caller::Method, &method, &input).await?)
            }
            C::GetRun { run_id } => {
                let permit = self.permit(Inquire, &run_id)?;
                A::GetRun(self.receipts().get(&permit, &run_id)?)
            }
            C::ListRuns {} => {
                let permit = self.permit(Inquire, "")?;
                A::ListRuns(self.receipts().list(&permit))
            }
            C::Wait { pending, timeout_ms } => {
                let timeout = timeout_ms
                    .and_then(|ms| Duration::try_from_secs_f64(ms.ceil().max(0.0) / 1e3).ok());
                A::Wait(self.run.pending.wait(&pending.0, timeout.unwrap_or(Duration::MAX)).await)
            }
            C::Finish { pending } => A::Finish(self.finish(pending).await?),
            C::Cancel { pending } => {
                if self.run.pending.cancel(pending) {
                    self.run.calls.end(
                        pending as usize,
                        Some(ErrorCode::Cancelled),
                        Instant::now(),
                    );
                }
                A::Cancel(())
            }
            C::Tool { name, input } => A::Tool(Json { json: self.call_tool(&name, input).await? }),
            C::RunCode { script } => {
                let permit = self.permit(RunCode, "")?;
                A::RunCode(self.actions()?.run_script(permit, script).await.into())
            }

            C::Principal {} => {
                let name = self.permit(Inquire, "")?.agent().to_owned();
                A::Principal(Identity { kind: "agent".to_owned(), id: name.clone(), name })
            }
            C::Misused { method, problem } => {
                let method = self.count_failing(&method)?;
                fail!(BadRequest, "{method}: {}.", clipped(&problem, 500))
            }
            C::Unsupported { method } => return Err(unsupported(&self.count_failing(&method)?)),
            C::Branches { has_others } => {
                self.files.inspect(|files| files.note_branches(has_others));
                A::Branches(())
            }
            C::Line { line } => {
                self.run.gate.note_line(line.map(|(number, text)| ScriptLine::new(number, &text)));
                A::Line(())
            }
            C::Now {} => A::Now(UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64),
            // Whole microseconds, so that a script is no instrument for timing the processor.
            C::Elapsed {} => A::Elapsed(self.run.started.elapsed().as_micros() as f64 / 1000.0),
            C::Random { count } => {
                A::Random(Content::Bytes(os::random(count.min(MAX_RANDOM_BYTES) as usize)?))
            }
            C::Locale {} => A::Locale(locale::of(&self.run.gate.authority().grant).to_owned()),
            C::ZoneOffset { zone, time } => {
                A::ZoneOffset(self.run.zones.offset(&self.run.gate, zone, time))
            }
            C::ZoneNames { zone, time } => {
                A::ZoneNames(self.run.zones.names(&self.run.gate, zone, time))
            }
            C::End { .. } => fail!(Internal, "A run's end was taken for one of its calls."),
        })
    }

    pub fn permit<N: Immediate>(&mut self, need: N, target: &str) -> Result<Permit<N>> {
        self.run.calls.begin(self.name, None);
        self.run.gate.permit(need, Attempt::new(self.name, target))
    }

    /// Counts a call that can only fail, and gives its name. The gate may refuse it first.
    pub fn count_failing(&mut self, method: &str) -> Result<String> {
        self.run.calls.begin(method, None);
        let name = clipped(method, 64).into_owned();
        self.run.gate.permit(Inquire, Attempt::new(name.clone(), "")).map(|_| name)
    }
}

pub fn unsupported(method: &str) -> Error {
    let message =
        format!("This host does not offer {method}. Use fs, or see what actions.list() has.");
    ErrorCode::UnsupportedCapability.because(message)
}
