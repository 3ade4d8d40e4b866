//! Internal to Drover: a simulated provider. It creates no real servers, and meets the
//! controllers only through Cluster API's public provider contract.

#[macro_use]
mod kind;

mod behaviour;
mod bootstrap;
mod cluster;
mod control_plane;
mod deleting;
mod endpoint;
mod extension;
mod flight;
mod heartbeats;
mod kinds;
mod kubelet;
mod machine;
mod pod;
mod pool;
mod site;
mod world;

pub use extension::Extension;
pub use flight::Flights;

use drover_runtime::{Service, ServiceArgs, gate::GateArgs, service::Program};

/// A simulated Cluster API provider. It creates no real servers.
#[derive(Debug, clap::Parser)]
#[command(name = "drover-sim-provider", version)]
pub struct Args {
    #[command(flatten)]
    endpoints: endpoint::Options,

    /// Renew each simulated Node's lease, which a cluster with a node life cycle controller needs
    #[arg(long)]
    node_heartbeats: bool,

    #[command(flatten)]
    service: ServiceArgs,

    #[command(flatten)]
    limiter: GateArgs,
}

impl Program for Args {
    const NAME: &str = "drover-sim-provider";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        tracing::info!("this provider is a simulation: it creates no real servers");
        let world = world::World::watch(&service);
        cluster::start(&service, &world, self.endpoints);
        if self.node_heartbeats {
            heartbeats::start(&service, &world.sites.local.nodes);
        }
        machine::start(&service, &world, &world.servers);
        machine::start(&service, &world, &world.legacy_servers);
        bootstrap::start(&service, &world);
        control_plane::start(&service, &world);
        extension::start(&service);
        pool::start(&service, &world, self.limiter.replicas());
        Ok(())
    }
}
