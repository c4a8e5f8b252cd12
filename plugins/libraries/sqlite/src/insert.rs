//! Many rows at once, into a table that is made for them if need be.

use library_kit::Result;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};

use crate::value::Value;
use crate::{Target, failure, with};

/// A column's type. Each holds the values of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Unknown,
    Integer,
    Real,
    Text,
    Blob,
}

/// A CSV file's numbers are text, which would sort and compare wrongly. One with a zero or a plus
/// in front, or with more digits than a number keeps, is a code.
fn kind_of(Value(value): &Value<'_>) -> Kind {
    let text = match value {
        ValueRef::Null | ValueRef::Text([]) => return Kind::Unknown,
        ValueRef::Integer(_) => return Kind::Integer,
        ValueRef::Real(_) => return Kind::Real,
        ValueRef::Blob(_) => return Kind::Blob,
        ValueRef::Text(text) => text.strip_prefix(b"-").unwrap_or(text),
    };
    let is_digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let mut parts = text.splitn(2, |&byte| byte == b'.');
    match (parts.next().unwrap_or_default(), parts.next()) {
        ([b'0', _, ..], _) => Kind::Text,
        (whole, None) if is_digits(whole) && whole.len() <= 15 => Kind::Integer,
        (whole, Some(fraction)) if is_digits(whole) && is_digits(fraction) => Kind::Real,
        _ => Kind::Text,
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `values` are those of each row in turn. If one row fails, none is added.
pub fn insert(
    (target, table, columns, values): (Target, &str, Vec<&str>, Vec<Value<'_>>),
) -> Result<usize> {
    with(target, |connection| add(connection, table, &columns, values).map_err(failure))
}

fn add(
    connection: &mut Connection,
    table: &str,
    columns: &[&str],
    mut values: Vec<Value<'_>>,
) -> rusqlite::Result<usize> {
    let (width, mut declarations) = (columns.len(), Vec::new());
    for (index, name) in columns.iter().enumerate() {
        let kind = values.iter().skip(index).step_by(width).map(kind_of).max();
        let declared = match kind.unwrap_or(Kind::Unknown) {
            Kind::Integer => "INTEGER",
            Kind::Real => "REAL",
            Kind::Text => "TEXT",
            Kind::Unknown | Kind::Blob => "",
        };
        declarations.push(format!("{} {declared}", quoted(name)));
    }
    let work = connection.savepoint()?;
    let (names, marks): (Vec<_>, Vec<_>) = columns.iter().map(|name| (quoted(name), "?")).unzip();
    work.execute_batch(&format!(
        "create table if not exists {} ({})",
        quoted(table),
        declarations.join(", ")
    ))?;

    // An empty cell among numbers is no number: as text, it would be greater than all of them.
    for (index, name) in columns.iter().enumerate() {
        let declared =
            work.column_metadata(None, table, name).ok().and_then(|it| it.0?.into_string().ok());
        let declared = declared.unwrap_or_default().to_uppercase();
        if ["INT", "REAL", "NUM", "DEC", "FLOA", "DOUB"].iter().any(|part| declared.contains(part))
        {
            let cells = values.iter_mut().skip(index).step_by(width);
            cells
                .filter(|cell| cell.0 == ValueRef::Text(b""))
                .for_each(|cell| cell.0 = ValueRef::Null);
        }
    }
    let sql = format!(
        "insert into {} ({}) values ({})",
        quoted(table),
        names.join(", "),
        marks.join(", ")
    );
    let mut statement = work.prepare(&sql)?;
    let count = values
        .chunks(width)
        .map(|row| statement.execute(params_from_iter(row.iter().map(|it| it.0))))
        .sum::<Result<_, _>>()?;
    drop(statement);
    work.commit().map(|()| count)
}
