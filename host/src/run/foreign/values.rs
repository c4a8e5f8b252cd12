//! WIT values from JSON, and as JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use turnbox_core::run::meter::Memory;
use turnbox_gate::{Error, Result, error};
use wasmtime::component::Val;
use wasmtime::component::types::Type;

use super::snake_case;

/// Makes values of JSON. One takes far more memory than its text, so they count against the run's.
pub(super) struct Reader {
    memory: Memory,
    exhausted: Option<Error>,
}

impl Reader {
    pub fn new(memory: Memory) -> Self {
        Self { memory, exhausted: None }
    }

    pub fn argument(&mut self, name: &str, ty: &Type, input: &Value) -> Result<Val> {
        self.value(ty, &input[name]).ok_or_else(|| {
            self.exhausted.take().unwrap_or_else(|| {
                error!(BadRequest, "`{name}` does not fit its type. Bytes are base64, and a number must be within its range.")
            })
        })
    }

    fn hold(&mut self, values: usize) -> Option<()> {
        let bytes = self.memory.grown() + (values * size_of::<Val>()) as u64;
        self.memory.hold(bytes).map_err(|limit| self.exhausted = Some(limit)).ok()
    }

    /// None if it does not fit.
    fn value(&mut self, ty: &Type, json: &Value) -> Option<Val> {
        self.hold(1)?;
        Some(match ty {
            Type::Bool => Val::Bool(json.as_bool()?),
            Type::U8 => Val::U8(json.as_u64()?.try_into().ok()?),
            Type::U16 => Val::U16(json.as_u64()?.try_into().ok()?),
            Type::U32 => Val::U32(json.as_u64()?.try_into().ok()?),
            Type::U64 => Val::U64(json.as_u64()?),
            Type::S8 => Val::S8(json.as_i64()?.try_into().ok()?),
            Type::S16 => Val::S16(json.as_i64()?.try_into().ok()?),
            Type::S32 => Val::S32(json.as_i64()?.try_into().ok()?),
            Type::S64 => Val::S64(json.as_i64()?),
            Type::Float32 => Val::Float32(Some(json.as_f64()? as f32).filter(|it| it.is_finite())?),
            Type::Float64 => Val::Float64(json.as_f64()?),
            Type::Char => Val::Char(json.as_str()?.parse().ok()?),
            Type::String => Val::String(json.as_str()?.to_owned()),
            Type::List(list) if list.ty() == Type::U8 => {
                let bytes = STANDARD.decode(json.as_str()?).ok()?;
                self.hold(bytes.len())?;
                Val::List(bytes.into_iter().map(Val::U8).collect())
            }
            Type::List(list) => {
                let item = list.ty();
                Val::List(
                    json.as_array()?
                        .iter()
                        .map(|it| self.value(&item, it))
                        .collect::<Option<_>>()?,
                )
            }
            Type::Tuple(tuple) => Val::Tuple(
                tuple
                    .types()
                    .zip(json.as_array()?)
                    .map(|(ty, it)| self.value(&ty, it))
                    .collect::<Option<_>>()?,
            ),
            Type::Record(record) => {
                let fields = record.fields().map(|it| {
                    Some((it.name.to_owned(), self.value(&it.ty, &json[snake_case(it.name)])?))
                });
                Val::Record(fields.collect::<Option<_>>()?)
            }
            Type::Enum(names) => {
                Val::Enum(names.names().find(|it| *json == snake_case(it))?.to_owned())
            }
            Type::Flags(flags) => {
                let set = json.as_array()?;
                Val::Flags(
                    flags
                        .names()
                        .filter(|it| set.contains(&snake_case(it).into()))
                        .map(Into::into)
                        .collect(),
                )
            }
            Type::Option(_) if json.is_null() => Val::Option(None),
            Type::Option(option) => Val::Option(Some(self.value(&option.ty(), json)?.into())),
            Type::Variant(variant) => variant.cases().find_map(|it| {
                Some(Val::Variant(it.name.to_owned(), self.case(it.name, it.ty, json)?))
            })?,
            Type::Result(result) => Val::Result(
                self.case("ok", result.ok(), json)
                    .map(Ok)
                    .or_else(|| self.case("err", result.err(), json).map(Err))?,
            ),
            _ => return None,
        })
    }

    /// The value of the case `name`, if `json` is that case.
    fn case(&mut self, name: &str, ty: Option<Type>, json: &Value) -> Option<Option<Box<Val>>> {
        match ty {
            Some(ty) => Some(Some(self.value(&ty, json.get(snake_case(name))?)?.into())),
            None => (*json == snake_case(name)).then_some(None),
        }
    }
}

/// JSON has no NaN or infinity, and null would hide one.
fn float(number: impl ToString) -> Value {
    let text = number.to_string();
    text.parse::<f64>().ok().filter(|it| it.is_finite()).map_or_else(|| text.into(), Into::into)
}

pub(super) fn to_json(ty: &Type, value: Val) -> Value {
    let case = |name: &str, ty: Option<Type>, value: Option<Box<Val>>| match ty.zip(value) {
        Some((ty, value)) => json!({ snake_case(name): to_json(&ty, *value) }),
        None => snake_case(name).into(),
    };
    match (ty, value) {
        (_, Val::Bool(it)) => it.into(),
        (_, Val::U8(it)) => it.into(),
        (_, Val::U16(it)) => it.into(),
        (_, Val::U32(it)) => it.into(),
        (_, Val::U64(it)) => it.into(),
        (_, Val::S8(it)) => it.into(),
        (_, Val::S16(it)) => it.into(),
        (_, Val::S32(it)) => it.into(),
        (_, Val::S64(it)) => it.into(),
        (_, Val::Float32(it)) => float(it),
        (_, Val::Float64(it)) => float(it),
        (_, Val::Char(it)) => it.to_string().into(),
        (_, Val::String(it)) => it.into(),
        (_, Val::Enum(name)) => snake_case(&name).into(),
        (_, Val::Flags(names)) => names.iter().map(|it| snake_case(it)).collect(),
        (Type::List(list), Val::List(items)) => match list.ty() {
            Type::U8 => {
                let bytes = items
                    .iter()
                    .filter_map(|it| if let Val::U8(byte) = it { Some(*byte) } else { None });
                STANDARD.encode(Vec::from_iter(bytes)).into()
            }
            item => items.into_iter().map(|it| to_json(&item, it)).collect(),
        },
        (Type::Tuple(tuple), Val::Tuple(items)) => {
            tuple.types().zip(items).map(|(ty, it)| to_json(&ty, it)).collect()
        }
        (Type::Record(record), Val::Record(fields)) => record
            .fields()
            .zip(fields)
            .map(|(field, (name, it))| (snake_case(&name), to_json(&field.ty, it)))
            .collect(),
        (Type::Option(option), Val::Option(Some(it))) => to_json(&option.ty(), *it),
        (Type::Variant(variant), Val::Variant(name, it)) => {
            case(&name, variant.cases().find(|case| case.name == name).and_then(|case| case.ty), it)
        }
        (Type::Result(result), Val::Result(Ok(it))) => case("ok", result.ok(), it),
        (Type::Result(result), Val::Result(Err(it))) => case("err", result.err(), it),
        // An option's none. A function with any other type has been left out.
        _ => Value::Null,
    }
}
