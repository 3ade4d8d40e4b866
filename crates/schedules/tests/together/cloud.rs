//! The model of the providers, and of the servers that they run. They follow the contract, read
//! the API server directly and never crash.

use crate::{
    fleet::{CLUSTER, GROUP},
    server::*,
    world::{Event, Millis, World},
};
use drover_api::{MachinePool, labels, taints};
use drover_runtime::{MetaExt, conditions::stamp, gate::PoolLimiting};
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

const FINALIZER: &str = "example.com/server";
const LONGEST_STEP: Millis = 1500;

#[derive(Clone, Default)]
pub struct Cloud {
    /// The servers that have been started and not destroyed. A Host, its Machine and its Node
    /// share its name.
    pub instances: BTreeMap<String, Instance>,
    /// How many of the next servers under a health check will never join.
    pub duds: u32,
    /// The Hosts that grow a stepped pool, which a limit caps like Machines.
    pub capped: BTreeSet<String>,
    /// The servers that have given a health check cause to replace them.
    pub faulty: BTreeSet<String>,
    /// The Nodes that a request has failed to delete. After a timeout they may be left behind.
    pub stubborn: BTreeSet<String>,
    largest_pool: usize,
    launches: usize,
    due: BTreeSet<(Kind, String)>,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub has_joined: bool,
    is_dud: bool,
    /// How many more rounds of evictions its Node needs.
    pub pods: u8,
    pub not_ready_since: Option<Millis>,
}

pub fn owner<'a>(metadata: &'a ObjectMeta, kind: &str) -> Option<&'a str> {
    metadata.owners().iter().find(|owner| owner.kind == kind).map(|owner| owner.name.as_str())
}

impl World {
    pub fn notify_providers(&mut self, kind: Kind, name: &str) {
        match kind {
            Kind::Host | Kind::Config | Kind::Flock | Kind::Site | Kind::Plane => {
                self.remind(kind, name)
            }
            Kind::Machine if self.cloud.instances.get(name).is_some_and(|it| !it.has_joined) => {
                self.remind(Kind::Host, name);
            }
            Kind::MachinePool => {
                let waiting = self.cloud.instances.iter().filter(|(_, it)| !it.has_joined);
                let waiting: Vec<_> = waiting.map(|(name, _)| name.clone()).collect();
                waiting.iter().for_each(|name| self.remind(Kind::Host, name));
            }
            _ => {}
        }
        if matches!(kind, Kind::Host | Kind::MachinePool | Kind::Node) {
            let flocks: Vec<_> = self.server[FLOCKS].keys().cloned().collect();
            flocks.iter().for_each(|flock| self.remind(Kind::Flock, flock));
        }
    }

    fn remind(&mut self, kind: Kind, name: &str) {
        if self.cloud.due.insert((kind, name.into())) {
            self.within(LONGEST_STEP, Event::Provide(kind, name.into()));
        }
    }

    /// A provider's next step for one object.
    pub fn provide(&mut self, kind: Kind, name: &str) {
        self.cloud.due.remove(&(kind, name.into()));
        let table = provided(KINDS[kind as usize].1);
        let Some(object) = self.server[table].get(name).cloned() else { return };
        let is_owned_by = |kind| owner(&object.metadata, kind).is_some();
        match kind {
            Kind::Host => self.provide_host(&object),
            Kind::Flock => self.provide_flock(&object),
            Kind::Config if is_owned_by("Machine") || is_owned_by("MachinePool") => {
                let status =
                    json!({"initialization": {"dataSecretCreated": true}, "dataSecretName": name});
                self.report(table, name, json!({"status": status}));
            }
            Kind::Site if is_owned_by("Cluster") => {
                let spec =
                    json!({"controlPlaneEndpoint": {"host": "api.example.com", "port": 443}});
                let status = json!({"initialization": {"provisioned": true}});
                self.report(table, name, json!({"spec": spec, "status": status}));
            }
            Kind::Plane if is_owned_by("Cluster") => {
                let status = json!({
                    "initialization": {"controlPlaneInitialized": true},
                    "externalManagedControlPlane": true,
                    "version": object.data["spec"]["version"],
                });
                self.report(table, name, json!({"status": status}));
            }
            _ => {}
        }
    }

    fn report(&mut self, table: Table<DynamicObject>, name: &str, patch: Value) {
        self.edit(table, name, |object| json_patch::merge(&mut object.data, &patch));
    }

    fn hold(&mut self, table: Table<DynamicObject>, name: &str, is_held: bool) {
        let finalizers = is_held.then(|| vec![FINALIZER.into()]);
        self.edit(table, name, |object| object.metadata.finalizers = finalizers);
    }

    /// Whether a health check selects the Machine of a Host, and its owner would replace it.
    pub fn is_checked(&self, host: &ObjectMeta) -> bool {
        let has_check = self.fleet.pool_has_machines && self.fleet.class.is_none();
        host.label(labels::SET_NAME).is_some()
            || (has_check && host.label(labels::POOL_NAME).is_some())
    }

