//! ClusterResourceSets: manifests from ConfigMaps and Secrets, applied to the Clusters selected.
//!
//! Three small controllers share the work, so that each binding has its writers in turn and a dead
//! cluster holds up no other: one per Cluster applies, one per binding prunes, one per set reports.

mod delivery;
mod pruning;
mod report;
mod sender;
mod sources;
mod triggers;
use crate::caches::Caches;
use drover_api::{Cluster, ClusterResourceSet, ClusterResourceSetBinding};
use drover_domain::{MetaExt, Object};
use drover_runtime::{Cache, Index, Pace, Queue, Service, workload::Workloads};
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
    let pace = Pace { concurrency, min_interval: Duration::from_secs(1) };
    let queues = ["clusterresourceset-apply", "clusterresourcesetbinding", "clusterresourceset"]
        .map(|name| Queue::new(name, pace));

    triggers::subscribe(&queues, &context);
    let [applying, pruning, reporting] = &queues;
    service.control(applying, &context.clusters, delivery::Deliveries(context.clone()));
    service.control(pruning, &context.bindings, pruning::Prunings(context.clone()));
    service.control(reporting, &context.sets, report::Reports(context.clone()));
}

fn in_namespace<T: Object>(cache: &Cache<T>, namespace: &str) -> Vec<Arc<T>> {
    cache.select(&Index::new(|object: &T| vec![object.meta().namespace().to_owned()]), namespace)
}
