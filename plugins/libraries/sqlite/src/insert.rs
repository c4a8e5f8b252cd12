//! Many rows at once, into a table that is made for them if need be.

use std::collections::HashMap;

use library_kit::{Result, fail};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};
use serde::Deserialize;

use crate::value::Value;
use crate::{Target, failure, with};

/// A column's type, as a script states it.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stated {
    Integer,
    Real,
    Text,
}

type Types<'a> = HashMap<&'a str, Stated>;

/// What a value is. A column of each holds the values of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Empty,
    Integer,
    Real,
    Other,
    /// Digits with a zero or a plus in front, or more of them than a number keeps.
    Code,
}

/// A CSV file's numbers are text, which would sort and compare wrongly.
fn kind_of(value: ValueRef<'_>) -> Kind {
    let text = match value {
        ValueRef::Null | ValueRef::Text([]) => return Kind::Empty,
        ValueRef::Integer(_) => return Kind::Integer,
        ValueRef::Real(_) => return Kind::Real,
        ValueRef::Blob(_) => return Kind::Other,
        ValueRef::Text(text) => text.strip_prefix(b"-").unwrap_or(text),
    };
    let is_digits = |part: &[u8]| part.iter().all(u8::is_ascii_digit);
    match text {
        [b'0', _, ..] | [b'+', _, ..] if is_digits(&text[1..]) => Kind::Code,
        [_, ..] if is_digits(text) => [Kind::Integer, Kind::Code][usize::from(text.len() > 15)],
        [b'0', b'0'..=b'9', ..] => Kind::Other,
        [b'0'..=b'9' | b'.', ..] if number(value).is_some() => Kind::Real,
        _ => Kind::Other,
    }
}

fn number(value: ValueRef<'_>) -> Option<f64> {
    value.as_str().ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The type that a new column's values call for.
fn declared(name: &str, cells: &[ValueRef<'_>]) -> Result<&'static str> {
    let kinds = || cells.iter().map(|&cell| kind_of(cell)).filter(|&kind| kind != Kind::Empty);
    let is_text = |cell: &ValueRef<'_>| matches!(cell, ValueRef::Null | ValueRef::Text(_));
    let are_mostly_numbers =
        kinds().filter(|&kind| kind < Kind::Other).count() * 2 > kinds().count();
    Ok(match kinds().max().unwrap_or(Kind::Empty) {
        Kind::Empty => "",
        Kind::Integer => "INTEGER",
        Kind::Real => check_for_versions(name, cells).map(|()| "REAL")?,
        // The odd ones are then refused.
        Kind::Other if are_mostly_numbers => "REAL",
        Kind::Other | Kind::Code if cells.iter().all(is_text) => "TEXT",
        Kind::Other | Kind::Code => "",
    })
}

/// `1.1` and `1.10` may be two versions, and are one number.
fn check_for_versions(name: &str, cells: &[ValueRef<'_>]) -> Result<()> {
    let texts = cells.iter().filter_map(|cell| cell.as_str().ok());
    let mut spellings = HashMap::new();
    for text in
        texts.filter(|text| text.contains('.') && !text.trim_end_matches('0').ends_with('.'))
    {
        let other = *spellings.entry(text.trim_end_matches('0')).or_insert(text);
        if other != text {
            fail!(
                BadRequest,
                "sqlite.insert: `{name}` has both {other} and {text}. Say what it holds, with {{ types: {{ {name:?}: \"text\" }} }} or \"real\"."
            );
        }
    }
    Ok(())
}

/// Text among numbers would be greater than all of them, and add nothing to a sum.
fn check_numbers(name: &str, cells: &[ValueRef<'_>]) -> Result<()> {
    let Some(odd) = cells.iter().find(|&&cell| kind_of(cell) >= Kind::Other) else { return Ok(()) };
    fail!(
        BadRequest,
        "sqlite.insert: `{name}` is a column of numbers, and one value is {:.60?}. Make that a number or null; \
         or make the table with {{ types: {{ {name:?}: \"text\" }} }}.",
        odd.as_str().unwrap_or("bytes")
    )
}

/// `values` are those of each row in turn. If one row fails, none is added.
pub fn insert(
    (target, table, columns, values, types): (Target, &str, Vec<&str>, Vec<Value<'_>>, Types<'_>),
) -> Result<usize> {
    if let Some(unknown) = types.keys().find(|name| !columns.contains(name)) {
        fail!(BadRequest, "sqlite.insert: `types` names `{unknown}`, which no row has.");
    }
    let column = |index| values.iter().skip(index).step_by(columns.len()).map(|it| it.0).collect();
    let cells = (0..columns.len()).map(column).collect();
    with(target, |connection| add(connection, table, &columns, cells, &types))
}

fn add(
    connection: &mut Connection,
    table: &str,
    names: &[&str],
    mut columns: Vec<Vec<ValueRef<'_>>>,
    types: &Types<'_>,
) -> Result<usize> {
    let work = connection.savepoint().map_err(failure)?;
    if work.prepare(&format!("select 1 from {}", quoted(table))).is_err() {
        let declaration = |(name, cells): (&&str, &Vec<_>)| {
            let kind = match types.get(name) {
                Some(Stated::Integer) => "INTEGER",
                Some(Stated::Real) => "REAL",
                Some(Stated::Text) => "TEXT",
                None => declared(name, cells)?,
            };
            Ok(format!("{} {kind}", quoted(name)))
        };
        let all = names.iter().zip(&columns).map(declaration).collect::<Result<Vec<_>>>()?;
        let sql = format!("create table {} ({})", quoted(table), all.join(", "));
        work.execute_batch(&sql).map_err(failure)?;
    }
    for (name, cells) in names.iter().zip(&mut columns) {
        let kind =
            work.column_metadata(None, table, name).ok().and_then(|it| it.0?.into_string().ok());
        let kind = kind.unwrap_or_default().to_uppercase();
        if ["INT", "REAL", "NUM", "DEC", "FLOA", "DOUB"].iter().any(|part| kind.contains(part)) {
            if !types.contains_key(name) {
                check_numbers(name, cells)?;
            }
            let empty = cells.iter_mut().filter(|cell| **cell == ValueRef::Text(b""));
            empty.for_each(|cell| *cell = ValueRef::Null);
        }
    }
    let (names, marks): (Vec<_>, Vec<_>) = names.iter().map(|name| (quoted(name), "?")).unzip();
    let sql = format!(
        "insert into {} ({}) values ({})",
        quoted(table),
        names.join(", "),
        marks.join(", ")
    );
    let mut statement = work.prepare(&sql).map_err(failure)?;
    let add_row = |row| statement.execute(params_from_iter(columns.iter().map(|cells| cells[row])));
    let count = (0..columns[0].len()).map(add_row).sum::<Result<_, _>>().map_err(failure)?;
    drop(statement);
    work.commit().map(|()| count).map_err(failure)
}
