//! Setting up a host.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use turnbox_core::run::{Isolates, Lifetime, LogSink, Runtime};
use turnbox_core::store::{Folders, Store};
use turnbox_core::workspace::{OwnFiles, Workspaces};
use turnbox_gate::{AnyApprover, Approvals, Approver, Limits, Result};

use super::runner::{AnyRunner, Runners};
use super::{Host, Runner, Shared, TurnBuilder};
use crate::actions::{Action, Catalogue, Mount};
use crate::agents::{AgentRegistry, Agents, Completion, DoneCheck, Watcher};
use crate::document::{Documents, Sources};
use crate::plugins::{Configs, Plugins};
use crate::run::Readers;
use crate::runs::{self, Runs};
use crate::shell::Shells;
use crate::store::{Journals, Ledger, LedgerSettings, PendingApproval, RunStore, Spools};
use crate::tools;

/// Sets up a [`Host`].
#[derive(Default, derive_more::Debug)]
#[debug("HostBuilder with {actions:?} and {limits:?}")]
#[must_use]
pub struct HostBuilder {
    actions: Vec<Action>,
    approver: Option<AnyApprover>,
    limits: Limits,
    agents: Vec<(TurnBuilder, AnyRunner)>,
    pub(crate) ledger: LedgerSettings,
    done_check: Option<DoneCheck>,
    /// In place of `agents`.
    pub(crate) registry: Option<Arc<dyn AgentRegistry>>,
    home: Option<PathBuf>,
    cache: Option<PathBuf>,
    /// The configuration's and its secrets' files, to keep file tools off them.
    pub(crate) own_files: Vec<PathBuf>,
    /// The variables that the configuration names as holding secrets.
    pub(crate) secrets: Vec<String>,
    pub(crate) mounts: Vec<Arc<dyn Mount>>,
    #[cfg(feature = "web")]
    pub(crate) web: crate::web::Settings,
    pub(crate) runs: runs::Settings,
    pub(crate) lifetime: Lifetime,
    pub(crate) log_sink: Option<LogSink>,
    pub(crate) plugin_configs: Configs,
    pub(crate) is_debugging: bool,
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

    /// Adds the agent that a grant names, whose turns [`Host::deliver`] begins and hands to `runner`.
    pub fn agent(mut self, turn: impl Into<TurnBuilder>, runner: impl Runner) -> Self {
        self.agents.push((turn.into(), AnyRunner::new(runner)));
        self
    }

    /// Has every `finish` outside a planning turn tested by `check`, which gives what is still missing.
    pub fn done_check<F>(mut self, check: impl Fn(Completion) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Vec<String>> + Send + 'static,
    {
        self.done_check = Some(Arc::new(move |completion| Box::pin(check(completion))));
        self
    }

    /// Keeps every run and direct call, for [`Host::runs`]. By default only those of a grant that
    /// [records](turnbox_gate::Grant::record) or [pauses](turnbox_gate::Grant::pause_unattended) are kept.
    pub fn keep_runs(mut self, keeps_all: bool) -> Self {
        self.runs.keeps_all = keeps_all;
        self
    }

    /// Has `notify` told of each question that is kept for later. Its call waits up to 10 s for that.
    pub fn on_approval<F>(
        mut self,
        notify: impl Fn(PendingApproval) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.runs.notify = Some(Box::new(move |approval| Box::pin(notify(approval))));
        self
    }

    /// Replaces the clock by which wakes come due, and locks and pauses expire, as a test may want to.
    pub fn clock(mut self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.ledger.clock = Some(Box::new(now));
        self
    }

    /// Sets who answers `web_search`. By default that is Brave Search if `$BRAVE_API_KEY` is set,
    /// or else the SearXNG at `$SEARXNG_URL`.
    #[cfg(feature = "web")]
    pub fn search_provider(mut self, provider: impl crate::web::SearchProvider) -> Self {
        self.web.provider = Some(crate::web::AnyProvider::new(provider));
        self
    }

    /// Lets every request reach loopback, private, link-local and cloud metadata addresses. A rule can open just one.
    #[cfg(feature = "web")]
    pub fn allow_private_urls(mut self, are_allowed: bool) -> Self {
        self.web.allows_private_urls = are_allowed;
        self
    }

    /// Adds a secret that `fetch` fills in for `{{secret:NAME}}` in a header: only for a turn whose
    /// [grant lists it](turnbox_gate::Grant::secrets), and only for `hosts`, each written as in an `http` rule.
    #[cfg(feature = "web")]
    pub fn secret(
        mut self,
        name: impl Into<String>,
        value: impl Into<String>,
        hosts: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let (source, hosts) =
            (crate::web::Source::Value(value.into()), hosts.into_iter().map(Into::into).collect());
        self.web
            .secrets
            .by_name
            .insert(name.into(), Arc::new(crate::web::Secret { source, hosts }));
        self
    }

    /// Sends every request through an HTTP proxy, but those for this machine and for `direct_hosts`.
    #[cfg(feature = "web")]
    pub fn proxy(mut self, url: impl Into<String>, direct_hosts: &[&str]) -> Self {
        self.web.network.proxy =
            Some((url.into(), direct_hosts.iter().map(|&host| host.into()).collect()));
        self
    }

    /// Trusts these certificates, in PEM, besides the system's.
    #[cfg(feature = "web")]
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.web.network.roots.push(pem.into());
        self
    }

