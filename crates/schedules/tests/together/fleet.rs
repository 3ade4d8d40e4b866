//! The fleets that schedules start from: one small Cluster, made by hand or from a class.

use crate::{server::*, services::Service, world::World};
use drover_api::{ClusterClass, ProvisioningLimit, labels};
use drover_runtime::yaml;
use fastrand::Rng;
use serde_json::{Value, json};
use std::sync::Arc;

pub const CLUSTER: &str = "c";
pub const GROUP: &str = "example.com";
pub const VERSIONS: [&str; 3] = ["v1.31.0", "v1.32.0", "v1.33.0"];
/// How long a health check lets a Node be not Ready.
pub const NODE_TIMEOUT_SECONDS: i64 = 30;

pub struct Fleet {
    pub limit: Option<Arc<ProvisioningLimit>>,
    /// Set if the Cluster has a topology.
    pub class: Option<Arc<ClusterClass>>,
    pub pool_has_machines: bool,
    /// Each deployment's name, and the fields that a deployment and a topology's entry share.
    deployments: Vec<(&'static str, Value)>,
    pool_replicas: Option<i32>,
    has_bootstrap_provider: bool,
    min_ready_seconds: i32,
}

impl Fleet {
    /// `number` decides the parts, so that a few dozen fleets cover their combinations.
    pub fn random(number: usize, random: &mut Rng) -> Self {
        let has_topology = number.is_multiple_of(8);
        let pool_replicas = number.is_multiple_of(3).then(|| random.i32(1..=2));
        let names = if random.u8(..4) == 0 { &["web", "db"][..] } else { &["web"] };
        let largest =
            if names.len() > 1 || pool_replicas.is_some() || has_topology { 2 } else { 3 };
        let mut deployment = |name| {
            (
                name,
                json!({"replicas": random.i32(1..=largest), "rollout": rollout(has_topology, random)}),
            )
        };
        let deployments = names.iter().copied().map(&mut deployment).collect();
        let limit = json!({
            "metadata": {"name": "limit"},
            "spec": {"maxInFlight": random.i32(1..=2), "maxRemediating": random.bool().then_some(1)},
            "status": {"observedGeneration": 1},
        });
        Self {
            limit: (random.u8(..4) > 0).then(|| typed(limit)),
            class: has_topology.then(class),
            pool_has_machines: random.u8(..3) > 0,
            has_bootstrap_provider: random.u8(..3) == 0,
            min_ready_seconds: if random.u8(..4) == 0 { 5 } else { 0 },
            deployments,
            pool_replicas,
        }
    }

    pub fn needs(&self, service: Service) -> bool {
        match service {
            Service::Limiter => self.limit.is_some(),
            Service::Pool => self.pool_replicas.is_some(),
            _ => true,
        }
    }
}

/// `OnDelete` would hold up a topology's upgrade until a user acts.
fn rollout(has_topology: bool, random: &mut Rng) -> Value {
    let (surge, unavailable) = match random.u8(has_topology.into()..8) {
        0 => return json!({"strategy": {"type": "OnDelete"}}),
        1..=3 => (json!(1), json!(0)),
        4 => (json!(0), json!(1)),
        5 => (json!(1), json!(1)),
        6 => (json!(2), json!(0)),
        _ => (json!("50%"), json!("50%")),
    };
    let pace = json!({"maxSurge": surge, "maxUnavailable": unavailable});
    json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": pace}})
}

fn health_checks() -> Value {
    let rule =
        |status| json!({"type": "Ready", "status": status, "timeoutSeconds": NODE_TIMEOUT_SECONDS});
    json!({"nodeStartupTimeoutSeconds": 600, "unhealthyNodeConditions": [rule("False"), rule("Unknown")]})
}

fn class() -> Arc<ClusterClass> {
    let mut class = yaml::first(include_str!("class.yaml")).unwrap();
    class["spec"]["workers"]["machineDeployments"][0]["healthCheck"]["checks"] = health_checks();
    typed(class)
}

fn reference(kind: &str, name: &str) -> Value {
    json!({"apiGroup": GROUP, "kind": kind, "name": name})
}

impl World {
    pub fn create_fleet(&mut self) {
        for kind in ["Host", "Config", "Flock", "Site", "Plane"] {
            let spec = json!({"template": {"spec": {"size": "small"}}});
            self.create_provided(&format!("{kind}Template"), json!({"name": "base"}), spec);
        }
        if self.fleet.class.is_some() { self.create_topology() } else { self.create_by_hand() }
    }

