//! A plugin's WIT interfaces. Each function makes a [`Call`], and converts its answer.

/// Makes a call, and gives its value. Its error is returned to the plugin.
macro_rules! call {
    ($plugin:ident, $call:ident $fields:tt) => {
        match $plugin.run.call(Call::$call $fields).await? {
            Ok(turnbox_core::dispatch::Answer::$call(value)) => value,
            Ok(_) => wasmtime::bail!("a call had an answer of another kind"),
            Err(error) => return Ok(Err(error.into())),
        }
    };
}

/// Declares WIT functions. Each makes the call after its `=`, and its value goes through the
/// closure, if there is one, and then through `into`.
macro_rules! forward {
    ($(
        $name:ident($($parameter:ident: $type:ty),*) -> $output:ty =
            $call:ident $fields:tt $(, |$given:ident| $converted:expr)?;
    )*) => {$(
        async fn $name(&mut self, $($parameter: $type),*) -> Answer<$output> {
            let value = call!(self, $call $fields);
            $(let $given = value; let value = $converted;)?
            Ok(Ok(value.into()))
        }
    )*};
}

/// Implements `From` between the host's types and the WIT's.
macro_rules! convert {
    ($($from:ty => $to:ty, |$given:pat_param| $converted:expr;)*) => {$(
        impl From<$from> for $to {
            fn from($given: $from) -> Self {
                $converted
            }
        }
    )*};
}

mod actions;
mod http;
mod methods;
mod store;
mod workspace;

#[allow(missing_docs, unused_qualifications)]
pub(super) mod bindings {
    turnbox_core::bindgen! {
        world: "plugin",
        imports: { "turnbox:host/log": trappable,
            "wasi:config/store": trappable,
            default: async | trappable },
        exports: { default: async },
        with: {
            "turnbox:host/types.pending": turnbox_core::dispatch::Progress,
            "turnbox:host/workspace.watcher": super::workspace::WatcherId,
        },
    }
}

use std::collections::BTreeMap;
use std::sync::Arc;

use turnbox_core::Log;
use turnbox_core::run::{Run, filesystem};
use turnbox_gate::{Error, Limits};
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

pub(crate) use self::bindings::exports::turnbox::host::tools::{
    Manifest as Description, Request as RequestDescription, Tool as ToolDescription,
};
use self::bindings::turnbox::host::{log, types};
#[cfg(feature = "web")]
pub(super) use self::http::{fetch_input, fetched};
use super::wasi::{self, Wasi};

/// The operator's settings for one plugin.
pub(crate) type Config = Option<Arc<BTreeMap<String, String>>>;

/// The outer error ends the run. The inner one is the plugin's to handle.
type Answer<T> = wasmtime::Result<Result<T, types::Error>>;

pub(super) struct PluginRun {
    pub run: Run,
    pub wasi: Wasi,
    pub config: Config,
    #[cfg(feature = "web")]
    pub http: super::wasi_http::Http,
}

/// All that a plugin may import.
pub(super) fn linker(engine: &Engine) -> wasmtime::Result<Linker<PluginRun>> {
    let mut linker = Linker::new(engine);
    bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)?;
    wasi::add_draft_config(&mut linker)?;
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    filesystem::wasi::add_to_linker(linker.allow_shadowing(true))?;
    #[cfg(feature = "web")]
    super::wasi_http::add_to_linker(&mut linker)?;
    Ok(linker)
}

impl PluginRun {
    pub fn new(run: Run, config: Config, limits: &Limits) -> Self {
        Self {
            run,
            wasi: Wasi::new(limits.log_bytes),
            config,
            #[cfg(feature = "web")]
            http: Default::default(),
        }
    }

    /// Gives what it printed too.
    pub fn end(self) -> (Run, Vec<Log>) {
        let logs = self.wasi.output.logs();
        #[cfg(feature = "web")]
        let logs = [logs, self.http.failures()].concat();
        (self.run, logs)
    }
}

impl AsMut<Run> for PluginRun {
    fn as_mut(&mut self) -> &mut Run {
        &mut self.run
    }
}

convert! {
    Error => types::Error, |error| Self { code: error.code.to_string(), message: error.message };
}

impl log::Host for PluginRun {
    fn write(&mut self, text: String) -> wasmtime::Result<()> {
        let output = &self.wasi.output;
        Ok(output.append(text.as_bytes()).and_then(|()| output.append(b"\n"))?)
    }
}

fn converted<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}
