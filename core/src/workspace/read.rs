//! Reading whole files, and listing folders.

use std::borrow::Cow;
use std::time::SystemTime;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use turnbox_gate::need::ReadFiles;
use turnbox_gate::{CheckedPath, ErrorCode, Permit, Result, Route, Screen, fail, size};

use super::draft::Draft;
use super::reads::Reads;
use super::resolve::{Anchor, LastLink, Resolved};
use super::tree::{Kind, Stat};
use super::view::View;
use super::{Label, Workspace, path, text};
use crate::store::{Hash, hash};

/// The most files that one call reads or changes.
pub(super) const MAX_PATHS: usize = 100_000;

/// The workspace, to a call that the gate has let read it.
pub struct Reader<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) view: View<'a>,
    pub(super) permit: &'a Permit<ReadFiles>,
    pub(super) reads: Option<&'a Reads>,
    pub(super) warnings: &'a Mutex<Vec<String>>,
}

/// A resolved path that the gate has checked, and the tree that it is in. All reading starts from one.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub view: View<'a>,
    pub screen: Screen<'a>,
    pub real: CheckedPath<'a>,
    pub spelled: String,
}

impl Place<'_> {
    pub fn shown(&self) -> String {
        self.show("")
    }

    /// The path of something under this place, as the caller would spell it.
    pub fn show(&self, relative: &str) -> String {
        self.view.tree.show(&path::join(&self.spelled, relative))
    }

    /// Whether it is in the workspace, and not staged.
    pub fn is_on_disk(&self) -> bool {
        !self.view.tree.is_system && self.view.draft.get(&self.real).is_none()
    }

    pub fn kind_through(&self, relative: &str) -> Option<Kind> {
        self.stat_through(relative).ok().flatten().map(|stat| stat.kind)
    }

    /// What is at `relative`. A link stands for its target, if that is within reach.
    pub fn stat_through(&self, relative: &str) -> Result<Option<Stat>> {
        let path = path::join(&self.real, relative);
        let own = self.view.stat(&path)?;
        if own.is_none_or(|stat| stat.kind != Kind::Link) {
            return Ok(own);
        }
        let target =
            self.view.resolve(&path, LastLink::Follow).and_then(|to| self.view.stat(&to.real));
        Ok(target.ok().flatten().or(own))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Text,
    Bytes,
}

#[derive(Debug)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
}

impl Content {
    pub fn byte_count(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
    pub content: Content,
    pub size: u64,
    pub revision: Hash,
}

/// A file or a folder.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Info {
    pub name: String,
    pub path: String,
    #[serde(rename = "type")]
    pub kind: InfoKind,
    /// In bytes; 0 for a folder.
    pub size: u64,
    /// When it last changed, in RFC 3339.
    pub modified: String,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InfoKind {
    File,
    Folder,
}

impl Info {
    fn new(path: String, stat: Stat) -> Self {
        let name = path::split(&path).1.to_owned();
        let kind = if stat.kind == Kind::Folder { InfoKind::Folder } else { InfoKind::File };
        Self { name, path, kind, size: stat.size, modified: timestamp(stat.modified) }
    }
}

/// A file's time can be set to anything; RFC 3339 has only years of four digits.
pub(super) fn timestamp(time: SystemTime) -> String {
    let last = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(253_402_300_799);
    humantime::format_rfc3339_millis(time.clamp(SystemTime::UNIX_EPOCH, last)).to_string()
}

impl<'a> Reader<'a> {
    /// In a tool an absolute path is the system's. In the SDK it starts at the workspace's root.
    pub(super) fn locate(&self, given: &str) -> Result<Place<'a>> {
        let (view, screen, rest) = match self.view.tree.anchor(given) {
            Anchor::System(rest) if self.permit.route() != Route::Sdk => {
                let screen = self.permit.screen_outside(given)?;
                (View::for_reading(self.workspace.system()?, Draft::EMPTY, screen), screen, rest)
            }
            Anchor::System(rest) | Anchor::Tree(rest) => (self.view, self.permit.screen(), rest),
        };
        let checked =
            view.resolve(&rest, LastLink::Follow).and_then(|Resolved { real, spelled }| {
                Ok(Place { view, screen, real: screen.check_path(real, spelled.clone())?, spelled })
            });
        self.permit.record_path(given, checked)
    }

    /// Whether there is little to read at a path of the SDK's, or nothing.
    pub(super) fn is_small(&self, given: &str) -> bool {
        const SMALL_BYTES: u64 = 64 << 10;
        let found = self.locate(given).and_then(|place| place.view.stat(&place.real));
        found.is_ok_and(|stat| stat.is_none_or(|stat| stat.size <= SMALL_BYTES))
    }

    /// The permit, for a call that goes on reading later.
    pub fn permit(&self) -> &Permit<ReadFiles> {
        self.permit
    }

    /// Leaves a warning for the run's outcome, once.
    pub(super) fn warn(&self, warning: Option<String>) {
        let mut warnings = self.warnings.lock();
        let new = warning.filter(|warning| !warnings.contains(warning));
        warnings.extend(new);
    }

    pub(super) fn call_bytes(&self) -> usize {
        self.workspace.limits().call_bytes
    }

    /// Notes what the run saw on the disk, so that a write can tell if that has changed.
    pub(super) fn note_read(&self, place: &Place<'_>, revision: impl FnOnce() -> Option<Hash>) {
        if let (Some(reads), true) = (self.reads, place.is_on_disk()) {
            reads.note(&place.real, revision());
        }
    }

