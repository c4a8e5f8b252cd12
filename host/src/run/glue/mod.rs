//! The WIT interfaces, on the host. Each function admits, calls and converts, and decides nothing.

mod actions;
mod document;
mod isolate;
mod pending;
mod shell;
mod turn;
mod workspace;

#[allow(missing_docs, unused_qualifications)]
pub(super) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "script",
        imports: {
            "turnbox:host/isolate.start-tool": async | trappable,
            "turnbox:host/isolate": trappable,
            "turnbox:host/turn.principal": trappable,
            default: async | trappable,
        },
        exports: { default: async },
        with: {
            "turnbox:host/types.pending": super::pending::Pending,
            "turnbox:host/workspace.watcher": super::workspace::Watching,
        },
    });
}

#[allow(missing_docs, unused_qualifications)]
pub(super) mod plugin {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "plugin",
        imports: { "turnbox:host/document": async | trappable, default: trappable },
        exports: { default: async },
        with: {
            "turnbox:host/types": super::bindings::turnbox::host::types,
            "turnbox:host/workspace": super::bindings::turnbox::host::workspace,
            "turnbox:host/shell": super::bindings::turnbox::host::shell,
            "turnbox:host/actions": super::bindings::turnbox::host::actions,
            "turnbox:host/turn": super::bindings::turnbox::host::turn,
        },
    });
}

use self::bindings::turnbox::host::types;
pub(crate) use self::plugin::exports::turnbox::host::tools::{
    Manifest as Description, Tool as ToolDescription,
};
pub(super) use self::shell::outcome;
use super::state::Run;
use crate::error::{Error, Result};
use crate::gate::{Attempt, Inquire, Need, Permit, Route};

/// The outer error ends the run. The inner one is the guest's to handle.
pub(super) type Answer<T> = wasmtime::Result<Result<T, types::Error>>;

impl From<Error> for types::Error {
    fn from(Error { code, message }: Error) -> Self {
        Self { code: code.to_string(), message }
    }
}

impl Run {
    fn admit<N: Need>(&mut self, name: &'static str, target: &str) -> Result<Permit<N>> {
        self.gate.admit(Attempt { route: Route::Sdk, name: name.into(), target })
    }

    fn answer<T>(&mut self, name: &'static str, result: Result<T>) -> Answer<T> {
        Ok(self.record(name, result)?.map_err(Into::into))
    }

    /// A call that only asks about the host.
    fn inquire<T>(
        &mut self,
        name: &'static str,
        target: &str,
        ask: impl FnOnce(&Self, &Permit<Inquire>) -> Result<T>,
    ) -> Answer<T> {
        let result = self.admit(name, target).and_then(|permit| ask(self, &permit));
        self.answer(name, result)
    }
}

impl plugin::turnbox::host::log::Host for Run {
    fn write(&mut self, text: String) -> wasmtime::Result<()> {
        let output = self.wasi.output();
        Ok(output.append(text.as_bytes()).and_then(|()| output.append(b"\n"))?)
    }
}
