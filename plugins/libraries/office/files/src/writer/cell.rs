//! A cell to write, and its XML.

use std::fmt::{self, Write};

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

use super::formula;
use super::styles::{ALL_DIGITS, BOLD, DATE, DATE_AND_TIME, PLAIN, Style, WRAPPED};
use crate::Result;
use crate::address::Address;

const MAX_CHARACTERS: usize = 32_767;
const DAY_MILLISECONDS: f64 = 86_400_000.0;
const DAYS_TO_1970: f64 = 25_569.0;
/// From 1900-03-01 to 9999-12-31. Excel and LibreOffice disagree about earlier days.
const DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;

/// A cell to write. It deserializes from null, a boolean, a number, a string, `{date}` or `{formula}`.
#[derive(Clone, Debug, PartialEq)]
pub enum NewCell {
    /// No value.
    Empty,
    /// TRUE or FALSE.
    Bool(bool),
    /// A number, which must be finite.
    Number(f64),
    /// Text, which never becomes a formula or a link.
    Text(String),
    /// Milliseconds since 1970, shown as that time in UTC.
    Date(f64),
    /// A formula in English, with or without its `=`. It is calculated when the file is opened.
    Formula(String),
}

impl NewCell {
    /// About how many characters it shows on a line.
    pub(super) fn width(&self) -> usize {
        let width = |line: &str| line.chars().map(|it| 1 + usize::from(it >= '\u{2E80}')).sum();
        match self {
            Self::Empty | Self::Bool(_) => 0,
            Self::Number(number) if number.fract() == 0.0 => {
                number.abs().log10().min(15.0) as usize + 2
            }
            Self::Number(_) | Self::Formula(_) => 11,
            Self::Text(text) => text.lines().map(width).max().unwrap_or(0),
            Self::Date(time) if time % DAY_MILLISECONDS == 0.0 => 10,
            Self::Date(_) => 19,
        }
    }

    /// `chosen` is its column's number format, or the header's bold.
    fn style(&self, chosen: Option<Style>) -> Style {
        match (self, chosen) {
            (Self::Text(text), _) if chosen != Some(BOLD) && text.contains('\n') => WRAPPED,
            (Self::Date(time), None | Some(BOLD)) if time % DAY_MILLISECONDS == 0.0 => DATE,
            (Self::Date(_), None | Some(BOLD)) => DATE_AND_TIME,
            (_, Some(chosen)) => chosen,
            // Excel's general format would show a long whole number with an exponent.
            (Self::Number(it), _) if (1e11..1e15).contains(&it.abs()) && it.fract() == 0.0 => {
                ALL_DIGITS
            }
            _ => PLAIN,
        }
    }

    pub(super) fn write(&self, at: Address, chosen: Option<Style>, xml: &mut String) -> Result<()> {
        let style = match self.style(chosen) {
            PLAIN => String::new(),
            index => format!(r#" s="{index}""#),
        };
        let _ = match self {
            Self::Empty => Ok(()),
            Self::Bool(value) => {
                write!(xml, r#"<c r="{at}" t="b"><v>{}</v></c>"#, u8::from(*value))
            }
            Self::Number(number) if !number.is_finite() => {
                return Err("a number must be finite. Write null or text in its place.".to_owned());
            }
            Self::Number(number) if *number != 0.0 && !(1e-9..1e15).contains(&number.abs()) => {
                write!(xml, r#"<c r="{at}"{style}><v>{number:E}</v></c>"#)
            }
            Self::Number(number) => {
                write!(xml, r#"<c r="{at}"{style}><v>{number}</v></c>"#)
            }
            Self::Date(time) => {
                let days = time / DAY_MILLISECONDS + DAYS_TO_1970;
                if !DAYS.contains(&days) {
                    return Err("a date must be valid, and from 1900-03-01 to 9999-12-31. \
                                Write text in its place."
                        .to_owned());
                }
                write!(xml, r#"<c r="{at}"{style}><v>{days}</v></c>"#)
            }
            Self::Text(text) => {
                if text.len() > MAX_CHARACTERS && text.encode_utf16().count() > MAX_CHARACTERS {
                    return Err(format!(
                        "the text has {} characters, and the limit is {MAX_CHARACTERS}. \
                         Shorten it, or split it over several cells.",
                        text.encode_utf16().count()
                    ));
                }
                let space = if text.trim() == text && !text.contains('\n') {
                    ""
                } else {
                    r#" xml:space="preserve""#
                };
                let _ = write!(xml, r#"<c r="{at}"{style} t="inlineStr"><is><t{space}>"#);
                escape(text, xml);
                xml.write_str("</t></is></c>")
            }
            // With no value beside it, nothing can show a stale one.
            Self::Formula(text) => {
                let _ = write!(xml, r#"<c r="{at}"{style}><f>"#);
                escape(&formula::stored(text)?, xml);
                xml.write_str("</f></c>")
            }
        };
        Ok(())
    }
}

fn escape(text: &str, xml: &mut String) {
    let looks_escaped = |rest: &[u8]| matches!(rest, [b'_', b'x', a, b, c, d, ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit));
    for (index, character) in text.char_indices() {
        match character {
            '&' => *xml += "&amp;",
            '<' => *xml += "&lt;",
            '>' => *xml += "&gt;",
            '\r' => *xml += "&#13;",
            '\t' | '\n' => xml.push(character),
            '_' if looks_escaped(&text.as_bytes()[index..]) => *xml += "_x005F_",
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => _ = write!(xml, "_x{:04X}_", character as u32),
            _ => xml.push(character),
        }
    }
}

/// Serde's untagged enums are slow, and their errors do not say what was expected.
impl<'de> Deserialize<'de> for NewCell {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyCell)
    }
}

struct AnyCell;

impl<'de> Visitor<'de> for AnyCell {
    type Value = NewCell;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a cell: null, a boolean, a number, a string, {date} or {formula}")
    }

    fn visit_unit<E>(self) -> Result<NewCell, E> {
        Ok(NewCell::Empty)
    }

    fn visit_bool<E>(self, value: bool) -> Result<NewCell, E> {
        Ok(NewCell::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<NewCell, E> {
        Ok(NewCell::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<NewCell, E> {
        Ok(NewCell::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<NewCell, E> {
        Ok(NewCell::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<NewCell, E> {
        Ok(NewCell::Text(text.to_owned()))
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<NewCell, M::Error> {
        let other = || Error::invalid_type(serde::de::Unexpected::Other("another object"), &self);
        let cell = match map.next_key::<String>()?.as_deref() {
            Some("date") => NewCell::Date(map.next_value()?),
            Some("formula") => NewCell::Formula(map.next_value()?),
            _ => return Err(other()),
        };
        if map.next_key::<IgnoredAny>()?.is_some() { Err(other()) } else { Ok(cell) }
    }
}
