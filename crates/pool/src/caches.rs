//! What the pool controller watches, and how it finds a pool's parts.

use drover_api::{Cluster, Machine, MachinePool, ProviderRef, annotations, field_managers, labels};
use drover_runtime::{
    Cache, Collection, InCluster, Index, Key, MetaExt, Queue, Service, Writes,
    cache::drop_managed_fields,
    managed_fields, owner_reference,
    provider::{ProviderObject, Providers, Referenced, claim::Claim, reference_value},
    workload::{Node, Workloads},
};
use kube::core::{DynamicObject, ObjectMeta};
use std::sync::Arc;

static POOLS_BY_REFERENCE: Index<MachinePool> = Index::new("reference", |pool| {
    let spec = &pool.spec.template.spec;
    let references = std::iter::once(&spec.infrastructure_ref).chain(&spec.bootstrap.config_ref);
    references.map(|reference| reference_value(pool.metadata.namespace(), reference)).collect()
});
const POOLS_BY_MEMBERSHIP: Index<MachinePool> =
    Index::new("membership", |pool| vec![membership(pool)]);
const POOLS_BY_INSTANCE: Index<MachinePool> = Index::new("instance", |pool| {
    let cluster = pool.cluster_key();
    pool.spec.provider_id_list.iter().map(|id| format!("{cluster}/{id}")).collect()
});
const MACHINES_BY_MEMBERSHIP: Index<Machine> =
    Index::new("membership", |machine| membership_of(&machine.metadata).into_iter().collect());
const SERVERS_BY_MEMBERSHIP: Index<DynamicObject> =
    Index::new("membership", |server| membership_of(&server.metadata).into_iter().collect());
const NODES_BY_POOL: Index<Node> =
    Index::new("pool", |node| pool_of(node).iter().map(Key::to_string).collect());

/// What the labels of a pool's Machines and infrastructure machines say, as one index value.
fn membership(pool: &MachinePool) -> String {
    format!("{}/{}", pool.cluster_key(), labels::value_for_name(pool.metadata.name()))
}

fn membership_of(member: &ObjectMeta) -> Option<String> {
    let (cluster, pool) = (member.label(labels::CLUSTER_NAME)?, member.label(labels::POOL_NAME)?);
    Some(format!("{}/{cluster}/{pool}", member.namespace()))
}

/// The pool that a Node's annotations name. They outlast its place in the provider's list.
pub fn pool_of(node: &Node) -> Option<Key> {
    let annotation = |key| node.metadata.annotation(key);
    annotation(annotations::OWNER_KIND).filter(|kind| *kind == "MachinePool")?;
    Some(Key::new(
        annotation(annotations::CLUSTER_NAMESPACE)?,
        annotation(annotations::OWNER_NAME)?,
    ))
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
                (node.metadata.managed_fields, node.metadata.labels) = (None, None);
                node.status.conditions.retain(|condition| condition.type_ == "Ready");
                node.status.volumes_attached = Vec::new();
            }),
            clusters,
        }
    }

    /// Wakes a pool when any of its parts changes.
    pub fn wake(&self, queue: &Queue) {
        self.providers.wake_holders(queue, &self.pools, &POOLS_BY_REFERENCE);
        let pools = self.pools.clone();
        queue.wake_on_view(
            &self.clusters,
            |cluster| {
                let ObjectMeta { uid, annotations, deletion_timestamp, .. } =
                    cluster.metadata.clone();
                (
                    uid,
                    annotations,
                    deletion_timestamp,
                    cluster.spec.paused,
                    cluster.status.initialization.clone(),
                )
            },
            move |cluster| pools.keys_in_cluster(&cluster.metadata.key()),
        );

        let pools = self.pools.clone();
        let pools_of = move |member: &ObjectMeta| {
            membership_of(member)
                .map_or_else(Vec::new, |it| pools.select_keys(&POOLS_BY_MEMBERSHIP, &it))
        };
        let (waker, of_server) = (queue.clone(), pools_of.clone());
        queue.wake_on(&self.machines, move |machine| pools_of(&machine.metadata));
        self.providers.subscribe(move |_, change| {
            waker.wake_all(change.sides().flat_map(|server| of_server(&server.metadata)));
        });

        let (waker, pools) = (queue.clone(), self.pools.clone());
        self.workloads.on_state(move |cluster| waker.wake_all(pools.keys_in_cluster(cluster)));
        let (waker, pools) = (queue.clone(), self.pools.clone());
        self.workloads.on_node(move |cluster, change| {
            for node in change.sides() {
                let id = node.spec.provider_id.as_deref().unwrap_or_default();
                let listing = pools.select_keys(&POOLS_BY_INSTANCE, &format!("{cluster}/{id}"));
                waker.wake_all(listing.into_iter().chain(pool_of(node)));
            }
        });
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

pub fn claim(pool: &MachinePool, reference: &ProviderRef, target: Referenced) -> Claim {
    Claim::new(reference, target, &owner_reference(pool, true), &pool.spec.cluster_name, |_| false)
}
