//! What a settled run must have reached: all that was asked for, and nothing else.

use crate::world::{Place, World};
use drover_api::{annotations, labels};
use drover_memory_server::Object;
use serde_json::Value;

/// Collects a sentence for each thing that is not as it should be.
#[derive(Default)]
struct Shortfalls(Vec<String>);

impl Shortfalls {
    fn unless(&mut self, holds: bool, object: &Object, fault: &str) {
        if !holds {
            let kind = object["kind"].as_str().unwrap();
            self.0.push(format!("{kind} {}/{} {fault}", object.namespace(), object.name()));
        }
    }
}

impl World {
    pub fn shortfalls(&self) -> Vec<String> {
        let mut found = Shortfalls::default();
        for (kind, object) in self.management().everything() {
            let cluster = object.namespace();
            found.unless(!object.is_deleting(), object, "is still being deleted");
            if matches!(kind, "MachineDeployment" | "MachinePool" | "Machine" | "SimCluster") {
                let has_cluster = self.management().get("Cluster", cluster, cluster).is_some();
                found.unless(has_cluster, object, "outlives its Cluster");
            }
            let has_work = [annotations::UPDATE_IN_PROGRESS, annotations::PENDING_HOOKS]
                .iter()
                .any(|key| object.annotation(key).is_some());
            found.unless(!has_work, object, "waits for its extension");
            match kind {
                "Cluster" => self.check_cluster(object, &mut found),
                "MachineDeployment" => self.check_deployment(object, &mut found),
                "MachinePool" => self.check_pool(object, &mut found),
                "Machine" => {
                    let is_nodeless = object.label(labels::CONTROL_PLANE).is_some()
                        && self
                            .all("SimControlPlane", cluster)
                            .iter()
                            .any(|it| it["spec"]["startup"] == "WithoutNodes");
                    let is_up = object.condition(if is_nodeless {
                        "InfrastructureReady"
                    } else {
                        "Available"
                    });
                    found.unless(is_up == Some("True"), object, "is not available");
                    let is_doomed = object.condition("DeletionRequested").is_some();
                    found.unless(!is_doomed, object, "shows a deletion that never followed");
                }
                "SimMachine" | "SimConfig" if object.label(labels::SET_NAME).is_some() => {
                    let has_machine = self.management().get("Machine", cluster, object.name());
                    found.unless(has_machine.is_some(), object, "has no Machine");
                }
                "ProvisioningLedger" => {
                    let grants = &object["spec"]["grants"];
                    found.unless(grants[0].is_null(), object, &format!("keeps {grants}"));
                }
                _ => {}
            }
        }
        for (name, server) in &self.truth.servers {
            if !server.has_landed || server.ailing_since.is_some() {
                found.0.push(format!("the server {name} does not work"));
            }
        }
        found.0
    }

    fn check_cluster(&self, cluster: &Object, found: &mut Shortfalls) {
        found.unless(cluster.condition("Available") == Some("True"), cluster, "is not available");
        found.unless(!Self::is_unfinished(cluster), cluster, "is held or on trial");
        let topology = &cluster["spec"]["topology"];
        if topology.is_null() {
            return;
        }
        for (kind, list) in
            [("MachineDeployment", "machineDeployments"), ("MachinePool", "machinePools")]
        {
            let wanted =
                topology["workers"][list].get(0).map(|it| (&it["replicas"], &topology["version"]));
            let group = self.all(kind, cluster.name()).pop();
            let actual = group
                .as_ref()
                .map(|it| (&it["spec"]["replicas"], &it["spec"]["template"]["spec"]["version"]));
            found.unless(actual == wanted, cluster, &format!("lacks the {kind} of its topology"));
        }
    }

    fn check_pool(&self, pool: &Object, found: &mut Shortfalls) {
        let servers = self.truth.servers.values();
        let running =
            servers.filter(|it| it.cluster == pool.namespace() && it.pool.is_some()).count();
        let status = &pool["status"];
        let counts =
            [&Value::from(running), &status["availableReplicas"], &status["upToDateReplicas"]];
        found.unless(counts == [&pool["spec"]["replicas"]; 3], pool, "does not have its replicas");
        found.unless(pool.annotation(annotations::POOL_GROWTH).is_none(), pool, "is still growing");
        let own = self.fleet.clusters.iter().find(|it| it.name == pool.namespace()).unwrap();
        for node in self.servers[&Place::Workload(own.name)].all("Node") {
            let is_stale = node.annotation(annotations::OWNER_NAME) == Some(pool.name())
                && node.annotation(annotations::MACHINE).is_none()
                && node.condition("Ready") == Some("Unknown")
                && !self.truth.servers.contains_key(node.name());
            found.unless(!is_stale, pool, "keeps the Node of a server that has gone");
        }
    }

    fn check_deployment(&self, deployment: &Object, found: &mut Shortfalls) {
        let (spec, status) = (&deployment["spec"], &deployment["status"]);
        let mut machines = self.all("Machine", deployment.namespace());
        machines.retain(|machine| machine.label(labels::SET_NAME).is_some());
        let counts = [&Value::from(machines.len()), &status["availableReplicas"]];
        found.unless(counts == [&spec["replicas"]; 2], deployment, "does not have its replicas");
        let edition = spec["template"]["metadata"]["labels"]["edition"].as_str();
        for machine in &machines {
            found.unless(machine.label("edition") == edition, machine, "lacks its label");
        }
        if spec["rollout"]["strategy"]["type"] != "OnDelete" {
            let version = &spec["template"]["spec"]["version"];
            let get = |kind, name: &str| self.management().get(kind, deployment.namespace(), name);
            let template = get(
                "SimConfigTemplate",
                spec["template"]["spec"]["bootstrap"]["configRef"]["name"].as_str().unwrap(),
            );
            let settings = template.map(|it| &it["spec"]["template"]["spec"]["settings"]);
            let is_current = machines.iter().all(|it| {
                it["spec"]["version"] == *version
                    && get("SimConfig", it.name()).map(|it| &it["spec"]["settings"]) == settings
            }) && status["upToDateReplicas"] == spec["replicas"]
                && self.all("MachineSet", deployment.namespace()).len() == 1;
            found.unless(is_current, deployment, "has not finished its rollout");
        }
    }
}
