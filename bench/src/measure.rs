//! Timing, and the table.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Contenders take turns this many times, so that a slow spell of the machine falls on them all.
const ROUNDS: usize = 5;

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The median time of `count` calls, after a tenth as many to warm up. Each is given its number.
pub fn typical(count: usize, mut body: impl FnMut(usize) -> Result<()>) -> Result<Duration> {
    let mut times = Vec::new();
    for index in 0..count + count.div_ceil(10) {
        let started = Instant::now();
        body(index)?;
        times.push(started.elapsed());
    }
    Ok(median(times.split_off(count.div_ceil(10))))
}

pub type Contender<'a> = &'a mut dyn FnMut() -> Result<Duration>;

/// Each contender's median over the rounds.
pub fn in_turns<const N: usize>(mut contenders: [Contender<'_>; N]) -> Result<[Duration; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            times.push(contender()?);
        }
    }
    Ok(times.map(median))
}

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// Runs a program to success, and gives what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// A peer times itself in its own process, the same way, and prints its median in microseconds.
pub fn peer(command: &mut Command) -> Result<Duration> {
    Ok(Duration::from_secs_f64(output(command)?.trim().parse::<f64>()? / 1e6))
}

/// What a ratio must be.
#[derive(Clone, Copy)]
pub enum Target {
    /// The peer takes at least this many times as long.
    Faster(f64),
    /// turnbox takes at most this many times as long.
    Within(f64),
}

pub struct Table {
    pub misses: usize,
}

impl Table {
    pub fn start() -> Self {
        println!(
            "| Measure | turnbox | Against | Its figure | Ratio | Target |\n|---|---|---|---|---|---|"
        );
        Self { misses: 0 }
    }

    pub fn compare(
        &mut self,
        what: &str,
        ours: Duration,
        peer: &str,
        theirs: Duration,
        target: Target,
    ) {
        let share = ours.div_duration_f64(theirs);
        let (ratio, wanted, is_met) = match target {
            Target::Within(most) => {
                (format!("{share:.2}x the time"), format!("{most}x at most"), share <= most)
            }
            Target::Faster(least) => {
                let ratio = match 1.0 / share {
                    speed @ ..1.0 => format!("{speed:.2}x the speed"),
                    speed @ ..2.0 => format!("{speed:.2}x faster"),
                    speed => format!("{speed:.1}x faster"),
                };
                (ratio, format!("{least}x"), 1.0 / share >= least)
            }
        };
        self.row([what, &shown(ours), peer, &shown(theirs), &ratio, &wanted], is_met);
    }

    pub fn row(&mut self, cells: [&str; 6], is_met: bool) {
        self.misses += usize::from(!is_met);
        println!("| {}{} |", cells.join(" | "), if is_met { "" } else { ", missed" });
    }
}

pub fn shown(time: Duration) -> String {
    match time.as_secs_f64() * 1e6 {
        micros if micros < 1000.0 => format!("{micros:.0} µs"),
        micros => format!("{:.2} ms", micros / 1000.0),
    }
}
