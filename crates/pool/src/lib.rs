//! Internal to Drover: the MachinePool controller.
//!
//! It is two controllers, so that a pool's counts never wait for thousands of writes to its Nodes:
//! `pool` keeps the MachinePool itself, and `members` its Machines and Nodes.

mod caches;
mod members;
mod pool;
mod triggers;

use caches::Caches;
use drover_domain::features::Feature;
use drover_runtime::{
    Pace, Service, ServiceArgs,
    gate::{Gate, GateArgs},
    service::Program,
};
use std::time::Duration;

/// A pass takes in all that changed since the last, so a burst costs writes by time, not by size.
const PASS_INTERVAL: Duration = Duration::from_millis(500);

/// Reconciles MachinePools, with their Machines and Nodes.
#[derive(Debug, clap::Parser)]
#[command(name = "drover-pool-controller", version)]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    own: PoolArgs,
}

#[derive(Clone, Debug, clap::Args)]
pub struct PoolArgs {
    /// MachinePools to work on at once
    #[arg(long, default_value_t = 50, value_name = "N")]
    machinepool_concurrency: usize,
}

impl Program for Args {
    const NAME: &str = "drover-pool-controller";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.own.start(&service, &self.gate);
        Ok(())
    }
}

impl PoolArgs {
    pub fn start(self, service: &Service, gate: &GateArgs) {
        service.use_lease(&service.lease_of(Args::NAME));
        if !service.has(Feature::MachinePool) {
            tracing::info!("the feature gate MachinePool is off, so there is nothing to do");
            return;
        }
        let caches = Caches::start(service);
        let pace = Pace { concurrency: self.machinepool_concurrency, min_interval: PASS_INTERVAL };
        pool::start(service, &caches, Gate::start(service, gate), pace);
        members::start(service, &caches, pace);
    }
}
