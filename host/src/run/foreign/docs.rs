//! A component's doc comments. Only some have them, as JSON in the custom section `package-docs`.

use serde_json::Value;
use wasmtime::component::Component;
use wasmtime::component::types::{ComponentItem, Type};

use crate::run::inspect::Outline;

pub(super) struct Docs {
    package: Value,
    /// The component's named types that have any.
    types: Vec<(Type, Value)>,
}

/// `b` of `a:package/b@1.0.0`.
pub(super) fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or_default();
    unversioned.rsplit('/').next().unwrap_or_default()
}

/// Comments are text, or an object with `docs`.
pub(super) fn text(comment: &Value) -> Option<String> {
    let text = comment.as_str().or(comment["docs"].as_str())?.trim();
    (!text.is_empty()).then(|| turnbox_gate::clipped(text, 1000).into_owned())
}

impl Docs {
    pub fn of(component: &Component, outline: &Outline<'_>) -> Self {
        // The first byte is the version, and both so far have this shape.
        let json = outline.section("package-docs").and_then(|section| section.get(1..));
        let package = json.and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default();
        let (mut docs, mut types) = (Self { package, types: Vec::new() }, Vec::new());
        let (whole, engine) = (component.component_type(), component.engine());
        let mut add = |interface, name: &str, item| {
            if let (ComponentItem::Type(ty), Some(comments)) =
                (item, docs.find(interface, &["types"], name))
            {
                types.push((ty, comments.clone()));
            }
        };
        for (outer, item) in whole.imports(engine).chain(whole.exports(engine)) {
            match item.ty {
                ComponentItem::ComponentInstance(interface) => {
                    interface
                        .exports(engine)
                        .for_each(|(name, item)| add(Some(short_name(outer)), name, item.ty));
                }
                other => add(None, outer, other),
            }
        }
        docs.types = types;
        docs
    }

    /// What is under `name` in any of the `lists` of an interface, or else of a world.
    fn find(&self, interface: Option<&str>, lists: &[&str], name: &str) -> Option<&Value> {
        let worlds = self.package["worlds"].as_object().into_iter().flat_map(|it| it.values());
        let owners: Vec<_> = match interface {
            Some(name) => worlds
                .flat_map(|world| [&world["interface_exports"][name], &world["interfaces"][name]])
                .chain([&self.package["interfaces"][name]])
                .collect(),
            None => worlds.collect(),
        };
        owners.into_iter().find_map(|owner| lists.iter().find_map(|list| owner[list].get(name)))
    }

    pub fn of_function(&self, interface: Option<&str>, name: &str) -> Option<String> {
        text(self.find(interface, &["func_exports", "funcs"], name)?)
    }

    /// Its own, with those of its fields or cases under `items`.
    pub fn of_type(&self, ty: &Type) -> &Value {
        self.types.iter().find(|(own, _)| own == ty).map_or(&Value::Null, |(_, comments)| comments)
    }
}
