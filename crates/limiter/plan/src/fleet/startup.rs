//! The order in which a cluster's parts can start.
//!
//! A slot must not go to something that would only sit on it: a worker could take the last one,
//! and then wait for ever for the control plane behind it. But the provider contract promises
//! little order, and an order that is wrongly assumed is a deadlock too.

use super::{Observed, Obstacle, Start};
use drover_api::{
    Cluster, Machine, MachinePool, annotations, conditions::CONTROL_PLANE_INITIALIZED,
};
use drover_domain::{
    InCluster, MetaExt, conditions, gate::pacing::GrowthRecord, is_control_plane,
    provider::ProviderObject,
};
use jiff::Timestamp;
use std::sync::Arc;

/// Where a control plane names its Machines' infrastructure: the two contracts', Talos's and RKE2's.
const MACHINE_FIELDS: [&str; 4] = [
    "/spec/machineTemplate/spec/infrastructureRef",
    "/spec/machineTemplate/infrastructureRef",
    "/spec/infrastructureTemplate",
    "/spec/infrastructureRef",
];
const IS_EXTERNAL: &str = "/status/externalManagedControlPlane";

/// Control planes without Machines that are known to come up before any worker can.
const SELF_SUFFICIENT_KINDS: [&str; 2] = ["AWSManagedControlPlane", "K0smotronControlPlane"];

/// Without a load balancer, vSphere's Supervisor takes a Cluster's endpoint from its first Machine.
const SUPERVISOR_GROUP: &str = "vmware.infrastructure.cluster.x-k8s.io";

/// What [`Startup`] reads of a control plane.
pub fn control_plane_fields() -> impl Iterator<Item = &'static str> {
    MACHINE_FIELDS.into_iter().chain([IS_EXTERNAL])
}

/// How far one Cluster has come.
pub(super) struct Startup {
    is_unordered: bool,
    has_infrastructure: bool,
    initialized_at: Option<Timestamp>,
    expects_control_plane: bool,
    control_plane_machines: usize,
    /// Its control-plane Machines may never get a Node.
    is_external: bool,
    /// Its control plane is yet to come, takes no slot, and may be made from its workers.
    may_need_workers: bool,
    /// Such a control plane may also need a pool that has yet to get its first slots.
    may_need_a_pool: bool,
}

impl Startup {
    pub fn of(cluster: &Cluster, observed: &Observed) -> Self {
        let key = cluster.metadata.key();
        let plane = observed.control_planes.get(&key);
        let control_plane_machines =
            observed.control_plane_machines.get(&key).copied().unwrap_or(0);
        let initialized_at =
            conditions::true_since(&cluster.status.conditions, CONTROL_PLANE_INITIALIZED);
        let reference = cluster.spec.control_plane_ref.as_ref();
        let makes_machines = |plane: &ProviderObject| {
            MACHINE_FIELDS.iter().any(|field| plane.value(field).is_some())
        };
        let may_need_workers = initialized_at.is_none()
            && control_plane_machines == 0
            && plane.is_some_and(|plane| !makes_machines(plane))
            && reference.is_some_and(|it| !SELF_SUFFICIENT_KINDS.contains(&it.kind.as_str()));
        let is_waiting = |(pool, start): &(Arc<MachinePool>, Start)| {
            let wanted = GrowthRecord::of(pool).map(|growth| growth.wanted).or(pool.spec.replicas);
            *start != Start::Started && wanted != Some(0) && pool.cluster_key() == key
        };
        Self {
            is_unordered: cluster.metadata.annotation(annotations::PROVISION_EARLY).is_some(),
            has_infrastructure: cluster.status.initialization.infrastructure_provisioned
                == Some(true),
            initialized_at,
            expects_control_plane: reference.is_some() || control_plane_machines > 0,
            control_plane_machines,
            is_external: plane.is_some_and(|plane| plane.flag(IS_EXTERNAL)),
            may_need_workers,
            may_need_a_pool: may_need_workers && observed.pools.iter().any(is_waiting),
        }
    }

    pub fn worker_obstacle(&self) -> Option<Obstacle> {
        let lacks_control_plane = self.expects_control_plane && self.initialized_at.is_none();
        if self.is_unordered {
            None
        } else if !self.has_infrastructure {
            Some(Obstacle::ClusterInfrastructure)
        } else {
            let may_go_first = self.may_need_workers && !self.may_need_a_pool;
            (lacks_control_plane && !may_go_first).then_some(Obstacle::ControlPlane)
        }
    }

    pub fn machine_obstacle(&self, machine: &Machine) -> Option<Obstacle> {
        if !is_control_plane(&machine.metadata) {
            return self.worker_obstacle();
        }
        // A control plane knows best when it needs its Machines.
        let may_start = self.is_unordered
            || self.has_infrastructure
            || machine.metadata.controller().is_some()
            || machine.spec.infrastructure_ref.api_group == SUPERVISOR_GROUP;
        (!may_start).then_some(Obstacle::ClusterInfrastructure)
    }

    /// Such pools get their first steps together, since the control plane may need them all.
    pub fn starts_with_pools(&self) -> bool {
        self.may_need_workers && !self.is_unordered
    }

    /// `is_past_first_step` says that its provider has been given a size above 0.
    pub fn pool_obstacle(&self, is_past_first_step: bool) -> Option<Obstacle> {
        match self.starts_with_pools() {
            true => is_past_first_step.then_some(Obstacle::ControlPlane),
            false => self.worker_obstacle(),
        }
    }

    /// Whether a provisioned Machine has no further use for a slot, although it has no Node.
    pub fn is_built(&self, machine: &Machine) -> bool {
        let is_provisioned = machine.status.initialization.infrastructure_provisioned == Some(true)
            || (machine.spec.provider_id.is_some() && !machine.metadata.is_deleting());
        let node_may_need_others = match self.initialized_at {
            // A lone first Machine needs no other. A batch, such as Talos's, may need them all.
            None => self.control_plane_machines > 1,
            // The founders are evidently up. Their Nodes may yet wait for an add-on on a worker.
            Some(initialized_at) => machine.metadata.created_at() < initialized_at,
        };
        is_control_plane(&machine.metadata)
            && is_provisioned
            && (self.is_external || node_may_need_others)
    }
}
