//! Simulated Clusters and Machines for tests. A `behaviour` is the spec of a SimMachine.

use std::sync::Arc;

use drover_runtime::{Cache, Client, Collection, cache::drop_managed_fields};
use drover_sim::Flights;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::{Namespace, is_true};

pub const VERSION: &str = "v1.34.3";

/// A Cluster, and a SimCluster and SimControlPlane of the same name with these specs.
pub fn cluster_yaml(name: &str, infrastructure: Value, mut control_plane: Value) -> String {
    control_plane.as_object_mut().unwrap().entry("version").or_insert(json!(VERSION));
    format!(
        "
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimCluster
metadata: {{name: {name}}}
spec: {infrastructure}
---
apiVersion: controlplane.sim.drover.dev/v1alpha1
kind: SimControlPlane
metadata: {{name: {name}}}
spec: {control_plane}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {{name: {name}}}
spec:
  infrastructureRef: {{apiGroup: infrastructure.sim.drover.dev, kind: SimCluster, name: {name}}}
  controlPlaneRef: {{apiGroup: controlplane.sim.drover.dev, kind: SimControlPlane, name: {name}}}
"
    )
}

/// The spec of a SimControlPlane whose Machines come from this SimMachineTemplate.
pub fn control_plane_with_machines(replicas: u32, template: &str) -> Value {
    let reference = json!({
        "apiGroup": "infrastructure.sim.drover.dev", "kind": "SimMachineTemplate", "name": template,
    });
    json!({"replicas": replicas, "machineTemplate": {"spec": {"infrastructureRef": reference}}})
}

pub fn machine_template_yaml(name: &str, behaviour: Value) -> String {
    format!(
        "
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimMachineTemplate
metadata: {{name: {name}}}
spec:
  template:
    spec: {behaviour}
"
    )
}

