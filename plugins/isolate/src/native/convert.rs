//! Bytes that cross between JavaScript and Rust.

use rquickjs::{Ctx, FromJs, IntoJs, Result, TypedArray, Value};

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
