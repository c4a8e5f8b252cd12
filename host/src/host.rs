//! What lasts as long as the process: the engine, the Actions and the store.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use crate::actions::{Action, Catalogue, Mount, Receipts, Scope};
use crate::agents::{Agents, Completion, Conduct, Directory, Hooks};
use crate::document::Documents;
use crate::error::{ErrorCode, Result};
use crate::folders::Folders;
use crate::gate::{AnyApprover, Approver, Asker, Authority, DockerSandbox, Grant, Sandbox};
use crate::limits::Limits;
use crate::names::check_agent_name;
use crate::plugins::Plugins;
use crate::run::{Isolates, Lifetime, LogSink, Readers, Runtime, socket};
use crate::runner::{AnyRunner, Roster, Runner};
use crate::shell::{Mint, Shell, Shells};
use crate::store::{Approvals, Errand, Retention, Spools, Store};
use crate::sync::lock;
use crate::tools;
use crate::turn::Turn;
use crate::workspace::{Checkpoints, OwnFiles, Workspace};

const DEFAULT_CHECKPOINT_MAX_BYTES: u64 = 200 << 20;

/// Runs turns. Build one for the process, and clone it freely.
///
/// Its futures need a tokio runtime with time and I/O enabled. Building it is cheap: the isolate is
/// loaded by the first script, a plugin by its first call, and the journal by the first write.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub isolates: Isolates,
    pub plugins: Arc<Plugins>,
    pub catalogue: Arc<Catalogue>,
    pub shells: Arc<Shells>,
    pub agents: Arc<Agents>,
    pub roster: Arc<Roster>,
    pub runtime: Arc<Runtime>,
    documents: Arc<Documents>,
    asker: Arc<Asker>,
    pub limits: Arc<Limits>,
    store: Arc<Store>,
    own_files: Arc<OwnFiles>,
    receipts: Mutex<HashMap<String, Arc<Receipts>>>,
}

/// Sets up a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    actions: Vec<Action>,
    approver: Option<AnyApprover>,
    limits: Limits,
    agents: Vec<(Grant, AnyRunner)>,
    hooks: Hooks,
    /// In place of the roster.
    pub(crate) directory: Option<Arc<dyn Directory>>,
    home: Option<PathBuf>,
    cache: Option<PathBuf>,
    /// A configuration file outside the state folder, to keep file tools off it.
    pub(crate) config_file: Option<PathBuf>,
    /// The variables that the configuration names as holding secrets.
    pub(crate) secrets: Vec<String>,
    pub(crate) mounts: Vec<Arc<dyn Mount>>,
    #[cfg(feature = "web")]
    pub(crate) web: crate::web::Settings,
    pub(crate) lifetime: Lifetime,
    pub(crate) log_sink: Option<LogSink>,
}

impl HostBuilder {
    /// Adds an Action.
    pub fn action(mut self, action: Action) -> Self {
        self.actions.push(action);
        self
    }

