//! Reading the user's repository for an agent, which sees no more of an old commit than of the workspace.

use std::time::{Duration, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_core::workspace::{Reader, Sight};
use turnbox_gate::{Result, clipped, error, fail};

use super::repository::{Repository, text};
use crate::os;

const MAX_LISTED: usize = 1000;
/// Besides those that only moved. Each costs two processes, to see whether it is a secret.
const MAX_SHOWN_FILES: usize = 50;
const COMMIT_FORMAT: &str = "--format=%H%x00%an%x00%at%x00%B";

#[derive(Serialize, JsonSchema)]
pub(crate) struct Status {
    /// Or the commit, if it is on none.
    branch: String,
    /// The first 1,000. Submodules are left out.
    files: Vec<FileStatus>,
    /// How many there are in all.
    file_count: usize,
}

#[derive(Serialize, JsonSchema)]
struct FileStatus {
    path: String,
    /// A letter for the index and one for the folder, or `??` if it is untracked. A rename is a `D` and an `A`.
    status: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Commit {
    /// The start of its hash.
    commit: String,
    /// The author's name.
    author: String,
    /// In RFC 3339.
    time: String,
    /// In a log, only its first line.
    message: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Shown {
    #[serde(flatten)]
    commit: Commit,
    /// Against its first parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    /// The file, if its `content` was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// Changed and not shown: secrets, and files after the first 50, which `path` can name.
    skipped: Vec<String>,
}

/// Lines in a row that one commit last changed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Blamed {
    #[serde(flatten)]
    commit: Commit,
    start_line: u64,
    text: String,
}

/// The repository that a workspace is in, as one call may see it.
pub(crate) struct GitHistory<'a> {
    repository: &'a Repository,
    reader: &'a Reader<'a>,
    /// From the repository's top to the workspace, with a slash after it unless it is empty.
    prefix: String,
}

fn commits(printed: &str) -> Vec<Commit> {
    printed.split('\0').collect::<Vec<_>>().as_chunks().0.iter().map(Commit::new).collect()
}

/// What is not UTF-8 shows as U+FFFD.
fn readable(printed: &str) -> String {
    os::name_from_text(printed).to_string_lossy().into_owned()
}

impl Commit {
    fn new([hash, author, seconds, message]: &[&str; 4]) -> Self {
        let time =
            UNIX_EPOCH + Duration::from_secs(seconds.parse::<u32>().unwrap_or_default().into());
        Self {
            commit: format!("{hash:.12}"),
            author: readable(author),
            time: humantime::format_rfc3339_seconds(time).to_string(),
            message: readable(message.trim_end()),
        }
    }

    fn brief(self) -> Self {
        Self { message: self.message.lines().next().unwrap_or_default().to_owned(), ..self }
    }
}

impl<'a> GitHistory<'a> {
    pub fn new(repository: &'a Repository, reader: &'a Reader<'a>) -> Result<Self> {
        if !repository.exists() {
            fail!(
                NotFound,
                "The workspace is in no git repository. workspace_history and workspace_diff need none."
            );
        }
        repository.check_records(&repository.top)?;
        let prefix = text(&repository.prefix);
        let prefix = if prefix.is_empty() { prefix } else { prefix + "/" };
        Ok(Self { repository, reader, prefix })
    }

    fn git(&self, parts: &[&[&str]]) -> Result<String> {
        self.repository.query(&parts.concat())
    }

    fn commit(&self, revision: &str) -> Result<String> {
        let wanted = format!("{}^{{commit}}", if revision.is_empty() { "HEAD" } else { revision });
        let found = self.git(&[&["rev-parse", "--verify", "--end-of-options", &wanted]]).ok();
        let found = found
            .map(|it| it.trim().to_owned())
            .filter(|it| it.bytes().all(|c| c.is_ascii_hexdigit()));
        found.ok_or_else(|| match revision {
            "" => error!(NotFound, "This branch has no commit yet. git_status lists its files."),
            _ => error!(NotFound, "`{}` is no commit here. Give a hash, a branch, a tag or one such as HEAD~2, and any file as `path`.", clipped(revision, 200)),
        })
    }

    /// As git knows a path of the workspace.
    fn pathspec(&self, given: &str) -> Result<String> {
        let path = format!("{}{}", self.prefix, self.reader.inside(given)?);
        Ok(if path.is_empty() { ".".to_owned() } else { path })
    }

    /// A path of git's as the workspace has it, unless it is hidden.
    fn visible<'p>(&self, path: &'p str) -> Option<&'p str> {
        let own = path.strip_prefix(&self.prefix)?;
        (self.reader.sight(own.trim_end_matches('/'), b"") != Sight::Hidden).then_some(own)
    }

    /// A file's text in a commit, if it may be shown.
    fn file(&self, commit: &str, given: &str) -> Result<String> {
        let own = self.reader.inside(given)?;
        let content = self.git(&[&["cat-file", "blob", &format!("{commit}:{}{own}", self.prefix)]]);
        let content = content.map_err(|cause| match cause.code {
            turnbox_gate::ErrorCode::TooLarge => cause,
            _ => error!(NotFound, "Commit {commit:.7} has no file `{}`. git_log with that `path` lists those that changed it.", clipped(given, 300)),
        })?;
        if self.reader.sight(&own, content.as_bytes()) != Sight::Open {
            fail!(
                PermissionDenied,
                "{own} is protected, and its history needs full access or a rule that allows reading it. Do without it."
            );
        }
        if content.contains('\0') || readable(&content) != content {
            fail!(BinaryFile, "{own} is not UTF-8 text in that commit. Get it with a command.");
        }
        Ok(content)
    }

    pub fn status(&self) -> Result<Status> {
        let options = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=all",
            "--untracked-files=all",
            "--",
        ];
        let listed = self.git(&[&options, &[&self.pathspec("")?]])?;
        let file = |entry: &str| {
            let (status, path) = entry.split_at_checked(3)?;
            Some(FileStatus {
                path: self.visible(path)?.to_owned(),
                status: status[..2].to_owned(),
            })
        };
        let mut files: Vec<_> = listed.split('\0').filter_map(file).collect();
        let file_count = files.len();
        files.truncate(MAX_LISTED);
        Ok(Status { branch: self.repository.head()?, files, file_count })
    }

    /// `revision` may be a range, as in `main..HEAD`.
    pub fn log(&self, revision: &str, path: &str, offset: u32, count: u32) -> Result<Vec<Commit>> {
        let range = match ["...", ".."]
            .iter()
            .find_map(|dots| Some((dots, revision.split_once(dots)?)))
        {
            Some((dots, (from, to))) => format!("{}{dots}{}", self.commit(from)?, self.commit(to)?),
            None => self.commit(revision)?,
        };
        let (skip, count, path) =
            (format!("--skip={offset}"), format!("-{count}"), self.pathspec(path)?);
        // With any path, git leaves out merges and empty commits.
        let within = if path == "." { &["--"][..] } else { &["--", &path] };
        let printed = self.git(&[&["log", "-z", COMMIT_FORMAT, &skip, &count, &range], within])?;
        Ok(commits(&printed).into_iter().map(Commit::brief).collect())
    }

    pub fn show(&self, revision: &str, path: &str, is_content: bool) -> Result<Shown> {
        let id = self.commit(revision)?;
        let commit = commits(&self.git(&[&["log", "-z", "-1", COMMIT_FORMAT, &id, "--"]])?).pop();
        let commit = commit.ok_or_else(|| {
            error!(Unavailable, "git did not describe commit {id}. Check that repository.")
        })?;
        if is_content {
            return Ok(Shown {
                commit,
                diff: None,
                text: Some(self.file(&id, path)?),
                skipped: Vec::new(),
            });
        }
        let show = [
            "show",
            "--format=",
            "--diff-merges=first-parent",
            "--no-ext-diff",
            "--no-textconv",
            &id,
        ];
        let listed = self.git(&[
            &show,
            &["--raw", "-z", "--no-abbrev", "--no-renames", "--", &self.pathspec(path)?],
        ])?;
        let (mut shown, mut skipped, mut edited) = (Vec::new(), Vec::new(), 0);
        for [about, path] in listed.split('\0').collect::<Vec<_>>().as_chunks().0 {
            let Some(own) = self.visible(path) else { continue };
            // Each side's mode, and then each side's hash.
            let sides: Vec<_> = about.trim().trim_start_matches(':').split(' ').collect();
            let is_open = |side: usize| {
                let content = match sides[side] {
                    "000000" | "160000" => Ok(String::new()),
                    _ => self.git(&[&["cat-file", "blob", sides[side + 2]]]),
                };
                content
                    .is_ok_and(|content| self.reader.sight(own, content.as_bytes()) == Sight::Open)
            };
            let has_twin = |side: usize| listed.matches(sides[side + 2]).nth(1).is_some();
            let is_moved = shown.len() < MAX_LISTED
                && match sides[..] {
                    ["000000", _, _, _, _] => has_twin(1),
                    [_, "000000", _, _, _] => has_twin(0),
                    _ => false,
                };
            edited += usize::from(!is_moved);
            match (is_moved || edited <= MAX_SHOWN_FILES)
                && sides.len() > 3
                && is_open(0)
                && is_open(1)
            {
                true => shown.push(*path),
                false => skipped.push(own.to_owned()),
            }
        }
        // A path also stands for a folder of that name, on the commit's other side.
        let is_folder = |path: &str| listed.contains(&format!("\0{path}/"));
        skipped.extend(
            shown
                .extract_if(.., |path| is_folder(path))
                .filter_map(|path| self.visible(path))
                .map(String::from),
        );
        let relative = format!("--relative={}", self.prefix);
        let diff = if shown.is_empty() {
            String::new()
        } else {
            self.git(&[&show, &["--find-renames", &relative, "--"], &shown])?
        };
        Ok(Shown { commit, diff: Some(readable(&diff)), text: None, skipped })
    }

    /// Gives the file's number of lines too.
    pub fn blame(
        &self,
        revision: &str,
        path: &str,
        start: u64,
        count: u64,
    ) -> Result<(Vec<Blamed>, u64)> {
        let id = self.commit(revision)?;
        let total = self.file(&id, path)?.lines().count() as u64;
        if start > total {
            return Ok((Vec::new(), total));
        }
        let lines = format!("-L{start},{}", total.min(start + count - 1));
        let printed = self.git(&[&[
            "blame",
            "--line-porcelain",
            "--no-textconv",
            &lines,
            &id,
            "--",
            &self.pathspec(path)?,
        ]])?;
        let (mut groups, mut head, mut number) = (Vec::<Blamed>::new(), Vec::new(), start);
        for line in printed.split_inclusive('\n') {
            let Some(text) = line.strip_prefix('\t') else {
                head.push(line.trim_end());
                continue;
            };
            let field =
                |name: &str| head.iter().find_map(|it| it.strip_prefix(name)).unwrap_or_default();
            let commit = Commit::new(&["", "author ", "author-time ", "summary "].map(field));
            match groups.last_mut().filter(|last| last.commit.commit == commit.commit) {
                Some(last) => last.text += text,
                None => groups.push(Blamed { commit, start_line: number, text: text.into() }),
            }
            head.clear();
            number += 1;
        }
        Ok((groups, total))
    }
}
