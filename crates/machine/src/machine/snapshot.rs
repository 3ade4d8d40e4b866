//! Everything that a Machine's plan is made from.

use crate::{
    claim::{Claim, is_cluster_api},
    drain::Remaining,
};
use drover_api::{Cluster, Machine, MachineDeployment, MachineSet, ProviderRef};
use drover_runtime::{
    Key, MetaExt,
    conditions::{Verdict, list_names},
    is_control_plane, is_pool_machine, owner_reference, pause,
    provider::Referenced,
    workload::{NODES_BY_PROVIDER_ID, Node, Workload},
};
use jiff::Timestamp;
use std::sync::Arc;

pub struct Snapshot {
    pub machine: Arc<Machine>,
    pub cluster: Option<Arc<Cluster>>,
    pub infrastructure: Claim,
    pub bootstrap: Option<Claim>,
    /// The Machine's set and that set's deployment, if it has both.
    pub lineage: Option<(Arc<MachineSet>, Arc<MachineDeployment>)>,
    pub node: NodeView,
    pub admission: Admission,
    /// Whether the workload cluster will outlive this Machine. Known only during deletion.
    pub cluster_lives_on: bool,
    pub findings: Findings,
}

/// The limiter's word on a Machine that has not started.
#[derive(Clone, Debug, PartialEq)]
pub enum Admission {
    /// The Machine has started already, or could not start if it were allowed to, or its answer
    /// is on the way.
    Undecided,
    Unlimited,
    Granted,
    Held(Verdict),
}

#[derive(Clone, Debug)]
pub enum NodeView {
    /// The workload cluster has not been tried yet.
    Uninspected,
    Unreachable {
        since: Timestamp,
        cause: String,
    },
    Absent,
    /// It cannot be told which Node is the Machine's. The text says why.
    Ambiguous(String),
    Present(Arc<Node>),
}

/// What the errands of this pass have found out. Each takes requests, so they run only on demand.
#[derive(Default)]
pub struct Findings {
    pub drain: Option<Remaining>,
    pub volumes: Option<Remaining>,
    pub node_deletion: Option<Result<(), String>>,
}

impl Snapshot {
    /// Whether a provider may be at work on it. Not judged by status, which a move leaves behind.
    pub fn has_started(&self) -> bool {
        self.machine.spec.provider_id.is_some()
            || self.infrastructure.is_adopted()
            || is_pool_machine(&self.machine.metadata)
    }

    /// The Machine's Cluster, if only a limit could keep the Machine from starting now.
    pub fn cluster_to_start_in(&self) -> Option<&Cluster> {
        let (cluster, metadata) = (self.cluster.as_deref()?, &self.machine.metadata);
        let is_startable = !self.has_started()
            && !metadata.is_deleting()
            && !pause::verdict(Some(cluster), metadata).is_true()
            && self.infrastructure.found().is_some();
        is_startable.then_some(cluster)
    }

    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        std::iter::once(&self.infrastructure).chain(&self.bootstrap)
    }
}

pub fn claim(
    machine: &Machine,
    cluster: Option<&Cluster>,
    reference: &ProviderRef,
    target: Referenced,
) -> Claim {
    let control_plane = cluster.and_then(|cluster| cluster.spec.control_plane_ref.as_ref());
    let control_plane = control_plane.filter(|_| is_control_plane(&machine.metadata));
    Claim::new(
        reference,
        target,
        &owner_reference(machine, true),
        &machine.spec.cluster_name,
        |owner| {
            (owner.kind == "MachineSet" && is_cluster_api(owner))
                || control_plane
                    .is_some_and(|plane| plane.kind == owner.kind && plane.name == owner.name)
        },
    )
}

impl NodeView {
    /// Finds the Node by provider ID alone: its name may since have gone to another Machine's.
    pub fn find(workload: &Workload, machine: &Machine) -> Self {
        let nodes = match workload {
            Workload::Connecting => return Self::Uninspected,
            Workload::Down { since, cause } => {
                return Self::Unreachable { since: *since, cause: cause.clone() };
            }
            Workload::Up(connection) => &connection.nodes,
        };
        let Some(provider_id) = &machine.spec.provider_id else { return Self::Absent };
        let named = machine.status.node_ref.as_ref().map(|node| node.name.as_str());
        if let Some(Err(unreadable)) = named.map(|name| nodes.get(&Key::cluster_scoped(name))) {
            return Self::Ambiguous(unreadable.to_string());
        }
        Self::among(nodes.select(&NODES_BY_PROVIDER_ID, provider_id), named)
    }

    pub fn among(mut matches: Vec<Arc<Node>>, named: Option<&str>) -> Self {
        if matches.iter().any(|node| Some(node.metadata.name()) == named) {
            matches.retain(|node| Some(node.metadata.name()) == named);
        }
        match matches.as_slice() {
            [] => Self::Absent,
            [node] => Self::Present(node.clone()),
            several => {
                let names = list_names(several.iter().map(|node| node.metadata.name()));
                Self::Ambiguous(format!("Nodes {names} all have this Machine's provider ID"))
            }
        }
    }

    pub fn present(&self) -> Option<&Arc<Node>> {
        match self {
            Self::Present(node) => Some(node),
            _ => None,
        }
    }
}
