//! Which statuses are written at once, and how long the others wait.

use super::*;
use crate::machine::Report;

/// The seconds for which the next pass's status is put off, in a Cluster of this many workers.
fn delay(world: &mut World, workers: i32) -> i64 {
    edit(&mut world.cluster, json!({"status": {"workers": {"desiredReplicas": workers}}}));
    let mut before = world.snapshot(Findings::default());
    assert!(world.pass(0).contains(&"status".to_owned()));
    let status = world.status();
    let Report::Later { since, until } = Report::of(&before, &status, at(0)) else { return 0 };
    before.unreported_since = Some(since);
    let seconds = until.as_second() - at(0).as_second();
    assert_eq!(Report::of(&before, &status, at(seconds - 1)), Report::Later { since, until });
    assert_eq!(Report::of(&before, &status, until), Report::Now);
    seconds
}

fn report_progress(object: &mut Value, status: &str, reason: &str) {
    let ready = json!({"type": "Ready", "status": status, "reason": reason});
    edit(object, json!({"status": {"conditions": [ready]}}));
}

#[test]
fn the_first_status_waits_for_the_bootstrap_provider_unless_a_limit_has_spoken() {
    assert_eq!(delay(&mut World::new(), 1), 2);
    assert_eq!(delay(&mut World::new(), 1000), 20);
    assert_eq!(delay(&mut World { admission: Admission::Granted, ..World::new() }, 1000), 0);
}

#[test]
fn a_starting_machine_reports_its_server_and_node_at_once_and_its_providers_progress_later() {
    let mut world = World::new();
    world.pass(-10);
    for (workers, seconds) in [(0, 0), (100, 2), (1000, 20), (10_000, 20)] {
        report_progress(&mut world.server, "False", &format!("Step{workers}"));
        assert_eq!(delay(&mut world, workers), seconds);
    }
    world.bootstrap();
    assert_eq!(delay(&mut world, 1000), 20);
    for step in [World::provision, World::join] {
        step(&mut world);
        assert_eq!(delay(&mut world, 1000), 0);
    }
}

#[test]
fn a_running_machine_puts_off_nothing_but_messages_and_generations() {
    let mut world = World::running();
    edit(&mut world.machine, json!({"metadata": {"generation": 9}}));
    assert_eq!(delay(&mut world, 1000), 20);
    for status in ["False", "Unknown", "True"] {
        world.set_node_ready(status);
        assert_eq!(delay(&mut world, 1000), 0, "NodeReady={status}");
        report_progress(&mut world.server, status, "Any");
        assert_eq!(delay(&mut world, 1000), 0, "InfrastructureReady={status}");
    }
    edit(&mut world.cluster, json!({"spec": {"paused": true}}));
    assert_eq!(delay(&mut world, 1000), 0);
}

#[test]
fn each_step_of_a_deletion_is_reported_at_once() {
    let mut world = World { pods_left: Remaining::from("Pod a".to_owned()), ..World::running() };
    edit(&mut world.machine, json!({"metadata": {"deletionTimestamp": at(0)}}));
    assert_eq!(delay(&mut world, 1000), 0);
    world.pods_left = Remaining::from("Pod b".to_owned());
    assert_eq!(delay(&mut world, 1000), 20);
    world.pods_left = Remaining::default();
    assert_eq!(delay(&mut world, 1000), 0);
    assert_eq!(world.state("Deleting"), "True/WaitingForInfrastructureDeletion");
}
