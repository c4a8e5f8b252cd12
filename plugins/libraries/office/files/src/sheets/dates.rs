//! Dates, times and durations as text. Excel keeps each as a count of days, which only the cell's
//! format tells from a number.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};

use super::Cell;

const DAY_MILLISECONDS: f64 = 86_400_000.0;

/// What a format shows a number as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shown {
    Number,
    Date,
    Duration,
}

impl Shown {
    pub(super) fn by_builtin(id: u32) -> Self {
        match id {
            46 | 79 => Self::Duration,
            // From 27, all but 45 and 47 are East Asian or Thai.
            14..=22 | 27..=36 | 45 | 47 | 50..=58 | 71..=81 => Self::Date,
            _ => Self::Number,
        }
    }

    pub(super) fn by_code(code: &str) -> Self {
        let code = code.to_ascii_lowercase();
        let mut rest = code.chars();
        while let Some(character) = rest.next() {
            match character {
                ';' => break,
                '\\' | '_' | '*' => _ = rest.next(),
                '"' => _ = rest.find(|next| *next == '"'),
                '[' => {
                    let inside: String = rest.by_ref().take_while(|next| *next != ']').collect();
                    if matches!(inside.as_str(), "h" | "hh" | "m" | "mm" | "s" | "ss") {
                        return Self::Duration;
                    }
                }
                // A letter after a digit is a unit, as in `0.0 m`.
                '0' | '#' | '?' => break,
                'y' | 'm' | 'd' | 'h' | 's' => return Self::Date,
                _ => {}
            }
        }
        Self::Number
    }

    /// A count of days that is beyond any calendar stays a number.
    pub(super) fn cell(self, days: f64, is_1904: bool) -> Cell {
        if self == Self::Number || !(-700_000.0..3_000_000.0).contains(&days) {
            return Cell::Number(days);
        }
        let elapsed = SignedDuration::from_millis((days * DAY_MILLISECONDS).round() as i64);
        if self == Self::Duration || (0.0..1.0).contains(&days) {
            return duration(elapsed);
        }
        let epoch = match is_1904 {
            true => date(1904, 1, 1),
            // Excel counts a 29 February in 1900, which had none.
            false if (1.0..60.0).contains(&days) => date(1899, 12, 31),
            false => date(1899, 12, 30),
        };
        epoch.at(0, 0, 0, 0).checked_add(elapsed).map_or(Cell::Number(days), moment)
    }
}

/// A date, time or duration that the file has in ISO 8601.
pub(super) fn from_iso(text: &str) -> Option<Cell> {
    let elapsed = || text.parse::<jiff::Span>()?.to_duration(date(2000, 1, 1));
    match text.trim_end_matches('Z').parse() {
        Ok(parsed) => Some(moment(parsed)),
        Err(_) => elapsed().ok().map(duration),
    }
}

fn moment(moment: DateTime) -> Cell {
    let is_date = moment.time() == Time::midnight();
    Cell::Text(if is_date { moment.date().to_string() } else { moment.to_string() })
}

/// The hours go past 24, as a sheet shows them.
fn duration(elapsed: SignedDuration) -> Cell {
    let sign = if elapsed.is_negative() { "-" } else { "" };
    let milliseconds = (elapsed.as_nanos().unsigned_abs() + 500_000) / 1_000_000;
    let (seconds, fraction) = ((milliseconds / 1000) as u64, milliseconds % 1000);
    let mut text =
        format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction > 0 {
        text += format!(".{fraction:03}").trim_end_matches('0');
    }
    Cell::Text(text)
}
