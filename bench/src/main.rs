//! Measures turnbox and its peers in one run, and prints a Markdown table of the ratios.
//!
//! `cargo xtask bench` installs the peers, and starts this from the repository's root.

mod clients;
mod coding;
mod compute;
mod documents;
mod files;
mod formats;
mod growth;
mod machines;
mod mcp;
mod measure;
mod plugins;
#[allow(dead_code, reason = "it is the tests' own")]
#[path = "../../tests/postgres/server.rs"]
mod postgres;
mod process;
mod python;
mod rules;
mod runs;
mod scale;
mod scripts;
mod shell;
mod tenants;
mod turns;

use anyhow::{Result, ensure};

use crate::measure::Table;

type Group = fn(&mut Table) -> Result<()>;

const GROUPS: [(&str, Group); 27] = [
    ("fresh", scripts::fresh),
    ("calls", scripts::calls),
    ("clients", clients::all),
    ("compute", compute::all),
    ("scale", scale::all),
    ("process", process::whole),
    ("python", python::all),
    ("plugin", plugins::call),
    ("shell", shell::overhead),
    ("search", files::search),
    ("rules", rules::decide),
    ("write", files::write),
    ("checkpoint", files::checkpoint),
    ("diff", coding::diff),
    ("outline", coding::outline),
    ("patch", growth::patch),
    ("input", growth::input),
    ("remove", growth::remove),
    ("paging", growth::paging),
    ("mcp", mcp::round_trip),
    ("runs", runs::all),
    ("serve", mcp::load),
    ("pdf", documents::extraction),
    ("formats", formats::all),
    ("turns", turns::start),
    ("tenants", tenants::all),
    ("machines", machines::all),
];

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names = GROUPS.map(|(name, _)| name);
    ensure!(wanted.iter().all(|name| names.contains(&name.as_str())), "the groups are {names:?}");

    let mut table = Table::start();
    for (name, group) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            group(&mut table)?;
        }
    }
    ensure!(table.misses == 0, "{} targets were missed", table.misses);
    Ok(())
}
