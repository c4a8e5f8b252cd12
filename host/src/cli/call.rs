//! `turnbox call`.

use serde_json::json;
use turnbox_gate::{error, size};

use super::args::CallArgs;
use super::setup::{self, Setup};
use super::{Exit, Stop, input, terminal};
use crate::tools::{RESUME_RUN, RUN_CODE};

pub async fn call(CallArgs { tool, input, limits, turn: flags }: CallArgs) -> Exit {
    let mut setup = Setup::for_guests(&flags, &limits)?;
    setup.is_for_one_call = true;
    // A script's logs are in the result.
    let is_script = [RUN_CODE, RESUME_RUN].contains(&&*tool);
    setup.log_sink = setup.log_sink.filter(|_| !is_script);
    let limit = setup.limits.call_bytes;
    let text = if input == "-" { input::text(None, limit)? } else { Some(input) };
    let input = text.map(|text| input::json("The input", text)).transpose()?;

    let turn = match setup.begin_turn() {
        Err(Stop::Failed(error)) => {
            return terminal::json(&json!({ "error": error }), flags.json).and(Err(Stop::Reported));
        }
        begun => begun?,
    };
    let result = match input {
        Some(input) => turn.call_with(&tool, Box::<str>::from(input).into(), None).await,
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

    let has_succeeded = result.as_ref().is_ok_and(|output| !is_script || output["ok"] == true);
    terminal::json(&result.unwrap_or_else(|error| json!({ "error": error })), flags.json)?;
    if has_succeeded { Ok(()) } else { Err(Stop::Reported) }
}
