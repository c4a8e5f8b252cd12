//! Between a picture's file and its pixels.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, Rgb, RgbImage,
};
use library_kit::{Failure, Result, error, fail, room, size};
use serde::Serialize;
use serde_bytes::{ByteBuf, Bytes};

use crate::convert::scaled;

#[derive(Serialize)]
pub struct Info {
    pub width: u32,
    pub height: u32,
    pub format: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<usize>,
}

/// A picture whose header has been read.
pub struct Picture<'a> {
    decoder: Box<dyn ImageDecoder + 'a>,
    pub format: ImageFormat,
    pub orientation: Orientation,
}

fn unreadable(cause: ImageError) -> Failure {
    match cause {
        ImageError::Limits(_) => {
            error!(TooLarge, "The picture is too large for the {} that is left.", size(room()))
        }
        cause => error!(
            InvalidDocument,
            "The picture cannot be read: {cause}. Check that the file is whole."
        ),
    }
}

/// Fails unless a picture of this size fits in memory, with as much again to work on it.
pub fn check_room(width: u32, height: u32, pixel_bytes: u8) -> Result<()> {
    if (u64::from(width) * u64::from(height)).saturating_mul(u64::from(pixel_bytes) * 2)
        > room() as u64
    {
        let left = size(room());
        fail!(
            TooLarge,
            "A picture of {width} by {height} pixels does not fit in the {left} of memory that is left. Use a smaller one."
        );
    }
    Ok(())
}

impl<'a> Picture<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let Some(format) = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled)
        else {
            let advice = match bytes {
                [b'%', b'P', b'D', b'F', ..] => "For a PDF's page, use documents.render",
                _ if crate::svg::is_svg(bytes) => "For SVG, use image.fromSvg",
                _ => "Check what kind of file it is",
            };
            fail!(
                InvalidDocument,
                "This is no PNG, JPEG, GIF, WebP, BMP or TIFF picture. {advice}."
            );
        };
        let (mut reader, mut limits) =
            (ImageReader::with_format(Cursor::new(bytes), format), Limits::default());
        limits.max_alloc = Some(room() as u64);
        reader.limits(limits);
        let mut decoder = reader.into_decoder().map_err(unreadable)?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        Ok(Self { decoder: Box::new(decoder), format, orientation })
    }

    /// As it is shown, which for a photograph may be turned.
    pub fn info(&self) -> Info {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let (width, height) = self.decoder.dimensions();
        let is_turned =
            matches!(self.orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
        let (width, height) = if is_turned { (height, width) } else { (width, height) };
        let format = self.format.to_mime_type().trim_start_matches("image/");
        Info { width, height, format, pages: None }
    }

    pub fn pixels(self) -> Result<DynamicImage> {
        self.pixels_within(u32::MAX)
    }

    /// A larger picture is shrunk first, and so needs little more room than its own.
    pub fn pixels_within(self, longest: u32) -> Result<DynamicImage> {
        let (width, height) = self.decoder.dimensions();
        let factor = (f64::from(longest) / f64::from(width.max(height))).min(1.0);
        let pixel_bytes = self.decoder.color_type().bytes_per_pixel();
        check_room(width, height, if factor < 0.3 { pixel_bytes * 2 / 3 } else { pixel_bytes })?;
        let mut pixels =
            scaled(DynamicImage::from_decoder(self.decoder).map_err(unreadable)?, factor)?;
        pixels.apply_orientation(self.orientation);
        Ok(pixels)
    }
}

pub fn info((bytes,): (&Bytes,)) -> Result<Info> {
    Ok(Info { pages: crate::pages::count(bytes), ..Picture::open(bytes)?.info() })
}

/// What is transparent would otherwise turn black.
pub fn on_white(pixels: DynamicImage) -> DynamicImage {
    if !pixels.has_alpha() {
        return pixels;
    }
    let pixels = pixels.into_rgba8();
    let blended = |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|part| (part * alpha / 255 + 255 - alpha) as u8))
    };
    RgbImage::from_fn(pixels.width(), pixels.height(), blended).into()
}

/// `quality` is for JPEG, from 1 to 100.
pub fn encode(pixels: &DynamicImage, format: ImageFormat, quality: u8) -> Result<ByteBuf> {
    let mut file = Cursor::new(Vec::new());
    let written = match format {
        ImageFormat::Jpeg => {
            pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut file, quality))
        }
        ImageFormat::Gif => pixels.to_rgba8().write_to(&mut file, format),
        other => pixels.write_to(&mut file, other),
    };
    written
        .map_err(|cause| error!(BadRequest, "The picture cannot be written: {cause}. Try PNG."))?;
    Ok(file.into_inner().into())
}
