//! Which changes wake a topology, a class, and the holders of copies.

use crate::world::{Shared, World};
use drover_api::{
    Cluster, ClusterClass, Machine, ProviderRef,
    annotations::KEPT_REVISION,
    conditions::{CONTROL_PLANE_INITIALIZED, TOPOLOGY_RECONCILED},
};
use drover_domain::{InCluster, Key, MetaExt, class_key, conditions, group::awaits_remediation};
use drover_runtime::{Cache, Change, Index, Queue, provider::reference_value};
use drover_topology_plan::{
    activity,
    class::template_uses,
    cluster::deletion_hold,
    copies::{Holder, cluster_of},
};
use kube::core::DynamicObject;
use std::{sync::Arc, time::Duration};

static CLUSTERS_BY_CLASS: Index<Cluster> =
    Index::new(|cluster| class_key(cluster).iter().map(Key::to_string).collect());

static CLASSES_BY_TEMPLATE: Index<ClusterClass> = Index::new(|class| {
    let references = template_uses(class).into_iter().map(|used| used.reference);
    references
        .map(|it| {
            reference_value(
                class.metadata.namespace(),
                &ProviderRef::new(it.api_group(), &it.kind, &it.name),
            )
        })
        .collect()
});

pub struct Queues {
    pub clusters: Queue,
    pub classes: Queue,
    pub deployments: Queue,
    pub sets: Queue,
}

pub fn subscribe(queues: &Queues, world: &World) {
    let Shared { clusters, deployments, sets, providers, extensions, .. } = &world.shared;
    wake_clusters(world, &queues.clusters);
    let (all_clusters, all_classes) = (clusters.clone(), world.classes.clone());
    extensions.wake_on_change(&queues.clusters, move || all_clusters.keys());
    extensions.wake_on_change(&queues.classes, move || all_classes.keys());
    let all_clusters = clusters.clone();
    world.shared.policies.wake_on_change(&queues.clusters, move || all_clusters.keys());
    providers.wake_holders(&queues.classes, &world.classes, &CLASSES_BY_TEMPLATE);
    wake_on_resume(&queues.deployments, deployments, clusters);
    wake_on_resume(&queues.sets, sets, clusters);
}

/// Most changes of a Cluster are of counters that a topology does not read.
pub fn needs_pass(change: &Change<Cluster>) -> bool {
    change.affects(|cluster| {
        let Cluster { metadata, spec, status, .. } = cluster;
        let reported = (
            conditions::find(&status.conditions, TOPOLOGY_RECONCILED),
            &status.control_plane.upgrade_plan,
            &status.workers.upgrade_plan,
            conditions::is_true(&status.conditions, CONTROL_PLANE_INITIALIZED),
            deletion_hold(cluster),
        );
        (
            spec,
            &metadata.uid,
            &metadata.finalizers,
            &metadata.labels,
            &metadata.annotations,
            metadata.is_deleting(),
            reported,
        )
    })
}

fn wake_on_resume<T: Holder>(queue: &Queue, holders: &Cache<T>, clusters: &Cache<Cluster>) {
    let holders = holders.clone();
    queue.wake_on_view(
        clusters,
        |cluster| cluster.spec.paused,
        move |cluster| holders.keys_in_cluster(&cluster.metadata.key()),
    );
}

fn wake_clusters(world: &World, queue: &Queue) {
    let Shared { clusters, sets, machines, providers, .. } = &world.shared;
    let users = {
        let (clusters, intents) = (clusters.clone(), world.shared.intents.clone());
        move |class: &Key| {
            let users = clusters.select_keys(&CLUSTERS_BY_CLASS, &class.to_string());
            // Until they are planned again, no later wave may take them for being up to date.
            users.iter().for_each(|cluster| intents.set(cluster, None));
            users
        }
    };
    let users_of_class = users.clone();
    queue.wake_on(&world.classes, move |class| users_of_class(&class.metadata.key()));
    for cache in &world.generated {
        let waker = queue.clone();
        cache.subscribe(move |change| {
            if change.affects(|object| {
                (
                    &object.data,
                    &object.metadata.labels,
                    &object.metadata.annotations,
                    object.metadata.generation,
                )
            }) {
                waker.wake_all(change.sides().filter_map(|object| cluster_of(&object.metadata)));
            }
        });
    }
    queue.wake_on_view(
        sets,
        |set| (set.metadata.is_deleting(), set.metadata.annotation(KEPT_REVISION).is_some()),
        |set| cluster_of(&set.metadata).map(|_| set.cluster_key()),
    );
    let waker = queue.clone();
    machines.subscribe(move |change| {
        // Only an outdated Machine's end, its update in place, or its kubelet catching up lets an upgrade go on.
        let lags = |machine: Option<&Arc<Machine>>| {
            machine.is_some_and(|machine| activity::kubelet_lags(machine))
        };
        let is_updated = change.old.is_some() && change.affects(|it| &it.spec.version);
        let has_failed = change.affects(awaits_remediation) && change.old.is_some();
        if change.new.is_none() || is_updated || has_failed || lags(change.old) != lags(change.new)
        {
            change
                .sides()
                .filter_map(|machine| cluster_of(&machine.metadata))
                .for_each(|key| waker.wake_paced(key, Duration::from_secs(1)));
        }
    });
    let waker = queue.clone();
    let classes = world.classes.clone();
    providers.subscribe(move |resource, change| {
        // A Machine's own objects inherit the owned label, and are none of the topology's business.
        let is_generated = |object: &&DynamicObject| {
            !object
                .metadata
                .owners()
                .iter()
                .any(|owner| matches!(&*owner.kind, "Machine" | "MachineSet"))
        };
        waker.wake_all(
            change.sides().filter(is_generated).filter_map(|object| cluster_of(&object.metadata)),
        );
        if resource.kind.ends_with("Template") {
            let reference = ProviderRef::new(&resource.group, &resource.kind, change.key.name());
            let holders = classes.select_keys(
                &CLASSES_BY_TEMPLATE,
                &reference_value(change.key.namespace(), &reference),
            );
            waker.wake_all(holders.iter().flat_map(&users));
        }
    });
}
