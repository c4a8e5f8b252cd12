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
mod methods;
mod workspace;

#[allow(missing_docs, unused_qualifications)]
pub(super) mod bindings {
    turnbox_core::bindgen! {
        world: "plugin",
        imports: { "turnbox:host/log": trappable, default: async | trappable },
        exports: { default: async },
        with: {
            "turnbox:host/types.pending": turnbox_core::dispatch::Progress,
            "turnbox:host/workspace.watcher": super::workspace::WatcherId,
        },
    }
}

use turnbox_core::run::Run;
use turnbox_gate::Error;

pub(crate) use self::bindings::exports::turnbox::host::tools::{
    Manifest as Description, Tool as ToolDescription,
};
use self::bindings::turnbox::host::{log, types};
use super::wasi::Wasi;

/// The outer error ends the run. The inner one is the plugin's to handle.
type Answer<T> = wasmtime::Result<Result<T, types::Error>>;

pub(super) struct PluginRun {
    pub run: Run,
    pub wasi: Wasi,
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
