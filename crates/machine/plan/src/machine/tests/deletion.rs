use super::*;
use drover_domain::conditions::Verdict;

const PRE_DRAIN: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup";
const PRE_TERMINATE: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd";

impl World {
    fn delete(mut self) -> Self {
        self.machine["metadata"]["deletionTimestamp"] = json!(at(0));
        self
    }

    fn annotate(&mut self, key: &str, value: Option<&str>) {
        edit(&mut self.machine, json!({"metadata": {"annotations": {key: value}}}));
    }

    fn with_blocked_drain() -> Self {
        Self { pods_left: Remaining::from("a Pod".to_owned()), ..Self::running() }.delete()
    }
}

#[test]
fn the_steps_run_in_order() {
    let mut world = World {
        volumes_left: Remaining::from("a volume".to_owned()),
        ..World::with_blocked_drain()
    };
    world.annotate(PRE_DRAIN, Some(""));
    world.annotate(PRE_TERMINATE, Some(""));
    assert_eq!(
        (world.pass(1), &*world.state("Deleting")),
        (vec!["status".into()], "True/WaitingForPreDrainHook")
    );
    assert!(world.message("Deleting").contains(PRE_DRAIN));

    world.annotate(PRE_DRAIN, None);
    assert_eq!(world.pass(2), ["Drain", "status"]);
    assert_eq!(world.pass(3), ["Drain"], "waiting writes nothing");

    world.pods_left = Remaining::default();
    assert_eq!(world.pass(4), ["Drain", "InspectVolumes", "status"]);
    world.volumes_left = Remaining::default();
    assert_eq!(world.pass(5), ["Drain", "InspectVolumes", "status"]);
    assert_eq!(world.state("Deleting"), "True/WaitingForPreTerminateHook");

    world.annotate(PRE_TERMINATE, None);
    assert_eq!(world.pass(6), ["status", "delete Server"]);
    assert_eq!(world.pass(7), NOTHING);
    world.server = Value::Null;
    assert_eq!(world.pass(8), ["status", "delete Config"]);
    world.config = Value::Null;
    assert_eq!(world.pass(9), ["DeleteNode", "finish"]);
}

#[test]
fn a_node_that_joins_before_its_server_is_deleted_is_drained() {
    let mut world = World { pods_left: Remaining::from("a Pod".to_owned()), ..World::new() };
    world.pass(0);
    world.bootstrap();
    world.provision();
    world.pass(0);
    let mut world = world.delete();
    world.annotate(PRE_TERMINATE, Some(""));
    world.pass(1);
    assert_eq!(world.state("Deleting"), "True/WaitingForPreTerminateHook");

    world.join();
    world.annotate(PRE_TERMINATE, None);
    assert_eq!(world.pass(2), ["Drain", "status"]);
}

#[test]
fn steps_only_move_forward() {
    let mut world = World::with_blocked_drain();
    world.annotate(PRE_TERMINATE, Some(""));
    world.machine["spec"]["deletion"] = json!({"nodeDrainTimeoutSeconds": 10});
    world.pass(0);
    world.pass(10);
    world.machine["spec"]["deletion"] = json!({"nodeDrainTimeoutSeconds": 0});
    world.annotate(PRE_DRAIN, Some(""));
    assert_eq!(
        (world.pass(11), &*world.state("Deleting")),
        (vec![], "True/WaitingForPreTerminateHook")
    );
}

/// cluster-api#10588
#[test]
fn a_timeout_set_during_a_drain_counts_from_its_start() {
    let mut world = World::with_blocked_drain();
    world.pass(0);
    assert_eq!(world.pass(100_000), ["Drain"], "no timeout means no limit");
    world.machine["spec"]["deletion"] = json!({"nodeDrainTimeoutSeconds": 100_002});
    assert_eq!((world.pass(100_001), world.wake), (vec!["Drain".into()], Wake::at(at(100_002))));
    assert_eq!(world.pass(100_002), ["InspectVolumes", "status", "delete Server"]);
    assert_eq!(world.warnings, ["DrainTimedOut"]);
}

