//! Changes that reach Machines in place.

use serde_json::{Value, json};

use crate::deployment::{DEPLOYMENT, annotate, edit_template, machine_writes, names, uids};
use crate::drain::{protect, run_pod};
use crate::fleet::{Fleet, deployment_yaml};
use crate::harness::{self, Namespace, Stack, name};
use crate::machine::wait_message;

const TIER: &str = "node.cluster.x-k8s.io/tier";
const DOWNSTREAM: [&str; 3] = ["Machine", "SimMachine", "SimConfig"];

/// Waits until each Machine, clone and Node has this value as label and annotation, or neither.
async fn wait_for_tier(fleet: &Fleet<'_>, tier: Value) {
    let has_tier =
        |it: &Value| ["labels", "annotations"].iter().all(|map| it["metadata"][map][TIER] == tier);
    for kind in DOWNSTREAM {
        fleet
            .ns
            .wait_for_list(kind, &format!("the tier {tier}"), |all| all.iter().all(has_tier))
            .await;
    }
    for machine in names(fleet.ns, "Machine").await {
        fleet.ns.wait_for("Node", name(&fleet.node(&machine).await), "the tier", has_tier).await;
    }
}

async fn set_tier(fleet: &Fleet<'_>, tier: Value) {
    edit_template(
        fleet.ns,
        json!({"metadata": {"labels": {TIER: tier}, "annotations": {TIER: tier}}}),
    )
    .await;
    wait_for_tier(fleet, tier).await;
}

async fn set_spec(ns: &Namespace, fields: Value, expected: Value) {
    edit_template(ns, json!({"spec": fields})).await;
    let is_current = |it: &Value| {
        expected.as_object().unwrap().iter().all(|(field, value)| it["spec"][field] == *value)
    };
    ns.wait_for_list("Machine", &expected.to_string(), |all| all.iter().all(is_current)).await;
}

fn appliers(object: &Value) -> Vec<&str> {
    let entries = object["metadata"]["managedFields"].as_array().unwrap().iter();
    let mut managers: Vec<_> = entries
        .filter(|it| it["operation"] == "Apply")
        .filter_map(|it| it["manager"].as_str())
        .collect();
    managers.sort_unstable();
    managers
}

#[tokio::test]
async fn in_place_fields_come_and_go_without_replacing_a_machine_or_touching_others_keys() {
    let stack = Stack::private(&[]).await;
    let ns = stack.namespace("in-place").await;
    let fleet = Fleet::ready(&ns).await;
    let yaml = deployment_yaml("sim", "workers", 2, json!({"joinSeconds": 0}))
        .replace("metadata: {labels: {group: workers}", &format!("metadata: {{annotations: {{{TIER}: first}}, labels: {{group: workers, {TIER}: first}}"))
        .replace("spec: {template: {spec:", "spec: {template: {metadata: {labels: {from: template}}, spec:");
    ns.apply(&yaml).await;
    fleet.wait_available("workers", 2).await;
    wait_for_tier(&fleet, json!("first")).await;
    let (machines, first) = (uids(&ns).await, names(&ns, "Machine").await.remove(0));
    for kind in DOWNSTREAM {
        ns.patch(kind, &first, json!({"metadata": {"labels": {"from-user": "1"}}})).await;
    }

    let before = machine_writes(&ns).len();
    let deletion = json!({"deletion": {"nodeDrainTimeoutSeconds": 60, "nodeVolumeDetachTimeoutSeconds": 70, "nodeDeletionTimeoutSeconds": 80}});
    set_spec(&ns, deletion.clone(), deletion).await;
    fleet.wait_available("workers", 2).await;
    let stored =
        machine_writes(&ns).split_off(before).into_iter().filter(|write| write["code"] == 200);
    assert_eq!(stored.count(), 2, "a timeout takes one write per Machine");
    let others = json!({
        "minReadySeconds": 1,
        "readinessGates": [{"conditionType": "NodeReady"}],
        "taints": [{"key": "tier", "effect": "NoSchedule", "propagation": "Always"}],
    });
    set_spec(&ns, others.clone(), others).await;
    let node = name(&fleet.node(&first).await).to_owned();
    ns.wait_for("Node", &node, "the taint", |node| node["spec"]["taints"][0]["key"] == "tier")
        .await;

    // What to remove is known from the objects alone.
    stack.kill("deployment").await;
    set_tier(&fleet, Value::Null).await;
    let unset =
        json!({"minReadySeconds": null, "readinessGates": null, "taints": null, "deletion": null});
    let mut defaulted = unset.clone();
    defaulted["deletion"] = json!({"nodeDeletionTimeoutSeconds": 10});
    set_spec(&ns, unset, defaulted).await;
    ns.wait_for("Node", &node, "no taint", |node| node["spec"]["taints"].is_null()).await;
    set_tier(&fleet, json!("second")).await;

    for kind in DOWNSTREAM {
        assert_eq!(ns.get(kind, &first).await["metadata"]["labels"]["from-user"], "1", "{kind}");
    }
    let (server, config) = (ns.get("SimMachine", &first).await, ns.get("SimConfig", &first).await);
    assert_eq!(config["metadata"]["labels"]["from"], "template");
    assert_eq!(server["metadata"]["annotations"]["cluster.x-k8s.io/cloned-from-name"], "workers");
    assert_eq!(server["spec"]["joinSeconds"], 0);
    assert_eq!(appliers(&server), ["capi-machineset", "capi-machineset-metadata"]);
    assert_eq!(appliers(&ns.get("Machine", &first).await), ["capi-machineset"]);
    assert_eq!(appliers(&ns.list("MachineSet").await[0]), ["capi-machinedeployment"]);
    assert_eq!(uids(&ns).await, machines);

    // A restart writes nothing. Work in another namespace shows that the passes have been made.
    fleet.deployment("untouched", 1, json!({})).await;
    fleet.wait_available("untouched", 1).await;
    fleet.wait_available("workers", 2).await;
    stack.kill("deployment").await;
    stack.kill("limiter").await;
    let before = machine_writes(&ns).len() + spec_writes(&ns);
    let other = stack.namespace("after-restart").await;
    let witness = Fleet::ready(&other).await;
    witness.deployment("workers", 1, json!({})).await;
    witness.wait_available("workers", 1).await;
    assert_eq!(machine_writes(&ns).len() + spec_writes(&ns), before);
    let took_it_again = async || stack.log("limiter").matches("took the ledger").count() == 2;
    crate::harness::eventually("the limiter to lead again", took_it_again).await;
    let count = |kind: &str| stack.writes().iter().filter(|it| it["resource"] == kind).count();
    assert_eq!((count("provisioningledgers"), count("leases")), (1, 0));
}

