//! A deployment's surge and availability, and what a topology may do to its groups.

use super::{deletions::stated_cause, is_deletion};
use crate::world::World;
use drover_api::{Machine, MachineDeployment, MachineSet, annotations, labels};
use drover_memory_server::{Change, Object, Server};
use drover_schedules::{Checker, Objects};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// A controller cannot act on what it has not seen, so all of this is since it was last at rest.
#[derive(Default)]
pub(super) struct Promise {
    checker: Checker,
    specs: Vec<Arc<MachineDeployment>>,
    most_machines: usize,
    /// By set.
    most_replicas: BTreeMap<String, u64>,
    /// How often the topology has changed the template, in the whole schedule.
    rollouts: usize,
}

fn typed<T: DeserializeOwned>(object: &Object) -> Arc<T> {
    Arc::new(T::deserialize(&**object).unwrap())
}

fn members<'a>(
    server: &'a Server,
    kind: &str,
    cluster: &'a str,
) -> impl Iterator<Item = &'a Arc<Object>> {
    server
        .all(kind)
        .filter(move |it| it.namespace() == cluster && it.label(labels::DEPLOYMENT_NAME).is_some())
}

/// The deployment's Machines or sets as they were before `change`.
fn before<T: DeserializeOwned>(server: &Server, change: &Change) -> Objects<T> {
    let others = members(server, &change.kind.name, change.latest.namespace());
    let all = others.filter(|it| it.name() != change.latest.name()).chain(&change.before);
    all.map(|it| (it.name().to_owned(), typed(it))).collect()
}

fn machines(server: &Server, cluster: &str) -> Objects<Machine> {
    members(server, "Machine", cluster).map(|it| (it.name().to_owned(), typed(it))).collect()
}

fn replicas(group: &Object) -> u64 {
    group["spec"]["replicas"].as_u64().unwrap()
}

fn serves(machine: &Object) -> bool {
    machine.condition("Available") == Some("True")
        && !machine.is_deleting()
        && machine.annotation(annotations::UPDATE_IN_PROGRESS).is_none()
}

/// Whether the deployment and its sets have seen their specs, and have nothing left to do.
fn is_at_rest(server: &Server, deployment: &Object) -> bool {
    let cluster = deployment.namespace();
    let is_seen = |it: &Object| it["status"]["observedGeneration"] == it["metadata"]["generation"];
    let sizes =
        members(server, "MachineSet", cluster).map(|set| is_seen(set).then(|| replicas(set)));
    let serving = members(server, "Machine", cluster).map(|it| serves(it).then_some(1));
    is_seen(deployment)
        && deployment["status"]["upToDateReplicas"] == replicas(deployment)
        && [sizes.sum::<Option<u64>>(), serving.sum()] == [Some(replicas(deployment)); 2]
        && members(server, "MachineSet", cluster).count() == 1
}

impl Promise {
    pub fn at_rest(server: &Server, deployment: &Object) -> Self {
        let spec = typed::<MachineDeployment>(deployment);
        let machines = machines(server, deployment.namespace());
        let mut checker = Checker::default();
        checker.allow(&spec);
        checker.rest(Some(&spec), &machines);
        let sets = members(server, "MachineSet", deployment.namespace());
        let most_replicas = sets.map(|set| (set.name().to_owned(), replicas(set))).collect();
        Self {
            checker,
            specs: vec![spec],
            most_machines: machines.len(),
            most_replicas,
            rollouts: 0,
        }
    }

    /// Whether the deployment has had too many Machines, or wanted another kind than this set's.
    fn has_surplus(&self, set: &MachineSet) -> bool {
        self.specs.iter().any(|it| {
            self.most_machines > it.spec.replicas.unwrap() as usize
                || it.spec.template.spec.needs_rollout(&set.spec.template.spec)
        })
    }

    fn follow_machine(&mut self, server: &Server, change: &Change, is_drovers: bool) {
        let machine = &change.latest;
        let (cluster, name) = (machine.namespace(), machine.name());
        let set = machine.label(labels::SET_NAME).unwrap();
        let Some(old) = &change.before else { return self.follow_creation(server, change, set) };
        let cause = if is_drovers && is_deletion(change) { stated_cause(machine) } else { "" };
        if old.label(labels::SET_NAME) != Some(set) {
            let deployment = server.all("MachineDeployment").find(|it| it.namespace() == cluster);
            return self.checker.scaling_down(
                &typed(old),
                &typed(deployment.unwrap()),
                &before(server, change),
            );
        }
        if matches!(cause, "ScaleDown" | "Rollout") {
            let set = typed(server.get("MachineSet", cluster, set).unwrap());
            // The autoscaler has drained it, so it goes before a replica that has no Machine yet.
            let is_retired = machine.annotation(annotations::DELETE_MACHINE).is_some()
                && self.specs.iter().any(|it| {
                    it.spec.replicas
                        < Some(self.most_replicas[machine.label(labels::SET_NAME).unwrap()] as i32)
                });
            assert!(
                is_retired || self.has_surplus(&set),
                "Machine {name} is deleted, and is no surplus"
            );
            let deployment = server.all("MachineDeployment").find(|it| it.namespace() == cluster);
            let deployment = typed(deployment.unwrap());
            return self.checker.scaling_down(&typed(old), &deployment, &before(server, change));
        }
        if cause == "Remediation" {
            self.checker.remediating(&typed(old), &before(server, change));
        }
        if serves(old) && !serves(machine) {
            self.checker.changed(&typed(old), &typed(machine));
        }
    }

