//! A workspace as one run, or one direct call, uses it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::Workspace;
use super::commit::summarise;
use super::draft::Draft;
use super::read::Reader;
use super::view::View;
use super::write::Writer;
use crate::error::{ErrorCode, Result, fail};
use crate::gate::{Permit, ReadFiles, RunCode, WriteFiles};
use crate::outcome::Change;
use crate::store::{ChangeId, Hash, Occasion, Origin, WriteLock};
use crate::sync::lock;

/// After a small read that took longer, the turn's further ones keep off the async threads.
const SLOW: Duration = Duration::from_millis(20);

/// When writes reach the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Staging {
    /// Each at once.
    Off,
    /// Only by [`Files::commit`].
    On,
}

/// The files that a staged run has read from the disk, and what they held.
pub(super) type Reads = Mutex<BTreeMap<String, Hash>>;

#[derive(Clone)]
pub(crate) struct Files(Arc<Shared>);

struct Shared {
    workspace: Arc<Workspace>,
    staging: Staging,
    reads: Reads,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    has_looked_for_interruption: bool,
    draft: Draft,
    changes: Vec<Change>,
    warnings: Vec<String>,
}

impl Files {
    pub fn new(workspace: Arc<Workspace>, staging: Staging) -> Self {
        Self(Arc::new(Shared {
            workspace,
            staging,
            reads: Reads::default(),
            progress: Mutex::default(),
        }))
    }

    /// The gate gives no permit for files to a turn that has none.
    pub fn required(files: Option<&Self>) -> Result<&Self> {
        files.ok_or_else(|| {
            ErrorCode::Internal.because("A turn with no workspace was let at its files.")
        })
    }

    /// Runs `body` off the async threads. It goes on to its end even if the future is dropped, so
    /// that no change is left half made.
    async fn blocking<T: Send + 'static>(
        &self,
        body: impl FnOnce(&Shared, &mut Progress) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            if shared.workspace.tree.was_removed() {
                fail!(
                    NotFound,
                    "The workspace {} has been removed. Put it back, and begin a new turn.",
                    shared.workspace.real_path.display()
                );
            }
            body(&shared, &mut lock(&shared.progress))
        });
        task.await.map_err(|cause| {
            ErrorCode::Internal.because(format!("A file operation failed: {cause}."))
        })?
    }

    pub async fn read<T: Send + 'static>(
        &self,
        permit: Arc<Permit<ReadFiles>>,
        body: impl FnOnce(&Reader<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(move |shared, progress| {
            let workspace = &*shared.workspace;
            if !std::mem::replace(&mut progress.has_looked_for_interruption, true) {
                workspace.settle_if_interrupted();
            }
            body(&shared.reader(progress, &permit))
        })
        .await
    }

    /// As [`Self::read`], for a `body` that reads no more than the file at `path`. A small one is read
    /// on this thread, since handing that to another takes ten times as long as doing it.
    pub async fn read_one<T: Send + 'static>(
        &self,
        permit: Arc<Permit<ReadFiles>>,
        path: String,
        body: impl FnOnce(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (shared, started) = (&*self.0, Instant::now());
        if let Some(progress) = shared.progress_if_prompt() {
            let reader = shared.reader(&progress, &permit);
            if reader.is_small(&path) {
                let result = body(&reader, &path);
                shared.workspace.is_slow.fetch_or(started.elapsed() > SLOW, Ordering::Relaxed);
                return result;
            }
        }
        self.read(permit, move |reader| body(reader, &path)).await
    }

    pub async fn bytes(&self, permit: Arc<Permit<ReadFiles>>, path: &str) -> Result<Vec<u8>> {
        let path = path.to_owned();
        self.read(permit, move |reader| reader.bytes(&path)).await
    }

    /// Makes what `body` stages into one change. It has no id while it is only staged, or if it
    /// changes nothing.
    pub async fn write<T: Send + 'static>(
        &self,
        permit: Permit<WriteFiles>,
        body: impl FnOnce(&mut Writer<'_>) -> Result<T> + Send + 'static,
    ) -> Result<(T, Option<ChangeId>)> {
        self.blocking(move |shared, progress| {
            let workspace = &*shared.workspace;
            let lock = (shared.staging == Staging::Off).then(|| workspace.lock()).transpose()?;
            let reads = shared.reads_if_staged();
            // On a copy, so that a call which fails midway stages nothing.
            let mut writer = Writer::new(workspace, &permit, progress.draft.clone(), reads);
            let value = body(&mut writer)?;
            let origin = Origin { undoes: writer.undoes, ..origin(&permit) };
            let draft = writer.draft;
            let Some(lock) = lock else {
                progress.draft = draft;
                return Ok((value, None));
            };
            Ok((value, progress.commit(workspace, &lock, &draft, &origin)?))
        })
        .await
    }

    /// Makes everything staged one change, if nothing it rests on has changed meanwhile.
    pub async fn commit(&self, permit: &Permit<RunCode>) -> Result<()> {
        let (origin, renewal) = (origin(permit), permit.renew());
        self.blocking(move |Shared { workspace, reads, .. }, progress| {
            let draft = std::mem::take(&mut progress.draft);
            if draft.len() > 0 {
                renewal?;
                let write_lock = workspace.lock()?;
                workspace.check_unchanged(&draft, &lock(reads))?;
                progress.commit(workspace, &write_lock, &draft, &origin)?;
            }
            Ok(())
        })
        .await
    }

    /// Takes the turn's checkpoint before a command or an Action, which may change the workspace by itself.
    pub fn before_command<N>(
        &self,
        permit: &Permit<N>,
    ) -> impl Future<Output = Result<()>> + use<N> {
        let (files, origin) = (self.clone(), origin(permit));
        async move {
            if !files.0.workspace.checkpoints.is_due() {
                return Ok(());
            }
            let take = move |Shared { workspace, .. }: &Shared, progress: &mut Progress| {
                progress.warnings.extend(workspace.checkpoint(
                    &workspace.lock()?,
                    Occasion::Command,
                    &origin,
                ));
                Ok(())
            };
            files.blocking(take).await
        }
    }

    /// Gives everything staged as a diff, and counts it among the changes.
    pub async fn preview(&self) -> Result<String> {
        self.blocking(|Shared { workspace, .. }, Progress { draft, changes, .. }| {
            let diff = workspace.diff(draft)?;
            changes.extend(summarise(&draft.entries(), None));
            Ok(diff)
        })
        .await
    }

    /// What has been changed so far. No call may be under way.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut lock(&self.0.progress).changes)
    }

    /// What the caller should be told, though nothing failed. No call may be under way.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0.progress).warnings)
    }
}

