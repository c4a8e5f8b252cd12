//! What a file is, read without compiling it, and why it is not a plugin that this host can run.

use turnbox_gate::{Error, Result, clipped, error, fail, hint};
use wasmparser::{Chunk, Parser, Payload};

use super::python;

/// The version of the WIT package that this host implements.
const VERSION: [u64; 3] = [1, 1, 0];

/// A component's top level.
#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub imports: Vec<&'a str>,
    pub exports: Vec<&'a str>,
    sections: Vec<(&'a str, &'a [u8])>,
    /// All that comes before its first module, which is a component too. Toolchains put the imports there.
    pub(super) head: &'a [u8],
}

impl<'a> Outline<'a> {
    /// `name` is what to call it in a message.
    pub fn of(name: &str, wasm: &'a [u8]) -> Result<Self> {
        check_header(name, wasm)?;
        let outline = Self::read(wasm).map_err(|cause| invalid(name, &cause))?;
        if let Some(newer) = outline.imports.iter().chain(&outline.exports).find(|it| is_newer(it))
        {
            fail!(
                PluginError,
                "The {name} was built for a newer WIT version: it uses {}, and this turnbox has {}. \
                 Upgrade turnbox, or build it with this one's WIT.",
                clipped(newer, 100),
                VERSION.map(|part| part.to_string()).join(".")
            );
        }
        Ok(outline)
    }

    fn read(wasm: &'a [u8]) -> wasmtime::Result<Self> {
        let (mut outline, mut head) = (Self::default(), None);
        let (mut parser, mut offset) = (Parser::new(0), 0);
        while let Chunk::Parsed { consumed, payload } = parser.parse(&wasm[offset..], true)? {
            match payload {
                Payload::ModuleSection { unchecked_range: nested, .. }
                | Payload::ComponentSection { unchecked_range: nested, .. } => {
                    wasmtime::ensure!(nested.end <= wasm.len(), "it is cut short");
                    head.get_or_insert(&wasm[..offset]);
                    offset += nested.len();
                }
                Payload::ComponentImportSection(imports) => {
                    for import in imports {
                        outline.imports.push(import?.name.name);
                    }
                }
                Payload::ComponentExportSection(exports) => {
                    for export in exports {
                        outline.exports.push(export?.name.name);
                    }
                }
                Payload::CustomSection(custom) => {
                    outline.sections.push((custom.name(), custom.data()))
                }
                Payload::End(_) => break,
                _ => {}
            }
            offset += consumed;
        }
        Ok(Self { head: head.unwrap_or(wasm), ..outline })
    }

    /// A custom section's bytes.
    pub(super) fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections.iter().find(|(own, _)| *own == name).map(|(_, bytes)| *bytes)
    }

    /// The name under which it exports `turnbox:host/tools`.
    pub(super) fn tools(&self) -> Option<&'a str> {
        self.exports.iter().copied().find(|name| name.starts_with("turnbox:host/tools@"))
    }

    /// Whether it was not written for turnbox.
    pub fn is_foreign(&self) -> bool {
        self.tools().is_none() && self.section(python::SECTION).is_none()
    }
}

/// Looks at the header, which tells a component from a core module.
fn check_header(name: &str, wasm: &[u8]) -> Result<()> {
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

pub(super) fn unlinkable(name: &str, cause: &wasmtime::Error) -> Error {
    error!(
        PluginError,
        "The {name} has an import that this host does not provide: {}. A plugin can import the \
         `plugin` world's interfaces, WASI 0.2 and wasi:config.",
        root_cause(cause)
    )
}

/// wasmtime's words, which may quote the guest's.
pub(super) fn root_cause(cause: &wasmtime::Error) -> String {
    // The backtrace is the outermost.
    let causes = cause.chain().skip(cause.is::<wasmtime::WasmBacktrace>().into());
    clipped(&Vec::from_iter(causes.map(ToString::to_string)).join(": "), 1000).into_owned()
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
        let newer = ["turnbox:host/turn@1.1.1", "turnbox:host/x@1.10.0", "turnbox:host/x@2.0.0-rc"];
        let others = ["turnbox:host/turn@1.0.0", "turnbox:host/turn@1.1.0", "wasi:io/poll@9.0.0"];
        assert_eq!((newer.map(is_newer), others.map(is_newer)), ([true; 3], [false; 3]));
    }
}
