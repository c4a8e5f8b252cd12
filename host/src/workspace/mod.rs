//! The turn's folder: reading it, and changing it without ever losing work.
//!
//! Every change is first a [`draft::Draft`], then a record in the journal, and only then on disk.
//! All of it blocks; [`Files`] is the way in from async code.

mod apply;
mod arrange;
mod checkpoint;
mod commit;
mod diff;
mod draft;
mod edit;
mod files;
mod glob;
mod patch;
mod path;
mod read;
mod recover;
mod reserved;
mod resolve;
mod search;
mod skip;
mod slice;
mod text;
mod tree;
mod undo;
mod view;
mod walk;
mod watch;
mod write;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

pub(crate) use self::checkpoint::{Checkpoints, Goal, Preview};
pub(crate) use self::files::{Files, Staging};
pub(crate) use self::read::{Content, Form, Info, InfoKind, ReadFile, Reader};
pub(crate) use self::recover::{Condition, Remedy, Status};
pub(crate) use self::reserved::OwnFiles;
use self::reserved::Reserved;
pub(crate) use self::search::{Hit, Page, Query};
pub(crate) use self::slice::{Slice, Window};
pub(crate) use self::text::decode_text;
use self::tree::Tree;
pub(crate) use self::undo::Recorded;
pub(crate) use self::watch::{Event, Watcher};
pub(crate) use self::write::{Precondition, Touched, Writer};
use crate::error::{ErrorCode, Result};
use crate::limits::Limits;
use crate::os;
use crate::store::{Presence, Store};

/// A folder, as one turn has it open.
pub(crate) struct Workspace {
    tree: Tree,
    /// The whole system, for a turn that may read outside.
    system: OnceLock<Tree>,
    real_path: PathBuf,
    /// The real path as text, by which the journal knows this workspace.
    key: String,
    own_files: Arc<OwnFiles>,
    store: Arc<Store>,
    limits: Arc<Limits>,
    checkpoints: Checkpoints,
    presence: Presence,
    is_slow: AtomicBool,
}

impl Workspace {
    pub fn open(
        folder: &Path,
        checkpoints: Checkpoints,
        own_files: Arc<OwnFiles>,
        store: Arc<Store>,
        limits: Arc<Limits>,
    ) -> Result<Self> {
        let unusable = |cause: std::io::Error| {
            let is_missing = cause.kind() == std::io::ErrorKind::NotFound;
            let code = if is_missing { ErrorCode::NotFound } else { ErrorCode::BadRequest };
            let folder = folder.display();
            code.because(format!(
                "The workspace {folder} cannot be opened: {cause}. Name an existing folder."
            ))
        };
        let real_path = folder.canonicalize().map_err(unusable)?;
        let as_given = std::path::absolute(folder).map_err(unusable)?;
        let location = |path: &PathBuf| {
            let text = os::name_to_text(path.as_os_str());
            Some(path::parts(&os::under_root(&text)?).collect::<Vec<_>>().join("/"))
        };
        let locations = [&real_path, &as_given].into_iter().filter_map(location).collect();
        let reserved = Reserved::within(&real_path, &own_files)?;
        let tree = Tree::open(&real_path, locations, reserved).map_err(unusable)?;
        let key = os::name_to_text(real_path.as_os_str());
        let presence = store.presence(&real_path)?;
        Ok(Self {
            tree,
            system: OnceLock::new(),
            real_path,
            key,
            own_files,
            store,
            limits,
            checkpoints,
            presence,
            is_slow: AtomicBool::new(false),
        })
    }

    /// Has paths under `location` mean this workspace, as they do where its commands run.
    pub fn also_at(mut self, location: &str) -> Self {
        self.tree.locations.push(location.trim_start_matches('/').to_owned());
        self
    }

    pub fn real_path(&self) -> &Path {
        &self.real_path
    }

    fn system(&self) -> Result<&Tree> {
        if let Some(system) = self.system.get() {
            return Ok(system);
        }
        let root = Path::new("/");
        let system = Tree::open(root, Vec::new(), Reserved::within(root, &self.own_files)?);
        let system = system.map_err(|cause| self.tree.error("/", &cause))?;
        Ok(self.system.get_or_init(|| system))
    }
}
