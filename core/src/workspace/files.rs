//! A workspace as one run, or one direct call, uses it from async code.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use turnbox_gate::need::{ReadFiles, RunCode};
use turnbox_gate::{
    Access, Authorised, Deadline, Permit, Result, Review, Ruling, error, fail, size,
};

use super::commit::summarise;
use super::reads::Reads;
use super::rewritten::{Rewrites, Rewritten};
use super::view::View;
use super::{Draft, Reader, Running, Workspace, Writer};
use crate::os;
use crate::store::{AtWork, Change, ChangeId, Origin, RunStep, WriteLock};

/// After a small read that took longer, the turn's further ones keep off the async threads.
const SLOW: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Files {
    pub(super) shared: Arc<Shared>,
    /// In a run that stages its writes, what one call has planned on top of the run's draft.
    pub(super) plan: Option<Arc<Mutex<Arc<Draft>>>>,
}

pub(super) struct Shared {
    workspace: Arc<Workspace>,
    pub reads: Reads,
    has_looked_for_interruption: AtomicBool,
    /// Locked for the whole of a commit, so that whoever takes them waits for one that is under way.
    pub changes: Mutex<Vec<Change>>,
    is_closed: AtomicBool,
    /// For a script: the latest of its changes.
    pub run: Option<Mutex<Option<RunStep>>>,
    /// The id that its changes are to have, if it has one already.
    run_id: Option<String>,
    /// For a script, from its first change.
    at_work: OnceLock<Option<AtWork>>,
    /// What its changes have put in the journal, at most.
    pub bytes_replaced: AtomicU64,
    pub warnings: Mutex<Vec<String>>,
    rewrites: Mutex<Rewrites>,
}

/// A write that has been planned and authorised, or why it could not be.
type Planned<T> = Result<((T, Origin), Authorised<Draft>)>;

impl Files {
    pub fn new(workspace: Arc<Workspace>, is_staged: bool) -> Self {
        Self::of(workspace, is_staged, None, None)
    }

    /// For a script, whose changes share an id by which they can be undone together.
    pub fn of_a_run(workspace: Arc<Workspace>, is_staged: bool, run_id: Option<String>) -> Self {
        Self::of(workspace, is_staged, Some(Mutex::default()), run_id)
    }

    fn of(
        workspace: Arc<Workspace>,
        is_staged: bool,
        run: Option<Mutex<Option<RunStep>>>,
        run_id: Option<String>,
    ) -> Self {
        let (has_looked_for_interruption, changes, bytes_replaced, warnings) = Default::default();
        let reads = Reads::new(is_staged);
        let shared = Shared {
            workspace,
            reads,
            has_looked_for_interruption,
            changes,
            run,
            bytes_replaced,
            warnings,
            run_id,
            is_closed: false.into(),
            at_work: OnceLock::new(),
            rewrites: Mutex::default(),
        };
        Self { shared: Arc::new(shared), plan: None }
    }

    /// The gate gives no permit for files to a turn that has none.
    pub fn required(files: Option<&Self>) -> Result<&Self> {
        files.ok_or_else(|| error!(Internal, "A turn with no workspace was let at its files."))
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.shared.workspace
    }

    /// The workspace's absolute paths, without their first slash.
    pub fn locations(&self) -> Vec<String> {
        self.workspace().tree.locations.clone()
    }

    /// The same files as `draft` would leave them. Writes are then only planned.
    pub fn over(&self, draft: &Arc<Draft>) -> Self {
        Self {
            shared: self.shared.clone(),
            plan: Some(Arc::new(Arc::new(Draft::over(draft)).into())),
        }
    }

    /// The same files, on which a write is only ever planned.
    pub fn scratch(&self) -> Self {
        self.over(&Arc::default())
    }

    /// For work that overlaps other calls. What it plans is kept apart until [`Self::join`].
    pub fn fork(&self) -> Self {
        self.draft().map_or_else(|| self.clone(), |draft| self.over(&draft))
    }

