//! Scripts that only compute, against the same engine under Node, and against V8's JIT.

use std::process::Command;

use anyhow::{Result, ensure};
use turnbox::{Grant, Host};

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, peer, runtime, shown, typical};

/// Each is the body of a function that gives a number.
const WORKLOADS: [(&str, &str); 6] = [
    (
        "JSON",
        "const rows = Array.from({ length: 5000 }, (_, id) => ({ id, name: 'row ' + id, tags: ['a', 'b'] }));
        let sum = 0;
        for (let i = 0; i < 3; i++) sum += JSON.parse(JSON.stringify(rows))[i + 7].id;
        return sum;",
    ),
    (
        "Sorting",
        "const list = Array.from({ length: 30000 }, (_, i) => (i * 7919) % 30011);
        return list.sort((a, b) => a - b)[15000];",
    ),
    (
        "Maps",
        "const counts = new Map();
        for (let i = 0; i < 100000; i++) {
          const key = 'key' + (i % 5003);
          counts.set(key, (counts.get(key) ?? 0) + 1);
        }
        return counts.size;",
    ),
    (
        "Regular expressions",
        r"const text = 'On 2024-05-17 user42 wrote to ops@example.org. '.repeat(3000);
        return [...text.matchAll(/(\w+)@(\w+)\.org|\d{4}-\d\d-\d\d/g)].length;",
    ),
    (
        "Strings",
        "let text = '';
        for (let i = 0; i < 50000; i++) text += `word${i} `;
        return text.split(' ').map((word) => word.toUpperCase().slice(1)).join('-').length;",
    ),
    ("Calls", "const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2)); return fib(27);"),
];

pub fn all(table: &mut Table) -> Result<()> {
    let (runtime, host) = (runtime()?, Host::builder().build()?);
    for (name, body) in WORKLOADS {
        let run = || anyhow::Ok(runtime.block_on(host.begin_turn(Grant::new())?.run_code(body)));
        let expected = run()?.value;
        ensure!(expected.is_number(), "{name} gave {expected}");
        let check = format!("(() => {{ {body} }})() === {expected}");
        let in_node = |case| {
            peer(Command::new("node").args([
                "--no-node-snapshot",
                "bench/peers/peers.js",
                case,
                &check,
            ]))
        };
        let once = |_| {
            ensure!(run()?.value == expected);
            Ok(())
        };
        let [ours, emscripten, jit] = in_turns([
            &mut || typical(5, once),
            &mut || in_node("quickjs-emscripten"),
            &mut || in_node("isolated-vm"),
        ])?;
        table.compare(name, ours, "quickjs-emscripten", emscripten, Faster(1.2));
        let behind = format!("{:.1}x the time", ours.div_duration_f64(jit));
        table.row([name, &shown(ours), "V8", &shown(jit), &behind, "none"], true);
    }
    Ok(())
}
