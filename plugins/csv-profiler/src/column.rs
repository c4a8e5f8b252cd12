//! What one column's cells come to.

use std::cmp::Reverse;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

const COMMONEST: usize = 3;

/// The narrowest type that every filled cell has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Empty,
    Boolean,
    Integer,
    Number,
    Text,
}

impl Kind {
    fn of(cell: &str) -> Self {
        if ["true", "false"].iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            Self::Boolean
        } else if cell.parse::<i64>().is_ok() {
            Self::Integer
        } else if cell.parse().is_ok_and(f64::is_finite) {
            Self::Number
        } else {
            Self::Text
        }
    }

    fn widened(self, other: Self) -> Self {
        match (self, other) {
            (Self::Empty, _) => other,
            _ if self == other => self,
            (Self::Integer | Self::Number, Self::Integer | Self::Number) => Self::Number,
            _ => Self::Text,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Column {
    name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub empty: usize,
    distinct: usize,
    /// Null unless the column is numeric, as are `max` and `mean`.
    min: Option<f64>,
    max: Option<f64>,
    pub mean: Option<f64>,
    /// Up to three values that repeat, each with its count.
    commonest: Vec<(String, usize)>,
}

pub struct Tally {
    name: String,
    empty: usize,
    counts: HashMap<String, usize>,
}

impl Tally {
    pub fn new(name: &str) -> Self {
        Self { name: name.trim().to_owned(), empty: 0, counts: HashMap::new() }
    }

    pub fn add(&mut self, cell: &str) {
        if cell.is_empty() {
            self.empty += 1;
        } else {
            *self.counts.entry(cell.to_owned()).or_default() += 1;
        }
    }
}

impl From<Tally> for Column {
    fn from(Tally { name, empty, counts }: Tally) -> Self {
        let mut counts = Vec::from_iter(counts);
        counts.sort_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
        let kind = counts.iter().map(|(cell, _)| Kind::of(cell)).fold(Kind::Empty, Kind::widened);
        let is_numeric = matches!(kind, Kind::Integer | Kind::Number);
        let numbers = || {
            let cells = counts.iter().filter(|_| is_numeric);
            cells.filter_map(|(cell, count)| Some((cell.parse::<f64>().ok()?, *count as f64)))
        };
        let filled: f64 = numbers().map(|(_, count)| count).sum();
        Self {
            name,
            kind,
            empty,
            distinct: counts.len(),
            min: numbers().map(|(value, _)| value).reduce(f64::min),
            max: numbers().map(|(value, _)| value).reduce(f64::max),
            mean: is_numeric
                .then(|| numbers().map(|(value, count)| value * count).sum::<f64>() / filled),
            commonest: counts
                .iter()
                .take(COMMONEST)
                .filter(|(_, count)| *count > 1)
                .cloned()
                .collect(),
        }
    }
}
