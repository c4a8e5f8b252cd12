//! `turnbox run`.

use std::io::{self, IsTerminal};
use std::path::Path;

use serde_json::Value;
use turnbox_core::dispatch::{Mode, Outcome, Script, ScriptError};
use turnbox_gate::{Language, error, size};

use super::args::RunArgs;
use super::setup::{self, Setup};
use super::{Exit, Stop, input, terminal};
use crate::os;

/// How many changed paths are listed after a run.
const MAX_LISTED: usize = 20;

pub async fn run(args: RunArgs) -> Exit {
    let setup = Setup::for_guests(&args.turn, &args.limits)?;

    let file = args.file.as_deref().filter(|path| *path != "-");
    if args.file.is_none() && args.eval.is_none() && io::stdin().is_terminal() {
        return Err(usage!("Give a script: a file, `-e CODE`, or `-` for standard input."));
    }
    let input = args.input.clone().map(|text| input::json("--input", text)).transpose()?;
    let source = match args.eval.clone() {
        None => input::text(file, setup.limits.source_bytes)?,
        code => code,
    };
    let mode = if args.atomic {
        Mode::Atomic
    } else if args.dry_run {
        Mode::DryRun
    } else {
        Mode::Apply
    };

    let turn = setup.begin_turn()?;
    let outcome = match source.clone() {
        Some(code) => {
            let mut script = Script::new(code).mode(mode);
            script.input = input;
            script.language = args.turn.language.or_else(|| Language::of_file(file?.to_str()?));
            script.saved_at = file.zip(turn.grant().folder()).and_then(path_within);
            turn.run_code(script).await
        }
        None => {
            let limit = size(setup.limits.source_bytes);
            let error = error!(
                TooLarge,
                "The script is over the limit of {limit}. Keep data in files, and read it with fs."
            );
            error.into()
        }
    };
    // The process is about to end, which frees the engine faster than dropping it would.
    std::mem::forget(turn.host.clone());
    setup::end(turn).await;

    if let Some(run_id) = outcome.run_id.as_ref().filter(|_| args.turn.record && !args.turn.json) {
        terminal::note(&format!("turnbox: this run is kept as {run_id}"));
    }
    let name = file.map_or("script".into(), |path| path.to_string_lossy());
    show(&outcome, args.turn.json, &name, &source.unwrap_or_default())
}

/// `name` is what to call the script.
pub fn show(outcome: &Outcome, wants_json: bool, name: &str, source: &str) -> Exit {
    if wants_json { terminal::json(outcome, true) } else { report(outcome, name, source) }?;
    if outcome.ok { Ok(()) } else { Err(Stop::Reported) }
}

/// A file's path in a folder, if it is there.
fn path_within((file, folder): (&Path, &Path)) -> Option<String> {
    let (file, folder) = (os::canonical(file).ok()?, os::canonical(folder).ok()?);
    let names = file.strip_prefix(folder).ok()?.iter().map(|name| name.to_string_lossy());
    Some(names.collect::<Vec<_>>().join("/"))
}

fn report(outcome: &Outcome, name: &str, source: &str) -> Exit {
    for warning in &outcome.warnings {
        terminal::note(&format!("turnbox: {warning}"));
    }
    for change in outcome.changes.iter().take(MAX_LISTED) {
        let id = change.change_id.as_deref().unwrap_or("dry run");
        terminal::note(&format!("{} {} ({id})", change.kind, change.path));
    }
    if let Some(more @ 1..) = outcome.changes.len().checked_sub(MAX_LISTED) {
        terminal::note(&format!("and {more} more; --json lists them all"));
    }
    let ids = |change: &turnbox_core::Change| change.change_id.clone();
    if let Some(run_id) = outcome
        .run_id
        .as_ref()
        .filter(|_| outcome.changes.first().map(ids) != outcome.changes.last().map(ids))
    {
        terminal::note(&format!("`turnbox undo {run_id}` reverses them all"));
    }
    if !outcome.images.is_empty() {
        terminal::note(
            "turnbox: a terminal shows no picture; --json has each, or write it to a file",
        );
    }
    let value = match &outcome.value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    };
    match (&outcome.error, &outcome.diff) {
        (Some(error), _) => {
            terminal::error(&describe(error, name, source));
            if let Some(run_id) =
                outcome.run_id.as_ref().filter(|_| error.message.contains("resume_run"))
            {
                terminal::note(&format!("From here, that is `turnbox resume {run_id}`."));
            }
            Ok(())
        }
        // The diff has standard output to itself, so that it can be piped to `git apply`.
        (None, Some(diff)) => {
            if !value.is_empty() {
                terminal::note(&value);
            }
            terminal::result(diff)
        }
        (None, None) => terminal::result(&value),
    }
}

fn describe(error: &ScriptError, name: &str, source: &str) -> String {
    let place = error.line.zip(error.column);
    let excerpt = place.and_then(|(line, column)| terminal::excerpt(name, source, line, column));
    // A stack of one frame says no more than the excerpt.
    let stack = error.stack.clone().filter(|stack| stack.contains('\n'));
    [Some(error.to_string()), excerpt, stack].into_iter().flatten().collect::<Vec<_>>().join("\n")
}
