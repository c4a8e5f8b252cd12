//! The JSON Schema of a WIT type, for values as `values.rs` writes them.

use std::cell::Cell;

use serde_json::{Map, Value, json};
use wasmtime::component::types::Type;

use super::docs::{Docs, text};
use super::snake_case;

/// A type is written out wherever it is used, so a few that use each other can make very many.
const MAX_TYPES: usize = 1000;

/// The error completes a sentence about the function.
type Result<T> = std::result::Result<T, String>;

/// Those of one function.
pub(super) struct Schemas<'a> {
    docs: &'a Docs,
    written: Cell<usize>,
}

fn integer(least: impl Into<Value>, most: impl Into<Value>) -> Value {
    json!({ "type": "integer", "minimum": least.into(), "maximum": most.into() })
}

fn described(mut schema: Value, comment: Option<String>) -> Value {
    comment.into_iter().for_each(|text| schema["description"] = text.into());
    schema
}

/// One of some names, with what their comments say.
fn choice<'a>(names: impl Iterator<Item = &'a str>, comments: &Value) -> Value {
    let names: Vec<_> = names.collect();
    let meaning =
        |name: &&str| Some(format!("{}: {}", snake_case(name), text(&comments["items"][*name])?));
    let meanings =
        Vec::from_iter(text(comments).into_iter().chain(names.iter().filter_map(meaning)));
    let schema =
        json!({ "type": "string", "enum": Vec::from_iter(names.into_iter().map(snake_case)) });
    described(schema, (!meanings.is_empty()).then(|| meanings.join("\n")))
}

impl<'a> Schemas<'a> {
    pub fn new(docs: &'a Docs) -> Self {
        Self { docs, written: Cell::new(0) }
    }

    pub fn of(&self, ty: &Type) -> Result<Value> {
        if self.written.replace(self.written.get() + 1) > MAX_TYPES {
            return Err("has types that are too large to write out".to_owned());
        }
        let comments = self.docs.of_type(ty);
        let comment = |name: &str| text(&comments["items"][name]);
        let schema = match ty {
            Type::Bool => json!({ "type": "boolean" }),
            Type::U8 => integer(u8::MIN, u8::MAX),
            Type::U16 => integer(u16::MIN, u16::MAX),
            Type::U32 => integer(u32::MIN, u32::MAX),
            Type::U64 => json!({ "type": "integer", "minimum": 0 }),
            Type::S8 => integer(i8::MIN, i8::MAX),
            Type::S16 => integer(i16::MIN, i16::MAX),
            Type::S32 => integer(i32::MIN, i32::MAX),
            Type::S64 => json!({ "type": "integer" }),
            Type::Float32 | Type::Float64 => json!({ "type": "number" }),
            Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Type::String => json!({ "type": "string" }),
            Type::List(list) if list.ty() == Type::U8 => {
                json!({ "type": "string", "contentEncoding": "base64", "description": "Bytes, in base64." })
            }
            Type::List(list) => json!({ "type": "array", "items": self.of(&list.ty())? }),
            Type::Tuple(tuple) => {
                let items = tuple.types().map(|it| self.of(&it)).collect::<Result<Vec<_>>>()?;
                json!({ "type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items })
            }
            Type::Record(record) => {
                self.object(record.fields().map(|it| (it.name, it.ty, comment(it.name))))?
            }
            Type::Enum(names) => return Ok(choice(names.names(), comments)),
            Type::Flags(flags) => {
                return Ok(json!({ "type": "array", "items": choice(flags.names(), comments) }));
            }
            Type::Option(option) if matches!(option.ty(), Type::Option(_)) => {
                return Err(
                    "has an option of an option, whose two kinds of none JSON cannot tell apart"
                        .to_owned(),
                );
            }
            Type::Option(option) => {
                json!({ "anyOf": [self.of(&option.ty())?, { "type": "null" }] })
            }
            Type::Variant(variant) => {
                self.cases(variant.cases().map(|it| (it.name, it.ty, comment(it.name))))?
            }
            Type::Result(result) => {
                self.cases([("ok", result.ok(), None), ("err", result.err(), None)].into_iter())?
            }
            Type::Own(_) | Type::Borrow(_) => {
                return Err("takes or gives a resource, which cannot outlast a call".to_owned());
            }
            _ => {
                return Err(
                    "takes or gives a stream, a future or another type that JSON does not have"
                        .to_owned(),
                );
            }
        };
        Ok(described(schema, text(comments)))
    }

    /// A field that is an option may be left out.
    pub fn object<'n>(
        &self,
        fields: impl Iterator<Item = (&'n str, Type, Option<String>)>,
    ) -> Result<Value> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, ty, comment) in fields {
            required.extend((!matches!(ty, Type::Option(_))).then(|| snake_case(name)));
            properties.insert(snake_case(name), described(self.of(&ty)?, comment));
        }
        Ok(
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        )
    }

    /// A case is its name, or if it has a value, an object with that under its name.
    fn cases<'n>(
        &self,
        cases: impl Iterator<Item = (&'n str, Option<Type>, Option<String>)>,
    ) -> Result<Value> {
        let each = cases.map(|(name, ty, comment)| {
            let mut schema = match ty {
                Some(ty) => self.object([(name, ty, None)].into_iter())?,
                None => return Ok(described(json!({ "const": snake_case(name) }), comment)),
            };
            schema["required"] = json!([snake_case(name)]);
            Ok(described(schema, comment))
        });
        Ok(json!({ "anyOf": each.collect::<Result<Vec<_>>>()? }))
    }
}
