//! Steps that several tests share.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use serde_json::Value;

use crate::harness::{Namespace, Stack, fill_variables, is_true, name};
use crate::providers::input;

/// An API server on which Cluster API's own manager can be started.
pub async fn stack_without_drover() -> Stack {
    let stack =
        Stack::private(&["--without=deployment,health,limiter,machine,pool,sim,webhook"]).await;
    let webhooks = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
    stack.kubectl(&["delete", webhooks, "drover"]).await.success();
    stack
}

pub async fn patient_namespace(stack: &Stack, topic: &str) -> Namespace {
    let mut namespace = stack.namespace(topic).await;
    namespace.patience = Duration::from_secs(240);
    namespace
}

/// Client-side, since the in-memory provider panics on a DevCluster that has no annotation.
pub async fn apply(stack: &Stack, namespace: &Namespace, manifest: &str) {
    let file = stack.dir.path().join("manifest.yaml");
    fs::write(&file, manifest).unwrap();
    stack
        .kubectl(&["apply", "--namespace", &namespace.name, "--filename", file.to_str().unwrap()])
        .await
        .success();
}

/// The in-memory provider's sample class, with every start-up taking 1 s, and a Cluster of it.
pub async fn apply_in_memory_cluster(
    namespace: &Namespace,
    name: &str,
    control_plane: usize,
    workers: usize,
) {
    let variables = [
        ("NAMESPACE", &*namespace.name),
        ("CLUSTER_NAME", name),
        ("KUBERNETES_VERSION", "v1.33.0"),
        ("CONTROL_PLANE_MACHINE_COUNT", &control_plane.to_string()),
        ("WORKER_MACHINE_COUNT", &workers.to_string()),
    ];
    for file in ["clusterclass-in-memory.yaml", "cluster-template-in-memory.yaml"] {
        let manifest = fill_variables(&fs::read_to_string(input(file)).unwrap(), &variables);
        namespace.apply(&manifest.replace("\"10s\"", "\"1s\"").replace("\"2s\"", "\"1s\"")).await;
    }
}

pub fn names(objects: &[Value]) -> BTreeSet<String> {
    objects.iter().map(|object| name(object).to_owned()).collect()
}

/// Waits until there are exactly `count` Machines, all available, up to date and passing `check`.
pub async fn settled(
    namespace: &Namespace,
    count: usize,
    check: impl Fn(&Value) -> bool,
) -> Vec<Value> {
    let is_good = |machine: &Value| {
        is_true(machine, "Available") && is_true(machine, "UpToDate") && check(machine)
    };
    let what = format!("{count} settled Machines");
    namespace
        .wait_for_list("Machine", &what, |machines| {
            machines.len() == count && machines.iter().all(is_good)
        })
        .await
}

/// The replicas of the control plane and the deployments together.
pub async fn desired_machines(namespace: &Namespace) -> usize {
    let groups =
        [namespace.list("KubeadmControlPlane").await, namespace.list("MachineDeployment").await]
            .concat();
    groups.iter().map(|group| group["spec"]["replicas"].as_u64().unwrap() as usize).sum()
}

pub fn is_control_plane(machine: &Value) -> bool {
    machine["metadata"]["labels"].get("cluster.x-k8s.io/control-plane").is_some()
}