    pub fn create_provided(&mut self, kind: &str, metadata: Value, spec: Value) {
        let version = format!("{GROUP}/v1");
        let object =
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        self.put(provided(kind), typed(object), None);
    }

    fn create_topology(&mut self) {
        let fleet = self.fleet.clone();
        let entry = |(name, shared): &(&str, Value)| {
            let mut entry = shared.clone();
            (entry["name"], entry["class"]) = (json!(name), json!("general"));
            entry
        };
        let pool = |replicas| json!({"name": "spot", "class": "general", "replicas": replicas});
        let topology = json!({
            "classRef": {"name": "class"},
            "version": VERSIONS[0],
            "variables": [{"name": "image", "value": 0}],
            "workers": {
                "machineDeployments": Vec::from_iter(fleet.deployments.iter().map(entry)),
                "machinePools": Vec::from_iter(fleet.pool_replicas.map(pool)),
            },
        });
        let cluster = json!({"metadata": {"name": CLUSTER}, "spec": {"topology": topology}});
        self.put(CLUSTERS, typed(cluster), None);
    }

    /// The control plane is one plain Machine, which no health check selects.
    fn create_by_hand(&mut self) {
        let fleet = self.fleet.clone();
        self.create_provided("Site", json!({"name": CLUSTER}), json!({}));
        let spec = json!({"infrastructureRef": reference("Site", CLUSTER)});
        self.put(CLUSTERS, typed(json!({"metadata": {"name": CLUSTER}, "spec": spec})), None);
        self.create_machine("control", json!({labels::CONTROL_PLANE: ""}));

        let workers = json!([{"key": labels::CONTROL_PLANE, "operator": "DoesNotExist"}]);
        let spec = json!({"clusterName": CLUSTER, "selector": {"matchExpressions": workers}, "checks": health_checks()});
        self.put(CHECKS, typed(json!({"metadata": {"name": "workers"}, "spec": spec})), None);

        for (name, shared) in &fleet.deployments {
            let mut machine = machine_spec(reference("HostTemplate", "base"));
            machine["minReadySeconds"] = json!(fleet.min_ready_seconds);
            if fleet.has_bootstrap_provider {
                machine["bootstrap"] = json!({"configRef": reference("ConfigTemplate", "base")});
            }
            let (mut spec, own) = (shared.clone(), json!({labels::DEPLOYMENT_NAME: name}));
            (spec["clusterName"], spec["selector"]) = (json!(CLUSTER), json!({"matchLabels": own}));
            spec["template"] = json!({"metadata": {"labels": own}, "spec": machine});
            spec["remediation"] = json!({"maxInFlight": 1});
            self.put(DEPLOYMENTS, typed(json!({"metadata": {"name": name}, "spec": spec})), None);
        }
        if let Some(replicas) = fleet.pool_replicas {
            self.create_provided("Flock", json!({"name": "spot"}), json!({}));
            let template = json!({"spec": machine_spec(reference("Flock", "spot"))});
            let spec = json!({"clusterName": CLUSTER, "replicas": replicas, "template": template});
            self.put(POOLS, typed(json!({"metadata": {"name": "spot"}, "spec": spec})), None);
        }
    }

    /// A Machine outside any group, which only the Machine controller's gate can hold.
    pub fn create_machine(&mut self, name: &str, mut labels: Value) {
        labels[labels::CLUSTER_NAME] = json!(CLUSTER);
        self.create_provided("Host", json!({"name": name}), json!({}));
        let spec = machine_spec(reference("Host", name));
        let machine = json!({"metadata": {"name": name, "labels": labels}, "spec": spec});
        self.put(MACHINES, typed(machine), None);
    }
}

/// With the default that admission would add.
fn machine_spec(infrastructure: Value) -> Value {
    json!({
        "clusterName": CLUSTER,
        "version": VERSIONS[0],
        "bootstrap": {"dataSecretName": "data"},
        "infrastructureRef": infrastructure,
        "deletion": {"nodeDeletionTimeoutSeconds": 10},
    })
}
