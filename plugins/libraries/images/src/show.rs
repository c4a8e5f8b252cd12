//! A picture as models and their clients accept it.

use image::ImageFormat::{Jpeg, Png};
use image::metadata::Orientation;
use library_kit::Result;
use serde_bytes::{ByteBuf, Bytes};

use crate::convert::scaled;
use crate::picture::{Info, Picture, encode, on_white};
use crate::{pages, svg};

/// Models scale a larger picture down themselves, or refuse it.
const MAX_SIDE: u32 = 1568;
/// In base64, this stays under the megabyte that some clients allow for a result.
const MAX_BYTES: usize = 700 << 10;

/// Its media type and its bytes; and as it was given, its width, its height and its pages if it has several.
type Prepared = (&'static str, ByteBuf, u32, u32, Option<usize>);

pub fn prepare((bytes, page): (&Bytes, Option<usize>)) -> Result<Prepared> {
    let (page_count, bytes) = (pages::count(bytes), &pages::chosen(bytes, page)?);
    let (size, pixels, own_format, is_upright) = if svg::is_svg(bytes) {
        let scale = |width: f32, height| (MAX_SIDE as f32 / width.max(height)).min(1.0);
        let pixels = svg::draw(bytes, scale)?;
        ((pixels.width(), pixels.height()), pixels, None, true)
    } else {
        let picture = Picture::open(bytes)?;
        let (Info { width, height, .. }, format) = (picture.info(), picture.format);
        let is_upright = picture.orientation == Orientation::NoTransforms;
        // Even one that is passed on is decoded: a damaged picture would have the whole conversation refused.
        ((width, height), picture.pixels_within(MAX_SIDE)?, Some(format), is_upright)
    };
    let (width, height) = size;
    if let Some(format @ (Png | Jpeg)) = own_format
        && width.max(height) <= MAX_SIDE
        && is_upright
        && !pixels.has_alpha()
        && bytes.len() <= MAX_BYTES
    {
        return Ok((format.to_mime_type(), bytes.to_vec().into(), width, height, page_count));
    }
    let mut pixels = on_white(pixels).into_rgb8().into();
    let mut format = if own_format == Some(Jpeg) { Jpeg } else { Png };
    loop {
        let file = encode(&pixels, format, 80)?;
        if file.len() <= MAX_BYTES {
            return Ok((format.to_mime_type(), file, width, height, page_count));
        }
        (pixels, format) = (scaled(pixels, if format == Jpeg { 0.75 } else { 1.0 })?, Jpeg);
    }
}
