//! Round trips cannot tell if two fields of one type were swapped. These can.

use drover_api::annotations::CONVERSION_DATA;
use serde_json::{Value, json};

use super::*;

fn object(api_version: &str, kind: &str, mut parts: Value) -> Value {
    parts["apiVersion"] = api_version.into();
    parts["kind"] = kind.into();
    parts["metadata"] = json!({ "name": "a", "namespace": "home" });
    parts
}

#[track_caller]
fn assert_equivalent(kind: &str, older: Value, stored: Value) {
    let (older, stored) = (object(V1BETA1, kind, older), object(V1BETA2, kind, stored));
    assert_eq!(convert(&older, V1BETA2), stored);
    assert_eq!(convert(&stored, V1BETA1), older);
}

fn spec_going_up(kind: &str, spec: Value) -> Result<Value, String> {
    try_convert(&object(V1BETA1, kind, json!({ "spec": spec })), V1BETA2)
        .map(|mut stored| stored["spec"].take())
}

#[test]
fn a_deployments_strategy_timeouts_and_counts_find_their_places() {
    assert_equivalent(
        "MachineDeployment",
        json!({
            "spec": {
                "minReadySeconds": 0,
                "rolloutAfter": "2026-01-02T03:04:05Z",
                "strategy": { "type": "RollingUpdate", "rollingUpdate": { "maxSurge": 2, "deletePolicy": "Oldest" }, "remediation": { "maxInFlight": 3 } },
                "template": { "spec": {
                    "nodeDrainTimeout": "5m0s", "nodeVolumeDetachTimeout": "1h0m0s", "nodeDeletionTimeout": "0s",
                    "infrastructureRef": { "apiVersion": "example.com/v7", "kind": "Server", "name": "b", "namespace": "home" },
                } },
            },
            "status": {
                "readyReplicas": 1, "availableReplicas": 2, "updatedReplicas": 3, "unavailableReplicas": 4, "conditions": [{ "type": "Old" }],
                "v1beta2": { "readyReplicas": 5, "availableReplicas": 6, "upToDateReplicas": 7, "conditions": [{ "type": "New" }] },
            },
        }),
        json!({
            "spec": {
                "rollout": { "after": "2026-01-02T03:04:05Z", "strategy": { "type": "RollingUpdate", "rollingUpdate": { "maxSurge": 2 } } },
                "deletion": { "order": "Oldest" },
                "remediation": { "maxInFlight": 3 },
                "template": { "spec": {
                    "minReadySeconds": 0,
                    "deletion": { "nodeDrainTimeoutSeconds": 300, "nodeVolumeDetachTimeoutSeconds": 3600, "nodeDeletionTimeoutSeconds": 0 },
                    "infrastructureRef": { "apiGroup": "example.com", "kind": "Server", "name": "b" },
                } },
            },
            "status": {
                "readyReplicas": 5, "availableReplicas": 6, "upToDateReplicas": 7, "conditions": [{ "type": "New" }],
                "deprecated": { "v1beta1": {
                    "readyReplicas": 1, "availableReplicas": 2, "updatedReplicas": 3, "unavailableReplicas": 4, "conditions": [{ "type": "Old" }],
                } },
            },
        }),
    );
}

#[test]
fn readiness_flags_and_failure_domains_find_their_places() {
    assert_equivalent(
        "Cluster",
        json!({ "status": { "infrastructureReady": true, "controlPlaneReady": false, "failureDomains": { "b": {}, "a": { "controlPlane": true } } } }),
        json!({ "status": {
            "initialization": { "infrastructureProvisioned": true, "controlPlaneInitialized": false },
            "failureDomains": [{ "name": "a", "controlPlane": true }, { "name": "b" }],
        } }),
    );
    assert_equivalent(
        "Machine",
        json!({ "status": { "bootstrapReady": true, "infrastructureReady": false, "nodeRef": { "apiVersion": "v1", "kind": "Node", "name": "n" } } }),
        json!({ "status": { "initialization": { "bootstrapDataSecretCreated": true, "infrastructureProvisioned": false }, "nodeRef": { "name": "n" } } }),
    );
}

#[test]
fn durations_are_cut_to_whole_seconds_and_capped() {
    for (duration, seconds) in
        [("10m", 600), ("1.5h", 5400), ("0", 0), ("90999ms", 90), ("999999h", i32::MAX)]
    {
        let stored = spec_going_up("MachineHealthCheck", json!({ "nodeStartupTimeout": duration }));
        assert_eq!(stored, Ok(json!({ "checks": { "nodeStartupTimeoutSeconds": seconds } })));
    }
}

