//! Which changes wake which set or deployment, and how soon.

use crate::context::Context;
use drover_api::{
    Cluster, Machine, MachineDeployment, MachineSet, MachineSpec, ProviderRef,
    annotations::{RECEIVE_MACHINES_FROM, REMEDIATION_RECORD},
};
use drover_deployment_plan::{Owner, plan::is_acknowledged, surroundings::references};
use drover_domain::{InCluster, Key, MetaExt, extensions::pending::listed, group::pace};
use drover_runtime::{Change, Index, Queue, provider::reference_value};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::DynamicObject;
use std::sync::Arc;

const SETS_BY_TEMPLATE: Index<MachineSet> =
    Index::new(|set| templates(&set.metadata, &set.spec.template.spec));
const DEPLOYMENTS_BY_TEMPLATE: Index<MachineDeployment> =
    Index::new(|it| templates(&it.metadata, &it.spec.template.spec));
const BY_CONTROL_PLANE: Index<Cluster> = Index::new(|cluster| {
    let references = cluster.spec.control_plane_ref.iter();
    references.map(|it| reference_value(cluster.metadata.namespace(), it)).collect()
});

fn templates(holder: &ObjectMeta, spec: &MachineSpec) -> Vec<String> {
    references(spec).map(|reference| reference_value(holder.namespace(), reference)).collect()
}

/// Everything that the planners read of an object but its status. The generation covers the spec.
pub fn intent(metadata: &ObjectMeta) -> impl PartialEq {
    let ObjectMeta { uid, generation, labels, annotations, owner_references, finalizers, .. } =
        metadata;
    (uid, generation, labels, annotations, owner_references, finalizers, metadata.is_deleting())
}

#[derive(Clone)]
pub struct Queues {
    pub deployments: Queue,
    pub sets: Queue,
}

struct Triggers {
    context: Arc<Context>,
    queues: Queues,
}

pub fn subscribe(context: &Arc<Context>, queues: &Queues) {
    let Context { clusters, deployments, sets, machines, checks, providers, gate, .. } = &**context;
    let triggers = || Triggers { context: context.clone(), queues: queues.clone() };
    let this = triggers();
    gate.subscribe::<MachineSet>(move |key| this.on_answer(key));
    let this = triggers();
    checks.subscribe(move |change| {
        if change.affects(|check| check.metadata.annotation(REMEDIATION_RECORD)) {
            let sets =
                change.sides().flat_map(|it| this.context.sets.keys_in_cluster(&it.cluster_key()));
            sets.for_each(|set| drop(this.set(set)));
        }
    });
    let all = deployments.clone();
    context.extensions.wake_on_change(&queues.deployments, move || all.keys());
    let all = deployments.clone();
    context.policies.wake_on_change(&queues.deployments, move || all.keys());
    providers.wake_holders(&queues.sets, sets, &SETS_BY_TEMPLATE);
    providers.wake_holders(&queues.deployments, deployments, &DEPLOYMENTS_BY_TEMPLATE);
    let this = triggers();
    providers.subscribe(move |resource, change| {
        this.on_clone(change);
        this.on_control_plane(&resource.group, &resource.kind, change);
    });
    let this = triggers();
    clusters.subscribe(move |change| {
        if change.affects(|cluster| intent(&cluster.metadata)) {
            this.whole_cluster(change.key);
        }
    });
    let this = triggers();
    deployments.subscribe(move |change| {
        // Someone else's write to the status is put right without hurry.
        let size = change.new.and_then(|deployment| deployment.size());
        this.queues.deployments.wake_paced(change.key.clone(), pace(size));
    });
    let this = triggers();
    sets.subscribe(move |change| this.on_set(change));
    let this = triggers();
    machines.subscribe(move |change| this.on_machine(change));
}

impl Triggers {
    fn whole_cluster(&self, cluster: &Key) {
        self.queues.sets.wake_all(self.context.sets.keys_in_cluster(cluster));
        self.queues.deployments.wake_all(self.context.deployments.keys_in_cluster(cluster));
    }

