//! A real PostgreSQL of the tests' own, which ends with them. The benchmark uses it too.

use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Runs the server until its input closes, as it does however the tests end.
const SUPERVISE: &str = r#"postgres -D "$1" 2>>"$1/log" & read -r word; kill -QUIT $!; wait; [ -n "$word" ] || rm -rf "$1""#;

pub struct Server {
    pub folder: PathBuf,
    pub port: u16,
    /// What its programs are started through.
    prefix: Vec<String>,
    running: Option<Child>,
}

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// PostgreSQL will not run as root. In a user namespace it can still read a checkout that only root can.
fn as_a_user() -> &'static [&'static str] {
    const UNSHARE: [&str; 4] = ["unshare", "--user", "--map-user=65534", "--map-group=65534"];
    let works = |words: &[&str]| Command::new(words[0]).args(&words[1..]).arg("true").status();
    match &*printed(Command::new("id").arg("-u").output().unwrap()) {
        "0" if works(&UNSHARE).is_ok_and(|it| it.success()) => &UNSHARE,
        "0" => &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
        _ => &[],
    }
}

impl Server {
    /// It has only its socket, unless `settings` say otherwise. It has not been started.
    pub fn new(prefix: &[&str], port: u16, settings: &str) -> Self {
        let folder =
            tempfile::Builder::new().prefix("pg").tempdir_in("/tmp").unwrap().path().to_owned();
        let prefix = [prefix, as_a_user(), &["env"]].concat().into_iter().map(Into::into).collect();
        let server = Self { folder, port, prefix, running: None };
        let options =
            ["--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "--username=turnbox"];
        printed(server.program("initdb").args(options).arg(&server.folder).output().unwrap());
        let own = format!(
            "port = {port}\nunix_socket_directories = '{}'\nlisten_addresses = ''\nmax_connections = 400\nfsync = off\n",
            server.folder.display()
        );
        server.put("postgresql.auto.conf", &(own + settings));
        server
    }

    /// A file that only the server can read.
    pub fn put(&self, name: &str, content: &str) {
        let mut write = self.program("sh");
        write.args(["-c", r#"umask 077; printf '%s\n' "$1" >"$0""#]).arg(self.folder.join(name));
        printed(write.arg(content).output().unwrap());
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(&self.prefix[0]);
        command.args(&self.prefix[1..]).arg(name).current_dir("/");
        command
    }

    pub fn start(&mut self) {
        let mut supervise = self.program("sh");
        supervise.args(["-c", SUPERVISE, "sh"]).arg(&self.folder).stdin(Stdio::piped());
        self.running = Some(supervise.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let is_up = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.psql("postgres", "SELECT").status.success()
        };
        assert!((0..3000).any(is_up), "{:?}", std::fs::read_to_string(self.folder.join("log")));
    }

    /// With no checkpoint, as if it had crashed.
    pub fn stop(&mut self) {
        let mut running = self.running.take().unwrap();
        std::io::Write::write_all(running.stdin.as_mut().unwrap(), b"keep\n").unwrap();
        running.wait().unwrap();
    }

    fn psql(&self, database: &str, sql: &str) -> Output {
        let mut psql = Command::new("psql");
        psql.args(["-XAtq", &self.url(database), "-c", sql])
            .env("PGOPTIONS", "-c search_path=turnbox");
        psql.output().unwrap()
    }

    #[track_caller]
    pub fn sql(&self, database: &str, sql: &str) -> String {
        printed(self.psql(database, sql))
    }

    pub fn url(&self, database: &str) -> String {
        let socket = self.folder.display().to_string().replace('/', "%2F");
        format!("postgres://turnbox@{socket}:{}/{database}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.running.take().map(|mut running| running.wait());
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

static SHARED: LazyLock<Server> = LazyLock::new(|| {
    let mut server = Server::new(&[], 5432, "");
    server.start();
    server
});

/// An empty one, on a server that the tests share.
pub struct Database(String);

impl Database {
    pub fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        SHARED.sql("postgres", &format!("CREATE DATABASE {name}"));
        Self(name)
    }

    pub fn url(&self) -> String {
        SHARED.url(&self.0)
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        SHARED.sql(&self.0, sql)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        SHARED.psql("postgres", &format!("DROP DATABASE {} WITH (FORCE)", self.0));
    }
}
