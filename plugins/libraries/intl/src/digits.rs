//! Rounding a number to the digits that are asked for.

use fixed_decimal::UnsignedRoundingMode::{Expand, HalfEven, HalfExpand, HalfTrunc, Trunc};
use fixed_decimal::{Decimal, SignedRoundingMode};
use serde::Deserialize;

/// The least and the most digits of each kind. With neither, it rounds as compact numbers do.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Digits<'a> {
    minimum_integer_digits: i16,
    fraction: Option<(i16, i16)>,
    significant: Option<(i16, i16)>,
    rounding_mode: &'a str,
    trailing_zero_display: &'a str,
}

/// From JavaScript's own way of writing a number. None for NaN and the infinities.
pub fn parse(text: &str) -> Option<Decimal> {
    let mut number: Decimal = text.replace('+', "").parse().ok()?;
    number.trim_start();
    number.trim_end();
    Some(number)
}

pub fn shifted(mut number: Decimal, places: i16) -> Decimal {
    number.multiply_pow10(places);
    number.trim_start();
    number.trim_end();
    number
}

impl Digits<'_> {
    pub fn round(&self, number: Decimal) -> Decimal {
        let mode = match self.rounding_mode {
            "ceil" => SignedRoundingMode::Ceil,
            "floor" => SignedRoundingMode::Floor,
            "halfCeil" => SignedRoundingMode::HalfCeil,
            "halfFloor" => SignedRoundingMode::HalfFloor,
            "expand" => SignedRoundingMode::Unsigned(Expand),
            "trunc" => SignedRoundingMode::Unsigned(Trunc),
            "halfTrunc" => SignedRoundingMode::Unsigned(HalfTrunc),
            "halfEven" => SignedRoundingMode::Unsigned(HalfEven),
            _ => SignedRoundingMode::Unsigned(HalfExpand),
        };
        let first = number.nonzero_magnitude_start();
        let last = match (self.significant, self.fraction) {
            (Some((_, most)), _) => first.saturating_sub(most - 1),
            (None, Some((_, most))) => -most,
            // Two significant digits, or every digit before the point.
            (None, None) => first.saturating_sub(1).min(0),
        };
        let mut rounded = shifted(number.rounded_with_mode(last, mode), 0);
        let least = match (self.significant, self.fraction) {
            (Some((least, _)), _) => rounded.nonzero_magnitude_start().saturating_sub(least - 1),
            (None, fraction) => fraction.map_or(0, |(least, _)| -least),
        };
        if self.trailing_zero_display == "auto" || rounded.nonzero_magnitude_end() < 0 {
            rounded.pad_end(least.min(0));
        }
        rounded.pad_start(self.minimum_integer_digits);
        rounded
    }
}
