//! Calls to the host, between JavaScript's values and MessagePack. No call has code of its own here.

use std::cell::Cell;
use std::io::{self, Write};

use rmp::{Marker, decode, encode};
use rquickjs::function::Rest;
use rquickjs::object::Property;
use rquickjs::{Array, Atom, Ctx, Exception, IntoJs, Object, Result, TypedArray, Value, qjs};

use super::Json;
use crate::bindings::turnbox::host::isolate;
use crate::engine::Runtime;

/// A larger request is measured first, since a buffer that doubled would take the script's memory.
const SMALL_BYTES: usize = 64 << 10;

/// The keys of a receipt, whose atoms are made once, in the snapshot.
pub const COMMON_KEYS: [&str; 5] = ["status", "runId", "actionId", "output", "error"];

/// Keeps what is written to it while that is within `room`, and counts all of it.
struct Request {
    bytes: Vec<u8>,
    size: usize,
    room: usize,
}

impl Write for Request {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.size += bytes.len();
        if self.size <= self.room {
            self.bytes.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the call's value, or throws its error as a genuine `SdkError`.
pub fn call<'js>(
    ctx: Ctx<'js>,
    name: Value<'js>,
    arguments: Rest<Value<'js>>,
) -> Result<Value<'js>> {
    let encoded = |room: usize, capacity| {
        let mut request = Request { bytes: Vec::with_capacity(capacity), size: 0, room };
        let _ = encode::write_map_len(&mut request, 1);
        write(&mut request, &name)?;
        let _ = encode::write_array_len(&mut request, arguments.len() as u32);
        arguments.iter().try_for_each(|argument| write(&mut request, argument)).map(|()| request)
    };
    let mut request = encoded(SMALL_BYTES, 256)?;
    if request.size > request.room {
        request = encoded(usize::MAX, request.size)?;
    }
    // The name follows the marks of the map and of its own length.
    if request.bytes.get(2..5) == Some(b"fs.") {
        report_branches(&ctx);
    }
    let answer = isolate::call(&request.bytes);
    drop(request);

    let mut answer = Answer(&answer);
    if answer.sole_key() == Some("Ok") && answer.sole_key().is_some() {
        return answer.value(&ctx);
    }
    let error: Object<'js> = answer.value(&ctx)?.get()?;
    let (code, message): (Value<'js>, Value<'js>) = (error.get("code")?, error.get("message")?);
    Err(ctx.throw(Runtime::of(&ctx).issue.call((code, message))?))
}

/// Tells the host whenever the script comes to have other branches than the one that is running, or none.
fn report_branches(ctx: &Ctx<'_>) {
    thread_local!(static REPORTED: Cell<Option<bool>> = const { Cell::new(None) });
    #[allow(unsafe_code)]
    // SAFETY: the context is live, and so is its runtime, which this only reads.
    let has_jobs = unsafe { qjs::JS_IsJobPending(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) };
    let has_others = has_jobs || super::has_calls() || super::pending_timers() > 0;
    if REPORTED.replace(Some(has_others)) != Some(has_others) {
        isolate::call(if has_others {
            b"\x81\xa8branches\x91\xc3"
        } else {
            b"\x81\xa8branches\x91\xc2"
        });
    }
}

/// The time of day, for QuickJS's C code.
pub fn now_in_microseconds() -> Option<u64> {
    let answer = isolate::call(b"\x81\xa3now\x90");
    let mut answer = Answer(&answer);
    answer.sole_key().and(answer.sole_key())?;
    decode::read_int(&mut answer.0).ok()
}

