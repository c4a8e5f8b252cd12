//! What has changed since some moment, by tools and by commands, as a diff.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{Result, clipped, fail, size};

use super::effects::{Effects, effects};
use super::named::check_not_undone;
use crate::store::{Entry, Hash, Header, Shadow, Span, State};
use crate::workspace::diff::{Binary, render};
use crate::workspace::draft::Source;
use crate::workspace::tree::Kind;
use crate::workspace::view::View;
use crate::workspace::{Reader, Sight, Undoable, path};

const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Difference {
    /// As git writes it. Empty if nothing has changed.
    pub diff: String,
    /// What has changed and is not shown: secrets, files over 8 MiB, and what checkpoints leave out.
    pub skipped: Vec<String>,
    /// Why changes may be missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// What was at each path before it first changed.
#[derive(Default)]
struct Baseline {
    states: BTreeMap<String, (SystemTime, State)>,
    contents: HashMap<Hash, Arc<[u8]>>,
    skipped: BTreeSet<String>,
    /// Whether some command's changes are not known.
    has_gap: bool,
}

impl Baseline {
    /// Of two at one time, the first that is noted stays.
    fn note(&mut self, time: SystemTime, entries: Vec<Entry>) {
        for Entry { path, before, .. } in entries {
            if self.states.get(&path).is_none_or(|(first, _)| time < *first) {
                self.states.insert(path, (time, before));
            }
        }
    }
}

/// When a diff starts, and what else is known of that moment.
enum Start<'a> {
    /// With how many of its steps came before.
    Turn(Option<&'a str>, u32),
    Change(&'a Header),
    Snapshot(SystemTime, Option<u64>),
}

impl Start<'_> {
    fn has_change(&self, header: &Header) -> bool {
        match self {
            Self::Turn(turn, start) => header
                .origin
                .step
                .as_ref()
                .is_some_and(|it| Some(&*it.turn) == *turn && it.number > *start),
            Self::Change(first) => header.id >= first.id,
            Self::Snapshot(time, _) => header.time >= *time,
        }
    }

    /// Each stretch to compare: its time, the snapshot before it, and the one after it unless it goes on.
    fn stretches(&self, spans: &[Span]) -> Vec<(SystemTime, Option<u64>, Option<Option<u64>>)> {
        let is_wanted = |span: &&Span| match self {
            Self::Turn(turn, start) => {
                Some(&*span.turn) == *turn && span.step.is_none_or(|it| it > *start)
            }
            Self::Change(first) => span.began >= first.time,
            Self::Snapshot(..) => false,
        };
        let whole = if let Self::Snapshot(time, number) = *self {
            Some((time, number, None))
        } else {
            None
        };
        let each = spans
            .iter()
            .filter(is_wanted)
            .map(|it| (it.began, it.before, it.ended.map(|_| it.after)));
        each.chain(whole).collect()
    }
}

impl Reader<'_> {
    /// `since` is the id of a change or a run, which is included, or a checkpoint's id or name. With none it is this turn's work.
    pub fn diff_since(&self, since: Option<&str>, within: &str) -> Result<Difference> {
        let (within, limit) = (self.locate(&self.inside(within)?)?.real, self.call_bytes());
        let Baseline { states, mut contents, mut skipped, has_gap } = self.baseline(since)?;
        let is_wanted = |path: &str| {
            path::under(path, &within).is_some() && self.sight(path, b"") != Sight::Hidden
        };
        skipped.retain(|path| is_wanted(path) && !states.contains_key(path));

        let (disk, mut entries, mut total) = (View::of(&self.workspace.tree), Vec::new(), 0);
        for (path, (_, before)) in states.into_iter().filter(|(path, _)| is_wanted(path)) {
            // Where a folder above it has become a link, the path is no longer there.
            let is_reached =
                path::ancestors(&path).all(|it| disk.kind(it) == Ok(Some(Kind::Folder)));
            let after = if is_reached { disk.state(&path)? } else { State::Absent };
            let mut entry = Entry { path, before, after };
            if entry.before.has_content_of(&entry.after)
                && entry.before.mode().is_none_or(|it| Some(it) == entry.after.mode())
            {
                continue;
            }
            if entry.before.size().max(entry.after.size()) > MAX_FILE_BYTES {
                skipped.insert(entry.path);
                continue;
            }
            total += entry.before.size() + entry.after.size();
            if total > limit as u64 {
                fail!(TooLarge, "The changed files come to over {}. Give a `path`.", size(limit));
            }
            if entry.after.sha256().is_some() {
                let bytes = disk.read_entry(&entry, limit)?;
                entry.after = State::of_file(&bytes, entry.after.mode());
                contents.extend(entry.after.sha256().map(|it| (it.clone(), bytes.into())));
            }
            entries.push(entry);
        }

        // What was only moved is not in the journal, and has been found at its new path.
        let mut is_shown = |Entry { path, before, after }: &Entry| {
            [before, after].iter().all(|state| {
                let Some(sha256) = state.sha256() else {
                    return self.sight(path, b"") == Sight::Open;
                };
                if !contents.contains_key(sha256)
                    && let Some(kept) = self.workspace.kept(sha256)
                {
                    contents.insert(sha256.clone(), kept.into());
                }
                contents.get(sha256).is_some_and(|bytes| self.sight(path, bytes) == Sight::Open)
            })
        };
        skipped.extend(entries.extract_if(.., |entry| !is_shown(entry)).map(|entry| entry.path));
        let content = |_: &Entry, _, sha256: &Hash| Ok(contents[sha256].to_vec());
        Ok(Difference {
            diff: render(&entries, content, Binary::Named, limit)?,
            skipped: skipped.into_iter().collect(),
            warning: has_gap.then(|| {
                "Some checkpoints are off or missing, so what commands changed may be too."
                    .to_owned()
            }),
        })
    }

    fn baseline(&self, since: Option<&str>) -> Result<Baseline> {
        let workspace = self.workspace;
        let (_lock, history) = (workspace.lock()?, workspace.journal.history(None, u32::MAX)?);
        let mut shadow = workspace.has_checkpoints().then(|| workspace.shadow().ok()).flatten();
        let turn = workspace.checkpoints.turn.as_deref();
        let start = match since {
            None => Some(Start::Turn(turn, 0)),
            Some(name) if let Some(steps) = workspace.steps_at(name) => {
                check_not_undone(
                    name,
                    steps,
                    shadow.as_ref().zip(turn).map_or(0, |(it, turn)| it.steps_undone(turn)),
                )?;
                Some(Start::Turn(turn, steps))
            }
            Some(id) if id.starts_with('k') => {
                let found = shadow.iter().flat_map(Shadow::checkpoints).find(|it| it.id() == id);
                found.and_then(|it| {
                    Some(Start::Snapshot(humantime::parse_rfc3339(&it.time).ok()?, it.snapshot))
                })
            }
            Some(id) => {
                let what = id.parse().ok();
                let is_it = |header: &&Header| match &what {
                    Some(Undoable::Change(id)) => header.id == *id,
                    _ => header
                        .origin
                        .run
                        .as_ref()
                        .is_some_and(|it| it.run_id == id && it.number == 1),
                };
                history.iter().find(is_it).map(Start::Change)
            }
        };
        let Some(start) = start else {
            fail!(
                NotFound,
                "This workspace has no change, run or checkpoint `{}`, or it is too old to be kept. `workspace_history` lists the first two.",
                clipped(since.unwrap_or_default(), 80)
            );
        };

        let mut baseline = Baseline {
            has_gap: shadow.is_none() && !workspace.is_in_memory(),
            ..Baseline::default()
        };
        if let Some(shadow) = &mut shadow {
            for (time, before, after) in start.stretches(shadow.spans()) {
                let after = after.unwrap_or_else(|| {
                    let now = workspace.snapshot(shadow).ok()?.number;
                    shadow.update(Some(now), |_, _| {}).ok().map(|()| now)
                });
                baseline.has_gap |= before.and(after).is_none();
                let Some((before, after)) =
                    before.zip(after).filter(|(before, after)| before != after)
                else {
                    continue;
                };
                let [before, after] = shadow.trees([before, after])?;
                let Effects { entries, contents, uncaptured } =
                    effects(shadow, &before, &after, workspace.limits().journal_bytes)?;
                baseline.note(time, entries);
                baseline.skipped.extend(uncaptured);
                for (sha256, source) in contents {
                    if let Source::Memory(bytes) = source {
                        baseline.contents.insert(sha256, bytes);
                    }
                }
            }
        }
        for header in history.iter().rev().filter(|header| start.has_change(header)) {
            baseline.note(header.time, workspace.journal.entries(header.id)?);
        }
        Ok(baseline)
    }
}
