//! `turnbox plugin new`: a project that carries all it needs of turnbox.

use std::path::Path;
use std::{fs, io};

use clap::ValueEnum;
use serde_json::json;
use turnbox_gate::{Error, ErrorCode, error};

use super::BUILT;
use crate::cli::{Exit, terminal};

const MAX_NAME_BYTES: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    C,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

type Files = &'static [(&'static str, &'static str)];

/// Pairs each file's place in a project with its text, from a folder of the crate. Cargo leaves
/// any folder with a `Cargo.toml` out of a package, so those end in `.in`.
macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../", $folder, "/", $name)))),+]
    };
}

const WIT: Files = files!("wit": "types.wit", "workspace.wit", "shell.wit", "document.wit", "actions.wit", "turn.wit", "plugin.wit");

const GUEST_CRATE: Files = files!(
    "templates/turnbox-guest": "Cargo.toml.in", "src/lib.rs", "src/actions.rs", "src/bindings.rs",
    "src/document.rs", "src/error.rs", "src/plugin.rs", "src/shell.rs", "src/testing.rs", "src/turn.rs", "src/workspace.rs"
);

impl Language {
    /// The first is the author's own source.
    fn template(self) -> Files {
        match self {
            Self::Rust => files!("templates/rust": "src/lib.rs", "Cargo.toml.in"),
            Self::C => files!("templates/c": "main.c", "turnbox.c", "turnbox.h"),
            Self::Python => files!("templates/python": "app.py", "turnbox.py", "requirements.txt"),
            Self::Js => {
                files!("templates/js": "plugin.js", "turnbox.js", "package.json", "rolldown.config.js")
            }
        }
    }

    /// What a build leaves in a project.
    fn ignored(self) -> &'static str {
        match self {
            Self::Rust => "/target",
            Self::C => "/bindings",
            Self::Python => "/.venv\n/bindings\n__pycache__",
            Self::Js => "/bindings\n/node_modules",
        }
    }
}

pub fn create(folder: &Path, language: Language, wants_json: bool) -> Exit {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || !name.chars().all(is_plain)
        || name.len() > MAX_NAME_BYTES
    {
        return Err(usage!(
            "`{name}` cannot be a new plugin's name. Start with a letter, and use up to \
             {MAX_NAME_BYTES} letters, digits, `-` and `_`."
        ));
    }
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    if !is_empty && folder.symlink_metadata().is_ok() {
        let message = format!("{} already exists. Choose another name.", folder.display());
        return Err(ErrorCode::AlreadyExists.because(message).into());
    }

    let identifier = name.replace('-', "_").to_lowercase();
    let named = |text: &str| text.replace("my_plugin", &identifier).replace("my-plugin", &name);
    let write_all = |inside: &str, files: Files| {
        files.iter().try_for_each(|(path, text)| {
            write(&folder.join(inside).join(path.trim_end_matches(".in")), named(text).as_bytes())
        })
    };
    write_all("", language.template())?;
    if language == Language::Rust {
        write_all("turnbox-guest", GUEST_CRATE)?;
        write_all("turnbox-guest/wit", WIT)?;
    } else {
        write_all("wit", WIT)?;
    }
    write(&folder.join(".gitignore"), format!("/{BUILT}\n{}\n", language.ignored()).as_bytes())?;

    let (tool, source) = (named("my_plugin_count"), language.template()[0].0);
    terminal::either(
        wants_json,
        &json!({ "path": folder.to_string_lossy(), "tool": tool }),
        &format!(
            "Created {}, whose tool is in {source}. In that folder:\n  turnbox plugin build\n  \
         turnbox plugin add .\n  turnbox call {tool} '{{\"path\": \"{source}\"}}'",
            folder.display()
        ),
    )
}

/// Writes a file of a project, and its folders.
pub(super) fn write(path: &Path, content: &[u8]) -> Result<(), Error> {
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.map_err(|cause| inaccessible(path, &cause))
}

pub(super) fn inaccessible(path: &Path, cause: &io::Error) -> Error {
    error!(
        Unavailable,
        "{} cannot be used: {cause}. Check its path and permissions.",
        path.display()
    )
}
