//! A request to a peer, which is told if we stop waiting for it.

use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceRole};
use rmcp::{Peer, ServiceError};
use tokio::runtime::Handle;

struct Unanswered<R: ServiceRole>(Option<RequestHandle<R>>);

impl<R: ServiceRole> Drop for Unanswered<R> {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(request.cancel(None));
        }
    }
}

pub(super) async fn send<R: ServiceRole>(
    peer: &Peer<R>,
    request: R::Req,
) -> Result<R::PeerResp, ServiceError> {
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut unanswered = Unanswered(None);
    let answer = (&mut unanswered.0.insert(sent).rx).await;
    unanswered.0 = None;
    answer.unwrap_or(Err(ServiceError::TransportClosed))
}
