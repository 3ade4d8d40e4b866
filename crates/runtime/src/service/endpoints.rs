//! The probe and metrics endpoints.

use super::Service;
use anyhow::Context;
use axum::{Router, extract::State, http::StatusCode, response::IntoResponse, routing::get};
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;

pub(super) async fn serve(service: &Service) -> anyhow::Result<()> {
    let probes =
        Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness));
    let diagnostics = Router::new().route("/metrics", get(metrics));
    for (address, routes) in
        [(service.args().health_addr, probes), (service.args().diagnostics_addr, diagnostics)]
    {
        let Some(address) = address else { continue };
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        tokio::spawn(axum::serve(listener, routes.with_state(service.clone())).into_future());
    }
    Ok(())
}

async fn readiness(State(service): State<Service>) -> impl IntoResponse {
    match service.unready_reason() {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

async fn metrics(State(service): State<Service>) -> impl IntoResponse {
    let text = service.metrics().render().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
