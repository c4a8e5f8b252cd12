//! `wasi:http`. A request is sent whole, as the same call that the SDK's `fetch` makes.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use turnbox_core::dispatch::{Answer, Call, Dispatch, Progress, Reply};
use turnbox_core::run::meter::Memory;
use turnbox_core::workspace::Draft;
use turnbox_core::{Log, LogLevel};
use turnbox_gate::{Error, ErrorCode, Limits, Result, error, fail, size};
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method};
use wasmtime_wasi_http::{
    self as wasi, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpView,
};

use super::glue::bindings::turnbox::host::http::{Request, Response};
use super::glue::{PluginRun, fetch_input, fetched};

/// The most that the host holds for a set of headers, for each part of a request's address, and for a
/// write to its body. With the number of resources, that bounds what no run's memory counts.
const BUFFER_BYTES: usize = 16 << 10;
const MAX_RESOURCES: usize = 500;
/// The version that `wasmtime-wasi-http` defines.
const TYPES: &str = "wasi:http/types@0.2.12";

/// One dispatcher, for the guest and for its requests, which go on while it does.
#[derive(Clone)]
struct Shared(Arc<tokio::sync::Mutex<Box<dyn Dispatch>>>);

#[async_trait::async_trait]
impl Dispatch for Shared {
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply {
        self.0.lock().await.call(call, draft).await
    }
}

struct Sender {
    dispatch: Shared,
    memory: Memory,
    max_body_bytes: usize,
    /// Why the latest failed. WASI has no room for the reason.
    failure: Mutex<Option<Error>>,
}

#[derive(Default)]
pub(super) struct Http {
    context: WasiHttpCtx,
    hooks: Hooks,
}

/// Only a plugin that imports the means to send has a sender.
#[derive(Default)]
struct Hooks(Option<Arc<Sender>>);

/// Gives what `new` makes around a dispatcher, with the means to send.
pub(super) fn equip(
    dispatch: Box<dyn Dispatch>,
    limits: &Limits,
    new: impl FnOnce(Box<dyn Dispatch>) -> PluginRun,
) -> PluginRun {
    let dispatch = Shared(Arc::new(dispatch.into()));
    let mut state = new(Box::new(dispatch.clone()));
    state.run.resources.set_max_capacity(MAX_RESOURCES);
    let (memory, max_body_bytes) = (state.run.more_memory(), limits.call_bytes);
    state.http.hooks.0 =
        Some(Sender { dispatch, memory, max_body_bytes, failure: None.into() }.into());
    state
}

/// `linker` must allow shadowing, since the library's own setters keep text of any length.
pub(super) fn add_to_linker(linker: &mut Linker<PluginRun>) -> wasmtime::Result<()> {
    wasi::p2::add_only_http_to_linker_async(linker)?;
    let mut types = linker.instance(TYPES)?;
    macro_rules! bounded {
        ($name:literal, $set:ident, $type:ty, $text:ident in $pattern:pat) => {
            types.func_wrap(
                concat!("[method]outgoing-request.", $name),
                |mut store: StoreContextMut<'_, PluginRun>, (request, value): (_, $type)| {
                    match &value {
                        $pattern if $text.len() > BUFFER_BYTES => Ok((Err(()),)),
                        _ => Ok((store.data_mut().http().$set(request, value)?,)),
                    }
                },
            )?
        };
    }
    bounded!("set-method", set_method, Method, text in Method::Other(text));
    bounded!("set-authority", set_authority, Option<String>, text in Some(text));
    bounded!("set-path-with-query", set_path_with_query, Option<String>, text in Some(text));
    Ok(())
}

impl Http {
    pub fn failures(&self) -> Vec<Log> {
        let failure = self.hooks.0.as_ref().and_then(|sender| sender.failure.lock().take());
        failure.map(|error| Log::new(LogLevel::Warn, error.to_string())).into_iter().collect()
    }
}

