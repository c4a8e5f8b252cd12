//! Copying what a state folder has of the store into an empty database.

use std::fs;

use turnbox_core::store::{Folders, lock};
use turnbox_gate::{Result, Tenant, fail};

use crate::store::backend::{Backend, Purpose};
use crate::store::ledger::approval_folders;
use crate::store::local::Local;
use crate::store::sql::{Sql, Value};
use crate::store::{AgentSettings, Copied, Documents, Ledger, SETTINGS_FOLDER, TOKENS_FOLDER};

use super::connection::Session;

const RECORD: &str = "tenant, id, body";
const LEDGER: [(&str, &str); 10] = [
    ("main.accounts", RECORD),
    ("main.chats", RECORD),
    ("main.posts", RECORD),
    ("main.wakes", RECORD),
    ("main.tasks", RECORD),
    ("main.checklists", RECORD),
    ("main.worktrees", RECORD),
    ("main.locks", RECORD),
    ("main.queues", "tenant, agent, pending, due"),
    ("main.stored", "tenant, agent, workspace, plugin, key, bytes, expires_ms, value"),
];
const RUNS: [(&str, &str); 5] = [
    ("runs", "seq, id, agent, status, host, expires_ms, summary, state, details, tenant"),
    ("parts", "run, entries"),
    ("answers", "sha256, data"),
    ("uses", "run, sha256"),
    ("approvals", "id, key, run, number, status, is_used, reason, expires_ms, request, tenant"),
];
/// These have small rows, and no `rowid` to read them by.
const READ_WHOLE: [&str; 2] = ["main.queues", "uses"];

/// SQLite does not say which text is JSON, nor what a NULL is of.
fn typed((column, value): (&str, Value)) -> Value {
    match (column, value) {
        ("body" | "summary" | "details" | "request", Value::Text(Some(json))) => Value::Json(json),
        ("due" | "expires_ms", Value::Text(None)) => Value::Integer(None),
        ("state", Value::Text(None)) => Value::Blob(None),
        (_, value) => value,
    }
}

fn copy_table(from: Sql<'_>, to: Sql<'_>, table: &str, columns: &str) -> Result<usize> {
    let marks = vec!["?"; columns.split(", ").count()].join(", ");
    let insert = format!("INSERT INTO {table} ({columns}) VALUES ({marks})");
    let page = match READ_WHOLE.contains(&table) {
        true => format!("SELECT {columns}, 1 FROM {table} WHERE ? = 0"),
        false => {
            format!("SELECT {columns}, rowid FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 32")
        }
    };
    let (mut last, mut count) = (Value::Integer(Some(0)), 0);
    loop {
        let rows = from.query(&page, std::slice::from_ref(&last))?;
        if rows.is_empty() {
            return Ok(count);
        }
        for mut row in rows {
            last = row.pop().unwrap_or(last);
            count +=
                to.execute(&insert, &columns.split(", ").zip(row).map(typed).collect::<Vec<_>>())?;
        }
    }
}

fn copy_documents(from: &Folders, to: &dyn Documents) -> Result<usize> {
    let tenants = fs::read_dir(from.approvals().join("tenants")).into_iter().flatten().flatten();
    let tenants =
        tenants.filter_map(|entry| entry.file_name().into_string().ok()).chain([String::new()]);
    let approvals = tenants.flat_map(|key| approval_folders(&key));
    let mut count = 0;
    for folder in approvals.chain([SETTINGS_FOLDER, TOKENS_FOLDER].map(Into::into)) {
        for (name, json) in from.list(&folder)? {
            to.write(&folder, &name, &String::from_utf8_lossy(&json))?;
            count += 1;
        }
    }
    Ok(count)
}

/// What a host wrote after the copy would be left behind.
fn check_unused(folders: &Folders) -> Result<()> {
    let store = folders.store();
    let names = fs::read_dir(store.join("locks")).into_iter().flatten().flatten();
    let mut names = names.filter_map(|entry| entry.file_name().into_string().ok());
    let is_of_a_host =
        |name: &str| [".host", ".delivering", ".at-work"].iter().any(|it| name.ends_with(it));
    if names.any(|name| is_of_a_host(&name) && lock::exclusive_if_free(&store, &name).is_none()) {
        fail!(
            Busy,
            "A turnbox is at work on {}, so nothing was copied. Stop it first.",
            folders.home().display()
        );
    }
    Ok(())
}

pub(super) fn copy(ledger: &Ledger, folders: &Folders, session: &Session<'_>) -> Result<Copied> {
    let (to, mut copied) = (Sql::on(session), Copied::new());
    check_unused(folders)?;
    for table in LEDGER.iter().chain(&RUNS).map(|(table, _)| *table).chain(["documents"]) {
        if to.row::<bool>(&format!("SELECT true FROM {table} LIMIT 1"), ())?.is_some() {
            fail!(
                Conflict,
                "That database is in use already, so nothing was copied. Copy to an empty one."
            );
        }
    }
    session.batch("SET LOCAL idle_in_transaction_session_timeout = 0")?;
    let source: Box<dyn Backend> = Box::new(Local::new(folders.clone(), Default::default()));
    for (purpose, tables) in [(Purpose::ReadLedger, &LEDGER[..]), (Purpose::ReadRuns, &RUNS)] {
        source.with(purpose, &Tenant::default(), |from| {
            tables.iter().try_for_each(|(table, columns)| {
                let count = copy_table(Sql::on(from), to, table, columns)?;
                copied.insert(table.trim_start_matches("main."), count);
                Ok(())
            })
        })?;
    }
    copied.insert("documents", copy_documents(folders, session)?);
    // Their files stay in this state folder.
    let (own, agents) = (
        ledger.folder_id()?,
        "SELECT tenant, agent FROM main.accounts UNION SELECT tenant, agent FROM runs",
    );
    let named = to.rows::<(String, String)>(agents, ())?;
    let keys = named.iter().map(|(tenant, agent)| Tenant::key_within(tenant, agent).into_owned());
    let with_folders = fs::read_dir(folders.home().join("agents")).into_iter().flatten().flatten();
    let with_folders = with_folders.filter_map(|entry| entry.file_name().into_string().ok());
    for key in
        keys.chain(with_folders).chain(session.list(SETTINGS_FOLDER)?.into_iter().map(|it| it.0))
    {
        AgentSettings::change(session, &key, |it| Ok(it.state_folder.replace(own.to_owned())))?;
    }
    Ok(copied)
}
