//! A TIFF of several pages, such as a scan or a fax.

use std::borrow::Cow;
use std::io::Cursor;

use library_kit::{Result, fail};
use tiff::decoder::Decoder;

const MAX_PAGES: usize = 10_000;

/// Where each page's directory is. Any other picture has none.
fn directories(bytes: &[u8]) -> Vec<u64> {
    let Ok(mut decoder) = Decoder::new(Cursor::new(bytes)) else { return Vec::new() };
    let mut all = Vec::from_iter(decoder.ifd_pointer());
    while decoder.more_images() && all.len() < MAX_PAGES && decoder.next_image().is_ok() {
        all.extend(decoder.ifd_pointer());
    }
    all.into_iter().map(|pointer| pointer.0).collect()
}

/// None for a picture of one page.
pub fn count(bytes: &[u8]) -> Option<usize> {
    Some(directories(bytes).len()).filter(|&count| count > 1)
}

/// A file that starts at `page`, which must be given if there are several.
pub fn chosen(bytes: &[u8], page: Option<usize>) -> Result<Cow<'_, [u8]>> {
    let all = directories(bytes);
    let offset = match (page, all.len().max(1)) {
        (None, 1) | (Some(1), _) => return Ok(bytes.into()),
        (None, count) => fail!(
            BadRequest,
            "The picture has {count} pages. Take one with image.convert(bytes, {{ page }})."
        ),
        (Some(page), count) if !(1..=count).contains(&page) => {
            fail!(BadRequest, "`page` must be from 1 to {count}, not {page}.")
        }
        (Some(page), _) => all[page - 1],
    };
    // The header ends with the first directory's place: in 4 bytes, or in a BigTIFF 8.
    let (mut file, width) = (bytes.to_vec(), if bytes[2..4].contains(&43) { 8 } else { 4 });
    let place = &mut file[width..2 * width];
    place.copy_from_slice(&offset.to_le_bytes()[..width]);
    if bytes.starts_with(b"MM") {
        place.reverse();
    }
    Ok(file.into())
}
