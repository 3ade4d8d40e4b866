//! Clients and manifests that still use v1beta1.

use serde_json::{Value, json};

use crate::harness;

const MACHINE: &str = "cluster.x-k8s.io/v1beta1/Machine";
const DEPLOYMENT: &str = "cluster.x-k8s.io/v1beta1/MachineDeployment";

/// The Machine's provider keeps the v1beta1 contract.
const CLUSTER_AND_MACHINE: &str = "
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimCluster
metadata: {name: old}
spec: {}
---
apiVersion: controlplane.sim.drover.dev/v1alpha1
kind: SimControlPlane
metadata: {name: old}
spec: {version: v1.34.3}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: old}
spec:
  clusterNetwork: {pods: {cidrBlocks: [192.168.0.0/16]}}
  infrastructureRef: {apiVersion: infrastructure.sim.drover.dev/v1alpha1, kind: SimCluster, name: old}
  controlPlaneRef: {apiVersion: controlplane.sim.drover.dev/v1alpha1, kind: SimControlPlane, name: old}
---
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimLegacyMachine
metadata: {name: one}
spec: {}
---
apiVersion: bootstrap.sim.drover.dev/v1alpha1
kind: SimConfig
metadata: {name: one}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata: {name: one}
spec:
  clusterName: old
  version: 1.34.3
  nodeDrainTimeout: 5m
  bootstrap:
    configRef: {apiVersion: bootstrap.sim.drover.dev/v1alpha1, kind: SimConfig, name: one}
  infrastructureRef: {apiVersion: infrastructure.sim.drover.dev/v0, kind: SimLegacyMachine, name: one, namespace: $NAMESPACE}
";

/// Neither its Cluster nor its provider exists. Lines indented by six spaces extend the Machine's spec.
const IDLE_DEPLOYMENT: &str = "
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: web}
spec:
  clusterName: absent
  minReadySeconds: 20
  revisionHistoryLimit: 3
  selector: {}
  strategy: {rollingUpdate: {maxSurge: 25%, deletePolicy: Oldest}}
  template:
    metadata: {}
    spec:
      clusterName: absent
      bootstrap: {dataSecretName: data}
      infrastructureRef: {apiVersion: example.com/v1beta1, kind: ServerTemplate, name: large}
";

fn is_ready(conditions: &Value) -> bool {
    conditions
        .as_array()
        .into_iter()
        .flatten()
        .any(|it| it["type"] == "Ready" && it["status"] == "True")
}

#[tokio::test]
async fn a_v1beta1_machine_is_provisioned_shown_edited_and_deleted() {
    let ns = harness::namespace("v1beta1").await;
    ns.apply(CLUSTER_AND_MACHINE).await;
    let machine = ns
        .wait_for(MACHINE, "one", "Ready in both lists", |machine| {
            is_ready(&machine["status"]["conditions"])
                && is_ready(&machine["status"]["v1beta2"]["conditions"])
        })
        .await;
    let (spec, status) = (&machine["spec"], &machine["status"]);
    assert_eq!(
        json!([spec["version"], spec["nodeDrainTimeout"], spec["nodeDeletionTimeout"]]),
        json!(["v1.34.3", "5m0s", "10s"])
    );
    assert_eq!(spec["infrastructureRef"]["apiVersion"], "infrastructure.sim.drover.dev/v1alpha1");
    assert_eq!(
        json!([status["bootstrapReady"], status["infrastructureReady"], status["nodeRef"]["kind"]]),
        json!([true, true, "Node"])
    );
    assert!(machine["metadata"]["managedFields"].is_array());
    let cluster = ns.get("cluster.x-k8s.io/v1beta1/Cluster", "old").await;
    assert_eq!(cluster["status"]["infrastructureReady"], true);

    // Only v1beta2 has this field. No way of writing v1beta1 may lose it.
    ns.patch("Machine", "one", json!({ "spec": { "minReadySeconds": 7 } })).await;
    ns.apply(
        &CLUSTER_AND_MACHINE.replace("version: 1.34.3", "version: v1.34.3").replace("5m", "6m"),
    )
    .await;
    ns.patch(MACHINE, "one", json!({ "spec": { "nodeVolumeDetachTimeout": "1m30s" } })).await;
    let machines = ns.dynamic(MACHINE).await;
    ns.wait("a replace without a conflict", async || {
        let mut machine = machines.get("one").await.unwrap();
        machine.data["spec"]["nodeDeletionTimeout"] = "1h".into();
        machines
            .replace("one", &Default::default(), &machine)
            .await
            .map_err(|error| error.to_string())
    })
    .await;
    let stored = ns.get("Machine", "one").await;
    assert_eq!(stored["spec"]["minReadySeconds"], 7);
    assert_eq!(
        stored["spec"]["deletion"],
        json!({ "nodeDrainTimeoutSeconds": 360, "nodeVolumeDetachTimeoutSeconds": 90, "nodeDeletionTimeoutSeconds": 3600 })
    );
    assert_eq!(stored["metadata"]["annotations"]["cluster.x-k8s.io/conversion-data"], Value::Null);

    ns.delete(MACHINE, "one").await;
    ns.wait_gone("SimLegacyMachine", "one").await;
    ns.wait_gone(MACHINE, "one").await;
}

