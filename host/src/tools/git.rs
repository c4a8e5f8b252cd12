//! The tools that read the workspace's git repository.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, need};

use super::{Nothing, chosen};
use crate::actions::{Action, Listing, ToolCall};
use crate::agents::{Blamed, Commit, GitHistory, Shown};

fn tool<I, O>(
    id: &'static str,
    description: &'static str,
    run: fn(&GitHistory<'_>, I) -> Result<O>,
) -> Action
where
    I: DeserializeOwned + JsonSchema + Clone + Send + 'static,
    O: Serialize + JsonSchema + Send + 'static,
{
    let read = move |call: ToolCall<need::ReadFiles>, input: I| async move {
        let repository = call.agent_turn.own_repository()?;
        call.files()?
            .read(call.permit.clone(), move |reader| {
                run(&GitHistory::new(&repository, reader)?, input.clone())
            })
            .await
    };
    Action::tool((id, need::ReadFiles), description, read).on_a_disk().listing(Listing::Found)
}

pub(super) fn all() -> [Action; 4] {
    [
        tool(
            "git_status",
            "Gives the git branch, and the files that are modified, staged or untracked.",
            |git, Nothing {}| git.status(),
        ),
        tool("git_log", "Lists git commits, newest first, of the repository or of one path.", log),
        tool(
            "git_show",
            "Gives a git commit's message and diff, or a file as it was in that commit.",
            show,
        ),
        tool(
            "git_blame",
            "Says which git commit last changed each line of a committed file.",
            blame,
        ),
    ]
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Log {
    /// A commit, a branch, or a range such as `main..HEAD`; HEAD by default.
    revision: Option<String>,
    /// Only the commits that changed this file or folder.
    path: Option<String>,
    /// How many commits to pass over.
    offset: Option<u32>,
    /// The most commits to give: 20 by default, 1,000 at most.
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Commits {
    /// Newest first.
    commits: Vec<Commit>,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<u32>,
}

fn log(git: &GitHistory<'_>, Log { revision, path, offset, limit }: Log) -> Result<Commits> {
    let (offset, limit) = (offset.unwrap_or(0), chosen("limit", limit, 20, 1000)?);
    let mut commits =
        git.log(&revision.unwrap_or_default(), &path.unwrap_or_default(), offset, limit + 1)?;
    let next_offset = offset.checked_add(limit).filter(|_| commits.len() > limit as usize);
    commits.truncate(limit as usize);
    Ok(Commits { commits, next_offset })
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    /// A commit, a branch or a tag; HEAD by default.
    revision: Option<String>,
    /// Only this file or folder.
    path: Option<String>,
    /// Give the whole text of the file `path`, and no diff.
    content: Option<bool>,
}

fn show(git: &GitHistory<'_>, Show { revision, path, content }: Show) -> Result<Shown> {
    git.show(&revision.unwrap_or_default(), &path.unwrap_or_default(), content == Some(true))
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Blame {
    /// Relative to the workspace.
    path: String,
    /// The commit whose version of the file is meant; HEAD by default, so later edits may have moved its lines.
    revision: Option<String>,
    /// The first line to give, from 1.
    start_line: Option<u32>,
    /// The most lines to give: 200 by default, 2,000 at most.
    max_lines: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Lines {
    /// Each is lines in a row that one commit last changed.
    lines: Vec<Blamed>,
    /// The `start_line` that goes on from here.
    next_start_line: Option<u64>,
}

fn blame(git: &GitHistory<'_>, input: Blame) -> Result<Lines> {
    let start = u64::from(chosen("start_line", input.start_line, 1, u32::MAX)?);
    let count = u64::from(chosen("max_lines", input.max_lines, 200, 2000)?);
    let (lines, total) =
        git.blame(&input.revision.unwrap_or_default(), &input.path, start, count)?;
    Ok(Lines { lines, next_start_line: Some(start + count).filter(|&next| next <= total) })
}
