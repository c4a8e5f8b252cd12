//! The library behind `Intl`: numbers, dates and words in any locale, from ICU4X.
//!
//! The isolate's `js/intl/` has checked the options, and filled in their defaults.

mod affixes;
mod data;
mod date;
mod digits;
mod number;
mod parts;
mod words;

library_kit::library! {
    "intl.isKnown" => data::is_known,
    "intl.number" => number::format,
    "intl.numberingSystem" => number::numbering_system,
    "intl.currencyDigits" => affixes::currency_digits,
    "intl.calendar" => date::calendar,
    "intl.datePattern" => date::date_pattern,
    "intl.timePattern" => date::time_pattern,
    "intl.gluePattern" => date::glue_pattern,
    "intl.date" => date::format,
    "intl.plural" => words::plural,
    "intl.pluralCategories" => words::plural_categories,
    "intl.relativeTime" => words::relative_time,
    "intl.list" => words::list,
    "intl.segment" => words::segment,
    "intl.changeCase" => words::change_case,
}
