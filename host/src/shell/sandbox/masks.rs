//! Keeping commands from the paths that rules deny, by mounting something else there.

use turnbox_core::workspace::{Mask, MaskKind};
use turnbox_gate::{Grant, Result, Sandbox};

use super::text;
use crate::os::{self, Cover};
use crate::shell::Engine;
use crate::store::Scratch;

/// Why this grant's commands can reach paths that its rules deny. None if they cannot, or if it denies none.
pub(crate) fn exposure(grant: &Grant) -> Option<&'static str> {
    match grant.sandbox {
        _ if grant.rules.denied_places().is_empty() => None,
        Sandbox::Docker(_) => None,
        Sandbox::Native(_) if os::process::can_cover() => None,
        Sandbox::Native(_) => Some(
            "the sandbox `native` needs user namespaces to hide a path, and this system allows none",
        ),
        Sandbox::Ssh(_) => Some("the sandbox `ssh` hides no path on the other machine"),
        _ => Some("the sandbox `none` hides no path"),
    }
}

pub(super) fn covers(engine: &Engine, masks: &[Mask]) -> Result<Vec<Cover>> {
    if masks.is_empty() {
        return Ok(Vec::new());
    }
    let [file, folder] = Scratch::unreadable(&engine.scratch)?.map(text);
    let cover = |Mask { path, kind, is_folder }: &Mask| {
        let source = match (kind, is_folder) {
            (MaskKind::Hidden, true) => &folder,
            (MaskKind::Hidden, false) => &file,
            _ => path,
        };
        Cover {
            source: source.clone(),
            target: path.clone(),
            is_read_only: *kind != MaskKind::Pinned,
        }
    };
    Ok(masks.iter().map(cover).collect())
}
