//! Where turnbox keeps its own files.

use std::env;
use std::path::{Path, PathBuf, absolute};

use turnbox_gate::{ErrorCode, Result};

/// The state folder and the cache folder. Neither exists until something is put in it.
#[derive(Clone, Debug)]
pub struct Folders {
    home: PathBuf,
    cache: PathBuf,
}

impl Folders {
    /// Takes each folder from the argument, else from the environment, else from the platform.
    pub fn new(home: Option<PathBuf>, cache: Option<PathBuf>) -> Result<Self> {
        let choose = |given: Option<PathBuf>, variable: &str, platform: fn() -> Option<PathBuf>| {
            given
                .or_else(|| env::var_os(variable).filter(|value| !value.is_empty()).map(Into::into))
                .or_else(|| Some(platform()?.join("turnbox")))
                .and_then(|path| absolute(path).ok())
                .ok_or_else(|| {
                    let message = format!("There is no home folder to use. Set {variable}.");
                    ErrorCode::Unavailable.because(message)
                })
        };
        Ok(Self {
            home: choose(home, "TURNBOX_HOME", dirs::data_local_dir)?,
            cache: choose(cache, "TURNBOX_CACHE", dirs::cache_dir)?,
        })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn config(&self) -> PathBuf {
        self.home.join("config.yaml")
    }

    pub fn audit(&self) -> PathBuf {
        self.home.join("audit")
    }

    pub fn store(&self) -> PathBuf {
        self.home.join("store")
    }

    pub fn shapes(&self, server: &str) -> PathBuf {
        self.store().join("shapes").join(format!("{server}.json"))
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.home.join("checkpoints")
    }

    pub fn plugins(&self) -> PathBuf {
        self.home.join("plugins")
    }

    pub fn approvals(&self) -> PathBuf {
        self.home.join("approvals")
    }

    pub fn logins(&self) -> PathBuf {
        self.home.join("logins")
    }

    pub fn tokens(&self) -> PathBuf {
        self.home.join("tokens")
    }

    /// What runners have printed.
    pub fn logs(&self) -> PathBuf {
        self.home.join("logs")
    }

    pub fn spools(&self) -> PathBuf {
        self.home.join("spools")
    }

    /// What commands need while their host is up: sockets, the SDK and temporary files.
    pub fn scratch(&self) -> PathBuf {
        self.home.join("run")
    }

    pub fn compiled(&self) -> PathBuf {
        self.cache.join("compiled")
    }

    pub fn default_workspace(&self, agent: &str) -> PathBuf {
        self.home.join("agents").join(agent).join("workspace")
    }

    pub fn worktrees(&self, agent: &str) -> PathBuf {
        self.home.join("agents").join(agent).join("worktrees")
    }

    /// Where an agent's runner is started.
    pub fn runner(&self, agent: &str) -> PathBuf {
        self.home.join("agents").join(agent).join("runner")
    }

    /// The two folders, which are turnbox's own unless a workspace lies inside one.
    pub fn roots(&self) -> [&Path; 2] {
        [&self.home, &self.cache]
    }

    /// What is turnbox's own wherever the workspace lies.
    pub fn contents(&self) -> Vec<PathBuf> {
        vec![
            self.config(),
            self.audit(),
            self.store(),
            self.checkpoints(),
            self.compiled(),
            self.plugins(),
            self.approvals(),
            self.logins(),
            self.tokens(),
            self.logs(),
            self.spools(),
            self.scratch(),
        ]
    }
}
