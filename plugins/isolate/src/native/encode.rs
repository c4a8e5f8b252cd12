//! From JavaScript's values to MessagePack.

use std::io::{self, Write};

use rmp::encode;
use rquickjs::{Object, Result, Value};

use super::decode::MAX_SAFE_INTEGER;

/// A larger request is measured first, since a buffer that doubled would take the script's memory.
const SMALL_BYTES: usize = 64 << 10;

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

/// Gives `{name: arguments}`, or with no name the arguments alone.
pub fn request(name: Option<&Value<'_>>, arguments: &[Value<'_>]) -> Result<Vec<u8>> {
    let encoded = |room: usize, capacity| {
        let mut request = Request { bytes: Vec::with_capacity(capacity), size: 0, room };
        if let Some(name) = name {
            let _ = encode::write_map_len(&mut request, 1);
            write(&mut request, name)?;
        }
        let _ = encode::write_array_len(&mut request, arguments.len() as u32);
        arguments.iter().try_for_each(|argument| write(&mut request, argument)).map(|()| request)
    };
    let request = encoded(SMALL_BYTES, 256)?;
    Ok(if request.size > request.room { encoded(usize::MAX, request.size)? } else { request }.bytes)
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
        // QuickJS has only small integers as such, and a parameter that wants one takes no float.
        let is_whole = (number as i64 as f64).to_bits() == number.to_bits();
        let _ = match is_whole && number.abs() <= MAX_SAFE_INTEGER as f64 {
            true => encode::write_sint(request, number as i64).map(drop),
            false => encode::write_f64(request, number),
        };
    } else if let Some(whole) = value.as_big_int() {
        let _ = encode::write_sint(request, whole.clone().to_i64()?);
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
