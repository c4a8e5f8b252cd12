//! The locale in which a turn's scripts format and sort.

use turnbox_gate::{Grant, Result, clipped, error};

/// The host's own is never used, so that a script gives the same text on every machine.
pub(super) fn of(grant: &Grant) -> &str {
    grant.locale.as_deref().unwrap_or("en-US")
}

/// A locale's tag in its usual spelling.
pub fn spelled(tag: &str) -> Result<String> {
    icu_locale_core::Locale::normalize(tag).map(Into::into).map_err(|_| {
        error!(BadRequest, "`{}` is no locale. Give a tag such as de or en-GB.", clipped(tag, 64))
    })
}
