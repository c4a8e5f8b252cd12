//! From what the operator names, a file, a project or a place in a registry, to a plugin that can be added.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use turnbox_gate::{Result, error, fail, size};

use super::registry::{Registry, SCHEME};
use super::{BUILT, sources};
use crate::cli::setup::Setup;
use crate::cli::{Exit, input, terminal};
use crate::host::Host;
use crate::plugins::{Adoption, Candidate};
use crate::run::Outline;
use crate::store::{Requests, Source};

pub const MAX_COMPONENT_BYTES: u64 = 256 << 20;
const MAX_KEY_BYTES: usize = 16 << 10;
const FOREIGN: &str = "A component that was not written for turnbox";

#[derive(Args, Clone, Default)]
pub struct ObtainArgs {
    /// Take it from a registry only if cosign has signed it with this public key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Its name, which starts each tool's [default: its file's]
    #[arg(long, help_heading = FOREIGN)]
    name: Option<String>,
    /// What it may do [default: nothing]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = ["read", "write", "web"], help_heading = FOREIGN)]
    grant: Vec<String>,
    /// The only requests that it may make, such as 'POST api.example.com'; it may repeat
    #[arg(long, help_heading = FOREIGN)]
    host: Vec<String>,
    /// A secret that it may send; it may repeat
    #[arg(long, value_name = "NAME", help_heading = FOREIGN)]
    secret: Vec<String>,
}

/// A component's bytes, and what they were called where they came from.
pub struct Obtained {
    pub wasm: Vec<u8>,
    pub shown: String,
    pub adoption: Adoption,
    pub source: Option<Source>,
}

impl ObtainArgs {
    pub async fn obtain(&self, place: &Path, setup: &Setup) -> Exit<Obtained> {
        let text = place.to_string_lossy();
        let mut obtained = if text.starts_with(SCHEME) {
            let key = self.key.as_deref().map(|file| {
                input::text(Some(file), MAX_KEY_BYTES)?
                    .ok_or_else(|| usage!("{} is too large to be a key.", file.display()))
            });
            // One spelling, so that the same key is equal however its file was saved.
            let key = key
                .transpose()?
                .map(|pem| Vec::from_iter(pem.trim().lines().map(str::trim)).join("\n"));
            terminal::with_progress(
                &format!("Fetching {text}"),
                Registry::new(&text, setup)?.pull(key),
            )
            .await?
        } else if text.contains("://") && !place.exists() {
            return Err(usage!(
                "A plugin is not fetched from a URL, which could give other bytes each time. Download the \
                 .wasm and give that file, or give {SCHEME}REGISTRY/NAME:TAG."
            ));
        } else if self.key.is_some() {
            return Err(usage!(
                "--key checks a signature in a registry, and {text} is not in one. Give {SCHEME}REGISTRY/NAME:TAG."
            ));
        } else {
            local(place)?
        };
        let mut requests = Requests::default();
        requests.add(&self.grant, &self.host, &self.secret).map_err(crate::cli::Stop::usage)?;
        let is_told = self.name.is_some() || requests != Requests::default();
        if is_told
            && !Outline::of(&format!("file {}", obtained.shown), &obtained.wasm)?.is_foreign()
        {
            return Err(usage!(
                "{} was written for turnbox, and has its own name and requests. Leave out --name, --grant, \
                 --host and --secret; an agent's rules can narrow it.",
                obtained.shown
            ));
        }
        obtained.adoption.requests = requests;
        self.name.iter().for_each(|name| obtained.adoption.name.clone_from(name));
        Ok(obtained)
    }
}

impl Obtained {
    pub async fn examine(self, host: &Host) -> Result<Candidate> {
        let Self { wasm, shown, adoption, source } = self;
        let examining = host.examine_plugin(&shown, wasm, Some(adoption));
        let mut candidate =
            terminal::with_progress(&format!("Compiling {shown}"), examining).await?;
        candidate.plugin.source = source;
        candidate.left_out.iter().for_each(|why| terminal::note(&format!("Left out: {why}.")));
        Ok(candidate)
    }
}

/// A file, or what a project has been built into.
pub fn local(place: &Path) -> Result<Obtained> {
    let path = if place.is_dir() { place.join(BUILT) } else { place.to_owned() };
    let shown = path.display().to_string();
    let unreadable = |cause: std::io::Error| {
        error!(
            NotFound,
            "{shown} cannot be read: {cause}. Give a .wasm file, a project after `turnbox plugin build`, or {SCHEME}REGISTRY/NAME:TAG."
        )
    };
    let metadata = fs::metadata(&path).map_err(unreadable)?;
    if !metadata.is_file() {
        fail!(BadRequest, "{shown} is not a regular file. Give a .wasm file.");
    }
    if metadata.len() > MAX_COMPONENT_BYTES {
        let (found, most) = (size(metadata.len()), size(MAX_COMPONENT_BYTES));
        fail!(TooLarge, "{shown} is {found}, and a plugin can be {most}. Build it for release.");
    }
    let sources = if place.is_dir() { sources::with_times(place)? } else { Vec::new() };
    if let Some((newer, _)) = sources.iter().find(|(_, time)| *time > metadata.modified().ok()) {
        fail!(
            Conflict,
            "{} has changed since the last build. Run `turnbox plugin build`, or give {shown} itself to take it as it is.",
            newer.display()
        );
    }
    let name = path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c| !turnbox_gate::is_plain(c), "_");
    let adoption = Adoption { name, version: "unversioned".to_owned(), ..Adoption::default() };
    Ok(Obtained { wasm: fs::read(&path).map_err(unreadable)?, shown, adoption, source: None })
}