#[test]
fn a_bad_value_is_named_by_the_path_that_its_author_wrote() {
    let deployments = json!([{ "name": "a" }, { "machineHealthCheck": { "unhealthyConditions": [{ "timeout": "5 minutes" }] } }]);
    let cases = [
        (
            "Cluster",
            json!({ "topology": { "workers": { "machineDeployments": deployments } } }),
            r#"spec.topology.workers.machineDeployments[1].machineHealthCheck.unhealthyConditions[0].timeout: "5 minutes" is not a duration"#,
        ),
        (
            "Machine",
            json!({ "nodeDrainTimeout": 300 }),
            "spec.nodeDrainTimeout: 300 is not a duration",
        ),
        (
            "Machine",
            json!({ "nodeDrainTimeout": "-5m" }),
            r#"spec.nodeDrainTimeout: "-5m" is a negative duration"#,
        ),
        (
            "Machine",
            json!({ "infrastructureRef": { "apiVersion": "example.com" } }),
            "spec.infrastructureRef: apiVersion",
        ),
        (
            "MachineDeployment",
            json!({ "strategy": { "remediation": 3 } }),
            "spec.strategy.remediation: must be an object",
        ),
    ];
    for (kind, spec, expected) in cases {
        let error = spec_going_up(kind, spec).unwrap_err();
        assert!(error.starts_with(&format!("{kind} \"a\" is invalid: {expected}")), "{error}");
    }
}

#[test]
fn what_go_clients_write_for_unset_is_left_out_but_not_inside_variables() {
    let value = json!({ "list": [], "text": "", "object": {} });
    let older = json!({
        "controlPlaneEndpoint": { "host": "", "port": 0 },
        "clusterNetwork": { "pods": { "cidrBlocks": [] } },
        "topology": {
            "class": "c",
            "rolloutAfter": "2026-01-02T03:04:05Z",
            "controlPlane": { "metadata": {}, "machineHealthCheck": {} },
            "workers": { "machineDeployments": [{ "name": "w", "replicas": 0, "strategy": { "rollingUpdate": {} } }] },
            "variables": [{ "name": "v", "value": value, "definitionFrom": "inline" }],
        },
    });
    let stored = json!({ "topology": {
        "classRef": { "name": "c" },
        "workers": { "machineDeployments": [{ "name": "w", "replicas": 0 }] },
        "variables": [{ "name": "v", "value": value }],
    } });
    assert_eq!(spec_going_up("Cluster", older), Ok(stored));
}

#[test]
fn a_missing_provider_does_not_make_an_object_unreadable() {
    let stored = object(
        V1BETA2,
        "Cluster",
        json!({ "spec": { "controlPlaneRef": { "apiGroup": "absent.io", "kind": "A", "name": "b" } } }),
    );
    assert_eq!(
        convert(&stored, V1BETA1)["spec"]["controlPlaneRef"]["apiVersion"],
        "absent.io/v1beta1"
    );
}

#[test]
fn carried_values_yield_to_edits_and_a_damaged_annotation_is_refused() {
    let stored = object(
        V1BETA2,
        "Machine",
        json!({ "spec": { "minReadySeconds": 5, "version": "v1.34.3" }, "status": { "phase": "Updating" } }),
    );
    let mut older = convert(&stored, V1BETA1);
    assert_eq!(
        (&older["spec"], &older["status"]["phase"]),
        (&json!({ "version": "v1.34.3" }), &json!("Running"))
    );
    older["status"]["phase"] = "Deleting".into();
    let edited = convert(&older, V1BETA2);
    assert_eq!(
        (&edited["spec"], &edited["status"]["phase"]),
        (&stored["spec"], &json!("Deleting"))
    );

    for annotation in ["{", r#"{"spec":{"minReadySeconds":"5"}}"#] {
        older["metadata"]["annotations"][CONVERSION_DATA] = annotation.into();
        assert!(try_convert(&older, V1BETA2).unwrap_err().contains(CONVERSION_DATA));
    }
}

#[test]
fn a_v1alpha1_claim_names_its_cluster_by_label() {
    let mut claim = object("ipam.cluster.x-k8s.io/v1alpha1", "IPAddressClaim", json!({}));
    claim["metadata"]["labels"] = json!({ "cluster.x-k8s.io/cluster-name": "prod" });
    assert_eq!(convert(&claim, "ipam.cluster.x-k8s.io/v1beta1")["spec"]["clusterName"], "prod");
    assert!(try_convert(&claim, V1BETA1).unwrap_err().contains("has no version"));

    let unlabelled = object(
        "ipam.cluster.x-k8s.io/v1beta2",
        "IPAddressClaim",
        json!({ "spec": { "clusterName": "prod" } }),
    );
    let older = convert(&unlabelled, "ipam.cluster.x-k8s.io/v1alpha1");
    assert_eq!(older["metadata"]["labels"], claim["metadata"]["labels"]);
    assert_eq!(convert(&older, "ipam.cluster.x-k8s.io/v1beta2"), unlabelled);
}
