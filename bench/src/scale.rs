//! Many runs: on more cores, at the same time, and one after another.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use turnbox::{Grant, Host};

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, runtime};

const BATCH: usize = 200;
const MAX_GROWTH: f64 = 1.1;

fn run_many(host: &Host, count: usize) -> Result<()> {
    let runtime = runtime()?;
    (0..count).try_for_each(|n| {
        let turn = host.begin_turn(Grant::new())?;
        ensure!(runtime.block_on(turn.run_code(format!("return {n} + 1"))).value == n + 1);
        Ok(())
    })
}

/// The process's pages and its page tables. A page of the snapshot that many instances have mapped
/// counts once, where the resident size would count it for each.
pub fn megabytes_in_use() -> Result<f64> {
    let field = |file, name: &str| -> Result<f64> {
        let text = fs::read_to_string(format!("/proc/self/{file}"))?;
        let line =
            text.lines().find_map(|line| line.strip_prefix(name)).context(name.to_owned())?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    };
    Ok(field("smaps_rollup", "Pss:")? + field("status", "VmPTE:")?)
}

pub fn all(table: &mut Table) -> Result<()> {
    [cores, sleepers, endurance].iter().try_for_each(|measure| measure(table))
}

fn cores(table: &mut Table) -> Result<()> {
    let host = Host::builder().build()?;
    run_many(&host, 1000)?;
    let on = |threads: usize| {
        // Each takes more as it is ready, so that neither core ends idle.
        let (started, taken) = (Instant::now(), AtomicUsize::new(0));
        let work = || {
            while taken.fetch_add(BATCH, Ordering::Relaxed) < 20_000 {
                run_many(&host, BATCH)?;
            }
            anyhow::Ok(())
        };
        thread::scope(|scope| {
            let start = |_| scope.spawn(work);
            let workers: Vec<_> = (0..threads).map(start).collect();
            workers.into_iter().try_for_each(|worker| worker.join().ok().context("it panicked")?)
        })?;
        Ok(started.elapsed())
    };
    let [two, one] = in_turns([&mut || on(2), &mut || on(1)])?;
    table.compare("20,000 runs on two cores", two, "on one", one, Faster(1.7));
    Ok(())
}

fn sleepers(table: &mut Table) -> Result<()> {
    let script = "await new Promise((done) => setTimeout(done, 4000)); return 1";
    sleeping(table, "1,000 sleeping scripts", (Grant::new(), script), 1000, 1.0)
}

/// The script sleeps for four seconds, and gives 1.
pub fn sleeping(
    table: &mut Table,
    what: &str,
    (grant, script): (Grant, &'static str),
    count: usize,
    max_megabytes: f64,
) -> Result<()> {
    let host = Host::builder().build()?;
    ensure!(runtime()?.block_on(host.begin_turn(grant.clone())?.run_code("1")).ok);
    let before = megabytes_in_use()?;
    let during = runtime()?.block_on(async {
        let mut runs = tokio::task::JoinSet::new();
        for _ in 0..count {
            let turn = host.begin_turn(grant.clone())?;
            runs.spawn(async move { turn.run_code(script).await });
        }
        tokio::time::sleep(Duration::from_secs(3)).await;
        let (during, measured) = (megabytes_in_use()?, Instant::now());
        ensure!(runs.join_all().await.iter().all(|outcome| outcome.value == 1), "a sleeper failed");
        ensure!(measured.elapsed() < Duration::from_secs(4), "they did not all sleep at once");
        anyhow::Ok(during)
    })?;
    let each = (during - before) / count as f64;
    let [during, before] = [during, before].map(|size| format!("{size:.0} MB"));
    let ratio = format!("{each:.2} MB each");
    table.row(
        [what, &during, "none", &before, &ratio, &format!("under {max_megabytes} MB")],
        each < max_megabytes,
    );
    Ok(())
}

fn endurance(table: &mut Table) -> Result<()> {
    let host = Host::builder().build()?;
    let after = |count| -> Result<_> {
        run_many(&host, count)?;
        Ok((megabytes_in_use()?, fs::read_dir("/proc/self/fd")?.count()))
    };
    let (early, late) = (after(100_000)?, after(900_000)?);
    let [first, last] =
        [early, late].map(|(size, files)| format!("{size:.0} MB, {files} open files"));
    let growth = late.0 / early.0;
    table.row(
        [
            "After a million runs",
            &last,
            "after 100,000",
            &first,
            &format!("{growth:.2}x the memory"),
            &format!("{MAX_GROWTH}x at most"),
        ],
        growth <= MAX_GROWTH && late.1 <= early.1,
    );
    Ok(())
}
