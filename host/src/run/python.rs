//! A plugin in Python: source files, which the host's own interpreter runs.
//!
//! Its `.wasm` is a component with nothing but one custom section, so it is added, pinned, pushed and signed
//! like any other. The host supplies the package `turnbox`, so a plugin depends only on what that documents.

use std::sync::OnceLock;

use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::de::DeserializeOwned;
use serde_json::json;
use turnbox_core::run::filesystem::{Fault, Filesystem, Tree};
use turnbox_core::run::{Guest, Kind, Run, cache, share};
use turnbox_core::store::hash;
use turnbox_gate::{Result, error, fail, size};

use super::glue::{Description, RequestDescription, ToolDescription};
use super::plugin::{Invocation, PluginRunner};
use crate::os;

/// It holds the format's number, and then the files as MessagePack, deflated.
pub(super) const SECTION: &str = "turnbox:python";
const FORMAT: u8 = 1;
/// Every call has a copy of them.
pub(crate) const MAX_BYTES: usize = 64 << 20;

/// Under `/tmp`.
const FOLDER: &str = ".plugin";
const START: &str = shared!("sdk-guest/python/start.py");

macro_rules! library {
    ($($name:literal),+) => {
        [$((concat!("turnbox/", $name), shared!("sdk-guest/python/turnbox/", $name))),+]
    };
}

pub(crate) const LIBRARY: [(&str, &str); 7] = library!(
    "__init__.py",
    "_host.py",
    "_plugin.py",
    "_schema.py",
    "http.py",
    "store.py",
    "workspace.py"
);

/// Makes the `.wasm` of a plugin's files.
#[cfg(feature = "cli")]
pub(crate) fn pack(files: &Tree) -> Vec<u8> {
    let files = rmp_serde::to_vec(files).unwrap_or_default();
    let data = [vec![FORMAT], miniz_oxide::deflate::compress_to_vec(&files, 6)].concat();
    let mut component = wasm_encoder::Component::new();
    component.section(&wasm_encoder::CustomSection { name: SECTION.into(), data: data.into() });
    component.finish()
}

pub(super) struct Program {
    sha256: String,
    sources: Tree,
    /// Those, with the bytecode of all that `app.py` imports.
    compiled: OnceLock<Tree>,
}

/// As `_plugin.py` gives it.
type Described = (
    (String, String, Vec<String>),
    Vec<(String, String, String, Option<String>)>,
    Vec<(Option<String>, Vec<String>, Vec<String>, Vec<String>)>,
);

impl Program {
    pub fn unpack(Guest { name, sha256, .. }: &Guest<'_>, section: &[u8]) -> Result<Self> {
        if let Some(format) = section.first().filter(|format| **format > FORMAT) {
            fail!(
                PluginError,
                "The {name} has Python of format {format}, and this turnbox knows {FORMAT}. Upgrade turnbox."
            );
        }
        let unpacked =
            decompress_to_vec_with_limit(section.get(1..).unwrap_or_default(), MAX_BYTES).ok();
        let Some(mut sources) = unpacked.and_then(|it| rmp_serde::from_slice::<Tree>(&it).ok())
        else {
            fail!(
                PluginError,
                "The Python in the {name} is damaged, or is over {}. Build it again.",
                size(MAX_BYTES)
            );
        };
        sources
            .extend(LIBRARY.map(|(path, text)| (path.to_owned(), text.as_bytes().to_vec().into())));
        Ok(Self { sha256: (*sha256).to_owned(), sources, compiled: OnceLock::new() })
    }

