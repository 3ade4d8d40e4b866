//! Single passes over a MachineSet.

use super::world::{NAME, World, provider_object};
use crate::{Action, Setback, set};
use drover_api::{annotations, conditions::*};
use drover_domain::{
    MetaExt,
    conditions::{find, stamp},
    gate::Reservations,
    provider::Referenced,
};
use drover_schedules::merged;
use jiff::Timestamp;
use serde_json::{Value, json};
use std::sync::Arc;

/// The world's one set, with `patch` merged in.
fn snapshot(world: &mut World, patch: Value) -> set::Snapshot {
    world.deliver();
    let mut snapshot = world.set_snapshot(world.sets.cache().keys().next().unwrap()).unwrap();
    snapshot.set = Arc::new(merged(&*snapshot.set, &patch));
    snapshot
}

fn actions(snapshot: &set::Snapshot, reservations: &Reservations) -> Vec<String> {
    let describe = |action: &Action| match action {
        Action::CreateMachine(new) => {
            format!("create {}", new.reservation.as_deref().unwrap_or("-"))
        }
        Action::DeleteMachine(machine) => format!("delete {}", machine.metadata.name()),
        Action::AdoptMachine(machine) => format!("adopt {}", machine.metadata.name()),
        Action::UpdateMachine(machine) => format!("update {}", machine.metadata.name()),
        Action::Remediate(machine) => format!("remediate {}", machine.metadata.name()),
        Action::ReleaseClone(clone) => format!("release {}", clone.metadata().name()),
        Action::DeleteClone(clone) => format!("discard {}", clone.metadata().name()),
        other => format!("{other:?}"),
    };
    set::plan(snapshot, reservations, Timestamp::UNIX_EPOCH).actions.iter().map(describe).collect()
}

fn unlimited(snapshot: &set::Snapshot) -> Vec<String> {
    actions(snapshot, &Reservations::Unlimited)
}

fn hold(world: &mut World, name: &str) {
    world.machines.edit(name, |machine| machine.status = Default::default());
    world.report(name, &[(PROVISIONING_ADMITTED, false)]);
}

#[test]
fn machines_go_in_the_order_of_their_worth_and_then_of_the_policy() {
    let mut world = World::running(1, json!({}));
    for replicas in 2..=7 {
        world.edit(json!({"replicas": replicas}));
        world.settle();
    }
    let mut names = world.names(|_| true);
    names.sort_by_key(|name| world.machines.server[name].metadata.created_at());
    world.report(&names[2], &[(AVAILABLE, false)]);
    world.set_working(&names[3], false);
    hold(&mut world, &names[4]);
    world.patch_machine(
        &names[5],
        json!({"metadata": {"annotations": {annotations::DELETE_MACHINE: ""}}}),
    );
    world.delete(&names[6]);
    for (order, next) in [("Oldest", 0), ("Newest", 1)] {
        let snapshot =
            snapshot(&mut world, json!({"spec": {"replicas": 1, "deletion": {"order": order}}}));
        assert_eq!(
            unlimited(&snapshot),
            [5, 4, 3, 2, next].map(|index| format!("delete {}", names[index]))
        );
    }
    assert_eq!(unlimited(&snapshot(&mut world, json!({"spec": {"replicas": 6}}))), [""; 0]);
}

#[test]
fn only_what_is_reserved_is_created_and_nothing_while_a_machine_is_held() {
    let mut world = World::running(1, json!({}));
    let reserved = Reservations::Limited { ids: vec!["a".into(), "b".into()], hold: None };
    let scaled =
        |world: &mut World, replicas: i32| snapshot(world, json!({"spec": {"replicas": replicas}}));
    assert_eq!(
        scaled(&mut world, 500).demand(Timestamp::UNIX_EPOCH, &mut Default::default()).slots,
        499
    );
    assert_eq!(actions(&scaled(&mut world, 500), &reserved), ["create a", "create b"]);
    assert_eq!(actions(&scaled(&mut world, 2), &reserved), ["create a"]);

    let name = world.at("v1.0.0").remove(0);
    hold(&mut world, &name);
    assert_eq!(
        (
            scaled(&mut world, 500).demand(Timestamp::UNIX_EPOCH, &mut Default::default()).slots,
            actions(&scaled(&mut world, 500), &reserved)
        ),
        (0, vec![])
    );
}