fn spec_writes(ns: &Namespace) -> usize {
    let is_group = |write: &Value| {
        write["resource"] == "machinesets" || write["resource"] == "machinedeployments"
    };
    ns.writes().iter().filter(|write| is_group(write) && write["subresource"] != "status").count()
}

/// cluster-api#10588 and cluster-api#10753
#[tokio::test]
async fn the_deployments_timeout_frees_a_blocked_drain_even_while_the_deployment_is_deleted() {
    let ns = harness::namespace("timeout").await;
    let fleet = Fleet::ready(&ns).await;
    fleet.deployment("workers", 3, json!({})).await;
    fleet.wait_available("workers", 3).await;
    let (machines, identities) = (names(&ns, "Machine").await, uids(&ns).await);
    for (machine, app) in machines.iter().zip(["first", "second"]) {
        run_pod(&ns, app, name(&fleet.node(machine).await), json!({})).await;
        protect(&ns, app).await;
    }
    let drain_timeout =
        |seconds: i32| json!({"spec": {"deletion": {"nodeDrainTimeoutSeconds": seconds}}});

    annotate(&ns, "Machine", &machines[0], "cluster.x-k8s.io/delete-machine", "").await;
    ns.scale(DEPLOYMENT, "workers", 2).await;
    wait_message(&ns, "Machine", &machines[0], "Deleting", "keep-first").await;
    edit_template(&ns, drain_timeout(1)).await;
    ns.wait_gone("Machine", &machines[0]).await;
    fleet.wait_available("workers", 2).await;
    assert_eq!(uids(&ns).await, identities[1..]);

    let unlimited =
        json!({"deletion": {"nodeDrainTimeoutSeconds": 0, "nodeDeletionTimeoutSeconds": 10}});
    set_spec(&ns, unlimited.clone(), unlimited).await;
    ns.delete(DEPLOYMENT, "workers").await;
    wait_message(&ns, "Machine", &machines[1], "Deleting", "keep-second").await;
    wait_message(&ns, DEPLOYMENT, "workers", "Deleting", "Deleting 1 Machine").await;
    edit_template(&ns, drain_timeout(1)).await;
    ns.wait_gone(DEPLOYMENT, "workers").await;
    assert_eq!(uids(&ns).await, [Value::Null; 0]);
}
