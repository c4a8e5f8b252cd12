//! A request to a peer, which is told if we stop waiting for it.

use rmcp::service::{PeerRequestOptions, ServiceRole};
use rmcp::{Peer, ServiceError};
use scopeguard::{ScopeGuard, guard};
use tokio::runtime::Handle;

pub(crate) async fn send<R: ServiceRole>(
    peer: &Peer<R>,
    request: R::Req,
) -> Result<R::PeerResp, ServiceError> {
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut unanswered = guard(sent, |request| {
        drop(Handle::try_current().map(|runtime| runtime.spawn(request.cancel(None))));
    });
    let answer = (&mut unanswered.rx).await;
    ScopeGuard::into_inner(unanswered);
    answer.unwrap_or(Err(ServiceError::TransportClosed))
}
