//! The steps in git by which a worktree's commits reach its base branch. Each can be taken again after a kill.

#![allow(clippy::disallowed_methods, reason = "a repository reaches above the workspace")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use turnbox_core::workspace::{common_folder, git_folder, is_skipped_folder, worktree_of};
use turnbox_gate::protected::has_secret_name;
use turnbox_gate::{Result, clipped, fail};

use super::git::{Author, Git};
use super::repository::text;
use crate::os;

/// What git keeps in a checkout's records while one of these is half done. A merge is not among them.
const UNFINISHED: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];
/// How many paths are given to git at once.
const BATCH: usize = 200;

pub(super) struct Merger {
    pub git: Git,
    pub author: Author,
    /// The tops of the shared checkout, and of the agent's.
    pub shared: PathBuf,
    pub worktree: PathBuf,
    pub base: String,
}

/// A path that differs between two commits.
pub(super) struct Changed {
    pub path: String,
    pub is_link: bool,
    is_new: bool,
    is_submodule: bool,
}

/// What a checkout has that its commit does not.
#[derive(Default)]
struct Uncommitted {
    tracked: Vec<String>,
    untracked: Vec<String>,
}

/// The first few, for a message.
fn listed<S: AsRef<str>>(paths: &[S]) -> String {
    const MOST: usize = 20;
    let named: Vec<_> = paths.iter().take(MOST).map(|path| clipped(path.as_ref(), 200)).collect();
    let more = (paths.len() > MOST).then(|| format!(" and {} more", paths.len() - MOST));
    named.join(", ") + &more.unwrap_or_default()
}

fn unfinished(checkout: &Path) -> Option<&'static str> {
    UNFINISHED.iter().find(|(name, _)| git_folder(checkout).join(name).exists()).map(|it| it.1)
}

fn is_merging(checkout: &Path) -> bool {
    git_folder(checkout).join("MERGE_HEAD").exists()
}

impl Merger {
    fn base_ref(&self) -> String {
        format!("refs/heads/{}", self.base)
    }

    fn is_on_base(&self, records: &Path) -> bool {
        self.git.branch_in(records).is_some_and(|branch| branch == self.base_ref())
    }

