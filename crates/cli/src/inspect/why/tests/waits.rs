//! Objects that are on their way up.

use super::*;

#[test]
fn a_machine_names_the_first_step_that_is_not_done() {
    let steps = |data: bool, server: bool| {
        let done = json!({"bootstrapDataSecretCreated": data, "infrastructureProvisioned": server});
        json!({"spec": {"providerID": "box://1"}, "status": {"initialization": done}})
    };
    let sound = || vec![joined(), holds("BootstrapConfigReady"), holds("InfrastructureReady")];
    let paused = json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}});
    let gate = json!({"spec": {"readinessGates": [{"conditionType": "Warm"}]}});
    let cases: Vec<(Vec<_>, &[&str])> = vec![
        (vec![], &["No controller has reported on it in 5m", "drover-machine-controller"]),
        (
            vec![paused],
            &["paused", "annotate machines.cluster.x-k8s.io/a cluster.x-k8s.io/paused-"],
        ),
        (vec![json!({"spec": {"clusterName": "typo"}})], &["Cluster ns/typo does not exist"]),
        (vec![held()], &["waits for the limiter", "| Waiting under ProvisioningLimit metal"]),
        (
            vec![
                steps(true, false),
                condition("InfrastructureReady", "False", "Quota", "no cores"),
            ],
            &["Box a to provision the server", "| no cores", "describe boxes.a.io/a"],
        ),
        (
            vec![steps(true, true), holds("InfrastructureReady")],
            &["no Node with the provider ID box://1"],
        ),
        (
            [sound(), vec![condition("NodeHealthy", "False", "Bad", "disk full")]].concat(),
            &["Its Node node is not healthy", "| disk full"],
        ),
        (
            [sound(), vec![holds("NodeHealthy"), gate]].concat(),
            &["gate Warm must be True, and has not been set"],
        ),
        (
            vec![joined(), holds("Ready"), json!({"spec": {"minReadySeconds": 600}})],
            &["ready for 5m of the 10m"],
        ),
        (vec![joined(), holds("Available")], &["Machine ns/a is available."]),
    ];
    for (parts, phrases) in cases {
        let objects = Objects { machines: vec![object("a", &parts)], ..cluster(&[]) };
        assert_in_order(&why(objects, "machine/a"), phrases);
    }
}

#[test]
fn a_worker_is_traced_to_the_control_plane_machine_that_holds_it_up() {
    let mut objects = cluster(&[
        condition("ControlPlaneInitialized", "False", "NotInitialized", ""),
        condition("ControlPlaneAvailable", "False", "NotAvailable", "no members"),
    ]);
    let label = json!({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}});
    objects.machines = vec![
        object("first", &[label, condition("BootstrapConfigReady", "False", "Bad", "no CA")]),
        object("worker", &[holds("UpToDate")]),
    ];
    let phrases =
        ["control plane of Cluster ns/prod", "Plane ns/plane", "Machine ns/first", "| no CA"];
    assert_in_order(&why(objects, "machine/worker"), &phrases);
}

#[test]
fn a_cluster_is_traced_to_the_machine_that_is_stuck_in_the_slot() {
    let stuck = json!({"kind": "Machine", "namespace": "other", "name": "slow", "uid": "u-1"});
    let limit = json!({
        "spec": {"maxInFlight": 1},
        "status": {"inFlight": 1, "waiting": 3, "stuckSubjects": [{"subject": stuck, "since": CREATED}]},
    });
    let objects = Objects {
        deployments: vec![object("fine", &[replicas(0, 0)]), object("workers", &[replicas(3, 0)])],
        sets: vec![object("set", &[owned_by("MachineDeployment", "workers"), held()])],
        limits: Some(vec![object("metal", &[limit, queued("set", 2, Some(90))])]),
        ..cluster(&[])
    };
    let text = why(objects, "cluster/prod");
    assert_in_order(
        &text,
        &[
            "MachineDeployment ns/workers has 0 of 3",
            "3 slots: position 2 under limit metal, about 1m30s to go",
            "allows 1 at once; in all 1 in flight and 3 waiting",
            "Machine other/slow is stuck: it has held a slot for 5m",
            "kubectl -n other annotate machines.cluster.x-k8s.io/slow --overwrite drover.dev/written-off=u-1",
        ],
    );
    assert!(!text.contains("fine"), "{text}");
}

