//! A picture as models and their clients accept it.

use image::ImageFormat::{Jpeg, Png};
use image::metadata::Orientation;
use library_kit::Result;
use serde_bytes::{ByteBuf, Bytes};

use crate::convert::scaled;
use crate::picture::{Picture, encode, on_white};
use crate::svg;

/// Models scale a larger picture down themselves, or refuse it.
const MAX_SIDE: u32 = 1568;
/// In base64, this stays under the megabyte that some clients allow for a result.
const MAX_BYTES: usize = 700 << 10;

/// Gives its media type and its bytes, and its width and height as it was given.
pub fn prepare((bytes,): (&Bytes,)) -> Result<(&'static str, ByteBuf, u32, u32)> {
    let (pixels, own_format, is_upright) = if svg::is_svg(bytes) {
        (
            svg::draw(bytes, |width, height| (MAX_SIDE as f32 / width.max(height)).min(1.0))?,
            None,
            true,
        )
    } else {
        let picture = Picture::open(bytes)?;
        let (format, is_upright) =
            (picture.format, picture.orientation == Orientation::NoTransforms);
        // Even one that is passed on is decoded: a damaged picture would have the whole conversation refused.
        (picture.pixels()?, Some(format), is_upright)
    };
    let (width, height) = (pixels.width(), pixels.height());
    let factor = (f64::from(MAX_SIDE) / f64::from(width.max(height))).min(1.0);
    if let Some(format @ (Png | Jpeg)) = own_format
        && factor == 1.0
        && is_upright
        && !pixels.has_alpha()
        && bytes.len() <= MAX_BYTES
    {
        return Ok((format.to_mime_type(), bytes.to_vec().into(), width, height));
    }
    let mut pixels = on_white(scaled(pixels, factor)?).into_rgb8().into();
    let mut format = if own_format == Some(Jpeg) { Jpeg } else { Png };
    loop {
        let file = encode(&pixels, format, 80)?;
        if file.len() <= MAX_BYTES {
            return Ok((format.to_mime_type(), file, width, height));
        }
        (pixels, format) = (scaled(pixels, if format == Jpeg { 0.75 } else { 1.0 })?, Jpeg);
    }
}
