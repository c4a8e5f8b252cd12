//! Cropping, scaling, and changing the format.

use image::imageops::FilterType;
use image::{DynamicImage, ImageFormat, Rgba};
use library_kit::{Result, error, fail};
use serde::Deserialize;
use serde_bytes::{ByteBuf, Bytes};

use crate::picture::{Picture, check_room, encode, on_white};

#[derive(Deserialize)]
pub struct Options {
    width: Option<u32>,
    height: Option<u32>,
    fit: Option<Fit>,
    /// Left, top, width and height.
    crop: Option<(u32, u32, u32, u32)>,
    format: Option<String>,
    quality: Option<u8>,
    page: Option<usize>,
}

/// What to do when both sides are given.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fit {
    Fill,
    Inside,
    Cover,
}

pub fn convert((bytes, options): (&Bytes, Options)) -> Result<ByteBuf> {
    let bytes = crate::pages::chosen(bytes, options.page)?;
    let picture = Picture::open(&bytes)?;
    let format = options.format.map_or(Ok(picture.format), |name| {
        ImageFormat::from_extension(&name).filter(ImageFormat::writing_enabled).ok_or_else(|| {
            error!(
                BadRequest,
                "There is no `format` \"{name}\". Use png, jpeg, webp, gif, bmp or tiff."
            )
        })
    })?;
    let mut pixels = picture.pixels()?;
    if let Some(area) = options.crop {
        pixels = cropped(&pixels, area)?;
    }
    let (own_width, own_height) = (pixels.width(), pixels.height());
    let ratio = |wanted: u32, own: u32| f64::from(wanted) / f64::from(own);
    pixels = match (options.width, options.height, options.fit.unwrap_or(Fit::Fill)) {
        (Some(0), ..) | (_, Some(0), _) => {
            fail!(BadRequest, "`width` and `height` must be at least 1.")
        }
        (None, None, _) => pixels,
        (Some(width), None, _) => scaled(pixels, ratio(width, own_width))?,
        (None, Some(height), _) => scaled(pixels, ratio(height, own_height))?,
        (Some(width), Some(height), Fit::Fill) => resized(pixels, width, height)?,
        (Some(width), Some(height), Fit::Inside) => {
            scaled(pixels, ratio(width, own_width).min(ratio(height, own_height)))?
        }
        (Some(width), Some(height), Fit::Cover) => {
            let large = scaled(pixels, ratio(width, own_width).max(ratio(height, own_height)))?;
            cropped(
                &large,
                ((large.width() - width) / 2, (large.height() - height) / 2, width, height),
            )?
        }
    };
    let pixels = if format == ImageFormat::Jpeg { on_white(pixels) } else { pixels };
    encode(&pixels, format, options.quality.unwrap_or(85).clamp(1, 100))
}

fn cropped(
    pixels: &DynamicImage,
    (x, y, width, height): (u32, u32, u32, u32),
) -> Result<DynamicImage> {
    let part = pixels.crop_imm(x, y, width, height);
    if (part.width(), part.height()) != (width.max(1), height.max(1)) {
        let (all_width, all_height) = (pixels.width(), pixels.height());
        fail!(
            BadRequest,
            "`crop` is empty, or reaches outside the picture, which is {all_width} by {all_height}."
        );
    }
    Ok(part)
}

pub fn scaled(pixels: DynamicImage, factor: f64) -> Result<DynamicImage> {
    let [width, height] = [pixels.width(), pixels.height()]
        .map(|side| (f64::from(side) * factor).round().max(1.0) as u32);
    resized(pixels, width, height)
}

fn resized(pixels: DynamicImage, width: u32, height: u32) -> Result<DynamicImage> {
    if (width, height) == (pixels.width(), pixels.height()) {
        return Ok(pixels);
    }
    if !pixels.has_alpha() {
        return resampled(&pixels, width, height);
    }
    // Each colour counts by its opacity, or what is transparent would darken the edges.
    let weighted = with_colours(pixels, |part, alpha| (part * alpha + 127) / 255);
    let resampled = resampled(&weighted, width, height)?;
    Ok(with_colours(resampled, |part, alpha| (part * 255 + alpha / 2) / alpha.max(1)))
}

fn with_colours(pixels: DynamicImage, change: fn(u32, u32) -> u32) -> DynamicImage {
    let mut pixels = pixels.into_rgba8();
    for Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
        *colours = colours.map(|part| change(part.into(), (*alpha).into()).min(255) as u8);
    }
    pixels.into()
}

fn resampled(pixels: &DynamicImage, width: u32, height: u32) -> Result<DynamicImage> {
    // Averaging is as good as a filter when it shrinks this much, and needs no copy in floating point.
    if width <= pixels.width() / 2 && height <= pixels.height() / 2 {
        return Ok(pixels.thumbnail_exact(width, height));
    }
    check_room(width.max(pixels.width()), height, 12)?;
    Ok(pixels.resize_exact(width, height, FilterType::CatmullRom))
}
