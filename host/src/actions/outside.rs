//! A direct write outside the workspace, for an agent that may ask to make one.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use turnbox_core::workspace::{Checkpoints, Files, Workspaces};
use turnbox_gate::protected::{has_git_part, is_obeyed};
use turnbox_gate::{Access, ErrorCode, Permit, Result, Review, error, need};

use super::Scope;
use crate::os;

/// The folder that a tool's absolute `path` is in, and the gate's review of writing there. The path is
/// replaced by where it really leads, which is what the person is shown. None if it is not absolute.
pub(super) fn plan(
    scope: &Scope,
    permit: Permit<need::WriteFiles>,
    input: &mut Value,
) -> Option<Result<(Files, Review)>> {
    let given = os::name_from_text(input["path"].as_str()?).into_owned();
    let given = Some(Path::new(&given)).filter(|path| path.is_absolute())?;
    if let Some(why) = os::flaw_in_drive(given) {
        return Some(Err(error!(PermissionDenied, "That path cannot be written: {why}.")));
    }
    let (existing, real) =
        given.ancestors().find_map(|above| Some((above, os::canonical(above).ok()?)))?;
    let path: PathBuf = real.join(given.strip_prefix(existing).ok()?).components().collect();
    let folder = if existing == given { real.parent()? } else { &real };
    input["path"] = os::name_to_text(&path).into();

    let workspaces = &scope.workspace.as_ref()?.all;
    let refusal = rule_against(&path, permit.level(), workspaces)
        .map(|rule| ErrorCode::PermissionDenied.because(rule));
    Some(permit.review_outside(os::rooted(folder), input.clone(), refusal).and_then(|review| {
        let tenant = &scope.authority.grant.tenant;
        Ok((
            Files::new(workspaces.open(folder, tenant, Checkpoints::default())?.into(), false),
            review,
        ))
    }))
}

impl Scope {
    /// Meets the gate as a write of `path` would, inside the workspace or outside. `files` are only staged.
    pub async fn probe_write(
        &self,
        permit: Permit<need::WriteFiles>,
        files: &Files,
        path: String,
    ) -> Result<()> {
        let mut input = json!({ "path": path });
        let inside =
            files.write(permit.clone().review(), move |it| it.probe(&path)).await.map(drop);
        let is_outside = inside.as_ref().is_err_and(|it| it.code == ErrorCode::OutsideWorkspace);
        let may_go_on = is_outside && self.authority.grant.may_write_outside;
        let Some(planned) = may_go_on.then(|| plan(self, permit, &mut input)).flatten() else {
            return inside;
        };
        let ((files, review), path) =
            (planned?, input["path"].as_str().unwrap_or_default().to_owned());
        files.scratch().write(review, move |it| it.probe(&path)).await.map(drop)
    }
}

/// What no approval can allow.
fn rule_against(path: &Path, access: Access, workspaces: &Workspaces) -> Option<&'static str> {
    let text = os::name_to_text(path);
    let is_bare_repository =
        |folder: &Path| ["HEAD", "objects", "refs"].iter().all(|name| folder.join(name).exists());
    if has_git_part(&text) || path.ancestors().any(is_bare_repository) {
        return Some("No write outside the workspace may go to or into a `.git`. Use a command.");
    }
    if is_obeyed(&text) && access < Access::Full {
        return Some(
            "Changing what a client, an editor or a shell obeys needs full access, which only the operator can give.",
        );
    }
    let is_own = workspaces.own_files.real_paths().any(|own| path.starts_with(own));
    is_own.then_some("No write may go among turnbox's own files. Choose another place.")
}
