//! `Intl.NumberFormat`.

use fixed_decimal::{Decimal, Sign, SignDisplay};
use icu_decimal::options::GroupingStrategy;
use icu_decimal::provider::{Baked, DecimalSymbolsV1};
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter};
use icu_locale::Locale;
use icu_plurals::PluralOperands;
use library_kit::Result;
use serde::Deserialize;

use crate::affixes::{Amount, Style};
use crate::data::{Tag, load, missing};
use crate::digits::{Digits, parse, shifted};
use crate::parts::{Part, Parts};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings<'a> {
    locale: Tag,
    style: Style<'a>,
    digits: Digits<'a>,
    use_grouping: &'a str,
    notation: &'a str,
    compact_display: &'a str,
    sign_display: &'a str,
}

/// Text, unless its parts are wanted.
#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Formatted {
    Text(String),
    Parts(Parts),
}

impl Formatted {
    pub fn new(parts: Parts, wants_parts: bool) -> Self {
        if wants_parts { Self::Parts(parts) } else { Self::Text(parts.text()) }
    }
}

pub fn numbering_system((Tag(locale),): (Tag,)) -> Result<String> {
    Ok(load::<DecimalSymbolsV1>(&Baked, &locale, "")?.get().numsys().to_owned())
}

pub fn plain(locale: &Locale, grouping: GroupingStrategy) -> Result<DecimalFormatter> {
    DecimalFormatter::try_new(locale.into(), grouping.into()).map_err(missing)
}

pub fn format((settings, value, wants_parts): (Settings<'_>, &str, bool)) -> Result<Formatted> {
    let locale = &settings.locale.0;
    let formatter = plain(locale, settings.grouping())?;
    let (digits, mut number, operands) = match parse(value) {
        Some(number) => settings.unsigned(&formatter, number)?,
        None if value == "NaN" => (Parts::one("nan", "NaN"), Decimal::from(0), 100u8.into()),
        None => (
            Parts::one("infinity", "∞"),
            Decimal::from(if value.starts_with('-') { -1 } else { 1 }),
            100u8.into(),
        ),
    };
    number.apply_sign_display(match settings.sign_display {
        "always" => SignDisplay::Always,
        "exceptZero" => SignDisplay::ExceptZero,
        "negative" => SignDisplay::Negative,
        "never" => SignDisplay::Never,
        _ => SignDisplay::Auto,
    });
    let is_compact = settings.notation == "compact";
    let amount =
        Amount { locale, formatter: &formatter, digits, sign: number.sign(), operands, is_compact };
    Ok(Formatted::new(amount.styled(&settings.style)?, wants_parts))
}

impl Settings<'_> {
    fn grouping(&self) -> GroupingStrategy {
        match self.use_grouping {
            "auto" => GroupingStrategy::Auto,
            "always" => GroupingStrategy::Always,
            "min2" => GroupingStrategy::Min2,
            _ => GroupingStrategy::Never,
        }
    }

    /// Gives the digits in their notation, what they were rounded to, and what decides its plural.
    fn unsigned(
        &self,
        formatter: &DecimalFormatter,
        number: Decimal,
    ) -> Result<(Parts, Decimal, PluralOperands)> {
        let number = shifted(number, if matches!(self.style, Style::Percent) { 2 } else { 0 });
        let (preferences, options) = ((&self.locale.0).into(), self.grouping().into());
        let compact = match (self.notation, self.compact_display, &self.style) {
            ("compact", "long", Style::Decimal | Style::Unit(..)) => {
                Some(CompactDecimalFormatter::try_new_long(preferences, options))
            }
            ("compact", ..) => Some(CompactDecimalFormatter::try_new_short(preferences, options)),
            _ => None,
        };
        let compact = compact.transpose().map_err(missing)?;
        let power_for = |first: i16| match (&compact, self.notation) {
            (Some(compact), _) => compact.compact_exponent_for_magnitude(first).into(),
            (_, "scientific") => first,
            (_, "engineering") => first.div_euclid(3) * 3,
            _ => 0,
        };
        let rounded = |power: i16| self.digits.round(shifted(number.clone(), -power));
        // Rounding can carry into the next power: 999,999 is 1M.
        let first_try = power_for(number.nonzero_magnitude_start());
        let power = power_for(rounded(first_try).nonzero_magnitude_start() + first_try);
        let rounded = rounded(power);
        let unsigned = rounded.clone().with_sign(Sign::None);

        let parts = match &compact {
            Some(compact) => {
                let parts = Parts::of(
                    &compact.format_with_exponent(&unsigned, power as u8).map_err(missing)?,
                    false,
                );
                let named = |Part { kind, value }| {
                    Parts::word(if kind == "literal" { "compact" } else { kind }, &value)
                };
                let named =
                    |part: Part| if part.kind == "group" { Parts(vec![part]) } else { named(part) };
                parts.0.into_iter().fold(Parts::default(), |all, part| all.join(&named(part)))
            }
            None if self.notation == "standard" => Parts::of(&formatter.format(&unsigned), false),
            None => {
                let mut exponent = Parts::of(&formatter.format(&power.into()), false);
                for Part { kind, .. } in &mut exponent.0 {
                    *kind =
                        if *kind == "minusSign" { "exponentMinusSign" } else { "exponentInteger" };
                }
                Parts::of(&formatter.format(&unsigned), false)
                    .join(&Parts::one("exponentSeparator", "E"))
                    .join(&exponent)
            }
        };
        let operands =
            if power == 0 { (&unsigned).into() } else { (&shifted(unsigned, power)).into() };
        Ok((parts, rounded, operands))
    }
}
