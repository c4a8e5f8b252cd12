//! The library that reads, changes and draws pictures.

mod convert;
mod pages;
mod picture;
mod show;
mod svg;

use library_kit::library;

library! {
    "image.info" => picture::info,
    "image.convert" => convert::convert,
    "image.fromSvg" => svg::to_png,
    "image.show" => show::prepare,
}
