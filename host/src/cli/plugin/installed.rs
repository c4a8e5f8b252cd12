//! `turnbox plugin add`, `update`, `list` and `remove`.

use std::path::Path;

use serde_json::json;
use turnbox_gate::{ErrorCode, Result};

use super::obtain::ObtainArgs;
use super::registry::Registry;
use super::summary;
use crate::cli::flags::TurnArgs;
use crate::cli::setup::Setup;
use crate::cli::{Exit, Stop, terminal};
use crate::host::Host;
use crate::plugins::Candidate;
use crate::store::{Installed, Source};

pub async fn add(place: &Path, how: &ObtainArgs, yes: bool, flags: &TurnArgs) -> Exit {
    let setup = Setup::new(flags)?;
    let host = setup.host()?;
    let candidate = how.obtain(place, &setup).await?.examine(&host).await?;
    let (plugin, manifest) = (&candidate.plugin, &candidate.plugin.manifest);
    let is_same = host.0.plugins.folder.get(&manifest.name).is_ok_and(|old| old == *plugin);
    if !is_same {
        present(&host, &candidate)?;
        agree(yes, "Add it?", "The plugin was not added. Answer `y`, or pass --yes.")?;
    }
    // Even the same one is written, since its copy may have been damaged.
    host.0.plugins.add(&candidate, &host.0.catalogue)?;
    let tools: Vec<_> = manifest.tools.iter().map(|tool| &*tool.name).collect();
    let (name, version) = (&manifest.name, &manifest.version);
    let text = match is_same {
        true => format!("{name} {version} is installed already, with these same bytes."),
        false => format!("Added {name} {version}, with {}.", tools.join(", ")),
    };
    terminal::either(flags.json, plugin, &text)?;
    summary::next_step(manifest).inspect(|next| terminal::note(next));
    Ok(())
}

/// Shows a plugin beside any that it would replace, and gives whether it asks for more.
fn present(host: &Host, Candidate { plugin, .. }: &Candidate) -> Result<bool> {
    host.0.plugins.refuse_collisions(plugin, &host.0.catalogue)?;
    terminal::note(&summary::of(plugin));
    let Ok(old) = host.0.plugins.folder.get(&plugin.manifest.name) else { return Ok(true) };
    let mut more = summary::more(&old.manifest, &plugin.manifest);
    let key = |it: &Installed| it.source.as_ref().and_then(|source| source.key.clone());
    if key(&old).is_some() && key(&old) != key(plugin) {
        more.push(
            "That one was signed by a key, and this has not been checked against that key."
                .to_owned(),
        );
    }
    let listed: String = more.iter().map(|sentence| format!(" {sentence}")).collect();
    terminal::note(&format!("It replaces {} {}.{listed}", old.manifest.name, old.manifest.version));
    Ok(!more.is_empty())
}

pub fn agree(yes: bool, question: &str, otherwise: &str) -> Result<()> {
    if yes || terminal::confirm(question) {
        Ok(())
    } else {
        Err(ErrorCode::PermissionDenied.because(otherwise))
    }
}

/// One that fails does not keep the others back.
pub async fn update(name: Option<String>, yes: bool, flags: &TurnArgs) -> Exit {
    let setup = Setup::new(flags)?;
    let (host, mut rows) = (setup.host()?, Vec::new());
    let folder = &host.0.plugins.folder;
    if let Some(name) = &name {
        host.0.plugins.check_installed(name)?;
        if folder.get(name)?.source.is_none() {
            return Err(usage!(
                "`{name}` was added from a file. Build it, and run `turnbox plugin add` again."
            ));
        }
    }
    for name in name.map_or_else(|| folder.names(), |name| Ok(vec![name]))? {
        let updated = match folder.get(&name) {
            Ok(Installed { source: None, .. }) => continue,
            Ok(old) => update_one(&setup, &host, old, yes).await,
            Err(unreadable) => Err(unreadable.into()),
        };
        let (row, text) = match updated {
            Ok(Some(version)) => {
                (json!({ "name": name, "updated": true }), format!("Updated {name} to {version}."))
            }
            Ok(None) => {
                (json!({ "name": name, "updated": false }), format!("{name} is up to date."))
            }
            Err(Stop::Failed(error)) => (
                json!({ "name": name, "error": error }),
                format!("{name} stays as it was: {error}"),
            ),
            Err(stop) => return Err(stop),
        };
        rows.push((row, text));
    }
    let (rows, texts): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let text = if texts.is_empty() {
        "No plugin is from a registry.".to_owned()
    } else {
        texts.join("\n")
    };
    terminal::either(flags.json, &json!({ "plugins": rows }), &text)?;
    if rows.iter().any(|row| row.get("error").is_some()) { Err(Stop::Reported) } else { Ok(()) }
}

/// Gives the new version, if there is one.
async fn update_one(setup: &Setup, host: &Host, old: Installed, yes: bool) -> Exit<Option<String>> {
    let Some(Source { reference, digest, key }) = old.source else { return Ok(None) };
    let (registry, name) = (Registry::new(&reference, setup)?, old.manifest.name);
    if registry.manifest().await?.0 == digest {
        return Ok(None);
    }
    let mut obtained =
        terminal::with_progress(&format!("Fetching {reference}"), registry.pull(key)).await?;
    // A component that says nothing of itself keeps what the operator said of it.
    obtained.adoption.name.clone_from(&name);
    if old.manifest.tools.iter().all(|tool| tool.export.is_some()) {
        obtained.adoption.requests = old.manifest.requests;
    }
    let candidate = obtained.examine(host).await?;
    let new = &candidate.plugin.manifest;
    if new.name != name {
        let message = format!(
            "{reference} is now the plugin `{}`. Use `turnbox plugin add` if you want that.",
            new.name
        );
        return Err(ErrorCode::Conflict.because(message).into());
    }
    match present(host, &candidate)? {
        true => agree(
            false,
            "It asks for more. Update it?",
            "It asks for more, which --yes does not agree to. Answer `y`, or use `turnbox plugin add`.",
        )?,
        false => agree(yes, "Update it?", "Answer `y`, or pass --yes.")?,
    }
    host.0.plugins.add(&candidate, &host.0.catalogue)?;
    Ok(Some(new.version.clone()))
}

pub fn list(flags: &TurnArgs) -> Exit {
    let host = Setup::new(flags)?.host()?;
    let (folder, mut rows, mut texts) = (&host.0.plugins.folder, Vec::new(), Vec::new());
    for name in folder.names()? {
        let plugin = folder.get(&name);
        let error = plugin.clone().and_then(|plugin| folder.read(&plugin, None)).err();
        let mut row = plugin.as_ref().map_or(json!({ "name": name }), |plugin| json!(plugin));
        let mut text = plugin.as_ref().map_or(name, summary::of);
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
