use super::{lag, status, translate};
use crate::{
    Remedy,
    decision::{
        Cause, Failure, Health, NodeState, Target, judge,
        tests::{at, node},
    },
};
use drover_api::{Cluster, Machine};
use drover_domain::provider::{Contract, ProviderObject};
use serde_json::{Value, from_value, json};
use std::sync::Arc;

type Fact = (&'static str, &'static str, i64);

const UP: [Fact; 2] = [("InfrastructureReady", "True", 0), ("ControlPlaneInitialized", "True", 0)];
const SEEN: Fact = ("Paused", "False", 102);

fn status_of(facts: &[Fact]) -> Value {
    let condition = |(type_, state, since): &Fact| {
        let (status, reason) = state.split_once(' ').unwrap_or((state, "Because"));
        json!({"type": type_, "status": status, "reason": reason, "message": "", "lastTransitionTime": at(*since)})
    };
    json!({"conditions": facts.iter().map(condition).collect::<Vec<_>>()})
}

/// Created at second 100.
fn machine(mut metadata: Value, facts: &[Fact]) -> Machine {
    metadata["creationTimestamp"] = json!(at(100));
    from_value(json!({"metadata": metadata, "status": status_of(facts)})).unwrap()
}

/// As judged at second 100; `None` if it is left out.
fn health(checks: Value, cluster: &[Fact], machine: &Machine, node: NodeState) -> Option<Health> {
    let policy =
        translate::policy(&from_value(json!({"spec": {"checks": checks}})).unwrap()).unwrap();
    let cluster: Cluster = from_value(json!({"status": status_of(cluster)})).unwrap();
    Some(judge(&policy, &translate::target(&cluster, &machine.clone().into(), node)?, at(100)))
}

fn until(second: i64) -> Option<Health> {
    Some(Health::Pending(Some(at(second))))
}

/// cluster-api#3026, cluster-api#7237
#[test]
fn the_startup_clock_leaves_out_every_wait() {
    let [infrastructure, plane] = UP;
    let cases: [(&[Fact], &[Fact], _); 12] = [
        (&UP, &[SEEN], until(700)),
        (&[], &[SEEN], Some(Health::Unjudged)),
        (&[infrastructure], &[SEEN], Some(Health::Unjudged)),
        (&[infrastructure, ("ControlPlaneInitialized", "True", 5000)], &[SEEN], until(5600)),
        (&[("InfrastructureReady", "True", 900), plane], &[SEEN], until(1500)),
        (&UP, &[("InfrastructureReady", "True", 400)], until(1000)),
        (&UP, &[("ProvisioningAdmitted", "False", 100)], None),
        (&UP, &[("ProvisioningAdmitted", "True", 9000)], until(9600)),
        (&UP, &[], Some(Health::Pending(None))),
        (&UP, &[("BootstrapConfigReady", "True", 800)], until(1400)),
        (&UP, &[("Paused", "False", 3000)], until(3600)),
        (&[infrastructure, plane, ("RemoteConnectionProbe", "True", 2000)], &[SEEN], until(2020)),
    ];
    for (cluster, facts, expected) in cases {
        let found = health(json!({}), cluster, &machine(json!({}), facts), NodeState::NotJoined);
        assert_eq!(found, expected, "{cluster:?} {facts:?}");
    }
}

#[test]
fn a_startup_timeout_waits_for_a_status_that_would_restart_its_clock() {
    let provided = |facts: &[Fact]| {
        let mut status = status_of(facts);
        status["dataSecretName"] = json!("data");
        status["initialization"] = json!({"dataSecretCreated": true});
        let object =
            json!({"apiVersion": "a.b/v1", "kind": "Part", "metadata": {}, "status": status});
        ProviderObject::new(Contract::V1Beta2, from_value(object).unwrap())
    };
    let [ready, unready] = ["True", "False"].map(|state| [("Ready", state, 0)]);
    let [waiting, bootstrapped] =
        ["False", "True"].map(|state| [("BootstrapConfigReady", state, 0)]);
    let provisioned = [bootstrapped[0], ("InfrastructureReady", "True", 0)];
    // The Machine's conditions, its config's and its server's.
    let cases: [([&[Fact]; 3], bool); 6] = [
        ([&waiting, &ready, &unready], true),
        ([&waiting, &[], &unready], true),
        ([&waiting, &unready, &unready], false),
        ([&bootstrapped, &ready, &unready], false),
        ([&bootstrapped, &ready, &ready], true),
        ([&provisioned, &ready, &ready], false),
    ];
    for (facts @ [own, config, server], expected) in cases {
        let mut machine = machine(json!({}), own);
        machine.spec.bootstrap.config_ref = Some(Default::default());
        machine.spec.bootstrap.data_secret_name = Some("data".into());
        let config = lag::awaited_config(&machine).map(|_| provided(config));
        let target = Target::new(Arc::new(machine.clone()), NodeState::NotJoined);
        let server = provided(server);
        let is_behind = lag::is_behind(
            &machine,
            &target,
            Cause::StartupTimeout,
            Some(&server),
            config.as_ref(),
        );
        assert_eq!(is_behind, expected, "{facts:?}");
    }
}

#[test]
fn the_first_control_plane_machine_does_not_wait_for_itself() {
    let first = machine(json!({"labels": {"cluster.x-k8s.io/control-plane": ""}}), &[SEEN]);
    for (seconds, expected) in [(30, until(130)), (0, Some(Health::Pending(None)))] {
        let checks = json!({"nodeStartupTimeoutSeconds": seconds});
        assert_eq!(health(checks, &UP[..1], &first, NodeState::NotJoined), expected);
    }
}

