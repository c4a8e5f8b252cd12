//! Says why a file is not a plugin that this host can run.

use turnbox_gate::{Error, Result, clipped, error, fail, hint};
use wasmtime::component::Component;

/// The version of the WIT package that this host implements.
const VERSION: [u64; 3] = [1, 0, 0];

/// Looks at the header, which tells a component from a core module.
pub(super) fn check_header(name: &str, wasm: &[u8]) -> Result<()> {
    match wasm {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => fail!(
            PluginError,
            "The {name} is a core WebAssembly module, not a component. {} it with `wasm-tools component new`.",
            hint!("Build it with `turnbox plugin build`, or wrap", "Wrap")
        ),
        _ => fail!(
            PluginError,
            "The {name} is not WebAssembly. Give the .wasm {}.",
            hint!("that `turnbox plugin build` made", "of a plugin")
        ),
    }
}

pub(super) fn invalid(name: &str, cause: &wasmtime::Error) -> Error {
    error!(
        PluginError,
        "The {name} is not a valid component, or uses a feature that this host lacks: {}. Build it \
         again.",
        root_cause(cause)
    )
}

pub(super) fn check_interfaces(name: &str, component: &Component) -> Result<()> {
    let (interfaces, engine) = (component.component_type(), component.engine());
    let exports = || interfaces.exports(engine).map(|(name, _)| name);
    for interface in interfaces.imports(engine).map(|(name, _)| name).chain(exports()) {
        if is_newer(interface) {
            fail!(
                PluginError,
                "The {name} was built for a newer WIT version: it uses {}, and this turnbox has {}. \
                 Upgrade turnbox, or build it with this one's WIT.",
                clipped(interface, 100),
                VERSION.map(|part| part.to_string()).join(".")
            );
        }
    }
    if !exports().any(|name| name.starts_with("turnbox:host/tools@")) {
        fail!(
            PluginError,
            "The {name} is a component, but does not export turnbox:host/tools. Build it for the \
             `plugin` world{}.",
            hint!("; `turnbox plugin new` starts one")
        );
    }
    Ok(())
}

pub(super) fn unlinkable(name: &str, cause: &wasmtime::Error) -> Error {
    error!(
        PluginError,
        "The {name} has an import that this host does not provide: {}. A plugin can import the \
         `plugin` world's interfaces, and WASI 0.2 without wasi:http.",
        root_cause(cause)
    )
}

/// wasmtime's words, which may quote the guest's.
pub(super) fn root_cause(cause: &wasmtime::Error) -> String {
    clipped(&format!("{cause:#}"), 1000).into_owned()
}

fn is_newer(interface: &str) -> bool {
    let version = interface.strip_prefix("turnbox:host/").and_then(|rest| rest.split_once('@'));
    version.is_some_and(|(_, version)| {
        let parts = version.split(['.', '-', '+']).take(3);
        parts.map(|part| part.parse().unwrap_or(u64::MAX)).gt(VERSION)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_packages() {
        let [major, minor, patch] = VERSION;
        let package = format!("package turnbox:host@{major}.{minor}.{patch};");
        assert!(shared!("wit/types.wit").contains(&package));
    }

    #[test]
    fn only_a_later_version_of_our_package_is_newer() {
        let newer = ["turnbox:host/turn@1.0.1", "turnbox:host/x@1.10.0", "turnbox:host/x@2.0.0-rc"];
        let others = ["turnbox:host/turn@1.0.0", "turnbox:host/turn@0.9.9", "wasi:io/poll@9.0.0"];
        assert_eq!((newer.map(is_newer), others.map(is_newer)), ([true; 3], [false; 3]));
    }
}
