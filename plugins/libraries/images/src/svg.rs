//! Drawing SVG. All text is set in DejaVu Sans, and nothing outside the document is loaded.

use image::{DynamicImage, ImageFormat, RgbaImage};
use library_kit::{Result, error, fail};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Font, FontData, FontKey, FontResolver, Options, Resolvers, Tree};
use serde_bytes::{ByteBuf, Bytes};

use crate::picture::{check_room, encode};

/// Stands for every family. Its key is 1 for bold.
struct DejaVuSans;

impl FontResolver for DejaVuSans {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        Some(FontKey((font.weight() >= 600).into()))
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, FontKey(key): FontKey) -> Option<FontData> {
        Some(FontData::new(
            if key == 1 { dejavu::sans::bold() } else { dejavu::sans::regular() },
            0,
        ))
    }
}

pub fn is_svg(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    start.trim_start_matches('\u{feff}').trim_start().starts_with('<') && start.contains("<svg")
}

fn parse(svg: &[u8]) -> Result<Tree> {
    let resolvers = Resolvers { font: &DejaVuSans, ..Resolvers::default() };
    Tree::from_data(svg.trim_ascii_start(), &Options::default(), &resolvers).map_err(|cause| {
        error!(
            InvalidDocument,
            "The SVG cannot be read: {cause}. In its text, write & as &amp; and < as &lt;."
        )
    })
}

/// `scale` is given its own width and height.
pub fn draw(svg: &[u8], scale: impl FnOnce(f32, f32) -> f32) -> Result<DynamicImage> {
    let tree = parse(svg)?;
    let scale = scale(tree.size().width(), tree.size().height());
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (side * scale).round() as u32);
    check_room(width, height, 4)?;
    let Some(mut canvas) = Pixmap::new(width, height) else {
        fail!(BadRequest, "The SVG would be {width} by {height} pixels. Give it a size.");
    };
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut canvas.as_mut());
    Ok(RgbaImage::from_raw(width, height, canvas.take_demultiplied()).unwrap_or_default().into())
}

pub fn to_png((svg, width): (&Bytes, Option<u32>)) -> Result<ByteBuf> {
    let pixels = draw(svg, |own, _| width.map_or(1.0, |width| width as f32 / own))?;
    encode(&pixels, ImageFormat::Png, 100)
}