/// Writing to a [`Request`] cannot fail.
fn write(request: &mut Request, value: &Value<'_>) -> Result<()> {
    if let Some(text) = value.as_string() {
        let text = text.clone().to_cstring()?;
        // The host checks that it is UTF-8.
        let _ = encode::write_str_len(request, text.len() as u32);
        let _ = request.write_all(text.as_ref());
    } else if let Some(flag) = value.as_bool() {
        let _ = encode::write_bool(request, flag);
    } else if let Some(whole) = value.as_int() {
        let _ = encode::write_sint(request, whole.into());
    } else if let Some(number) = value.as_float() {
        let _ = encode::write_f64(request, number);
    } else if let Some(array) = value.as_array() {
        let _ = encode::write_array_len(request, array.len() as u32);
        array.iter().try_for_each(|item| write(request, &item?))?;
    } else if let Some(object) = value.as_object() {
        write_object(request, object)?;
    } else {
        let _ = encode::write_nil(request);
    }
    Ok(())
}

fn write_object(request: &mut Request, object: &Object<'_>) -> Result<()> {
    if let Some(array) = object.as_typed_array::<u8>() {
        #[allow(unsafe_code)]
        // SAFETY: no JavaScript runs while the slice is borrowed, so nothing can change it.
        let bytes = unsafe { array.as_bytes() }.unwrap_or_default();
        let _ = encode::write_bin(request, bytes);
        return Ok(());
    }
    let fields = object.props::<Value<'_>, Value<'_>>().collect::<Result<Vec<_>>>()?;
    let _ = encode::write_map_len(request, fields.len() as u32);
    fields
        .iter()
        .try_for_each(|(key, value)| write(request, key).and_then(|()| write(request, value)))
}

/// What is left of an answer.
struct Answer<'a>(&'a [u8]);

impl<'a> Answer<'a> {
    fn text(&mut self) -> Option<&'a str> {
        let length = decode::read_str_len(&mut self.0).ok()? as usize;
        #[allow(unsafe_code)]
        // SAFETY: the host encoded this from a Rust string.
        self.0.split_off(..length).map(|bytes| unsafe { str::from_utf8_unchecked(bytes) })
    }

    fn sole_key(&mut self) -> Option<&'a str> {
        decode::read_map_len(&mut self.0).ok().and_then(|_| self.text())
    }

    fn value<'js>(&mut self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        self.read(ctx).unwrap_or_else(|| Err(Exception::throw_internal(ctx, "a malformed answer")))
    }

    fn read<'js>(&mut self, ctx: &Ctx<'js>) -> Option<Result<Value<'js>>> {
        use Marker as M;
        Some(match Marker::from_u8(*self.0.first()?) {
            M::FixStr(_) | M::Str8 | M::Str16 | M::Str32 => self.text()?.into_js(ctx),
            M::Null => {
                decode::read_nil(&mut self.0).map(|()| Ok(Value::new_null(ctx.clone()))).ok()?
            }
            M::True | M::False => decode::read_bool(&mut self.0).ok()?.into_js(ctx),
            M::F64 => decode::read_f64(&mut self.0).ok()?.into_js(ctx),
            M::Bin8 | M::Bin16 | M::Bin32 => {
                let length = decode::read_bin_len(&mut self.0).ok()? as usize;
                // A copy is in QuickJS's own heap, where it counts towards the next collection.
                TypedArray::<u8>::new_copy(ctx.clone(), self.0.split_off(..length)?)
                    .map(TypedArray::into_value)
            }
            M::FixArray(_) | M::Array16 | M::Array32 => {
                let length = decode::read_array_len(&mut self.0).ok()?;
                self.array(ctx, length as usize)
            }
            M::FixMap(_) | M::Map16 | M::Map32 => match self.0.strip_prefix(b"\x81\xa4json") {
                Some(json) => {
                    self.0 = json;
                    Json(self.text()?).into_js(ctx)
                }
                None => {
                    let length = decode::read_map_len(&mut self.0).ok()?;
                    self.object(ctx, length)
                }
            },
            _ => Ok(Value::new_number(
                ctx.clone(),
                decode::read_int::<i128, _>(&mut self.0).ok()? as f64,
            )),
        })
    }

    fn array<'js>(&mut self, ctx: &Ctx<'js>, length: usize) -> Result<Value<'js>> {
        let array = Array::new(ctx.clone())?;
        (0..length).try_for_each(|index| array.set(index, self.value(ctx)?))?;
        Ok(array.into_value())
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
}
