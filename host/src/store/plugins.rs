//! The installed plugins: for each, a record and a copy of its component.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnbox_core::store::{hash, lock, read_versioned, replace_file, unusable};
use turnbox_gate::{Capability, Result, error, fail, hint};

const FORMAT: u32 = 2;

/// A second change within this of the first may leave a folder with the same time.
const CLOCK_STEP: Duration = Duration::from_millis(50);

/// What a plugin said of itself when the operator added it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub name: String,
    pub version: String,
    /// What all its tools request.
    #[serde(flatten)]
    pub requests: Requests,
    pub tools: Vec<Tool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Requests {
    pub capabilities: Vec<Capability>,
    /// Each as in an `http` rule, or with `{{config:KEY}}` for its address.
    pub hosts: Vec<String>,
    pub secrets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Value,
    /// What it requests besides.
    #[serde(default)]
    pub requests: Requests,
    /// Its function, in a component that was not written for turnbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<Export>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Export {
    pub interface: Option<String>,
    pub function: String,
}

/// Where in a registry a plugin came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Source {
    /// As the operator gave it.
    pub reference: String,
    /// Of its manifest there.
    pub digest: String,
    /// The public key, in PEM, that it and any update must be signed by.
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Installed {
    #[serde(flatten)]
    pub manifest: Manifest,
    pub sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Serialize)]
struct Record<'a> {
    format: u32,
    #[serde(flatten)]
    plugin: &'a Installed,
}

pub(crate) struct PluginFolder(pub PathBuf);

impl PluginFolder {
    fn record(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }

    /// The hash is in the name, so that one rename of the record replaces a plugin.
    pub fn component(&self, Installed { manifest, sha256, .. }: &Installed) -> PathBuf {
        self.0.join(format!("{}@{sha256:.16}.wasm", manifest.name))
    }

    fn files(&self) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut names: Vec<_> =
            entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
    }

    /// Text that changes whenever a plugin is added or removed, since each is a rename here.
    pub fn stamp(&self) -> String {
        let Ok(folder) = fs::metadata(&self.0) else { return String::new() };
        let age = folder.modified().ok().and_then(|time| time.elapsed().ok());
        let stamp = crate::os::stamp(&folder);
        match age.filter(|age| *age < CLOCK_STEP) {
            Some(age) => format!("{stamp} {age:?}"),
            None => stamp,
        }
    }

    /// The names of the plugins, whether or not their records can be read.
    pub fn names(&self) -> Result<Vec<String>> {
        let files = self.files().map_err(|cause| unusable(&self.0, &cause))?;
        Ok(files.iter().filter_map(|file| file.strip_suffix(".json")).map(Into::into).collect())
    }

    pub fn get(&self, name: &str) -> Result<Installed> {
        let path = self.record(name);
        let missing = || unusable(&path, &io::ErrorKind::NotFound.into());
        read_versioned(&path, FORMAT)?.ok_or_else(missing)?.map_err(|cause| {
            let (path, next) = (path.display(), "Add the plugin again, or remove it");
            error!(
                PluginError,
                "The record of the plugin `{name}`, {path}, is damaged: {cause}. {next}."
            )
        })
    }

    /// Opens a plugin's component, which can then be read even once the plugin has been replaced.
    pub fn open(&self, plugin: &Installed) -> Option<File> {
        File::open(self.component(plugin)).ok()
    }

    /// Gives a plugin's component, if it is still the one that the operator agreed to.
    pub fn read(&self, plugin: &Installed, opened: Option<&File>) -> Result<Vec<u8>> {
        let (path, name) = (self.component(plugin), &plugin.manifest.name);
        let read = |mut file: &File| {
            let mut wasm = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut wasm)).map(|_| wasm)
        };
        let problem = match opened.map_or_else(|| fs::read(&path), read) {
            Ok(wasm) if hash(&wasm) == plugin.sha256 => return Ok(wasm),
            Ok(_) => "has changed since it was added: its SHA-256 is not the pinned one".to_owned(),
            Err(cause) => format!("cannot be read: {cause}"),
        };
        fail!(
            PluginError,
            "The file of the plugin `{name}`, {}, {problem}. {}.",
            path.display(),
            hint!("Run `turnbox plugin add` again", "Add it again")
        )
    }

    /// Waits for the right to add and remove plugins.
    pub fn lock(&self) -> Result<Locked<'_>> {
        Ok(Locked { folder: self, _lock: lock::exclusive(&self.0, "plugins")? })
    }
}

pub(crate) struct Locked<'a> {
    folder: &'a PluginFolder,
    _lock: File,
}

impl Locked<'_> {
    /// Replaces any plugin of the same name.
    pub fn add(&self, plugin: &Installed, wasm: &[u8]) -> Result<()> {
        let (name, component) = (&plugin.manifest.name, self.folder.component(plugin));
        let write = || {
            replace_file(&component, wasm)?;
            let record = serde_json::to_vec_pretty(&Record { format: FORMAT, plugin })?;
            replace_file(&self.folder.record(name), &record)?;
            self.remove_components(name, Some(&component))
        };
        write().map_err(|cause| unusable(&self.folder.0, &cause))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        fs::remove_file(self.folder.record(name))
            .and_then(|()| self.remove_components(name, None))
            .map_err(|cause| unusable(&self.folder.0, &cause))
    }

    fn remove_components(&self, name: &str, keep: Option<&Path>) -> io::Result<()> {
        let (files, prefix) = (self.folder.files()?, format!("{name}@"));
        let own = files.iter().filter(|file| file.starts_with(&prefix));
        own.map(|file| self.folder.0.join(file))
            .filter(|path| Some(&**path) != keep)
            .try_for_each(fs::remove_file)
    }
}
