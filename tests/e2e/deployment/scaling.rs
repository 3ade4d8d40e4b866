//! Creating, scaling, adopting and deleting.

use serde_json::{Value, json};

use super::{DEPLOYMENT, annotate, machine_writes, names};
use crate::fleet::{Fleet, deployment_yaml};
use crate::harness::{self, condition, is_true, name};
use crate::machine::wait_message;

#[tokio::test]
async fn a_deployment_waits_for_what_it_lacks_then_scales_and_cleans_up() {
    let ns = harness::namespace("scaling").await;
    let yaml = deployment_yaml("sim", "workers", 3, json!({}));
    let (templates, deployment) = yaml.rsplit_once("---").unwrap();
    let naming = "  machineNaming: {template: '{{ .cluster.name }}-node-{{ .random }}'}";
    ns.apply(&format!("{deployment}{naming}")).await;
    wait_message(&ns, DEPLOYMENT, "workers", "ScalingUp", "Cluster sim does not exist").await;
    let fleet = Fleet::ready(&ns).await;
    wait_message(&ns, DEPLOYMENT, "workers", "ScalingUp", "SimMachineTemplate workers does not")
        .await;
    ns.apply(templates).await;

    let deployment = fleet.wait_available("workers", 3).await;
    assert_eq!(deployment["status"]["phase"], "Running");
    assert_eq!(deployment["status"]["selector"], "cluster.x-k8s.io/cluster-name=sim,group=workers");
    assert_eq!(deployment["status"]["versions"], json!([{"version": "v1.34.3", "replicas": 3}]));
    assert!(is_true(&deployment, "Available") && is_true(&deployment, "MachinesReady"));
    assert_eq!(condition(&deployment, "RollingOut")["reason"], "NotRollingOut");
    ns.wait_for(DEPLOYMENT, "workers", "the deprecated status", |deployment| {
        let legacy = &deployment["status"]["deprecated"]["v1beta1"];
        legacy["availableReplicas"] == 3 && is_true(&json!({"status": legacy}), "Ready")
    })
    .await;
    for (kind, name) in [(DEPLOYMENT, "workers"), ("SimMachineTemplate", "workers")] {
        assert_eq!(ns.get(kind, name).await["metadata"]["ownerReferences"][0]["kind"], "Cluster");
    }
    let machines = names(&ns, "Machine").await;
    assert!(machines.iter().all(|name| name.starts_with("sim-node-")), "{machines:?}");
    assert_eq!(names(&ns, "SimMachine").await, machines);
    assert_eq!(machine_writes(&ns).len(), 9, "a Machine and its two clones take a write each");

    annotate(&ns, "Machine", &machines[2], "cluster.x-k8s.io/delete-machine", "").await;
    ns.scale(DEPLOYMENT, "workers", 2).await;
    fleet.wait_available("workers", 2).await;
    assert_eq!(names(&ns, "Machine").await, machines[..2]);

    ns.patch("Cluster", "sim", json!({"spec": {"paused": true}})).await;
    ns.wait_for(DEPLOYMENT, "workers", "the pause", |it| is_true(it, "Paused")).await;
    ns.scale(DEPLOYMENT, "workers", 4).await;
    let has_seen_it =
        |it: &Value| condition(it, "Paused")["observedGeneration"] == it["metadata"]["generation"];
    ns.wait_for(DEPLOYMENT, "workers", "a pass", has_seen_it).await;
    assert_eq!(ns.list("MachineSet").await[0]["spec"]["replicas"], 2);
    ns.patch("Cluster", "sim", json!({"spec": {"paused": false}})).await;
    fleet.wait_available("workers", 4).await;

    let set = name(&ns.list("MachineSet").await[0]).to_owned();
    ns.delete(DEPLOYMENT, "workers").await;
    ns.wait_gone(DEPLOYMENT, "workers").await;
    assert_eq!(ns.try_get("MachineSet", &set).await, None);
    for kind in ["Machine", "SimMachine", "SimConfig"] {
        assert_eq!(names(&ns, kind).await, [""; 0], "{kind}");
    }
}
