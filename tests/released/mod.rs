//! What a release stored opens, whole. `write.sh` made each archive, with that release.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::json;
use turnbox::{Access, Error, Grant, Host, Postgres, Runner, Turn, Wake};

use crate::postgres::server::Database;
use crate::sandbox::{BINARY, CACHE, Printed, repository, wait};

struct Listener(Arc<Mutex<Vec<Wake>>>);

impl Runner for Listener {
    async fn take_turn(&self, _: Arc<Turn>, wake: Wake) -> Result<String, Error> {
        self.0.lock().unwrap().push(wake);
        Ok("done".to_owned())
    }
}

#[test]
fn the_state_of_0_1_0_opens() {
    opens(None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_state_of_0_1_0_is_copied_to_postgres() {
    opens(Some(Database::new()));
}

fn opens(database: Option<Database>) {
    let archive = repository().join("tests/released/0.1.0.tar.gz");
    let top = Path::new("/tmp/turnbox-0.1.0");
    // Any other checkout's tests use the same place.
    let lock = "/tmp/turnbox-released.lock";
    let alone = File::open(lock).or_else(|_| File::create(lock)).unwrap();
    alone.lock().unwrap();
    fs::create_dir_all(top).unwrap();
    let clear = || ["home", "ws", "other"].map(|name| fs::remove_dir_all(top.join(name)).is_ok());
    clear();
    let untar = Command::new("tar").arg("-xzf").arg(archive).current_dir(top).output();
    Printed::from(untar.unwrap()).success();

    let shows = |words: &[&str], wanted: &str| {
        let mut turnbox = Command::new(BINARY);
        turnbox.env("TURNBOX_HOME", top.join("home")).env("TURNBOX_CACHE", CACHE);
        turnbox.envs(database.iter().map(|it| ("TURNBOX_POSTGRES", it.url())));
        let output = turnbox.current_dir(top.join("ws")).args(words).output();
        let printed = Printed::from(output.unwrap()).success();
        assert!(printed.contains(wanted), "{words:?} lacks {wanted:?}: {printed}");
    };
    let text = || fs::read_to_string(top.join("ws/a.txt")).unwrap();
    let spools = fs::read_dir(top.join("home/spools/v1")).unwrap().flatten();
    let mut names = spools.map(|entry| entry.file_name().into_string().unwrap());
    let spool = names.find_map(|name| Some(json!({ "spool_id": name.strip_suffix("@coder")? })));

    if database.is_some() {
        shows(&["store", "copy"], "Copied");
        fs::remove_file(top.join("home/store/ledger.db")).unwrap();
        for folder in ["store/agents", "tokens", "approvals"] {
            fs::remove_dir_all(top.join("home").join(folder)).unwrap();
        }
    }
    shows(&["call", "shell_output", &spool.unwrap().to_string(), "--agent=coder"], "spooled");
    shows(&["audit"], "fs.move");
    shows(&["token", "list"], "coder");
    shows(&["plugin", "list"], "tour");
    shows(&["tasks"], "tasked");
    shows(&["agents"], "read-only");
    shows(&["agents"], "other");
    shows(&["chat", "coder"], "sent");
    shows(&["call", "todo", "--agent=coder"], "listed");
    shows(&["call", "shell_exec", r#"{"command": "echo approved"}"#], "approved");

    let (wakes, later) = (Arc::default(), SystemTime::now() + Duration::from_secs(400 * 86_400));
    let grant = Grant::new().agent("coder").workspace(top.join("ws")).access(Access::Approval);
    let host = Host::builder().home(top.join("home")).cache(CACHE).clock(move || later);
    let host = database.iter().fold(host, |host, it| host.postgres(Postgres::new(it.url())));
    wait(host.agent(grant, Listener(Arc::clone(&wakes))).build().unwrap().deliver_due()).unwrap();
    let prompts: Vec<_> = wakes.lock().unwrap().iter().map(Wake::to_string).collect();
    assert_eq!(prompts.len(), 3, "{prompts:?}");
    for (prompt, cause) in prompts.iter().zip(["planned", "sent", "reminded"]) {
        assert!(prompt.contains(cause) && prompt.contains("noted"), "{prompt}");
    }

    shows(&["history"], "c3");
    shows(&["undo", "c3"], "");
    assert_eq!(text(), "second");
    shows(&["rollback", "-y", "k1"], "link");
    assert_eq!((&*text(), top.join("ws/link").is_symlink()), ("first\n", true));
    assert_eq!(clear(), [true; 3]);
    fs::remove_dir(top).unwrap();
}
