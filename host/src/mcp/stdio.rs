//! One session, on the standard streams.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use turnbox_gate::{Result, clipped, fail};

use super::handler::Handler;
use super::{Endpoint, SessionConfig};
use crate::json_rpc::{lines, message};
use crate::os;

/// Serves until the client closes the input, or until `interruption`.
pub async fn serve(
    endpoint: &Arc<Endpoint>,
    session_config: SessionConfig,
    interruption: impl Future<Output = ()>,
) -> Result<()> {
    let session = endpoint.open(session_config);
    let handler = Handler::new(session.clone(), Arc::new(move || session.clone()));
    let (input, output) = os::service::standard_streams();
    let longest = message::packed_length(endpoint.host.limits().call_bytes).saturating_add(1 << 20);
    let transport = lines::transport::<rmcp::RoleServer>(input, output, longest);
    let serving = async {
        match handler.serve(transport).await {
            Ok(service) => drop(service.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(cause) => fail!(
                BadRequest,
                "The client did not begin an MCP session: {}. `turnbox mcp` is for an agent to start.",
                clipped(&cause.to_string(), 300)
            ),
        }
        Ok(())
    };
    let served = tokio::select! {
        served = serving => served,
        () = interruption => Ok(()),
    };
    endpoint.shut_down(Duration::ZERO).await;
    served
}
