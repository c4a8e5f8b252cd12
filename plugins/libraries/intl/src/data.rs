//! Locales, and the data that ICU4X has for them.

use icu_datetime::provider::names::WeekdayNamesV1;
use icu_locale::Locale;
use icu_provider::prelude::*;
use library_kit::{Failure, Result, error};
use serde::{Deserialize, Deserializer, de};

/// A locale, which comes as its tag.
pub struct Tag(pub Locale);

impl<'de> Deserialize<'de> for Tag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

pub fn missing(cause: impl std::fmt::Display) -> Failure {
    error!(BadRequest, "Intl has no data for that: {cause}.")
}

/// The locale's own, or that of the nearest one that it inherits from.
pub fn load<M: DataMarker>(
    provider: &impl DataProvider<M>,
    locale: &Locale,
    attributes: &str,
) -> Result<DataPayload<M>> {
    load_with_depth(provider, locale, attributes).map(|(payload, _)| payload)
}

/// Also says whose it is: 0 if it is what all locales inherit, 1 if a language's, and 2 if a region's.
pub fn load_with_depth<M: DataMarker>(
    provider: &impl DataProvider<M>,
    locale: &Locale,
    attributes: &str,
) -> Result<(DataPayload<M>, u8)> {
    let attributes =
        DataMarkerAttributes::try_from_str(attributes).map_err(|_| missing("its name is wrong"))?;
    let locale = M::make_locale(locale.into());
    let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, &locale);
    let response = provider.load(DataRequest { id, ..DataRequest::default() }).map_err(missing)?;
    let owner = response.metadata.locale.unwrap_or(locale);
    Ok((response.payload, u8::from(!owner.is_unknown()) + u8::from(owner.region.is_some())))
}

/// Whether it has words of its own, rather than placeholders.
pub fn is_known((Tag(locale),): (Tag,)) -> Result<bool> {
    Ok(load_with_depth::<WeekdayNamesV1>(&icu_datetime::provider::Baked, &locale, "5")?.1 > 0)
}