#[test]
fn an_unreadable_machine_is_neither_replaced_nor_a_reason_to_delete_another() {
    let mut world = World::running(2, json!({}));
    for replicas in [2, 3] {
        let mut snapshot = snapshot(&mut world, json!({"spec": {"replicas": replicas}}));
        snapshot.unreadable.push("odd".into());
        assert_eq!(unlimited(&snapshot), [""; 0]);
    }
}

#[test]
fn matching_orphans_are_adopted_before_anything_is_created() {
    let mut world = World::running(2, json!({}));
    let names = world.at("v1.0.0");
    world.patch_machine(&names[0], json!({"metadata": {"ownerReferences": null}}));
    world.patch_machine(
        &names[1],
        json!({"metadata": {"ownerReferences": null, "labels": {"group": "other"}}}),
    );
    assert_eq!(unlimited(&snapshot(&mut world, json!({}))), [format!("adopt {}", names[0])]);
    let without_terms = json!({"spec": {"selector": {"matchLabels": null}, "replicas": 0}});
    assert_eq!(unlimited(&snapshot(&mut world, without_terms)), [""; 0]);
}

#[test]
fn deletion_takes_the_machines_unless_it_orphans_them_or_is_paused() {
    let mut world = World::running(1, json!({}));
    let (name, time) = (world.at("v1.0.0").remove(0), stamp(world.now));
    let mut deleting = |metadata| {
        unlimited(&snapshot(
            &mut world,
            json!({"metadata": merged(&json!({"deletionTimestamp": time}), &metadata)}),
        ))
    };
    assert_eq!(deleting(json!({})), [format!("delete {name}")]);
    assert_eq!(deleting(json!({"finalizers": ["orphan"]})), [""; 0]);
    assert_eq!(deleting(json!({"annotations": {annotations::PAUSED: ""}})), [""; 0]);
}

#[test]
fn a_clone_that_no_machine_refers_to_is_discarded() {
    let mut world = World::running(1, json!({}));
    let mut snapshot = snapshot(&mut world, json!({}));
    let clone = |name: &str| provider_object(json!({"metadata": {"name": name}}));
    snapshot.unclaimed_clones = vec![clone(&world.at("v1.0.0")[0]), clone("left")];
    assert_eq!(unlimited(&snapshot), ["discard left"]);
}

#[test]
fn a_discarded_clone_that_its_provider_keeps_is_released_after_a_minute_and_holds_its_set() {
    let mut world = World::running(0, json!({}));
    let deleted = json!({"metadata": {"deletionTimestamp": Timestamp::UNIX_EPOCH}});
    let mut snapshot = snapshot(&mut world, deleted);
    for (second, expected) in [(-59, &[][..]), (-60, &["release left"])] {
        let deleted = Timestamp::from_second(second).unwrap();
        let metadata =
            json!({"name": "left", "deletionTimestamp": deleted, "finalizers": ["a.b/c"]});
        snapshot.unclaimed_clones = vec![provider_object(json!({"metadata": metadata}))];
        assert_eq!(unlimited(&snapshot), expected);
        assert!(!set::plan(&snapshot, &Reservations::Unlimited, Timestamp::UNIX_EPOCH).is_finished);
    }
}

#[test]
fn a_value_that_someone_set_on_one_machine_stays_until_the_template_has_one() {
    let mut world = World::running(1, json!({}));
    let name = world.at("v1.0.0").remove(0);
    world.patch_machine(
        &name,
        json!({"metadata": {"labels": {"mine": "1"}}, "spec": {"minReadySeconds": 5}}),
    );
    assert_eq!(unlimited(&snapshot(&mut world, json!({}))), [""; 0]);
    let edit = json!({"spec": {"template": {"spec": {"minReadySeconds": 9}}}});
    assert_eq!(unlimited(&snapshot(&mut world, edit)), [format!("update {name}")]);
}

#[test]
fn a_standalone_set_remediates_and_keeps_rollout_fields_to_new_machines() {
    let mut world = World::running(1, json!({}));
    let name = world.at("v1.0.0").remove(0);
    world.condemn(&name);
    let edit = json!({"metadata": {"ownerReferences": null}, "spec": {"template": {"spec": {"version": "v2.0.0"}}}});
    assert_eq!(unlimited(&snapshot(&mut world, edit)), [format!("remediate {name}")]);
}

