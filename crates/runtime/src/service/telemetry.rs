//! Logs on standard error, and traces over OTLP when the standard variables ask for them.

use super::args::LogFormat;
use anyhow::Context;
use opentelemetry::{propagation::TextMapPropagator, trace::TracerProvider};
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace::SdkTracerProvider};
use std::{collections::HashMap, env, io::IsTerminal, time::Duration};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{EnvFilter, Layer, layer::SubscriberExt, util::SubscriberInitExt};

/// kube logs each failed request as an error, and we report those ourselves, with context.
const DEFAULT_FILTER: &str = "info,kube_client=off";
const TRACEPARENT: &str = "traceparent";

pub(super) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub(super) fn start(service: &str, format: LogFormat) -> anyhow::Result<Self> {
        let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let logs = match format {
            LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).boxed(),
            LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
        };
        let provider = wants_traces().then(|| tracer_provider(service)).transpose()?;
        let traces = provider
            .as_ref()
            .map(|it| tracing_opentelemetry::layer().with_tracer(it.tracer("drover")));
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_FILTER.into());
        tracing_subscriber::registry().with(logs).with(traces).with(filter).try_init()?;
        Ok(Self(provider))
    }

    pub(super) async fn flush(self) {
        if let Some(provider) = self.0 {
            // A dead collector must not hold up the exit.
            let flush = move || provider.shutdown_with_timeout(Duration::from_secs(1));
            drop(tokio::task::spawn_blocking(flush).await);
        }
    }
}

/// The W3C header that ties a call to the current span, if traces are on.
pub fn traceparent() -> Option<String> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&tracing::Span::current().context(), &mut headers);
    headers.remove(TRACEPARENT)
}

/// Makes `span`, which has not been entered yet, a child of a caller's.
pub fn continue_trace(span: &tracing::Span, traceparent: &str) {
    let headers = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    // This fails only when traces are off.
    drop(span.set_parent(TraceContextPropagator::new().extract(&headers)));
}

fn wants_traces() -> bool {
    let is =
        |name: &str, value: &str| env::var(name).is_ok_and(|set| set.eq_ignore_ascii_case(value));
    let has_endpoint = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
        .iter()
        .any(|name| env::var(name).is_ok_and(|endpoint| !endpoint.is_empty()));
    has_endpoint && !is("OTEL_SDK_DISABLED", "true") && !is("OTEL_TRACES_EXPORTER", "none")
}

fn tracer_provider(service: &str) -> anyhow::Result<SdkTracerProvider> {
    let exporter = opentelemetry_otlp::SpanExporter::builder()
        .with_tonic()
        .build()
        .context("cannot set up the trace exporter")?;
    let name = env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| service.to_owned());
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    let resource = Resource::builder().with_service_name(name).build();
    Ok(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build())
}
