//! Paths inside a tree: parts joined by `/`, with no `.` or `..`. The root is the empty string.

pub(super) fn join(folder: &str, name: &str) -> String {
    match (folder, name) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

/// The folder that holds `path`, and its name there.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(super) fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// The folders between the root and `path`, outermost first.
pub(super) fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// The rest of `path`, if it is `folder` or lies under it.
pub(super) fn under<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The spelling shared by all those that some file system takes for the same path: macOS and
/// Windows ignore case, HFS+ some invisible characters, and Windows trailing dots and spaces.
pub(super) fn folded(path: &str) -> String {
    let is_ignored = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let visible = path.replace(is_ignored, "").to_uppercase().to_lowercase();
    visible.split('/').map(|part| part.trim_end_matches(['.', ' '])).collect::<Vec<_>>().join("/")
}

/// Whether any part of `path` is a `.git`, under any of its spellings.
pub(super) fn has_git_part(path: &str) -> bool {
    let path = folded(path);
    // Windows adds a short name, the backslash as a separator, and streams after a colon.
    path.split(['/', '\\', ':']).any(|part| part == ".git" || part == "git~1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_is_known_by_every_spelling() {
        for path in
            [".git", "a/.GIT/x", ".git./x", ".git /x", ".g\u{200c}it/x", "GIT~1/x", ".git::$I/x"]
        {
            assert!(has_git_part(path), "{path}");
        }
        for path in [".github/x", ".gitignore", "a.git/x", "git/x"] {
            assert!(!has_git_part(path), "{path}");
        }
    }

    #[test]
    fn a_longer_name_is_not_under_a_shorter() {
        assert_eq!(under("ab/c", "a"), None);
        assert_eq!(under("a/b/c", "a"), Some("b/c"));
        assert_eq!(under("a", "a"), Some(""));
        assert_eq!(under("a", ""), Some("a"));
    }
}
