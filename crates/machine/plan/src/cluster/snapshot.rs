//! Everything that a Cluster's plan is made from.

use drover_api::{
    Cluster, Gate, Machine, MachineDeployment, MachinePool, MachineSet, ProviderRef, annotations,
};
use drover_domain::{
    MetaExt,
    extensions::Consultation,
    is_control_plane, owner_reference,
    provider::{ProviderObject, Referenced, claim::Claim},
    shim,
};
use jiff::Timestamp;
use std::sync::Arc;

pub struct Snapshot {
    pub cluster: Arc<Cluster>,
    /// The availability gates of the Cluster's class.
    pub class_gates: Vec<Gate>,
    pub infrastructure: Option<Claim>,
    pub control_plane: Option<Claim>,
    pub pools: Vec<Arc<MachinePool>>,
    pub deployments: Vec<Arc<MachineDeployment>>,
    pub sets: Vec<Arc<MachineSet>>,
    pub machines: Vec<Arc<Machine>>,
    /// Names of the Cluster's groups and Machines that cannot be decoded.
    pub unreadable: Vec<String>,
    pub reach: Reach,
    /// Whether the groups and Machines may be behind the server's.
    pub are_members_cached: bool,
    /// Looked up only while its deletion waits for their word. The error says why that has failed.
    pub extensions: Result<Consultation, String>,
}

/// Whether the workload cluster's API server answers.
pub enum Reach {
    Untried,
    Down {
        since: Timestamp,
        cause: String,
    },
    /// With its `kube-system` namespace's UID, and why the last connection ended.
    Up {
        identity: Option<Arc<str>>,
        last_loss: Option<Arc<str>>,
    },
}

pub fn claim(cluster: &Cluster, reference: &ProviderRef, target: Referenced) -> Claim {
    let owner = owner_reference(cluster, cluster.spec.topology.is_some());
    let done = &cluster.status.initialization;
    let is_built = match cluster.spec.control_plane_ref.as_ref() == Some(reference) {
        true => done.control_plane_initialized,
        false => done.infrastructure_provisioned,
    };
    // A restore leaves the status behind, but not the cluster's identity.
    let has_run = cluster.metadata.annotation(annotations::CLUSTER_UID).is_some();
    Claim::new(reference, target, &owner, cluster.metadata.name(), |it| shim::is_of(cluster, it))
        .unbuilt_if(is_built != Some(true) && !has_run)
}

impl Snapshot {
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.infrastructure.iter().chain(&self.control_plane)
    }

    /// The control plane is plain Machines. A topology's has a provider, named or not yet.
    pub fn has_bare_control_plane(&self) -> bool {
        self.control_plane.is_none() && self.cluster.spec.topology.is_none()
    }

    pub fn control_plane_machines(&self) -> impl Iterator<Item = &Arc<Machine>> {
        self.machines.iter().filter(|machine| is_control_plane(&machine.metadata))
    }

    pub fn worker_machines(&self) -> impl Iterator<Item = &Arc<Machine>> {
        self.machines.iter().filter(|machine| !is_control_plane(&machine.metadata))
    }

    /// The sets that no deployment speaks for.
    pub fn standalone_sets(&self) -> impl Iterator<Item = &Arc<MachineSet>> {
        self.sets.iter().filter(|set| set.metadata.controller().is_none())
    }
}

pub fn found(claim: &Option<Claim>) -> Option<&ProviderObject> {
    claim.as_ref()?.found()
}

/// How many workers it has, or is about to have.
pub fn worker_count(cluster: &Cluster) -> Option<i32> {
    cluster.status.workers.replicas.max(cluster.status.workers.desired_replicas)
}
