//! What must hold after every write. It is judged by the API server's contents and by what the
//! cloud really runs, never by a cache or the ledger.

use crate::{
    cloud::owner, controllers::Role, fleet::CLUSTER, server::*, services::Service, world::World,
};
use drover_api::{Machine, MachineDeployment, annotations, labels, taints};
use drover_runtime::{MetaExt, conditions::is_false, workload::Node};
use drover_schedules::{Checker, Objects, Stored};
use kube::core::{DynamicObject, ObjectMeta};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

#[derive(Default)]
pub struct Invariants {
    /// By deployment.
    promises: BTreeMap<String, Promise>,
    /// The names of all Machines so far.
    names: BTreeSet<String>,
    /// How many edits of the topology call for new Machines.
    pub rollouts_asked: usize,
}

/// A controller cannot act on what it has not seen, so all of this is since it was last at rest.
#[derive(Default)]
struct Promise {
    checker: Checker,
    specs: Vec<Arc<MachineDeployment>>,
    most_machines: usize,
    /// By set.
    most_replicas: BTreeMap<String, usize>,
    /// How often the topology has changed the template, in the whole schedule.
    rollouts: usize,
}

impl Invariants {
    pub fn new(server: &Server) -> Self {
        let mut invariants =
            Self { names: server[MACHINES].keys().cloned().collect(), ..Self::default() };
        invariants.rest(server);
        invariants
    }

    fn rest(&mut self, server: &Server) {
        for (name, deployment) in &server[DEPLOYMENTS] {
            let (promise, machines) =
                (self.promises.entry(name.clone()).or_default(), of(&server[MACHINES], name));
            promise.checker.allow(deployment);
            promise.checker.rest(Some(deployment), &machines);
            (promise.specs, promise.most_machines) = (vec![deployment.clone()], staying(&machines));
            let sizes = server[SETS]
                .iter()
                .map(|(name, set)| (name.clone(), set.spec.replicas.unwrap() as usize));
            promise.most_replicas = sizes.collect();
        }
    }
}

/// Those of one deployment.
pub fn of<T: Stored>(objects: &Objects<T>, deployment: &str) -> Objects<T> {
    let own = objects
        .iter()
        .filter(|(_, it)| it.meta().label(labels::DEPLOYMENT_NAME) == Some(deployment));
    own.map(|(name, object)| (name.clone(), object.clone())).collect()
}

fn staying(machines: &Objects<Machine>) -> usize {
    machines.values().filter(|machine| !machine.metadata.is_deleting()).count()
}

fn is_condemned(machine: &Machine) -> bool {
    ["HealthCheckSucceeded", "OwnerRemediated"]
        .iter()
        .all(|it| is_false(&machine.status.conditions, it))
}

/// One object on either side of the latest write.
struct Change<T> {
    before: Option<Arc<T>>,
    after: Option<Arc<T>>,
}

impl<T: Stored> Change<T> {
    fn latest(&self) -> &Arc<T> {
        self.after.as_ref().or(self.before.as_ref()).unwrap()
    }

    fn is_deletion(&self) -> bool {
        let is_live =
            |side: &Option<Arc<T>>| side.as_ref().is_some_and(|it| !it.meta().is_deleting());
        is_live(&self.before) && !is_live(&self.after)
    }

    fn turns(&self, test: impl Fn(&T) -> bool) -> bool {
        !self.before.as_deref().is_some_and(&test) && self.after.as_deref().is_some_and(&test)
    }
}

impl World {
    pub fn tighten_promises(&mut self) {
        let process = &self.processes[Service::Deployment as usize];
        let kinds = [Kind::MachineDeployment, Kind::MachineSet, Kind::Machine];
        if process.is_at_rest(&self.server, &[Role::Deployment, Role::Set], &kinds) {
            self.invariants.rest(&self.server);
        }
    }

