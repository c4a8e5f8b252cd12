//! How cells look: the few styles that every file has, and one for each number format that is asked for.

use super::NewSheet;

/// A place in `cellXfs`.
pub(super) type Style = usize;

pub(super) const PLAIN: Style = 0;
pub(super) const DATE: Style = 1;
pub(super) const DATE_AND_TIME: Style = 2;
pub(super) const WRAPPED: Style = 3;
pub(super) const ALL_DIGITS: Style = 4;
pub(super) const BOLD: Style = 5;
const FIRST_FORMAT: Style = 6;
const FIRST_FORMAT_ID: usize = 166;

/// The number formats of all the sheets.
pub(super) struct Styles<'a>(Vec<&'a str>);

impl<'a> Styles<'a> {
    pub(super) fn of(sheets: &'a [NewSheet]) -> Self {
        let formats = sheets.iter().flat_map(|sheet| sheet.formats.iter().flatten());
        let mut codes: Vec<_> = formats.map(String::as_str).collect();
        codes.sort_unstable();
        codes.dedup();
        Self(codes)
    }

    pub(super) fn with_format(&self, code: &str) -> Style {
        FIRST_FORMAT + self.0.partition_point(|other| *other < code)
    }

    pub(super) fn xml(&self) -> String {
        let (mut formats, mut styles) = (String::new(), String::new());
        for (code, id) in self.0.iter().zip(FIRST_FORMAT_ID..) {
            let code = quick_xml::escape::escape(*code);
            formats += &format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#);
            styles += &format!(
                r#"<xf numFmtId="{id}" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>"#
            );
        }
        let (format_count, style_count) = (2 + self.0.len(), FIRST_FORMAT + self.0.len());
        format!(
            include_str!("styles.xml"),
            format_count = format_count,
            formats = formats,
            style_count = style_count,
            styles = styles
        )
    }
}
