//! A run as the gate meets it: hearing its decisions, and keeping the questions that nobody can answer now.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use turnbox_core::store::hash;
use turnbox_gate::{
    ApprovalRequest, Decided, Error, ErrorCode, Observer, Result, Tenant, error, hint,
};

use super::live::Phase;
use super::{LiveRun, Runs};
use crate::os;
use crate::store::{Answer, PendingApproval, RunStore};

/// How long the operator's command or URL has to take a notice.
const NOTIFY_TIME: Duration = Duration::from_secs(10);

fn key(
    ApprovalRequest { agent, workspace, sandbox, tool, input, change_hash, .. }: &ApprovalRequest,
) -> String {
    hash(
        json!([agent, workspace.as_ref().map(os::name_to_text), sandbox, tool, input, change_hash])
            .to_string()
            .as_bytes(),
    )
}

pub(super) fn said_no(reason: Option<String>) -> String {
    format!("the operator said no{}", reason.map(|it| format!(": \"{it}\"")).unwrap_or_default())
}

pub(super) fn pending(id: String, message: String) -> Error {
    let mut error = ErrorCode::ApprovalPending.because(message);
    error.approval_id = Some(id.into());
    error
}

#[async_trait::async_trait]
impl Observer for LiveRun {
    fn run_id(&self) -> &str {
        &self.id
    }

    fn decided(&self, decided: Decided<'_>) {
        self.note(decided);
    }

    fn note_secret(&self) {
        let mut state = self.state.lock();
        (state.has_new_secret, state.has_secret) = (true, true);
    }

    async fn answer(&self, number: u32, exactly: &ApprovalRequest) -> Option<Result<(), String>> {
        let (phase, is_script) = {
            let state = self.state.lock();
            (state.phase, state.is_script())
        };
        let may_take = self.authority.grant.pauses && phase != Phase::Following;
        let (key, id) =
            (may_take || phase != Phase::First).then(|| (key(exactly), self.id.clone()))?;
        // While it follows its record it makes only some of its calls again, so their numbers differ.
        let place = (phase != Phase::Following).then_some(number);
        let find = move |store: &RunStore| match store.answer_for(&key, &id, place)? {
            None if may_take => store.take_answer(&key, is_script.then_some(&id), number),
            own => Ok(own),
        };
        let Answer { id, is_yes, reason, run_id } =
            self.runs.with(self.tenant(), find).await.ok()??;
        let mut state = self.state.lock();
        state.used.extend((run_id.is_none() && is_yes).then_some(id));
        state.call(number).into_iter().for_each(|call| call.decision = "pending".to_owned());
        Some(if is_yes { Ok(()) } else { Err(said_no(reason)) })
    }

    async fn keep(
        &self,
        number: u32,
        request: &ApprovalRequest,
        exactly: &ApprovalRequest,
    ) -> Option<Error> {
        let (tool, is_script) = {
            let state = self.state.lock();
            if !self.authority.grant.pauses || state.phase == Phase::Following {
                return None;
            }
            if state.details.source.is_some() && !state.keeps_answers {
                let why = state.details.omissions.join(" ");
                return Some(error!(
                    PermissionDenied,
                    "`{}` needs a person's approval, and this run cannot pause. {why} Make the call in a run of its own.",
                    request.tool
                ));
            }
            (&request.tool, state.details.source.is_some())
        };
        let fresh = format!("approval-{:.12}", os::unique_id());
        let question = PendingApproval {
            id: fresh.clone(),
            run_id: is_script.then(|| self.id.clone()),
            asked: String::new(),
            expires: String::new(),
            request: request.clone(),
            workspace: request.workspace.as_ref().map(os::name_to_text),
            exact_input: exactly.input.clone(),
        };
        let key = key(exactly);
        let id =
            match self
                .runs
                .with(self.tenant(), move |store| store.add_question(&key, number, question))
                .await
            {
                Ok(id) => id,
                Err(error) => return Some(error.code.because(format!(
                    "`{tool}` needs a person's approval, and the question could not be kept. {}",
                    error.message
                ))),
            };
        let next = if is_script { "" } else { " Once it is approved, make the same call again." };
        let error = pending(
            id.clone(),
            format!(
                "`{tool}` needs a person's approval, and waits for {}.{next}",
                hint!("`turnbox approve {id}`", "the operator to answer {id}")
            ),
        );
        self.state.lock().questions.push((number, error.clone(), id == fresh));
        Some(error)
    }
}

impl Runs {
    /// None unless it still waits for an answer.
    pub async fn question(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: String,
    ) -> Result<Option<PendingApproval>> {
        self.with(tenant, move |store| Ok(store.pending(Some(&id), 1)?.pop())).await
    }
}

impl LiveRun {
    /// Tells the operator of each that is new, now that it can be answered. Gives them all.
    pub(super) async fn announce_questions(self: &Arc<Self>) -> Vec<String> {
        let (questions, used) = {
            let mut state = self.state.lock();
            (state.questions.clone(), std::mem::take(&mut state.used))
        };
        for id in used.into_iter().filter(|_| !questions.is_empty()) {
            let _ = self.runs.with(self.tenant(), move |store| store.give_back(&id)).await;
        }
        let mut ids = Vec::new();
        for (id, is_new) in questions
            .into_iter()
            .filter_map(|(_, error, is_new)| Some((String::from(error.approval_id?), is_new)))
        {
            ids.push(id.clone());
            if let Some(notify) = self.runs.settings.notify.as_ref().filter(|_| is_new)
                && let Ok(Some(approval)) = self.runs.question(self.tenant(), id).await
                && tokio::time::timeout(NOTIFY_TIME, notify(approval)).await.is_err()
            {
                tracing::warn!(
                    "the notice of an approval was not taken in {} s.",
                    NOTIFY_TIME.as_secs()
                );
            }
        }
        ids
    }
}
