//! Which changes wake a pool, in either controller.

use crate::caches::{Caches, membership, membership_of};
use drover_api::MachinePool;
use drover_domain::{InCluster, MetaExt};
use drover_pool_plan::members::pool_of;
use drover_runtime::{Index, Queue, provider::reference_value};
use kube::core::ObjectMeta;

static POOLS_BY_REFERENCE: Index<MachinePool> = Index::new(|pool| {
    let spec = &pool.spec.template.spec;
    let references = std::iter::once(&spec.infrastructure_ref).chain(&spec.bootstrap.config_ref);
    references.map(|reference| reference_value(pool.metadata.namespace(), reference)).collect()
});

const POOLS_BY_MEMBERSHIP: Index<MachinePool> = Index::new(|pool| vec![membership(pool)]);

const POOLS_BY_INSTANCE: Index<MachinePool> = Index::new(|pool| {
    let cluster = pool.cluster_key();
    pool.spec.provider_id_list.iter().map(|id| format!("{cluster}/{id}")).collect()
});

/// Wakes a pool when any of its parts changes.
pub fn subscribe(queue: &Queue, caches: &Caches) {
    caches.providers.wake_holders(queue, &caches.pools, &POOLS_BY_REFERENCE);
    let pools = caches.pools.clone();
    queue.wake_on_view(
        &caches.clusters,
        |cluster| {
            let ObjectMeta { uid, annotations, deletion_timestamp, .. } = cluster.metadata.clone();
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

    let pools = caches.pools.clone();
    let pools_of = move |member: &ObjectMeta| {
        membership_of(member)
            .map_or_else(Vec::new, |it| pools.select_keys(&POOLS_BY_MEMBERSHIP, &it))
    };
    let waker = queue.clone();
    let of_server = pools_of.clone();
    queue.wake_on(&caches.machines, move |machine| pools_of(&machine.metadata));
    caches.providers.subscribe(move |_, change| {
        waker.wake_all(change.sides().flat_map(|server| of_server(&server.metadata)));
    });

    let waker = queue.clone();
    let pools = caches.pools.clone();
    caches.workloads.on_state(move |cluster| waker.wake_all(pools.keys_in_cluster(cluster)));
    let waker = queue.clone();
    let pools = caches.pools.clone();
    caches.workloads.on_node(move |cluster, change| {
        for node in change.sides() {
            let id = node.spec.provider_id.as_deref().unwrap_or_default();
            let listing = pools.select_keys(&POOLS_BY_INSTANCE, &format!("{cluster}/{id}"));
            waker.wake_all(listing.into_iter().chain(pool_of(node)));
        }
    });
}
