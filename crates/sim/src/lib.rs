//! Internal to Drover: a simulated provider. It creates no real servers, and meets the
//! controllers only through Cluster API's public provider contract.

#[macro_use]
mod kind;

mod behaviour;
mod bootstrap;
mod cluster;
mod control_plane;
mod endpoint;
mod flight;
mod kubelet;
mod machine;
mod pod;
mod site;
mod world;

pub use flight::Flights;

use drover_runtime::{ServiceArgs, service};
use std::process::ExitCode;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,
}

pub fn run(args: Args) -> ExitCode {
    service::main("drover-sim-provider", args.service, async |service| {
        tracing::info!("this provider is a simulation: it creates no real servers");
        let world = world::World::watch(&service);
        cluster::start(&service, &world);
        machine::start(&service, &world, &world.servers);
        machine::start(&service, &world, &world.legacy_servers);
        bootstrap::start(&service, &world);
        control_plane::start(&service, &world);
        Ok(())
    })
}
