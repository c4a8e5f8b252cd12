//! The table of built-in tools. They are listed and called from here.

mod chats;
mod description;
mod discovery;
mod documents;
#[cfg(feature = "web")]
mod fetch;
mod git;
mod history;
mod outline;
mod pictures;
mod processes;
mod read;
mod repository;
mod servers;
mod shell;
mod store;
mod turn;
#[cfg(feature = "web")]
pub(crate) mod web;
mod write;

use std::ops::RangeInclusive;
use std::time::Duration;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::dispatch::Actions;
use turnbox_gate::{Grant, Limits, Result, clipped, fail, need};

pub(crate) use self::discovery::Described;
use crate::actions::{Action, Impact, Listing, ToolCall};
pub(crate) use crate::runs::{RESUME_RUN, RUN_CODE};

pub(crate) const SEARCH_TOOLS: &str = "search_tools";

pub(crate) fn all(
    limits: &Limits,
    secrets: repository::SecretHosts,
) -> impl Iterator<Item = Action> + use<> {
    [run_code(limits), resume_run()]
        .into_iter()
        .chain(files())
        .chain(git::all())
        .chain(documents::all())
        .chain(pictures::all())
        .chain(shell::all())
        .chain(processes::all())
        .chain(servers::all().map(|tool| tool.listing(Listing::Found)))
        .chain(turn::all())
        .chain(store::all())
        .chain(chats::all())
        .chain(repository::all(secrets))
        .chain(discovery::all())
}

fn run_code(limits: &Limits) -> Action {
    let describe = description::of_run_code;
    let run = |call: ToolCall<_>, script| call.scope.run_script(call.permit, script).map(Ok);
    let mut tool = Action::tool((RUN_CODE, need::RunCode), describe(&Grant::new(), limits), run);
    tool.describe = Some(describe);
    tool.listing(Listing::Core)
}

fn resume_run() -> Action {
    #[derive(Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Resume {
        /// From an outcome whose error was `approval_pending`.
        run_id: String,
    }
    let description = "Goes on with a script that paused for an approval, once that is answered, and gives the whole run's outcome. Nothing is done twice.";
    let resume =
        |call: ToolCall<_>, Resume { run_id }| call.scope.resume(call.permit, run_id).map(Ok);
    Action::tool((RESUME_RUN, need::RunCode), description, resume).listing(Listing::Found)
}

fn files() -> Vec<Action> {
    vec![
        Action::reading(
            "workspace_list",
            "Lists the files and folders in a folder, a page at a time.",
            read::list,
        )
        .also_called(&["list_dir"])
        .listing(Listing::Core),
        Action::tool(
            ("workspace_read", need::ReadFiles),
            "Reads part of a text file, up to 64 KiB, with the whole file's SHA-256. If it is \
             truncated, go on from `next_start_line`.",
            read::read,
        )
        .in_order()
        .also_called(&["read_file", "file_read"])
        .listing(Listing::Core),
        Action::reading(
            "workspace_search",
            "Finds the lines of files that contain some literal text, in any letter case. Skips \
             ignored, dependency and cache folders, and says which.",
            read::search,
        )
        .listing(Listing::Core),
        Action::reading(
            "search_files",
            "Finds the lines of files that match a regular expression, as grep does. Skips ignored, \
             dependency and cache folders, and says which.",
            read::search_files,
        ),
        Action::reading("workspace_glob", "Finds files by their paths. Skips what a search does.", read::glob),
        Action::tool(
            ("workspace_outline", need::ReadFiles),
            "Lists the functions, classes and other symbols of a source file or a folder, with their lines.",
            outline::outline,
        )
        .in_order(),
        Action::writing(
            "workspace_write",
            "Creates a text file and its folders, or replaces a file whose SHA-256 you give. A \
             replaced file keeps its encoding and line endings.",
            write::write,
        )
        .listing(Listing::Core),
        Action::writing("write_file", "Creates or replaces a text file.", write::overwrite)
            .listing(Listing::Unlisted),
        Action::writing(
            "workspace_edit",
            "Replaces literal text in a file. The text must stand in exactly one place, unless \
             `replace_all` is set.",
            write::edit,
        )
        .also_called(&["edit_file"])
        .listing(Listing::Core),
        Action::writing("notebook_edit", "Replaces, inserts or deletes one cell of a Jupyter notebook.", write::edit_cell).listing(Listing::Found),
        Action::writing(
            "apply_patch",
            "Changes, adds, deletes and moves many files at once, all or none, from a unified diff, \
             a git diff or the `*** Begin Patch` format.",
            write::apply_patch,
        ),
        Action::reading(
            "workspace_history",
            "Lists the changes made to the workspace, newest first.",
            history::history,
        )
        .listing(Listing::Found),
        Action::reading(
            "workspace_diff",
            "Gives a diff of what this turn's tools and commands have changed, or of all changes since an earlier one.",
            history::diff,
        )
        .listing(Listing::Found),
        Action::writing(
            "workspace_undo",
            "Reverts one change, or all those of one run of a script, unless any of the files has \
             changed since and cannot be merged. The undo is a change too, and can be undone.",
            history::undo,
        )
        .listing(Listing::Found),
        Action::tool(
            ("workspace_checkpoint", need::Coordinate),
            "Names the state of the files now, so that workspace_rollback can go back to it in this turn.",
            history::checkpoint,
        )
        .at_most(Impact::Adds)
        .in_order()
        .listing(Listing::Found),
        Action::tool(
            ("workspace_rollback", need::WriteFiles),
            "Goes back to a named checkpoint: reverts what this turn's tools and commands have changed since, \
             and nothing that others did. It is a change too, and can be undone.",
            history::rollback,
        )
        .in_order()
        .listing(Listing::Found),
        Action::reading(
            "workspace_recovery_status",
            "Says whether an interrupted change was recovered, or is blocking writes.",
            history::recovery_status,
        )
        .listing(Listing::Found),
    ]
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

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

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of seconds, or a time such as \"10m\"")]
enum Time {
    Seconds(f64),
    Written(String),
}

impl Time {
    fn up_to(self, name: &str, longest: Duration) -> Result<Duration> {
        let text = match self {
            Self::Seconds(seconds) => seconds.to_string(),
            Self::Written(text) => text,
        };
        match parse_time(&text).filter(|time| *time <= longest) {
            Some(time) => Ok(time),
            None => fail!(
                BadRequest,
                "`{name}` must be seconds or a time such as \"10m\", from 0 to {} h, and not `{}`.",
                longest.as_secs() / 3600,
                clipped(&text, 40)
            ),
        }
    }
}

/// `300ms`, `30s`, `10m`, or a number of seconds.
pub(crate) fn parse_time(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| humantime::parse_duration(text).ok())
}

/// A number that a caller may choose, from 1 to `most`.
fn chosen<T: Copy + Into<u64>>(name: &str, given: Option<T>, default: T, most: T) -> Result<T> {
    let value = given.unwrap_or(default);
    if !(1..=most.into()).contains(&value.into()) {
        fail!(BadRequest, "`{name}` must be from 1 to {}, not {}.", most.into(), value.into());
    }
    Ok(value)
}