    fn provide_host(&mut self, host: &DynamicObject) {
        let (metadata, name) = (&host.metadata, host.metadata.name());
        let pool = metadata.label(labels::POOL_NAME);
        let spec = match pool {
            Some(pool) => self.server[POOLS].get(pool).map(|it| &it.spec.template.spec),
            None => self.server[MACHINES].get(name).map(|it| &it.spec),
        };
        let has_data = spec.is_some_and(|it| it.bootstrap.data_secret_name.is_some());
        let version = spec.and_then(|it| it.version.clone());
        match self.cloud.instances.get(name) {
            _ if metadata.is_deleting() => {
                self.cloud.instances.remove(name);
                self.set_readiness(name, "Unknown");
                self.hold(HOSTS, name, false);
            }
            None if pool.is_some() || owner(metadata, "Machine").is_some() => {
                let is_dud = self.cloud.duds > 0 && self.is_checked(metadata);
                self.cloud.duds -= u32::from(is_dud);
                self.cloud.faulty.extend(is_dud.then(|| name.into()));
                let instance =
                    Instance { is_dud, pods: self.random.u8(1..=2), ..Instance::default() };
                self.cloud.instances.insert(name.into(), instance);
                self.hold(HOSTS, name, true);
            }
            Some(_) if has_data && host.data.get("status").is_none() => {
                let status = json!({"initialization": {"provisioned": true}});
                self.report(HOSTS, name, json!({"spec": {"providerID": name}, "status": status}));
            }
            Some(instance) if has_data && !instance.has_joined && !instance.is_dud => {
                self.cloud.instances.get_mut(name).unwrap().has_joined = true;
                self.join(name, version, pool);
            }
            _ => {}
        }
    }

    fn join(&mut self, name: &str, version: Option<String>, pool: Option<&str>) {
        let condition = |type_, status| json!({"type": type_, "status": status, "lastTransitionTime": self.now()});
        let mut conditions = vec![condition("Ready", "True")];
        conditions.extend(
            ["MemoryPressure", "DiskPressure", "PIDPressure"].map(|it| condition(it, "False")),
        );
        let node = json!({
            "metadata": {"name": name, "labels": pool.map(|pool| json!({labels::POOL_NAME: pool}))},
            "spec": {"providerID": name, "taints": [{"key": taints::UNINITIALIZED, "effect": "NoSchedule"}]},
            "status": {"conditions": conditions, "nodeInfo": {"kubeletVersion": version}},
        });
        self.put(NODES, typed(node), None);
    }

    pub fn set_readiness(&mut self, node: &str, status: &str) {
        let now = stamp(self.now());
        if self.server[NODES].contains_key(node) {
            self.edit(NODES, node, |node| {
                let ready = &mut node.status.conditions[0];
                (ready.status, ready.last_transition_time) = (status.into(), Some(now));
            });
        }
    }

    fn provide_flock(&mut self, flock: &DynamicObject) {
        let name = flock.metadata.name();
        let hosts =
            self.server[HOSTS].values().filter(|it| it.metadata.is_owned_by(&flock.metadata));
        let hosts: Vec<_> = hosts.cloned().collect();
        if flock.metadata.is_deleting() {
            hosts.iter().for_each(|host| self.delete(Kind::Host, host.metadata.name(), None));
            return self.hold(FLOCKS, name, !hosts.is_empty());
        }
        let pool = owner(&flock.metadata, "MachinePool").and_then(|it| self.server[POOLS].get(it));
        let Some(pool) = pool.cloned() else { return };
        self.hold(FLOCKS, name, true);
        self.resize(flock, &pool, &hosts);

        let running = hosts.iter().filter(|host| host.data.get("status").is_some());
        let ids: Vec<_> = running.map(|host| host.metadata.name()).collect();
        let kind = self.fleet.pool_has_machines.then_some("Host");
        let status =
            json!({"ready": true, "replicas": ids.len(), "infrastructureMachineKind": kind});
        self.report(FLOCKS, name, json!({"spec": {"providerIDList": ids}, "status": status}));

        // Servers are upgraded in place, one at a time.
        let version = pool.spec.template.spec.version.clone().unwrap();
        let is_outdated = |id: &&str| {
            self.server[NODES].get(*id).is_some_and(|node| node.kubelet_version() != Some(&version))
        };
        if let Some(id) = ids.into_iter().find(is_outdated) {
            self.edit(NODES, id, |node| {
                node.status.node_info.as_mut().unwrap().kubelet_version = version
            });
        }
    }

    fn resize(&mut self, flock: &DynamicObject, pool: &MachinePool, hosts: &[Arc<DynamicObject>]) {
        let replicas = pool.spec.replicas.unwrap() as usize;
        for size in hosts.len()..replicas {
            self.cloud.launches += 1;
            let name = format!("instance-{}", self.cloud.launches);
            // Replacements and an unstepped pool's growth are only counted.
            if size >= self.cloud.largest_pool
                && PoolLimiting::of(&pool.metadata) == PoolLimiting::Step
            {
                self.cloud.capped.insert(name.clone());
            }
            let metadata = json!({
                "name": name,
                "labels": {labels::CLUSTER_NAME: CLUSTER, labels::POOL_NAME: pool.metadata.name()},
                "ownerReferences": [{
                    "apiVersion": format!("{GROUP}/v1"), "kind": "Flock",
                    "name": flock.metadata.name, "uid": flock.metadata.uid,
                }],
            });
            self.create_provided("Host", metadata, json!({}));
        }
        self.cloud.largest_pool = self.cloud.largest_pool.max(replicas);

        let is_staying = |host: &&ObjectMeta| {
            let machine = self.server[MACHINES].get(host.name());
            !host.is_deleting() && machine.is_none_or(|it| !it.metadata.is_deleting())
        };
        let staying: Vec<_> = hosts.iter().map(|host| &host.metadata).filter(is_staying).collect();
        for host in staying.into_iter().skip(replicas) {
            if !self.fleet.pool_has_machines {
                self.delete(Kind::Host, host.name(), None);
            } else if owner(host, "Machine").is_some() {
                self.delete(Kind::Machine, host.name(), None);
            }
        }
    }
}
