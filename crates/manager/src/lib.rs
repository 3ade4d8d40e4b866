//! Internal to Drover: the combined mode, in which one process runs every service.

mod caches;

use drover_deployment::DeploymentArgs;
use drover_health::HealthArgs;
use drover_limiter::LimiterArgs;
use drover_machine::MachineArgs;
use drover_pool::PoolArgs;
use drover_runtime::{
    Service, ServiceArgs, extensions::ExtensionArgs, gate::GateArgs, service::Program,
};
use drover_webhook::WebhookArgs;

/// Runs the webhook, the controllers and, with --grpc-addr, the limiter, on shared caches
#[derive(Debug, clap::Parser)]
#[command(name = "drover-manager", version)]
// Instances that split a fleet share a limiter that runs elsewhere.
#[command(mut_arg("grpc_addr", |flag| flag.required(false).requires("tls_cert_dir")))]
#[command(mut_arg("tls_cert_dir", |flag| flag.required(false).requires("grpc_addr")))]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,

    #[command(flatten)]
    webhook: WebhookArgs,

    #[command(flatten)]
    limiter: Option<LimiterArgs>,

    #[command(flatten)]
    controllers: Controllers,
}

#[derive(Debug, clap::Args)]
pub struct Controllers {
    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    extensions: ExtensionArgs,

    #[command(flatten)]
    machine: MachineArgs,

    #[command(flatten)]
    deployment: DeploymentArgs,

    #[command(flatten)]
    pool: PoolArgs,

    #[command(flatten)]
    health: HealthArgs,
}

impl Program for Args {
    const NAME: &str = "drover-manager";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.webhook.start(&service).await?;
        // The API server calls only a ready Pod, and may need its conversions to fill the caches.
        service.close_readiness();
        self.controllers.start(&service);
        match self.limiter {
            Some(limiter) => limiter.start(&service).await,
            None => Ok(()),
        }
    }
}

impl Controllers {
    /// A limiter that is started later shares their caches too.
    pub fn start(self, service: &Service) {
        caches::share(service);
        self.machine.start(service, &self.gate, &self.extensions);
        self.deployment.start(service, &self.gate, &self.extensions);
        self.pool.start(service, &self.gate);
        self.health.start(service, &self.gate);
    }
}
