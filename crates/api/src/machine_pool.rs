//! The MachinePool kind.

use k8s_openapi::api::core::v1::ObjectReference;

use crate::{
    Condition, GROUP, LegacyCondition, MachineInitialization, MachineTemplate, VERSION,
    VersionCount,
};

kind! {
    /// A group of servers that the infrastructure provider scales and replaces by itself.
    pub struct MachinePool { spec: MachinePoolSpec, status: MachinePoolStatus }
    group: GROUP, version: VERSION, plural: "machinepools", scope: Namespaced,
    [
        short_names(&["mp"]),
        scale,
        text_column("Cluster", ".spec.clusterName"),
        replica_columns,
        paused_column,
        text_column("Phase", ".status.phase"),
        age_column,
        text_column("Version", ".spec.template.spec.version"),
    ]
}

object! {
    /// What a MachinePool should be.
    pub struct MachinePoolSpec {
        /// The Cluster, in the same namespace, that the pool belongs to. Cannot be changed.
        required cluster_name: String [length(1, 63)],
        /// How many servers to keep. Defaults to 1, or to a value between the autoscaler's minimum
        /// and maximum if both are annotated.
        optional replicas: Option<i32>,
        /// What the servers are made from. Its references name the providers' objects, not templates.
        required template: MachineTemplate,
        /// The provider's identifiers of the servers, copied from its object.
        optional provider_id_list as "providerIDList": Vec<String> [list(0, 10000), item_length(1, 512)],
        /// Which of the Cluster's failure domains to spread the servers over.
        optional failure_domains: Vec<String> [list(0, 100), item_length(1, 256)],
    }

    /// What has been observed of a MachinePool.
    pub struct MachinePoolStatus [non_empty] {
        /// The pool's conditions.
        optional conditions: Vec<Condition> [conditions],
        /// Which steps of provisioning have finished.
        optional initialization: MachineInitialization,
        /// The Nodes that have joined.
        optional node_refs: Vec<ObjectReference> [list(0, 10000)],
        /// How many servers the provider reports.
        optional replicas: Option<i32>,
        /// How many servers are ready.
        optional ready_replicas: Option<i32>,
        /// How many servers have been ready for `minReadySeconds`.
        optional available_replicas: Option<i32>,
        /// How many servers are up to date.
        optional up_to_date_replicas: Option<i32>,
        /// How many servers run each Kubernetes version.
        optional versions: Vec<VersionCount> [version_counts],
        /// What the pool is doing, in one word.
        optional phase: Option<MachinePoolPhase>,
        /// The latest generation that was reconciled without an error.
        optional observed_generation: Option<i64> [minimum(1)],
        /// Status that only older API versions show.
        optional deprecated: MachinePoolDeprecatedStatus,
    }

    /// Status that only older API versions show.
    pub struct MachinePoolDeprecatedStatus {
        /// What v1beta1 clients see.
        optional v1beta1: MachinePoolLegacyStatus,
    }

    /// The v1beta1 status of a MachinePool.
    pub struct MachinePoolLegacyStatus {
        /// The conditions that v1beta1 clients see.
        optional conditions: Vec<LegacyCondition>,
        /// A provider's code for a failure that it will not recover from.
        optional failure_reason: Option<String>,
        /// The provider's description of that failure.
        optional failure_message: Option<String> [length(1, 10240)],
        /// How many Nodes are Ready.
        optional ready_replicas: Option<i32>,
        /// How many Nodes have been Ready for `minReadySeconds`.
        optional available_replicas: Option<i32>,
        /// How many more Nodes should be available.
        optional unavailable_replicas: Option<i32>,
    }
}

string_enum! {
    /// What a MachinePool is doing.
    #[non_exhaustive]
    pub enum MachinePoolPhase {
        Pending, Provisioning, Provisioned, Running, ScalingUp, ScalingDown, Scaling, Deleting, Failed, Unknown,
    }
}
