//! What stands around a number: its sign, and a percent sign, a currency or a unit.
//!
//! ICU4X's own formatters for these round as they see fit and give no parts, so its patterns are filled here.

use fixed_decimal::{Decimal, Sign};
use icu_decimal::DecimalFormatter;
use icu_experimental::dimension::currency::CurrencyType;
use icu_experimental::dimension::provider::currency::essentials::CurrencyEssentialsV1;
use icu_experimental::dimension::provider::currency::extended::CurrencyExtendedDataV1;
use icu_experimental::dimension::provider::currency::fractions::CurrencyFractionsV1;
use icu_experimental::dimension::provider::currency::patterns::CurrencyPatternsDataV1;
use icu_experimental::dimension::provider::currency::symbols::CurrencySymbolsV1;
use icu_experimental::dimension::provider::percent::DecimalPercentV1;
use icu_experimental::dimension::provider::units::categorized_display_names as units;
use icu_experimental::provider::Baked;
use icu_locale::Locale;
use icu_pattern::DoublePlaceholderKey::Place0;
use icu_plurals::{PluralCategory, PluralOperands, PluralRules};
use icu_provider::prelude::*;
use library_kit::{Result, error};
use serde::Deserialize;

use crate::data::{load, load_with_depth, missing};
use crate::parts::Parts;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Style<'a> {
    Decimal,
    Percent,
    /// Its code, its `currencyDisplay`, and whether it is for accounts.
    Currency(&'a str, &'a str, bool),
    /// Its name and its `unitDisplay`. For one that ICU4X lacks, what follows one of it and several.
    Unit(&'a str, &'a str, Option<(&'a str, &'a str)>),
}

pub struct Amount<'a> {
    pub locale: &'a Locale,
    pub formatter: &'a DecimalFormatter,
    /// With no sign.
    pub digits: Parts,
    pub sign: Sign,
    pub operands: PluralOperands,
    pub is_compact: bool,
}

pub fn currency_digits((code,): (&str,)) -> Result<u8> {
    let all = DataProvider::<CurrencyFractionsV1>::load(&Baked, DataRequest::default())
        .map_err(missing)?;
    Ok(all.payload.get().resolve(CurrencyType::try_from_str(code).map_err(missing)?).digits)
}

