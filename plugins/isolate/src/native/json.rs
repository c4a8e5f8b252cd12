//! JSON from the host, whose integers may be too large for a JavaScript number.

use rquickjs::{Ctx, IntoJs, Result, Value};

use crate::engine::Runtime;

/// 2^53 has this many.
const UNSAFE_DIGITS: usize = 16;

/// JSON text, which becomes its value.
pub struct Json<'a>(pub &'a str);

impl<'js> IntoJs<'js> for Json<'_> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        if may_have_large_integer(self.0.as_bytes()) {
            Runtime::of(ctx).parse_exactly.call((self.0,))
        } else {
            ctx.json_parse(self.0)
        }
    }
}

/// Parsing exactly is several times slower, so digits in a fraction or in most strings do not count.
fn may_have_large_integer(json: &[u8]) -> bool {
    let mut digits = 0;
    json.iter().enumerate().any(|(at, byte)| {
        digits = if byte.is_ascii_digit() { digits + 1 } else { 0 };
        digits == UNSAFE_DIGITS
            && json[..=at - (UNSAFE_DIGITS - 1)]
                .iter()
                .nth_back(1)
                .is_none_or(|before| before.is_ascii_whitespace() || b"[:,-".contains(before))
    })
}
