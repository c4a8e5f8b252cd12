#![expect(clippy::disallowed_methods, reason = "the tests look at the folder from outside")]

use std::collections::VecDeque;
use std::fs;
use std::sync::Mutex;

use serde_json::{Value, json};
use tempfile::TempDir;
use turnbox_gate::{Access, ErrorCode};

use super::*;
use crate::dispatch::{Call, Dispatch, Dispatcher, Mode, Reply};
use crate::workspace::{Draft, Files};

/// An empty workspace, and scripts that keep their state beside it.
fn set_up() -> (TempDir, Scripts, Grant) {
    let (temporary, cache) = (TempDir::new().unwrap(), std::env::var_os("TURNBOX_CACHE"));
    let [home, own_cache, work] = ["home", "cache", "work"].map(|it| temporary.path().join(it));
    fs::create_dir(&work).unwrap();
    let folders = Folders::new(Some(home), Some(cache.map_or(own_cache, Into::into))).unwrap();
    (temporary, Scripts::within(&folders, Arc::default()), Grant::new().workspace(work))
}

fn with_fs(code: &str) -> String {
    format!("import {{ fs }} from '@arg/sdk'; {code}")
}

#[tokio::test]
async fn scripts_change_files_as_their_grant_and_mode_allow() {
    let (temporary, scripts, grant) = set_up();
    let (write, file) = (with_fs("await fs.write('a', input)"), temporary.path().join("work/a"));
    let run = |access, text: &str, mode| {
        let script = Script::from(&*write).input(json!(text)).mode(mode);
        scripts.run(grant.clone().access(access), script)
    };
    assert!(run(Access::Full, "one", Mode::Apply).await.ok);
    assert_eq!(
        run(Access::ReadOnly, "two", Mode::Apply).await.error.unwrap().code,
        ErrorCode::PermissionDenied
    );
    assert!(run(Access::Full, "three", Mode::DryRun).await.diff.unwrap().contains("+three"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "one");
    assert!(run(Access::Full, "four", Mode::Atomic).await.ok);
    assert_eq!(fs::read_to_string(&file).unwrap(), "four");
}

/// Each call with its answer, as JSON.
type Record = Arc<Mutex<VecDeque<(Value, Value)>>>;

/// With a dispatch to wrap it records, and with none it answers from the record.
struct Recorder(Record, Option<Dispatcher>);

#[async_trait::async_trait]
impl Dispatch for Recorder {
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply {
        let (Self(record, wrapped), asked) = (self, json!(call));
        if let Some(dispatcher) = wrapped {
            let reply = dispatcher.call(call, draft).await;
            record.lock().unwrap().push_back((asked, json!(reply)));
            return reply;
        }
        let (recorded, answer) = record.lock().unwrap().pop_front().unwrap();
        assert_eq!(asked, recorded);
        serde_json::from_value(answer).unwrap()
    }
}

#[tokio::test]
async fn what_wraps_the_dispatch_sees_all_that_a_run_can_learn() {
    let (temporary, scripts, grant) = set_up();
    let code = with_fs(
        "await fs.write('a', 'text');
        await new Promise((resolve) => setTimeout(resolve, 2));
        return [await fs.read('a'), await fs.read('b').catch((error) => error.code), await fs.info('a'),
            Math.random(), crypto.randomUUID(), Date.now(), performance.now(), new Date().toString()]",
    );
    let (permit, workspace) = scripts.begin(grant.access(Access::Full)).unwrap();
    let files = workspace.map(|workspace| Files::new(workspace, true));
    let live = Dispatcher::new(permit.script_gate(100, true), files, None, &Limits::default());
    let record = Record::default();
    let run = async |wrapped| {
        let recorder = Box::new(Recorder(record.clone(), wrapped));
        scripts.isolates.run_with(|| recorder, Script::new(&code).mode(Mode::DryRun)).await.unwrap()
    };

    let first = run(Some(live)).await;
    assert_eq!(first.value.as_array().unwrap()[..2], ["text", "not_found"]);
    fs::remove_dir_all(temporary.path().join("work")).unwrap();
    assert_eq!(run(None).await.value, first.value);
    assert!(record.lock().unwrap().is_empty());
}
