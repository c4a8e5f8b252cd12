//! Changes as a diff that `git apply` accepts. Like git, it says nothing of empty folders.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};
use turnbox_gate::{Result, fail, size};

use super::Workspace;
use super::draft::Draft;
use super::patch::binary;
use super::view::View;
use crate::store::git_format::{self as git, quote};
use crate::store::{Entry, Hash, State};

/// Past this, a file's diff is still right but no longer the shortest.
const TIME_PER_FILE: Duration = Duration::from_secs(1);

/// A file or a link, as git sees it.
struct Side {
    mode: u32,
    content: Vec<u8>,
}

impl Workspace {
    pub(super) fn diff_for_a_person(&self, draft: &Draft) -> String {
        const MAX_BYTES: usize = 8 << 20;
        let diff = match self.diff(draft) {
            Ok(diff) if diff.len() <= MAX_BYTES => return diff,
            diff => diff.unwrap_or_default(),
        };
        // An approval is of exactly this text, so that must tell one change from another.
        let states: Vec<_> =
            draft.iter().map(|it| (&it.entry.path, &it.entry.before, &it.entry.after)).collect();
        let digest = crate::store::hash(format!("{states:?}").as_bytes());
        let start = &diff[..diff.floor_char_boundary(MAX_BYTES)];
        format!("{start}\n(The change is too large to show whole. Its hash is {digest}.)")
    }

    pub(super) fn diff(&self, draft: &Draft) -> Result<String> {
        let (limit, disk) = (self.limits().call_bytes, View::of(&self.tree));
        let content = |entry: &Entry, is_after, _: &Hash| {
            if is_after { View { draft, ..disk } } else { disk }.read_entry(entry, limit)
        };
        render(&draft.entries(), content, Binary::Patched, limit)
    }
}

/// What a diff has for a file that is not text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binary {
    Patched,
    Named,
}

/// `content` gives an entry's file, before the change or after it.
pub(super) fn render(
    entries: &[Entry],
    content: impl Fn(&Entry, bool, &Hash) -> Result<Vec<u8>>,
    binary: Binary,
    limit: usize,
) -> Result<String> {
    let side = |entry, is_after, state: &State| {
        Result::Ok(match state {
            State::File { mode, sha256, .. } => Some(Side {
                mode: git::file_mode(mode.unwrap_or(0)),
                content: content(entry, is_after, sha256)?,
            }),
            State::Link { target } => {
                Some(Side { mode: git::LINK, content: target.clone().into_bytes() })
            }
            State::Absent | State::Folder { .. } => None,
        })
    };
    let renames = renames(entries);
    let renamed: HashSet<_> = renames.values().collect();

    let mut diff = String::new();
    for entry @ Entry { path, before, after } in
        entries.iter().filter(|entry| !renamed.contains(&entry.path.as_str()))
    {
        if let Some(old) = renames.get(path.as_str()) {
            let (heading, from, to) = (heading(old, path), quote(old), quote(path));
            let _ = write!(
                diff,
                "{heading}similarity index 100%\nrename from {from}\nrename to {to}\n"
            );
            continue;
        }
        match (side(entry, false, before)?, side(entry, true, after)?) {
            (Some(old), Some(new)) if (old.mode == git::LINK) != (new.mode == git::LINK) => {
                diff +=
                    &(file(path, Some(old), None, binary) + &file(path, None, Some(new), binary));
            }
            (None, None) => {}
            (old, new) => diff += &file(path, old, new, binary),
        }
        if diff.len() > limit {
            fail!(TooLarge, "The diff is over {}. Try it on fewer files.", size(limit));
        }
    }
    Ok(diff)
}

/// For each file that only moved, its old path by its new one.
fn renames(entries: &[Entry]) -> HashMap<&str, &str> {
    let key = |state: &State| Some((state.sha256()?.clone(), state.mode()));
    let mut gone = HashMap::<_, Vec<&str>>::new();
    for entry in entries.iter().rev().filter(|entry| entry.after.is_absent()) {
        gone.entry(key(&entry.before)).or_default().push(&entry.path);
    }
    let created =
        entries.iter().filter(|entry| entry.before.is_absent() && entry.after.sha256().is_some());
    created
        .filter_map(|entry| Some((entry.path.as_str(), gone.get_mut(&key(&entry.after))?.pop()?)))
        .collect()
}

fn heading(old: &str, new: &str) -> String {
    format!("diff --git {} {}\n", quote(&format!("a/{old}")), quote(&format!("b/{new}")))
}

fn file(path: &str, old: Option<Side>, new: Option<Side>, binary: Binary) -> String {
    let mut diff = heading(path, path);
    let mut same_mode = String::new();
    let _ = match (&old, &new) {
        (None, Some(new)) => writeln!(diff, "new file mode {:o}", new.mode),
        (Some(old), None) => writeln!(diff, "deleted file mode {:o}", old.mode),
        (Some(old), Some(new)) if old.mode != new.mode => {
            writeln!(diff, "old mode {:o}\nnew mode {:o}", old.mode, new.mode)
        }
        (Some(old), Some(new)) if old.content != new.content => {
            write!(same_mode, " {:o}", old.mode)
        }
        // Only permissions that git does not record have changed.
        _ => return String::new(),
    };
    let [before, after] =
        [&old, &new].map(|side| side.as_ref().map_or(&[][..], |side| &side.content));
    if before == after {
        return diff;
    }

    let hashes = [&old, &new]
        .map(|side| side.as_ref().map_or("0".repeat(40), |side| git::hash(&side.content)));
    let [as_text, to_text] =
        [before, after].map(|bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')));
    let (Some(before), Some(after)) = (as_text, to_text) else {
        if binary == Binary::Named {
            return diff + "Binary files differ\n";
        }
        let ([old, new], literal) = (hashes, binary::literal(after));
        return format!("{diff}index {old}..{new}{same_mode}\nGIT binary patch\n{literal}");
    };
    let name = |side: &Option<Side>, prefix| match side {
        // The tab tells `patch` where a name with spaces ends.
        Some(_) => quote(&format!("{prefix}/{path}")) + if path.contains(' ') { "\t" } else { "" },
        None => "/dev/null".to_owned(),
    };
    let _ = writeln!(diff, "index {:.7}..{:.7}{same_mode}", hashes[0], hashes[1]);
    let _ = writeln!(diff, "--- {}\n+++ {}", name(&old, "a"), name(&new, "b"));
    diff + &hunks(before, after)
}

/// Lines end only at a line feed, as they do for git.
fn hunks(before: &str, after: &str) -> String {
    let [before, after] =
        [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let compared = TextDiff::configure().timeout(TIME_PER_FILE).diff_slices(&before, &after);
    let (mut text, mut shift) = (String::new(), 0);
    for group in compared.grouped_ops(3) {
        let changes: Vec<_> =
            group.iter().flat_map(|operation| compared.iter_changes(operation)).collect();
        let count =
            |other: ChangeTag| changes.iter().filter(|change| change.tag() != other).count();
        let (old, new) = (count(ChangeTag::Insert), count(ChangeTag::Delete));
        let start = changes.iter().find_map(|change| change.old_index()).unwrap_or(0);
        let range = |start: usize, count| format!("{},{count}", start + usize::from(count > 0));
        let new_start = start.saturating_add_signed(shift);
        let _ = writeln!(text, "@@ -{} +{} @@", range(start, old), range(new_start, new));
        shift += new as isize - old as isize;
        for change in changes {
            let ending = if change.value().ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            let _ = write!(text, "{}{}{ending}", change.tag(), change.value());
        }
    }
    text
}