    fn change<T: Stored>(&self, table: Table<T>, name: &str) -> Change<T> {
        let (before, after) = (self.server.before(table).get(name), self.server[table].get(name));
        Change { before: before.cloned(), after: after.cloned() }
    }

    fn is_leaving<T: Stored>(&self, table: Table<T>, name: &str) -> bool {
        self.server[table].get(name).is_none_or(|it| it.meta().is_deleting())
    }

    pub fn check_write(&mut self, kind: Kind, name: &str, author: Option<Role>) {
        match kind {
            Kind::Machine => self.check_machine(name, author),
            Kind::MachineSet => self.check_set(name),
            Kind::MachineDeployment => self.check_deployment(name, author),
            Kind::MachinePool => {
                self.check_generated(POOLS, name, author, labels::TOPOLOGY_POOL_NAME)
            }
            Kind::Host => self.check_host(name, author),
            Kind::Flock => self.check_flock(name),
            Kind::Site | Kind::Plane => {
                let count = self.server.any(kind).metadata().len();
                assert!(count <= 1, "a {kind:?} is created twice");
                let running = self.cloud.instances.keys().next().filter(|_| count == 0);
                assert!(running.is_none(), "the {kind:?} is deleted while {running:?} runs");
            }
            Kind::Node if author.is_some() && !self.server[NODES].contains_key(name) => {
                assert!(
                    !self.cloud.instances.contains_key(name),
                    "Node {name} is deleted while its server runs"
                );
            }
            _ => {}
        }
    }

    fn check_machine(&mut self, name: &str, author: Option<Role>) {
        let change = self.change(MACHINES, name);
        let machine = change.latest();
        if change.before.is_none() {
            let reservation = machine.metadata.annotation(annotations::RESERVATION);
            assert!(self.invariants.names.insert(name.into()), "Machine {name} is created twice");
            let mut others = self.server.before(MACHINES).values();
            let is_taken = reservation.is_some()
                && others.any(|it| it.metadata.annotation(annotations::RESERVATION) == reservation);
            assert!(!is_taken, "Machine {name} is the second for its reservation");
        }
        if change.after.is_none() {
            let host = self.server[HOSTS].get(name);
            let is_left = host.is_some_and(|it| owner(&it.metadata, "Machine").is_some());
            assert!(!is_left, "Machine {name} is gone before its server");
        }
        if change.turns(is_condemned) {
            assert!(
                self.has_failed(name) || self.is_doomed(name),
                "the healthy Machine {name} is condemned"
            );
            let is_counted = |it: &&Arc<Machine>| is_condemned(it) && it.status.node_ref.is_some();
            let count = self.server[MACHINES].values().filter(is_counted).count() as i32;
            let most = self.fleet.limit.as_ref().and_then(|limit| limit.spec.max_remediating);
            let is_within =
                machine.status.node_ref.is_none() || most.is_none_or(|most| count <= most);
            assert!(is_within, "{count} Machines are remediated at once, over maxRemediating");
        }
        if let Some(author) = author.filter(|_| change.is_deletion()) {
            let has_cause = match author {
                Role::Cluster => self.is_leaving(CLUSTERS, CLUSTER),
                Role::Pool => {
                    self.is_leaving(POOLS, machine.metadata.label(labels::POOL_NAME).unwrap())
                }
                Role::Set => self.is_surplus(machine),
                _ => self.has_failed(name) || self.is_doomed(name),
            };
            assert!(has_cause, "the {author:?} controller deletes Machine {name} without cause");
        }
        if let Some(deployment) = machine.metadata.label(labels::DEPLOYMENT_NAME) {
            self.check_promise(deployment, &change, author);
        }
    }

    /// Its provider has begun to destroy the server, as when a pool is deleted.
    fn is_doomed(&self, name: &str) -> bool {
        self.is_leaving(HOSTS, name)
    }