    /// Triggers a set without hurry, and returns its deployment.
    fn set(&self, key: Key) -> Option<Key> {
        let set = self.context.sets.get(&key).ok().flatten()?;
        self.queues.sets.wake_paced(key, pace(set.size()));
        set.metadata.controller_key::<MachineDeployment>()
    }

    fn deployment(&self, key: Key) {
        let deployment = self.context.deployments.get(&key).ok().flatten();
        self.queues.deployments.wake_paced(key, pace(deployment.and_then(|it| it.size())));
    }

    /// A slot may be what lets the set's deployment delete a Machine.
    fn on_answer(&self, set: Key) {
        let found = self.context.sets.get(&set).ok().flatten();
        self.queues.sets.wake(set);
        if let Some(key) = found.and_then(|it| it.metadata.controller_key::<MachineDeployment>()) {
            self.deployment(key);
        }
    }

    fn on_set(&self, change: &Change<MachineSet>) {
        self.set(change.key.clone());
        if let Some(heir) = change
            .new
            .filter(|_| change.affects(|it| it.metadata.annotation(RECEIVE_MACHINES_FROM)))
        {
            self.queues.sets.wake_all(
                listed(&heir.metadata, RECEIVE_MACHINES_FROM).map(|name| change.key.sibling(name)),
            );
        }
        let is_awaited = change.affects(|set| {
            (intent(&set.metadata), is_acknowledged(&set.metadata, &set.status.conditions))
        });
        for set in change.sides() {
            match set.metadata.controller_key::<MachineDeployment>() {
                Some(key) if is_awaited => self.queues.deployments.wake(key),
                Some(key) => self.deployment(key),
                None if is_awaited => {
                    let adopters = self.context.deployments.keys_in_cluster(&set.cluster_key());
                    self.queues.deployments.wake_all(adopters);
                }
                None => {}
            }
        }
    }

    fn on_machine(&self, change: &Change<Machine>) {
        if !change.affects(|machine| (intent(&machine.metadata), &machine.status)) {
            return;
        }
        for machine in change.sides() {
            if let Some(set) = machine.metadata.controller_key::<MachineSet>() {
                self.set(set).into_iter().for_each(|key| self.deployment(key));
            } else if machine.metadata.controller().is_none()
                && change.affects(|it| intent(&it.metadata))
            {
                self.whole_cluster(&machine.cluster_key());
            }
        }
    }

    fn on_clone(&self, change: &Change<DynamicObject>) {
        // A set sees to the end of a clone that never got a Machine.
        if let Some(old) = change.old.filter(|_| change.affects(|it| it.metadata.is_deleting()))
            && let Some(creator) = old.metadata.owners().iter().find(|it| it.kind == "MachineSet")
        {
            self.set(change.key.sibling(&creator.name));
        }
        let has_new_keys =
            change.affects(|clone| (&clone.metadata.labels, &clone.metadata.annotations));
        let Some(clone) = change.new.filter(|_| has_new_keys) else { return };
        let machine = (clone.metadata.controller_key::<Machine>())
            .and_then(|key| self.context.machines.get(&key).ok().flatten());
        let creator = clone.metadata.owners().iter().find(|owner| owner.kind == "MachineSet");
        let set = machine.and_then(|machine| machine.metadata.controller_key::<MachineSet>());
        if let Some(set) = set.or_else(|| Some(change.key.sibling(&creator?.name))) {
            self.set(set);
        }
    }

    fn on_control_plane(&self, group: &str, kind: &str, change: &Change<DynamicObject>) {
        let versions = ["/spec/version", "/status/version", "/status/versions"];
        if change.affects(|object| versions.map(|pointer| object.data.pointer(pointer))) {
            let value = reference_value(
                change.key.namespace(),
                &ProviderRef::new(group, kind, change.key.name()),
            );
            let clusters = self.context.clusters.select_keys(&BY_CONTROL_PLANE, &value);
            clusters.iter().for_each(|cluster| self.whole_cluster(cluster));
        }
    }
}
