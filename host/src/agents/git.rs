//! Runs git on the user's repository, without the repository's configuration.
//!
//! That file can name hooks, filters and helpers, each release of git adds more, and a sandboxed
//! command can write it. So git is given a folder of ours as `GIT_COMMON_DIR`, which links to the
//! objects and the branches, and has only the settings that describe the data.

#![allow(
    clippy::disallowed_methods,
    reason = "a repository reaches above the workspace, and only git reads it"
)]

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use turnbox_core::store::unusable;
use turnbox_core::workspace::{common_folder, git_folder};
use turnbox_gate::{Error, Result, clipped, error, fail, size};

use super::repository::text;
use super::submodules::Submodule;
use crate::os::{self, Confinement, Launch};
use crate::store::Scratch;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const QUERY_TIME: Duration = Duration::from_secs(60);
const MAX_QUERY_BYTES: usize = 8 << 20;
/// Before it, a checkout could be made to write through a link (CVE-2021-21300).
const OLDEST: [u32; 2] = [2, 31];
const LINKED_FOLDERS: [&str; 5] = ["logs", "objects", "refs", "reftable", "worktrees"];
/// No command that is run here changes these.
const LINKED_FILES: [&str; 2] = ["packed-refs", "shallow"];
const KEPT_SETTINGS: &str = "^(extensions\\.(objectformat|refstorage)|core\\.(autocrlf|eol|filemode|\
    ignorecase|precomposeunicode|repositoryformatversion|sharedrepository|symlinks))$";

pub(super) struct Git {
    program: PathBuf,
    /// The repository's own folder, which its worktrees share.
    common: PathBuf,
    stand_in: Scratch,
}

/// Who a change is made for.
pub(super) struct Author {
    pub agent: String,
    /// Whether its commands are in the `native` sandbox. They can put links in the repository's
    /// records, so git must not be able to write where they cannot.
    pub is_confined: bool,
}

/// Judges what `git --version` printed.
pub(crate) fn check_git_version(printed: &str) -> Result<(), String> {
    let numbers = printed.trim().trim_start_matches("git version ").split('.');
    if numbers.map(|number| number.parse().unwrap_or(0)).ge(OLDEST) {
        return Ok(());
    }
    Err(format!("{} is too old to be safe", clipped(printed.trim(), 100)))
}

impl Git {
    /// For the checkout whose top is `top`.
    pub fn new(top: &Path, scratch: &Path) -> Result<Self> {
        let program = os::find_program_outside("git", top).ok_or_else(|| {
            error!(Unavailable, "git is not on PATH, outside the workspace. Install it.")
        })?;
        let common = os::canonical(common_folder(top)).map_err(|why| failed(top, why))?;
        let git = Self { program, common, stand_in: Scratch::new(scratch, "git")? };
        let version = git.launch(&["--version"], &[]);
        version.and_then(|version| check_git_version(&version)).map_err(|why| {
            let [major, minor] = OLDEST;
            error!(Unavailable, "{why}. Install git {major}.{minor} or later.")
        })?;
        git.stand_in.put("config", &git.settings())?;
        git.link().map_err(|cause| unusable(&git.stand_in.path, &cause))?;
        Ok(git)
    }

    fn settings(&self) -> String {
        let setting = |(key, value): (String, String)| {
            let (section, name) = key.split_once('.')?;
            let is_word = value.chars().all(|c| c.is_ascii_alphanumeric());
            is_word.then(|| format!("[{section}]\n{name} = {value}\n"))
        };
        let settings = self.read(&self.common.join("config"), KEPT_SETTINGS);
        settings.into_iter().filter_map(setting).collect()
    }

    fn link(&self) -> io::Result<()> {
        let (real, ours) = (&self.common, &self.stand_in.path);
        LINKED_FOLDERS.iter().try_for_each(|it| os::link_folder(real.join(it), ours.join(it)))?;
        LINKED_FILES.iter().try_for_each(|it| os::link_file(real.join(it), ours.join(it)))
    }

    /// Those that a checkout's `.gitmodules` names.
    pub fn submodules(&self, checkout: &Path) -> Vec<Submodule> {
        let submodule = |(key, path): (String, String)| {
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned();
            Some(Submodule { name, path })
        };
        let paths = self.read(&checkout.join(".gitmodules"), r"\.path$");
        paths.into_iter().filter_map(submodule).collect()
    }

    pub fn origin(&self) -> Option<String> {
        Some(self.read(&self.common.join("config"), r"^remote\.origin\.url$").pop()?.1)
    }

    pub fn objects(&self) -> PathBuf {
        self.common.join("objects")
    }

