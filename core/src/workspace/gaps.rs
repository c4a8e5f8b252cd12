//! What a search or a glob left out, and how that is told.

use turnbox_gate::{Error, Result, fail};

use super::read::Place;

/// Why something was passed over that may well have held a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Omission {
    Secret,
    /// A rule asks before it is read.
    Asked,
    Link,
    Document,
    /// Its start matches, or it began as text, or it was asked for by name.
    Binary,
    /// Only a query of plain ASCII could have been found in it.
    OtherEncoding,
    /// It was searched, and its matches have bytes that are not UTF-8.
    Garbled,
}

const EXPLAINED: [(Omission, &str); 7] = [
    (Omission::Binary, "These have binary data, which is not searched"),
    (Omission::Secret, "Secret files need full access or a rule, and were skipped"),
    (Omission::Asked, "A person is asked before these are read, so they were skipped"),
    (Omission::Link, "Links are not followed, unless the path starts there"),
    (Omission::Document, "Documents were skipped; workspace_document_search reads a PDF"),
    (Omission::OtherEncoding, "These are not UTF-8, and need a search with their `encoding`"),
    (Omission::Garbled, "These are not UTF-8, and show as they should only with their `encoding`"),
];

/// Paths are relative to the start.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// Folders passed over by rule.
    pub skipped: Vec<String>,
    pub omitted: Vec<(String, Omission)>,
    /// What could not be read, and why.
    pub unreadable: Vec<(String, Error)>,
    pub is_out_of_time: bool,
}

impl Gaps {
    /// For callers that give everything or nothing.
    pub fn require_none(self) -> Result<()> {
        if self.is_out_of_time {
            fail!(
                TooLarge,
                "There is too much to look through in the time that a search has. Start from a folder further in."
            );
        }
        self.unreadable.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// A sentence for each kind of omission, with the first few paths.
    pub fn warning(&self, start: &Place<'_>) -> Option<String> {
        const MAX_NAMED: usize = 10;
        let sentence = |(kind, explained): &(Omission, &str)| {
            let mut paths = self.omitted.iter().filter(|(_, why)| why == kind);
            let named: Vec<_> =
                paths.by_ref().take(MAX_NAMED).map(|(path, _)| start.show(path)).collect();
            let more = Some(paths.count()).filter(|&more| more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            (!named.is_empty()).then(|| format!("{explained}: {}{more}.", named.join(", ")))
        };
        EXPLAINED.iter().filter_map(sentence).reduce(|all, next| format!("{all} {next}"))
    }

    /// The paths in which a match may have been missed.
    pub fn into_paths(self, start: &Place<'_>) -> Vec<String> {
        const MAX_NAMED: usize = 100;
        let omitted = self.omitted.into_iter().filter(|(_, why)| *why != Omission::Garbled);
        let mut paths = self.skipped;
        paths.extend(self.unreadable.into_iter().map(|(path, _)| path));
        paths.extend(omitted.map(|(path, _)| path));
        // With thousands of `__pycache__`, the outermost are the ones worth naming.
        paths.sort_by_key(|path| path.matches('/').count());
        paths.truncate(MAX_NAMED);
        paths.sort();
        paths.iter().map(|path| start.show(path)).collect()
    }
}
