//! Internal to Drover: the MachineDeployment, MachineSet and DisruptionPolicy controllers.

mod apply;
mod context;
mod deployments;
mod metrics;
mod observe;
mod rollouts;
mod sets;
mod triggers;
pub mod trim;

use context::Context;
use deployments::Deployments;
use drover_deployment_plan::preflight_checks::Checks;
use drover_domain::features::{Feature, FeatureGates};
use drover_runtime::{
    Pace, Queue, Service, ServiceArgs, extensions::ExtensionArgs, gate::GateArgs, service::Program,
};
use sets::Sets;
use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    extensions: ExtensionArgs,

    #[command(flatten)]
    own: DeploymentArgs,
}

#[derive(Clone, Debug, clap::Args)]
pub struct DeploymentArgs {
    /// MachineDeployments to work on at once
    #[arg(long, default_value_t = 50, value_name = "N")]
    machinedeployment_concurrency: usize,

    /// MachineSets to work on at once
    #[arg(long, default_value_t = 50, value_name = "N")]
    machineset_concurrency: usize,

    /// Clusters with a topology to work on at once
    #[arg(long, default_value_t = 50, value_name = "N")]
    clustertopology_concurrency: usize,

    /// ClusterClasses to work on at once
    #[arg(long, default_value_t = 50, value_name = "N")]
    clusterclass_concurrency: usize,

    /// The checks that must pass before a Machine is created or remediated; empty for none
    #[arg(long, default_value = "All", value_name = "CHECK,...")]
    machineset_preflight_checks: Checks,
}

impl Program for Args {
    const NAME: &str = "drover-deployment-controller";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.own.start(&service, &self.gate, &self.extensions);
        Ok(())
    }
}

/// Between passes for an edit or a grant, which someone is waiting for.
const MIN_INTERVAL: Duration = Duration::from_millis(50);

impl DeploymentArgs {
    fn preflight_checks(&self, gates: &FeatureGates) -> Checks {
        let is_on = gates.is_on(Feature::MachineSetPreflightChecks);
        if is_on { self.machineset_preflight_checks } else { Checks::NONE }
    }

    pub fn start(self, service: &Service, gate: &GateArgs, extensions: &ExtensionArgs) {
        service.use_lease(&service.lease_of(Args::NAME));
        let checks = self.preflight_checks(&service.args().feature_gates);
        let context = Context::start(service, gate, extensions, checks);
        let queue =
            |name, concurrency| Queue::new(name, Pace { concurrency, min_interval: MIN_INTERVAL });
        let queues = triggers::Queues {
            deployments: queue("machinedeployment", self.machinedeployment_concurrency),
            sets: queue("machineset", self.machineset_concurrency),
        };
        triggers::subscribe(&context, &queues);
        let deployments = Deployments::new(&context, &queues.deployments);
        service.control(&queues.deployments, &context.deployments, deployments);
        service.control(&queues.sets, &context.sets, Sets::new(&context));
        service.metrics().register_table(metrics::table(context.policies.policies.clone()));
        let intents = rollouts::start(service, &context);
        if !service.has(Feature::ClusterTopology) {
            return;
        }
        let shared = drover_topology::Shared {
            clusters: context.clusters.clone(),
            deployments: context.deployments.clone(),
            sets: context.sets.clone(),
            machines: context.machines.clone(),
            providers: context.providers.clone(),
            extensions: context.extensions.clone(),
            policies: context.policies.clone(),
            intents,
        };
        let concurrency = self.clustertopology_concurrency;
        drover_topology::start(service, shared, concurrency, self.clusterclass_concurrency);
    }
}

#[cfg(test)]
mod tests {
    use super::Checks;

    #[test]
    fn the_feature_gate_turns_every_check_off() {
        use clap::{Args, FromArgMatches};
        let checks = |flag| {
            let command = super::Args::augment_args(clap::Command::new("deployment"));
            let matches = command.get_matches_from(["deployment", flag]);
            let args = super::Args::from_arg_matches(&matches).unwrap();
            args.own.preflight_checks(&args.service.feature_gates)
        };
        assert_eq!(checks("--feature-gates=MachinePool=false"), Checks::ALL);
        assert_eq!(checks("--feature-gates=MachineSetPreflightChecks=false"), Checks::NONE);
    }
}
