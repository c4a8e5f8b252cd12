//! From MessagePack to JavaScript's values.

use rmp::{Marker, decode};
use rquickjs::object::Property;
use rquickjs::{
    Atom, BigInt, Ctx, Error, Exception, IntoJs, Object, Result, TypedArray, Value, qjs,
};

use super::Json;
use crate::engine::Runtime;

pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

const MAX_KEPT_SHAPES: usize = 64;

/// The keys of a receipt, whose atoms are made once, in the snapshot.
pub const COMMON_KEYS: [&str; 5] = ["status", "runId", "actionId", "output", "error"];

/// What is left of an answer.
pub struct Answer<'a> {
    rest: &'a [u8],
    /// Only the host's `{json: text}` stands for that JSON. A library's may be from someone's file.
    is_hosts: bool,
}

impl<'a> Answer<'a> {
    pub fn of_host(rest: &'a [u8]) -> Self {
        Self { rest, is_hosts: true }
    }

    pub fn of_library(rest: &'a [u8]) -> Self {
        Self { rest, is_hosts: false }
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = decode::read_str_len(&mut self.rest).ok()? as usize;
        #[allow(unsafe_code)]
        // SAFETY: this was encoded from a Rust string, and goes only to QuickJS, which checks it again.
        self.rest.split_off(..length).map(|bytes| unsafe { str::from_utf8_unchecked(bytes) })
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Option<T> {
        decode::read_int::<i128, _>(&mut self.rest).ok()?.try_into().ok()
    }

    pub fn sole_key(&mut self) -> Option<&'a str> {
        decode::read_map_len(&mut self.rest).ok().and_then(|_| self.text())
    }

