//! What a person has approved for always: a file for each, which deleting withdraws.

use std::path::PathBuf;

use serde_json::json;
use turnbox_core::store::{create_folder, hash, replace_file, unusable};
use turnbox_gate::{ApprovalRequest, Remembered, Result};

use super::Ledger;
use crate::os;

const FORMAT: u32 = 1;

impl Ledger {
    /// The file's name is the hash of its text, so one of another format is never taken for it.
    fn approval(&self, request: &ApprovalRequest) -> (PathBuf, String) {
        let ApprovalRequest { agent, tool, input, workspace, sandbox, .. } = request;
        let workspace = workspace.as_ref().map(os::name_to_text);
        let approved = json!({ "agent": agent, "workspace": workspace, "sandbox": sandbox, "tool": tool, "input": input });
        let text = json!({ "format": FORMAT, "approved": approved }).to_string();
        (self.0.folders.approvals().join(format!("{}.json", hash(text.as_bytes()))), text)
    }
}

#[async_trait::async_trait]
impl Remembered for Ledger {
    async fn has(&self, request: &ApprovalRequest) -> bool {
        self.approval(request).0.exists()
    }

    async fn add(&self, request: &ApprovalRequest) -> Result<()> {
        let (path, text) = self.approval(request);
        create_folder(&self.0.folders.approvals())?;
        os::unblock(move || replace_file(&path, text.as_bytes()).map_err(|it| unusable(&path, &it)))
            .await
    }
}