    /// Whether the deployment has had too many Machines, or wanted another kind.
    fn is_surplus(&self, machine: &Machine) -> bool {
        let deployment = machine.metadata.label(labels::DEPLOYMENT_NAME).unwrap();
        let set = &self.server[SETS][machine.metadata.label(labels::SET_NAME).unwrap()];
        let promise = &self.invariants.promises[deployment];
        let is_unwanted = |it: &Arc<MachineDeployment>| {
            promise.most_machines > it.spec.replicas.unwrap() as usize
                || it.spec.template.spec.needs_rollout(&set.spec.template.spec)
        };
        self.is_leaving(DEPLOYMENTS, deployment) || promise.specs.iter().any(is_unwanted)
    }

    fn check_promise(&mut self, name: &str, change: &Change<Machine>, author: Option<Role>) {
        let promise = self.invariants.promises.get_mut(name).unwrap();
        let machines = || of(self.server.before(MACHINES), name);
        match (&change.before, &change.after, author.filter(|_| change.is_deletion())) {
            (None, Some(new), _) => {
                let (machines, set) = (machines(), new.metadata.label(labels::SET_NAME).unwrap());
                promise.checker.creating_machine(&machines);
                promise.most_machines = promise.most_machines.max(staying(&machines) + 1);
                let siblings =
                    machines.values().filter(|it| it.metadata.label(labels::SET_NAME) == Some(set));
                let most = promise.most_replicas[set];
                assert!(
                    siblings.count() < most,
                    "a set creates a Machine beyond its {most} replicas"
                );
            }
            (Some(victim), _, Some(Role::Set)) => {
                promise.checker.scaling_down(victim, &self.server[DEPLOYMENTS][name], &machines());
            }
            (Some(before), Some(after), deleter) => {
                if deleter.is_some() {
                    promise.checker.remediating(before, &machines());
                }
                promise.checker.changed(before, after);
            }
            _ => {}
        }
    }

    fn check_set(&mut self, name: &str) {
        let change = self.change(SETS, name);
        let set = change.latest();
        let deployment = set.metadata.label(labels::DEPLOYMENT_NAME).unwrap();
        let promise = self.invariants.promises.get_mut(deployment).unwrap();
        let most = promise.most_replicas.entry(name.into()).or_default();
        *most = (*most).max(set.spec.replicas.unwrap() as usize);
        if change.before.is_none() {
            promise.checker.creating_set(set, &of(self.server.before(SETS), deployment));
        } else if change.after.is_none() {
            self.check_childless(MACHINES, &set.metadata);
        } else if change.is_deletion() {
            promise.checker.deleting_set(
                set,
                &self.server[DEPLOYMENTS][deployment],
                &self.server[MACHINES],
            );
        }
    }

    fn check_childless<T: Stored>(&self, children: Table<T>, gone: &ObjectMeta) {
        for (name, child) in &self.server[children] {
            assert!(!child.meta().is_controlled_by(gone), "{name} is orphaned by {}", gone.name());
        }
    }

    fn check_deployment(&mut self, name: &str, author: Option<Role>) {
        self.check_generated(DEPLOYMENTS, name, author, labels::TOPOLOGY_DEPLOYMENT_NAME);
        let change = self.change(DEPLOYMENTS, name);
        let Some(after) = &change.after else {
            return self.check_childless(SETS, &change.latest().metadata);
        };
        let before = change.before.as_ref();
        if before.is_some_and(|it| it.metadata.generation == after.metadata.generation) {
            return;
        }
        let promise = self.invariants.promises.entry(name.into()).or_default();
        promise.checker.allow(after);
        promise.specs.push(after.clone());
        if author == Some(Role::Topology) {
            let template = &after.spec.template.spec;
            promise.rollouts +=
                usize::from(before.is_some_and(|it| it.spec.template.spec.needs_rollout(template)));
            let is_asked = promise.rollouts <= self.invariants.rollouts_asked;
            assert!(is_asked, "the topology replaces the Machines of {name} without cause");
            if before.is_some_and(|it| it.spec.template.spec.version != template.version) {
                let plane = self.server[PLANES].values().next().unwrap();
                let is_behind =
                    plane.data["status"]["version"].as_str() < template.version.as_deref();
                assert!(!is_behind, "{name} is upgraded ahead of the control plane");
            }
        }
    }

