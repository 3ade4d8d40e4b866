//! Everything that a pool's plan is made from.

use drover_api::{Cluster, Machine, MachinePool};
use drover_runtime::{
    MetaExt,
    gate::Admission,
    pause,
    provider::{ProviderObject, claim::Claim},
    workload::Node,
};
use jiff::Timestamp;
use std::sync::Arc;

pub struct Snapshot {
    pub pool: Arc<MachinePool>,
    pub cluster: Option<Arc<Cluster>>,
    pub infrastructure: Claim,
    pub bootstrap: Option<Claim>,
    pub machines: Vec<Arc<Machine>>,
    /// Why the provider's machines cannot be listed.
    pub server_fault: Option<String>,
    pub nodes: Nodes,
    /// `None` unless only a limit could keep the pool from starting.
    pub admission: Option<Admission>,
}

pub enum Nodes {
    /// The workload cluster has not been tried yet.
    Uninspected,
    Unreachable {
        since: Timestamp,
        cause: String,
    },
    Known {
        /// Those of the listed instances, in the list's order.
        listed: Vec<Arc<Node>>,
        /// Those annotated as the pool's. Looked up only during deletion.
        annotated: Vec<Arc<Node>>,
    },
}

impl Snapshot {
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        std::iter::once(&self.infrastructure).chain(&self.bootstrap)
    }

    /// Whether a provider may be at work on it. Not judged by status, which a move leaves behind.
    pub fn has_started(&self) -> bool {
        self.infrastructure.is_adopted() || !self.pool.spec.provider_id_list.is_empty()
    }

    pub fn may_start(&self) -> bool {
        self.has_started()
            || matches!(self.admission, Some(Admission::Unlimited | Admission::Admitted))
    }

    /// The pool's Cluster, if only a limit could keep the pool from starting now.
    pub fn cluster_to_start_in(&self) -> Option<&Cluster> {
        let (cluster, metadata) = (self.cluster.as_deref()?, &self.pool.metadata);
        let is_startable = !self.has_started()
            && !metadata.is_deleting()
            && !pause::verdict(Some(cluster), metadata).is_true()
            && self.infrastructure.found().is_some();
        is_startable.then_some(cluster)
    }

    pub fn desired(&self) -> i32 {
        self.pool.spec.replicas.unwrap_or(1)
    }

    pub fn has_machines(&self) -> bool {
        let kind =
            |group: &ProviderObject| group.text("/status/infrastructureMachineKind").is_some();
        !self.machines.is_empty() || self.infrastructure.found().is_some_and(kind)
    }

    /// Pool providers set either field, whichever contract they declare.
    pub fn is_infrastructure_ready(&self) -> bool {
        self.infrastructure.found().is_some_and(|group| {
            group.flag("/status/ready") || group.flag("/status/initialization/provisioned")
        })
    }

    pub fn is_provisioned(&self) -> bool {
        self.pool.status.initialization.infrastructure_provisioned == Some(true)
            || self.is_infrastructure_ready()
    }

    pub fn reported_replicas(&self) -> Option<i32> {
        self.infrastructure.found()?.count("/status/replicas")
    }

    /// The provider's list of instances, or `None` if it says nothing yet or contradicts itself.
    /// The ready flag does not matter: one failed instance clears it while others go on joining.
    pub fn reported_instances(&self) -> Result<Option<Vec<String>>, String> {
        const MOST_INSTANCES: usize = 10_000;
        const LONGEST_ID: usize = 512;

        let Some(group) = self.infrastructure.found() else { return Ok(None) };
        let mut ids: Vec<String> = group.parse("/spec/providerIDList")?.unwrap_or_default();
        let mut seen = std::collections::HashSet::new();
        // Some providers list an empty ID for an instance that is still being made.
        ids.retain(|id| !id.is_empty() && seen.insert(id.clone()));
        if ids.len() > MOST_INSTANCES || ids.iter().any(|id| id.len() > LONGEST_ID) {
            return Err(format!(
                "{} {} has an invalid spec.providerIDList: a pool holds at most {MOST_INSTANCES} \
                 IDs of at most {LONGEST_ID} bytes",
                group.kind(),
                group.metadata().name()
            ));
        }
        let is_credible = !ids.is_empty()
            || (self.is_provisioned() && self.reported_replicas().unwrap_or(0) == 0);
        Ok(is_credible.then_some(ids))
    }
}
