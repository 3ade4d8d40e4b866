//! Which changes wake a Cluster.

use super::Clusters;
use drover_api::Cluster;
use drover_domain::{
    InCluster, Key, MetaExt, class_key, extensions::pending::awaits_deletion_hook, group::pace,
    is_control_plane,
};
use drover_machine_plan::cluster::worker_count;
use drover_runtime::{Cache, Change, Index, Queue, provider::reference_value};
use kube::core::ObjectMeta;

static BY_REFERENCE: Index<Cluster> = Index::new(|cluster| {
    let references = cluster.spec.infrastructure_ref.iter().chain(&cluster.spec.control_plane_ref);
    references.map(|reference| reference_value(cluster.metadata.namespace(), reference)).collect()
});

const BY_CLASS: Index<Cluster> =
    Index::new(|cluster| class_key(cluster).iter().map(Key::to_string).collect());

pub fn subscribe(queue: &Queue, this: &Clusters) {
    let Clusters { caches, classes, .. } = this;
    caches.providers.wake_holders(queue, &caches.clusters, &BY_REFERENCE);
    let clusters = caches.clusters.clone();
    caches.extensions.wake_on_change(queue, move || {
        clusters
            .all()
            .iter()
            .filter(|it| awaits_deletion_hook(it))
            .map(|it| it.metadata.key())
            .collect()
    });
    let waker = queue.clone();
    caches.clusters.subscribe(move |change| {
        let workers = change.new.and_then(|cluster| worker_count(cluster));
        waker.wake_paced(change.key.clone(), pace(workers));
    });
    wake_on_members(queue, &caches.clusters, &caches.machines);
    wake_on_members(queue, &caches.clusters, &caches.sets);
    wake_on_members(queue, &caches.clusters, &caches.deployments);
    wake_on_members(queue, &caches.clusters, &caches.pools);
    let clusters = caches.clusters.clone();
    queue.wake_on(classes, move |class| {
        clusters.select_keys(&BY_CLASS, &class.metadata.key().to_string())
    });
    let waker = queue.clone();
    caches.workloads.on_state(move |cluster| waker.wake(cluster.clone()));
}

/// Counters and messages, which most passes write, wait for the next paced one.
pub fn needs_pass(change: &Change<Cluster>) -> bool {
    change.affects(|cluster| {
        let ObjectMeta { uid, labels, annotations, finalizers, .. } = &cluster.metadata;
        let conditions = cluster.status.conditions.iter();
        let states: Vec<_> = conditions.map(|it| (&it.type_, it.status, &it.reason)).collect();
        let markers = (uid, labels, annotations, finalizers, cluster.metadata.is_deleting());
        (markers, &cluster.spec, &cluster.status.initialization, states)
    })
}

/// A pass reads all the Cluster's Machines, so the more workers it has, the longer their changes
/// are gathered.
fn wake_on_members<T: InCluster>(queue: &Queue, clusters: &Cache<Cluster>, members: &Cache<T>) {
    let queue = queue.clone();
    let clusters = clusters.clone();
    members.subscribe(move |change| {
        for member in change.sides() {
            let key = member.cluster_key();
            let cluster = clusters.get(&key).ok().flatten();
            let cluster = cluster.filter(|_| !is_control_plane(member.meta()));
            queue.wake_paced(key, pace(cluster.and_then(|it| worker_count(&it))));
        }
    });
}
