//! What turnbox adds to the time of a command that does nothing.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::json;
use turnbox::{Access, Grant, Host, NativeSandbox, Sandbox};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, runtime, typical};

const COUNT: usize = 300;

/// As near to the native sandbox as bubblewrap comes, with nothing hidden and no seccomp filter.
const BUBBLEWRAP: &str =
    "bwrap --ro-bind / / --dev /dev --tmpfs /tmp --unshare-net --die-with-parent";

pub fn overhead(table: &mut Table) -> Result<()> {
    let (root, runtime, host) = (tempfile::tempdir()?, runtime()?, Host::builder().build()?);
    let ours = |sandbox: &Sandbox| {
        typical(COUNT, |_| {
            let grant = Grant::new().workspace(root.path()).access(Access::Full).checkpoints(false);
            let turn = host.begin_turn(grant.pause_repeats(false).sandbox(sandbox.clone()))?;
            let result = runtime.block_on(turn.call("shell_exec", json!({ "command": "true" })))?;
            ensure!(result["status"] == "completed", "{result}");
            runtime.block_on(turn.end());
            Ok(())
        })
    };
    let (shell, folder) = (std::env::var("SHELL")?, root.path().to_string_lossy());
    let directly = |before: &[&str]| {
        let words = [before, &[&shell, "-c", "true"]].concat();
        typical(COUNT, |_| {
            let mut command = Command::new(words[0]);
            let output =
                command.args(&words[1..]).current_dir(&root).stdin(Stdio::null()).output()?;
            ensure!(output.status.success(), "{command:?} gave {output:?}");
            Ok(())
        })
    };
    let wrapped: Vec<_> = BUBBLEWRAP.split(' ').chain(["--bind", &folder, &folder]).collect();
    let [plain, direct, native, bubblewrap] = in_turns([
        &mut || ours(&Sandbox::None),
        &mut || directly(&[]),
        &mut || ours(&Sandbox::Native(NativeSandbox::default())),
        &mut || directly(&wrapped),
    ])?;
    table.compare("`shell_exec` of `true`", plain, "spawning bash", direct, Within(1.5));
    let (native, bubblewrap) = (native.saturating_sub(plain), bubblewrap.saturating_sub(direct));
    table.compare(
        "What the native sandbox adds",
        native,
        "what bubblewrap adds",
        bubblewrap,
        Within(1.0),
    );
    Ok(())
}
