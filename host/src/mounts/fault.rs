//! What went wrong with a call to another server. A message here follows the server's name.

use rmcp::transport::DynamicTransportError;
use turnbox_gate::{Error, clipped, error, size};

use super::http::HttpError;

pub const REFUSED: &str = "did not accept the credentials. The operator should run `turnbox login` for it, or check its `headers`";

pub fn too_large(most: usize) -> Error {
    error!(TooLarge, "answered with over {}. Ask for less", size(most))
}

/// For an HTTP answer that fails one request, and leaves the session as it was.
pub fn of_one_request(error: &DynamicTransportError) -> Option<Error> {
    Some(match error.error.downcast_ref::<HttpError>()? {
        HttpError::HttpStatus(failure) => {
            let when = match failure.retry_after.as_deref() {
                Some(seconds) if seconds.parse::<u64>().is_ok() => format!("in {seconds} s"),
                Some(date) => format!("after {}", clipped(date, 40)),
                None => "later".to_owned(),
            };
            match failure.status {
                401 | 403 => error!(Unavailable, "{REFUSED}"),
                ..300 => error!(PluginError, "answered with something that is not JSON-RPC"),
                // Many servers answer so for a session that they have forgotten.
                400 | 404 | 410 => return None,
                429 => error!(Busy, "has had too many requests. Try again {when}"),
                status => error!(
                    Unavailable,
                    "answered with status {status}. Check whether the call took effect, and try again {when}"
                ),
            }
        }
        HttpError::ResponseBodyTooLarge { max_size } => too_large(*max_size),
        _ => return None,
    })
}
