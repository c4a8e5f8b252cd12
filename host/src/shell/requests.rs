//! The calls that a command makes on its capability's socket, as lines of JSON.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde::{Deserialize, Serialize};
use turnbox_core::dispatch::{Answer, Call, Dispatch};
use turnbox_gate::Error;

/// One command's run. Its calls go through the same dispatch as a guest's.
#[derive(Clone)]
pub(crate) struct Requests(Arc<tokio::sync::Mutex<Box<dyn Dispatch>>>);

#[derive(Deserialize)]
struct Request<C> {
    id: u64,
    call: C,
}

#[derive(Serialize)]
struct Response {
    id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

impl Requests {
    pub fn new(dispatcher: Box<dyn Dispatch>) -> Self {
        Self(Arc::new(dispatcher.into()))
    }

    /// Does as much as must be done in order, and gives what brings the answer.
    pub async fn begin(&self, line: &[u8]) -> BoxFuture<'static, String> {
        let (id, call) = match serde_json::from_slice(line) {
            // Node has timers of its own, and a wait would hold up the command's other calls.
            Ok(Request { id, call: Call::Wait { .. } }) => {
                (Some(id), Call::unreadable(&"a command cannot `wait`"))
            }
            Ok(Request { id, call }) => (Some(id), call),
            Err(problem) => {
                let id = serde_json::from_slice(line)
                    .ok()
                    .map(|it: Request<serde::de::IgnoredAny>| it.id);
                (id, Call::unreadable(&problem))
            }
        };
        let Call::Finish { pending } = call else {
            return ready(self.answer(id, call).await).boxed();
        };
        let (ending, requests) = (self.0.lock().await.ending_of(pending), self.clone());
        ending.then(move |()| async move { requests.answer(id, call).await }).boxed()
    }

    async fn answer(&self, id: Option<u64>, call: Call) -> String {
        let answer = self.0.lock().await.call(call, None).await.answer;
        let (value, error) =
            answer.map_or_else(|error| (None, Some(error)), |value| (Some(value), None));
        serde_json::to_string(&Response { id, value, error }).unwrap_or_default()
    }
}
