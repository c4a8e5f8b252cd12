//! The library that draws a PDF's page.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hayro::hayro_interpret::{InterpreterSettings, InterpreterWarning};
use hayro::hayro_syntax::Pdf;
use hayro::vello_cpu::Pixmap;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use library_kit::{Result, error, fail, library};
use serde_bytes::ByteBuf;

library! { "document.render" => render }

const MAX_SIDE: f32 = 8000.0;
const MAX_PIXELS: f32 = 20e6;
/// Of the longer side, if no width is asked for. Models take up to this.
const USUAL_SIDE: f32 = 1568.0;

/// Gives a PNG, and whether a font or a picture is missing from it.
fn render(
    (bytes, password, number, width): (ByteBuf, &str, usize, Option<u32>),
) -> Result<(ByteBuf, bool)> {
    let pdf = Pdf::new_with_password(bytes.into_vec(), password)
        .map_err(|cause| error!(InvalidDocument, "{cause}"))?;
    let Some(page) = pdf.pages().get(number.wrapping_sub(1)) else {
        fail!(InvalidDocument, "its page {number} is damaged");
    };
    let (own_width, own_height) = page.render_dimensions();
    // The size is rounded down, so half a pixel more keeps it from falling one short.
    let scale = match width {
        Some(width) => (width as f32 + 0.5) / own_width,
        None => (USUAL_SIDE + 0.5) / own_width.max(own_height),
    };
    let (width, height) = ((own_width * scale).floor(), (own_height * scale).floor());
    if width.min(height) < 1.0 || width.max(height) > MAX_SIDE || width * height > MAX_PIXELS {
        fail!(
            BadRequest,
            "The page would be {width} by {height} pixels. A side can have 1 to {MAX_SIDE}, and the whole {MAX_PIXELS}. Give another `width`."
        );
    }

    let has_gaps = Arc::new(AtomicBool::new(false));
    let noted = has_gaps.clone();
    let warning_sink = Arc::new(move |warning| {
        let is_gap = !matches!(warning, InterpreterWarning::UnresolvedAnnotationAppearance);
        noted.fetch_or(is_gap, Ordering::Relaxed);
    });
    let interpreting = InterpreterSettings { warning_sink, ..InterpreterSettings::default() };
    let canvas = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let pixels = hayro::render(
        page,
        &RenderCache::new(),
        &interpreting,
        &RenderSettings::default(),
        &canvas,
    );
    let png = encode(&pixels).map_err(|cause| error!(InvalidDocument, "{cause}"))?;
    Ok((png.into(), has_gaps.load(Ordering::Relaxed)))
}

/// The page is opaque, so its alpha is left out.
fn encode(pixels: &Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, pixels.width().into(), pixels.height().into());
    encoder.set_color(png::ColorType::Rgb);
    let colours: Vec<_> = pixels.data().iter().flat_map(|it| [it.r, it.g, it.b]).collect();
    encoder.write_header()?.write_image_data(&colours)?;
    Ok(file)
}