impl WasiHttpView for PluginRun {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, hooks } = &mut self.http;
        context.set_field_size_limit(BUFFER_BYTES);
        WasiHttpCtxView { hooks, table: &mut self.run.resources, ctx: context }
    }
}

type Pending<T> = Box<dyn Future<Output = wasi::Result<T>> + Send>;

impl wasi::WasiHttpHooks for Hooks {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BUFFER_BYTES
    }

    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let sender = self.0.clone();
        Box::new(async move {
            let sender = sender.ok_or(wasi::Error::HttpRequestDenied)?;
            let response = sender.send(request).await.map_err(|error| {
                let told = as_wasi_has_it(&error);
                *sender.failure.lock() = Some(error);
                told
            })?;
            Ok((response, Box::new(async { Ok(()) }) as _))
        })
    }
}

/// A body, and the memory that it counts as.
struct Held(Vec<u8>, #[expect(dead_code)] Memory);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Sender {
    async fn send(&self, request: http::Request<WasiBody>) -> Result<http::Response<WasiBody>> {
        let ((head, body), mut memory) = (request.into_parts(), self.memory.sharing());
        let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
        let headers =
            head.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes())));
        let mut input = fetch_input(Request {
            method: head.method.to_string(),
            url: head.uri.to_string(),
            headers: headers.collect(),
            body: Some(self.collect(body, &mut memory).await?),
        });
        // As in any host of `wasi:http`, redirects are the guest's to follow.
        input["redirect"] = "manual".into();
        let output = self.fetch(input.to_string()).await?;
        let unreadable = |cause: &dyn std::error::Error| {
            error!(Unavailable, "The response cannot be read: {cause}.")
        };
        let Response { status, headers, body, .. } =
            fetched(&mut serde_json::from_str(&output).map_err(|cause| unreadable(&cause))?);
        memory.hold(body.len() as u64)?;
        // Taking out a secret changes the length.
        let is_kept = |(name, _): &(String, _)| name != "content-length" || head.method == "HEAD";
        let response = http::Response::builder().status(status);
        let response = headers
            .into_iter()
            .filter(is_kept)
            .fold(response, |it, (name, value)| it.header(name, value));
        let body = Full::new(Bytes::from_owner(Held(body, memory))).map_err(|never| match never {});
        response.body(body.boxed_unsync()).map_err(|cause| unreadable(&cause))
    }

    async fn collect(&self, mut body: WasiBody, memory: &mut Memory) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| {
                error!(BadRequest, "A request's body was not finished, so nothing was sent.")
            })?;
            bytes.extend(frame.into_data().unwrap_or_default());
            memory.hold(bytes.len() as u64)?;
            if bytes.len() > self.max_body_bytes {
                fail!(
                    TooLarge,
                    "A request's body can be {}. Send less.",
                    size(self.max_body_bytes)
                );
            }
        }
        Ok(bytes)
    }

    async fn fetch(&self, input: String) -> Result<String> {
        let (mut dispatch, method) = (self.dispatch.clone(), "fetch".to_owned());
        let mut answer = dispatch.call(Call::Method { method, input }, None).await.answer?;
        if let Answer::Method(Progress::Pending(pending)) = answer {
            let ending = dispatch.0.lock().await.ending_of(pending);
            ending.await;
            answer = dispatch.call(Call::Finish { pending }, None).await.answer?;
        }
        match answer {
            Answer::Method(Progress::Ended(mut receipt)) | Answer::Finish(mut receipt) => {
                receipt.take_result()
            }
            _ => fail!(Internal, "A call had another's answer. Please report this."),
        }
    }
}

fn as_wasi_has_it(error: &Error) -> wasi::Error {
    match error.code {
        ErrorCode::PermissionDenied | ErrorCode::ApprovalPending => wasi::Error::HttpRequestDenied,
        ErrorCode::Blocked => wasi::Error::DestinationIpProhibited,
        ErrorCode::Timeout => wasi::Error::HttpResponseTimeout,
        _ => wasi::Error::InternalError(Some(error.to_string())),
    }
}
