//! The text of the workspace's PDFs. It needs the `read` capability, and a host.

use crate::Result;

/// Some of a PDF's text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// From 1.
    pub number: u32,
    /// In reading order.
    pub text: String,
    /// Why that may not be all: `image_only`, `mostly_image`, `unmapped_fonts` or `damaged`.
    pub problem: Option<String>,
}

/// How many pages a PDF has.
pub fn page_count(path: &str) -> Result<u32> {
    hosted!(
        crate::bindings::host::document::inspect(path, None).map(|overview| overview.page_count)
    )
}

/// Reads whole pages, for one call to each 12 of them or 40,000 characters.
pub fn pages(path: &str, numbers: std::ops::RangeInclusive<u32>) -> Result<Vec<Page>> {
    hosted!(crate::bindings::read_pages(path, numbers))
}
