//! The interface `http`. The tool behind the SDK's `fetch` carries it out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::bindings::turnbox::host::http::{Host, Request, Response};
use super::methods::field;
use super::{Answer, PluginRun};

pub(in crate::run) fn fetch_input(Request { method, url, headers, body }: Request) -> Value {
    let mut input = json!({ "method": method, "url": url, "headers": headers });
    // As text where it is that, for a person who is asked about it.
    match body.filter(|body| !body.is_empty()).map(String::from_utf8) {
        Some(Ok(text)) => input["text"] = text.into(),
        Some(Err(other)) => input["base64"] = STANDARD.encode(other.as_bytes()).into(),
        None => {}
    }
    input
}

pub(in crate::run) fn fetched(output: &mut Value) -> Response {
    let text = field::<Option<String>>(output, "text").map(String::into_bytes);
    Response {
        body: text.unwrap_or_else(|| {
            STANDARD.decode(field::<String>(output, "base64")).unwrap_or_default()
        }),
        status: field(output, "status"),
        url: field(output, "url"),
        headers: field(output, "headers"),
    }
}

impl Host for PluginRun {
    async fn fetch(&mut self, request: Request) -> Answer<Response> {
        self.method("fetch", fetch_input(request), fetched).await
    }
}
