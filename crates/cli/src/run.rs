//! `drover run`: every service in one program.

use std::process::ExitCode;

use clap::Subcommand;
use drover_runtime::service::main;

// A variant is named like its row in `drover_stack::SERVICES`, or like `MANAGER`.
#[derive(Subcommand)]
pub enum Service {
    /// Default, validate and convert objects for the API server
    Webhook(drover_webhook::Args),
    /// The limiter, which hands out the slots of ProvisioningLimits
    Limiter(drover_limiter::Args),
    /// The Cluster, Machine and ClusterResourceSet controllers
    Machine(drover_machine::Args),
    /// The MachineDeployment, MachineSet and topology controllers
    Deployment(drover_deployment::Args),
    /// The MachinePool controller
    Pool(drover_pool::Args),
    /// The MachineHealthCheck controller, for Cluster API or OpenShift
    Health(drover_health::Args),
    /// All of the above in one process, on shared caches
    Manager(Box<drover_manager::Args>),
    /// The simulated provider, which creates no real servers
    Sim(drover_sim::Args),
}

impl Service {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Webhook(args) => main(args),
            Self::Limiter(args) => main(args),
            Self::Machine(args) => main(args),
            Self::Deployment(args) => main(args),
            Self::Pool(args) => main(args),
            Self::Health(args) => main(args),
            Self::Manager(args) => main(*args),
            Self::Sim(args) => main(args),
        }
    }
}
