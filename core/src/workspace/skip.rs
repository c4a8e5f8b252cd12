//! The folders that a glob or a search passes over unless it names them, and a checkpoint always.

/// Version control, installed dependencies, caches and virtual environments.
const NAMES: [&str; 26] = [
    ".bzr",
    ".cache",
    ".git",
    ".gradle",
    ".hg",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".svn",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".zig-cache",
    "__pycache__",
    "__pypackages__",
    "bower_components",
    "jspm_packages",
    "node_modules",
];

/// A folder that holds one of these is a cache or a virtual environment, whatever its name.
const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

/// Names that people also use for their own files, and what shows that a tool made the folder.
const AMBIGUOUS: [(&str, &[&str]); 2] = [
    ("target", &[".rustc_info.json", "maven-status", "streams", "test-classes"]),
    ("vendor", &["modules.txt", "autoload.php", "bundle"]),
];

pub(super) fn by_name(name: &str) -> bool {
    NAMES.contains(&name)
}

pub(super) fn by_content(name: &str, has: impl Fn(&str) -> bool) -> bool {
    let signs =
        AMBIGUOUS.iter().filter(|(ambiguous, _)| *ambiguous == name).flat_map(|(_, signs)| *signs);
    MARKERS.iter().chain(signs).any(|marker| has(marker))
}

/// `has` says whether the folder holds something of a name.
pub fn is_skipped_folder(name: &str, has: impl Fn(&str) -> bool) -> bool {
    by_name(name) || by_content(name, has)
}
