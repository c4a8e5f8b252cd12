//! Python scripts: starting, computing and sleeping, against other sandboxes and against CPython itself.

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, ensure};
use turnbox::{Grant, Host, Language};

use crate::measure::Target::{Faster, Within};
use crate::measure::{Table, in_turns, output, peer, runtime, typical};
use crate::{process, scale, scripts};

const IMPORTS: &str = "import json, csv, re, datetime, pathlib";
const MAX_MEGABYTES: f64 = 60.0;

/// Each leaves a whole number in `result`.
const WORKLOADS: [(&str, &str); 6] = [
    (
        "JSON",
        "import json
rows = [{'id': n, 'name': f'row {n}', 'tags': ['a', 'b']} for n in range(5000)]
result = sum(json.loads(json.dumps(rows))[n + 7]['id'] for n in range(3))",
    ),
    ("Sorting", "result = sorted((n * 7919) % 100003 for n in range(100000))[50000]"),
    (
        "Dicts",
        "counts = {}
for n in range(100000):
    key = 'key' + str(n % 5003)
    counts[key] = counts.get(key, 0) + 1
result = len(counts)",
    ),
    (
        "Regular expressions",
        r"import re
text = 'On 2024-05-17 user42 wrote to ops@example.org. ' * 3000
result = len(re.findall(r'(\w+)@(\w+)\.org|\d{4}-\d\d-\d\d', text))",
    ),
    (
        "Strings",
        "text = ' '.join(f'word{n}' for n in range(100000))
result = len('-'.join(word.upper()[1:] for word in text.split()))",
    ),
    ("Calls", "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nresult = fib(27)"),
];

fn grant() -> Grant {
    Grant::new().language(Language::Python)
}

fn python(arguments: &[&str]) -> Result<Duration> {
    peer(Command::new(env::var("BENCH_PYTHON")?).args(arguments))
}

pub fn all(table: &mut Table) -> Result<()> {
    [fresh, whole_process, compute, sleepers].iter().try_for_each(|measure| measure(table))
}

fn fresh(table: &mut Table) -> Result<()> {
    let [ours, importing, eryx, monty] = in_turns([
        &mut scripts::runs(grant(), 2000, |n| (format!("{n} + 1"), n + 1))?,
        &mut scripts::runs(grant(), 2000, |n| (format!("{IMPORTS}\n{n} + 1"), n + 1))?,
        &mut || python(&["bench/peers/python.py", "eryx"]),
        &mut || python(&["bench/peers/monty.py"]),
    ])?;
    let what = "Python: fresh run of one line";
    table.compare(what, ours, "eryx, fresh sandbox", eryx, Faster(8.0));
    table.compare(what, ours, "Monty, fresh session", monty, Within(2.5));
    table.compare("Python: the same with five imports", importing, "with none", ours, Within(1.2));
    Ok(())
}

fn whole_process(table: &mut Table) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("x.py");
    fs::write(&script, format!("{IMPORTS}\nprint(1 + 1)"))?;
    let (turnbox, native) = (process::turnbox()?, env::var("BENCH_PYTHON")?);
    let ours = [turnbox.as_os_str(), "run".as_ref(), script.as_os_str()];
    let theirs = [native.as_ref(), script.as_os_str()];
    let run = |words: &[&std::ffi::OsStr]| {
        output(Command::new(words[0]).args(&words[1..]).current_dir(&folder)).map(drop)
    };
    let [our_time, their_time] =
        in_turns([&mut || typical(100, |_| run(&ours)), &mut || typical(40, |_| run(&theirs))])?;
    let what = "Python: `turnbox run` with those imports";
    table.compare(what, our_time, "`python3`", their_time, Faster(1.0));
    let [ours, theirs] =
        [&ours[..], &theirs].map(|words| process::peak_megabytes(words, folder.path()));
    process::compare_peaks(
        table,
        "Python: its peak memory",
        ours?,
        ("`python3`", theirs?),
        MAX_MEGABYTES,
    );
    Ok(())
}

fn compute(table: &mut Table) -> Result<()> {
    let (runtime, host) = (runtime()?, Host::builder().build()?);
    for (name, code) in WORKLOADS {
        let run = || {
            anyhow::Ok(
                runtime.block_on(host.begin_turn(grant())?.run_code(format!("{code}\nresult"))),
            )
        };
        let expected = run()?.value;
        ensure!(expected.is_number(), "{name} gave {expected}");
        let once = |_| {
            ensure!(run()?.value == expected);
            Ok(())
        };
        let native = ["bench/peers/python.py", "native", code, &expected.to_string()];
        let [ours, theirs] = in_turns([&mut || typical(5, once), &mut || python(&native)])?;
        table.compare(&format!("Python: {name}"), ours, "CPython 3.13", theirs, Within(2.5));
    }
    Ok(())
}

fn sleepers(table: &mut Table) -> Result<()> {
    let script = "import time\ntime.sleep(4)\n1";
    scale::sleeping(table, "100 sleeping Python scripts", (grant(), script), 100, 3.0)
}
