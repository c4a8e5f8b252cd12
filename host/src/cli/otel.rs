//! Sends the spans of turns, runs and calls over OTLP, where the standard variables ask for that.

use std::env;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{self, SdkTracerProvider, SpanData};
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;

use super::terminal;
use crate::runs::SPANS;

/// How long a collector can keep turnbox from exiting.
const FLUSH_TIME: Duration = Duration::from_secs(3);

static PROVIDER: OnceLock<Option<SdkTracerProvider>> = OnceLock::new();

/// The SDK drops what it cannot send, and says nothing. This says so, once for each outage.
#[derive(Debug)]
struct Telling(SpanExporter, AtomicBool);

impl trace::SpanExporter for Telling {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.0.export(batch).await;
        if !self.1.swap(sent.is_err(), Ordering::Relaxed) {
            sent.as_ref().err().inspect(|cause| note_loss(cause));
        }
        Ok(())
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

fn note_loss(cause: &OTelSdkError) {
    terminal::note(&format!(
        "turnbox: spans were not sent. Check OTEL_EXPORTER_OTLP_ENDPOINT. {cause}"
    ));
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn provider() -> Option<SdkTracerProvider> {
    let otlp = |name| {
        variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
            .or(variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_wanted = variable("OTEL_TRACES_EXPORTER")
        .map_or(otlp("ENDPOINT").is_some(), |it| it.split(',').any(|it| it.trim() == "otlp"));
    if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
    {
        return None;
    }
    let _ = crate::os::cryptography().install_default();
    let exporter = match otlp("PROTOCOL") {
        Some(other) if other != "http/protobuf" => Err(format!(
            "turnbox does not speak `{other}`. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's port for that."
        )),
        _ => SpanExporter::builder().with_http().build().map_err(|cause| cause.to_string()),
    };
    let exporter = exporter
        .inspect_err(|why| terminal::note(&format!("turnbox: no spans are sent. {why}")))
        .ok()?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
    let resource = if is_named {
        Resource::builder()
    } else {
        Resource::builder().with_service_name("turnbox")
    };
    Some(
        SdkTracerProvider::builder()
            .with_batch_exporter(Telling(exporter, false.into()))
            .with_resource(resource.build())
            .build(),
    )
}

pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> Option<impl Layer<S>> {
    let tracer = PROVIDER.get_or_init(provider).as_ref()?.tracer("turnbox");
    let layer =
        tracing_opentelemetry::layer().with_tracer(tracer).with_location(false).with_threads(false);
    let layer = layer.with_tracked_inactivity(false).with_target(false);
    Some(layer.with_filter(Targets::new().with_target(SPANS, Level::DEBUG)))
}

/// Sends those that are left.
pub fn flush() {
    if let Some(Some(provider)) = PROVIDER.get()
        && let Err(cause) = provider.shutdown_with_timeout(FLUSH_TIME)
    {
        note_loss(&cause);
    }
}
