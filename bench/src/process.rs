//! The command as a whole process, from start to exit, with its cache warm.

use std::ffi::OsStr;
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
    let run = |program: &Path, script: &str| -> Result<()> {
        let mut command = Command::new(program);
        command
            .args(["run", script])
            .current_dir(&folder)
            .env("DENO_NO_UPDATE_CHECK", "1")
            .env("NO_COLOR", "1");
        ensure!(output(&mut command)? == "2\n", "{command:?} gave the wrong result");
        Ok(())
    };
    let (turnbox, deno) = (turnbox()?, Path::new("deno"));

    let [ours, theirs] =
        in_turns([&mut || typical(200, |_| run(&turnbox, "ours.js")), &mut || {
            typical(40, |_| run(deno, "deno.js"))
        }])?;
    table.compare("`turnbox run`, whole process", ours, "`deno run`", theirs, Faster(8.0));

    let peak = |program: &Path, script: &str| {
        peak_megabytes(&[program.as_ref(), "run".as_ref(), script.as_ref()], folder.path())
    };
    let (ours, theirs) = (peak(&turnbox, "ours.js")?, peak(deno, "deno.js")?);
    compare_peaks(table, "`turnbox run`, peak memory", ours, ("`deno run`", theirs), MAX_MEGABYTES);
    Ok(())
}

/// A child's peak starts from its parent's, so GNU time, which is small, is made the parent.
pub fn peak_megabytes(command: &[&OsStr], folder: &Path) -> Result<f64> {
    output(
        Command::new("time")
            .args(["--format=%M", "--output=peak"])
            .args(command)
            .current_dir(folder)
            .env("DENO_NO_UPDATE_CHECK", "1"),
    )?;
    Ok(fs::read_to_string(folder.join("peak"))?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

pub fn compare_peaks(
    table: &mut Table,
    what: &str,
    ours: f64,
    (peer, theirs): (&str, f64),
    most: f64,
) {
    let [our_peak, their_peak] = [ours, theirs].map(|peak| format!("{peak:.1} MB"));
    let ratio = if ours < theirs {
        format!("{:.1}x less", theirs / ours)
    } else {
        format!("{:.1}x the memory", ours / theirs)
    };
    table.row(
        [what, &our_peak, peer, &their_peak, &ratio, &format!("under {most} MB")],
        ours < most,
    );
}
