//! `/metrics`, for Prometheus. It needs no token, so it has counts alone, and no label that an agent chooses.

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};
use turnbox_gate::error;

use super::Exit;
use crate::host::Host;
use crate::runs::RUN_CODE;
use crate::store::RunSummary;

const STORE_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(2);

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    runs: Family<Labels<2>, Counter>,
    errors: Family<Labels<1>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    calls: Counter,
    waiting: [Gauge; 2],
    is_store_up: Gauge,
}

impl Metrics {
    pub fn new() -> Arc<Self> {
        let mut it = Self {
            registry: Registry::with_prefix("turnbox"),
            runs: Family::default(),
            errors: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_25, 4.0, 11))
            }),
            calls: Counter::default(),
            waiting: Default::default(),
            is_store_up: Gauge::default(),
        };
        let (registry, [approvals, paused]) = (&mut it.registry, it.waiting.clone());
        registry.register(
            "runs",
            "Scripts and direct calls that have ended or paused",
            it.runs.clone(),
        );
        registry.register("errors", "Those that had an error", it.errors.clone());
        registry.register_with_unit(
            "run_duration",
            "How long they took",
            Unit::Seconds,
            it.durations.clone(),
        );
        registry.register(
            "script_calls",
            "Calls made by scripts that have ended",
            it.calls.clone(),
        );
        registry.register(
            "pending_approvals",
            "Questions that wait, in the whole store",
            approvals,
        );
        registry.register("paused_runs", "Runs that are paused, likewise", paused);
        registry.register(
            "store_up",
            "Whether those two are fresh, and not as they last were",
            it.is_store_up.clone(),
        );
        Arc::new(it)
    }

    pub fn count(&self, run: &RunSummary) {
        let kind = ("kind", if run.call == RUN_CODE { "script" } else { "call" }.to_owned());
        self.runs.get_or_create(&[kind.clone(), ("status", run.status.to_string())]).inc();
        run.error_code.map(|code| self.errors.get_or_create(&[("code", code.to_string())]).inc());
        // One that has paused is timed when it ends.
        if run.status != crate::store::RunStatus::Paused {
            self.durations.get_or_create(&[kind]).observe(run.duration_ms / 1000.0);
            self.calls.inc_by(run.call_count as u64);
        }
    }

    async fn to_text(&self, host: &Host) -> Exit<String> {
        let counting = host.0.agents.with_runs(|store| store.waiting());
        let counts = tokio::time::timeout(STORE_TIMEOUT, counting).await.ok().and_then(Result::ok);
        self.is_store_up.set(counts.is_some().into());
        for (gauge, count) in self.waiting.iter().zip(counts.into_iter().flatten()) {
            gauge.set(count.into());
        }
        let mut text = String::new();
        encode(&mut text, &self.registry).map_err(|cause| error!(Internal, "{cause}"))?;
        Ok(text)
    }

    pub fn route(self: Arc<Self>, host: Host) -> Router {
        let kind = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        Router::new().route(
            "/metrics",
            get(async move || self.to_text(&host).await.map(|text| (kind, text))),
        )
    }
}
