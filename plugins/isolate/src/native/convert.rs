//! Values that cross between JavaScript and Rust.

use rquickjs::{Ctx, FromJs, IntoJs, Result, TypedArray, Value};

use crate::bindings::Error;
use crate::engine::Runtime;

record!(Error, |error| { "code" => error.code, "message" => error.message });

/// The host's answer. An error is thrown as a genuine `SdkError`.
pub struct Reply<T>(pub std::result::Result<T, Error>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Reply<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self.0 {
            Ok(value) => value.into_js(ctx),
            Err(Error { code, message }) => {
                Err(ctx.throw(Runtime::of(ctx).issue.call((code, message))?))
            }
        }
    }
}

/// One outcome among several: the value, or `{ error }`.
pub struct Settled<T>(pub std::result::Result<T, Error>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Settled<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        self.0.map_or_else(|error| Failed(error).into_js(ctx), |value| value.into_js(ctx))
    }
}

struct Failed(Error);
record!(Failed, |failed| { "error" => failed.0 });

/// A `Uint8Array`.
pub struct Bytes(pub Vec<u8>);

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        // A copy is in QuickJS's own heap, where it counts towards the next collection.
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}

impl<'js> FromJs<'js> for Bytes {
    #[allow(unsafe_code)]
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let array = TypedArray::<u8>::from_value(value)?;
        // SAFETY: no JavaScript runs while the slice is borrowed, so nothing can change it.
        Ok(Self(unsafe { array.as_bytes() }.unwrap_or_default().to_vec()))
    }
}

/// An option whose absence is `null` rather than `undefined`.
pub struct Nullable<T>(pub Option<T>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Nullable<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        self.0.map_or_else(|| Ok(Value::new_null(ctx.clone())), |value| value.into_js(ctx))
    }
}
