//! The MachineSet kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{Condition, GROUP, LegacyCondition, MachineTemplate, VERSION};

kind! {
    /// Keeps a number of Machines in existence, all made from one template.
    pub struct MachineSet { spec: MachineSetSpec, status: MachineSetStatus }
    group: GROUP, version: VERSION, plural: "machinesets", scope: Namespaced,
    [
        short_names(&["ms"]),
        scale,
        text_column("Cluster", ".spec.clusterName"),
        replica_columns,
        paused_column,
        age_column,
        text_column("Version", ".spec.template.spec.version"),
    ]
}

object! {
    /// What a MachineSet should be.
    pub struct MachineSetSpec {
        /// The Cluster, in the same namespace, that the set belongs to. Cannot be changed.
        required cluster_name: String [length(1, 63)],
        /// How many Machines to keep. Defaults to 1, or to a value between the autoscaler's minimum
        /// and maximum if both are annotated.
        optional replicas: Option<i32>,
        /// Which Machines belong to the set. Must match the template's labels.
        required selector: LabelSelector,
        /// What new Machines are made from.
        required template: MachineTemplate,
        /// How new Machines are named.
        optional machine_naming: MachineNaming,
        /// Which Machines go first when scaling down.
        optional deletion: GroupDeletion,
    }

    /// How the Machines of a group are named.
    #[derive(Eq)]
    pub struct MachineNaming [non_empty] {
        /// A Go template over `.cluster.name`, `.machineSet.name` and `.random`, which it must use.
        /// Defaults to `{{ .machineSet.name }}-{{ .random }}`. A name over 63 characters is cut to 58
        /// and given five random ones.
        optional template: Option<String> [length(1, 256)],
    }

    /// How a group picks the Machines to delete.
    #[derive(Eq)]
    pub struct GroupDeletion [non_empty] {
        /// The order among Machines that are neither marked for deletion nor unhealthy. Defaults to Random.
        optional order: Option<DeletionOrder>,
    }

    /// What has been observed of a MachineSet.
    pub struct MachineSetStatus [non_empty] {
        /// The set's conditions.
        optional conditions: Vec<Condition> [conditions],
        /// The selector as a string, for the scale subresource.
        optional selector: Option<String> [length(1, 4096)],
        /// How many Machines exist, those being deleted included.
        optional replicas: Option<i32>,
        /// How many Machines are Ready.
        optional ready_replicas: Option<i32>,
        /// How many Machines are Available.
        optional available_replicas: Option<i32>,
        /// How many Machines are UpToDate.
        optional up_to_date_replicas: Option<i32>,
        /// How many Machines run each Kubernetes version.
        optional versions: Vec<VersionCount> [version_counts],
        /// The latest generation that was reconciled without an error.
        optional observed_generation: Option<i64> [minimum(1)],
        /// Status that only older API versions show.
        optional deprecated: MachineSetDeprecatedStatus,
    }

    /// The number of Machines at one Kubernetes version.
    #[derive(Eq)]
    pub struct VersionCount {
        /// The version.
        required version: String [length(1, 256)],
        /// How many Machines run it.
        optional replicas: Option<i32> [minimum(1)],
    }

    /// Status that only older API versions show.
    pub struct MachineSetDeprecatedStatus {
        /// What v1beta1 clients see.
        optional v1beta1: MachineSetLegacyStatus,
    }

    /// The v1beta1 status of a MachineSet.
    pub struct MachineSetLegacyStatus {
        /// The conditions that v1beta1 clients see.
        optional conditions: Vec<LegacyCondition>,
        /// A code for a failure that will not heal.
        optional failure_reason: Option<String>,
        /// A description of that failure.
        optional failure_message: Option<String> [length(1, 10240)],
        /// How many Machines carry all of the template's labels.
        optional fully_labeled_replicas: Option<i32>,
        /// How many Machines have a Ready Node.
        optional ready_replicas: Option<i32>,
        /// How many Machines have a Node that has been Ready for `minReadySeconds`.
        optional available_replicas: Option<i32>,
    }
}

string_enum! {
    /// Which of several equal Machines is deleted first.
    #[non_exhaustive]
    pub enum DeletionOrder { Random, Newest, Oldest, }
}

impl VersionCount {
    /// A count for this version. The schema has no room for 0, which is left out.
    pub fn new(version: impl Into<String>, replicas: i32) -> Self {
        Self { version: version.into(), replicas: (replicas > 0).then_some(replicas) }
    }
}