impl Amount<'_> {
    pub fn styled(&self, style: &Style<'_>) -> Result<Parts> {
        match *style {
            Style::Decimal => Ok(self.signed(&self.digits)),
            Style::Percent => self.percent(),
            Style::Currency(code, "name", _) => self.named_currency(code),
            Style::Currency(code, display, is_accounting) => {
                self.currency(code, display, is_accounting && !self.is_compact)
            }
            Style::Unit(_, _, Some((one, several))) => {
                let is_one = self.plurals()?.category_for(self.operands) == PluralCategory::One;
                Ok(self
                    .signed(&self.digits)
                    .join(&Parts::word("unit", if is_one { one } else { several })))
            }
            Style::Unit(name, display, None) => self.unit(name, display),
        }
    }

    fn plurals(&self) -> Result<PluralRules> {
        PluralRules::try_new_cardinal(self.locale.into()).map_err(missing)
    }

    /// Puts the sign where the locale has it.
    fn signed(&self, inner: &Parts) -> Parts {
        let model =
            Parts::of(&self.formatter.format(&Decimal::from(1).with_sign(self.sign)), false);
        model.0.iter().fold(Parts::default(), |all, part| match part.kind {
            "integer" => all.join(inner),
            kind => all.join(&Parts::one(kind, &part.value)),
        })
    }

    fn percent(&self) -> Result<Parts> {
        let data = load::<DecimalPercentV1>(&Baked, self.locale, "")?;
        let (data, own) = (data.get(), |text: &str| Parts::word("percentSign", text));
        let sign = match self.sign {
            Sign::None => {
                return Ok(Parts::filling(data.unsigned_pattern.iter(), own, |_| &self.digits));
            }
            Sign::Negative => Parts::word("minusSign", &data.minus_sign),
            Sign::Positive => Parts::word("plusSign", &data.plus_sign),
        };
        Ok(Parts::filling(data.signed_pattern.iter(), own, |key| {
            if key == Place0 { &self.digits } else { &sign }
        }))
    }

    fn currency(&self, code: &str, display: &str, is_accounting: bool) -> Result<Parts> {
        let symbol = |suffix| {
            load::<CurrencySymbolsV1>(&Baked, self.locale, &format!("{code}{suffix}")).ok()
        };
        let symbol = match display {
            "narrowSymbol" => symbol("n").or_else(|| symbol("")),
            "symbol" => symbol(""),
            _ => None,
        };
        let symbol = symbol.as_ref().map_or(code, |symbol| symbol.get().as_str());
        // A space sets a symbol apart from a digit unless it is a sign, as $ is and Cg. is not.
        let is_finite = self.digits.0.iter().all(|part| !matches!(part.kind, "nan" | "infinity"));
        let is_word = |c: char| is_finite && (c.is_alphabetic() || c == '.');
        let (start, end) = (symbol.starts_with(is_word), symbol.ends_with(is_word));

        let patterns = load::<CurrencyEssentialsV1>(&Baked, self.locale, "")?;
        let patterns = patterns.get();
        let (positive, negative) = match is_accounting {
            true => (
                patterns.get_positive_accounting(start, end),
                patterns.get_negative_accounting(start, end),
            ),
            false => (patterns.get_positive(start, end), patterns.get_negative(start, end)),
        };
        let (symbol, mut sign) = (Parts::one("currency", symbol), self.signed(&Parts::default()));
        // The pattern has its own marks of direction.
        sign.0.retain(|part| part.kind != "literal");
        let own = |text: &str| match text.split_once('-') {
            Some((before, after)) => {
                Parts::one("literal", before).join(&sign).join(&Parts::one("literal", after))
            }
            None => Parts::one("literal", text),
        };
        let filled =
            |pattern: &icu_pattern::DoublePlaceholderPattern| {
                Parts::filling(pattern.iter(), own, |key| {
                    if key == Place0 { &self.digits } else { &symbol }
                })
            };
        // A plus stands where the locale's own pattern has its minus, but never in brackets.
        Ok(match (self.sign, negative.map(filled)) {
            (Sign::Negative, Some(negative)) => negative,
            (Sign::Positive, Some(plus)) if plus.0.iter().any(|part| part.kind == "plusSign") => {
                plus
            }
            _ => self.signed(&filled(positive)),
        })
    }

    fn named_currency(&self, code: &str) -> Result<Parts> {
        let (rules, names) =
            (self.plurals()?, load::<CurrencyExtendedDataV1>(&Baked, self.locale, code).ok());
        let name = Parts::one(
            "currency",
            names.as_ref().map_or(code, |it| it.get().get(self.operands, &rules)),
        );
        let (patterns, number) =
            (load::<CurrencyPatternsDataV1>(&Baked, self.locale, "")?, self.signed(&self.digits));
        let pattern = patterns.get().get(self.operands, &rules);
        Ok(Parts::filling(
            pattern.iter(),
            |text| Parts::one("literal", text),
            |key| if key == Place0 { &number } else { &name },
        ))
    }

    fn unit(&self, name: &str, display: &str) -> Result<Parts> {
        let (key, rules, number) =
            (format!("{display}-{name}"), self.plurals()?, self.signed(&self.digits));
        // A locale has each unit in one of three sets, by how usual it is there. In the others it
        // inherits a bare symbol.
        let mut found = Vec::new();
        macro_rules! try_each {
            ($($marker:ident)*) => {$(
                if let Ok((names, depth)) = load_with_depth::<units::$marker>(&Baked, self.locale, &key) {
                    let pattern = names.get().get(self.operands, &rules);
                    found.push((depth, Parts::filling(pattern.iter(), |text| Parts::word("unit", text), |_| &number)));
                }
            )*};
        }
        try_each! {
            UnitsNamesAreaCoreV1 UnitsNamesAreaExtendedV1 UnitsNamesAreaOutlierV1
            UnitsNamesDurationCoreV1 UnitsNamesDurationExtendedV1 UnitsNamesDurationOutlierV1
            UnitsNamesLengthCoreV1 UnitsNamesLengthExtendedV1 UnitsNamesLengthOutlierV1
            UnitsNamesMassCoreV1 UnitsNamesMassExtendedV1 UnitsNamesMassOutlierV1
            UnitsNamesVolumeCoreV1 UnitsNamesVolumeExtendedV1 UnitsNamesVolumeOutlierV1
        }
        found.into_iter().max_by_key(|(depth, _)| *depth).map(|(_, parts)| parts).ok_or_else(|| error!(
            BadRequest,
            "Intl.NumberFormat does not support the unit \"{name}\" in {}. It supports those of time, length, area, mass and volume, and in English those of data.",
            self.locale.id
        ))
    }
}
