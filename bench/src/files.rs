//! Searching, writing and checkpoints, on generated trees.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use turnbox::{Access, Action, Effect, Grant, Host};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, output, runtime, typical};
use crate::process::turnbox;

pub const FILES: usize = 20_000;
const NEEDLES: usize = 20;

/// Source-like files of about 2 kB, fifty to a folder, of which a few have the needle.
pub fn tree(files: usize) -> Result<TempDir> {
    let root = tempfile::tempdir()?;
    for number in 0..files {
        let folder = root.path().join(format!("package{}/module{}", number / 1000, number / 50));
        fs::create_dir_all(&folder)?;
        let line = |line| {
            format!("    let value_{line} = compute(input, {number}) + offset_{};\n", number % 97)
        };
        let needle = if number % (files / NEEDLES) == 0 { "// a Needle in it\n" } else { "" };
        fs::write(
            folder.join(format!("file{number}.rs")),
            (0..36).map(line).collect::<String>() + needle,
        )?;
    }
    output(&mut Command::new("sync"))?;
    Ok(root)
}

pub fn git(root: &Path, arguments: &str) -> Result<String> {
    output(Command::new("git").args(arguments.split(' ')).current_dir(root))
}

pub fn commit_all(root: &Path) -> Result<()> {
    let commit = "-c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm tree";
    ["init -q", "add .", commit].iter().try_for_each(|arguments| git(root, arguments).map(drop))
}

pub fn search(table: &mut Table) -> Result<()> {
    let (small, large) = (tree(FILES)?, tree(FILES * 10)?);
    let time = |count, command: &mut Command| {
        typical(count, |_| {
            ensure!(
                output(command)?.matches("a Needle").count() == NEEDLES,
                "{command:?} missed some"
            );
            Ok(())
        })
    };
    let ten_rules = [
        ".env",
        "*.pem",
        "*.key",
        "private/",
        "/deploy/keys/**",
        "**/secrets/*.json",
        "*.tfstate",
        "id_*",
        "/package3/module150/*.md",
        "~/.ssh",
    ]
    .map(|pattern| format!("--deny=read({pattern})"));
    let ours = |count, root: &TempDir, rules: &[String]| {
        time(
            count,
            Command::new(turnbox()?)
                .args(["call", "workspace_search", r#"{"query": "needle"}"#])
                .args(rules)
                .current_dir(root),
        )
    };
    let context = r#"{"query": "needle", "context": 3}"#;
    let [around, around_ripgrep] = in_turns([
        &mut || {
            time(
                9,
                Command::new(turnbox()?)
                    .args(["call", "workspace_search", context])
                    .current_dir(&small),
            )
        },
        &mut || {
            time(
                9,
                Command::new("rg")
                    .args(["--no-config", "-inF", "-C3", "needle", "."])
                    .current_dir(&small),
            )
        },
    ])?;
    let [ours, ruled, ripgrep, tenfold] = in_turns([
        &mut || ours(9, &small, &[]),
        &mut || ours(9, &small, &ten_rules),
        &mut || {
            time(
                9,
                Command::new("rg").args(["--no-config", "-inF", "needle", "."]).current_dir(&small),
            )
        },
        &mut || ours(1, &large, &[]),
    ])?;
    table.compare("Search of 20,000 files", ours, "ripgrep", ripgrep, Within(1.25));
    table.compare(
        "Search of 20,000 files, with ten `read` rules",
        ruled,
        "with none",
        ours,
        Within(1.1),
    );
    table.compare(
        "Search of 20,000 files, with context",
        around,
        "`rg -C`",
        around_ripgrep,
        Within(1.1),
    );
    table.compare("Search of 200,000 files", tenfold, "ten of 20,000", ours * 10, Within(1.0));
    Ok(())
}

pub fn write(table: &mut Table) -> Result<()> {
    let (root, runtime) = (tempfile::tempdir()?, runtime()?);
    let grant = Grant::new().workspace(root.path()).access(Access::Approval).checkpoints(false);
    let turn = Host::builder().build()?.begin_turn(grant)?;
    let version = std::cell::Cell::new(0);
    let content =
        |bytes: usize| format!("{:16}", version.replace(version.get() + 1)).repeat(bytes / 16);

    let journaled = |bytes| {
        typical(200, |_| {
            let written = runtime.block_on(
                turn.call("write_file", json!({ "path": "ours", "content": content(bytes) })),
            )?;
            ensure!(written["change_id"].is_string(), "{written}");
            Ok(())
        })
    };
    let bare = |_| {
        let mut file = File::create(root.path().join("new"))?;
        file.write_all(content(4096).as_bytes())?;
        file.sync_all()?;
        Ok(fs::rename(root.path().join("new"), root.path().join("bare"))?)
    };
    let [ours, theirs, tenfold] =
        in_turns([&mut || journaled(4096), &mut || typical(200, bare), &mut || journaled(40_960)])?;
    table.compare("Journaled write of 4 KiB", ours, "write, fsync and rename", theirs, Within(3.0));
    table.compare("Journaled write of 40 KiB", tenfold, "ten of 4 KiB", ours * 10, Within(1.0));
    Ok(())
}

pub fn checkpoint(table: &mut Table) -> Result<()> {
    let (small, large, runtime) = (tree(FILES)?, tree(FILES * 10)?, runtime()?);
    // A turn's first command is preceded by a checkpoint, and this one does nothing else.
    let command = Action::new("command", "", |_: Value| async { Ok(()) }).effect(Effect::Command);
    let host = Host::builder().action(command).build()?;
    let ours = |count, root: &Path| -> Result<Duration> {
        let time = typical(count, |_| {
            let grant =
                Grant::new().workspace(root).access(Access::Full).checkpoint_max_bytes(u64::MAX);
            Ok(runtime.block_on(host.begin_turn(grant)?.call("command", json!({}))).map(drop)?)
        })?;
        let listed = output(Command::new(turnbox()?).arg("checkpoints").current_dir(root))?;
        ensure!(listed.contains("before command") && !listed.contains("skipped"), "{listed}");
        Ok(time)
    };

    commit_all(small.path())?;
    let [ours, status, tenfold] = in_turns([
        &mut || ours(9, small.path()),
        &mut || typical(9, |_| git(small.path(), "status --porcelain").map(drop)),
        &mut || ours(3, large.path()),
    ])?;
    table.compare(
        "Checkpoint of 20,000 unchanged files",
        ours,
        "`git status`",
        status,
        Within(2.0),
    );
    table.compare(
        "Checkpoint of 200,000 unchanged files",
        tenfold,
        "ten of 20,000",
        ours * 10,
        Within(1.0),
    );
    Ok(())
}
