//! The Cluster kind.

use std::collections::BTreeMap;

use crate::{
    Condition, DeprecatedStatus, GROUP, Gate, ProviderRef, Topology, VERSION, VersionCount,
    conditions,
};

kind! {
    /// A Kubernetes cluster: its infrastructure, its control plane and the Machines that name it.
    pub struct Cluster { spec: ClusterSpec, status: ClusterStatus }
    group: GROUP, version: VERSION, plural: "clusters", scope: Namespaced,
    [
        short_names(&["cl"]),
        text_column("ClusterClass", ".spec.topology.classRef.name"),
        condition_column("Available", conditions::AVAILABLE),
        count_column("CP Desired", ".status.controlPlane.desiredReplicas"),
        count_column("CP Current", ".status.controlPlane.replicas"), wide,
        count_column("CP Ready", ".status.controlPlane.readyReplicas"), wide,
        count_column("CP Available", ".status.controlPlane.availableReplicas"),
        count_column("CP Up-to-date", ".status.controlPlane.upToDateReplicas"),
        count_column("W Desired", ".status.workers.desiredReplicas"),
        count_column("W Current", ".status.workers.replicas"), wide,
        count_column("W Ready", ".status.workers.readyReplicas"), wide,
        count_column("W Available", ".status.workers.availableReplicas"),
        count_column("W Up-to-date", ".status.workers.upToDateReplicas"),
        paused_column,
        text_column("Phase", ".status.phase"),
        age_column,
        text_column("Version", ".spec.topology.version"),
    ]
}

object! {
    /// What a Cluster should be.
    pub struct ClusterSpec [non_empty] {
        /// Stops all work on the Cluster and on everything in it, deletion included.
        optional paused: Option<bool>,
        /// Network settings for providers to use.
        optional cluster_network: ClusterNetwork,
        /// Where the cluster's API server listens. Copied from a provider unless given.
        optional control_plane_endpoint: ApiEndpoint,
        /// The control-plane provider's object.
        optional control_plane_ref: Option<ProviderRef>,
        /// The infrastructure provider's object.
        optional infrastructure_ref: Option<ProviderRef>,
        /// Builds the cluster from a ClusterClass.
        optional topology: Option<Topology>,
        /// Further conditions of the Cluster that its Available condition waits for. They take the
        /// place of the class's.
        optional availability_gates: Vec<Gate> [gates],
    }

    /// A cluster's network settings.
    #[derive(Eq)]
    pub struct ClusterNetwork [non_empty] {
        /// The port that the API server binds to.
        optional api_server_port: Option<i32> [range(1, 65535)],
        /// Where the addresses of Services come from.
        optional services: Option<NetworkRanges>,
        /// Where the addresses of Pods come from.
        optional pods: Option<NetworkRanges>,
        /// The DNS domain of Services.
        optional service_domain: Option<String> [length(1, 253)],
    }

    /// Ranges of IP addresses.
    #[derive(Eq)]
    pub struct NetworkRanges {
        /// The ranges, in CIDR notation.
        required cidr_blocks: Vec<String> [list(1, 100), item_length(1, 43)],
    }

    /// Where an API server listens.
    #[derive(Eq)]
    pub struct ApiEndpoint [non_empty] {
        /// Its host name or IP address.
        optional host: Option<String> [length(1, 512)],
        /// Its port.
        optional port: Option<i32> [range(1, 65535)],
    }

    /// What has been observed of a Cluster.
    pub struct ClusterStatus [non_empty] {
        /// The Cluster's conditions, summed up by Available.
        optional conditions: Vec<Condition> [conditions],
        /// Which steps of provisioning have finished. They are never undone.
        optional initialization: ClusterInitialization,
        /// Counts of the control plane's Machines.
        optional control_plane: ReplicaSummary,
        /// Counts of all other Machines.
        optional workers: ReplicaSummary,
        /// Where the infrastructure provider can place Machines.
        optional failure_domains: Vec<FailureDomain> [keyed_list(1, 100, &["name"])],
        /// Where the Cluster is in its life, in one word.
        optional phase: Option<ClusterPhase>,
        /// The latest generation that was reconciled without an error.
        optional observed_generation: Option<i64> [minimum(1)],
        /// Status that only older API versions show.
        optional deprecated: DeprecatedStatus,
    }

    /// The finished steps of a Cluster's provisioning.
    #[derive(Eq)]
    pub struct ClusterInitialization [non_empty] {
        /// The infrastructure provider has finished creating the cluster's infrastructure.
        optional infrastructure_provisioned: Option<bool>,
        /// The control plane has accepted requests at least once.
        optional control_plane_initialized: Option<bool>,
    }

    /// Counts of one part of a Cluster's Machines.
    #[derive(Eq)]
    pub struct ReplicaSummary {
        /// How many there should be.
        optional desired_replicas: Option<i32>,
        /// How many exist, those being deleted included.
        optional replicas: Option<i32>,
        /// How many are UpToDate.
        optional up_to_date_replicas: Option<i32>,
        /// How many are Ready.
        optional ready_replicas: Option<i32>,
        /// How many are Available.
        optional available_replicas: Option<i32>,
        /// How many run each Kubernetes version.
        optional versions: Vec<VersionCount> [list(1, 32)],
        /// The versions that an upgrade has yet to go through, in order.
        optional upgrade_plan: Vec<UpgradeStep> [list(1, 32)],
    }

    /// One step of an upgrade.
    #[derive(Eq)]
    pub struct UpgradeStep {
        /// The Kubernetes version that the step leads to.
        required version: String [length(1, 256)],
    }

    /// A place, such as a zone, whose Machines may fail together.
    #[derive(Eq)]
    pub struct FailureDomain {
        /// The name by which Machines ask for it.
        required name: String [length(1, 256)],
        /// Whether control-plane Machines may be placed there.
        optional control_plane: Option<bool>,
        /// Whatever else the provider says about it.
        optional attributes: BTreeMap<String, String>,
    }
}

string_enum! {
    /// Where a Cluster is in its life.
    #[non_exhaustive]
    pub enum ClusterPhase { Pending, Provisioning, Provisioned, Deleting, Failed, Unknown, }
}

impl ApiEndpoint {
    /// The endpoint at this host and port.
    pub fn new(host: impl Into<String>, port: i32) -> Self {
        Self { host: Some(host.into()), port: Some(port) }
    }

    /// Whether both host and port are known.
    pub fn is_valid(&self) -> bool {
        self.host.as_ref().is_some_and(|host| !host.is_empty())
            && self.port.is_some_and(|port| port > 0)
    }
}

impl UpgradeStep {
    /// The step to this version.
    pub fn new(version: impl Into<String>) -> Self {
        Self { version: version.into() }
    }
}

impl FailureDomain {
    /// A failure domain without attributes.
    pub fn new(name: impl Into<String>, control_plane: bool) -> Self {
        Self { name: name.into(), control_plane: Some(control_plane), attributes: BTreeMap::new() }
    }
}
