//! `turnbox approvals`, `approve` and `deny`, and telling the operator that there is one to answer.

use serde_json::{Value, json};
use turnbox_gate::ApprovalRequest;

use super::Exit;
use super::flags::StateArgs;
use crate::store::PendingApproval;

pub fn to_json(
    PendingApproval { id, run_id, asked, expires, request, workspace, .. }: &PendingApproval,
) -> Value {
    let ApprovalRequest { agent, tool, input, sandbox, reason, line, diff, .. } = request;
    json!({
        "id": id, "agent": agent, "call": tool, "input": input, "diff": diff, "reason": reason, "line": line,
        "run_id": run_id, "workspace": workspace, "sandbox": sandbox, "asked": asked, "expires": expires,
    })
}

/// With an `id` it shows the whole of that one's diff.
pub async fn list(id: Option<String>, limit: u32, state: &StateArgs) -> Exit {
    let host = state.host()?;
    let is_one = id.is_some();
    let approvals =
        host.0.agents.with_runs(move |store| store.pending(id.as_deref(), limit)).await?;
    if is_one && approvals.is_empty() {
        return Err(turnbox_gate::error!(
            NotFound,
            "No such approval is pending. `turnbox approvals` lists them."
        )
        .into());
    }
    let shown = |PendingApproval { id, run_id, asked, request, .. }: &PendingApproval| {
        let run = run_id.as_ref().map(|run| format!(", in {run}")).unwrap_or_default();
        if is_one {
            format!("{id}, at {asked}{run}\n{request:#}")
        } else {
            format!("{id}, at {asked}{run}\n{request}")
        }
    };
    let text = match approvals.iter().map(shown).collect::<Vec<_>>().join("\n") {
        none if none.is_empty() => "No approvals are pending.".to_owned(),
        all => all + "\nAnswer with `turnbox approve ID`, or `turnbox deny ID --reason TEXT`.",
    };
    state.print(&json!({ "approvals": approvals.iter().map(to_json).collect::<Vec<_>>() }), &text)
}

fn answered(approval: &PendingApproval, answer: &str, state: &StateArgs) -> Exit {
    let PendingApproval { id, run_id, .. } = approval;
    let next = match run_id {
        Some(run) => {
            format!("Its agent can resume the run, or you can with `turnbox resume {run}`.")
        }
        None => "That holds when its agent makes the call again.".to_owned(),
    };
    state.print(
        &json!({ "id": id, "answer": answer, "run_id": run_id }),
        &format!("{id} is {answer}. {next}"),
    )
}

pub async fn approve(id: &str, is_for_always: bool, state: &StateArgs) -> Exit {
    answered(&state.host()?.approve(id, is_for_always).await?, "approved", state)
}

pub async fn deny(id: &str, reason: Option<&str>, state: &StateArgs) -> Exit {
    answered(&state.host()?.deny(id, reason).await?, "denied", state)
}