#[test]
fn the_wait_for_volumes_has_its_own_clock() {
    let mut world = World {
        volumes_left: Remaining::from("a volume".to_owned()),
        ..World::with_blocked_drain()
    };
    world.machine["spec"]["deletion"] =
        json!({"nodeDrainTimeoutSeconds": 10, "nodeVolumeDetachTimeoutSeconds": 5});
    world.pass(0);
    world.pass(10);
    assert_eq!(world.pass(14), ["InspectVolumes"]);
    assert_eq!(world.pass(15), ["status", "delete Server"]);
}

/// cluster-api#14024
#[test]
fn the_node_deletion_clock_starts_at_the_first_attempt() {
    let mut world = World { node_deletion: Err("refused".into()), ..World::running() }.delete();
    (world.server, world.config) = (Value::Null, Value::Null);
    world.set_node_ready("Unknown");
    assert_eq!(world.pass(600), ["DeleteNode", "status"]);
    assert_eq!(world.pass(609), ["DeleteNode"]);
    assert_eq!(world.pass(610), ["DeleteNode", "finish"]);
    assert_eq!(world.warnings, ["NodeLeftBehind"]);
}

/// cluster-api#13508
#[test]
fn the_limit_for_an_unreachable_node_is_opt_in() {
    let mut world = World::with_blocked_drain();
    world.set_node_ready("Unknown");
    world.pass(0);
    assert_eq!(world.pass(500), ["Drain"]);

    world.cluster["metadata"]["annotations"] =
        json!({"drover.dev/unreachable-drain-timeout": "ten"});
    assert_eq!((world.pass(500), &world.warnings), (vec!["Drain".into()], &vec!["InvalidField"]));
    world.annotate("drover.dev/unreachable-drain-timeout", Some("10m"));
    assert_eq!(world.pass(599), ["Drain"]);
    world.set_node_ready("False");
    assert!(
        !world.pass(600).contains(&"delete Server".into()),
        "a Node that still reports is drained"
    );
    world.set_node_ready("Unknown");
    assert_eq!(world.pass(600), ["status", "delete Server"]);
}

/// cluster-api#10661
#[test]
fn an_unreachable_nodes_volumes_are_not_waited_for() {
    let mut world =
        World { volumes_left: Remaining::from("a volume".to_owned()), ..World::running() }.delete();
    world.set_node_ready("Unknown");
    assert_eq!(world.pass(1), ["Drain", "status", "delete Server"]);
}

/// cluster-api#7237
#[test]
fn a_node_that_joins_during_deletion_is_deleted_too() {
    let mut world = World::new();
    world.pass(0);
    world.server["spec"]["providerID"] = json!("x://1");
    let mut world = world.delete();
    assert_eq!(world.pass(1), ["patch", "status", "delete Server"]);
    world.join();
    (world.server, world.config) = (Value::Null, Value::Null);
    assert_eq!(world.pass(2), ["DeleteNode", "finish"]);
}

#[test]
fn a_node_that_seems_newer_than_the_drain_is_deleted_only_if_it_is_the_drained_one() {
    let last_pass = |annotated: Option<&str>, deleted_at: i64| {
        let mut world = World::running().delete();
        assert!(world.pass(1).contains(&"delete Server".into()));
        (world.server, world.config) = (Value::Null, Value::Null);
        world.node["metadata"]["creationTimestamp"] = json!(at(2));
        world.machine["metadata"]["deletionTimestamp"] = json!(at(deleted_at));
        world.node["metadata"]["annotations"] =
            annotated.map_or(json!({}), |name| json!({"cluster.x-k8s.io/machine": name}));
        world.pass(3).contains(&"DeleteNode".into())
    };
    assert!(last_pass(Some("m"), 1), "the workload cluster's clock is ahead");
    assert!(last_pass(None, 2), "Drover's clock is behind");
    assert!(!last_pass(None, 1) && !last_pass(Some("next"), 1));
}

#[test]
fn an_unreachable_cluster_holds_the_drain_until_its_timeout() {
    let mut world = World { connection: Some(NodeView::Uninspected), ..World::running() }.delete();
    assert_eq!(world.pass(0), ["status"]);
    world.connection = down_since(0);
    assert_eq!(
        (world.pass(1), &*world.state("Deleting")),
        (vec!["status".into()], "True/DrainingNode")
    );
    assert!(world.message("Deleting").contains("no route"));
}

