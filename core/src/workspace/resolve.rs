//! From a path as a caller wrote it to one with no links and no `..`.
//!
//! This decides what a path means and which rules apply to it. What keeps every access inside the
//! tree, whatever happens to the disk meanwhile, is [`super::tree`].

use std::borrow::Cow;

use turnbox_gate::{Error, Result, clipped, error, fail};

use super::path;
use super::tree::{Kind, Tree};
use super::view::View;
use crate::os;
use crate::text::other_unicode_forms;

pub(super) const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
const MAX_PATH_PARTS: usize = 128;

/// Whether a link at the end of a path stands for its target, or for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastLink {
    Follow,
    Keep,
}

/// A path that has been resolved.
#[derive(Clone, Debug)]
pub(super) struct Resolved {
    /// Where it leads.
    pub real: String,
    /// How the caller spelled it, tidied. Results use this, so that a caller finds its own paths.
    pub spelled: String,
}

/// Where a path starts from.
pub(super) enum Anchor<'p> {
    /// The tree's root: the path is relative, or begins with the tree's location.
    Tree(Cow<'p, str>),
    /// The system's root. This is the path without its first slash.
    System(Cow<'p, str>),
}

impl Tree {
    pub fn anchor<'p>(&self, given: &'p str) -> Anchor<'p> {
        let Some(absolute) = os::under_root(given) else {
            return Anchor::Tree(os::with_slashes(given));
        };
        let under = |location: &String| {
            let mut parts = path::parts(&absolute);
            let is_next = |own| parts.next().is_some_and(|part| os::is_same_name(part, own));
            path::parts(location).all(is_next).then(|| parts.collect::<Vec<_>>().join("/"))
        };
        match self.locations.iter().find_map(under) {
            Some(rest) => Anchor::Tree(rest.into()),
            None => Anchor::System(absolute),
        }
    }
}

impl View<'_> {
    /// `given` is relative to the tree's root. The place it names need not exist.
    pub fn resolve(&self, given: &str, last_link: LastLink) -> Result<Resolved> {
        check_form(given)?;
        if (given == "~" || given.starts_with("~/")) && self.stat("~")?.is_none() {
            return Err(outside(given, false));
        }
        let mut ahead: Vec<String> = path::parts(given).rev().map(str::to_owned).collect();
        let mut real = String::new();
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            if part == ".." {
                if real.is_empty() && !self.tree.is_system {
                    return Err(outside(given, links > 0));
                }
                real.truncate(path::split(&real).0.len());
                continue;
            }
            if os::is_drive(&part) && real.is_empty() {
                if !self.tree.is_system {
                    return Err(outside(given, links > 0));
                }
                real = part;
                continue;
            }
            self.check_name(&real, &part, given)?;
            let next = self.in_stored_form(&real, &part);
            let next = self.respelled(&next)?.unwrap_or(next);
            self.check_unreserved(&next, given)?;
            self.screen.map_or(Ok(()), |screen| screen.check_visible(&next))?;
            let is_kept = ahead.is_empty() && last_link == LastLink::Keep;
            if is_kept || self.kind(&next)? != Some(Kind::Link) {
                real = next;
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                fail!(BadRequest, "{given} leads through a loop of links. Remove one of them.");
            }
            let target = self.read_link(&next)?;
            if os::under_root(&target).is_some() {
                real.clear();
            }
            match self.tree.anchor(&target) {
                Anchor::System(_) if !self.tree.is_system => return Err(outside(given, true)),
                Anchor::System(rest) | Anchor::Tree(rest) => {
                    ahead.extend(path::parts(&rest).rev().map(str::to_owned));
                }
            }
        }
        let parts: Vec<_> = path::parts(given).collect();
        let spelled = if parts.contains(&"..") { real.clone() } else { parts.join("/") };
        Ok(Resolved { real, spelled })
    }

    /// Refuses a name that would reach a file which no rule knows by it.
    fn check_name(&self, folder: &str, name: &str, given: &str) -> Result<()> {
        const SHORT_NAME_CHARACTERS: usize = 12;
        let shown = || clipped(given, 300);
        if let Some(flaw) = os::flaw_in_name(name) {
            fail!(BadRequest, "{} cannot be used: {flaw}. Choose another name.", shown());
        }
        if name.contains('~') && name.chars().count() <= SHORT_NAME_CHARACTERS {
            let path = path::join(folder, name);
            if self.tree.stat(&path)?.is_some() && !self.tree.is_taken(&path)? {
                fail!(
                    BadRequest,
                    "In {}, {name} is the disk's short name for another. List its folder, and use the full name.",
                    shown()
                );
            }
        }
        Ok(())
    }

    /// The path of `name` in `folder`. macOS stores `é` as two characters, and nobody types it so.
    fn in_stored_form(&self, folder: &str, name: &str) -> String {
        let (given, exists) = (path::join(folder, name), |path: &String| {
            self.stat(path).is_ok_and(|stat| stat.is_some())
        });
        if name.is_ascii() || exists(&given) {
            return given;
        }
        let mut others = other_unicode_forms(name).map(|form| path::join(folder, &form));
        others.find(exists).unwrap_or(given)
    }

    fn check_unreserved(&self, real: &str, given: &str) -> Result<()> {
        let reserved = &self.tree.reserved;
        if !reserved.is_empty() && reserved.covers(real) {
            return Err(own_files(&self.tree.show(given)));
        }
        Ok(())
    }
}

pub(super) fn check_form(given: &str) -> Result<()> {
    let shown = clipped(given, 100);
    if given.contains('\0') {
        fail!(BadRequest, "The path {shown:?} has a NUL in it. Remove that.");
    }
    if given.len() > MAX_PATH_BYTES || path::parts(given).count() > MAX_PATH_PARTS {
        fail!(
            BadRequest,
            "The path {shown} is too long: the limit is {MAX_PATH_BYTES} bytes in {MAX_PATH_PARTS} parts."
        );
    }
    Ok(())
}

pub(super) fn outside(given: &str, is_by_link: bool) -> Error {
    let how = if is_by_link { "leads through a link to" } else { "is" };
    let given = clipped(given, 300);
    error!(OutsideWorkspace, "{given} {how} somewhere outside the workspace. Use a path inside it.")
}

pub(super) fn own_files(path: &str) -> Error {
    error!(
        PermissionDenied,
        "{path} is, or leads to, turnbox's own configuration or state. File tools leave that alone \
         in every mode; ask the operator."
    )
}
