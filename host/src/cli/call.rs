//! `turnbox call`.

use serde_json::json;
use turnbox_gate::{error, size};

use super::args::CallArgs;
use super::setup::{self, Setup, begin_on};
use super::{Exit, Stop, input, terminal};
use crate::host::Host;
use crate::tools::{RESUME_RUN, RUN_CODE};

pub async fn call(args: CallArgs) -> Exit {
    let setup = setup(&args)?;
    call_on(&setup.watched_host()?, &setup, &args).await
}

fn is_a_script(tool: &str) -> bool {
    [RUN_CODE, RESUME_RUN].contains(&tool)
}

pub(super) fn setup(CallArgs { tool, limits, turn: flags, .. }: &CallArgs) -> Exit<Setup> {
    let mut setup = Setup::for_guests(flags, limits)?;
    setup.is_for_one_call = true;
    // A script's logs are in the result.
    setup.log_sink = setup.log_sink.filter(|_| !is_a_script(tool));
    Ok(setup)
}

pub(super) async fn call_on(
    host: &Host,
    setup: &Setup,
    CallArgs { tool, input, turn: flags, .. }: &CallArgs,
) -> Exit {
    let limit = setup.limits.call_bytes;
    let text = if input == "-" { input::text(None, limit)? } else { Some(input.clone()) };
    let input = text.map(|text| input::json("The input", text)).transpose()?;

    let turn = match setup.grant().map_err(Stop::at_start).and_then(|grant| begin_on(host, grant)) {
        Err(Stop::Failed(error)) => {
            return terminal::json(&json!({ "error": error }), flags.json).and(Err(Stop::Reported));
        }
        begun => begun?,
    };
    let result = match input {
        Some(input) => turn.call_with(tool, Box::<str>::from(input).into(), None).await,
        None => Err(error!(
            TooLarge,
            "The input is over the {} that a call can carry. Send less.",
            size(limit)
        )),
    };
    setup::end(turn).await;
    if result
        .as_ref()
        .is_ok_and(|output| output["status"] == "running" && output.get("spool_id").is_some())
    {
        terminal::note("turnbox: the background process has ended with this call's host.");
    }

    let has_succeeded =
        result.as_ref().is_ok_and(|output| !is_a_script(tool) || output["ok"] == true);
    terminal::json(&result.unwrap_or_else(|error| json!({ "error": error })), flags.json)?;
    if has_succeeded { Ok(()) } else { Err(Stop::Reported) }
}