    pub async fn describe(
        &self,
        runner: &PluginRunner,
        name: &str,
        call: Invocation<'_>,
    ) -> Result<(Description, Vec<RequestDescription>)> {
        let (described, mut run) = evaluate(runner, name, call, &self.sources, None).await?;
        let ((name, version, capabilities), tools, requests): Described = described;
        let mut bytecode = Filesystem(&mut run).given(FOLDER);
        bytecode.retain(|path, _| path.ends_with(".pyc"));
        let (folder, key) = (runner.runtime.cache.clone(), self.cache_key(runner).await?);
        let bytes = rmp_serde::to_vec(&bytecode).unwrap_or_default();
        let sha256 = self.sha256.clone();
        // Without it the next process is only slower.
        let _ = os::unblock(move || Ok(cache::keep_data(&folder, &sha256, &key, &bytes))).await;
        let _ = self.compiled.set(self.with(bytecode));

        let tools = tools.into_iter().map(|(name, description, input_schema, output_schema)| {
            ToolDescription { name, description, input_schema, output_schema }
        });
        let requests = requests.into_iter().map(|(tool, capabilities, hosts, secrets)| {
            RequestDescription { tool, capabilities, hosts, secrets }
        });
        Ok((
            Description { name, version, capabilities, tools: tools.collect() },
            requests.collect(),
        ))
    }

    /// Finds its bytecode in the cache, or else has it made. Since later calls run that, it is made
    /// only by a `closed` call, which has no input and can read nothing.
    pub async fn prepare<'a>(
        &self,
        runner: &PluginRunner,
        name: &str,
        closed: impl FnOnce() -> Invocation<'a>,
    ) -> Result<()> {
        let (folder, key) = (runner.runtime.cache.clone(), self.cache_key(runner).await?);
        let sha256 = self.sha256.clone();
        let cached = os::unblock(move || Ok(cache::data(&folder, &sha256, &key))).await?;
        match cached.and_then(|bytes| rmp_serde::from_slice(&bytes).ok()) {
            Some(bytecode) => drop(self.compiled.set(self.with(bytecode))),
            None => drop(self.describe(runner, name, closed()).await?),
        }
        Ok(())
    }

    pub async fn run(
        &self,
        runner: &PluginRunner,
        name: &str,
        call: Invocation<'_>,
        tool: &str,
        input: &str,
    ) -> Result<String> {
        let files = self.compiled.get().unwrap_or(&self.sources);
        Ok(evaluate(runner, name, call, files, Some((tool, input))).await?.0)
    }

    fn with(&self, bytecode: Tree) -> Tree {
        self.sources.clone().into_iter().chain(bytecode).collect()
    }

    /// Bytecode is for one interpreter, and has the library's in it.
    async fn cache_key(&self, runner: &PluginRunner) -> Result<String> {
        let interpreter = runner.ready()?.python.load().await?;
        Ok(hash(format!("{interpreter}{LIBRARY:?}").as_bytes()))
    }
}

/// With no tool and input, the plugin describes itself.
async fn evaluate<T: DeserializeOwned>(
    runner: &PluginRunner,
    name: &str,
    Invocation { turn, dispatch, config, has_files }: Invocation<'_>,
    files: &Tree,
    tool: Option<(&str, &str)>,
) -> Result<(T, Run)> {
    let python = &runner.ready()?.python;
    python.load().await?;
    let share = runner.runtime.shares.of(turn);
    let _slot = share::slot(share.as_deref(), Kind::Plugin, &runner.slots).await;
    let mut run = Run::new(&runner.runtime, Kind::Plugin, turn, dispatch);
    Filesystem(&mut run).give(FOLDER, files).map_err(Fault::into_error)?;
    if !has_files {
        Filesystem(&mut run).stop_at_a_look();
    }
    // The result comes as a string of JSON, whose own size is checked afterwards.
    let mut limits = (*turn.limits).clone();
    limits.result_bytes = limits.memory_bytes;
    let input = json!([format!("/tmp/{FOLDER}"), config, tool]).to_string();
    let (mut run, ended) = python.evaluate(run, START, &input, &limits).await?;
    let ended = ended.and_then(|returned| match returned {
        Ok(json) => serde_json::from_str(&json)
            .map_err(|cause| error!(PluginError, "The {name} gave what cannot be read: {cause}.")),
        Err(failure) => Ok(Err(failure)),
    });
    Ok((runner.conclude(name, &mut run, ended, Vec::new()).await?, run))
}
