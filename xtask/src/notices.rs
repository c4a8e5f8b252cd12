//! The licence notices of everything that is compiled into the guests.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::guests::TARGET;

/// Folders inside a crate that hold other people's code.
const VENDORED: [&str; 5] =
    [".licenses", "assets", "assets/dejavu-fonts-ttf-2.37", "quickjs", "vendor/wasi-libc"];

pub fn of(guest: &Shell, wasm: &str) -> Result<String> {
    let tree =
        cmd!(guest, "cargo tree -p {wasm} --target {TARGET} -e normal,no-proc-macro --prefix none");
    let tree = tree.quiet().read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = cmd!(guest, "cargo metadata --format-version 1").quiet().read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;

    let mut list = String::from("\n");
    let mut users_by_text = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata["packages"].as_array().context("no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let (name, version) = (field("name"), field("version"));
        // Our own crates have their path after the version, and so are left out.
        if !linked.contains(format!("{name} v{version}").as_str()) {
            continue;
        }
        writeln!(list, "- {name} {version}: {} <{}>", field("license"), field("repository"))?;
        let root = Path::new(field("manifest_path")).with_file_name("");
        for part in [""].into_iter().chain(VENDORED) {
            for text in licence_texts(guest, &root.join(part))? {
                let user = format!("{name}/{part}").trim_end_matches('/').to_owned();
                users_by_text.entry(text).or_default().insert(user);
            }
        }
    }

    let data = if wasm == "pdf" {
        ", and the Adobe Glyph List (BSD-3-Clause, copyright Adobe)"
    } else {
        ""
    };
    let mut notices = format!(
        "# Third-party notices\n\n`{wasm}.wasm` contains the Rust standard library (MIT OR Apache-2.0), the code\n\
         below{data}.\n`cargo xtask guests` writes this file.\n{list}"
    );
    for (text, users) in users_by_text {
        let users = Vec::from_iter(users).join(", ");
        write!(notices, "\n## {users}\n\n````text\n{text}\n````\n")?;
    }
    Ok(notices)
}

/// Where a crate offers a choice that includes MIT, only that text is given.
fn licence_texts(shell: &Shell, folder: &Path) -> Result<Vec<String>> {
    let named = |path: &Path, words: &[&str]| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        words.iter().any(|word| name.contains(word))
    };
    let mut files = shell.read_dir(folder).unwrap_or_default();
    files.retain(|path| path.is_file() && named(path, &["LICENSE", "LICENCE", "NOTICE", "-MIT"]));
    if files.iter().any(|path| named(path, &["MIT"])) {
        files.retain(|path| !named(path, &["APACHE"]));
    }
    files
        .iter()
        .map(|path| Ok(shell.read_file(path)?.replace('\r', "").trim().to_owned()))
        .collect()
}
