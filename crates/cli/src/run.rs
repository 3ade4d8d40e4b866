//! `drover run`: every service in one program.

use std::process::ExitCode;

use clap::Subcommand;

// A variant is named like its row in `drover_stack::SERVICES`.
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
    /// The simulated provider, which creates no real servers
    Sim(drover_sim::Args),
}

impl Service {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Webhook(args) => drover_webhook::run(args),
            Self::Limiter(args) => drover_limiter::run(args),
            Self::Machine(args) => drover_machine::run(args),
            Self::Deployment(args) => drover_deployment::run(args),
            Self::Pool(args) => drover_pool::run(args),
            Self::Health(args) => drover_health::run(args),
            Self::Sim(args) => drover_sim::run(args),
        }
    }
}