#[tokio::test]
async fn a_v1beta1_deployment_is_defaulted_scaled_reapplied_and_refused() {
    let ns = harness::namespace("v1beta1-apply").await;
    let with_timeout =
        |timeout: &str| format!("{IDLE_DEPLOYMENT}      nodeDrainTimeout: {timeout}\n");
    ns.apply(&with_timeout("1.5h")).await;
    ns.scale(DEPLOYMENT, "web", 4).await;
    let stored = &ns.get("MachineDeployment", "web").await["spec"];
    assert_eq!(json!([stored["replicas"], stored["deletion"]["order"]]), json!([4, "Oldest"]));
    assert_eq!(
        stored["rollout"]["strategy"],
        json!({ "type": "RollingUpdate", "rollingUpdate": { "maxSurge": "25%", "maxUnavailable": 0 } })
    );
    assert_eq!(stored["template"]["spec"]["minReadySeconds"], 20);
    assert_eq!(stored["template"]["spec"]["deletion"], json!({ "nodeDrainTimeoutSeconds": 5400 }));

    let refusal = ns.try_apply(&with_timeout("5 minutes")).await.unwrap_err();
    assert!(
        refusal.contains(r#"spec.template.spec.nodeDrainTimeout: "5 minutes" is not a duration"#),
        "{refusal}"
    );
    let refusal = ns
        .try_patch(DEPLOYMENT, "web", json!({ "spec": { "clusterName": "other" } }))
        .await
        .unwrap_err();
    assert!(refusal.contains("spec.clusterName: cannot be changed"), "{refusal}");

    // What the manifest no longer says goes, and what others set stays.
    ns.apply(IDLE_DEPLOYMENT).await;
    let mut expected = stored.clone();
    expected["template"]["spec"].as_object_mut().unwrap().remove("deletion");
    assert_eq!(ns.get("MachineDeployment", "web").await["spec"], expected);
    assert_eq!(ns.list(DEPLOYMENT).await[0]["spec"]["minReadySeconds"], 20);
}

#[tokio::test]
async fn an_address_claim_is_the_same_in_all_three_versions() {
    let ns = harness::namespace("v1alpha1").await;
    let kind = |version: &str| format!("ipam.cluster.x-k8s.io/{version}/IPAddressClaim");
    ns.apply(
        "
apiVersion: ipam.cluster.x-k8s.io/v1alpha1
kind: IPAddressClaim
metadata: {name: a, labels: {cluster.x-k8s.io/cluster-name: old}}
spec: {poolRef: {apiGroup: example.com, kind: Pool, name: p}}",
    )
    .await;
    let conditions = json!([{ "type": "Ready", "status": "True", "lastTransitionTime": "2026-01-02T03:04:05Z" }]);
    ns.patch_status(
        &kind("v1beta1"),
        "a",
        json!({ "addressRef": { "name": "a" }, "conditions": conditions }),
    )
    .await;
    let relabelled =
        ns.patch(&kind("v1alpha1"), "a", json!({ "metadata": { "labels": null } })).await;
    assert_eq!(relabelled["status"]["conditions"], conditions);
    let stored = ns.get(&kind("v1beta2"), "a").await;
    assert_eq!(stored["spec"]["clusterName"], "old");
    assert_eq!(
        stored["status"],
        json!({ "addressRef": { "name": "a" }, "deprecated": { "v1beta1": { "conditions": conditions } } })
    );
}
