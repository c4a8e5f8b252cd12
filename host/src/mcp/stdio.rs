//! One session, on the standard streams.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;

use super::handler::Handler;
use super::{Endpoint, Seat};
use crate::error::{Result, fail};
use crate::os;
use crate::text::clipped;

/// Serves until the client closes the input, or until `interruption`.
pub async fn serve(
    endpoint: &Arc<Endpoint>,
    seat: Seat,
    interruption: impl Future<Output = ()>,
) -> Result<()> {
    let session = endpoint.open(seat);
    let handler = Handler::new(session.clone(), Arc::new(move || session.clone()));
    let (input, output) = os::service::standard_streams();
    let longest = endpoint.host.0.limits.call_bytes.saturating_add(1 << 20);
    let transport = AsyncRwTransport::new_server(input, output).with_max_line_length(longest);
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
