//! A workspace and a state folder of a test's own, and ways to run turnbox on them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use turnbox::{
    Access, Error, ErrorCode, Grant, Host, HostBuilder, Limits, Outcome, Postgres, Script,
    ScriptError, Turn,
};

use crate::os;
use crate::postgres::server::Database;

pub const BINARY: &str = env!("CARGO_BIN_EXE_turnbox");

/// Shared by every test, so that the isolate is compiled once.
pub const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

pub fn repository() -> &'static Path {
    // A path that was compiled in on Linux gets its drive under wine.
    static HOST: LazyLock<PathBuf> =
        LazyLock::new(|| std::path::absolute(env!("CARGO_MANIFEST_DIR")).unwrap());
    HOST.parent().unwrap()
}

pub fn wait<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

pub struct Sandbox {
    top: TempDir,
    pub host: Host,
    /// Its store, if that is not in its state folder.
    pub database: Option<Database>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::hosted(|builder| builder)
    }

    pub fn limited(change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Self::limits();
        change(&mut limits);
        Self::hosted(|builder| builder.limits(limits))
    }

    /// A small pool, since many hosts share this process's addresses.
    pub fn limits() -> Limits {
        let mut limits = Limits::default();
        limits.concurrent_runs = 8;
        limits
    }

    pub fn hosted(set_up: impl FnOnce(HostBuilder) -> HostBuilder) -> Self {
        let wants_database = std::env::var("TEST_STORE").is_ok_and(|it| it == "postgres");
        Self::on(wants_database.then(Database::new), set_up)
    }

    /// For a test of that very store.
    pub fn in_a_state_folder() -> Self {
        Self::on(None, |builder| builder)
    }

    fn on(database: Option<Database>, set_up: impl FnOnce(HostBuilder) -> HostBuilder) -> Self {
        // On macOS the usual folder is behind a link, and on Windows it can have a short name.
        let real = turnbox_core::os::canonical(std::env::temp_dir()).unwrap();
        let top = tempfile::tempdir_in(real).unwrap();
        fs::create_dir(top.path().join("ws")).unwrap();
        Self { host: set_up(Self::builder(top.path(), &database)).build().unwrap(), top, database }
    }

    fn builder(top: &Path, database: &Option<Database>) -> HostBuilder {
        let builder = Host::builder().home(top.join("home")).cache(CACHE).limits(Self::limits());
        database.iter().fold(builder, |builder, it| builder.postgres(Postgres::new(it.url())))
    }

    /// Another host on the same state, which sees the plugins that have been added.
    pub fn rehost(&mut self, set_up: impl FnOnce(HostBuilder) -> HostBuilder) -> Result<(), Error> {
        self.host = set_up(Self::builder(self.top.path(), &self.database)).build()?;
        Ok(())
    }

    pub fn with<C: AsRef<[u8]>>(
        self,
        files: impl IntoIterator<Item = (impl AsRef<Path>, C)>,
    ) -> Self {
        files.into_iter().for_each(|(path, content)| self.put(path, content));
        self
    }

    /// A path from the workspace. `../home` is the state folder.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        match relative.as_ref().strip_prefix("..") {
            Ok(beside) => self.top.path().join(beside),
            Err(_) => self.top.path().join("ws").join(relative),
        }
    }

    pub fn put(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        os::link(target.as_ref(), &self.path(path));
    }

    pub fn set_mode(&self, path: &str, mode: u32) {
        os::set_mode(&self.path(path), mode);
    }

    pub fn mode(&self, path: &str) -> u32 {
        os::mode_of(&self.path(path).metadata().unwrap()) & 0o7777
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Changes the ledger, whichever store it is in. `main.` goes before a table's name.
    pub fn in_ledger(&self, sql: &str) {
        match &self.database {
            Some(database) => drop(database.sql(&sql.replace("main.", "all_"))),
            None => rusqlite::Connection::open(self.path("../home/store/ledger.db"))
                .unwrap()
                .execute_batch(sql)
                .unwrap(),
        }
    }

    pub fn tree(&self) -> Tree {
        tree(&self.path(""))
    }

    /// With no checkpoints, which cost several processes.
    pub fn grant(&self, access: Access) -> Grant {
        Grant::new().workspace(self.path("")).access(access).checkpoints(false)
    }

    pub fn turn(&self, access: Access) -> Turn {
        self.host.begin_turn(self.grant(access)).unwrap()
    }

    /// Runs a script exactly as given.
    pub fn run_exactly(&self, script: impl Into<Script>) -> Outcome {
        wait(self.turn(Access::Approval).run_code(script))
    }

    /// Runs a script, with the SDK imported on its first line.
    pub fn run(&self, code: &str) -> Outcome {
        self.run_exactly(with_sdk(code))
    }

    #[track_caller]
    pub fn value(&self, code: &str) -> Value {
        value_of(self.run(code))
    }

    #[track_caller]
    pub fn error(&self, code: &str) -> ScriptError {
        error_of(self.run(code))
    }

    pub fn call(&self, tool: &str, input: Value) -> Result<Value, Error> {
        wait(self.turn(Access::Approval).call(tool, input))
    }

    /// A program, in the workspace and with this sandbox's state.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).stdin(Stdio::null());
        command.env("TURNBOX_HOME", self.path("../home")).env("TURNBOX_CACHE", CACHE);
        command.envs(self.database.iter().map(|it| ("TURNBOX_POSTGRES", it.url())));
        command
    }

    pub fn turnbox(&self, arguments: &[&str]) -> Printed {
        self.program(BINARY).args(arguments).output().unwrap().into()
    }
}

pub fn with_sdk(code: &str) -> String {
    format!(
        r#"import {{ actions, auth, chat, code, db, documents, fetch, fs, host, integrations, path, SdkError, servers, store, tools, turn, ui, workspace, csv, diff, gzip, html, image, sqlite, tar, toml, xlsx, xml, yaml, zip }} from "@arg/sdk"; {code}"#
    )
}

#[track_caller]
pub fn value_of(outcome: Outcome) -> Value {
    assert!(outcome.ok, "{:?}", outcome.error);
    outcome.value
}

#[track_caller]
pub fn error_of(outcome: Outcome) -> ScriptError {
    assert!(!outcome.ok, "the script gave {}", outcome.value);
    outcome.error.unwrap()
}

/// The error of a call that must fail.
#[track_caller]
pub fn refusal(turn: &Turn, tool: &str, input: Value) -> Error {
    wait(turn.call(tool, input)).unwrap_err()
}

/// Asserts that a script's or a call's error has this code, and says this.
#[track_caller]
pub fn assert_says(error: &dyn std::error::Error, code: ErrorCode, words: &str) {
    let text = error.to_string();
    assert!(
        text.starts_with(&format!("{code}: ")) && text.contains(words),
        "wanted {code} with {words:?}, got {text}"
    );
}

#[derive(Debug)]
pub struct Printed {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Printed {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

impl Printed {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

/// Everything under a folder: for each path, its kind and mode, and its content or target.
pub type Tree = BTreeMap<PathBuf, (String, String)>;

pub fn tree(root: &Path) -> Tree {
    let mut found = Tree::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match (metadata.is_dir(), metadata.is_symlink()) {
                (true, _) => String::new(),
                (_, true) => path.read_link().unwrap().display().to_string(),
                _ => fs::read(&path).unwrap().escape_ascii().to_string(),
            };
            let mode = format!("{:o}", os::mode_of(&metadata));
            found.insert(path.strip_prefix(root).unwrap().to_owned(), (mode, content));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}
