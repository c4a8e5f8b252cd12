//! A service whose customers' agents send it scripts. A script can call the service's API for its own
//! customer, and can do nothing else.
//!
//! Start it with `cargo run --example service 127.0.0.1:3000`, and then:
//!
//! ```sh
//! curl 127.0.0.1:3000/prompt -H 'authorization: Bearer ada-key'
//! curl 127.0.0.1:3000/run -H 'authorization: Bearer ada-key' -H 'content-type: application/json' \
//!   -d '{"code": "import { tools } from \"@arg/sdk\"; return tools.list_orders()"}'
//! ```

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::{get, post};
use axum::{Json, Router};
use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnbox::{
    Action, ApprovalRequest, Approver, Context, Decision, Effect, Error, ErrorCode, Grant, Host,
    Outcome, Script, Turn,
};

#[derive(Clone, Copy)]
struct Customer {
    email: &'static str,
    api_key: &'static str,
    calls_per_run: u32,
}

/// Yours would be in your database, with their keys hashed.
const CUSTOMERS: [Customer; 2] = [
    Customer { email: "ada@example.com", api_key: "ada-key", calls_per_run: 100 },
    Customer { email: "bob@example.com", api_key: "bob-key", calls_per_run: 5 },
];

const SCHEMA: &str = "
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, item TEXT, cents INTEGER);
    INSERT INTO orders VALUES
        (1, 'ada@example.com', 'Lamp', 4000),
        (2, 'ada@example.com', 'Desk', 25000),
        (3, 'bob@example.com', 'Chair', 9000);";

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u32,
    item: String,
    /// What was paid, less any refunds.
    cents: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Refund {
    order_id: u32,
    #[schemars(range(min = 1))]
    cents: u32,
}

#[derive(Clone)]
struct Database(Arc<Mutex<Connection>>);

impl Database {
    /// An Action must not block its thread. `query` is given the customer from the call's context,
    /// which no script can choose.
    async fn run<T: Send + 'static>(
        self,
        call: Context,
        query: impl FnOnce(&Connection, Option<&str>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let work =
            move || query(&self.0.lock().unwrap_or_else(PoisonError::into_inner), call.tenant());
        let result = tokio::task::spawn_blocking(work).await.ok().and_then(Result::ok);
        result.ok_or(Error::new(ErrorCode::Unavailable, "The database failed. Try again later."))
    }
}

fn list_orders(database: Database) -> Action {
    let list = move |(), call| {
        database.clone().run(call, |sql, customer| {
            sql.prepare("SELECT id, item, cents FROM orders WHERE customer = ? ORDER BY id")?
                .query_map([customer], |row| {
                    Ok(Order { id: row.get(0)?, item: row.get(1)?, cents: row.get(2)? })
                })?
                .collect::<Result<Vec<_>, _>>()
        })
    };
    Action::with_context("list_orders", "Lists your orders.", list).effect(Effect::Read)
}

fn refund(database: Database) -> Action {
    let refund = move |Refund { order_id, cents }, call| {
        let updating = database.clone().run(call, move |sql, customer| {
            let update = "UPDATE orders SET cents = cents - ?3 WHERE customer = ?1 AND id = ?2 AND cents >= ?3";
            sql.execute(update, params![customer, order_id, cents])
        });
        async move {
            match updating.await? {
                0 => Err(Error::new(
                    ErrorCode::NotFound,
                    "You have no such order with that much paid.",
                )),
                _ => Ok(()),
            }
        }
    };
    Action::with_context("refund", "Refunds some or all of an order.", refund)
}

/// It could as well ask a person, and wait. Its input has been held to the Action's schema.
struct Finance;

impl Approver for Finance {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        match request.input["cents"].as_u64() {
            Some(..=5000) => Decision::Once,
            _ => Decision::NoBecause("Refunds over $50 go through support.".into()),
        }
    }
}

#[derive(Clone)]
struct Service {
    host: Host,
    grant: Grant,
}

impl Service {
    /// A turn costs microseconds, so each request has its own.
    async fn turn(&self, headers: &HeaderMap) -> Result<Turn, StatusCode> {
        let key = headers
            .get(header::AUTHORIZATION)
            .and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        let customer = CUSTOMERS.into_iter().find(|customer| Some(customer.api_key) == key);
        let customer = customer.ok_or(StatusCode::UNAUTHORIZED)?;
        let turn = Turn::builder(self.grant.clone()).limits(move |limits| {
            limits.max_calls = customer.calls_per_run;
            limits.deadline = Some(Duration::from_secs(10));
        });
        let turn = self.host.tenant(customer.email).start_turn(turn).await;
        turn.or(Err(StatusCode::INTERNAL_SERVER_ERROR))
    }
}

/// What to tell a model.
async fn prompt(
    State(service): State<Service>,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    let turn = service.turn(&headers).await?;
    Ok(Json(json!({ "tools": turn.tools(), "types": turn.types() })))
}

async fn run(
    State(service): State<Service>,
    headers: HeaderMap,
    Json(script): Json<Script>,
) -> Result<Json<Outcome>, StatusCode> {
    Ok(Json(service.turn(&headers).await?.run_code(script).await))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(SCHEMA)?;
    let database = Database(Arc::new(connection.into()));

    let host = Host::builder().action(list_orders(database.clone())).action(refund(database));
    let host = host.approver(Finance).build()?;
    host.warm_up().await;
    let grant =
        Grant::nothing().allow("action(list_orders)".parse()?).ask("action(refund)".parse()?);

    let routes = Router::new().route("/prompt", get(prompt)).route("/run", post(run));
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:0".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("Listening on {}", listener.local_addr()?);
    Ok(axum::serve(listener, routes.with_state(Service { host, grant })).await?)
}
