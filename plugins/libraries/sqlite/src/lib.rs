//! The library that holds SQLite databases in memory.

mod insert;
mod log;
mod system;
mod value;

use std::borrow::Cow;

use indexmap::IndexMap;
use library_kit::{Failure, Open, Packed, Result, answer_room, error, fail, library, size};
use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Connection, ErrorCode, MAIN_DB, Statement};
use serde::{Deserialize, Serialize};

use crate::value::{Value, pack};

library! {
    "sqlite.open" => open,
    "sqlite.query" => query,
    "sqlite.run" => run,
    "sqlite.insert" => insert::insert,
    "sqlite.export" => export,
    "sqlite.close" => close,
}

thread_local!(static OPEN: Open<Connection> = const { Open::new("database") });

/// A database's id, and the time in milliseconds, which this guest cannot learn for itself.
type Target = (u32, i64);

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a parameter must be null, a boolean, a number, text, bytes or a Date"
)]
enum Parameters<'a> {
    InOrder(#[serde(borrow)] Vec<Value<'a>>),
    Named(#[serde(borrow)] IndexMap<&'a str, Value<'a>>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Changed {
    changes: u64,
    last_insert_rowid: i64,
}

fn with<T>((id, now): Target, body: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    system::set_time(now);
    OPEN.with(|open| open.with(id, body))
}

fn failure(cause: rusqlite::Error) -> Failure {
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => error!(
            InvalidDocument,
            "The database cannot be read: {cause}. Check that it is a whole SQLite file, and is not encrypted."
        ),
        Some(ErrorCode::OutOfMemory | ErrorCode::TooBig) => {
            error!(TooLarge, "SQLite says: {cause}. Ask for less at a time.")
        }
        _ => error!(BadRequest, "SQLite says: {cause}"),
    }
}

fn open((id, bytes, log, seed): (u32, &[u8], &[u8], u64)) -> Result<()> {
    system::seed(seed);
    let mut connection = Connection::open_in_memory().map_err(failure)?;
    // Or a misspelt "column" would be taken for text.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false).map_err(failure)?;
    let mut bytes = Cow::from(bytes);
    if !log.is_empty() {
        log::apply(log, bytes.to_mut());
    }
    if !bytes.is_empty() {
        // These two bytes say that there is a write-ahead log, which a database in memory cannot have.
        let (header, rest) = bytes.split_at(bytes.len().min(20));
        let mut header = header.to_vec();
        header.iter_mut().skip(18).for_each(|version| *version = (*version).min(1));
        let whole = std::io::Read::chain(&header[..], rest);
        connection.deserialize_read_exact(MAIN_DB, whole, bytes.len(), false).map_err(failure)?;
        connection.execute_batch("select count(*) from sqlite_schema").map_err(failure)?;
    }
    OPEN.with(|open| open.insert(id, connection));
    Ok(())
}

fn bind(statement: &mut Statement<'_>, parameters: &Parameters<'_>) -> Result<()> {
    let count = statement.parameter_count();
    for index in 1..=count {
        let value = match (parameters, statement.parameter_name(index)) {
            (Parameters::InOrder(all), _) if all.len() == count => &all[index - 1],
            (Parameters::InOrder(all), _) => {
                fail!(
                    BadRequest,
                    "The statement has {count} parameters, and was given {}.",
                    all.len()
                )
            }
            (Parameters::Named(all), name) => {
                let name = name.unwrap_or("?");
                let given = all.get(name).or_else(|| all.get(&name[1..]));
                given
                    .ok_or_else(|| error!(BadRequest, "The parameter {name} was given no value."))?
            }
        };
        statement.raw_bind_parameter(index, value.0).map_err(failure)?;
    }
    Ok(())
}

/// Runs each statement, and gives the rows of the last that has columns.
fn execute(connection: &Connection, sql: &str, parameters: &Parameters<'_>) -> Result<Packed> {
    let (mut statements, mut packed) = (Batch::new(connection, sql), Packed::default());
    packed.array();
    while let Some(mut statement) = statements.next().map_err(failure)? {
        bind(&mut statement, parameters)?;
        let names: Vec<String> = statement.column_names().map(Into::into).collect();
        let mut rows = statement.raw_query();
        if names.is_empty() {
            rows.next().map_err(failure)?;
            continue;
        }
        packed = Packed::default();
        packed.table(&names, |packed| {
            // A row of small values takes far more as an object than it does here.
            let (row_bytes, mut taken) = (48 + 16 * names.len(), 0);
            while let Some(row) = rows.next().map_err(failure)? {
                (0..names.len()).for_each(|column| pack(row.get_ref_unwrap(column), packed));
                taken += row_bytes;
                if !packed.has_room() || packed.size() + taken > answer_room() {
                    let most = size(answer_room());
                    fail!(
                        TooLarge,
                        "The query's rows take over {most}. Add a LIMIT, or sum them up in SQL."
                    );
                }
            }
            Ok(())
        })?;
    }
    Ok(packed)
}

fn query((target, sql, parameters): (Target, &str, Parameters<'_>)) -> Result<Packed> {
    with(target, |connection| execute(connection, sql, &parameters))
}

fn run((target, sql, parameters): (Target, &str, Parameters<'_>)) -> Result<Changed> {
    with(target, |connection| {
        let before = connection.total_changes();
        execute(connection, sql, &parameters)?;
        let changes = connection.total_changes() - before;
        Ok(Changed { changes, last_insert_rowid: connection.last_insert_rowid() })
    })
}

fn export((target,): (Target,)) -> Result<Packed> {
    with(target, |connection| {
        if !connection.is_autocommit() {
            fail!(BadRequest, "A transaction is open. Run COMMIT or ROLLBACK before export.");
        }
        let mut packed = Packed::default();
        packed.bytes(&connection.serialize(MAIN_DB).map_err(failure)?);
        Ok(packed)
    })
}

fn close((id,): (u32,)) -> Result<()> {
    OPEN.with(|open| open.close(id));
    Ok(())
}
