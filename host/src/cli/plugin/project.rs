//! `turnbox plugin new`: a project that carries all it needs of turnbox.

use std::path::Path;
use std::{fs, io};

use clap::ValueEnum;
use serde_json::json;
use turnbox_gate::{Error, ErrorCode, error};

use super::BUILT;
use crate::cli::{Exit, terminal};
use crate::run::python;

const MAX_NAME_BYTES: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    C,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    Go,
}

type Files = &'static [(&'static str, &'static str)];

/// Pairs each file's place in a project with its text, from a folder of the repository.
macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, shared!($folder, "/", $name))),+]
    };
}

/// Likewise, from `templates`. Cargo leaves any folder with a `Cargo.toml` out of a package, so those end in `.in`.
macro_rules! template {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../templates/", $folder, "/", $name)))),+]
    };
}

const WIT: Files = files!("wit": "types.wit", "workspace.wit", "shell.wit", "document.wit", "actions.wit", "turn.wit", "http.wit", "store.wit", "plugin.wit", "deps/config.wit");

#[cfg(packaged)]
const GUEST_MANIFEST: Files = files!("sdk-guest": "Cargo.toml.in");
#[cfg(not(packaged))]
const GUEST_MANIFEST: Files = files!("sdk-guest": "Cargo.toml");

const GUEST_CRATE: Files = files!(
    "sdk-guest": "src/lib.rs", "src/actions.rs", "src/bindings.rs",
    "src/document.rs", "src/error.rs", "src/http.rs", "src/picture.rs", "src/store.rs", "src/plugin.rs", "src/shell.rs", "src/testing.rs", "src/turn.rs", "src/workspace.rs"
);

const GO_MODULE: Files = files!(
    "sdk-guest/go": "go.mod", "abi_wasm.go", "host.go", "host_wasm.go", "plugin.go", "schema.go", "stand_in.go", "web/web.go"
);

impl Language {
    /// The first is the author's own source.
    fn template(self) -> Files {
        match self {
            Self::Rust => template!("rust": "src/lib.rs", "Cargo.toml.in"),
            Self::C => template!("c": "main.c"),
            Self::Python => template!("python": "app.py", "test_app.py", "requirements.txt"),
            Self::Go => template!("go": "main.go", "go.mod.in"),
            Self::Js => template!("js": "plugin.js", "package.json", "rolldown.config.js"),
        }
    }

    /// turnbox's library for the language: each folder of a project, with the files that go there.
    fn library(self) -> &'static [(&'static str, Files)] {
        match self {
            Self::Rust => &[
                ("turnbox-guest", GUEST_MANIFEST),
                ("turnbox-guest", GUEST_CRATE),
                ("turnbox-guest/wit", WIT),
            ],
            Self::C => &[("", files!("sdk-guest/c": "turnbox.c", "turnbox.h")), ("wit", WIT)],
            Self::Python => {
                &[("", &python::LIBRARY), ("", files!("sdk-guest/python": "turnbox/testing.py"))]
            }
            Self::Go => &[("turnbox", GO_MODULE), ("wit", WIT)],
            Self::Js => &[("", files!("sdk-guest/jco": "turnbox.js")), ("wit", WIT)],
        }
    }

    /// What a build leaves in a project.
    fn ignored(self) -> &'static str {
        match self {
            Self::Rust => "/target",
            Self::C | Self::Go => "/bindings",
            Self::Python => "/.venv\n__pycache__",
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
    write_all("", template!(".": "cases.yaml"))?;
    language.library().iter().try_for_each(|(inside, files)| write_all(inside, files))?;
    write(&folder.join(".gitignore"), format!("/{BUILT}\n{}\n", language.ignored()).as_bytes())?;

    let (tool, source) = (named("my_plugin_count"), language.template()[0].0);
    terminal::either(
        wants_json,
        &json!({ "path": folder.to_string_lossy(), "tool": tool }),
        &format!(
            "Created {}, whose tool is in {source}. In that folder:\n  turnbox plugin test\n  \
             turnbox plugin try {tool} '{{\"path\": \"{source}\"}}'\n  turnbox plugin add .",
            folder.display()
        ),
    )
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| inaccessible(path, &cause))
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
