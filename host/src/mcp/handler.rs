//! The requests that turnbox answers.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use turnbox_gate::ErrorCode;

use super::call;
use super::http::SessionSlot;
use super::session::Session;

const INSTRUCTIONS: &str = "Work on the workspace's files with these tools. For anything that takes \
    several steps or reads much data, write one script for run_code. If no listed tool fits, use \
    search_tools, and call what it finds with call_tool. get_workspace lists what the operator's rules allow and deny.";

pub(super) struct Handler {
    /// For a client that makes no handshake, and so has no session of its own.
    shared: Arc<Session>,
    open: Arc<dyn Fn() -> Arc<Session> + Send + Sync>,
    own: OnceLock<Arc<Session>>,
}

impl Handler {
    pub fn new(shared: Arc<Session>, open: Arc<dyn Fn() -> Arc<Session> + Send + Sync>) -> Self {
        Self { shared, open, own: OnceLock::new() }
    }

    fn session(&self) -> &Arc<Session> {
        self.own.get().unwrap_or(&self.shared)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let has_links = self.shared.endpoint.host.has_mounts();
        ServerConfig::new(if has_links {
            capabilities.enable_resources().build()
        } else {
            capabilities.build()
        })
        .with_server_info(crate::json_rpc::identity())
        .with_instructions(INSTRUCTIONS)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        SessionSlot::fill(&context, self.own.get_or_init(&*self.open));
        self.negotiate_initialize(&request)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.session().tools().await;
        tools
            .map(ListToolsResult::with_all_items)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(call::answer(self.session(), request, &context).await)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let mut output =
            self.session().read_resource(&request.uri).await.map_err(|error| match error.code {
                ErrorCode::NotFound => ErrorData::resource_not_found(error.message, None),
                _ => ErrorData::internal_error(error.to_string(), None),
            })?;
        let contents = serde_json::from_value(output["contents"].take()).unwrap_or_default();
        Ok(ReadResourceResult::new(contents).into())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.session().has_asked_for_roots.store(false, Ordering::SeqCst);
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (session, mut changes) = (self.session(), self.session().list_changes.subscribe());
        loop {
            tokio::select! {
                _ = changes.changed() => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => return Ok(()),
                () = session.endpoint.stopping.cancelled() => return Ok(()),
            }
        }
    }
}
