//! From a guest's absolute path to the place that it means.

use turnbox_gate::{Error, ErrorCode};

use super::{Fault, Filesystem, Result, ask};
use crate::workspace::path::{ancestors, under};

const WORKSPACE: &str = "workspace";
const SCRATCH: &str = "tmp";
/// Stands for the `/` of any other absolute path, which the SDK would take for the workspace's root.
pub(super) const OUTSIDE: &str = "..//";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// A path for the gate. One that is outside starts with `..`, and the gate refuses it.
    Workspace(String),
    /// A tidy path under `/tmp`.
    Scratch(String),
    /// A folder that holds the workspace. It can be looked at, and no more.
    Above,
}

impl Filesystem<'_> {
    pub(super) async fn place(&mut self, path: &str) -> Result<Place> {
        self.save_closed().await.map_err(Fault::into_fatal)?;
        if self.state().is_root_the_workspace {
            return Ok(Place::Workspace(path.trim_start_matches('/').to_owned()));
        }
        // Here `..` is left to the workspace, which knows the links.
        if let Some(rest) = under(path.trim_start_matches('/'), WORKSPACE) {
            return Ok(Place::Workspace(rest.trim_start_matches('/').to_owned()));
        }
        if self.state().locations.is_none() {
            let locations = ask!(self, Locations {})?;
            let under_scratch = locations.iter().filter_map(|location| under(location, SCRATCH));
            self.state().scratch.above_workspace =
                under_scratch.flat_map(ancestors).map(Into::into).collect();
            self.state().locations = Some(locations);
        }
        Ok(elsewhere(path, self.state().locations.as_deref().unwrap_or_default()))
    }
}

pub(super) fn as_the_guest_spelled(mut error: Error) -> Error {
    if error.code == ErrorCode::OutsideWorkspace {
        error.message = error.message.replacen(OUTSIDE, "/", 1);
    }
    error
}

/// The workspace is also at each of its real `locations`, even one under `/tmp`.
fn elsewhere(path: &str, locations: &[String]) -> Place {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    let tidy = parts.join("/");
    let mut roots = locations.iter().map(String::as_str).chain([WORKSPACE]);
    if let Some(rest) = roots.clone().find_map(|root| under(&tidy, root)) {
        return Place::Workspace(rest.to_owned());
    }
    match under(&tidy, SCRATCH) {
        Some("") => Place::Scratch(String::new()),
        _ if roots.any(|root| under(root, &tidy).is_some()) => Place::Above,
        Some(rest) => Place::Scratch(rest.to_owned()),
        None => Place::Workspace(format!("{OUTSIDE}{tidy}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_under_tmp_is_not_scratch() {
        let place = |path| elsewhere(path, &["tmp/jobs/one".to_owned()]);
        assert_eq!(place("/tmp/jobs/one/a"), Place::Workspace("a".into()));
        assert_eq!(place("/tmp/jobs/../jobs/one"), Place::Workspace(String::new()));
        assert_eq!(place("/tmp/jobs"), Place::Above);
        assert_eq!(place("/tmp/jobs2//a"), Place::Scratch("jobs2/a".into()));
        assert_eq!(place("/tmp/../etc/hosts"), Place::Workspace("..//etc/hosts".into()));
        assert_eq!(place("/"), Place::Above);
    }
}
