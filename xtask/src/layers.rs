//! Checks that imports point down the picture in docs/architecture.md, so that there are no circles.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::files::files_in;

/// Each crate's folders, the lowest first. A folder may import only those before it.
const LAYERS: [(&str, &str); 2] = [
    ("core/src", "os text store workspace dispatch record run embed"),
    (
        "host/src",
        "os store schema json_rpc document web shell runs agents actions run plugins tools mounts host mcp rpc cli",
    ),
];

/// All that `mcp` and `rpc` may use besides what an embedder can.
const SERVERS_MAY_USE: [&str; 3] = ["os", "schema", "json_rpc"];

/// What gives authority, or reaches inside a `Host` or a `Turn`, and the only files that may have it.
const RESTRICTED: [(&str, &[&str]); 4] = [
    ("TurnGate::new", &["embed/mod.rs", "host/mod.rs", "agents/inbox.rs"]),
    ("turn.gate", &["cli/", "host/"]),
    ("turn.scope", &["cli/", "host/"]),
    ("host.0", &["cli/", "host/"]),
];

pub fn check(shell: &Shell) -> Result<()> {
    for (root, layers) in LAYERS {
        let height = |name: &str| layers.split(' ').position(|layer| layer == name);
        for path in files_in(shell, &[root])?.iter().filter(|path| path.ends_with(".rs")) {
            let Some((own, _)) = path[root.len() + 1..].split_once('/') else { continue };
            ensure!(height(own).is_some(), "{root}/{own} has no place in xtask/src/layers.rs");
            let (source, name) = (shell.read_file(path)?, &path[root.len() + 1..]);
            let outside_tests = source.split("\nmod tests {").next().unwrap_or_default();
            for (text, places) in RESTRICTED {
                let is_allowed = places.iter().any(|place| name.starts_with(place));
                ensure!(is_allowed || !outside_tests.contains(text), "{path} may not use `{text}`");
            }
            for used in imported(&source) {
                // What the crate's root exports is its public API, which stands just below `mcp`.
                let is_allowed = match height(used) {
                    Some(_) if matches!(own, "mcp" | "rpc") => {
                        used == own || SERVERS_MAY_USE.contains(&used)
                    }
                    Some(other) => Some(other) <= height(own),
                    None => {
                        matches!(used, "bindgen" | "seeded") || matches!(own, "mcp" | "rpc" | "cli")
                    }
                };
                ensure!(is_allowed, "{path} imports crate::{used}, which is not below `{own}`");
            }
        }
    }
    Ok(())
}

/// The first name of each path that starts at `crate`. rustfmt never nests lists in a `use`.
fn imported(source: &str) -> Vec<&str> {
    fn first_name(path: &str) -> Option<&str> {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()
    }
    let starts = source.match_indices("crate::").filter(|(at, _)| {
        let line = source[..*at].rsplit('\n').next().unwrap_or_default();
        !line.trim_start().starts_with("//")
    });
    let paths = starts.flat_map(|(at, word)| match &source[at + word.len()..] {
        list if list.starts_with('{') => list[1..list.find('}').unwrap_or(1)].split(',').collect(),
        path => vec![path],
    });
    paths.filter_map(first_name).filter(|name| !name.is_empty()).collect()
}
