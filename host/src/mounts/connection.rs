//! One session with another server.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig,
    ClientRequest, ErrorData, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
    ReadResourceRequest, ReadResourceRequestParams, ResourceContents, ServerResult, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::Mutex;
use tokio::time::timeout;
use turnbox_gate::{Error, ErrorCode, error};

use super::{Address, Settings, fault, http, output};
use crate::json_rpc::{identity, lines, request};
use crate::os::Piped;
use crate::web;

const MAX_PAGES: usize = 200;
const MAX_TOOLS: usize = 5000;
/// How long to wait for a server that is on its way out.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// How often a call is sent again at the server's wish, and after how many times there is a pause.
const MAX_ROUNDS: u32 = 1000;
const ROUNDS_AT_ONCE: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Connection {
    peer: Peer<RoleClient>,
    service: Mutex<RunningService<RoleClient, Listener>>,
    program: Option<Piped>,
    has_new_tools: Arc<AtomicBool>,
    /// Without a handshake the server sends no news, and says how long its list holds.
    list_expiry: parking_lot::Mutex<Option<Instant>>,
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
                let transport = lines::transport::<RoleClient>(output, input, longest);
                (serve_client_with_lifecycle(listener, transport, mode).await, Some(program))
            }
            Address::Url { url, headers, login, network } => {
                let config = StreamableHttpClientTransportConfig::with_uri(&**url)
                    .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?);
                let has_own =
                    headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
                let login = Some(login.clone()).filter(|_| !has_own);
                if let Some(login) = &login {
                    login.token(None).await.map_err(|error| error.message)?;
                }
                let client =
                    http::Client::new(network, login, longest).map_err(|error| error.message)?;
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
                list_expiry: Default::default(),
                has_failed: AtomicBool::new(false),
            }),
            Err(cause) => Err(Refusal {
                has_answered: program.is_none()
                    || matches!(cause, ClientInitializeError::JsonRpcError(_)),
                why: match cause {
                    _ if cause.is_authorization_required() => {
                        format!("it {}", fault::REFUSED)
                    }
                    ClientInitializeError::TransportError { error, .. } if program.is_none() => {
                        let fault = fault::of_one_request(&error);
                        fault.map_or_else(
                            || web::root_cause(&error),
                            |fault| format!("it {}", fault.message),
                        )
                    }
                    _ => last_errors(program.as_ref()).await.unwrap_or_else(|| cause.to_string()),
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

    pub fn relist_if_expired(&self) {
        if self.list_expiry.lock().is_some_and(|expiry| expiry <= Instant::now()) {
            self.has_new_tools.store(true, Ordering::SeqCst);
        }
    }

    pub fn has_resources(&self) -> bool {
        self.peer.peer_info().is_some_and(|server| server.capabilities.resources.is_some())
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, String> {
        self.has_new_tools.store(false, Ordering::SeqCst);
        if self.peer.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let (mut tools, mut cursors, mut cursor) = (Vec::new(), HashSet::new(), None);
        let mut names = HashSet::new();
        let mut holds = Duration::from_secs(24 * 60 * 60);
        // Some servers give the same cursor or the same page for ever, or an empty one at the end.
        while cursor.as_deref() != Some("") && cursors.insert(cursor.clone()) {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let page = match self.send(ListToolsRequest::with_param(params).into()).await {
                Ok(ServerResult::ListToolsResult(page)) => page,
                Ok(_) => return Err("it did not answer with a list of tools".to_owned()),
                Err(fault) => return Err(format!("it {}", fault.message)),
            };
            holds = holds.min(Duration::from_millis(page.ttl_ms.unwrap_or(0)));
            let (known, is_empty) = (tools.len(), page.tools.is_empty());
            tools.extend(page.tools.into_iter().filter(|tool| names.insert(tool.name.clone())));
            cursor = page.next_cursor.filter(|_| is_empty || tools.len() > known);
            if tools.len() > MAX_TOOLS || cursors.len() > MAX_PAGES {
                return Err(format!("it lists over {MAX_TOOLS} tools, or over {MAX_PAGES} pages"));
            }
        }
        let has_handshake =
            self.peer.peer_info().is_none_or(|server| server.protocol_version.has_initialize());
        *self.list_expiry.lock() = (!has_handshake).then(|| Instant::now() + holds);
        Ok(tools)
    }

    pub async fn call(&self, mut params: CallToolRequestParams) -> Result<CallToolResult, Error> {
        for round in 1..=MAX_ROUNDS {
            match self.send(CallToolRequest::new(params.clone()).into()).await? {
                ServerResult::CallToolResult(result) => return Ok(result),
                // With no question in it, this only asks to be called again.
                ServerResult::InputRequiredResult(again)
                    if again.input_requests.as_ref().is_none_or(|asked| asked.is_empty()) =>
                {
                    params.request_state = again.request_state;
                }
                ServerResult::CustomResult(odd) => {
                    let what = "answered with something that is no tool's result";
                    return output::with_odd_blocks(odd.0)
                        .ok_or(Error::new(ErrorCode::PluginError, what));
                }
                _ => break,
            }
            if round > ROUNDS_AT_ONCE {
                tokio::time::sleep(PAUSE).await;
            }
        }
        Err(no_result())
    }

    pub async fn read_resource(&self, uri: String) -> Result<Vec<ResourceContents>, Error> {
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
        match self.send(request.into()).await? {
            ServerResult::ReadResourceResult(result) => Ok(result.contents),
            _ => Err(no_result()),
        }
    }

    async fn send(&self, request: ClientRequest) -> Result<ServerResult, Error> {
        match request::send(&self.peer, request).await {
            Ok(result) => Ok(result),
            Err(cause) => Err(self.fault(cause).await),
        }
    }

    async fn fault(&self, cause: ServiceError) -> Error {
        if let ServiceError::TransportSend(error) = &cause
            && let Some(fault) = fault::of_one_request(error)
        {
            return fault;
        }
        match cause {
            ServiceError::McpError(error) if error.code == rmcp::model::ErrorCode::PARSE_ERROR => {
                error!(PluginError, "broke the protocol: {}", error.message)
            }
            ServiceError::McpError(ErrorData { code, message, .. }) => {
                let is_input = code == rmcp::model::ErrorCode::INVALID_PARAMS;
                let code = if is_input { ErrorCode::BadRequest } else { ErrorCode::PluginError };
                Error::new(code, format!("reports: {message}"))
            }
            ServiceError::ResponseTooLarge { max_line_length } => fault::too_large(max_line_length),
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                self.has_failed.store(true, Ordering::SeqCst);
                let why = last_errors(self.program.as_ref())
                    .await
                    .unwrap_or_else(|| web::root_cause(&cause));
                let next =
                    "The next call starts it again; check first whether this one took effect";
                error!(Unavailable, "was lost: {why}. {next}")
            }
            other => error!(PluginError, "broke the protocol: {other}"),
        }
    }

    pub async fn close(&self) {
        let _ = self.service.lock().await.close_with_timeout(EXIT_GRACE).await;
        if let Some(program) = &self.program {
            let _ = timeout(EXIT_GRACE, program.exit()).await;
            program.stop().await;
        }
    }
}

fn no_result() -> Error {
    let what = "answered with a question or a task, and not a result. Call that tool from your own MCP client";
    Error::new(ErrorCode::UnsupportedCapability, what)
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), String> {
    let both = name.parse().ok().zip(value.parse().ok());
    both.ok_or_else(|| format!("its header `{name}` has a character that HTTP does not allow"))
}

/// How a program ended and what it said, if it has.
async fn last_errors(program: Option<&Piped>) -> Option<String> {
    let how = match timeout(EXIT_GRACE, program?.exit()).await.ok()? {
        Ok(status) => format!("it exited with status {status}"),
        Err(why) => why,
    };
    let said = program?.last_errors();
    Some(if said.is_empty() { how } else { format!("{how}, and said: {said}") })
}
