//! Internal to Drover: the controllers of Clusters, Machines, resource sets, extensions and CRDs.

mod caches;
mod cluster;
mod extension_config;
mod machine;
mod metrics;
mod migration;
mod resource_set;

use caches::Caches;
pub use caches::PART_OF_MACHINE;
use drover_domain::features::Feature;
use drover_machine_plan::machine::SyncRules;
use drover_runtime::{
    Service, ServiceArgs,
    extensions::ExtensionArgs,
    gate::{Gate, GateArgs},
    service::Program,
};
use regex::Regex;

/// Reconciles Clusters and Machines, from creation to deletion.
#[derive(Debug, clap::Parser)]
#[command(name = "drover-machine-controller", version)]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    extensions: ExtensionArgs,

    #[command(flatten)]
    own: MachineArgs,
}

#[derive(Clone, Debug, clap::Args)]
pub struct MachineArgs {
    /// Clusters to work on at once
    #[arg(long, default_value_t = 50, value_name = "N")]
    cluster_concurrency: usize,

    /// Machines to work on at once
    #[arg(long, default_value_t = 20, value_name = "N")]
    machine_concurrency: usize,

    /// ClusterResourceSets to work on at once
    #[arg(long, default_value_t = 10, value_name = "N")]
    clusterresourceset_concurrency: usize,

    /// ExtensionConfigs to work on at once
    #[arg(long, default_value_t = 10, value_name = "N")]
    extensionconfig_concurrency: usize,

    /// The steps to leave out when the objects of Cluster API's CRDs are migrated
    #[arg(long, value_enum, value_delimiter = ',', value_name = "PHASE")]
    skip_crd_migration_phases: Vec<migration::Phase>,

    /// Also copy Machine labels whose key matches one of these expressions to the Node
    #[arg(long, value_delimiter = ',', value_name = "REGEX")]
    additional_sync_machine_labels: Vec<Regex>,

    /// Also copy Machine annotations whose key matches one of these expressions to the Node
    #[arg(long, value_delimiter = ',', value_name = "REGEX")]
    additional_sync_machine_annotations: Vec<Regex>,
}

/// An empty flag is an empty list, as in Cluster API. As an expression it would match every key.
fn without_empty(mut patterns: Vec<Regex>) -> Vec<Regex> {
    patterns.retain(|pattern| !pattern.as_str().is_empty());
    patterns
}

impl Program for Args {
    const NAME: &str = "drover-machine-controller";

    fn service_args(&self) -> ServiceArgs {
        self.service.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.own.start(&service, &self.gate, &self.extensions);
        Ok(())
    }
}

impl MachineArgs {
    pub fn start(self, service: &Service, gate: &GateArgs, extensions: &ExtensionArgs) {
        service.use_lease(&service.lease_of(Args::NAME));
        let caches = Caches::start(service, extensions);
        let rules = SyncRules {
            labels: without_empty(self.additional_sync_machine_labels),
            annotations: without_empty(self.additional_sync_machine_annotations),
            ignores_taints: !service.has(Feature::MachineTaintPropagation),
        };
        metrics::register(service, &caches);
        cluster::start(service, &caches, self.cluster_concurrency);
        let gate = Gate::start(service, gate);
        machine::start(service, &caches, gate, rules, self.machine_concurrency);
        resource_set::start(service, &caches, self.clusterresourceset_concurrency);
        extension_config::start(service, &caches.extensions, self.extensionconfig_concurrency);
        migration::start(service, &self.skip_crd_migration_phases);
    }
}
