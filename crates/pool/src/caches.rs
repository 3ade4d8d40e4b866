//! What the pool controller watches, and how it finds a pool's parts.

use drover_api::{Cluster, Machine, MachinePool, ProviderRef, field_managers, labels};
use drover_domain::{
    InCluster, Key, MetaExt, managed_fields,
    provider::{ProviderObject, claim::Claim},
    workload::Node,
};
use drover_pool_plan::{members::pool_of, pool::claim};
use drover_runtime::{
    Cache, Collection, Index, Service, Writes, cache::drop_managed_fields, provider::Providers,
    workload::Workloads,
};
use kube::core::{DynamicObject, ObjectMeta};
use std::sync::Arc;

const MACHINES_BY_MEMBERSHIP: Index<Machine> =
    Index::new(|machine| membership_of(&machine.metadata).into_iter().collect());
const SERVERS_BY_MEMBERSHIP: Index<DynamicObject> =
    Index::new(|server| membership_of(&server.metadata).into_iter().collect());
const NODES_BY_POOL: Index<Node> =
    Index::new(|node| pool_of(node).iter().map(Key::to_string).collect());

/// What the labels of a pool's Machines and infrastructure machines say, as one index value.
pub fn membership(pool: &MachinePool) -> String {
    format!("{}/{}", pool.cluster_key(), labels::value_for_name(pool.metadata.name()))
}

pub fn membership_of(member: &ObjectMeta) -> Option<String> {
    let cluster = member.label(labels::CLUSTER_NAME)?;
    let pool = member.label(labels::POOL_NAME)?;
    Some(format!("{}/{cluster}/{pool}", member.namespace()))
}

/// The Nodes that are annotated as this pool's.
pub fn annotated_nodes(nodes: &Cache<Node>, pool: &MachinePool) -> Vec<Arc<Node>> {
    nodes.select(&NODES_BY_POOL, &pool.metadata.key().to_string())
}

#[derive(Clone)]
pub struct Caches {
    pub pools: Cache<MachinePool>,
    pub clusters: Cache<Cluster>,
    /// Only those of pools.
    pub machines: Cache<Machine>,
    pub providers: Providers,
    pub workloads: Workloads,
}

impl Caches {
    pub fn start(service: &Service) -> Self {
        let clusters = service.watch();
        let machines = Collection::of::<Machine>().within(service.args().namespace.as_deref());
        Self {
            pools: service.watch(),
            machines: service.watch_collection(machines.labels(labels::POOL_NAME), |machine| {
                managed_fields::compact(&mut machine.metadata, &[field_managers::MACHINE_POOL]);
            }),
            providers: Providers::start(service, drop_managed_fields),
            workloads: Workloads::start(service, &clusters, |node| {
                node.metadata.managed_fields = None;
                node.metadata.labels = None;
                node.status.conditions.retain(|condition| condition.type_ == "Ready");
                node.status.volumes_attached = Vec::new();
            }),
            clusters,
        }
    }

    pub async fn cluster(
        &self,
        pool: &MachinePool,
        writes: &Writes,
    ) -> anyhow::Result<Option<Arc<Cluster>>> {
        Ok(match self.clusters.get(&pool.cluster_key())? {
            // A new Cluster may not be in the cache yet, and could be paused.
            None => writes.to(&self.clusters).read_live(&pool.cluster_key()).await?.map(Arc::new),
            cached => cached,
        })
    }

    pub async fn claim(
        &self,
        pool: &MachinePool,
        reference: &ProviderRef,
        writes: &Writes,
    ) -> Claim {
        claim(
            pool,
            reference,
            self.providers.get(pool.metadata.namespace(), reference, writes).await,
        )
    }

    /// Labels alone do not make a Machine the pool's: it must have no other controller.
    pub fn machines_of(&self, pool: &MachinePool) -> Vec<Arc<Machine>> {
        let mut machines = self.machines.select(&MACHINES_BY_MEMBERSHIP, &membership(pool));
        machines.retain(|machine| {
            let metadata = &machine.metadata;
            metadata.controller().is_none()
                || metadata.controller_key::<MachinePool>() == Some(pool.metadata.key())
        });
        machines
    }

    /// The pool's infrastructure machines, if its provider has any. The error is fit for a condition.
    pub async fn servers_of(
        &self,
        pool: &MachinePool,
        infrastructure: &Claim,
    ) -> Result<Option<Vec<ProviderObject>>, String> {
        let Some(group) = infrastructure.found() else { return Ok(None) };
        let Some(kind) = group.text("/status/infrastructureMachineKind") else { return Ok(None) };
        let kind = self.providers.kind_at(group.api_version(), kind)?;
        kind.ready().await?;
        let servers = kind.cache.select(&SERVERS_BY_MEMBERSHIP, &membership(pool));
        Ok(Some(servers.into_iter().map(|server| kind.wrap(server)).collect()))
    }
}
