//! Reading a large CSV, YAML or xlsx file, as whole processes that must print the same number.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::measure::Target::{Faster, Within};
use crate::measure::{Table, in_turns, output};
use crate::process::turnbox;

const SUM_CSV: &str = r#"import { csv, fs } from "@arg/sdk";
let sum = 0;
for (const row of csv.rows(await fs.stream("file"))) sum += Number(row.amount);
return Math.round(sum)"#;

const SUM_YAML: &str = r#"import { fs, yaml } from "@arg/sdk";
return yaml.parse(await fs.readBytes("file")).reduce((sum, service) => sum + service.replicas, 0)"#;

const SUM_XLSX: &str = r#"import { fs, xlsx } from "@arg/sdk";
const [{ rows }] = xlsx.read(await fs.readBytes("file"));
return Math.round(rows.slice(1).reduce((sum, row) => sum + row[6], 0))"#;

fn write_csv(path: &Path, bytes: usize) -> Result<()> {
    let (mut file, mut written) = (BufWriter::new(File::create(path)?), 0);
    writeln!(file, "id,date,customer,city,product,quantity,amount,note")?;
    for n in 1usize.. {
        let (month, day, amount) = (n % 12 + 1, n % 28 + 1, (n * 31 % 100_000) as f64 / 4.0);
        let (customer, city, part, quantity) = (n * 7919 % 10_007, n % 97, n % 503, n % 9 + 1);
        let row = format!(
            "{n},2026-{month:02}-{day:02},Customer {customer},City {city},\"Part {part}, large\",{quantity},{amount},none\n"
        );
        file.write_all(row.as_bytes())?;
        written += row.len();
        if written >= bytes {
            break;
        }
    }
    Ok(file.flush()?)
}

fn service(n: usize) -> String {
    format!(
        "- name: service-{n}\n  replicas: {}\n  enabled: true\n  image: \"shop/app:{n}.0\"\n  ports: [80, 443]\n  \
         env:\n    - {{name: MODE, value: live}}\n    - name: RATIO\n      value: 0.{n}\n  \
         note: |\n    Line one of {n}\n    and line two\n",
        n % 7
    )
}

fn ours(file: &Path, script: &str) -> Result<Command> {
    let mut command = Command::new("time");
    command.args(["--format=%M", "--output=peak"]).arg(turnbox()?);
    command.args(["run", "--timeout", "10m", "-e", script]).current_dir(file.with_file_name(""));
    Ok(command)
}

fn python(job: &str, file: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::var("BENCH_PYTHON")?);
    command.args(["bench/peers/formats.py", job]).arg(file);
    Ok(command)
}

fn node(job: &str, file: &Path) -> Command {
    let mut command = Command::new("node");
    command.args(["bench/peers/formats.js", job]).arg(file);
    command
}

fn timed(command: &mut Command, expected: &str) -> Result<Duration> {
    let started = Instant::now();
    let printed = output(command)?;
    ensure!(printed == expected, "{command:?} printed {printed}, and turnbox {expected}");
    Ok(started.elapsed())
}

pub fn all(table: &mut Table) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = &folder.path().join("file");
    csv(table, file)?;

    std::fs::write(file, (0..10_000).map(service).collect::<String>())?;
    let (mut own, mut peer) = (ours(file, SUM_YAML)?, node("yaml", file));
    // This first run also compiles the library.
    let sum = output(&mut own)?;
    let [own, peer] = in_turns([&mut || timed(&mut own, &sum), &mut || timed(&mut peer, &sum)])?;
    table.compare("Parsing 2 MB of YAML", own, "js-yaml under Node", peer, Faster(1.0));

    output(&mut python("write-xlsx", file)?)?;
    let (mut own, mut peer) = (ours(file, SUM_XLSX)?, python("xlsx", file)?);
    let sum = output(&mut own)?;
    let [own, peer] = in_turns([&mut || timed(&mut own, &sum), &mut || timed(&mut peer, &sum)])?;
    table.compare("Reading an xlsx of 100,000 rows", own, "openpyxl, read-only", peer, Faster(5.0));
    Ok(())
}

fn csv(table: &mut Table, file: &Path) -> Result<()> {
    write_csv(file, 100_000_000)?;
    let (mut own, mut reader, mut papa) =
        (ours(file, SUM_CSV)?, python("csv", file)?, node("csv", file));
    let sum = output(&mut own)?;
    let [small, reader, papa] =
        in_turns([&mut || timed(&mut own, &sum), &mut || timed(&mut reader, &sum), &mut || {
            timed(&mut papa, &sum)
        }])?;
    let what = "Summing a column of a 100 MB CSV";
    table.compare(what, small, "Python's csv.DictReader", reader, Faster(1.0));
    table.compare(what, small, "papaparse under Node", papa, Faster(1.0));

    write_csv(file, 1_000_000_000)?;
    let started = Instant::now();
    output(&mut own)?;
    table.compare("The same of 1 GB", started.elapsed(), "100 MB", small, Within(11.0));
    let peak = std::fs::read_to_string(file.with_file_name("peak"))?.trim().parse::<u64>()? >> 10;
    table.row(
        ["Its peak memory", &format!("{peak} MiB"), "", "", "", "256 MiB at most"],
        peak < 256,
    );
    Ok(())
}
