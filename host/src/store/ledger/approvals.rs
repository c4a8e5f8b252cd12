//! What a person has approved for always: a file for each call or rule, which deleting withdraws.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnbox_core::store::{create_folder, hash, read_versioned, replace_file, unusable};
use turnbox_gate::{ApprovalRequest, Remembered, Result, Rule, clipped, fail};

use super::Ledger;
use crate::os;

const FORMAT: u32 = 1;
const ID_LENGTH: usize = 12;

#[derive(Deserialize)]
struct Stored {
    approved: Approval,
}

/// One call, or with `rule` all that match that.
#[derive(Deserialize, Serialize)]
pub(crate) struct Approval {
    /// The start of its file's name.
    #[serde(default)]
    pub id: String,
    pub agent: String,
    pub workspace: Option<String>,
    pub sandbox: String,
    pub rule: Option<Rule>,
    pub tool: Option<String>,
    pub input: Option<Value>,
}

/// The file's name is the hash of its text, so one of another format is never taken for it.
fn file(folder: &Path, request: &ApprovalRequest, own: Value) -> (PathBuf, String) {
    let ApprovalRequest { agent, workspace, sandbox, .. } = request;
    let workspace = workspace.as_ref().map(os::name_to_text);
    let mut approved = json!({ "agent": agent, "workspace": workspace, "sandbox": sandbox });
    own.as_object().into_iter().flatten().for_each(|(name, value)| approved[name] = value.clone());
    let text = json!({ "format": FORMAT, "approved": approved }).to_string();
    (folder.join(format!("{}.json", hash(text.as_bytes()))), text)
}

async fn keep((path, text): (PathBuf, String)) -> Result<()> {
    create_folder(&path.with_file_name(""))?;
    os::unblock(move || replace_file(&path, text.as_bytes()).map_err(|it| unusable(&path, &it)))
        .await
}

/// Those that are damaged approve nothing, and are passed over.
fn all_in(folder: &Path) -> Result<Vec<(PathBuf, Approval)>> {
    let mut all = Vec::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let name = os::name_to_text(path.file_name().unwrap_or_default());
        if let Some(id) = name.strip_suffix(".json").and_then(|name| name.get(..ID_LENGTH))
            && let Some(Ok(Stored { approved })) = read_versioned(&path, FORMAT)?
        {
            all.push((path, Approval { id: id.to_owned(), ..approved }));
        }
    }
    Ok(all)
}

impl Ledger {
    fn approvals_folder(&self) -> PathBuf {
        let all = self.shared.folders.approvals();
        if self.tenant.name().is_some() { all.join("tenants").join(self.tenant.key()) } else { all }
    }

    fn approved_rules(&self) -> PathBuf {
        self.approvals_folder().join("rules")
    }

    fn exact_approval(&self, request: &ApprovalRequest) -> (PathBuf, String) {
        let mut own = json!({ "tool": request.tool, "input": request.input });
        request.change_hash.iter().for_each(|it| own["diff_sha256"] = it.clone().into());
        file(&self.approvals_folder(), request, own)
    }

    fn approval_files(&self) -> Result<impl Iterator<Item = (PathBuf, Approval)>> {
        Ok(all_in(&self.approved_rules())?.into_iter().chain(all_in(&self.approvals_folder())?))
    }

    pub fn approvals(&self) -> Result<Vec<Approval>> {
        let mut all: Vec<_> = self.approval_files()?.map(|(_, approval)| approval).collect();
        all.sort_by_key(|it| {
            (it.agent.clone(), it.workspace.clone(), it.rule.is_none(), it.id.clone())
        });
        Ok(all)
    }

    /// Withdraws the approval with this id, or with this rule each that there is. Gives them.
    pub fn forget_approvals(&self, which: &str) -> Result<Vec<Approval>> {
        let is_meant = |it: &Approval| {
            it.id == which || it.rule.as_ref().is_some_and(|rule| rule.to_string() == which)
        };
        let remove = |(path, approval): (PathBuf, _)| {
            std::fs::remove_file(&path).map(|()| approval).map_err(|it| unusable(&path, &it))
        };
        let gone = self
            .approval_files()?
            .filter(|(_, it)| is_meant(it))
            .map(remove)
            .collect::<Result<Vec<_>>>()?;
        if gone.is_empty() {
            fail!(
                NotFound,
                "No approval is remembered as `{}`. `turnbox policy list` shows their ids.",
                clipped(which, 200)
            );
        }
        Ok(gone)
    }
}

#[async_trait::async_trait]
impl Remembered for Ledger {
    async fn has(&self, request: &ApprovalRequest) -> bool {
        self.exact_approval(request).0.exists()
    }

    async fn add(&self, request: &ApprovalRequest) -> Result<()> {
        keep(self.exact_approval(request)).await
    }

    async fn rules(&self, request: &ApprovalRequest) -> Vec<Rule> {
        let all =
            all_in(&self.approved_rules()).inspect_err(|error| tracing::warn!("{}", error.message));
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
        for rule in &request.rules {
            keep(file(&self.approved_rules(), request, json!({ "rule": rule }))).await?;
        }
        Ok(())
    }
}