    /// The settings in one file whose keys match.
    fn read(&self, file: &Path, keys: &str) -> Vec<(String, String)> {
        let list = ["config", "-z", "--no-includes", "--file", &text(file), "--get-regexp", keys];
        // A pipe would never end.
        let listed =
            file.is_file().then(|| self.launch(&list, &[]).ok()).flatten().unwrap_or_default();
        // A long list is cut short, perhaps in the middle of a name.
        let whole = listed.rsplit_once('\0').unwrap_or_default().0;
        let each = whole.split('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        each.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    /// Runs git for `checkout`, from outside it.
    pub fn run(&self, checkout: &Path, arguments: &[&str]) -> Result<String> {
        let printed = self.launch(arguments, &self.places(checkout));
        printed.map_err(|why| failed(checkout, why))
    }

    /// Likewise, for a command that changes nothing. Its paths are no patterns, and its output is exact.
    pub fn query(&self, checkout: &Path, arguments: &[&str]) -> Result<String> {
        let excluded = format!("core.excludesFile={}", text(self.common.join("info/exclude")));
        let options = [
            "--no-optional-locks",
            "--literal-pathspecs",
            "-c",
            "core.quotePath=false",
            "-c",
            &excluded,
        ];
        let launch = self.prepared(&[&options, arguments].concat(), &self.places(checkout));
        let printed = os::run_bare_up_to(&launch, QUERY_TIME, MAX_QUERY_BYTES + 1)
            .map_err(|why| failed(checkout, why))?;
        if printed.len() > MAX_QUERY_BYTES {
            fail!(
                TooLarge,
                "git's answer is over {}. Narrow it with `path`.",
                size(MAX_QUERY_BYTES)
            );
        }
        Ok(printed)
    }

    /// Likewise, for a command that commits or merges.
    pub fn change(&self, checkout: &Path, author: &Author, arguments: &[&str]) -> Result<()> {
        let name = &author.agent;
        let settings = [
            format!("user.name={name}"),
            format!("user.email={name}@turnbox.invalid"),
            "gc.auto=0".to_owned(),
            "maintenance.auto=false".to_owned(),
            "diff.ignoreSubmodules=dirty".to_owned(),
        ];
        let options = settings.iter().flat_map(|setting| ["-c", setting]);
        let arguments: Vec<_> = options.chain(arguments.iter().copied()).collect();
        let mut launch = self.prepared(&arguments, &self.places(checkout));
        if author.is_confined {
            let level = os::process::confinement_level().map_err(|why| failed(checkout, why))?;
            let writable = [checkout, &self.common, &self.stand_in.path].map(text).into();
            let (hidden, readable, has_network, pipes, covers) = Default::default();
            launch.confinement = Some(Box::new(Confinement {
                hidden,
                readable,
                writable,
                has_network,
                level,
                pipes,
                covers,
            }));
        }
        os::run_bare(&launch, TIME_LIMIT).map(drop).map_err(|why| failed(checkout, why))
    }

    /// The ref that a checkout is on, given the folder of its records.
    pub fn branch_in(&self, records: &Path) -> Option<String> {
        let places = [("GIT_DIR", text(records)), ("GIT_COMMON_DIR", text(&self.stand_in.path))];
        self.launch(&["symbolic-ref", "--quiet", "HEAD"], &places).ok()
    }

    fn places(&self, checkout: &Path) -> [(&'static str, String); 4] {
        [
            // A git that outlives the host may outlive the stand-in too.
            ("GIT_OBJECT_DIRECTORY", text(self.objects())),
            ("GIT_DIR", text(checkout.join(".git"))),
            ("GIT_COMMON_DIR", text(&self.stand_in.path)),
            ("GIT_WORK_TREE", text(checkout)),
        ]
    }

    /// `rest` is what follows `git worktree add` and its options.
    pub fn add_worktree(&self, top: &Path, path: &Path, rest: &[&str]) -> Result<()> {
        let worktrees = self.common.join("worktrees");
        fs::create_dir_all(&worktrees).map_err(|why| failed(top, why))?;
        // Forced, since git remembers a worktree whose folder has been deleted.
        self.run(top, &[&["worktree", "add", "--force", "--no-checkout"], rest].concat())?;
        // git may have named its records by way of the stand-in.
        let repoint = || {
            let records = os::canonical(git_folder(path))?;
            let line = [b"gitdir: ", records.as_os_str().as_encoded_bytes(), b"\n"];
            fs::write(path.join(".git"), line.concat())
        };
        repoint().map_err(|why| failed(path, why))
    }

    fn launch(&self, arguments: &[&str], places: &[(&str, String)]) -> Result<String, String> {
        os::run_bare(&self.prepared(arguments, places), TIME_LIMIT)
            .map(|output| output.trim_end().to_owned())
    }

    fn prepared(&self, arguments: &[&str], places: &[(&str, String)]) -> Launch {
        // With no `HOME`, the user's own settings are not read either.
        let fixed = [("GIT_DIR", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C")];
        let environment =
            fixed.into_iter().chain(places.iter().map(|(name, value)| (*name, &**value)));
        let mut launch =
            Launch::new(&self.program, arguments, os::neutral_folder(), os::Piped::STOP);
        launch.environment.extend(environment.map(|(name, value)| (name.into(), value.into())));
        launch
    }
}

pub(super) fn failed(checkout: &Path, why: impl ToString) -> Error {
    error!(
        Unavailable,
        "git failed in {}: {}. Check that repository.",
        text(checkout),
        clipped(&why.to_string(), 500)
    )
}