    pub fn value<'js>(&mut self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        self.read(ctx).unwrap_or_else(|| Err(Exception::throw_internal(ctx, "a malformed answer")))
    }

    fn read<'js>(&mut self, ctx: &Ctx<'js>) -> Option<Result<Value<'js>>> {
        use Marker as M;
        Some(match Marker::from_u8(*self.rest.first()?) {
            M::FixStr(_) | M::Str8 | M::Str16 | M::Str32 => self.text()?.into_js(ctx),
            M::Null => {
                decode::read_nil(&mut self.rest).map(|()| Ok(Value::new_null(ctx.clone()))).ok()?
            }
            M::True | M::False => decode::read_bool(&mut self.rest).ok()?.into_js(ctx),
            M::F64 => Ok(Value::new_float(ctx.clone(), decode::read_f64(&mut self.rest).ok()?)),
            M::Bin8 | M::Bin16 | M::Bin32 => {
                let length = decode::read_bin_len(&mut self.rest).ok()? as usize;
                // A copy is in QuickJS's own heap, where it counts towards the next collection.
                TypedArray::<u8>::new_copy(ctx.clone(), self.rest.split_off(..length)?)
                    .map(TypedArray::into_value)
            }
            M::FixArray(_) | M::Array16 | M::Array32 => {
                let length = decode::read_array_len(&mut self.rest).ok()?;
                array(ctx, (0..length).map(|_| self.owned(ctx)))
            }
            M::FixMap(_) | M::Map16 | M::Map32 => match self.rest.strip_prefix(b"\x81\xa4json") {
                Some(json) if self.is_hosts => {
                    self.rest = json;
                    Json(self.text()?).into_js(ctx)
                }
                _ => {
                    let length = decode::read_map_len(&mut self.rest).ok()?;
                    self.object(ctx, length)
                }
            },
            M::Ext32 => {
                let size = decode::read_ext_meta(&mut self.rest).ok()?.size as usize;
                let mut table = Self { rest: self.rest.split_off(..size)?, ..*self };
                let count = decode::read_array_len(&mut table.rest).ok()?;
                let keys = (0..count).map(|_| table.text()).collect::<Option<Vec<_>>>()?;
                table.rows(ctx, &keys)
            }
            _ => match self.integer::<i128>()? {
                whole if whole.unsigned_abs() <= MAX_SAFE_INTEGER.into() => {
                    Ok(Value::new_number(ctx.clone(), whole as f64))
                }
                whole => match i64::try_from(whole) {
                    Ok(whole) => BigInt::from_i64(ctx.clone(), whole),
                    Err(_) => BigInt::from_u64(ctx.clone(), whole as u64),
                }
                .map(BigInt::into_value),
            },
        })
    }

    fn object<'js>(&mut self, ctx: &Ctx<'js>, length: u32) -> Result<Value<'js>> {
        let (object, known) = (Object::new(ctx.clone())?, &Runtime::of(ctx).keys);
        for _ in 0..length {
            let key = self.text().unwrap_or_default();
            let key = match COMMON_KEYS.iter().position(|it| *it == key) {
                Some(index) => known[index].clone(),
                None => Atom::from_str(ctx.clone(), key)?,
            };
            object.prop(
                key,
                Property::from(self.value(ctx)?).writable().enumerable().configurable(),
            )?;
        }
        Ok(object.into_value())
    }

    /// Makes objects with these keys of all the values that are left. A CSV file's rows come this
    /// way, so it goes to QuickJS directly.
    #[allow(unsafe_code)]
    fn rows<'js>(&mut self, ctx: &Ctx<'js>, keys: &[&str]) -> Result<Value<'js>> {
        let raw = ctx.as_raw().as_ptr();
        // SAFETY: the context is live, and each pointer has its length.
        let atom =
            |key: &&str| unsafe { qjs::JS_NewAtomLen(raw, key.as_ptr().cast(), key.len() as _) };
        let atoms: Vec<_> = keys.iter().map(atom).collect();
        let object = |atoms: &[qjs::JSAtom], next: &mut dyn FnMut() -> Result<qjs::JSValue>| {
            let object = Object::new(ctx.clone())?.into_value();
            for &atom in atoms {
                let (value, flags) = (next()?, qjs::JS_PROP_C_W_E as _);
                // SAFETY: the object and the atom are live, and the call takes over the value.
                if unsafe { qjs::JS_DefinePropertyValue(raw, object.as_raw(), atom, value, flags) }
                    < 0
                {
                    return Err(Error::Exception);
                }
            }
            Ok(object)
        };
        // An object passes through a shape for each of its keys. While these hold those shapes, they
        // are looked up, and not made again for each row.
        let _shapes: Vec<_> = (1..atoms.len().min(MAX_KEPT_SHAPES))
            .map(|count| object(&atoms[..count], &mut || Ok(qjs::JS_NULL)))
            .collect();
        let row = || {
            (!self.rest.is_empty() && !atoms.is_empty())
                .then(|| object(&atoms, &mut || self.owned(ctx)))
        };
        let rows = array(ctx, std::iter::from_fn(row).map(|row| row.map(owned)));
        // SAFETY: each was made above, and the objects hold references of their own.
        atoms.iter().for_each(|&atom| unsafe { qjs::JS_FreeAtom(raw, atom) });
        rows
    }

    /// The next value, for QuickJS to take over. Most are short strings.
    #[allow(unsafe_code)]
    fn owned(&mut self, ctx: &Ctx<'_>) -> Result<qjs::JSValue> {
        let short = match *self.rest {
            [marker @ 0xA0..=0xBF, ref rest @ ..] => {
                rest.split_at_checked(usize::from(marker & 0x1F))
            }
            _ => None,
        };
        let Some((text, rest)) = short else { return self.value(ctx).map(owned) };
        self.rest = rest;
        // SAFETY: the context is live, and the pointer has its length.
        unsafe {
            let text =
                qjs::JS_NewStringLen(ctx.as_raw().as_ptr(), text.as_ptr().cast(), text.len() as _);
            if qjs::JS_IsException(text) { Err(Error::Exception) } else { Ok(text) }
        }
    }
}

/// A reference to the value, for QuickJS to take over.
fn owned(value: Value<'_>) -> qjs::JSValue {
    #[allow(unsafe_code)]
    // SAFETY: the value is live, and is dropped after the new reference has been taken.
    unsafe {
        qjs::JS_DupValue(value.ctx().as_raw().as_ptr(), value.as_raw())
    }
}

fn array<'js>(
    ctx: &Ctx<'js>,
    items: impl Iterator<Item = Result<qjs::JSValue>>,
) -> Result<Value<'js>> {
    // After a failure, which ends the run, the items so far are never released.
    let items = items.collect::<Result<Vec<_>>>()?;
    #[allow(unsafe_code)]
    // SAFETY: the context is live, the call takes over the items, and the value its result.
    let array = unsafe {
        let array = qjs::JS_NewArrayFrom(ctx.as_raw().as_ptr(), items.len() as _, items.as_ptr());
        Value::from_raw(ctx.clone(), array)
    };
    if array.is_exception() { Err(Error::Exception) } else { Ok(array) }
}
