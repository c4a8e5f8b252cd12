//! Starting turns for an agent with very many reminders pending, and for one with none.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;
use turnbox::{Error, Grant, Host, Message, Runner, Turn, Wake};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, runtime, typical};

const REMINDERS: usize = 100_000;

struct Brief;

impl Runner for Brief {
    async fn take_turn(&self, _: Arc<Turn>, _: Wake) -> Result<String, Error> {
        Ok("Done.".to_owned())
    }
}

fn grant() -> Grant {
    Grant::new().agent("busy")
}

async fn host(reminders: usize) -> Result<(Host, TempDir)> {
    let home = tempfile::tempdir()?;
    let host = Host::builder().home(home.path()).agent(grant(), Brief).build()?;
    let turn = host.begin_turn(grant())?;
    for number in 0..reminders {
        turn.call("remind", json!({ "after": 86_400 + number, "note": "Look again." })).await?;
    }
    Ok((host, home))
}

pub fn start(table: &mut Table) -> Result<()> {
    let runtime = runtime()?;
    let (busy, _kept) = runtime.block_on(host(REMINDERS))?;
    let (idle, _also_kept) = runtime.block_on(host(0))?;
    let direct = |host: &Host| {
        typical(2000, |_| {
            ensure!(runtime.block_on(host.begin_turn(grant())?.run_code("1 + 1")).value == 2);
            Ok(())
        })
    };
    let woken = |host: &Host| {
        typical(300, |_| {
            runtime.block_on(host.send(Message::to("busy", "Hello")))?;
            ensure!(runtime.block_on(host.deliver_due())? == 1);
            Ok(())
        })
    };
    let [ours, theirs] = in_turns([&mut || direct(&busy), &mut || direct(&idle)])?;
    table.compare(
        "A turn and a script, with 100,000 reminders pending",
        ours,
        "with none",
        theirs,
        Within(1.2),
    );
    let [ours, theirs] = in_turns([&mut || woken(&busy), &mut || woken(&idle)])?;
    table.compare("A message sent and answered, likewise", ours, "with none", theirs, Within(1.2));
    Ok(())
}
