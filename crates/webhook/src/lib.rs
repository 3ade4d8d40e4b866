//! Internal to Drover: the admission and conversion webhooks. No stability promise.
//!
//! `rules` says what each kind defaults and refuses, `checks` holds what several kinds share, and
//! `review` turns that into answers for the API server. `advice` only warns, and `pacing` holds
//! back a limited pool's replicas.

mod advice;
mod checks;
mod conversion;
mod depth;
mod excerpt;
mod findings;
mod gates;
mod leaving;
mod pacing;
mod patch;
mod review;
mod rules;
pub mod server;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use drover_runtime::tls::TlsListener;
use drover_runtime::{
    Service, ServiceArgs,
    service::{self, Program},
};

/// Defaults, validates and converts Cluster API's objects for the API server
#[derive(Debug, clap::Parser)]
#[command(name = "drover-webhook", version)]
pub struct Args {
    #[command(flatten)]
    own: WebhookArgs,

    #[command(flatten)]
    service: ServiceArgs,
}

#[derive(Debug, clap::Args)]
pub struct WebhookArgs {
    /// Serve the webhooks on this address
    #[arg(long, default_value = ":9443", value_parser = service::parse_address, value_name = "ADDRESS")]
    webhook_addr: SocketAddr,

    /// Folder with tls.crt and tls.key, which are read again when they change
    #[arg(long, default_value = "/tmp/k8s-webhook-server/serving-certs", value_name = "DIR")]
    webhook_cert_dir: PathBuf,

    /// How long to go on serving after SIGTERM, while the API server turns to other replicas
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(..=8), value_name = "N")]
    shutdown_delay_seconds: u64,
}

impl Program for Args {
    const NAME: &str = "drover-webhook";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.own.start(&service).await
    }
}

impl WebhookArgs {
    pub async fn start(self, service: &Service) -> anyhow::Result<()> {
        let listener = TlsListener::bind(self.webhook_addr, &self.webhook_cert_dir).await?;
        let router = server::router(service);
        let shutdown = service.shutdown().clone();
        let delay = Duration::from_secs(self.shutdown_delay_seconds);
        service.spawn(async move {
            leaving::serve(listener, router, shutdown, delay).await;
            Ok(())
        });
        Ok(())
    }
}
