//! Reading whole PDFs: those in the folder `$BENCH_PDFS`, and ones made of copies of the longest.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, output, typical};
use crate::process::turnbox;

const READ_ALL: &str = r#"import { documents } from "@arg/sdk";
let [next, length] = [{}, 0];
while (next) {
  const read = await documents.read(input, next);
  for (const { text } of read.pages) length += text.length;
  next = read.next;
}
return length"#;

/// Adds the words that read a whole file, and print the length of its text.
fn read_all<'a>(command: &'a mut Command, file: &Path) -> Result<&'a mut Command> {
    let name = serde_json::to_string(&file.file_name().context("no name")?.to_string_lossy())?;
    Ok(command
        .args(["run", "--max-calls", "100000", "-e", READ_ALL, "--input", &name])
        .current_dir(file.with_file_name("")))
}

fn pdftotext(file: &Path) -> Result<String> {
    output(Command::new("pdftotext").arg(file).arg("-"))
}

pub fn extraction(table: &mut Table) -> Result<()> {
    let Some(folder) = std::env::var_os("BENCH_PDFS") else {
        eprintln!("The group `pdf` was left out: set BENCH_PDFS to a folder of PDFs.");
        return Ok(());
    };
    let paths = fs::read_dir(fs::canonicalize(folder)?)?.flatten().map(|entry| entry.path());
    let pdfs = paths.filter(|path| path.extension().is_some_and(|ending| ending == "pdf"));
    // Those that need a password are left out.
    let files: Vec<(PathBuf, usize)> = pdfs
        .filter_map(|path| Some((path.clone(), pdftotext(&path).ok()?.chars().count())))
        .collect();

    let ours = |_| {
        files.iter().try_for_each(|(file, length)| {
            let ours: usize =
                output(read_all(&mut Command::new(turnbox()?), file)?)?.trim().parse()?;
            ensure!(ours + 20 > length / 2, "{} gave too little text", file.display());
            Ok(())
        })
    };
    let theirs = |_| files.iter().try_for_each(|(file, _)| pdftotext(file).map(drop));
    let [ours, theirs] = in_turns([&mut || typical(1, ours), &mut || typical(1, theirs)])?;
    table.compare(
        &format!("All the text of {} PDFs", files.len()),
        ours,
        "pdftotext",
        theirs,
        Within(1.0),
    );

    let (longest, _) = files.iter().max_by_key(|(_, length)| length).context("there is no PDF")?;
    memory(table, longest)
}

fn memory(table: &mut Table, file: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let megabytes = |copies: usize| -> Result<[f64; 2]> {
        let (joined, peak) = (folder.path().join("joined.pdf"), folder.path().join("peak"));
        output(Command::new("pdfunite").args(vec![file; copies]).arg(&joined))?;
        output(read_all(
            Command::new("time").args(["--format=%M", "--output=peak"]).arg(turnbox()?),
            &joined,
        )?)?;
        Ok([
            fs::metadata(joined)?.len() as f64 / 1e6,
            fs::read_to_string(peak)?.trim().parse::<f64>()? * 1024.0 / 1e6,
        ])
    };
    let ([small, less], [large, more]) = (megabytes(2)?, megabytes(20)?);
    table.row(
        [
            &format!("Peak memory for a PDF of {large:.0} MB"),
            &format!("{more:.0} MB"),
            &format!("one of {small:.1} MB"),
            &format!("{less:.0} MB"),
            &format!("{:.1}x the memory", more / less),
            &format!("{:.0}x at most", large / small),
        ],
        more / less <= large / small,
    );
    Ok(())
}