#[test]
fn annotations_opt_out_of_the_drain_and_the_volumes() {
    let mut world = World::with_blocked_drain();
    world.annotate("machine.cluster.x-k8s.io/exclude-node-draining", Some(""));
    world.annotate("machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach", Some(""));
    assert_eq!(world.pass(1), ["status", "delete Server"]);
}

#[test]
fn a_cluster_that_is_going_needs_no_node_steps_but_keeps_the_pre_terminate_hooks() {
    let mut world = World { cluster_lives_on: false, ..World::with_blocked_drain() };
    world.annotate(PRE_DRAIN, Some(""));
    world.annotate(PRE_TERMINATE, Some(""));
    assert_eq!(
        (world.pass(1), &*world.state("Deleting")),
        (vec!["status".into()], "True/WaitingForPreTerminateHook")
    );
    world.annotate(PRE_TERMINATE, None);
    (world.server, world.config) = (Value::Null, Value::Null);
    assert_eq!(world.pass(2), ["finish"]);
}

#[test]
fn a_held_machines_server_is_deleted_before_it_is_adopted() {
    let mut world = World {
        admission: Admission::Held(Verdict::foreign(false.into(), "Waiting")),
        ..World::new()
    }
    .delete();
    assert_eq!(world.pass(1), ["status", "delete Server"]);
    assert_eq!(world.pass(2), ["adopt Server"], "its provider must be able to drop its finalizer");
}

#[test]
fn nothing_is_deleted_on_doubt() {
    let mut unreadable = World { cluster_lives_on: false, ..World::running() }.delete();
    unreadable.server = json!("the CRD is not installed");
    assert_eq!(unreadable.pass(1), ["status"]);
    assert!(unreadable.message("Deleting").contains("the CRD is not installed"));

    let mut orphan =
        World { cluster: Value::Null, cluster_lives_on: false, ..World::running() }.delete();
    assert_eq!(orphan.pass(1), ["status"]);
}

#[test]
fn another_machines_server_is_neither_read_nor_deleted() {
    let mut world = World::new();
    world.server["metadata"]["ownerReferences"] = json!([owner("Machine", "other", true)]);
    world.provision();
    assert_eq!(world.pass(0), ["status"]);
    assert_eq!(world.message("InfrastructureReady"), "Server m already belongs to Machine other");
    assert_eq!(world.delete().pass(1), ["status", "delete Config"]);
}

#[test]
fn a_node_that_registers_after_the_drain_began_is_left_to_the_hosts_next_machine() {
    let mut world = World::running().delete();
    world.pass(1);
    (world.server, world.config) = (Value::Null, Value::Null);
    world.join();
    world.node["metadata"]["creationTimestamp"] = json!(at(50));
    assert_eq!(world.pass(60), ["finish"]);
}

#[test]
fn a_cause_is_drovers_own_or_else_what_the_facts_show() {
    let cause = |prepare: fn(&mut World)| {
        let mut world = World::running();
        prepare(&mut world);
        world.pass(61);
        let mut world = world.delete();
        world.pass(62);
        world.state("DeletionRequested")
    };
    fn state(world: &mut World, second: i64) {
        let mark = json!({"type": "DeletionRequested", "status": "True", "reason": "Rollout", "message": "", "lastTransitionTime": at(second)});
        world.machine["status"]["conditions"].as_array_mut().unwrap().push(mark);
    }
    assert_eq!(cause(|world| state(world, 60)), "True/Rollout");
    assert_eq!(cause(|world| state(world, 0)), "True/User", "that deletion never followed");
    assert_eq!(
        cause(|world| world.machine["metadata"]["labels"]["cluster.x-k8s.io/control-plane"] =
            json!("")),
        "True/ProviderOrUser"
    );
    assert_eq!(
        cause(|world| world.cluster["metadata"]["deletionTimestamp"] = json!(at(0))),
        "True/ClusterDeletion"
    );
}