    /// Sets who is asked about the calls that need approval. With nobody, they are refused.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(AnyApprover::new(approver));
        self
    }

    /// Adds the agent that `grant` names, whose turns [`Host::deliver`] begins and hands to `runner`.
    pub fn agent(mut self, grant: Grant, runner: impl Runner) -> Self {
        self.agents.push((grant, AnyRunner::new(runner)));
        self
    }

    /// Has every `finish` outside a planning turn tested by `check`, which gives what is still missing.
    pub fn done_check<F>(mut self, check: impl Fn(Completion) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Vec<String>> + Send + 'static,
    {
        self.hooks.done_check = Some(Box::new(move |completion| Box::pin(check(completion))));
        self
    }

    /// Replaces the clock by which wakes come due and locks expire, as a test may want to.
    pub fn clock(mut self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.hooks.clock = Some(Box::new(now));
        self
    }

    /// Sets who answers `web_search`. By default that is Brave Search if `$BRAVE_API_KEY` is set,
    /// or else the SearXNG at `$SEARXNG_URL`.
    #[cfg(feature = "web")]
    pub fn search_provider(mut self, provider: impl crate::SearchProvider) -> Self {
        self.web.provider = Some(crate::web::AnyProvider::new(provider));
        self
    }

    /// Lets `web_fetch` reach loopback, private, link-local and cloud metadata addresses.
    #[cfg(feature = "web")]
    pub fn allow_private_urls(mut self, are_allowed: bool) -> Self {
        self.web.allows_private_urls = are_allowed;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Sets the folder for state. The default is `$TURNBOX_HOME`, or the platform's data folder.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Sets the folder for compiled code. The default is `$TURNBOX_CACHE`, or the platform's
    /// cache folder.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Builds the host.
    ///
    /// # Errors
    ///
    /// If a limit is out of range, an Action's id or an agent's name is malformed or taken,
    /// or there is no home folder.
    pub fn build(self) -> Result<Host> {
        self.limits.check()?;
        let roster = Arc::new(Roster::new(self.agents)?);
        let folders = Folders::new(self.home, self.cache)?;
        let limits = Arc::new(self.limits);
        let retention = Retention {
            changes: limits.journal_changes,
            journal_bytes: limits.journal_bytes,
            checkpoint_bytes: limits.total_checkpoint_bytes,
        };
        let own_files = Arc::new(OwnFiles {
            roots: folders.roots().map(PathBuf::from).into(),
            contents: folders.contents().into_iter().chain(self.config_file).collect(),
        });
        let spools = Spools::new(&folders.spools(), limits.spool_bytes, limits.total_spool_bytes);
        let shells =
            Shells::new(spools, folders.scratch(), own_files.clone(), self.secrets, limits.clone());
        let remembered = Box::new(Approvals::new(&folders.approvals()));
        let asker =
            Asker { approver: self.approver, remembered, patience: limits.approval_timeout };
        let runtime = Arc::new(Runtime {
            limits: limits.clone(),
            cache: folders.compiled(),
            lifetime: self.lifetime,
            log_sink: self.log_sink,
            total_memory: Arc::default(),
        });
        let plugins = Arc::new(Plugins::new(folders.plugins(), runtime.clone()));
        let has_actions = !self.actions.is_empty();
        let documents =
            Arc::new(Documents::new(Readers::new(runtime.clone()), limits.document_timeout));
        let built_in = tools::all(&limits, &documents);
        #[cfg(feature = "web")]
        let built_in = built_in.chain(tools::web::all(self.web, &limits));
        let actions = built_in.chain(self.actions);
        let catalogue = Catalogue::new(actions, plugins.clone(), self.mounts)?;
        // Plugins were checked against the built-in tools when they were added.
        if has_actions {
            catalogue.refuse_collisions()?;
        }
        let shells = Arc::new(shells);
        let store = Arc::new(Store::new(folders.store(), folders.checkpoints(), retention));
        let directory = self.directory.unwrap_or(roster.clone());
        let agents = Agents::new(
            directory,
            self.hooks,
            store.clone(),
            shells.clone(),
            folders,
            limits.clone(),
        );
        Ok(Host(Arc::new(Shared {
            isolates: Isolates::new(runtime.clone()),
            runtime,
            documents,
            shells,
            agents: Arc::new(agents),
            roster,
            asker: Arc::new(asker),
            plugins,
            catalogue: Arc::new(catalogue),
            limits,
            store,
            own_files,
            receipts: Mutex::default(),
        })))
    }
}

impl Host {
    /// Starts setting up a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// Begins a turn, whose authority is `grant` and never more.
    ///
    /// It takes microseconds, unless it has to make [a worktree](Grant::worktree): then it blocks on git.
    ///
    /// # Errors
    ///
    /// If the grant's workspace cannot be opened, it lists a tool that does not exist, or the
    /// agent's name is malformed; as `busy`, while the workspace is being rolled back; and as
    /// `folder_change_pending`, while the agent is [moving](Self::set_workspace).
    pub fn begin_turn(&self, grant: Grant) -> Result<Turn> {
        self.begin(grant, None)
    }

    /// `errand` is the wake that the turn is for.
    pub(crate) fn begin(&self, grant: Grant, errand: Option<Errand>) -> Result<Turn> {
        let Shared { catalogue, shells, agents, runtime, asker, limits, receipts, .. } = &*self.0;
        let mut grant = self.settle(grant)?;
        let seating = agents.seat(&mut grant, errand)?;
        let receipts = match &grant.agent {
            Some(name) => lock(receipts).entry(name.clone()).or_default().clone(),
            // Turns that name no agent may belong to different people, so they share nothing.
            None => Arc::default(),
        };
        let checkpoints = Checkpoints::new(
            // Nothing here changes while commands run on another machine.
            !grant.skips_checkpoints && !matches!(grant.sandbox, Sandbox::Ssh(_)),
            grant.checkpoint_max_bytes.unwrap_or(DEFAULT_CHECKPOINT_MAX_BYTES),
        );
        let workspace =
            grant.workspace.as_deref().map(|folder| self.open(folder, checkpoints)).transpose()?;
        let workspace = workspace.map(|workspace| match grant.sandbox {
            Sandbox::Docker(_) => Arc::new(workspace.also_at(DockerSandbox::WORKSPACE)),
            _ => Arc::new(workspace),
        });
        grant.workspace = workspace.as_ref().map(|workspace| workspace.real_path().to_owned());
        grant.workspace.iter().for_each(|workspace| catalogue.note_workspace(workspace));
        let authority = Arc::new(Authority::new(grant, asker.clone()));
        let scope = Arc::new_cyclic(|scope: &Weak<Scope>| {
            let (scope, runtime) = (scope.clone(), runtime.clone());
            let mint: Mint =
                Arc::new(move |gate| Some(socket::holder(&runtime, scope.upgrade()?, gate)));
            let shell = Arc::new(Shell::new(shells.clone(), authority.clone(), mint));
            Scope {
                conduct: Arc::new(Conduct::new(agents.clone(), authority.clone(), seating)),
                authority,
                workspace,
                catalogue: catalogue.clone(),
                receipts,
                shell,
                documents: self.0.documents.clone(),
                limits: limits.clone(),
            }
        });
        Ok(Turn { host: self.clone(), scope })
    }

    /// Fails now if no turn could ever begin with this grant.
    pub(crate) fn check(&self, grant: &Grant) -> Result<()> {
        match self.begin_turn(grant.clone()) {
            Err(error)
                if !matches!(error.code, ErrorCode::Busy | ErrorCode::FolderChangePending) =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// The grant as a turn begun now would have it.
    pub(crate) fn settle(&self, mut grant: Grant) -> Result<Grant> {
        check_agent_name(grant.agent_name())?;
        for name in grant.tools.iter_mut().flatten() {
            *name = self.0.catalogue.id_of(name)?;
        }
        let mut seen = HashSet::new();
        grant.tools.iter_mut().for_each(|names| names.retain(|name| seen.insert(name.clone())));
        self.0.agents.apply(grant)
    }

    /// Ends every background process and server, and waits until they have gone. Dropping the
    /// last clone of the host ends them too, without waiting.
    pub async fn stop_processes(&self) {
        tokio::join!(self.0.shells.stop(), self.0.catalogue.stop_mounts());
    }

    pub(crate) fn open(&self, folder: &Path, checkpoints: Checkpoints) -> Result<Workspace> {
        let Shared { own_files, store, limits, .. } = &*self.0;
        Workspace::open(folder, checkpoints, own_files.clone(), store.clone(), limits.clone())
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Host").field("limits", &self.0.limits).finish_non_exhaustive()
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut builder = formatter.debug_struct("HostBuilder");
        builder
            .field("actions", &self.actions)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
