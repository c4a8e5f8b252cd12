//! What a project's files tell of it. Nothing in it is run, and no text of its own reaches a command rule.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::Path;

use turnbox_core::workspace::{Tracked, is_skipped_folder};
use turnbox_gate::protected::{SAMPLE_BYTES, has_secret_content, has_secret_name};
use turnbox_gate::{PathUse, Rule};

const MAX_FILES: usize = 50_000;
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// The names of the scripts and targets that only check or build.
const CHORES: [&str; 6] = ["build", "check", "lint", "test", "typecheck", "type-check"];

/// A file that shows a toolchain, and that toolchain's commands.
const TOOLCHAINS: [(&str, &[&str]); 6] = [
    ("Cargo.toml", &["cargo build", "cargo check", "cargo clippy", "cargo fmt", "cargo test"]),
    ("go.mod", &["go build", "go test", "go vet"]),
    ("pom.xml", &["mvn compile", "mvn test"]),
    ("gradlew", &["./gradlew build", "./gradlew test"]),
    ("CMakeLists.txt", &["cmake --build", "ctest"]),
    ("Package.swift", &["swift build", "swift test"]),
];

/// Secrets besides those that are protected with no rule.
fn holds_credentials(name: &str) -> bool {
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    ["tfstate", "tfvars"].contains(&ending)
        || (["credentials", "secrets"].contains(&stem)
            && ["json", "toml", "yaml", "yml"].contains(&ending))
}

fn start_of(path: &Path, most: u64) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut start));
    }
    start
}

/// Rules for a project's secret files.
#[derive(Default)]
pub struct Secrets {
    pub untracked: BTreeSet<String>,
    pub tracked: BTreeSet<String>,
    /// Whether every file was looked at.
    pub is_whole: bool,
}

pub fn secrets(root: &Path) -> Secrets {
    let (mut found, tracked) = (Secrets::default(), Tracked::under(root));
    let (mut folders, mut count) = (vec![String::new()], 0);
    while let Some(folder) = folders.pop().filter(|_| count < MAX_FILES) {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = format!("{folder}{name}");
            count += 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_skipped =
                    is_skipped_folder(&name, |marker| entry.path().join(marker).exists());
                folders.extend((!is_skipped).then(|| path + "/"));
            } else if has_secret_name(&path)
                || holds_credentials(&name)
                || has_secret_content(&path, &start_of(&entry.path(), SAMPLE_BYTES))
            {
                let rules =
                    if tracked.has(&path) { &mut found.tracked } else { &mut found.untracked };
                rules.extend(Rule::for_path(PathUse::Read, &path).map(|rule| rule.to_string()));
            }
        }
    }
    Secrets { is_whole: count < MAX_FILES, ..found }
}

/// Rules for its tests, its checks and its build.
pub fn commands(root: &Path) -> BTreeSet<String> {
    let has = |name: &str| root.join(name).exists();
    let text = |name| {
        String::from_utf8_lossy(&start_of(&root.join(name), MAX_MANIFEST_BYTES)).into_owned()
    };
    let known = TOOLCHAINS.iter().filter(|(sign, _)| has(sign)).flat_map(|(_, commands)| *commands);
    let mut commands: Vec<String> = known.map(|&command| command.into()).collect();

    let managers = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];
    let manager = managers.iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, manager)| manager);
    let package: serde_json::Value =
        serde_json::from_str(text("package.json").trim_start_matches('\u{feff}'))
            .unwrap_or_default();
    for chore in CHORES.iter().filter(|&&chore| package["scripts"][chore].is_string()) {
        commands.push(format!("{manager} run {chore}"));
        commands.extend((*chore == "test").then(|| format!("{manager} test")));
    }

    let python =
        ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"]
            .map(text)
            .concat();
    let runners = [("uv.lock", "uv run "), ("poetry.lock", "poetry run ")];
    let runner = runners.iter().find(|(lock, _)| has(lock)).map_or("", |(_, runner)| runner);
    if python.contains("pytest") || has("pytest.ini") || has("conftest.py") {
        commands.extend(["pytest", "python -m pytest"].map(|command| format!("{runner}{command}")));
    }
    let checkers = [("ruff", "ruff check"), ("mypy", "mypy")]
        .into_iter()
        .filter(|(name, _)| python.contains(name));
    commands.extend(checkers.map(|(_, command)| format!("{runner}{command}")));

    let mut rules: BTreeSet<_> =
        commands.iter().map(|command| format!("command({command} *)")).collect();
    // With further words, make would run any other target too.
    let makefile = text("Makefile");
    let targets = CHORES
        .iter()
        .filter(|chore| makefile.lines().any(|line| line.starts_with(&format!("{chore}:"))));
    rules.extend(targets.map(|chore| format!("command(make {chore})")));
    // With further words these would show any file.
    let filters = ["head -*", "tail -*"].into_iter().filter(|_| !rules.is_empty());
    let status = ["git status", "git status --short"].into_iter().filter(|_| has(".git"));
    let exact: Vec<_> =
        filters.chain(status).map(|command| format!("command({command})")).collect();
    rules.into_iter().chain(exact).collect()
}
