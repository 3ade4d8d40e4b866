//! The MachineDeployment kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::{
    Condition, GROUP, GroupDeletion, LegacyCondition, MachineNaming, MachineTemplate, VERSION,
    VersionCount, conditions,
};

kind! {
    /// Keeps a number of Machines in existence, and replaces them gradually when their template changes.
    pub struct MachineDeployment { spec: MachineDeploymentSpec, status: MachineDeploymentStatus }
    group: GROUP, version: VERSION, plural: "machinedeployments", scope: Namespaced,
    [
        short_names(&["md"]),
        scale,
        text_column("Cluster", ".spec.clusterName"),
        condition_column("Available", conditions::AVAILABLE),
        replica_columns,
        paused_column,
        text_column("Phase", ".status.phase"),
        age_column,
        text_column("Version", ".spec.template.spec.version"),
    ]
}

object! {
    /// What a MachineDeployment should be.
    pub struct MachineDeploymentSpec {
        /// The Cluster, in the same namespace, that the deployment belongs to. Cannot be changed.
        required cluster_name: String [length(1, 63)],
        /// How many Machines to keep. Defaults to 1, or to a value between the autoscaler's minimum
        /// and maximum if both are annotated.
        optional replicas: Option<i32>,
        /// When and how Machines are replaced.
        optional rollout: Rollout,
        /// Which MachineSets and Machines belong to the deployment. Must match the template's labels.
        required selector: LabelSelector,
        /// What Machines are made from. A change of `version`, `bootstrap`, `infrastructureRef` or
        /// `failureDomain` replaces them; other changes reach them in place.
        required template: MachineTemplate,
        /// How new Machines are named.
        optional machine_naming: MachineNaming,
        /// How unhealthy Machines are replaced.
        optional remediation: GroupRemediation,
        /// Which Machines go first when scaling down.
        optional deletion: GroupDeletion,
        /// Holds rollouts. Scaling and in-place changes go on.
        optional paused: Option<bool>,
    }

    /// When and how the Machines of a deployment are replaced.
    #[derive(Eq)]
    pub struct Rollout [non_empty] {
        /// Once this time has passed, Machines from before it are replaced even if nothing changed.
        optional after: Option<Time>,
        /// How Machines are replaced. Defaults to a rolling update.
        optional strategy: Option<RolloutStrategy>,
    }

    /// How the Machines of a deployment are replaced.
    #[derive(Eq)]
    pub struct RolloutStrategy [non_empty] {
        /// RollingUpdate replaces Machines a few at a time. OnDelete replaces only those that someone deletes.
        required type_: RolloutStrategyType,
        /// The pace of a rolling update.
        optional rolling_update: RollingUpdate,
    }

    /// The pace of a rolling update. The two bounds cannot both be 0.
    #[derive(Eq)]
    pub struct RollingUpdate [non_empty] {
        /// How far the available Machines may fall short of `replicas`: a number, or a percentage
        /// rounded down. Defaults to 0.
        optional max_unavailable: Option<IntOrString>,
        /// How many Machines may exist beyond `replicas`: a number, or a percentage rounded up.
        /// Defaults to 1.
        optional max_surge: Option<IntOrString>,
    }

    /// How a deployment replaces unhealthy Machines.
    #[derive(Eq)]
    pub struct GroupRemediation [non_empty] {
        /// How many may be in deletion at once: a number, or a percentage of `replicas` rounded up.
        /// Unset means no limit.
        optional max_in_flight: Option<IntOrString>,
    }

    /// What has been observed of a MachineDeployment.
    pub struct MachineDeploymentStatus [non_empty] {
        /// The deployment's conditions, summed up by Available.
        optional conditions: Vec<Condition> [conditions],
        /// The latest generation that was reconciled without an error.
        optional observed_generation: Option<i64> [minimum(1)],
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
        /// What the deployment is doing, in one word.
        optional phase: Option<MachineDeploymentPhase>,
        /// Status that only older API versions show.
        optional deprecated: MachineDeploymentDeprecatedStatus,
    }

    /// Status that only older API versions show.
    pub struct MachineDeploymentDeprecatedStatus {
        /// What v1beta1 clients see.
        optional v1beta1: MachineDeploymentLegacyStatus,
    }

    /// The v1beta1 status of a MachineDeployment.
    pub struct MachineDeploymentLegacyStatus {
        /// The conditions that v1beta1 clients see.
        optional conditions: Vec<LegacyCondition>,
        /// How many Machines were made from the current template.
        optional updated_replicas: Option<i32>,
        /// How many Machines have a Ready Node.
        optional ready_replicas: Option<i32>,
        /// How many Machines have a Node that has been Ready for `minReadySeconds`.
        optional available_replicas: Option<i32>,
        /// How many more Machines should be available.
        optional unavailable_replicas: Option<i32>,
    }
}

string_enum! {
    /// The ways to replace Machines.
    #[non_exhaustive]
    pub enum RolloutStrategyType { RollingUpdate, OnDelete, }

    /// What a MachineDeployment is doing.
    #[non_exhaustive]
    pub enum MachineDeploymentPhase { ScalingUp, ScalingDown, Running, Failed, Unknown, }
}

impl RolloutStrategy {
    /// A rolling update within these bounds.
    pub fn rolling_update(max_surge: IntOrString, max_unavailable: IntOrString) -> Self {
        let rolling_update =
            RollingUpdate { max_surge: Some(max_surge), max_unavailable: Some(max_unavailable) };
        Self { type_: RolloutStrategyType::RollingUpdate, rolling_update }
    }

    /// Replacement of only those Machines that someone deletes.
    pub fn on_delete() -> Self {
        Self { type_: RolloutStrategyType::OnDelete, rolling_update: RollingUpdate::default() }
    }
}