impl Progress {
    fn commit(
        &mut self,
        workspace: &Workspace,
        lock: &WriteLock,
        draft: &Draft,
        origin: &Origin,
    ) -> Result<Option<ChangeId>> {
        if draft.len() > 0 {
            self.warnings.extend(workspace.checkpoint(lock, Occasion::Write, origin));
        }
        let id = workspace.commit(lock, draft, origin)?;
        self.changes.extend(summarise(&draft.entries(), id));
        Ok(id)
    }
}

impl Shared {
    fn reader<'a>(
        &'a self,
        progress: &'a Progress,
        permit: &'a Arc<Permit<ReadFiles>>,
    ) -> Reader<'a> {
        let view = View { draft: &progress.draft, ..View::of(&self.workspace.tree) };
        Reader { workspace: &self.workspace, view, permit, reads: self.reads_if_staged() }
    }

    /// None if a read might have to wait: for another call, for a recovery, or for a slow disk.
    fn progress_if_prompt(&self) -> Option<MutexGuard<'_, Progress>> {
        let Workspace { store, real_path, is_slow, .. } = &*self.workspace;
        let mut progress =
            self.progress.try_lock().ok().filter(|_| !is_slow.load(Ordering::Relaxed))?;
        progress.has_looked_for_interruption =
            progress.has_looked_for_interruption || !store.may_be_unsettled(real_path);
        progress.has_looked_for_interruption.then_some(progress)
    }

    fn reads_if_staged(&self) -> Option<&Reads> {
        (self.staging == Staging::On).then_some(&self.reads)
    }
}

pub(super) fn origin<N>(permit: &Permit<N>) -> Origin {
    Origin { agent: permit.agent().to_owned(), source: permit.name().to_owned(), undoes: None }
}
