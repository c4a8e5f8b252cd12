//! What a client can ask of a host.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;
use turnbox_gate::{Result, clipped, fail};

use super::callbacks::{ClientApprover, Declaration};
use super::peer::Peer;
use super::wire::{Id, overlaid, parse};
use super::{Fields, Granting, cancelled};
use crate::schema::to_json;
use crate::{Event, Host, Limits, Listing, Outcome, PendingApproval, Script, Turn};

/// A client that never ends its turns is told so, long before memory runs out.
const MAX_OPEN_TURNS: usize = 100_000;
const MAX_LISTED_APPROVALS: u32 = 1000;

/// Gives a result as JSON.
type Work = BoxFuture<'static, Result<String>>;

pub(super) struct Session {
    host: Host,
    granting: Granting,
    peer: Arc<Peer>,
    /// Each with what cancels its requests.
    turns: Mutex<HashMap<String, (Arc<Turn>, CancellationToken)>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Start {
    grant: Fields,
    tenant: Option<String>,
    actions: Vec<Declaration>,
    limits: Fields,
    /// Whether the client answers `approve`.
    approver: bool,
}

/// Declares the parameters of a method of a turn.
macro_rules! of_a_turn {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty),* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name {
            turn_id: String,
            $($(#[$attribute])* $field: $kind),*
        }
    };
}

of_a_turn!(RunCode {
    script: Script,
    #[serde(default)]
    logs: bool
});
of_a_turn!(Resume { run_id: String });
of_a_turn!(Call { tool: String, input: Option<Box<RawValue>> });
of_a_turn!(Tools {
    #[serde(default)]
    common: bool
});
of_a_turn!(Types {
    #[serde(default)]
    only_actions: bool
});
of_a_turn!(End {});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    tenant: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Approve {
    tenant: Option<String>,
    approval_id: String,
    #[serde(default)]
    always: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Deny {
    tenant: Option<String>,
    approval_id: String,
    reason: Option<String>,
}

fn work<T: Serialize>(result: impl Future<Output = Result<T>> + Send + 'static) -> Work {
    result.map(|result| to_json(&result?)).boxed()
}

impl Session {
    pub fn new(host: Host, granting: Granting, peer: Arc<Peer>) -> Self {
        Self { host, granting, peer, turns: Mutex::default() }
    }

    /// Finds its turn now, so that requests meet a turn's end in the order in which they were sent.
    pub fn begin(self: Arc<Self>, id: &Id, method: &str, params: &str) -> Result<Work> {
        Ok(match method {
            "turn.start" => work(self.start(parse(params)?)),
            "turn.run_code" => {
                let RunCode { turn_id, script, logs } = parse(params)?;
                let listener = logs.then(|| (self.peer.clone(), id.clone()));
                self.in_turn(&turn_id, |turn| run_code(turn, script, listener).map(Ok))?
            }
            "turn.resume" => {
                let Resume { turn_id, run_id } = parse(params)?;
                self.in_turn(&turn_id, |turn| async move { Ok(turn.resume(&run_id).await) })?
            }
            "turn.call" => {
                let Call { turn_id, tool, input } = parse(params)?;
                let input = input.map_or("{}".into(), Box::<str>::from).into();
                self.in_turn(
                    &turn_id,
                    |turn| async move { turn.call_with(&tool, input, None).await },
                )?
            }
            "turn.tools" => {
                let Tools { turn_id, common } = parse(params)?;
                self.in_turn(&turn_id, |turn| async move {
                    Ok(if common { turn.tools_up_to(Listing::Common) } else { turn.tools() })
                })?
            }
            "turn.types" => {
                let Types { turn_id, only_actions } = parse(params)?;
                self.in_turn(&turn_id, |turn| async move {
                    Ok(if only_actions { turn.action_types() } else { turn.types() })
                })?
            }
            "turn.end" => {
                let End { turn_id } = parse(params)?;
                let open = self.turns.lock().remove(&turn_id);
                work(async move {
                    if let Some((turn, ending)) = open {
                        ending.cancel();
                        turn.close().await;
                    }
                    Ok(())
                })
            }
            "approvals.list" => {
                let host = self.of(parse::<List>(params)?.tenant);
                let shown = |PendingApproval { id, run_id, asked, expires, request, .. }| json!({ "id": id, "run_id": run_id, "asked": asked, "expires": expires, "request": request });
                work(async move {
                    Ok(host
                        .approvals(MAX_LISTED_APPROVALS)
                        .await?
                        .into_iter()
                        .map(shown)
                        .collect::<Vec<_>>())
                })
            }
            "approvals.approve" => {
                let Approve { tenant, approval_id, always } = parse(params)?;
                work(async move { self.of(tenant).approve(&approval_id, always).await.map(drop) })
            }
            "approvals.deny" => {
                let Deny { tenant, approval_id, reason } = parse(params)?;
                work(async move {
                    self.of(tenant).deny(&approval_id, reason.as_deref()).await.map(drop)
                })
            }
            _ => fail!(
                UnsupportedCapability,
                "There is no method `{}`. Upgrade turnbox.",
                clipped(method, 64)
            ),
        })
    }

    fn of(&self, tenant: Option<String>) -> Host {
        tenant.map_or_else(|| self.host.clone(), |name| self.host.tenant(name))
    }

    fn in_turn<T: Serialize, Job: Future<Output = Result<T>> + Send + 'static>(
        &self,
        id: &str,
        job: impl FnOnce(Arc<Turn>) -> Job,
    ) -> Result<Work> {
        let Some((turn, ending)) = self.turns.lock().get(id).cloned() else {
            fail!(NotFound, "The turn {} has ended. Start another.", clipped(id, 64));
        };
        let job = ending.run_until_cancelled_owned(job(turn));
        Ok(work(job.map(|done| done.unwrap_or_else(|| Err(cancelled())))))
    }

    async fn start(self: Arc<Self>, start: Start) -> Result<serde_json::Value> {
        if self.turns.lock().len() >= MAX_OPEN_TURNS {
            fail!(Busy, "{MAX_OPEN_TURNS} turns are open. End each when you have done with it.");
        }
        let actions = start.actions.into_iter().map(|it| it.action(self.peer.clone()));
        let mut turn = Turn::builder((self.granting)(start.grant)?).actions(actions);
        if !start.limits.is_empty() {
            let own: Limits = overlaid(self.host.limits(), start.limits)?;
            turn = turn.limits(move |limits| limits.clone_from(&own));
        }
        if start.approver {
            turn = turn.approver(ClientApprover(self.peer.clone()));
        }
        let turn = self.of(start.tenant).start_turn(turn).await?;
        let started = json!({ "turn_id": turn.id() });
        self.turns.lock().insert(turn.id().to_owned(), (turn.into(), CancellationToken::new()));
        Ok(started)
    }

    pub async fn end(&self) {
        let turns = std::mem::take(&mut *self.turns.lock());
        join_all(turns.values().map(|(turn, _)| turn.close())).await;
        self.host.stop_processes().await;
    }
}

/// `listener` is told of each log, under the id of its request.
async fn run_code(
    turn: Arc<Turn>,
    mut script: Script,
    listener: Option<(Arc<Peer>, Id)>,
) -> Outcome {
    let Some((peer, id)) = listener else { return turn.run_code(script).await };
    let mut events = script.events();
    let telling = async {
        while let Some(event) = events.next().await {
            if let Event::Log(log) = event {
                peer.notify("log", &json!({ "id": id, "level": log.level, "text": log.text }));
            }
        }
    };
    tokio::join!(turn.run_code(script), telling).0
}
