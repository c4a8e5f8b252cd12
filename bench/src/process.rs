//! The command as a whole process, from start to exit, with its cache warm.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, output, typical};

const MAX_MEGABYTES: f64 = 30.0;

/// The `turnbox` that was built beside this program.
pub fn turnbox() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("turnbox"))
}

pub fn whole(table: &mut Table) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("ours.js"), "return 1 + 1")?;
    fs::write(folder.path().join("deno.js"), "console.log(1 + 1)")?;
    let run = |before: &[&str], program: &Path, script: &str| -> Result<()> {
        let mut words =
            before.iter().map(Path::new).chain([program, "run".as_ref(), script.as_ref()]);
        let mut command = Command::new(words.next().unwrap_or(program));
        command
            .args(words)
            .current_dir(&folder)
            .env("DENO_NO_UPDATE_CHECK", "1")
            .env("NO_COLOR", "1");
        ensure!(output(&mut command)? == "2\n", "{command:?} gave the wrong result");
        Ok(())
    };
    let (turnbox, deno) = (turnbox()?, Path::new("deno"));

    let [ours, theirs] =
        in_turns([&mut || typical(200, |_| run(&[], &turnbox, "ours.js")), &mut || {
            typical(40, |_| run(&[], deno, "deno.js"))
        }])?;
    table.compare("`turnbox run`, whole process", ours, "`deno run`", theirs, Faster(8.0));

    // A child's peak starts from its parent's, so GNU time, which is small, is made the parent.
    let megabytes = |program, script| -> Result<f64> {
        run(&["time", "--format=%M", "--output=peak"], program, script)?;
        Ok(fs::read_to_string(folder.path().join("peak"))?.trim().parse::<f64>()? * 1024.0 / 1e6)
    };
    let (ours, theirs) = (megabytes(&turnbox, "ours.js")?, megabytes(deno, "deno.js")?);
    let [our_peak, their_peak] = [ours, theirs].map(|peak| format!("{peak:.1} MB"));
    let ratio = format!("{:.1}x less", theirs / ours);
    let target = format!("under {MAX_MEGABYTES} MB");
    table.row(
        ["`turnbox run`, peak memory", &our_peak, "`deno run`", &their_peak, &ratio, &target],
        ours < MAX_MEGABYTES,
    );
    Ok(())
}
