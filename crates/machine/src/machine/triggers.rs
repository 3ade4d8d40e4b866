//! Which changes wake a Machine. Groups and Clusters change often, so each is reduced to what a
//! Machine's plan reads: one Machine's progress must not wake all its siblings.

use crate::caches::Caches;
use drover_api::{Cluster, Machine, MachineDeployment, MachineSet, MachineSpec};
use drover_domain::{MetaExt, in_place};
use drover_machine_plan::machine::revision;
use drover_runtime::{Index, Queue, provider::reference_value};

static BY_REFERENCE: Index<Machine> = Index::new(|machine| {
    let references =
        std::iter::once(&machine.spec.infrastructure_ref).chain(&machine.spec.bootstrap.config_ref);
    references.map(|reference| reference_value(machine.metadata.namespace(), reference)).collect()
});

pub fn subscribe(queue: &Queue, caches: &Caches) {
    caches.providers.wake_holders(queue, &caches.machines, &BY_REFERENCE);
    let machines = caches.machines.clone();
    caches.extensions.wake_on_change(queue, move || {
        let all = machines.all();
        all.iter()
            .filter(|it| in_place::is_marked(&it.metadata))
            .map(|it| it.metadata.key())
            .collect()
    });

    let machines = caches.machines.clone();
    let view = |cluster: &Cluster| {
        let metadata = &cluster.metadata;
        let markers = (
            metadata.uid.clone(),
            metadata.labels.clone(),
            metadata.annotations.clone(),
            metadata.is_deleting(),
        );
        (markers, cluster.spec.paused, cluster.status.initialization.clone())
    };
    queue.wake_on_view(&caches.clusters, view, move |cluster| {
        machines.keys_in_cluster(&cluster.metadata.key())
    });

    let machines = caches.machines.clone();
    let view = |set: &MachineSet| {
        (
            rollout_fields(&set.spec.template.spec),
            revision(&set.metadata),
            set.metadata.controller().cloned(),
        )
    };
    queue.wake_on_view(&caches.sets, view, move |set| machines.keys_controlled_by(&set.metadata));

    let machines = caches.machines.clone();
    let sets = caches.sets.clone();
    let view = |deployment: &MachineDeployment| {
        let spec = &deployment.spec;
        (
            rollout_fields(&spec.template.spec),
            revision(&deployment.metadata),
            spec.rollout.after.clone(),
        )
    };
    queue.wake_on_view(&caches.deployments, view, move |deployment| {
        let sets = sets.controlled_by(&deployment.metadata);
        sets.iter().flat_map(|set| machines.keys_controlled_by(&set.metadata)).collect::<Vec<_>>()
    });

    let waker = queue.clone();
    let machines = caches.machines.clone();
    caches.machines.subscribe(move |change| {
        if change.affects(|machine| (&machine.spec.provider_id, &machine.status.node_ref)) {
            waker.wake_all(change.sides().flat_map(|machine| machines.rivals_of(machine)));
        }
    });

    let waker = queue.clone();
    let machines = caches.machines.clone();
    caches.workloads.on_state(move |cluster| waker.wake_all(machines.keys_in_cluster(cluster)));
    let waker = queue.clone();
    let machines = caches.machines.clone();
    caches.workloads.on_node(move |cluster, change| {
        waker.wake_all(change.sides().flat_map(|node| machines.keys_for_node(cluster, node)));
    });
}

fn rollout_fields(spec: &MachineSpec) -> MachineSpec {
    let mut fields = MachineSpec::default();
    fields.copy_rollout_from(spec);
    fields
}
