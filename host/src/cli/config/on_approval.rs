//! The section `on_approval`: who is told of each question that is kept for the operator.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncWriteExt, copy, sink};
use turnbox_core::store::create_folder;

use crate::cli::approvals::to_json;
use crate::mounts::Program;
use crate::os::Piped;
use crate::runs::Notify;
use crate::store::PendingApproval;
use crate::web::Network;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    /// A program and its arguments.
    command: Option<Vec<String>>,
    url: Option<String>,
}

/// It gets the whole question, as a line of JSON.
async fn run(program: &Program, approval: &PendingApproval) -> Result<(), String> {
    create_folder(&program.folder).map_err(|error| error.message)?;
    let launch = program.launch(&approval.request.workspace.iter().cloned().collect())?;
    let (child, mut output, mut input) = Piped::start(launch).map_err(|cause| cause.to_string())?;
    let line = format!("{}\n", to_json(approval));
    // A program need not read its input.
    let feed = async move { drop(input.write_all(line.as_bytes()).await) };
    match tokio::join!(feed, async { copy(&mut output, &mut sink()).await }, child.exit()).2? {
        0 => Ok(()),
        status => Err(format!("it exited with status {status}. {}", child.last_errors())),
    }
}

/// It gets nothing that an agent wrote, since it is another's server and may show that as markup.
async fn post(
    url: &str,
    network: &Network,
    PendingApproval { id, run_id, request, expires, .. }: &PendingApproval,
) -> Result<(), String> {
    let text = format!(
        "The agent {} asks to use {}. See it with: turnbox approvals {id}",
        request.agent, request.tool
    );
    let notice = json!({ "id": id, "agent": request.agent, "call": request.tool, "run_id": run_id, "expires": expires, "text": text });
    let client = network.client(|builder| builder).map_err(|error| error.message)?;
    // The URL of a webhook is its secret.
    let sent =
        client.post(url).json(&notice).send().await.and_then(reqwest::Response::error_for_status);
    sent.map(drop).map_err(|cause| cause.without_url().to_string())
}

impl Section {
    pub fn notify(
        self,
        file: &Path,
        folder: PathBuf,
        secrets: &[String],
        network: Arc<Network>,
    ) -> Notify {
        let program = self.command.as_ref().and_then(|words| words.split_first()).map(
            |(command, arguments)| Program {
                command: super::program(command.into(), file),
                arguments: arguments.to_vec(),
                environment: crate::shell::without_own(secrets),
                folder,
                has_hosts_folder: true,
            },
        );
        let all = Arc::new((program, self.url, network));
        Box::new(move |approval| {
            let all = all.clone();
            async move {
                let (program, url, network) = &*all;
                let by_command =
                    async { Some(("command", run(program.as_ref()?, &approval).await.err()?)) };
                let by_url =
                    async { Some(("url", post(url.as_ref()?, network, &approval).await.err()?)) };
                for (key, why) in
                    <[_; 2]>::from(tokio::join!(by_command, by_url)).into_iter().flatten()
                {
                    tracing::warn!("`on_approval.{key}` was not told of {}: {why}", approval.id);
                }
            }
            .boxed()
        })
    }
}
