//! The turn's folder: reading it, and changing it without ever losing work.
//!
//! Every change is first a [`draft::Draft`], then a record in the journal, and only then on disk.
//! All of it blocks; [`Files`] is the way in from async code.

mod apply;
mod arrange;
mod change_diff;
mod checkpoint;
mod commit;
mod copies;
mod denied;
mod diff;
mod draft;
mod edit;
mod edit_json;
mod edit_notebook;
mod file_kind;
mod files;
mod gaps;
mod git_layout;
mod glob;
mod glob_syntax;
mod guard;
mod ignored;
mod json_layout;
mod lookup;
mod memory;
mod modules;
mod nearest;
mod notebook;
mod parts;
mod patch;
pub(crate) mod path;
mod probe;
mod read;
mod reads;
mod recover;
mod remembered;
mod reserved;
mod resolve;
mod rewritten;
mod search;
mod search_lines;
mod search_source;
mod sight;
mod skip;
mod slice;
mod spelling;
mod text;
mod tree;
mod undo;
mod undo_merge;
mod view;
mod walk;
mod watch;
mod write;
mod write_text;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use turnbox_gate::{ErrorCode, Limits, Result, Rules, Tenant, error};

pub use self::checkpoint::{Checkpoints, Difference, Goal, Preview, Running, Tracked, WentBack};
pub(crate) use self::copies::Copies;
pub use self::denied::{Mask, MaskKind};
pub use self::draft::{Draft, Edits};
pub use self::edit_notebook::{CellChange, CellType};
pub use self::file_kind::FileKind;
pub use self::files::Files;
pub use self::git_layout::{checkout_around, common_folder, git_folder, worktree_of};
pub use self::glob::Paths;
pub use self::lookup::Lookup;
pub use self::memory::MemoryWorkspace;
pub use self::parts::Stream;
pub use self::read::{Content, Form, Info, InfoKind, ReadFile, Reader, without_comments};
pub use self::recover::{Condition, Resolution, Status};
pub(crate) use self::remembered::Remembered;
use self::reserved::Reserved;
pub use self::reserved::{OwnFiles, real_path};
pub use self::rewritten::{Rewritten, Syntax};
pub use self::search::{Extent, Hit, Page, Query};
pub use self::sight::Sight;
pub use self::skip::is_skipped_folder;
pub use self::slice::{Slice, Window};
pub use self::text::{Label, decode_text};
use self::tree::Tree;
pub use self::tree::{Kind, Stat};
pub use self::undo::{Recorded, Undoable};
pub use self::watch::{Event, Watcher};
pub use self::write::{Precondition, Touched, Writer};
use crate::os;
use crate::store::{AtWork, Journal, Shadow, Store};

/// What all of a host's workspaces share.
pub struct Workspaces {
    pub store: Store,
    pub own_files: Arc<OwnFiles>,
    pub limits: Arc<Limits>,
}

/// A folder, as one turn has it open.
pub struct Workspace {
    tree: Tree,
    /// The whole system, for a turn that may read outside.
    system: OnceLock<Tree>,
    real_path: PathBuf,
    pub all: Arc<Workspaces>,
    /// Two that are given one folder share its files, and not its history.
    tenant: Tenant,
    journal: Box<dyn Journal>,
    checkpoints: Checkpoints,
    is_slow: AtomicBool,
    limits: Arc<Limits>,
    /// Its turn's, if there are any.
    rules: Option<Arc<Rules>>,
}

impl Workspaces {
    pub fn open(
        self: &Arc<Self>,
        folder: &Path,
        tenant: &Tenant,
        checkpoints: Checkpoints,
    ) -> Result<Workspace> {
        let unusable = |cause: std::io::Error| {
            let is_missing = cause.kind() == std::io::ErrorKind::NotFound;
            let code = if is_missing { ErrorCode::NotFound } else { ErrorCode::BadRequest };
            let folder = folder.display();
            code.because(format!(
                "The workspace {folder} cannot be opened: {cause}. Name an existing folder."
            ))
        };
        let real_path = os::canonical(folder).map_err(unusable)?;
        let as_given = std::path::absolute(folder).map_err(unusable)?;
        let location = |path: &PathBuf| {
            let text = os::name_to_text(path);
            Some(path::parts(&os::under_root(&text)?).collect::<Vec<_>>().join("/"))
        };
        let locations = [&real_path, &as_given].into_iter().filter_map(location).collect();
        let reserved = Reserved::within(&real_path, &self.own_files)?;
        let tree = Tree::open(&real_path, locations, reserved).map_err(unusable)?;
        let journal = (self.store.journal_of)(&os::name_to_text(&real_path), tenant);
        Ok(self.workspace(tree, real_path, tenant, journal, checkpoints))
    }

    /// No command can change it, so it needs no snapshots.
    pub fn open_in_memory(self: &Arc<Self>, memory: MemoryWorkspace, tenant: &Tenant) -> Workspace {
        let journal = memory.journal(tenant, self.limits.journal_changes);
        let (tree, location) = (Tree::in_memory(memory), MemoryWorkspace::LOCATION.into());
        self.workspace(tree, location, tenant, journal, Checkpoints::of_a_turn(false, 0))
    }

    fn workspace(
        self: &Arc<Self>,
        tree: Tree,
        real_path: PathBuf,
        tenant: &Tenant,
        journal: Box<dyn Journal>,
        checkpoints: Checkpoints,
    ) -> Workspace {
        Workspace {
            tree,
            system: OnceLock::new(),
            all: self.clone(),
            journal,
            tenant: tenant.clone(),
            checkpoints,
            real_path,
            is_slow: AtomicBool::new(false),
            limits: self.limits.clone(),
            rules: None,
        }
    }
}

impl Workspace {
    fn store(&self) -> &Store {
        &self.all.store
    }

    pub fn is_in_memory(&self) -> bool {
        self.tree.memory().is_some()
    }

    fn may_be_unsettled(&self) -> bool {
        !self.is_in_memory() && self.store().may_be_unsettled(&self.real_path)
    }

    fn at_work(&self) -> Result<AtWork> {
        if self.is_in_memory() {
            Ok(AtWork::default())
        } else {
            self.store().at_work(&self.real_path)
        }
    }

    fn shadow(&self) -> Result<Shadow<'_>> {
        self.store().shadow(&self.real_path, &self.tenant)
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Has paths under `location` mean this workspace, as they do where its commands run.
    pub fn also_at(mut self, location: &str) -> Self {
        self.tree.locations.push(location.trim_start_matches('/').to_owned());
        self
    }

    pub fn real_path(&self) -> &Path {
        &self.real_path
    }

    /// Commands reach the workspace by its path, so a folder that has taken its place is the workspace.
    fn follow_replacement(&self) -> Result<()> {
        self.tree.reopen_if_replaced(&self.real_path).map_err(|_| {
            error!(NotFound, "The workspace {} has been removed, or replaced by something other than a folder. Put it back.",
                self.real_path.display())
        })
    }

    fn system(&self) -> Result<&Tree> {
        if let Some(system) = self.system.get() {
            return Ok(system);
        }
        let root = Path::new("/");
        let system = Tree::open(root, Vec::new(), Reserved::within(root, &self.all.own_files)?);
        let system = system.map_err(|cause| self.tree.error("/", &cause))?;
        Ok(self.system.get_or_init(|| system))
    }
}
