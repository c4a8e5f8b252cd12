//! The rules on paths that a [`Writer`] asks the gate about, or applies itself.

use turnbox_gate::{Protection, Result, error, fail, protected};

use super::path;
use super::resolve::{Anchor, LastLink, outside};
use super::view::View;
use super::write::Writer;
use crate::store::State;

/// A script's `/src/a.txt` is in the workspace. Under one of these it means the system's folder,
/// unless the workspace has one of that name.
const SYSTEM_FOLDERS: [&str; 21] = [
    "Applications",
    "Library",
    "System",
    "workspace",
    "workspaces",
    "Users",
    "Volumes",
    "dev",
    "etc",
    "home",
    "media",
    "mnt",
    "opt",
    "private",
    "proc",
    "root",
    "run",
    "srv",
    "tmp",
    "usr",
    "var",
];

/// How many folders deep links with guarded names are looked for.
const MAX_LINK_DEPTH: usize = 4;

/// Where a folder's guarded files really are, since each may be a link. Folded.
#[derive(Default)]
pub(super) struct Guarded {
    git: Vec<String>,
    obeyed: Vec<String>,
}

/// Whether a path starts with what a shell would have expanded: `~root`, `$HOME`, `${HOME}` or `%TEMP%`.
fn is_unexpanded(top: &str) -> bool {
    let is_variable = |name: &str| {
        name.len() > 1 && name.chars().all(|c| c.is_ascii_uppercase() || "_{}%".contains(c))
    };
    top.starts_with('~') || top.strip_prefix(['$', '%']).is_some_and(is_variable)
}

impl Writer<'_> {
    fn guarded_in(&self, folder: &str) -> Guarded {
        let view = View { screen: None, ..self.view() };
        let exists =
            |name: &str| view.stat(&path::join(folder, name)).is_ok_and(|stat| stat.is_some());
        if !exists("") {
            return Guarded::default();
        }
        let targets = |names: &[&str]| {
            let present =
                names.iter().filter(|name| exists(path::parts(name).next().unwrap_or_default()));
            let real = present
                .filter_map(|name| view.resolve(&path::join(folder, name), LastLink::Follow).ok());
            real.map(|to| path::folded(&to.real)).filter(|real| !real.is_empty()).collect()
        };
        Guarded {
            git: targets(&[".git", ".git/config", ".git/hooks"]),
            obeyed: targets(&protected::OBEYED),
        }
    }

    /// Checks a path that the caller named, before anything is told of the file.
    pub(super) fn check_path(&mut self, path: &str) -> Result<()> {
        let (Anchor::System(own_part) | Anchor::Tree(own_part)) = self.workspace.tree.anchor(path);
        // One that goes back on itself is judged by where it ends.
        let parts: Vec<_> = path::parts(&own_part).collect();
        if !parts.contains(&"..") && !parts.is_empty() {
            self.review.check_path(&parts.join("/"))?;
        }
        self.check_link_targets(&own_part)
    }

    /// The gate knows protected files by their names. This tells it where links with those names lead.
    pub(super) fn check_link_targets(&mut self, path: &str) -> Result<()> {
        let folded = path::folded(path);
        for folder in [""].into_iter().chain(path::ancestors(path).take(MAX_LINK_DEPTH)) {
            if !self.guarded.contains_key(folder) {
                self.guarded.insert(folder.to_owned(), self.guarded_in(folder));
            }
            let Guarded { git, obeyed } = &self.guarded[folder];
            for (targets, protection) in [(git, Protection::Git), (obeyed, Protection::Obeyed)] {
                if targets.iter().any(|target| path::under(&folded, target).is_some()) {
                    self.review.check_protected(path, protection)?;
                }
            }
        }
        Ok(())
    }

    /// Checks what is about to take the place of `current`.
    pub(super) fn check_replacement(
        &self,
        real: &str,
        current: &State,
        after: &State,
    ) -> Result<()> {
        if [current, after].iter().any(|state| matches!(state, State::Link { .. })) {
            self.review.check_link(real)?;
        }
        if matches!(after, State::Link { .. }) && protected::holds_obeyed(real) {
            self.review.check_protected(real, Protection::Obeyed)?;
        }
        let is_read_only =
            current.sha256().and(current.mode()).is_some_and(|mode| mode & 0o222 == 0);
        if is_read_only
            && !after.is_absent()
            && !after.has_content_of(current)
            && !self.is_restoring
        {
            fail!(
                PermissionDenied,
                "{real} is read-only, so it is not replaced. If it should change, have it made writable first (chmod u+w)."
            );
        }
        Ok(())
    }

    /// Refuses to create what was meant for another place, and would be a stray file here.
    pub(super) fn check_new_path(&self, given: &str, real: &str) -> Result<()> {
        let is_new = |path: &str| self.view().stat(path).is_ok_and(|stat| stat.is_none());
        let top = path::parts(real).next().unwrap_or_default();
        let tree = &self.workspace.tree;
        let is_on_the_system = match tree.anchor(given) {
            Anchor::System(_) => {
                let is_above = |location: &String| path::parts(location).next() == Some(top);
                let is_on_a_share = given.starts_with(r"\\");
                SYSTEM_FOLDERS.contains(&top)
                    || tree.locations.iter().any(is_above)
                    || is_on_a_share
            }
            Anchor::Tree(_) => {
                given.starts_with("file:/")
                    || (is_unexpanded(top) && given.contains('/'))
                    || matches!(
                        given.as_bytes(),
                        [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]
                    )
            }
        };
        if is_on_the_system && is_new(top) {
            return Err(outside(given, false));
        }
        let mut steps = path::ancestors(real).chain([real]);
        if steps.any(|step| path::split(step).1.contains('\\') && is_new(step)) {
            let meant = given.replace('\\', "/");
            return Err(error!(
                BadRequest,
                "{given} has a backslash. Paths use forward slashes: {meant}"
            ));
        }
        Ok(())
    }
}