    fn follow_creation(&mut self, server: &Server, change: &Change, set: &str) {
        let machine = &change.latest;
        self.checker.creating_machine(&before(server, change));
        let all = || members(server, "Machine", machine.namespace());
        self.most_machines = self.most_machines.max(all().filter(|it| !it.is_deleting()).count());
        // A move can land during a creation. The set's replicas leave that Machine out until the
        // deployment has acknowledged it, and the deployment's own bound above counts it.
        let acknowledged = server
            .get("MachineSet", machine.namespace(), set)
            .and_then(|it| it.annotation(annotations::ACKNOWLEDGED_MOVE));
        let is_counted = |it: &Object| {
            it.annotation(annotations::PENDING_ACKNOWLEDGE_MOVE).is_none()
                || acknowledged.is_some_and(|names| names.split(',').any(|name| name == it.name()))
        };
        let siblings = all()
            .filter(|it| it.label(labels::SET_NAME) == Some(set) && is_counted(it))
            .count() as u64;
        let most = self.most_replicas[set];
        assert!(siblings <= most, "a set creates a Machine beyond its {most} replicas");
        let reservation = machine.annotation(annotations::RESERVATION);
        let holders = all().filter(|it| it.annotation(annotations::RESERVATION) == reservation);
        assert!(reservation.is_none() || holders.count() == 1, "two Machines have one reservation");
    }

    fn follow_set(&mut self, server: &Server, change: &Change, is_drovers: bool) {
        let set = &change.latest;
        let most = self.most_replicas.entry(set.name().into()).or_default();
        *most = replicas(set).max(*most);
        if change.before.is_none() {
            self.checker.creating_set(&typed(set), &before(server, change));
        } else if is_drovers && is_deletion(change) {
            let deployment =
                server.all("MachineDeployment").find(|it| it.namespace() == set.namespace());
            let machines = machines(server, set.namespace());
            self.checker.deleting_set(&typed(set), &typed(deployment.unwrap()), &machines);
        }
    }
}

fn field<'a>(change: &'a Change, pointer: &str) -> [Option<&'a Value>; 2] {
    [&change.before, &change.after].map(|side| side.as_ref()?.pointer(pointer))
}

impl World {
    pub(super) fn check_deployments(&mut self, change: &Change, is_drovers: bool) {
        let (kind, object) = (change.kind.name.as_str(), &change.latest);
        let server = &self.servers[&crate::world::Place::Management];
        let promise = self.invariants.promises.get_mut(object.namespace());
        match (kind, promise) {
            ("Machine", Some(promise)) if object.label(labels::SET_NAME).is_some() => {
                promise.follow_machine(server, change, is_drovers)
            }
            ("MachineSet", Some(promise)) => promise.follow_set(server, change, is_drovers),
            ("MachineDeployment", _) => {
                self.check_generated(change, "machineDeployments", is_drovers);
                self.follow_deployment(change, is_drovers);
            }
            ("MachinePool", _) => self.check_generated(change, "machinePools", is_drovers),
            ("SimCluster" | "SimControlPlane", _) => {
                assert!(self.all(kind, object.namespace()).len() <= 1, "a {kind} is created twice");
            }
            _ => {}
        }
    }

    fn follow_deployment(&mut self, change: &Change, is_drovers: bool) {
        let Some(deployment) = &change.after else { return };
        let server = &self.servers[&crate::world::Place::Management];
        let cluster = deployment.namespace();
        let promise = self.invariants.promises.entry(cluster.into()).or_default();
        let [old, new] = field(change, "/spec");
        if old == new {
            if is_at_rest(server, deployment) {
                *promise =
                    Promise { rollouts: promise.rollouts, ..Promise::at_rest(server, deployment) };
            }
            return;
        }
        let spec = typed::<MachineDeployment>(deployment);
        promise.checker.allow(&spec);
        promise.specs.push(spec.clone());
        let Some(old) =
            change.before.as_deref().filter(|_| is_drovers).map(typed::<MachineDeployment>)
        else {
            return;
        };
        let (old, new) = (&old.spec.template.spec, &spec.spec.template.spec);
        promise.rollouts += usize::from(old.needs_rollout(new));
        let is_asked = promise.rollouts <= self.invariants.rollouts_asked;
        assert!(is_asked, "the topology of {cluster} replaces Machines without cause");
        let plane = server.all("SimControlPlane").find(|it| it.namespace() == cluster).unwrap();
        let is_behind = plane["status"]["version"].as_str() < new.version.as_deref();
        assert!(old.version == new.version || !is_behind, "workers get ahead of the control plane");
    }

    /// A topology has one group for each entry, and deletes it only once the entry is removed.
    fn check_generated(&self, change: &Change, list: &str, is_drovers: bool) {
        let (kind, cluster) = (&change.kind.name, change.latest.namespace());
        assert!(self.all(kind, cluster).len() <= 1, "a {kind} is created twice");
        if is_drovers && is_deletion(change) && !self.is_leaving("Cluster", cluster, cluster) {
            let topology =
                &self.management().get("Cluster", cluster, cluster).unwrap()["spec"]["topology"];
            let is_removed = topology.is_object() && topology["workers"][list].is_null();
            assert!(is_removed, "a {kind} is deleted without cause");
        }
    }
}