#[test]
fn a_failed_creation_is_reported_and_the_generation_is_not_observed() {
    let mut world = World::running(1, json!({}));
    let mut snapshot =
        snapshot(&mut world, json!({"metadata": {"generation": 9}, "spec": {"replicas": 2}}));
    snapshot.setback = Some(Setback::CreationFailed("no quota".into()));
    let status = set::plan(&snapshot, &Reservations::Unlimited, world.now).status;
    assert_eq!(
        find(&status.conditions, SCALING_UP).unwrap().message,
        "Scaling up from 1 to 2 replicas is blocked:\n* no quota"
    );
    assert_eq!(status.observed_generation, Some(1));
}

#[test]
fn a_cluster_in_deletion_comes_to_own_a_late_group_but_not_its_template() {
    for (finalizer, owners) in [("cluster.cluster.x-k8s.io", 1), ("orphan", 0)] {
        let mut world = World::running(1, json!({}));
        let metadata = json!({"uid": "c", "name": "c", "deletionTimestamp": stamp(world.now), "finalizers": [finalizer]});
        world.surroundings.cluster = serde_json::from_value(json!({"metadata": metadata})).unwrap();
        let template =
            provider_object(json!({"apiVersion": "a.b/v1", "kind": "BoxTemplate", "metadata": {}}));
        world.surroundings.infrastructure_template = Referenced::Found(template);

        world.deployments.edit(NAME, |it| it.metadata.owner_references = None);
        world.reconcile();
        assert_eq!(world.deployment().metadata.owners().len(), owners, "{finalizer}");

        let alone = json!({"metadata": {"ownerReferences": null, "labels": null}});
        let snapshot = snapshot(&mut world, alone);
        let plan = set::plan(&snapshot, &Reservations::Unlimited, world.now);
        assert_eq!(merged(&*snapshot.set, &plan.patch.unwrap()).metadata.owners().len(), owners);
        assert!(!plan.actions.iter().any(|it| matches!(it, Action::ClaimTemplate { .. })));
    }
}

#[test]
fn no_machine_is_chosen_while_the_view_is_incomplete_and_a_paused_one_never_is() {
    let (mut world, one) = (World::running(2, json!({})), || json!({"spec": {"replicas": 1}}));
    let names = world.names(|_| true);
    let mut homeless = snapshot(&mut world, one());
    homeless.surroundings.cluster = None;
    assert_eq!(unlimited(&homeless), [""; 0]);

    let status = world.machines.server[&names[1]].status.clone();
    world.patch_machine(&names[1], json!({"spec": {"providerID": "restored"}, "status": null}));
    assert_eq!(unlimited(&snapshot(&mut world, one())), [""; 0]);
    let paused = json!({"type": "Paused", "status": "True", "reason": "Paused", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    world.patch_machine(&names[1], json!({"status": {"conditions": [paused]}}));
    assert_eq!(unlimited(&snapshot(&mut world, one())), [""; 0], "it was restored while paused");
    world.patch_machine(&names[1], json!({"status": status}));
    assert_eq!(unlimited(&snapshot(&mut world, one())), [format!("delete {}", names[0])]);

    world.patch_machine(&names[0], json!({"metadata": {"annotations": {annotations::PAUSED: ""}}}));
    let none = json!({"spec": {"replicas": 0}});
    assert_eq!(unlimited(&snapshot(&mut world, none)), [format!("delete {}", names[1])]);
}

#[test]
fn a_set_leaves_another_groups_machine_for_that_group() {
    let mut world = World::running(1, json!({}));
    let name = world.names(|_| true).remove(0);
    world.patch_machine(&name, json!({"metadata": {"ownerReferences": null}}));
    let adoption = format!("adopt {name}");
    assert!(unlimited(&snapshot(&mut world, json!({}))).contains(&adoption));
    world.patch_machine(
        &name,
        json!({"metadata": {"labels": {drover_api::labels::SET_NAME: "other"}}}),
    );
    assert!(!unlimited(&snapshot(&mut world, json!({}))).contains(&adoption));
}