    pub fn join(&self, fork: &Self) -> Result<()> {
        fork.take_plan().map_or(Ok(()), |plan| self.stage(plan))
    }

    /// What has been planned through this handle, if anything has.
    pub fn take_plan(&self) -> Option<Draft> {
        let plan = std::mem::take(&mut *self.plan.as_ref()?.lock());
        plan.has_writes.then(|| Arc::unwrap_or_clone(plan))
    }

    fn draft(&self) -> Option<Arc<Draft>> {
        self.plan.as_ref().map(|plan| plan.lock().clone())
    }

    fn stage(&self, planned: Draft) -> Result<()> {
        let Some(mut plan) = self.plan.as_ref().map(|plan| plan.lock()) else { return Ok(()) };
        if let Some(path) = planned.conflict_with(&plan) {
            fail!(
                Conflict,
                "Another call of this run changed {path} meanwhile, so this one's writes were dropped. Await each call before the next."
            );
        }
        let edits = planned.into_edits();
        Arc::make_mut(&mut plan).add(edits);
        Ok(())
    }

    /// Runs `body` off the async threads, and to its end, so that no change is left half made.
    pub(super) async fn unblock<T: Send + 'static>(
        &self,
        body: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let files = self.clone();
        os::unblock(move || files.workspace().follow_replacement().and_then(|()| body(&files)))
            .await
    }

    /// `body` runs again if it meets files that a person must be asked about, once they have been.
    pub async fn read<T: Send + 'static>(
        &self,
        permit: Permit<ReadFiles>,
        body: impl FnMut(&Reader<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut work = (permit, body);
        loop {
            let attempt = self.unblock(move |files| {
                if !files.shared.has_looked_for_interruption.swap(true, Ordering::Relaxed) {
                    files.workspace().settle_if_interrupted();
                }
                Ok((files.read_here(&work.0, &mut work.1), work))
            });
            let result;
            (result, work) = attempt.await?;
            if !work.0.has_questions() {
                return result;
            }
            drop(result);
            Box::pin(work.0.ask_about_paths()).await;
        }
    }

    /// For use within [`Self::read`], by what cannot borrow its reader.
    pub(super) fn read_here<T>(
        &self,
        permit: &Permit<ReadFiles>,
        body: impl FnOnce(&Reader<'_>) -> T,
    ) -> T {
        body(&self.reader(self.draft().as_deref(), permit))
    }

    /// As [`Self::read`], for a `body` that reads no more than the file at `path`. A small one is read
    /// on this thread, since handing that to another takes ten times as long as doing it.
    pub async fn read_one<T: Send + 'static>(
        &self,
        permit: Permit<ReadFiles>,
        path: String,
        body: impl Fn(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_quickly(permit, path, |reader, path| reader.is_small(path), body).await
    }

    /// Likewise, for a `body` that reads nothing of the file itself.
    pub async fn look<T: Send + 'static>(
        &self,
        permit: Permit<ReadFiles>,
        path: String,
        body: impl Fn(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_quickly(permit, path, |_, _| true, body).await
    }

    async fn read_quickly<T: Send + 'static>(
        &self,
        permit: Permit<ReadFiles>,
        path: String,
        is_quick: fn(&Reader<'_>, &str) -> bool,
        body: impl Fn(&Reader<'_>, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (workspace, started) = (self.workspace(), Instant::now());
        if self.can_read_at_once() {
            workspace.follow_replacement()?;
            let draft = self.draft();
            let reader = self.reader(draft.as_deref(), &permit);
            if is_quick(&reader, &path) {
                let result = body(&reader, &path);
                workspace.is_slow.fetch_or(started.elapsed() > SLOW, Ordering::Relaxed);
                if !permit.has_questions() {
                    return result;
                }
            }
        }
        self.read(permit, move |reader| body(reader, &path)).await
    }

    /// False if a read might have to wait, for a recovery or for a slow disk.
    fn can_read_at_once(&self) -> bool {
        let Shared { workspace, has_looked_for_interruption: has_looked, .. } = &*self.shared;
        let is_settled = has_looked.load(Ordering::Relaxed) || !workspace.may_be_unsettled();
        has_looked.fetch_or(is_settled, Ordering::Relaxed);
        is_settled && !workspace.is_slow.load(Ordering::Relaxed)
    }

    fn reader<'a>(&'a self, draft: Option<&'a Draft>, permit: &'a Permit<ReadFiles>) -> Reader<'a> {
        let Shared { workspace, reads, warnings, .. } = &*self.shared;
        let view =
            View::for_reading(&workspace.tree, draft.unwrap_or(Draft::EMPTY), permit.screen());
        let reads = (permit.level() > Access::ReadOnly).then_some(reads);
        Reader { workspace, view, permit, reads, warnings }
    }

    /// Plans a change with `body`, has it authorised, and commits it. It has no id while it is only
    /// staged, or if it changes nothing.
    ///
    /// The workspace is locked while the change is planned, so that two edits of one file both apply.
    /// If a person must be asked, the lock is released, and the plan is checked against the disk afterwards.
    pub async fn write<T: Send + 'static>(
        &self,
        review: Review,
        body: impl FnOnce(&mut Writer<'_>) -> Result<T> + Send + 'static,
    ) -> Result<(T, Option<ChangeId>)> {
        let plan = move |files: &Self| {
            let Shared { workspace, reads, .. } = &*files.shared;
            let lock = files.plan.is_none().then(|| workspace.lock()).transpose()?;
            let draft = files.draft().map(|base| Draft::over(&base)).unwrap_or_default();
            let mut writer = Writer::new(workspace, review, draft, Some(reads));
            let value = body(&mut writer).map(|value| (value, writer.origin()));
            Ok(match writer.authorise(value) {
                Ruling::Allowed(planned) => Break(files.carry_out(planned, lock.as_ref())?),
                Ruling::Ask(question) => Continue(question),
            })
        };
        match self.unblock(plan).await? {
            Break(done) => Ok(done),
            Continue(question) => {
                let planned = question.ask().await?;
                self.unblock(|files| files.carry_out(planned, None)).await
            }
        }
    }

    /// `lock` is the one under which it was planned, if that has been held since.
    fn carry_out<T>(
        &self,
        planned: Planned<T>,
        lock: Option<&WriteLock>,
    ) -> Result<(T, Option<ChangeId>)> {
        let ((value, origin), change) = planned?;
        let Shared { workspace, reads, changes, run, warnings, .. } = &*self.shared;
        if self.plan.is_some() {
            return self.stage(change.into_inner()).map(|()| (value, None));
        }
        let relocked;
        let lock = match lock {
            Some(lock) => lock,
            None => {
                relocked = workspace.lock()?;
                reads.check_commit(View::of(&workspace.tree), &change).map(|()| &relocked)?
            }
        };
        let mut changes = changes.lock();
        if self.shared.is_closed.load(Ordering::Relaxed) {
            fail!(Cancelled, "The run has ended, so this change was not made.");
        }
        if change.len() > 0 {
            let warning = workspace.checkpoint(lock, &origin);
            warnings.lock().extend(warning);
        }
        if run.is_some() {
            self.shared.at_work.get_or_init(|| workspace.at_work().ok());
        }
        let split_links = workspace.split_links(&change);
        let next = run
            .as_ref()
            .map(|latest| RunStep::after(latest.lock().clone(), self.shared.run_id.as_deref()));
        let origin = Origin { step: workspace.checkpoints.next_step(), run: next, ..origin };
        let id = workspace.commit(lock, &change, &origin)?;
        if id.is_some() {
            workspace.checkpoints.count_step();
            run.iter().for_each(|latest| *latest.lock() = origin.run.clone());
        }
        warnings.lock().extend(split_links);
        self.count_replaced(change.bytes_replaced());
        reads.note_written(&change);
        self.shared.rewrites.lock().note(&change);
        changes.extend(summarise(&change.entries(), id));
        Ok((value, id))
    }

    fn count_replaced(&self, bytes: u64) {
        let limit = self.workspace().limits().journal_bytes;
        if self.shared.bytes_replaced.fetch_add(bytes, Ordering::Relaxed) + bytes > limit {
            self.warn(&format!(
                "This run has replaced over {} of files, so the journal may no longer undo its first changes, or any before. Change a large file once, and not in a loop.",
                size(limit)
            ));
        }
    }

    /// Makes all that a script has staged one change, if nothing it rests on has changed meanwhile.
    pub async fn commit(
        &self,
        permit: &Permit<RunCode>,
        draft: Arc<Draft>,
        deadline: Deadline,
    ) -> Result<()> {
        let draft = Arc::unwrap_or_clone(draft);
        let (review, planned) = (permit.to_commit()?.review(), Ok((((), origin(permit)), draft)));
        let ruling = review.authorise(planned, |it| self.workspace().diff_for_a_person(it));
        let planned = deadline.limiting(ruling.wait()).await??;
        self.unblock(|files| files.carry_out(planned, None).map(drop)).await
    }

    /// Gives all that a script has staged as a diff, and counts it among the changes.
    pub async fn preview(&self, draft: Arc<Draft>) -> Result<String> {
        self.unblock(move |files| {
            let diff = files.workspace().diff(&draft)?;
            files.shared.rewrites.lock().note(&draft);
            files.shared.changes.lock().extend(summarise(&draft.entries(), None));
            Ok(diff)
        })
        .await
    }

    /// For a command or an Action, which may change the workspace by itself.
    pub fn begin_command<N>(
        &self,
        permit: &Permit<N>,
    ) -> impl Future<Output = Result<Running>> + use<N> {
        let (files, origin) = (self.clone(), origin(permit));
        async move {
            let begin = move |files: &Self| {
                let (running, warning) = files.workspace().begin_command(&origin)?;
                files.shared.warnings.lock().extend(warning);
                Ok(running)
            };
            files.unblock(begin).await
        }
    }

    /// Says whether the script has other branches under way than the one that calls next.
    pub(crate) fn note_branches(&self, has_others: bool) {
        self.shared.reads.copies.lock().has_branches = Some(has_others);
    }

    /// Leaves a warning for the caller, once.
    pub fn warn(&self, warning: &str) {
        let mut warnings = self.shared.warnings.lock();
        if warnings.iter().all(|other| other != warning) {
            warnings.push(warning.to_owned());
        }
    }

    /// The latest of a script's changes, if it has made any.
    pub fn run_step(&self) -> Option<RunStep> {
        self.shared.run.as_ref()?.lock().clone()
    }

    /// How many paths have been changed so far, and the last of them.
    pub fn changed_so_far(&self) -> Option<(usize, String)> {
        let changes = self.shared.changes.lock();
        Some((changes.len(), changes.last()?.path.clone()))
    }

    /// Waits for a change that has begun, and lets no other begin. A call that was dropped may still
    /// be planning one, which would come after the run had listed its changes.
    pub fn close(&self) {
        let _no_commit = self.shared.changes.lock();
        self.shared.is_closed.store(true, Ordering::Relaxed);
    }

    /// What has been changed so far.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.shared.changes.lock())
    }

    pub fn take_rewritten(&self) -> Vec<Rewritten> {
        self.shared.rewrites.lock().take()
    }

    /// What the caller should be told, though nothing failed.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.warnings.lock())
    }
}

pub(super) fn origin<N>(permit: &Permit<N>) -> Origin {
    let (agent, source) = (permit.agent().to_owned(), permit.name().to_owned());
    Origin { agent, source, undoes: None, step: None, run: None }
}
