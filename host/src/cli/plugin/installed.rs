//! `turnbox plugin add`, `list` and `remove`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use turnbox_gate::{ErrorCode, Result, error, fail, size};

use super::BUILT;
use crate::cli::flags::TurnArgs;
use crate::cli::setup::Setup;
use crate::cli::{Exit, terminal};
use crate::store::{Installed, Tool};

const MAX_COMPONENT_BYTES: u64 = 256 << 20;

pub async fn add(mut path: PathBuf, yes: bool, flags: &TurnArgs) -> Exit {
    let host = Setup::new(flags)?.host()?;
    if path.is_dir() {
        path.push(BUILT);
    }
    let (wasm, file) = (read(&path)?, path.display().to_string());
    let (plugins, examining) = (&host.0.plugins, host.examine_plugin(&file, wasm));
    let candidate = terminal::with_progress(&format!("Compiling {file}"), examining).await?;

    let (plugin, manifest) = (&candidate.plugin, &candidate.plugin.manifest);
    terminal::note(&summary(plugin));
    if let Ok(Installed { manifest: old, .. }) = plugins.folder.get(&manifest.name) {
        let more = manifest.capabilities.iter().filter(|new| !old.capabilities.contains(new));
        let more: String = more.map(|new| format!(" `{new}` is a new request.")).collect();
        terminal::note(&format!("It replaces {} {}.{more}", old.name, old.version));
    }
    if !yes && !terminal::confirm("Add it?") {
        let refusal = "The plugin was not added. Answer `y`, or pass --yes.";
        return Err(ErrorCode::PermissionDenied.because(refusal).into());
    }
    plugins.add(&candidate, &host.0.catalogue)?;
    if flags.json {
        return terminal::json(plugin, true);
    }
    let tools: Vec<_> = manifest.tools.iter().map(|tool| &*tool.name).collect();
    let (name, version) = (&manifest.name, &manifest.version);
    terminal::result(&format!("Added {name} {version}, with {}.", tools.join(", ")))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let name = path.display();
    let unreadable = |cause: std::io::Error| {
        error!(
            NotFound,
            "{name} cannot be read: {cause}. Give a .wasm file, or a project after `turnbox plugin \
             build`."
        )
    };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        fail!(BadRequest, "{name} is not a regular file. Give a .wasm file.");
    }
    if metadata.len() > MAX_COMPONENT_BYTES {
        let (found, most) = (size(metadata.len()), size(MAX_COMPONENT_BYTES));
        fail!(TooLarge, "{name} is {found}, and a plugin can be {most}. Build it for release.");
    }
    fs::read(path).map_err(unreadable)
}

fn summary(Installed { manifest, sha256 }: &Installed) -> String {
    let mut text =
        format!("{} {}\n  SHA-256: {sha256}\n  Tools:\n", manifest.name, manifest.version);
    for Tool { name, description, .. } in &manifest.tools {
        // On one line, so that a description cannot pass for the list below.
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        text += &format!("    {name}: {description}\n");
    }
    text += "  Requests, as far as each caller's grant allows:";
    for capability in &manifest.capabilities {
        text += &format!("\n    {capability}: {}", capability.meaning());
    }
    if manifest.capabilities.is_empty() { text + " nothing" } else { text }
}

pub fn list(flags: &TurnArgs) -> Exit {
    let host = Setup::new(flags)?.host()?;
    let (folder, mut rows, mut texts) = (&host.0.plugins.folder, Vec::new(), Vec::new());
    for name in folder.names()? {
        let plugin = folder.get(&name);
        let error = plugin.clone().and_then(|plugin| folder.read(&plugin)).err();
        let mut row = plugin.as_ref().map_or(json!({ "name": name }), |plugin| json!(plugin));
        let mut text = plugin.as_ref().map_or(name, summary);
        if let Some(error) = error {
            text += &format!("\n  Unusable: {}", error.message);
            row["error"] = json!(error);
        }
        rows.push(row);
        texts.push(text);
    }
    if flags.json {
        return terminal::json(&json!({ "plugins": rows }), true);
    }
    if texts.is_empty() {
        terminal::note("No plugins are installed. `turnbox plugin new` starts one.");
    }
    terminal::result(&texts.join("\n\n"))
}

pub fn remove(name: &str, flags: &TurnArgs) -> Exit {
    Setup::new(flags)?.host()?.0.plugins.remove(name)?;
    terminal::either(flags.json, &json!({ "removed": name }), &format!("Removed {name}."))
}