#[test]
fn a_machine_condition_counts_from_admission_and_not_for_an_outage() {
    let checks = json!({"unhealthyMachineConditions": [{"type": "NodeReady", "status": "Unknown", "timeoutSeconds": 50}]});
    let judged =
        |facts: &[Fact], node| health(checks.clone(), &UP, &machine(json!({}), facts), node);
    let (unknown, ready) = (("NodeReady", "Unknown", 0), || node("Ready", "True", 0));
    assert_eq!(judged(&[unknown, ("ProvisioningAdmitted", "True", 90)], ready()), until(140));
    assert_eq!(
        judged(&[("NodeReady", "Unknown ConnectionDown", 0)], ready()),
        Some(Health::Healthy)
    );
    let both = judged(&[unknown], NodeState::Gone("n".into()));
    assert!(matches!(both, Some(Health::Failed(Failure { cause: Cause::MachineCondition, .. }))));
}

#[test]
fn annotations_hide_a_machine_or_fail_it() {
    let judged = |key: &str| {
        let machine = machine(json!({"annotations": {format!("cluster.x-k8s.io/{key}"): ""}}), &[]);
        health(json!({}), &[], &machine, NodeState::NotJoined)
    };
    assert_eq!((judged("skip-remediation"), judged("paused")), (None, None));
    assert!(matches!(
        judged("remediate-machine"),
        Some(Health::Failed(Failure { cause: Cause::Requested, .. }))
    ));
}

#[test]
fn only_a_request_that_was_meant_stands_beside_a_failure() {
    let failure = Failure { cause: Cause::NodeDeleted, message: "gone".into(), since: at(0) };
    let requested = ("OwnerRemediated", "False", 0);
    let (passing, failing) =
        (("HealthCheckSucceeded", "True", 0), ("HealthCheckSucceeded", "False", 0));
    for (before, finding, remedy, stands) in [
        (vec![], Some(&failure), Remedy::Builtin, true),
        (vec![failing, requested], Some(&failure), Remedy::None, true),
        (vec![passing, requested], Some(&failure), Remedy::None, false),
        (vec![failing, requested], None, Remedy::None, false),
    ] {
        let mut machine = machine(json!({}), &before);
        machine.status = status::of_machine(&machine, finding, &remedy, at(200));
        let is_listed = machine.status.conditions.iter().any(|it| it.type_ == "OwnerRemediated");
        assert_eq!(
            (drover_domain::group::awaits_remediation(&machine), is_listed),
            (stands, stands)
        );
    }
}

#[test]
fn a_request_is_written_in_both_lists() {
    let failure = Failure { cause: Cause::NodeDeleted, message: "gone".into(), since: at(0) };
    let status =
        status::of_machine(&machine(json!({}), &[]), Some(&failure), &Remedy::Builtin, at(0));
    let reasons: Vec<_> = status.conditions.iter().map(|it| it.reason.as_str()).collect();
    let legacy: Vec<_> =
        status.deprecated.v1beta1.conditions.iter().flat_map(|it| it.reason.as_deref()).collect();
    assert_eq!(reasons, ["NodeDeleted", "WaitingForRemediation"]);
    assert_eq!(legacy, ["NodeNotFound", "WaitingForRemediation"]);
}

#[test]
fn a_finding_lapses_unless_a_check_would_still_make_it() {
    let failing = [("HealthCheckSucceeded", "False", 0), ("OwnerRemediated", "False", 0)];
    let left = |annotations: Value, check: Value| {
        let (machine, check) =
            (machine(json!({"annotations": annotations}), &failing), from_value(check).unwrap());
        super::lapse::lapsed(&machine, &[check], at(1)).conditions.len()
    };
    let paused = || json!({"cluster.x-k8s.io/paused": ""});
    assert_eq!(left(json!({}), json!({})), 2);
    assert_eq!(
        left(json!({}), json!({"spec": {"remediation": {"templateRef": {"name": "t"}}}})),
        1
    );
    assert_eq!(left(paused(), json!({})), 0);
    assert_eq!(left(json!({}), json!({"metadata": {"annotations": paused()}})), 0);
    assert_eq!(left(json!({}), json!({"spec": {"selector": {"matchLabels": {"other": ""}}}})), 0);
}

#[test]
fn an_update_spares_its_machine_for_half_an_hour_and_then_the_timeout_runs() {
    let rule = json!({"type": "Broken", "status": "True", "timeoutSeconds": 60});
    let judged = |facts: &[Fact]| {
        health(
            json!({"unhealthyMachineConditions": [rule], "nodeStartupTimeoutSeconds": 0}),
            &UP,
            &machine(json!({}), facts),
            NodeState::NotJoined,
        )
    };
    let broken = ("Broken", "True", 110);
    assert_eq!(judged(&[SEEN, broken]), until(170));
    assert_eq!(judged(&[SEEN, broken, ("Updating", "True", 105)]), until(105 + 1800 + 60));
}

#[test]
fn an_expression_waits_for_its_time_and_is_false_for_a_node_that_is_not_seen() {
    let judged = |expression: &str| {
        let checks = json!({"unhealthyExpressions": [{"expression": expression}], "nodeStartupTimeoutSeconds": 0});
        health(
            checks,
            &UP,
            &machine(json!({}), &[SEEN, ("Broken", "True", 110)]),
            NodeState::NotJoined,
        )
    };
    assert_eq!(judged("machine.has_condition_since('Broken', 'True', '1m')"), until(170));
    assert!(matches!(judged("machine.has_condition('Broken', 'True')"), Some(Health::Failed(_))));
    assert_eq!(judged("!node.has_condition('Ready', 'True')"), Some(Health::Pending(None)));
}