    fn fields(&self, checkout: &Path, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.git.query(checkout, arguments)?.split_terminator('\0').map(Into::into).collect())
    }

    pub fn base_commit(&self) -> Result<String> {
        match self.git.run(&self.shared, &["rev-parse", "--verify", &self.base_ref()]) {
            Ok(commit) => Ok(commit),
            Err(_) => fail!(
                NotFound,
                "The base {} is no branch: it has been deleted, or the repository was on none. The operator can make it, or merge by hand.",
                self.base
            ),
        }
    }

    pub fn head(&self) -> Result<String> {
        self.git.run(&self.worktree, &["rev-parse", "--verify", "HEAD"])
    }

    /// A command in the worktree can make its `.git` lead anywhere.
    pub fn check_worktree(&self) -> Result<()> {
        let real = |path: PathBuf| os::canonical(path).ok();
        let (common, own) = (real(common_folder(&self.shared)), real(git_folder(&self.worktree)));
        let is_ours = own.as_deref().and_then(Path::parent)
            == common.as_ref().map(|it| it.join("worktrees")).as_deref()
            && own.as_deref().and_then(worktree_of).and_then(real)
                == real(self.worktree.join(".git"));
        if common.is_none() || !is_ours || real(common_folder(&self.worktree)) != common {
            fail!(
                Conflict,
                "The worktree's `.git` no longer leads to its records. The operator can run `git worktree repair`."
            );
        }
        if let Some(what) = unfinished(&self.worktree) {
            fail!(Conflict, "A {what} is under way in the worktree. Finish or abort it first.");
        }
        if self.is_on_base(&git_folder(&self.worktree)) {
            fail!(
                Conflict,
                "The worktree is on {} itself. Switch it to a branch of its own.",
                self.base
            );
        }
        Ok(())
    }

    fn uncommitted(&self, checkout: &Path) -> Result<Uncommitted> {
        // To see into a submodule, git would run itself there, with that one's configuration.
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "-uall"];
        let mut found = Uncommitted::default();
        for entry in self.fields(checkout, &status)? {
            let (state, path) = entry.split_at_checked(3).unwrap_or_default();
            if state == "?? " { &mut found.untracked } else { &mut found.tracked }
                .push(path.to_owned());
        }
        Ok(found)
    }

    /// Without its configuration git would commit what git-crypt hides, or check out Git LFS's pointers.
    fn check_filters(&self, paths: &[&str]) -> Result<()> {
        for batch in paths.chunks(BATCH) {
            let answers = self
                .fields(&self.worktree, &[&["check-attr", "-z", "filter", "--"], batch].concat())?;
            let is_filtered = |it: &&[String]| !matches!(&*it[2], "unspecified" | "unset");
            if let Some([path, _, filter]) = answers.chunks_exact(3).find(is_filtered) {
                fail!(
                    Conflict,
                    "{path} needs git's filter `{filter}`, and turnbox runs none. The operator can commit and merge this work with git."
                );
            }
        }
        Ok(())
    }

    /// The cache, or the folder of installed packages, that a path is in.
    fn cache_around<'p>(&self, path: &'p str) -> Option<&'p str> {
        path.match_indices('/').map(|(at, _)| &path[..at]).find(|folder| {
            let has =
                |name: &str| self.worktree.join(os::name_from_text(folder)).join(name).exists();
            is_skipped_folder(folder.rsplit('/').next().unwrap_or_default(), has)
        })
    }

    /// Commits what the worktree has, which ends any merge there. That takes a `message`. Gives the caches that it left out.
    pub fn commit(&self, message: Option<&str>, kept: &[String]) -> Result<Vec<String>> {
        let Uncommitted { tracked, mut untracked } = self.uncommitted(&self.worktree)?;
        let mut caches = BTreeSet::new();
        untracked.retain(|path| {
            self.cache_around(path).map(|cache| caches.insert(cache.to_owned())).is_none()
        });
        let caches = caches.into_iter().take(BATCH).collect();
        let paths: Vec<_> = tracked.iter().chain(&untracked).map(String::as_str).collect();
        if is_merging(&self.worktree) {
            self.check_resolved(kept)?;
        } else if paths.is_empty() {
            return Ok(caches);
        }
        let Some(message) = message else {
            let what = match is_merging(&self.worktree) {
                true => "a merge that is not committed".to_owned(),
                false => format!("changes that are not committed: {}", listed(&paths)),
            };
            let or_else = if untracked.is_empty() {
                ""
            } else {
                ", after naming what does not belong in .gitignore"
            };
            fail!(
                Conflict,
                "The worktree has {what}. Give a `message` to commit all of that{or_else}."
            );
        };
        if let Some(secret) = untracked.iter().find(|path| has_secret_name(path)) {
            fail!(
                Conflict,
                "{secret} is named like a secret, so nothing was committed. Name it in .gitignore, or remove it."
            );
        }
        let is_repository =
            |path: &&&str| self.worktree.join(os::name_from_text(path)).join(".git").exists();
        if let Some(inner) = paths.iter().find(is_repository) {
            fail!(
                Conflict,
                "{inner} is a repository of its own, so nothing was committed. Commit it with git, or name it in .gitignore."
            );
        }
        self.check_filters(&paths)?;
        for batch in paths.chunks(BATCH) {
            self.change(
                &self.worktree,
                &[&["update-index", "--add", "--remove", "--replace", "--"], batch].concat(),
            )?;
        }
        self.change(&self.worktree, &["commit", "--quiet", "--allow-empty", "--message", message])
            .map(|()| caches)
    }

    fn unmerged(&self) -> Result<Vec<String>> {
        self.fields(
            &self.worktree,
            &["diff", "-z", "--name-only", "--ignore-submodules=all", "--diff-filter=U"],
        )
    }

    /// Refuses a file that has conflict markers which neither side of the merge had, and one whose conflict has only been left as it was.
    fn check_resolved(&self, kept: &[String]) -> Result<()> {
        let changed = self.fields(
            &self.worktree,
            &["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", "HEAD", "--"],
        )?;
        let mut untouched = self.unmerged()?;
        untouched.retain(|path| !changed.contains(path) && !kept.contains(path));
        if !untouched.is_empty() {
            fail!(
                Conflict,
                "The worktree has only its own version of {}, which would undo what {} did there. Merge that in, or name each in `keep_mine`.",
                listed(&untouched),
                self.base
            );
        }
        let marked = |side| {
            let markers = "-G^(<<<<<<<|>>>>>>>) ";
            self.fields(
                &self.worktree,
                &["diff", "-z", "--name-only", "--ignore-submodules=all", markers, side, "--"],
            )
        };
        let (mut ours, theirs) = (marked("HEAD")?, marked("MERGE_HEAD")?);
        ours.retain(|path| theirs.contains(path));
        if !ours.is_empty() {
            fail!(
                Conflict,
                "The worktree still has conflict markers in {}. Resolve them, and integrate again with a `message`.",
                listed(&ours)
            );
        }
        Ok(())
    }

    /// A conflict is left in the worktree.
    pub fn merge(&self, commit: &str) -> Result<()> {
        let message = format!("Merge branch '{}'", self.base);
        let merge = ["merge", "--quiet", "--no-overwrite-ignore", "--message", &message, commit];
        let Err(failure) = self.change(&self.worktree, &merge) else { return Ok(()) };
        match &self.unmerged()?[..] {
            [] => Err(failure),
            paths => fail!(
                Conflict,
                "Merging {} into the worktree left conflicts there, in {}. Resolve them, and integrate again with a `message`. A file with no markers was deleted on one side, or is binary.",
                self.base,
                listed(paths)
            ),
        }
    }

    pub fn changes(&self, old: &str, new: &str) -> Result<Vec<Changed>> {
        let fields =
            self.fields(&self.worktree, &["diff-tree", "-r", "-z", "--no-renames", old, new])?;
        let changed = |pair: &[String]| {
            let modes: Vec<_> = pair[0].trim_start_matches(':').split(' ').take(2).collect();
            let (is_link, is_submodule) = (modes.contains(&"120000"), modes.contains(&"160000"));
            Changed { path: pair[1].clone(), is_link, is_submodule, is_new: modes[0] == "000000" }
        };
        Ok(fields.chunks_exact(2).map(changed).collect())
    }

    /// Whether the shared checkout is on the base, and so must follow it. No other may be.
    fn is_checked_out(&self) -> Result<bool> {
        let (own, common) = (git_folder(&self.shared), common_folder(&self.shared));
        let is_on_base = self.is_on_base(&own);
        if let Some(what) =
            unfinished(&self.shared).or((is_on_base && is_merging(&self.shared)).then_some("merge"))
        {
            fail!(
                Conflict,
                "The operator has a {what} under way in {}. Integrate again when that is over.",
                text(&self.shared)
            );
        }
        let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut others = linked.map(|entry| entry.path()).chain([common.clone()]);
        if !is_on_base && others.any(|records| self.is_on_base(&records)) {
            fail!(
                Conflict,
                "{} is checked out in another worktree than {}. The operator can merge there.",
                self.base,
                text(&self.shared)
            );
        }
        Ok(is_on_base)
    }

    /// Says early what would keep the base from advancing, before any time is spent on tests.
    pub fn check_way(&self, changes: &[Changed]) -> Result<()> {
        if let Some(Changed { path, .. }) = changes.iter().find(|it| it.is_submodule) {
            fail!(
                Conflict,
                "The branch moves the submodule {path}, whose new commits may be in the worktree alone. The operator can merge it with git."
            );
        }
        if !self.is_checked_out()? {
            return Ok(());
        }
        let Uncommitted { tracked, untracked } = self.uncommitted(&self.shared)?;
        let own: BTreeSet<_> = tracked.iter().chain(&untracked).collect();
        // An ignored file, such as a local setting, is the operator's work too.
        let is_there = |path: &str| {
            self.shared
                .join(os::name_from_text(path))
                .symlink_metadata()
                .is_ok_and(|it| !it.is_dir())
        };
        let in_the_way =
            changes.iter().filter(|it| own.contains(&it.path) || (it.is_new && is_there(&it.path)));
        match &in_the_way.map(|it| &it.path).collect::<Vec<_>>()[..] {
            [] => self.check_filters(&changes.iter().map(|it| &*it.path).collect::<Vec<_>>()),
            paths => fail!(
                Conflict,
                "The operator has uncommitted work on {} in {}, and the branch changes that too. It can be integrated once that is committed or stashed.",
                listed(paths),
                text(&self.shared)
            ),
        }
    }

    /// Fails unless the worktree is still just the commit that was tested.
    pub fn check_unchanged(&self, tested: &str) -> Result<()> {
        let changed = self.uncommitted(&self.worktree)?.tracked;
        if !changed.is_empty() || self.head()? != tested {
            let what = if changed.is_empty() { "its commit".to_owned() } else { listed(&changed) };
            fail!(
                Conflict,
                "The worktree changed while it was being tested ({what}). Integrate again, with a `message` to commit that."
            );
        }
        Ok(())
    }

    /// False if the base is no longer at `old`. This is one process, which ends its work even if the host is killed.
    pub fn advance(&self, old: &str, new: &str, changes: &[Changed]) -> Result<bool> {
        let is_checked_out = self.is_checked_out()?;
        if self.base_commit()? != old {
            return Ok(false);
        }
        let advanced = match is_checked_out {
            true => self.change(
                &self.shared,
                &["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", new],
            ),
            false => self.change(
                &self.shared,
                &["update-ref", "-m", "integrate", &self.base_ref(), new, old],
            ),
        };
        match advanced {
            Err(_) if self.base_commit()? != old => Ok(false),
            Err(failure) => self.check_way(changes).and(Err(failure)),
            Ok(()) => Ok(true),
        }
    }

    fn change(&self, checkout: &Path, arguments: &[&str]) -> Result<()> {
        self.git.change(checkout, &self.author, arguments)
    }
}
