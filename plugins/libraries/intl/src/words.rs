//! Plurals, relative times, lists, segments and letter case.

use icu_casemap::CaseMapper;
use icu_experimental::relativetime::options::Numeric;
use icu_experimental::relativetime::{RelativeTimeFormatter, RelativeTimeFormatterOptions};
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_plurals::{PluralCategory, PluralRuleType, PluralRules};
use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use library_kit::{Result, fail};

use crate::data::{Tag, missing};
use crate::digits::{Digits, parse};
use crate::parts::Parts;

fn rules(Tag(locale): &Tag, is_ordinal: bool) -> Result<PluralRules> {
    let kind = if is_ordinal { PluralRuleType::Ordinal } else { PluralRuleType::Cardinal };
    PluralRules::try_new(locale.into(), kind.into()).map_err(missing)
}

fn name(category: PluralCategory) -> &'static str {
    match category {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    }
}

pub fn plural(
    (locale, is_ordinal, digits, value): (Tag, bool, Digits<'_>, &str),
) -> Result<&'static str> {
    let rules = rules(&locale, is_ordinal)?;
    Ok(parse(value).map_or("other", |number| name(rules.category_for(&digits.round(number)))))
}

pub fn plural_categories((locale, is_ordinal): (Tag, bool)) -> Result<Vec<&'static str>> {
    Ok(rules(&locale, is_ordinal)?.categories().map(name).collect())
}

pub fn relative_time(
    (Tag(locale), style, is_auto, digits, value, unit): (Tag, &str, bool, Digits<'_>, &str, &str),
) -> Result<Parts> {
    macro_rules! constructor {
        ($($unit:literal => $long:ident $short:ident $narrow:ident,)*) => {
            match (unit, style) {
                $(($unit, "long") => RelativeTimeFormatter::$long,
                ($unit, "short") => RelativeTimeFormatter::$short,
                ($unit, _) => RelativeTimeFormatter::$narrow,)*
                _ => fail!(BadRequest, "There is no unit \"{unit}\". Use one from second to year."),
            }
        };
    }
    let new = constructor! {
        "second" => try_new_long_second try_new_short_second try_new_narrow_second,
        "minute" => try_new_long_minute try_new_short_minute try_new_narrow_minute,
        "hour" => try_new_long_hour try_new_short_hour try_new_narrow_hour,
        "day" => try_new_long_day try_new_short_day try_new_narrow_day,
        "week" => try_new_long_week try_new_short_week try_new_narrow_week,
        "month" => try_new_long_month try_new_short_month try_new_narrow_month,
        "quarter" => try_new_long_quarter try_new_short_quarter try_new_narrow_quarter,
        "year" => try_new_long_year try_new_short_year try_new_narrow_year,
    };
    // There is one word for now, whichever side it is come at from.
    let Some(number) = parse(if is_auto && value == "-0" { "0" } else { value }) else {
        fail!(BadRequest, "The value must be finite, not {value}.");
    };
    let options = RelativeTimeFormatterOptions::default().with_numeric(if is_auto {
        Numeric::Auto
    } else {
        Numeric::Always
    });
    Ok(Parts::of(
        &new((&locale).into(), options).map_err(missing)?.format(digits.round(number)),
        false,
    ))
}

pub fn list((Tag(locale), kind, style, items): (Tag, &str, &str, Vec<&str>)) -> Result<Parts> {
    let new = match kind {
        "conjunction" => ListFormatter::try_new_and,
        "disjunction" => ListFormatter::try_new_or,
        _ => ListFormatter::try_new_unit,
    };
    let options = ListFormatterOptions::default().with_length(match style {
        "long" => ListLength::Wide,
        "short" => ListLength::Short,
        _ => ListLength::Narrow,
    });
    Ok(Parts::of(&new((&locale).into(), options).map_err(missing)?.format(items.iter()), true))
}

/// Where each segment ends, in UTF-16 units. For words, also whether each is one.
pub fn segment((granularity, text): (&str, &str)) -> Result<(Vec<usize>, Vec<bool>)> {
    let units: Vec<_> = text.encode_utf16().collect();
    Ok(match granularity {
        "grapheme" => {
            (GraphemeClusterSegmenter::new().segment_utf16(&units).skip(1).collect(), Vec::new())
        }
        "sentence" => (
            SentenceSegmenter::new(Default::default()).segment_utf16(&units).skip(1).collect(),
            Vec::new(),
        ),
        _ => {
            let ends = WordSegmenter::new_auto(Default::default())
                .segment_utf16(&units)
                .iter_with_word_type();
            ends.skip(1).map(|(end, kind)| (end, kind.is_word_like())).unzip()
        }
    })
}

pub fn change_case((Tag(locale), text, to_upper): (Tag, &str, bool)) -> Result<String> {
    let (mapper, language) = (CaseMapper::new(), &locale.id);
    Ok(if to_upper {
        mapper.uppercase_to_string(text, language)
    } else {
        mapper.lowercase_to_string(text, language)
    }
    .into_owned())
}
