//! Unicode collation, from ICU4X. English uses the root order.

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{Collator, CollatorPreferences};
use rquickjs::{Ctx, Exception, Function, Object, Result};

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, { "comparer" => comparer })
}

/// Takes the options of `Intl.Collator`, already validated.
fn comparer<'js>(
    ctx: Ctx<'js>,
    sensitivity: String,
    case_first: String,
    numeric: bool,
    ignore_punctuation: bool,
) -> Result<Function<'js>> {
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.alternate_handling = ignore_punctuation.then_some(AlternateHandling::Shifted);

    let mut preferences = CollatorPreferences::default();
    preferences.numeric_ordering = numeric.then_some(CollationNumericOrdering::True);
    preferences.case_first = match case_first.as_str() {
        "upper" => Some(CollationCaseFirst::Upper),
        "lower" => Some(CollationCaseFirst::Lower),
        _ => None,
    };

    let collator = Collator::try_new(preferences, options)
        .map_err(|error| Exception::throw_internal(&ctx, &error.to_string()))?;
    Function::new(ctx, move |a: String, b: String| collator.compare(&a, &b) as i32)
}
