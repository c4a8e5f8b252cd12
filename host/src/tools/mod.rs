//! The table of built-in tools. Every front door lists and calls them from here.

mod history;
mod processes;
mod read;
mod servers;
mod shell;
mod write;

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::actions::{Action, Handler};
use crate::error::{Result, fail};
use crate::outcome::Outcome;
use crate::script::Script;

pub(crate) const RUN_CODE: &str = "run_code";

/// What `code.run` and the WIT `shell` interface run.
pub(crate) const CODE_RUN: &str = "code.run";

pub(crate) fn all() -> impl Iterator<Item = Action> {
    files_and_scripts()
        .into_iter()
        .chain(shell::all())
        .chain(processes::all())
        .chain(servers::all())
}

fn files_and_scripts() -> Vec<Action> {
    vec![
        Action::declare::<Script, Outcome>(
            RUN_CODE.into(),
            "Runs JavaScript or TypeScript in a fresh isolate, as the body of an async function. It \
             reaches files and Actions through `import { fs, actions } from \"@arg/sdk\"`, in at most \
             100 calls, and gives its result, logs, calls and changes."
                .into(),
            Handler::Script,
        ),
        Action::reading("workspace_list", "Lists the files and folders in a folder, a page at a time.", read::list).also_called(&["list_dir"]),
        Action::reading(
            "workspace_read",
            "Reads part of a text file, up to 64 KiB, with the whole file's SHA-256. If it is \
             truncated, go on from `next_start_line`.",
            read::read,
        )
        .also_called(&["read_file", "file_read"]),
        Action::reading(
            "workspace_search",
            "Finds the lines of files that contain some literal text, in any letter case. Skips \
             version-control, dependency and cache folders, and says which.",
            read::search,
        ),
        Action::reading(
            "search_files",
            "Finds the lines of files that match a regular expression. Skips version-control, \
             dependency and cache folders, and says which.",
            read::search_files,
        ),
        Action::writing(
            "workspace_write",
            "Creates a text file and its folders, or replaces a file whose SHA-256 you give. A \
             replaced file keeps its encoding and line endings.",
            write::write,
        ),
        Action::writing("write_file", "Creates or replaces a text file.", write::overwrite).unlisted(),
        Action::writing(
            "workspace_edit",
            "Replaces literal text in a file. The text must stand in exactly one place, unless \
             `replace_all` is set.",
            write::edit,
        )
        .also_called(&["edit_file"]),
        Action::writing(
            "apply_patch",
            "Changes, adds, deletes and moves many files at once, all or none, from a unified diff, \
             a git diff or the `*** Begin Patch` format.",
            write::apply_patch,
        ),
        Action::reading("workspace_history", "Lists the changes made to the workspace, newest first.", history::history),
        Action::writing(
            "workspace_undo",
            "Reverses one change, unless any of its files has changed since. The undo is a change \
             too, and can be undone.",
            history::undo,
        ),
        Action::reading(
            "workspace_recovery_status",
            "Says whether an interrupted change was recovered, or is blocking writes.",
            history::recovery_status,
        ),
    ]
}

/// For a tool whose input needs no checking beyond its types.
fn as_given<I>(_: &crate::shell::Shell, input: I) -> Result<I> {
    Ok(input)
}

/// A time that a caller may choose, in seconds.
fn seconds(
    name: &str,
    given: Option<f64>,
    default: u64,
    range: RangeInclusive<f64>,
) -> Result<Duration> {
    let value = given.unwrap_or(default as f64);
    if !range.contains(&value) {
        fail!(
            BadRequest,
            "`{name}` must be from {} to {}, not {value}.",
            range.start(),
            range.end()
        );
    }
    Ok(Duration::from_secs_f64(value))
}

/// A number that a caller may choose, from 1 to `most`.
fn chosen<T: Copy + Into<u64>>(name: &str, given: Option<T>, default: T, most: T) -> Result<T> {
    let value = given.unwrap_or(default);
    if !(1..=most.into()).contains(&value.into()) {
        fail!(BadRequest, "`{name}` must be from 1 to {}, not {}.", most.into(), value.into());
    }
    Ok(value)
}
