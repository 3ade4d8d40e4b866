//! Internal to Drover: the provisioning limiter. No stability promise.
//!
//! `leader` runs the book of `drover_limiter_plan`, and has `store` commit it. `grpc` brings the calls.

mod authority;
mod grpc;
mod leader;
mod metrics;
mod observe;
mod status;
mod store;
mod trim;

use crate::{
    grpc::{Auth, Connection, Handlers},
    leader::Leader,
    metrics::Metrics,
    observe::Caches,
    status::Publisher,
};
use drover_go_compat::duration;
use drover_limiter_plan::{book::Settings, fleet};
use drover_runtime::{
    Service, ServiceArgs,
    service::{Program, parse_address},
    tls::TlsListener,
};
use futures::Stream;
use std::{io, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};
use tokio::sync::{mpsc, watch};

/// The limiter: hands out the slots of ProvisioningLimits over gRPC
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "drover-limiter", version)]
pub struct Args {
    #[command(flatten)]
    pub own: LimiterArgs,

    #[command(flatten)]
    service: ServiceArgs,
}

#[derive(Clone, Debug, clap::Args)]
pub struct LimiterArgs {
    /// Serve gRPC over TLS on this address
    #[arg(long, value_parser = parse_address, value_name = "ADDRESS")]
    grpc_addr: SocketAddr,

    /// Folder with tls.crt and tls.key, which are read again when they change
    #[arg(long, value_name = "DIR")]
    tls_cert_dir: PathBuf,

    /// Copy this certificate into a ConfigMap in each namespace labelled drover.dev/limiter-client=true
    #[arg(long, value_name = "FILE")]
    publish_ca_file: Option<PathBuf>,

    /// How long a slot stays reserved for a Machine that has not been created and bound
    #[arg(long, default_value = "2m", value_parser = duration::parse_positive, value_name = "DURATION")]
    reservation_timeout: Duration,

    /// The most demands that one user may have
    #[arg(long, default_value_t = 20_000, value_name = "N")]
    max_waiters: usize,

    /// The most Watch streams that one user may have
    #[arg(long, default_value_t = 64, value_name = "N")]
    max_streams: usize,
}

impl Program for Args {
    const NAME: &str = "drover-limiter";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.own.start(&service).await
    }
}

impl LimiterArgs {
    pub async fn start(self, service: &Service) -> anyhow::Result<()> {
        anyhow::ensure!(
            service.args().namespace.is_none() && service.args().watch_filter.is_none(),
            "the limiter must see every Machine, so it takes neither --namespace nor --watch-filter"
        );
        let listener = TlsListener::bind(self.grpc_addr, &self.tls_cert_dir).await?;
        if let Some(file) = self.publish_ca_file.clone() {
            authority::publish(service, file);
        }
        self.serve(service, listener.into_stream());
        Ok(())
    }

    /// Answers the calls that come over `connections`.
    pub fn serve<C: Connection>(
        &self,
        service: &Service,
        connections: impl Stream<Item = io::Result<C>> + Send + 'static,
    ) {
        service.use_lease(Args::NAME);
        let caches = Caches::start(service);
        let metrics = Metrics::register(service.metrics());
        let (sender, calls) = mpsc::channel(leader::BACKLOG);
        let (serving, is_serving) = watch::channel(false);

        let handlers = Handlers {
            auth: Arc::new(Auth::new(service.client())),
            caches: caches.clone(),
            calls: sender,
            serving: is_serving,
            metrics: metrics.clone(),
        };
        let server = service
            .shutdown()
            .clone()
            .run_until_cancelled_owned(grpc::serve(connections, handlers));
        service.spawn(async { server.await.unwrap_or(Ok(())) });

        let (failure, last_failure) = watch::channel(None);
        service.add_readiness_check(move || last_failure.borrow().clone());

        let reservation_timeout = self.reservation_timeout.as_millis() as fleet::Millis;
        let leader = Leader {
            service: service.clone(),
            publisher: Publisher::start(service, &caches.limits),
            caches,
            settings: Settings { reservation_timeout, max_waiters: self.max_waiters },
            max_streams: self.max_streams,
            calls,
            serving,
            failure,
            metrics,
        };
        service.spawn_when_leading(leader.run());
    }
}
