//! A component that was not written for turnbox. Each function that it exports is a tool.

mod docs;
mod schema;
mod values;

use serde_json::{Value, json};
use turnbox_gate::{Limits, MAX_NAME_BYTES, Result, fail};
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem, Type};
use wasmtime::component::{Component, Instance, Val};

use self::docs::Docs;
use self::schema::Schemas;
use self::values::{Reader, to_json};
use super::glue::{PluginRun, ToolDescription};
use super::inspect::Outline;
use crate::store::{Export, Tool};

/// What its exports come to.
#[derive(Default)]
pub(crate) struct Mapped {
    pub tools: Vec<(ToolDescription, Export)>,
    /// Each that cannot be a tool, with why.
    pub left_out: Vec<String>,
}

/// WASI's own exports are a command's or a server's way in. componentize-py's is for its snapshot.
fn is_an_entry_point(export: &str) -> bool {
    export.starts_with("wasi:") || export == "exports"
}

/// Refuses, before it is compiled, a component that has nothing else.
pub(crate) fn check_exports(name: &str, outline: &Outline<'_>) -> Result<()> {
    if outline.exports.iter().all(|export| is_an_entry_point(export)) {
        let exports =
            if outline.exports.is_empty() { "nothing".into() } else { outline.exports.join(", ") };
        fail!(
            PluginError,
            "The {name} has no function that can be a tool: it exports {exports}. Give a library, not a command or a server."
        );
    }
    Ok(())
}

impl Export {
    /// The name of its interface, with no package or version.
    fn short_interface(&self) -> Option<&str> {
        self.interface.as_deref().map(docs::short_name)
    }
}

/// Names each tool `PLUGIN_FUNCTION`, or where two interfaces have one, `PLUGIN_INTERFACE_FUNCTION`.
pub(crate) fn map(plugin: &str, component: &Component, outline: &Outline<'_>) -> Mapped {
    let (engine, mut mapped, mut functions) = (component.engine(), Mapped::default(), Vec::new());
    let export = |interface: Option<&str>, function: &str| Export {
        interface: interface.map(Into::into),
        function: function.to_owned(),
    };
    for (name, item) in component.component_type().exports(engine) {
        match item.ty {
            _ if name == "exports" => {}
            _ if is_an_entry_point(name) => {
                mapped.left_out.push(format!("`{name}` is for a host of commands or servers"))
            }
            ComponentItem::ComponentFunc(function) => {
                functions.push((export(None, name), function))
            }
            ComponentItem::ComponentInstance(interface) => {
                for (inner, item) in interface.exports(engine) {
                    match item.ty {
                        ComponentItem::ComponentFunc(function) => {
                            functions.push((export(Some(name), inner), function))
                        }
                        ComponentItem::ComponentInstance(_) => {
                            mapped
                                .left_out
                                .push(format!("`{inner}` is an interface within `{name}`"));
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    let docs = Docs::of(component, outline);
    for (export, function) in &functions {
        let is_shared = functions.iter().filter(|it| it.0.function == export.function).count() > 1;
        let parts =
            [Some(plugin), export.short_interface().filter(|_| is_shared), Some(&export.function)];
        let name = Vec::from_iter(parts.into_iter().flatten().map(snake_case)).join("_");
        let tool = match name {
            name if name.len() > MAX_NAME_BYTES => {
                Err(format!("would have a name of over {MAX_NAME_BYTES} characters"))
            }
            name if mapped.tools.iter().any(|it| it.0.name == name) => {
                Err("would have another's name".to_owned())
            }
            name => describe(name, export, function, &docs),
        };
        match tool {
            Ok(tool) => mapped.tools.push((tool, export.clone())),
            Err(why) => mapped.left_out.push(format!("`{}` {why}", export.function)),
        }
    }
    mapped
}

/// Of a name in WIT, which has one case in each word.
fn snake_case(name: &str) -> String {
    name.to_ascii_lowercase().replace(['-', '.'], "_")
}

fn describe(
    name: String,
    export: &Export,
    function: &ComponentFunc,
    docs: &Docs,
) -> Result<ToolDescription, String> {
    if export.function.starts_with('[') {
        return Err("is of a resource, which cannot outlast a call".to_owned());
    }
    let schemas = Schemas::new(docs);
    let input = schemas.object(function.params().map(|(name, ty)| (name, ty, None)))?;
    let output = match function.results().next() {
        Some(Type::Result(result)) => {
            result.err().iter().try_for_each(|it| schemas.of(it).map(drop)).map(|()| result.ok())?
        }
        other => other,
    };
    let output = output.map_or(Ok(json!({ "type": "null" })), |it| schemas.of(&it))?;
    let description =
        docs.of_function(export.short_interface(), &export.function).unwrap_or_else(|| {
            let within =
                export.interface.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
            format!("Calls `{}`{within}.", export.function)
        });
    Ok(ToolDescription {
        name,
        description,
        input_schema: input.to_string(),
        output_schema: Some(output.to_string()),
    })
}

/// Calls a tool's function with an `input` that has passed its schema. An `err` at the top of its result
/// is the tool's failure.
pub(super) async fn call(
    instance: Instance,
    store: &mut Store<PluginRun>,
    tool: &Tool,
    input: &str,
    limits: &Limits,
) -> wasmtime::Result<Result<String, (String, String)>> {
    let function = tool.export.as_ref().and_then(|Export { interface, function }| {
        let interface =
            interface.as_ref().and_then(|it| instance.get_export_index(&mut *store, None, it));
        let index = instance.get_export_index(&mut *store, interface.as_ref(), function)?;
        instance.get_func(&mut *store, index)
    });
    let function =
        function.ok_or(wasmtime::format_err!("it has no function for `{}`", tool.name))?;
    let (signature, input): (_, Value) = (function.ty(&*store), serde_json::from_str(input)?);
    let mut reader = Reader::new(store.data().run.more_memory());
    let arguments =
        signature.params().map(|(name, ty)| reader.argument(&snake_case(name), &ty, &input));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    // Each byte of a result becomes a `Val` here, before its size as JSON is known.
    store.set_hostcall_fuel(
        limits.result_bytes.saturating_mul(size_of::<Val>()).max(limits.call_bytes),
    );
    let mut results = vec![Val::Bool(false); signature.results().len()];
    function.call_async(&mut *store, &arguments, &mut results).await?;

    let json = |ty: Option<Type>, value: Option<Box<Val>>| {
        ty.zip(value).map_or(Value::Null, |(ty, value)| to_json(&ty, *value))
    };
    let reason = |error| match error {
        Value::String(text) => text,
        Value::Null => "it gave no reason.".to_owned(),
        other => other.to_string(),
    };
    Ok(match (signature.results().next(), results.pop()) {
        (Some(Type::Result(ty)), Some(Val::Result(result))) => match result {
            Ok(value) => Ok(json(ty.ok(), value).to_string()),
            Err(value) => Err((String::new(), reason(json(ty.err(), value)))),
        },
        (ty, value) => Ok(json(ty, value.map(Box::new)).to_string()),
    })
}