    /// Gives the file's path as it is shown, its bytes, and their hash if that was needed.
    fn load(&self, given: &str) -> Result<(String, Vec<u8>, Option<Hash>)> {
        let place = self.locate(given)?;
        self.reads.inspect(|reads| reads.copies.lock().note_read(&place.real));
        let bytes = place.view.read(&place.real, self.call_bytes()).inspect_err(|error| {
            if error.code == ErrorCode::NotFound {
                self.note_read(&place, || None);
            }
        })?;
        let mut revision = None;
        self.note_read(&place, || Some(revision.insert(hash(&bytes)).clone()));
        Ok((place.shown(), bytes, revision))
    }

    pub fn bytes(&self, given: &str) -> Result<Vec<u8>> {
        Ok(self.load(given)?.1)
    }

    pub fn mode(&self, given: &str) -> Result<Option<u32>> {
        let place = self.locate(given)?;
        Ok(place.view.file(&place.real)?.mode)
    }

    pub fn text(&self, given: &str, label: &Label) -> Result<String> {
        let (path, bytes, _) = self.load(given)?;
        Ok(text::decode(&path, &bytes, label.codec()?)?.0)
    }

    /// The text of a file as strict JSON.
    pub fn json(&self, given: &str, label: &Label) -> Result<String> {
        let text = self.text(given, label)?;
        Ok(match without_comments(given, &text)? {
            Cow::Borrowed(_) => text,
            Cow::Owned(bare) => bare,
        })
    }

    pub fn file(&self, given: &str, form: Form, label: &Label) -> Result<ReadFile> {
        let (path, bytes, revision) = self.load(given)?;
        let (size, revision) = (bytes.len() as u64, revision.unwrap_or_else(|| hash(&bytes)));
        let content = match form {
            Form::Text => Content::Text(text::decode(&path, &bytes, label.codec()?)?.0),
            Form::Bytes => Content::Bytes(bytes),
        };
        Ok(ReadFile { path, content, size, revision })
    }

    pub fn many(
        &self,
        paths: &[String],
        form: Form,
        label: &Label,
    ) -> Result<Vec<Result<ReadFile>>> {
        check_count(paths.len())?;
        label.codec()?;
        let mut total = 0;
        let read = |given: &String| {
            let file = self.file(given, form, label);
            total += file
                .as_ref()
                .map_or_else(|error| error.message.len(), |file| file.content.byte_count());
            match file {
                Err(error) if error.code == ErrorCode::Timeout => Err(error),
                _ if total > self.call_bytes() => {
                    fail!(
                        TooLarge,
                        "These files come to over {}. Read fewer at a time.",
                        size(self.call_bytes())
                    )
                }
                file => Ok(file),
            }
        };
        paths.iter().map(read).collect()
    }

    pub fn info(&self, given: &str) -> Result<Option<Info>> {
        let place = self.locate(given)?;
        Ok(self.noted_stat(&place)?.map(|stat| Info::new(place.shown(), stat)))
    }

    /// A run that has found a file missing must not go on to replace one that has come since.
    pub(super) fn noted_stat(&self, place: &Place<'_>) -> Result<Option<Stat>> {
        let stat = place.view.stat(&place.real)?;
        match (stat, self.reads) {
            (None, _) => self.note_read(place, || None),
            (Some(_), Some(reads)) if place.view.draft.get(&place.real).is_none() => {
                reads.note_present(&place.real)
            }
            _ => {}
        }
        Ok(stat)
    }

    pub fn info_many(&self, paths: &[String]) -> Result<Vec<Option<Info>>> {
        check_count(paths.len())?;
        paths.iter().map(|path| self.info(path)).collect()
    }

    /// Up to `limit` of a folder's entries by name, from `offset`, and how many there are in all.
    pub fn list(&self, given: &str, offset: usize, limit: usize) -> Result<(Vec<Info>, usize)> {
        let place = self.locate(given)?;
        if place.view.existing(&place.real)?.kind != Kind::Folder {
            fail!(BadRequest, "{} is a file. Read it, or list its folder.", place.shown());
        }
        let children = place.view.children(&place.real)?;
        let mut entries = Vec::new();
        for name in children.keys().skip(offset).take(limit) {
            entries.extend(place.stat_through(name)?.map(|stat| Info::new(place.show(name), stat)));
        }
        Ok((entries, children.len()))
    }

    pub fn list_all(&self, given: &str) -> Result<Vec<Info>> {
        match self.list(given, 0, MAX_PATHS)? {
            (entries, ..=MAX_PATHS) => Ok(entries),
            (_, count) => fail!(
                TooLarge,
                "{given} has {count} entries, over the limit of {MAX_PATHS}. Use a glob, or page with `workspace_list`."
            ),
        }
    }
}

fn check_count(paths: usize) -> Result<()> {
    if paths > MAX_PATHS {
        fail!(TooLarge, "One call reads at most {MAX_PATHS} files. Split the list.");
    }
    Ok(())
}

pub(super) fn check_json(path: &str, text: &str) -> Result<()> {
    let Err(problem) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(()) };
    fail!(BadRequest, "{path} is not valid JSON: {problem}. Mend it, or handle it as text.")
}

/// Valid JSON of the same length: comments and trailing commas, as settings have them, are blanked.
pub fn without_comments<'t>(path: &str, text: &'t str) -> Result<Cow<'t, str>> {
    let Err(problem) = check_json(path, text) else { return Ok(text.into()) };
    let mut bare = text.to_owned();
    json_strip_comments::strip(&mut bare).map_err(|_| problem.clone())?;
    // The line and column of an error hold only while a comment's line breaks are all there.
    let has_comments =
        || text.bytes().zip(bare.bytes()).any(|(old, new)| old != new && old != b',');
    match check_json(path, &bare) {
        Err(later) if has_comments() && bare.lines().count() == text.lines().count() => Err(later),
        checked => checked.map(|()| bare.into()).map_err(|_| problem),
    }
}