/// A MachineDeployment, and a SimMachineTemplate and SimConfigTemplate of the same name.
/// The text ends within `spec.template.spec`, so lines indented by six spaces can be added.
pub fn deployment_yaml(cluster: &str, name: &str, replicas: u32, behaviour: Value) -> String {
    format!(
        "{}---
apiVersion: bootstrap.sim.drover.dev/v1alpha1
kind: SimConfigTemplate
metadata: {{name: {name}}}
spec: {{template: {{spec: {{}} }} }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {{name: {name}}}
spec:
  clusterName: {cluster}
  replicas: {replicas}
  selector: {{matchLabels: {{group: {name}}} }}
  template:
    metadata: {{labels: {{group: {name}}} }}
    spec:
      clusterName: {cluster}
      version: {VERSION}
      bootstrap:
        configRef: {{apiGroup: bootstrap.sim.drover.dev, kind: SimConfigTemplate, name: {name}}}
      infrastructureRef: {{apiGroup: infrastructure.sim.drover.dev, kind: SimMachineTemplate, name: {name}}}
",
        machine_template_yaml(name, behaviour)
    )
}

/// A Machine, and a SimMachine and SimConfig of the same name.
/// The text ends within `spec`, so lines indented by two spaces can be added.
pub fn machine_yaml(cluster: &str, name: &str, behaviour: Value) -> String {
    format!(
        "
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimMachine
metadata: {{name: {name}}}
spec: {behaviour}
---
apiVersion: bootstrap.sim.drover.dev/v1alpha1
kind: SimConfig
metadata: {{name: {name}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {{name: {name}}}
spec:
  clusterName: {cluster}
  version: {VERSION}
  bootstrap:
    configRef: {{apiGroup: bootstrap.sim.drover.dev, kind: SimConfig, name: {name}}}
  infrastructureRef: {{apiGroup: infrastructure.sim.drover.dev, kind: SimMachine, name: {name}}}
"
    )
}

/// A MachinePool, and a SimMachinePool with this spec and a SimConfig of the same name.
/// The text ends within `spec.template.spec`, so lines indented by six spaces can be added.
pub fn pool_yaml(cluster: &str, name: &str, replicas: u32, infrastructure: Value) -> String {
    format!(
        "
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimMachinePool
metadata: {{name: {name}}}
spec: {infrastructure}
---
apiVersion: bootstrap.sim.drover.dev/v1alpha1
kind: SimConfig
metadata: {{name: {name}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {{name: {name}}}
spec:
  clusterName: {cluster}
  replicas: {replicas}
  template:
    spec:
      clusterName: {cluster}
      version: {VERSION}
      bootstrap:
        configRef: {{apiGroup: bootstrap.sim.drover.dev, kind: SimConfig, name: {name}}}
      infrastructureRef: {{apiGroup: infrastructure.sim.drover.dev, kind: SimMachinePool, name: {name}}}
"
    )
}

/// One simulated Cluster.
pub struct Fleet<'a> {
    pub ns: &'a Namespace,
    pub cluster: String,
    recorder: Recorder<'a>,
}

impl<'a> Fleet<'a> {
    /// The Cluster `sim`, with a control plane that has no Machines, once workers can join it.
    pub async fn ready(ns: &'a Namespace) -> Self {
        Self::named(ns, "sim").await
    }

    pub async fn named(ns: &'a Namespace, cluster: &str) -> Self {
        let fleet = Self::create(ns, cluster, json!({}), json!({})).await;
        fleet.wait_initialized().await;
        fleet
    }

    /// Applies [`cluster_yaml`], and does not wait.
    pub async fn create(
        ns: &'a Namespace,
        cluster: &str,
        infrastructure: Value,
        control_plane: Value,
    ) -> Self {
        let recorder = Recorder::start(ns).await;
        ns.apply(&cluster_yaml(cluster, infrastructure, control_plane)).await;
        Self { ns, cluster: cluster.to_owned(), recorder }
    }

    pub async fn wait_initialized(&self) {
        let is_initialized = |cluster: &Value| is_true(cluster, "ControlPlaneInitialized");
        self.ns.wait_for("Cluster", &self.cluster, "a control plane", is_initialized).await;
    }

    /// Applies [`deployment_yaml`], and does not wait.
    pub async fn deployment(&self, name: &str, replicas: u32, behaviour: Value) {
        self.ns.apply(&deployment_yaml(&self.cluster, name, replicas, behaviour)).await;
    }

    /// Applies [`machine_yaml`], and does not wait.
    pub async fn machine(&self, name: &str, behaviour: Value) {
        self.ns.apply(&machine_yaml(&self.cluster, name, behaviour)).await;
    }

    /// Changes the behaviour of a Machine that exists.
    pub async fn behave(&self, machine: &str, behaviour: Value) {
        let (kind, name) = self.server_of(machine).await;
        self.ns.patch(&kind, &name, json!({"spec": behaviour})).await;
    }

    /// Cuts the Cluster's endpoint off, or restores it.
    pub async fn set_unreachable(&self, unreachable: bool) {
        self.ns
            .patch("SimCluster", &self.cluster, json!({"spec": {"unreachable": unreachable}}))
            .await;
    }

    /// A Machine's Node, once the Machine refers to it.
    pub async fn node(&self, machine: &str) -> Value {
        let node =
            |machine: &Value| machine["status"]["nodeRef"]["name"].as_str().map(str::to_owned);
        let machine = self.ns.wait_for("Machine", machine, "a Node", |it| node(it).is_some()).await;
        self.ns.get("Node", &node(&machine).unwrap()).await
    }

    /// Waits until a MachineDeployment has exactly this many Machines, all available and up to date.
    pub async fn wait_available(&self, deployment: &str, replicas: u32) -> Value {
        let is_settled = |deployment: &Value| {
            let status = &deployment["status"];
            let counters = ["replicas", "availableReplicas", "upToDateReplicas"];
            status["observedGeneration"] == deployment["metadata"]["generation"]
                && counters.iter().all(|counter| status[counter] == replicas)
        };
        let what = format!("{replicas} available Machines");
        self.ns.wait_for("MachineDeployment", deployment, &what, is_settled).await
    }

    /// The most servers in the whole namespace that the provider was provisioning at once.
    pub async fn peak_in_flight(&self) -> usize {
        self.recorder.flights().await.peak()
    }

    /// How many servers in the whole namespace the provider has ever started.
    pub async fn started(&self) -> usize {
        self.recorder.flights().await.started()
    }

    async fn server_of(&self, machine: &str) -> (String, String) {
        let reference = &self.ns.get("Machine", machine).await["spec"]["infrastructureRef"];
        let text = |field: &str| reference[field].as_str().unwrap().to_owned();
        (text("kind"), text("name"))
    }
}

/// Keeps the provider's records of a namespace, those of deleted servers too.
pub struct Recorder<'a> {
    ns: &'a Namespace,
    caches: Vec<Cache<DynamicObject>>,
    flights: Arc<Mutex<Flights>>,
}

impl<'a> Recorder<'a> {
    pub async fn start(ns: &'a Namespace) -> Self {
        let mut recorder = Self { ns, caches: Vec::new(), flights: Arc::default() };
        for kind in ["SimMachine", "SimLegacyMachine", "SimMachinePool"] {
            let kind = GroupVersionKind::gvk("infrastructure.sim.drover.dev", "v1alpha1", kind);
            let collection = Collection::new(ApiResource::from_gvk(&kind)).within(Some(&ns.name));
            let cache: Cache<DynamicObject> =
                Cache::start(&Client::from(ns.client()), collection, drop_managed_fields);
            let flights = recorder.flights.clone();
            cache.subscribe(move |change| {
                change.new.iter().for_each(|server| flights.lock().record(&json!(server)));
            });
            recorder.caches.push(cache);
        }
        for cache in &recorder.caches {
            cache.synced().await;
        }
        recorder
    }

    /// The records, up to the time of this call.
    pub async fn flights(&self) -> Flights {
        for cache in &self.caches {
            // Only the watch can tell when a server that is gone was released.
            let caught_up = async || {
                let (cached, live) =
                    (cache.all(), self.ns.list(&cache.collection().resource.kind).await);
                live.iter().for_each(|server| self.flights.lock().record(server));
                let is_live = |server: &Arc<DynamicObject>| {
                    live.iter().any(|it| it["metadata"]["uid"] == json!(server.metadata.uid))
                };
                if cached.iter().all(is_live) { Ok(()) } else { Err("It lags.".to_owned()) }
            };
            self.ns.wait("the watch to catch up", caught_up).await;
        }
        self.flights.lock().clone()
    }
}
