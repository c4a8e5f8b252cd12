//! A direct write outside the workspace, for an agent that may ask to make one.

use std::path::Path;

use serde_json::Value;

use super::Turn;
use crate::actions::{Handler, parse};
use crate::error::{ErrorCode, Result};
use crate::gate::{Admission, Attempt, Gate, Operation, Route};
use crate::os;
use crate::workspace::{Checkpoints, Files, Staging};

/// Runs a tool again on the folder that its path is in. None if that is not for it to do.
pub(super) async fn write(
    turn: &Turn,
    mut gate: Gate,
    tool: &str,
    mut input: Value,
) -> Option<Result<Value>> {
    let action = turn.scope.catalogue.get(tool).ok()?;
    let Handler::Write(begin) = &action.handler else { return None };
    let given = os::name_from_text(input["path"].as_str()?).into_owned();
    let given = Some(Path::new(&given))
        .filter(|path| path.is_absolute() && turn.scope.authority.grant.may_write_outside)?;
    // The person is shown where the write would really go.
    let (existing, real) =
        given.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)))?;
    let path: std::path::PathBuf =
        real.join(given.strip_prefix(existing).ok()?).components().collect();
    let folder = if existing == given { real.parent()? } else { &real };
    input["path"] = os::name_to_text(path.as_os_str()).into();

    let write = async {
        let attempt =
            Attempt { route: Route::Direct, name: action.id.to_string().into(), target: "" };
        if let Some(rule) = objection(turn, folder, &path) {
            let refusal = ErrorCode::PermissionDenied.because(rule);
            return Err(gate.block(Operation::WriteOutside, attempt, refusal));
        }
        let files =
            Files::new(turn.host.open(folder, Checkpoints::new(false, 0))?.into(), Staging::Off);
        let text = input.to_string();
        let permit = match gate.admit_or_ask(Operation::WriteOutside, attempt)? {
            Admission::Granted(permit) => permit,
            Admission::Unanswered(question) => question.ask(input.clone(), false).await?,
        };
        let mut output: Value = parse(&begin((files, permit), &text)?.await?)?;
        // It is no change to this workspace, and `workspace_undo` cannot reach it.
        (output["change_id"], output["path"]) = (Value::Null, input["path"].clone());
        Ok(output)
    };
    Some(write.await)
}

/// What no approval can allow.
fn objection(turn: &Turn, folder: &Path, path: &Path) -> Option<&'static str> {
    if folder.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Some("No write outside the workspace may go into a `.git`. Use a command.");
    }
    let is_own = turn.host.0.shells.own_files().real_paths().any(|own| path.starts_with(own));
    is_own.then_some("No write may go among turnbox's own files. Choose another place.")
}
