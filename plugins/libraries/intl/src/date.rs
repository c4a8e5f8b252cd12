//! `Intl.DateTimeFormat`. The isolate asks for a locale's patterns, fits them to its options, and has
//! them filled.

use icu_calendar::AnyCalendarKind;
use icu_calendar::cal::{Buddhist, Gregorian, Japanese, Persian};
use icu_calendar::preferences::CalendarPreferences;
use icu_datetime::FixedCalendarDateTimeFormatter;
use icu_datetime::fieldsets::builder::{DateFields, FieldSetBuilder};
use icu_datetime::fieldsets::enums::CompositeFieldSet;
use icu_datetime::options::{Length, TimePrecision, YearStyle};
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_datetime::provider::semantic_skeletons::DatetimePatternsGlueV1;
use icu_locale::Locale;
use icu_time::zone::{UtcOffset, ZoneNameTimestamp};
use icu_time::{DateTime, TimeZone, ZonedDateTime};
use library_kit::{Result, fail};
use writeable::adapters::LossyWrap;

use crate::data::{Tag, load, missing};
use crate::parts::Parts;

/// Evaluates `$body` with `$calendar` as the locale's, whose type differs for each.
macro_rules! in_calendar {
    ($locale:expr, $calendar:ident => $body:expr) => {
        match calendar_of($locale) {
            "gregory" => { let $calendar = Gregorian; $body }
            "buddhist" => { let $calendar = Buddhist; $body }
            "japanese" => { let $calendar = Japanese::new(); $body }
            "persian" => { let $calendar = Persian; $body }
            other => fail!(
                BadRequest,
                "Intl.DateTimeFormat does not support the calendar \"{other}\". It supports gregory, buddhist, japanese and persian."
            ),
        }
    };
}

fn calendar_of(locale: &Locale) -> &'static str {
    let preferences = CalendarPreferences::from(locale);
    match (preferences.calendar_algorithm, AnyCalendarKind::try_new(preferences)) {
        (Some(chosen), _) => chosen.as_str(),
        (None, Ok(AnyCalendarKind::Buddhist)) => "buddhist",
        (None, Ok(AnyCalendarKind::Persian)) => "persian",
        (None, _) => "gregory",
    }
}

pub fn calendar((Tag(locale),): (Tag,)) -> Result<&'static str> {
    Ok(calendar_of(&locale))
}

fn pattern_for(locale: &Locale, fields: FieldSetBuilder) -> Result<String> {
    let fields = fields.build_composite_datetime().map_err(missing)?;
    let epoch = ZonedDateTime::from_epoch_milliseconds_and_utc_offset(0, UtcOffset::zero());
    // A date of this century needs neither its era nor its whole year.
    let day = icu_calendar::Date::try_new_iso(2024, 1, 1).map_err(missing)?;
    in_calendar!(locale, calendar => {
        let formatter = FixedCalendarDateTimeFormatter::try_new(locale.into(), fields).map_err(missing)?;
        Ok(formatter.format(&DateTime { date: day.to_calendar(calendar), time: epoch.time }).pattern().to_string())
    })
}

/// `fields` are those of Y, M, D and E that it shows.
pub fn date_pattern(
    (Tag(locale), fields, length, has_era): (Tag, &str, &str, bool),
) -> Result<String> {
    let mut builder = FieldSetBuilder::new();
    builder.date_fields = Some(match fields {
        "D" => DateFields::D,
        "MD" => DateFields::MD,
        "YMD" => DateFields::YMD,
        "DE" => DateFields::DE,
        "MDE" => DateFields::MDE,
        "YMDE" => DateFields::YMDE,
        "E" => DateFields::E,
        "M" => DateFields::M,
        "YM" => DateFields::YM,
        "Y" => DateFields::Y,
        _ => fail!(
            BadRequest,
            "Intl.DateTimeFormat does not support those fields alone. It supports fields that are next to each other."
        ),
    });
    builder.length = Some(match length {
        "long" => Length::Long,
        "medium" => Length::Medium,
        _ => Length::Short,
    });
    builder.year_style = has_era.then_some(YearStyle::WithEra);
    pattern_for(&locale, builder)
}

/// With the hour, and that many of the minute and the second.
pub fn time_pattern((Tag(locale), more): (Tag, u8)) -> Result<String> {
    let mut builder = FieldSetBuilder::new();
    builder.time_precision = Some(match more {
        0 => TimePrecision::Hour,
        1 => TimePrecision::Minute,
        _ => TimePrecision::Second,
    });
    pattern_for(&locale, builder)
}

/// How a date `{1}`, a time `{0}` and a zone `{2}` are joined. `name` is ICU4X's own, such as `ldt`.
pub fn glue_pattern((Tag(locale), name): (Tag, &str)) -> Result<String> {
    Ok(load::<DatetimePatternsGlueV1>(&icu_datetime::provider::Baked, &locale, name)?
        .get()
        .pattern
        .to_string())
}

/// `time` and the zone's `offset` are in milliseconds.
pub fn format(
    (Tag(locale), pattern, time, offset, zone): (Tag, &str, i64, i32, &str),
) -> Result<Parts> {
    let pattern: DateTimePattern = pattern.parse().map_err(missing)?;
    let offset = UtcOffset::try_from_seconds(offset / 1000).map_err(missing)?;
    let ZonedDateTime { date, time: clock, .. } =
        ZonedDateTime::from_epoch_milliseconds_and_utc_offset(time, offset);
    let zone = TimeZone::from_iana_id(zone).with_offset(Some(offset));
    let zone = zone.with_zone_name_timestamp(ZoneNameTimestamp::from_epoch_seconds(time / 1000));
    in_calendar!(&locale, calendar => {
        let mut names = FixedCalendarDateTimeNames::<_, CompositeFieldSet>::try_new((&locale).into()).map_err(missing)?;
        let moment = ZonedDateTime { date: date.to_calendar(calendar), time: clock, zone };
        Ok(Parts::of(&LossyWrap(names.include_for_pattern(&pattern).map_err(missing)?.format(&moment)), true))
    })
}
