//! One session with another server.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig,
    ClientRequest, ErrorData, ProtocolVersion, ServerResult, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Address, Settings};
use crate::error::ErrorCode;
use crate::mcp::{identity, request};
use crate::os::Piped;
use crate::text::size;
use crate::web;

const MAX_PAGES: usize = 200;
const MAX_TOOLS: usize = 5000;
/// How long to wait for a server that is on its way out.
const FAREWELL: Duration = Duration::from_millis(500);

/// A call's failure.
pub(super) struct Fault {
    pub code: ErrorCode,
    /// What the server did, and any next step.
    pub what: String,
}

impl Fault {
    pub fn new(code: ErrorCode, what: impl Into<String>) -> Self {
        Self { code, what: what.into() }
    }
}

pub(super) struct Connection {
    peer: Peer<RoleClient>,
    service: Mutex<RunningService<RoleClient, Listener>>,
    program: Option<Piped>,
    has_new_tools: Arc<AtomicBool>,
    has_failed: AtomicBool,
}

/// A client that offers the server nothing: no roots, no sampling, no questions.
struct Listener(Arc<AtomicBool>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), identity())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// Why a session did not begin.
struct Refusal {
    why: String,
    /// The server is there, and may know only the versions that have no handshake.
    has_answered: bool,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { why, has_answered: false }
    }
}

impl Connection {
    /// Tries the handshake first, since some older servers exit at any other first message.
    pub async fn open(settings: &Settings, workspaces: &BTreeSet<PathBuf>) -> Result<Self, String> {
        let discover =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        match Self::begin(settings, workspaces, ClientLifecycleMode::Initialize).await {
            Err(Refusal { why, has_answered: true }) => {
                Self::begin(settings, workspaces, discover).await.map_err(|_| why)
            }
            begun => begun.map_err(|refusal| refusal.why),
        }
    }

    async fn begin(
        settings: &Settings,
        workspaces: &BTreeSet<PathBuf>,
        mode: ClientLifecycleMode,
    ) -> Result<Self, Refusal> {
        let has_new_tools = Arc::new(AtomicBool::new(true));
        let (listener, longest) = (Listener(has_new_tools.clone()), settings.message_bytes);
        let (served, program) = match settings.address.as_ref().map_err(String::clone)? {
            Address::Program(program) => {
                let launch = program.launch(workspaces)?;
                let (program, output, input) =
                    Piped::start(launch).map_err(|cause| cause.to_string())?;
                let transport =
                    AsyncRwTransport::new_client(output, input).with_max_line_length(longest);
                (serve_client_with_lifecycle(listener, transport, mode).await, Some(program))
            }
            Address::Url { url, headers } => {
                let config = StreamableHttpClientTransportConfig::with_uri(&**url)
                    .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
                    .max_sse_event_size(longest)
                    .max_json_response_size(longest);
                let client = web::client(|builder| builder).map_err(|error| error.message)?;
                let transport = StreamableHttpClientTransport::with_client(client, config);
                (serve_client_with_lifecycle(listener, transport, mode).await, None)
            }
        };
        match served {
            Ok(service) => Ok(Self {
                peer: service.peer().clone(),
                service: Mutex::new(service),
                program,
                has_new_tools,
                has_failed: AtomicBool::new(false),
            }),
            Err(cause) => Err(Refusal {
                has_answered: program.is_none()
                    || matches!(cause, ClientInitializeError::JsonRpcError(_)),
                why: match cause {
                    _ if cause.is_authorization_required() => {
                        "it did not accept the credentials".to_owned()
                    }
                    ClientInitializeError::TransportError { error, .. } if program.is_none() => {
                        web::told(&error)
                    }
                    _ => last_words(program.as_ref()).await.unwrap_or_else(|| cause.to_string()),
                },
            }),
        }
    }

    pub fn is_alive(&self) -> bool {
        !self.peer.is_transport_closed() && !self.has_failed.load(Ordering::SeqCst)
    }

    pub fn has_new_tools(&self) -> bool {
        self.has_new_tools.load(Ordering::SeqCst)
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, String> {
        self.has_new_tools.store(false, Ordering::SeqCst);
        if self.peer.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let mut tools =
            match self.peer.list_all_tools_with_max_pages(MAX_PAGES).await.map(|list| list.items) {
                Ok(tools) if tools.len() > MAX_TOOLS => {
                    return Err(format!("it lists over {MAX_TOOLS} tools"));
                }
                Ok(tools) => tools,
                Err(cause) => return Err(format!("it {}", self.fault(cause).await.what)),
            };
        let mut seen = HashSet::new();
        tools.retain(|tool| seen.insert(tool.name.clone()));
        Ok(tools)
    }

    pub async fn call(&self, params: CallToolRequestParams) -> Result<CallToolResult, Fault> {
        match request::send(
            &self.peer,
            ClientRequest::CallToolRequest(CallToolRequest::new(params)),
        )
        .await
        {
            Ok(ServerResult::CallToolResult(result)) => Ok(result),
            Ok(_) => Err(Fault::new(
                ErrorCode::UnsupportedCapability,
                "answered with a question or a task, and not a result. Call that tool from your own MCP client",
            )),
            Err(cause) => Err(self.fault(cause).await),
        }
    }

    async fn fault(&self, cause: ServiceError) -> Fault {
        match cause {
            ServiceError::McpError(ErrorData { code, message, .. }) => {
                let is_input = code == rmcp::model::ErrorCode::INVALID_PARAMS;
                let code = if is_input { ErrorCode::BadRequest } else { ErrorCode::PluginError };
                Fault::new(code, format!("reports: {message}"))
            }
            ServiceError::ResponseTooLarge { max_line_length } => Fault::new(
                ErrorCode::TooLarge,
                format!("answered with over {}. Ask for less", size(max_line_length)),
            ),
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                self.has_failed.store(true, Ordering::SeqCst);
                let why =
                    last_words(self.program.as_ref()).await.unwrap_or_else(|| web::told(&cause));
                let next =
                    "The next call starts it again; check first whether this one took effect";
                Fault::new(ErrorCode::Unavailable, format!("was lost: {why}. {next}"))
            }
            other => Fault::new(ErrorCode::PluginError, format!("broke the protocol: {other}")),
        }
    }

    pub async fn close(&self) {
        let _ = self.service.lock().await.close_with_timeout(FAREWELL).await;
        if let Some(program) = &self.program {
            let _ = timeout(FAREWELL, program.exit()).await;
            program.stop().await;
        }
    }
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), String> {
    let both = name.parse().ok().zip(value.parse().ok());
    both.ok_or_else(|| format!("its header `{name}` has a character that HTTP does not allow"))
}

/// How a program ended and what it said, if it has.
async fn last_words(program: Option<&Piped>) -> Option<String> {
    let how = match timeout(FAREWELL, program?.exit()).await.ok()? {
        Ok(status) => format!("it exited with status {status}"),
        Err(why) => why,
    };
    let said = program?.last_words();
    Some(if said.is_empty() { how } else { format!("{how}, and said: {said}") })
}
