//! A service: turns with Actions of their own, very many open at once, and a tenant that never stops.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::task::JoinSet;
use turnbox::{Action, Grant, Host, Turn, TurnBuilder};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, median, runtime, typical};
use crate::scale::megabytes_in_use;

const OPEN_TURNS: usize = 10_000;
const MAX_KILOBYTES: f64 = 20.0;
const TENANTS: u32 = 1000;

pub fn all(table: &mut Table) -> Result<()> {
    let schema = json!({ "type": "object", "properties": { "id": { "type": "integer" } }, "required": ["id"] });
    let action = |number| {
        let description = "Gives one of the customer's records, by its id.";
        Action::from_schema(
            format!("api_{number}"),
            description,
            schema.clone(),
            |input, _| async { Ok(input) },
        )
    };
    let (host, actions) = (Host::builder().build()?, Vec::from_iter((0..20).map(action)));
    let grant = Grant::nothing().agent("assistant").allow("action(api_*)".parse()?);
    let turn = || Turn::builder(grant.clone()).actions(actions.clone());
    begin(table, &host, &turn)?;
    open(table, &host, &turn)?;
    neighbours(table, &host, &turn)
}

fn customer(host: &Host, number: usize) -> Host {
    host.tenant(format!("customer-{number}@example.com"))
}

fn begin(table: &mut Table, host: &Host, turn: &impl Fn() -> TurnBuilder) -> Result<()> {
    let (runtime, open) = (runtime()?, customer(host, 0).begin_turn(turn())?);
    let line = async |turn: &Turn| {
        ensure!(turn.run_code("1 + 1").await.value == 2);
        Ok(())
    };
    let afresh =
        async |number| line(&customer(host, number % 1000).start_turn(turn()).await?).await;
    let [ours, theirs] =
        in_turns([&mut || typical(5000, |number| runtime.block_on(afresh(number))), &mut || {
            typical(5000, |_| runtime.block_on(line(&open)))
        }])?;
    let what = "A tenant's new turn with 20 Actions, and one line";
    table.compare(what, ours, "the line in an open turn", theirs, Within(2.0));
    Ok(())
}

/// Each is of another tenant, and has called an Action.
fn open(table: &mut Table, host: &Host, turn: &impl Fn() -> TurnBuilder) -> Result<()> {
    let runtime = runtime()?;
    let used = async |number| {
        let turn = customer(host, number).start_turn(turn()).await?;
        let script = r#"import { tools } from "@arg/sdk"; tools.api_7({ id: 1 })"#;
        ensure!(turn.run_code(script).await.value["id"] == 1);
        Ok(turn)
    };
    runtime.block_on(used(0))?;
    let before = megabytes_in_use()?;
    let _turns =
        (0..OPEN_TURNS).map(|number| runtime.block_on(used(number))).collect::<Result<Vec<_>>>()?;
    let during = megabytes_in_use()?;
    let each = (during - before) * 1000.0 / OPEN_TURNS as f64;
    let [during, before] = [during, before].map(|size| format!("{size:.0} MB"));
    let (ratio, target) = (format!("{each:.1} kB each"), format!("under {MAX_KILOBYTES} kB"));
    table.row(
        ["10,000 such turns, open", &during, "none", &before, &ratio, &target],
        each < MAX_KILOBYTES,
    );
    Ok(())
}

/// The median time from when a run is due until it has ended. Each tenant has one due in every `period`;
/// with none, as soon as its last has ended.
async fn others_time(turns: &[Arc<Turn>], period: Duration) -> Result<Duration> {
    let (mut tenants, start) = (JoinSet::new(), Instant::now());
    for (number, turn) in (0..).zip(turns.iter().cloned()) {
        tenants.spawn(async move {
            let mut times = Vec::new();
            for round in 0..8 {
                let due = (start + period * round + period * number / TENANTS).max(Instant::now());
                tokio::time::sleep_until(due.into()).await;
                ensure!(turn.run_code("1 + 1").await.value == 2);
                times.push(due.elapsed());
            }
            Ok(times)
        });
    }
    Ok(median(tenants.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat()))
}

fn neighbours(table: &mut Table, host: &Host, turn: &impl Fn() -> TurnBuilder) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let begin = |number| Ok(Arc::new(customer(host, number).begin_turn(turn())?));
    let turns = (0..TENANTS as usize).map(begin).collect::<Result<Vec<_>>>()?;
    let (looper, others) = turns.split_first().context("there are no tenants")?;
    let beside = |loops: usize, period| {
        runtime.block_on(async {
            let mut looping = JoinSet::new();
            for looper in std::iter::repeat_n(looper.clone(), loops) {
                looping.spawn(async move { looper.run_code("for (;;);").await });
            }
            let time = others_time(others, period).await;
            ensure!(looping.try_join_next().is_none(), "a loop ended");
            looping.shutdown().await;
            time
        })
    };
    for (load, period) in
        [("all at once", Duration::ZERO), ("5,000 a second", Duration::from_millis(200))]
    {
        let [none, one, many] =
            in_turns([&mut || beside(0, period), &mut || beside(1, period), &mut || {
                beside(200, period)
            }])?;
        for (time, loops) in [(one, "loops"), (many, "starts 200 loops")] {
            let what = format!("The runs of 999 tenants, {load}, while another {loops}");
            table.compare(&what, time, "while it is idle", none, Within(2.0));
        }
    }
    Ok(())
}
