//! Paths inside a tree: parts joined by `/`, with no `.` or `..`. The root is the empty string.

pub(super) use turnbox_gate::protected::folded;

pub(crate) fn join(folder: &str, name: &str) -> String {
    match (folder, name) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

/// The folder that holds `path`, and its name there.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(super) fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// The folders between the root and `path`, outermost first.
pub(crate) fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// The rest of `path`, if it is `folder` or lies under it.
pub(crate) fn under<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_is_not_under_a_shorter() {
        assert_eq!(under("ab/c", "a"), None);
        assert_eq!(under("a/b/c", "a"), Some("b/c"));
        assert_eq!(under("a", "a"), Some(""));
        assert_eq!(under("a", ""), Some("a"));
    }
}
