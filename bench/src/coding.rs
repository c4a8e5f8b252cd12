//! The diff of a turn, and an outline.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use turnbox::{Access, Grant, Host};

use crate::files::{FILES, commit_all, git, tree};
use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, runtime, shown, typical};

pub fn diff(table: &mut Table) -> Result<()> {
    const EACH: usize = 10;
    let (root, runtime) = (tree(FILES)?, runtime()?);
    commit_all(root.path())?;
    let grant = Grant::new().workspace(root.path()).access(Access::Full);
    let turn = Host::builder().build()?.begin_turn(grant)?;
    let call = |tool, input| runtime.block_on(turn.call(tool, input));
    for number in 0..EACH {
        let path = format!("package0/module0/file{number}.rs");
        call(
            "workspace_edit",
            json!({ "path": path, "old_string": "value_7 ", "new_string": "changed " }),
        )?;
    }
    call(
        "shell_exec",
        json!({ "command": "sed -i 's/value_7 /changed /' package0/module1/file5?.rs" }),
    )?;

    let check = |diff: &str| {
        ensure!(diff.matches("+    let changed").count() == 2 * EACH, "{diff}");
        Ok(())
    };
    let [ours, theirs] = in_turns([
        &mut || {
            typical(9, |_| {
                check(call("workspace_diff", json!({}))?["diff"].as_str().unwrap_or_default())
            })
        },
        &mut || typical(9, |_| check(&git(root.path(), "diff")?)),
    ])?;
    table.compare("Diff of a turn in 20,000 files", ours, "`git diff`", theirs, Within(2.0));
    Ok(())
}

pub fn outline(table: &mut Table) -> Result<()> {
    const TARGET: Duration = Duration::from_millis(20);
    let (root, runtime) = (tempfile::tempdir()?, runtime()?);
    let turn = Host::builder().build()?.begin_turn(Grant::new().workspace(root.path()))?;
    // Real code of this repository's, repeated.
    for (language, path, text) in [
        ("Rust", "a.rs", include_str!("files.rs")),
        ("JavaScript", "a.js", include_str!("../../sdk-guest/js/fs.js")),
    ] {
        let lines = text.repeat(5000_usize.div_ceil(text.lines().count()));
        fs::write(root.path().join(path), &lines)?;
        let time = typical(30, |_| {
            let file = &runtime
                .block_on(turn.call("workspace_outline", json!({ "path": path })))?["files"][0];
            ensure!(file["symbols"][50].is_object() && file["warning"].is_null(), "{file}");
            Ok(())
        })?;
        let time = time.mul_f64(5000.0 / lines.lines().count() as f64);
        table.row(
            [
                &format!("Outline of 5,000 lines of {language}"),
                &shown(time),
                "",
                "",
                "",
                "under 20 ms",
            ],
            time < TARGET,
        );
    }
    Ok(())
}
