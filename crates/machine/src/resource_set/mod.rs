//! ClusterResourceSets: manifests from ConfigMaps and Secrets, applied to the Clusters selected.
//!
//! Three small controllers share the work, so that each binding has its writers in turn and a dead
//! cluster holds up no other: one per Cluster applies, one per binding prunes, one per set reports.

mod applier;
mod binding;
mod manifests;
mod pruner;
mod reporter;
mod sources;
#[cfg(test)]
mod tests;

use crate::caches::Caches;
use drover_api::{Cluster, ClusterResourceSet, ClusterResourceSetBinding};
use drover_runtime::{
    Cache, Index, Key, MetaExt, Object, Pace, Queue, Service, workload::Workloads,
};
use sources::Sources;
use std::{sync::Arc, time::Duration};

#[derive(Clone)]
struct Context {
    service: Service,
    clusters: Cache<Cluster>,
    sets: Cache<ClusterResourceSet>,
    bindings: Cache<ClusterResourceSetBinding>,
    sources: Sources,
    workloads: Workloads,
}

pub fn start(service: &Service, caches: &Caches, concurrency: usize) {
    let context = Context {
        service: service.clone(),
        clusters: caches.clusters.clone(),
        sets: service.watch(),
        bindings: service.watch(),
        sources: Sources::start(service),
        workloads: caches.workloads.clone(),
    };
    let Context { clusters, sets, bindings, sources, workloads, .. } = &context;
    let pace = Pace { concurrency, min_interval: Duration::from_secs(1) };
    let [applying, pruning, reporting] =
        ["clusterresourceset-apply", "clusterresourcesetbinding", "clusterresourceset"]
            .map(|name| Queue::new(name, pace));

    let intent = |set: &ClusterResourceSet| {
        (
            set.spec.clone(),
            set.metadata.annotations.clone(),
            set.metadata.finalizers.clone(),
            set.metadata.is_deleting(),
        )
    };
    applying.wake_on_view(sets, intent, neighbours(clusters));
    applying.wake_on(bindings, |binding| [binding.metadata.key()]);
    let waker = applying.clone();
    workloads.on_state(move |cluster| waker.wake(cluster.clone()));

    pruning.wake_on_view(sets, |set| set.metadata.is_deleting(), neighbours(bindings));
    pruning.wake_on_view(
        clusters,
        |cluster| cluster.metadata.is_deleting(),
        |cluster| [cluster.metadata.key()],
    );

    reporting.wake_on(bindings, neighbours(sets));
    reporting.wake_on_view(clusters, selection, neighbours(sets));

    let (watched, wakers) = (context.clone(), (applying.clone(), reporting.clone()));
    sources.subscribe(move |source| {
        let names_it = |set: &&Arc<ClusterResourceSet>| {
            set.spec.resources.iter().any(|named| named.name == source.name())
        };
        for set in in_namespace(&watched.sets, source.namespace()).iter().filter(names_it) {
            wakers.0.wake_all(neighbours(&watched.clusters)(set.as_ref()));
            wakers.1.wake(set.metadata.key());
        }
    });

    service.control(&applying, clusters, applier::Applier(context.clone()));
    service.control(&pruning, bindings, pruner::Pruner(context.clone()));
    service.control(&reporting, sets, reporter::Reporter(context.clone()));
}

/// What decides whether a Cluster gets a set.
fn selection(cluster: &Cluster) -> impl PartialEq + use<> {
    (cluster.metadata.labels.clone(), cluster.metadata.is_deleting(), cluster.spec.paused)
}

fn in_namespace<T: Object>(cache: &Cache<T>, namespace: &str) -> Vec<Arc<T>> {
    cache.select(
        &Index::new("namespace", |object: &T| vec![object.meta().namespace().to_owned()]),
        namespace,
    )
}

/// Maps an object to everything in `cache` that shares its namespace.
fn neighbours<T: Object, U: Object>(cache: &Cache<T>) -> impl Fn(&U) -> Vec<Key> + use<T, U> {
    let cache = cache.clone();
    move |object| {
        in_namespace(&cache, object.meta().namespace())
            .iter()
            .map(|other| other.meta().key())
            .collect()
    }
}
