//! What is dangerous in one command, given as its words.

use super::words::resolved;
use super::wrappers::program;
use super::{Danger, Place};

const DISKS: [&str; 13] = [
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper", "block",
    "root",
];

pub fn downloads(words: &[String]) -> bool {
    ["curl", "wget", "fetch", "http", "https", "xh", "aria2c"].contains(&program(words))
}

pub fn check(words: &[String], place: Place<'_>) -> Result<(), Danger> {
    let arguments = || words.iter().skip(1).map(String::as_str);
    let (is_dangerous, danger) = match program(words) {
        "rm" => {
            let is_recursive = arguments().take_while(|word| *word != "--").any(|word| match word
                .strip_prefix("--")
            {
                Some(name) => "recursive".starts_with(name),
                None => word.starts_with('-') && word.contains(['r', 'R']),
            });
            let mut paths = arguments().filter(|word| !word.starts_with('-'));
            (is_recursive && paths.any(|path| place.is_vital(path)), Danger::Deletion)
        }
        "find" => (finds_all_to_delete(words, place), Danger::Deletion),
        "dd" => (
            arguments().filter_map(|word| word.strip_prefix("of=")).any(|path| place.is_disk(path)),
            Danger::DiskWrite,
        ),
        "tee" | "shred" | "blkdiscard" => {
            (arguments().any(|path| place.is_disk(path)), Danger::DiskWrite)
        }
        "cp" => {
            (arguments().next_back().is_some_and(|path| place.is_disk(path)), Danger::DiskWrite)
        }
        name => (
            ["mkfs", "mke2fs", "mkdosfs", "mkntfs"].contains(&name) || name.starts_with("mkfs."),
            Danger::Formatting,
        ),
    };
    if is_dangerous { Err(danger) } else { Ok(()) }
}

/// `find ~ -delete`, and not `find ~ -name '*.pyc' -delete`.
fn finds_all_to_delete(words: &[String], place: Place<'_>) -> bool {
    const BARELY_NARROWING: [&str; 8] =
        ["-depth", "-mindepth", "-maxdepth", "-type", "-xdev", "-mount", "-L", "-P"];
    let action = (1..words.len()).find(|&at| {
        words[at] == "-delete"
            || (words[at].starts_with("-exec") && program(&words[at + 1..]) == "rm")
    });
    let Some(before) = action.map(|at| &words[1..at]) else { return false };
    let is_narrowed =
        before.iter().any(|word| word.starts_with('-') && !BARELY_NARROWING.contains(&&**word));
    !is_narrowed && before.iter().any(|word| place.is_vital(word))
}

impl Place<'_> {
    /// Whether `path` is the home folder or one above it, or everything in one of those.
    pub(super) fn is_vital(self, path: &str) -> bool {
        let Some(mut parts) = resolved(path, self.folder) else { return false };
        while parts
            .pop_if(|last| last.contains('*') && last.chars().all(|c| "*?.,{}[]!".contains(c)))
            .is_some()
        {}
        resolved(self.home, "/").unwrap_or_default().starts_with(&parts)
    }

    pub(super) fn is_disk(self, path: &str) -> bool {
        let parts = resolved(path, self.folder).unwrap_or_default();
        matches!(&parts[..], ["dev", name, ..] if DISKS.iter().any(|kind| name.starts_with(kind)))
    }
}
