//! The probe and metrics endpoints.

use super::Service;
use crate::{
    access::{Access, Refusal},
    listen,
    tls::TlsListener,
};
use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use serde_json::json;
use std::{net::SocketAddr, sync::Arc};
use tokio_util::sync::CancellationToken;

const METRICS: &str = "/metrics";

pub(super) async fn serve(service: &Service) -> anyhow::Result<()> {
    if let Some(address) = service.args().health_addr {
        let probes =
            Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness));
        serve_plain(address, probes.with_state(service.clone())).await?;
    }
    let Some(address) = service.args().diagnostics_addr else { return Ok(()) };
    let routes = Router::new().route(METRICS, get(metrics)).with_state(service.clone());
    if service.args().insecure_diagnostics {
        return serve_plain(address, routes).await;
    }
    let access = Arc::new(Access::new(service.client(), None));
    let routes = routes.route_layer(from_fn_with_state(access, admit_readers));
    let listener = TlsListener::bind_self_signed(address).await?;
    tokio::spawn(listener.serve(routes, CancellationToken::new()));
    Ok(())
}

async fn serve_plain(address: SocketAddr, routes: Router) -> anyhow::Result<()> {
    let listener = listen::bind(address).await?;
    tokio::spawn(async move {
        loop {
            let stream = listen::accept(&listener).await;
            tokio::spawn(listen::converse(stream, routes.clone(), CancellationToken::new()));
        }
    });
    Ok(())
}

/// Metrics name every tenant's Clusters.
async fn admit_readers(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let caller = access.identify(header).await?;
    let spec = json!({"nonResourceAttributes": {"verb": "get", "path": METRICS}});
    access.permit(&caller, spec, || format!("get {METRICS}")).await?;
    Ok(next.run(request).await)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let code = match self {
            Self::Unknown(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unchecked => StatusCode::SERVICE_UNAVAILABLE,
        };
        (code, format!("{self}\n")).into_response()
    }
}

async fn readiness(State(service): State<Service>) -> impl IntoResponse {
    match service.unready_reason() {
        None => (StatusCode::OK, service.faults(usize::MAX).unwrap_or_else(|| "ok".into()) + "\n"),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

async fn metrics(State(service): State<Service>) -> impl IntoResponse {
    let text = service.metrics().render().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
