//! Draining, with real Pods, PodDisruptionBudgets and evictions.

use serde_json::{Value, json};

use crate::fleet::Fleet;
use crate::harness::{self, Namespace, condition};
use crate::machine::{wait_available, wait_message};

/// An available Machine named `m`, and the name of its Node.
async fn machine_with_node(fleet: &Fleet<'_>) -> String {
    fleet.machine("m", json!({})).await;
    wait_available(fleet.ns, "Machine", "m").await;
    harness::name(&fleet.node("m").await).to_owned()
}

/// A running Pod with the label `app: <name>`.
pub async fn run_pod(ns: &Namespace, name: &str, node: &str, mut metadata: Value) {
    metadata["name"] = json!(name);
    metadata["labels"]["app"] = json!(name);
    let spec = json!({"nodeName": node, "containers": [{"name": "app", "image": "app"}]});
    ns.apply_object(
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
    )
    .await;
    ns.wait_for("Pod", name, "Running", |pod| pod["status"]["phase"] == "Running").await;
}

/// A budget named `keep-<app>` that allows no eviction of its one Pod.
pub async fn protect(ns: &Namespace, app: &str) {
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": app}}});
    let name = format!("keep-{app}");
    ns.apply_object(&json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})).await;
    ns.wait_for("PodDisruptionBudget", &name, "its status", |budget| {
        budget["status"]["currentHealthy"] == 1
    })
    .await;
}

async fn is_untouched(ns: &Namespace, kind: &str, name: &str) -> bool {
    ns.get(kind, name).await["metadata"]["deletionTimestamp"].is_null()
}

#[tokio::test]
async fn a_drain_follows_hooks_rules_and_budgets_and_then_waits_for_volumes() {
    let ns = harness::namespace("drain").await;
    let fleet = Fleet::ready(&ns).await;
    let node = machine_with_node(&fleet).await;
    let applied = ns
        .apply(
            "
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDrainRule
metadata: {name: storage-last}
spec:
  drain: {behavior: Drain, order: 10}
  pods:
    - selector: {matchLabels: {app: storage}}
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NAMESPACE}}
",
        )
        .await;
    let owner = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": applied[0]["metadata"]["uid"], "controller": true});
    run_pod(&ns, "agent", &node, json!({"ownerReferences": [owner]})).await;
    for name in ["web", "database", "storage"] {
        run_pod(&ns, name, &node, json!({})).await;
    }
    protect(&ns, "database").await;
    ns.patch_status(
        "Node",
        &node,
        json!({"volumesAttached": [{"name": "disk-1", "devicePath": ""}]}),
    )
    .await;

    let hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup";
    ns.patch("Machine", "m", json!({"metadata": {"annotations": {hook: ""}}})).await;
    ns.delete("Machine", "m").await;
    wait_message(&ns, "Machine", "m", "Deleting", hook).await;
    assert!(is_untouched(&ns, "Pod", "web").await);

    ns.patch("Machine", "m", json!({"metadata": {"annotations": {hook: null}}})).await;
    let blocked = format!(
        "Pod {0}/database: eviction is blocked by PodDisruptionBudget {0}/keep-database",
        ns.name
    );
    wait_message(&ns, "Machine", "m", "Deleting", &blocked).await;
    ns.wait_gone("Pod", "web").await;
    assert_eq!(ns.get("Node", &node).await["spec"]["unschedulable"], true);
    assert!(is_untouched(&ns, "Pod", "storage").await);

    ns.delete("PodDisruptionBudget", "keep-database").await;
    wait_message(&ns, "Machine", "m", "Deleting", "Volume disk-1: still attached").await;
    assert_eq!(ns.list("Pod").await.iter().map(harness::name).collect::<Vec<_>>(), ["agent"]);
    assert!(is_untouched(&ns, "SimMachine", "m").await);

    ns.patch_status("Node", &node, json!({"volumesAttached": null})).await;
    ns.wait_gone("Machine", "m").await;
}

/// cluster-api#13508 and cluster-api#10661
#[tokio::test]
async fn a_dead_node_under_a_budget_is_given_up_only_when_asked() {
    let ns = harness::namespace("dead-node").await;
    let fleet = Fleet::ready(&ns).await;
    let node = machine_with_node(&fleet).await;
    run_pod(&ns, "database", &node, json!({})).await;
    protect(&ns, "database").await;
    fleet.behave("m", json!({"nodeState": "Unknown"})).await;
    ns.wait_for("Machine", "m", "a dead Node", |machine| {
        condition(machine, "NodeReady")["status"] == "Unknown"
    })
    .await;
    ns.patch_status(
        "Node",
        &node,
        json!({"volumesAttached": [{"name": "disk-1", "devicePath": ""}]}),
    )
    .await;

    ns.delete("Machine", "m").await;
    wait_message(&ns, "Machine", "m", "Deleting", "keep-database").await;
    ns.patch(
        "Cluster",
        "sim",
        json!({"metadata": {"annotations": {"drover.dev/unreachable-drain-timeout": "1s"}}}),
    )
    .await;
    ns.wait_gone("Machine", "m").await;
    ns.wait_for_list("Event", "a warning", |events| {
        events.iter().any(|event| event["reason"] == "DrainTimedOut")
    })
    .await;
}

/// cluster-api#14024
#[tokio::test]
async fn deleting_the_node_is_retried_after_a_failure() {
    let ns = harness::namespace("node-retry").await;
    let fleet = Fleet::ready(&ns).await;
    let node = machine_with_node(&fleet).await;
    ns.patch("Machine", "m", json!({"spec": {"deletion": {"nodeDeletionTimeoutSeconds": 300}}}))
        .await;
    ns.patch("SimConfig", "m", json!({"metadata": {"finalizers": ["example.com/hold"]}})).await;
    ns.delete("Machine", "m").await;
    wait_message(&ns, "Machine", "m", "Deleting", "Waiting for SimConfig m").await;

    fleet.set_unreachable(true).await;
    let stack = harness::Stack::shared().await;
    let cluster = format!("{}/sim", ns.name);
    let is_cut =
        |line: &str| line.contains("cannot reach the API server") && line.contains(&cluster);
    harness::eventually("the connection to drop", async || {
        stack.log("machine").lines().any(is_cut)
    })
    .await;
    ns.patch("SimConfig", "m", json!({"metadata": {"finalizers": null}})).await;
    wait_message(&ns, "Machine", "m", "NodeDeletionSucceeded", "unreachable").await;

    fleet.set_unreachable(false).await;
    ns.wait_gone("Machine", "m").await;
    assert_eq!(ns.try_get("Node", &node).await, None);
}