#[test]
fn a_waiter_beyond_the_listed_queue_is_told_so() {
    let queue: Vec<_> = (1..=100).map(|position| queued("another", position, None)).collect();
    let limits = Some(vec![object("metal", &queue)]);
    let objects = Objects { machines: vec![object("a", &[held()])], limits, ..cluster(&[]) };
    assert_in_order(
        &why(objects, "ma/a"),
        &["behind at least 100 others", "ProvisioningLimit metal allows"],
    );
}

#[test]
fn machines_in_the_same_state_are_explained_once() {
    let parts = [owned_by("MachineSet", "set"), held()];
    let machines = (0..500).map(|number| object(&format!("m{number}"), &parts)).collect();
    let objects =
        Objects { sets: vec![object("set", &[replicas(500, 0)])], machines, ..cluster(&[]) };
    let text = why(objects, "ms/set");
    assert!(
        text.contains("499 more Machines are in the same state") && text.lines().count() < 8,
        "{text}"
    );
}

#[test]
fn a_deployment_says_what_holds_its_rollout() {
    let rolling = || holds("RollingOut");
    let blocked =
        condition("ScalingUp", "True", "ScalingUp", "blocked:\n* BoxTemplate a does not exist");
    for (parts, phrase) in [
        (vec![], "It waits for nothing."),
        (vec![rolling(), json!({"spec": {"paused": true}})], "held by spec.paused"),
        (
            vec![rolling(), json!({"spec": {"rollout": {"strategy": {"type": "OnDelete"}}}})],
            "once you delete it",
        ),
        (vec![blocked], "| * BoxTemplate a does not exist"),
    ] {
        let deployments = vec![object("a", &[vec![replicas(2, 2)], parts].concat())];
        assert_in_order(&why(Objects { deployments, ..cluster(&[]) }, "md/a"), &[phrase]);
    }
}

#[test]
fn a_pool_without_machines_is_explained_by_its_counts() {
    for (servers, nodes, ready, available, phrase) in [
        (1, 1, 1, 1, "Box a to go from 1 to 3 servers"),
        (3, 1, 1, 1, "not joined as Nodes: 2 of 3"),
        (3, 3, 2, 2, "not ready: 1 of 3"),
        (3, 3, 3, 1, "ready for minReadySeconds yet: 2"),
        (3, 3, 3, 3, "It waits for nothing."),
    ] {
        let counts = json!({
            "spec": {"providerIDList": vec!["id"; servers]},
            "status": {
                "initialization": {"bootstrapDataSecretCreated": true},
                "nodeRefs": vec![json!({}); nodes], "readyReplicas": ready,
            },
        });
        let pools = vec![object("a", &[replicas(3, available), counts])];
        assert_in_order(&why(Objects { pools, ..cluster(&[]) }, "mp/a"), &[phrase]);
    }
}

#[test]
fn an_unhealthy_machine_names_the_check_that_holds_its_remediation() {
    let machine =
        object("a", &[joined(), condition("HealthCheckSucceeded", "False", "Bad", "down")]);
    let mut inquiry = inquiry(Objects { machines: vec![machine], ..cluster(&[]) }, "v1beta2");
    let too_many = condition("RemediationAllowed", "False", "TooManyUnhealthy", "9 of 10");
    inquiry.checks.push(object("check", &[too_many, json!({"status": {"targets": ["a"]}})]));
    assert_in_order(
        &answer(&inquiry, "ma/a"),
        &["| down", "MachineHealthCheck ns/check holds", "| 9 of 10"],
    );
}