    /// A topology has one group for each entry, and deletes it only once the entry is removed.
    fn check_generated<T: Stored>(
        &self,
        table: Table<T>,
        name: &str,
        author: Option<Role>,
        label: &str,
    ) {
        let change = self.change(table, name);
        let Some(entry) = change.latest().meta().label(label) else { return };
        let twins = self.server[table].values().filter(|it| it.meta().label(label) == Some(entry));
        assert!(twins.count() <= 1, "the group {entry} is created twice");
        if change.is_deletion()
            && author == Some(Role::Topology)
            && !self.is_leaving(CLUSTERS, CLUSTER)
        {
            let workers = &self.server[CLUSTERS][CLUSTER].spec.topology.as_ref().unwrap().workers;
            let is_listed = workers.machine_deployments.iter().any(|it| it.name == entry)
                || workers.machine_pools.iter().any(|it| it.name == entry);
            assert!(!is_listed, "the group {entry} is deleted without cause");
        }
    }

    /// Whether a Host may be started under a limit, and has no Node yet.
    fn is_in_flight(&self, host: &DynamicObject) -> bool {
        let (metadata, instance) = (&host.metadata, self.cloud.instances.get(host.metadata.name()));
        let is_capped = match metadata.label(labels::POOL_NAME) {
            Some(_) => self.cloud.capped.contains(metadata.name()) && !metadata.is_deleting(),
            None => owner(metadata, "Machine").is_some(),
        };
        is_capped && instance.map_or(!metadata.is_deleting(), |it| !it.has_joined)
    }

    fn check_limit(&self, further: usize) {
        let Some(most) = self.fleet.limit.as_ref().and_then(|it| it.spec.max_in_flight) else {
            return;
        };
        let count =
            further + self.server[HOSTS].values().filter(|it| self.is_in_flight(it)).count();
        assert!(count <= most as usize, "{count} servers are in flight under a limit of {most}");
    }

    fn check_host(&self, name: &str, author: Option<Role>) {
        let change = self.change(HOSTS, name);
        if change.turns(|host| self.is_in_flight(host)) {
            self.check_limit(0);
        }
        let machine =
            self.server[MACHINES].get(name).filter(|_| change.is_deletion() && author.is_some());
        let Some(machine) = machine else { return };
        assert!(
            machine.metadata.is_deleting(),
            "the server of Machine {name} is deleted without cause"
        );
        // A Node has no Pods until it loses its first taint.
        let is_open =
            |node: &Arc<Node>| node.spec.taints.iter().all(|it| it.key != taints::UNINITIALIZED);
        let must_drain = machine.status.node_ref.is_some()
            && self.server[NODES].get(name).is_some_and(is_open)
            && !self.is_leaving(CLUSTERS, CLUSTER);
        let pods = self.cloud.instances.get(name).map_or(0, |instance| instance.pods);
        assert!(
            !must_drain || pods == 0,
            "the server of Machine {name} is deleted before its Node is drained"
        );
    }

    /// A pool with any replicas needs at least one free slot to start.
    fn check_flock(&self, name: &str) {
        let change = self.change(FLOCKS, name);
        let metadata = &change.latest().metadata;
        if change.turns(|flock| owner(&flock.metadata, "MachinePool").is_some())
            && !metadata.is_deleting()
        {
            // The controller may not have seen the latest edit.
            let (store, pool) = (self.server.store(POOLS), owner(metadata, "MachinePool").unwrap());
            let mut history = (0..=store.version()).filter_map(|it| store.as_of(it).get(pool));
            if history.all(|pool| pool.spec.replicas > Some(0)) {
                self.check_limit(1);
            }
        }
    }
}
