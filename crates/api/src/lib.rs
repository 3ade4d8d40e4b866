//! Rust types for Cluster API's `cluster.x-k8s.io/v1beta2` kinds and for Drover's own, with the
//! names of their labels, annotations, finalizers and conditions. Nothing here does I/O.
//!
//! Cluster API's schemas refuse most empty objects and lists. So lists, maps and nested objects
//! without a required member are plain values that are left out when empty, and only optional
//! scalars and objects with a required member are `Option`s.
//!
//! ```
//! use drover_api::{Machine, MachineSpec, ProviderRef};
//!
//! let server = ProviderRef::new("infrastructure.cluster.x-k8s.io", "DevMachine", "worker-0");
//! let mut machine = Machine::new("worker-0", MachineSpec::new("production", server));
//! machine.spec.deletion.node_drain_timeout_seconds = Some(300);
//! ```

#[macro_use]
mod declare;

mod class_patch;
mod class_variable;
mod cluster;
mod cluster_class;
mod condition;
mod definition;
mod deletion_record;
mod disruption_policy;
mod extension_config;
mod ipam;
mod machine;
mod machine_deployment;
mod machine_drain_rule;
mod machine_health_check;
mod machine_pool;
mod machine_set;
mod propagation;
mod provisioning_ledger;
mod provisioning_limit;
mod reason;
mod reference;
mod resource_set;
mod schema;
mod topology;

pub mod annotations;
pub mod conditions;
pub mod field_managers;
pub mod finalizers;
pub mod labels;
pub mod taints;

pub use class_patch::*;
pub use class_variable::*;
pub use cluster::*;
pub use cluster_class::*;
pub use condition::*;
pub use deletion_record::*;
pub use disruption_policy::*;
pub use extension_config::*;
pub use ipam::*;
pub use machine::*;
pub use machine_deployment::*;
pub use machine_drain_rule::*;
pub use machine_health_check::*;
pub use machine_pool::*;
pub use machine_set::*;
pub use propagation::FieldChange;
pub use provisioning_ledger::*;
pub use provisioning_limit::*;
pub use reason::Reason;
pub use reference::*;
pub use resource_set::*;
pub use topology::*;

/// The API group of Cluster API's core kinds.
pub const GROUP: &str = "cluster.x-k8s.io";
/// The API group of IPAddressClaim and IPAddress.
pub const IPAM_GROUP: &str = "ipam.cluster.x-k8s.io";
/// The API group of ClusterResourceSet and its binding.
pub const ADDONS_GROUP: &str = "addons.cluster.x-k8s.io";
/// The API group of ExtensionConfig.
pub const RUNTIME_GROUP: &str = "runtime.cluster.x-k8s.io";
/// The version of Cluster API's kinds that these types describe, and that is stored.
pub const VERSION: &str = "v1beta2";
/// The API group of Drover's own kinds.
pub const DROVER_GROUP: &str = "drover.dev";
/// The version of Drover's own kinds.
pub const DROVER_VERSION: &str = "v1alpha1";

/// The CustomResourceDefinition of every kind in this crate, with its stored version only.
#[doc(hidden)]
pub fn stored_definitions() -> impl Iterator<Item = serde_json::Value> {
    // One at a time, since together they take megabytes.
    [
        Cluster::definition,
        ClusterClass::definition,
        ClusterResourceSet::definition,
        ClusterResourceSetBinding::definition,
        ExtensionConfig::definition,
        IPAddress::definition,
        IPAddressClaim::definition,
        Machine::definition,
        DeletionRecord::definition,
        DisruptionPolicy::definition,
        MachineDeployment::definition,
        MachineDrainRule::definition,
        MachineHealthCheck::definition,
        MachinePool::definition,
        MachineSet::definition,
        ProvisioningLedger::definition,
        ProvisioningLimit::definition,
    ]
    .into_iter()
    .map(|define: fn() -> _| define())
}