    /// Sets one of a plugin's settings, which it reads through `wasi:config`. It sees the value, so a key belongs in a secret.
    pub fn plugin_config(
        mut self,
        plugin: impl Into<String>,
        key: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        let settings = self.plugin_configs.entry(plugin.into()).or_default();
        Arc::make_mut(settings).insert(key.into(), value.into());
        self
    }

    /// Keeps what hosts share in PostgreSQL, so that hosts on many machines serve the same agents.
    #[cfg(feature = "postgres")]
    pub fn postgres(mut self, database: crate::store::Postgres) -> Self {
        self.ledger.postgres = Some(database);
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
    /// If a limit is out of range, an Action's id or an agent's name is malformed or taken, a
    /// secret's hosts, the proxy, a certificate or the database's URL cannot be read, or there is no home folder.
    pub fn build(self) -> Result<Host> {
        self.limits.check()?;
        #[cfg(feature = "web")]
        self.web.check()?;
        #[cfg(feature = "web")]
        let secret_hosts = self.web.secrets.hosts();
        #[cfg(not(feature = "web"))]
        let secret_hosts = Default::default();
        let runners = Arc::new(Runners::default());
        let folders = Folders::new(self.home, self.cache)?;
        let limits = Arc::new(self.limits);
        let mut own_files = OwnFiles::of(&folders);
        own_files.contents.extend(self.own_files);
        let (own_files, journals) = (Arc::new(own_files), Journals::new(&folders, limits.clone()));
        let store =
            Store::new(&folders, &limits, move |workspace, tenant| journals.of(workspace, tenant));
        let spools = Spools::new(&folders.spools(), limits.spool_bytes, limits.total_spool_bytes);
        let shells =
            Shells::new(spools, folders.scratch(), own_files.clone(), self.secrets, limits.clone());
        let ledger = Ledger::new(folders.clone(), limits.clone(), self.ledger)?;
        let remembered = Some(Arc::new(ledger.clone()) as _);
        let Self { lifetime, log_sink, is_debugging, .. } = self;
        let runtime = Arc::new(Runtime {
            lifetime,
            log_sink,
            is_debugging,
            ..Runtime::new(&folders, limits.clone())
        });
        let plugins =
            Arc::new(Plugins::new(folders.plugins(), runtime.clone(), self.plugin_configs));
        let (has_actions, built_in) = (!self.actions.is_empty(), tools::all(&limits, secret_hosts));
        #[cfg(feature = "web")]
        let built_in = built_in.chain(tools::web::all(self.web, &limits));
        let catalogue = Catalogue::new(built_in.chain(self.actions), plugins.clone(), self.mounts)?;
        // Plugins were checked against the built-in tools when they were added.
        if has_actions {
            catalogue.refuse_collisions()?;
        }
        let (shells, kept) = (Arc::new(shells), RunStore::new(ledger.clone(), limits.clone()));
        let agents = Agents {
            runs: Arc::new(Runs::new(kept, self.runs, limits.clone(), shells.clone())),
            ledger,
            registry: self.registry.unwrap_or(runners.clone()),
            done_check: self.done_check,
            shells,
            workspaces: Arc::new(Workspaces { store, own_files, limits: limits.clone() }),
            folders,
            running: Arc::default(),
        };
        agents.ledger.observe(Watcher::of(&agents));
        let documents = Documents::new(Readers(runtime.clone()), limits.document_timeout);
        let host = Host(Arc::new(Shared {
            documents: Arc::new(documents),
            sources: Arc::new(Sources::new(Readers(runtime.clone()))),
            isolates: Arc::new(Isolates::new(runtime)),
            agents: Arc::new(agents),
            runners,
            approvals: Approvals { approver: self.approver, remembered },
            plugins,
            catalogue: Arc::new(catalogue),
            limits,
        }));
        self.agents.into_iter().try_for_each(|(turn, runner)| host.add_any_agent(turn, runner))?;
        Ok(host)
    }
}
