//! Draws the README's chart from the table in docs/performance.md.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

const CHART: &str = "docs/performance.svg";
/// The rows that are drawn, by how they begin.
const MEASURES: [&str; 3] = ["Fresh ", "`turnbox run`, whole", "`run_code` that"];
const ROW: usize = 26;
const LABELS: f64 = 480.0;
/// The width of a factor of ten.
const DECADE: f64 = 150.0;

fn drawn(shell: &Shell) -> Result<String> {
    let page = shell.read_file("docs/performance.md")?;
    let rows = page.lines().filter_map(|line| line.strip_prefix("| "));
    let rows = rows.filter(|row| MEASURES.iter().any(|measure| row.starts_with(measure)));
    let (mut bars, mut y) = (String::new(), ROW);
    for row in rows {
        let cells: Vec<_> = row.split(" | ").map(|cell| cell.replace('`', "")).collect();
        let [what, _, peer, _, ratio, _] = &cells[..] else { anyhow::bail!("a bad row: {row}") };
        let times = ratio.strip_suffix("x faster").or(ratio.strip_suffix("x the speed"));
        let times: f64 = times.context("it is not a ratio of speeds")?.parse()?;
        let width = (times.log10() * DECADE).max(1.0);
        let peer = peer.split(',').next().unwrap_or_default();
        y += ROW;
        let (end, top, after) = (LABELS - 8.0, y - 14, LABELS + width + 6.0);
        writeln!(bars, r#"<text x="{end}" y="{y}" text-anchor="end">{what}: {peer}</text>"#)?;
        writeln!(
            bars,
            r##"<rect x="{LABELS}" y="{top}" width="{width:.0}" height="18" fill="#2f7fbf"/>"##
        )?;
        writeln!(bars, r#"<text x="{after:.0}" y="{y}">{times}x</text>"#)?;
    }
    let height = y + ROW;
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {height}" font-family="sans-serif" font-size="12">
<rect width="840" height="{height}" fill="white"/>
<text x="420" y="22" text-anchor="middle" font-weight="bold">How many times faster turnbox is, on a logarithmic scale</text>
{bars}</svg>
"#
    ))
}

pub fn draw(shell: &Shell) -> Result<()> {
    Ok(shell.write_file(CHART, drawn(shell)?)?)
}

pub fn check(shell: &Shell) -> Result<()> {
    ensure!(shell.read_file(CHART)? == drawn(shell)?, "{CHART} is stale; run `cargo xtask chart`");
    Ok(())
}
