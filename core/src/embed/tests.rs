#![expect(clippy::disallowed_methods, reason = "the tests look at the folder from outside")]

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use turnbox_gate::{Access, ErrorCode};

use super::*;
use crate::dispatch::Mode;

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
