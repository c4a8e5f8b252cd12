//! Reading and writing one tenant's records, within one transaction.

use std::cell::RefCell;
use std::collections::BTreeMap;

use turnbox_gate::{Limits, Result, clipped, error};

use super::{Id, Ledger, Record};
use crate::store::sql::{Json, Params, Sql};

#[derive(derive_more::Deref)]
pub(super) struct Transaction<'a> {
    pub ledger: &'a Ledger,
    pub limits: &'a Limits,
    #[deref]
    pub sql: Sql<'a>,
    /// The agents whose wakes it has changed, each with how many more are pending.
    pub touched: RefCell<BTreeMap<String, i64>>,
}

impl Transaction<'_> {
    /// `filter` is what follows `WHERE`, here and below. It is never a caller's text.
    pub fn all<R: Record>(&self, filter: &str, values: impl Params) -> Result<Vec<R>> {
        let rows =
            self.rows(&format!("SELECT id, body FROM {} WHERE {filter}", R::TABLE), values)?;
        let with_id = |(number, Json(mut record)): (i64, Json<R>)| {
            *record.id() = Id::new(number);
            record
        };
        Ok(rows.into_iter().map(with_id).collect())
    }

    pub fn first<R: Record>(&self, filter: &str, values: impl Params) -> Result<Option<R>> {
        Ok(self.all(&format!("{filter} LIMIT 1"), values)?.pop())
    }

    pub fn count<R: Record>(&self, filter: &str, values: impl Params) -> Result<u32> {
        let sql = format!("SELECT count(*) FROM {} WHERE {filter}", R::TABLE);
        self.row(&sql, values).map(Option::unwrap_or_default)
    }

    pub fn remove<R: Record>(&self, filter: &str, values: impl Params) -> Result<()> {
        let sql =
            format!("DELETE FROM main.{} AS old WHERE tenant = tenant() AND ({filter})", R::TABLE);
        self.run_ahead(&sql, values)
    }

    pub fn get<R: Record>(&self, id: Id<R>) -> Result<R> {
        self.named(&id.to_string())
    }

    /// Finds a record by an id that a caller gave.
    pub fn named<R: Record>(&self, id: &str) -> Result<R> {
        let found = Id::<R>::parse(id).map(|id| self.first("id = ?", [id.number()])).transpose()?;
        found.flatten().ok_or_else(|| {
            let (kind, id) = (R::KIND, clipped(id, 80));
            error!(
                NotFound,
                "There is no {kind} `{id}`. Use an id like `{kind}-1` from an earlier result."
            )
        })
    }

    /// Replaces a record that this transaction has read, or adds a new one, to which the database gives an id.
    pub fn save<R: Record>(&self, record: &mut R) -> Result<Id<R>> {
        let body = serde_json::to_string(record).map_err(|cause| error!(Internal, "{cause}."))?;
        let table = R::TABLE;
        match record.id().number() {
            0 => {
                let add = format!(
                    "INSERT INTO main.{table} (tenant, id, body)
                     VALUES (tenant(), coalesce((SELECT max(id) + 1 FROM {table}), 1), ?) RETURNING id"
                );
                *record.id() = Id::new(self.number(&add, [Json(body)])?);
            }
            number => {
                let update =
                    format!("UPDATE main.{table} SET body = ? WHERE tenant = tenant() AND id = ?");
                self.run_ahead(&update, (Json(body), number))?;
            }
        }
        record.woken().iter().for_each(|agent| self.count_pending(agent, 0));
        Ok(*record.id())
    }
}
