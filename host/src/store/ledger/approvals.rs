//! What a person has approved for always: a document for each call or rule, which deleting withdraws.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnbox_core::store::hash;
use turnbox_gate::{ApprovalRequest, Remembered, Result, Rule, clipped, fail};

use super::Ledger;
use crate::os;
use crate::store::Documents;

const FORMAT: u32 = 1;
const ID_LENGTH: usize = 12;
const LOCK: &str = "approvals";

#[derive(Deserialize)]
struct Stored {
    approved: Approval,
}

/// One call, or with `rule` all that match that.
#[derive(Deserialize, Serialize)]
pub(crate) struct Approval {
    /// The start of its document's name.
    #[serde(default)]
    pub id: String,
    pub agent: String,
    pub workspace: Option<String>,
    pub sandbox: String,
    pub rule: Option<Rule>,
    pub tool: Option<String>,
    pub input: Option<Value>,
}

/// Its name and its text. The name is the hash of its text, so one of another format is never taken for it.
fn document(request: &ApprovalRequest, own: Value) -> (String, String) {
    let ApprovalRequest { agent, workspace, sandbox, .. } = request;
    let workspace = workspace.as_ref().map(os::name_to_text);
    let mut approved = json!({ "agent": agent, "workspace": workspace, "sandbox": sandbox });
    own.as_object().into_iter().flatten().for_each(|(name, value)| approved[name] = value.clone());
    let text = json!({ "format": FORMAT, "approved": approved }).to_string();
    (hash(text.as_bytes()), text)
}

fn exact(request: &ApprovalRequest) -> (String, String) {
    let mut own = json!({ "tool": request.tool, "input": request.input });
    request.change_hash.iter().for_each(|it| own["diff_sha256"] = it.clone().into());
    document(request, own)
}

/// Each with its name. Those that are damaged approve nothing.
fn all_in(documents: &dyn Documents, folder: &str) -> Result<Vec<(String, Approval)>> {
    let with_id = |(name, Stored { approved }): (String, _)| {
        let id = name.get(..ID_LENGTH)?.to_owned();
        Some((name, Approval { id, ..approved }))
    };
    Ok(documents.all(folder, FORMAT)?.into_iter().filter_map(with_id).collect())
}

/// Those of rules, and of exact calls.
pub(in crate::store) fn approval_folders(tenants_key: &str) -> [String; 2] {
    let own = match tenants_key {
        "" => "approvals".to_owned(),
        key => format!("approvals/tenants/{key}"),
    };
    [format!("{own}/rules"), own]
}

impl Ledger {
    pub async fn approvals(&self) -> Result<Vec<Approval>> {
        let [rules, calls] = approval_folders(self.tenant.key());
        let both = move |it: &dyn Documents| Ok([all_in(it, &rules)?, all_in(it, &calls)?]);
        let mut all: Vec<_> =
            self.read_documents(both).await?.into_iter().flatten().map(|it| it.1).collect();
        all.sort_by_key(|it| {
            (it.agent.clone(), it.workspace.clone(), it.rule.is_none(), it.id.clone())
        });
        Ok(all)
    }

    /// Withdraws the approval with this id, or with this rule each that there is. Gives them.
    pub async fn forget_approvals(&self, which: String) -> Result<Vec<Approval>> {
        let folders = approval_folders(self.tenant.key());
        self.change_documents(LOCK.to_owned(), move |documents| {
            let mut gone = Vec::new();
            for folder in folders {
                for (name, it) in all_in(documents, &folder)? {
                    if it.id == which
                        || it.rule.as_ref().is_some_and(|rule| rule.to_string() == which)
                    {
                        documents.remove(&folder, &name)?;
                        gone.push(it);
                    }
                }
            }
            if gone.is_empty() {
                fail!(
                    NotFound,
                    "No approval is remembered as `{}`. `turnbox policy list` shows their ids.",
                    clipped(&which, 200)
                );
            }
            Ok(gone)
        })
        .await
    }

    async fn remember(&self, folder: String, all: Vec<(String, String)>) -> Result<()> {
        self.change_documents(LOCK.to_owned(), move |documents| {
            all.iter().try_for_each(|(name, text)| documents.write(&folder, name, text))
        })
        .await
    }
}

/// What cannot be read approves nothing.
#[async_trait::async_trait]
impl Remembered for Ledger {
    async fn has(&self, request: &ApprovalRequest) -> bool {
        let ([_, folder], (name, _)) = (approval_folders(self.tenant.key()), exact(request));
        matches!(self.read_documents(move |it| it.read(&folder, &name)).await, Ok(Some(_)))
    }

    async fn add(&self, request: &ApprovalRequest) -> Result<()> {
        let [_, folder] = approval_folders(self.tenant.key());
        self.remember(folder, vec![exact(request)]).await
    }

    async fn rules(&self, request: &ApprovalRequest) -> Vec<Rule> {
        let [folder, _] = approval_folders(self.tenant.key());
        let all = self.read_documents(move |it| all_in(it, &folder)).await;
        let all = all.inspect_err(|error| tracing::warn!("{}", error.message));
        let workspace = request.workspace.as_ref().map(os::name_to_text);
        let is_own = |it: &Approval| {
            (&it.agent, &it.workspace, &it.sandbox)
                == (&request.agent, &workspace, &request.sandbox)
        };
        all.into_iter()
            .flatten()
            .filter(|(_, it)| is_own(it))
            .filter_map(|(_, it)| it.rule)
            .collect()
    }

    async fn add_rules(&self, request: &ApprovalRequest) -> Result<()> {
        let [folder, _] = approval_folders(self.tenant.key());
        let all = request.rules.iter().map(|rule| document(request, json!({ "rule": rule })));
        self.remember(folder, all.collect()).await
    }
}
