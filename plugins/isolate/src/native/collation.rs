//! Unicode collation, from ICU4X. It is here and not with the rest of `Intl`, since a sort calls it
//! for every comparison.

use icu_collator::Collator;
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Exception, Function, Object, Result};

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "locale" => |tag: String| tag.parse::<Locale>().ok().map(|locale| locale.to_string()),
        "comparer" => comparer,
    })
}

/// Takes the options of `Intl.Collator`, already validated.
fn comparer<'js>(
    ctx: Ctx<'js>,
    locale: String,
    sensitivity: String,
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

    let preferences = locale.parse::<Locale>().unwrap_or(Locale::UNKNOWN).into();
    let collator = Collator::try_new(preferences, options)
        .map_err(|error| Exception::throw_internal(&ctx, &error.to_string()))?;
    Function::new(ctx, move |a: String, b: String| collator.compare(&a, &b) as i32)
}
