//! Shared faults and the back-off.

use super::{node, world::*};
use crate::decision::{NodeState, Threshold};

const DAY: i64 = 86_400;

/// gardener/machine-controller-manager#679
#[test]
fn when_all_nodes_turn_unknown_and_no_replacement_joins_one_machine_is_lost() {
    let mut world = World::of(200);
    world.turn(0..200, "Unknown", 100);
    let plan = world.run(100, 7 * DAY);
    assert_eq!((world.lost_originals(), hold(&plan)), (1, "SharedFault"));
    assert!(world.lost.len() > 1, "the replacement itself is tried again");
}

#[test]
fn a_shared_fault_needs_over_half_and_at_least_three() {
    for (size, unknown, replaced) in [(2, 2, 2), (3, 3, 1), (6, 3, 3), (5, 3, 1), (200, 100, 100)] {
        let mut world = World::of(size);
        world.turn(0..unknown, "Unknown", 0);
        assert_eq!(remediated(&world.plan(300)).len(), replaced, "{unknown} of {size}");
    }
}

#[test]
fn under_a_shared_fault_the_next_waits_for_a_ready_replacement() {
    let mut world = World::of(9);
    world.turn(0..9, "Unknown", 0);
    assert_eq!(remediated(&world.plan(300)), [0]);
    assert_eq!(remediated(&world.plan(301)), [0], "a request that was lost is made again");
    world.members.remove(0);
    assert_eq!(remediated(&world.plan(DAY)), [0; 0], "no replacement has been created");
    world.add(DAY, node("Ready", "False", DAY));
    assert_eq!(remediated(&world.plan(DAY + 1)), [0; 0]);
    world.turn(8..9, "True", DAY + 2);
    assert_eq!(remediated(&world.plan(DAY + 2)), [0]);
}

#[test]
fn the_turn_passes_on_when_no_replacement_is_owed() {
    for (replicas, next) in [(9, 0), (8, 1)] {
        let mut world = World::of(9);
        world.turn(0..9, "Unknown", 0);
        assert_eq!(remediated(&world.plan(300)), [0]);
        world.members.remove(0);
        world.wanted = Some(replicas);
        assert_eq!(remediated(&world.plan(DAY)).len(), next, "with {replicas} replicas");
    }
}

#[test]
fn a_machine_that_keeps_the_replacements_slot_needs_no_turn() {
    for (is_limited, next) in [(false, vec![]), (true, vec![8])] {
        let mut world = World::of(9);
        world.is_limited = is_limited;
        world.add(0, NodeState::NotJoined);
        world.turn(0..9, "Unknown", 0);
        assert_eq!(remediated(&world.plan(300)), [0]);
        world.members.remove(0);
        assert_eq!(remediated(&world.plan(600)), next);
    }
}

#[test]
fn nodes_that_are_last_to_recover_get_a_minute() {
    let mut world = World::of(10);
    world.turn(0..10, "Unknown", 0);
    world.run(0, 400);
    world.turn(0..6, "True", 500);
    world.run(500, 559);
    assert_eq!(world.lost_originals(), 1);
    world.run(560, 560);
    assert_eq!(world.lost_originals(), 4);
}

fn never_joining() -> World {
    let mut world = World::of(0);
    world.add(0, NodeState::NotJoined);
    world
}

/// machine-api-operator#736, cluster-api#3106
#[test]
fn replacements_that_keep_failing_are_slowed_and_then_stopped() {
    let mut world = never_joining();
    assert_eq!(hold(&world.run(0, 1800)), "BackingOff");
    assert_eq!(hold(&world.run(1800, 7 * DAY)), "ReplacementsKeepFailing");
    let waits: Vec<_> =
        world.lost.iter().map(|(created, lost)| (lost - created - 600) / 60).collect();
    assert_eq!(waits, [0, 0, 1, 2, 4, 8, 16, 32, 60, 60]);
}

#[test]
fn under_a_limit_the_failed_machine_goes_and_its_replacement_waits_as_long() {
    let mut world = never_joining();
    world.is_limited = true;
    assert_eq!(hold(&world.run(0, 1830)), "BackingOff");
    assert_eq!(hold(&world.run(1830, 7 * DAY)), "ReplacementsKeepFailing");
    assert!(world.lost.iter().all(|(created, lost)| lost - created == 600), "{:?}", world.lost);
    let waits: Vec<_> = world.lost.windows(2).map(|pair| (pair[1].0 - pair[0].1) / 60).collect();
    assert_eq!(waits, [0, 0, 1, 2, 4, 8, 16, 32, 60, 60]);
    assert_eq!(world.delayed(), 1);
}

#[test]
fn a_delay_ends_with_its_back_off() {
    let ways: [fn(&mut World); 3] = [
        |world| world.template = "second",
        |world| world.policy.backs_off = false,
        |world| world.add(DAY - 300, node("Ready", "True", DAY - 300)),
    ];
    for end in ways {
        let mut world = never_joining();
        world.is_limited = true;
        world.run(0, DAY);
        assert_eq!(world.delayed(), 1);
        end(&mut world);
        assert_eq!(hold(&world.plan(DAY)), "");
        assert_eq!(world.delayed(), 0);
    }
}

#[test]
fn machines_that_fail_together_count_as_one_failure() {
    let mut world = never_joining();
    (0..19).for_each(|_| world.add(0, NodeState::NotJoined));
    world.run(0, 1860);
    assert_eq!(world.lost.len(), 60);
}

#[test]
fn a_back_off_ends_in_each_of_its_ways() {
    let ways: [fn(&mut World); 4] = [
        |world| world.template = "second",
        |world| world.policy.backs_off = false,
        |world| world.members[0].is_annotated = true,
        |world| world.add(DAY - 300, node("Ready", "True", DAY - 300)),
    ];
    for end in ways {
        let mut world = never_joining();
        world.run(0, DAY);
        assert_eq!(remediated(&world.plan(DAY)), [0; 0]);
        end(&mut world);
        let plan = world.plan(DAY);
        assert_eq!((remediated(&plan), hold(&plan)), (vec![0], ""));
    }
}

#[test]
fn the_record_goes_once_the_machine_recovers_or_is_not_replaced() {
    for is_removed in [false, true] {
        let mut world = World::of(2);
        world.turn(0..1, "False", 0);
        assert!(world.plan(300).record.text().is_some());
        world.turn(0..1, "True", 301);
        world.members.drain(..usize::from(is_removed));
        assert_eq!(world.plan(301).record.text().is_some(), is_removed);
        assert_eq!(world.run(301, DAY).record.text(), None);
    }
}

#[test]
fn a_replacement_must_stay_healthy_for_five_minutes_to_end_a_back_off() {
    let mut world = never_joining();
    world.run(0, DAY);
    world.add(DAY, node("Ready", "True", DAY));
    let early = world.plan(DAY + 299);
    assert_eq!(
        (hold(&early), early.wake.deadline()),
        ("ReplacementsKeepFailing", Some(super::at(DAY + 300)))
    );
    assert_eq!(hold(&world.plan(DAY + 300)), "");
}

#[test]
fn nodes_that_fail_or_vanish_together_in_any_way_cost_one_machine() {
    for state in [node("Ready", "False", 100), NodeState::Gone("n".into())] {
        for size in [3, 20] {
            let mut world = World::of(size);
            world.members.iter_mut().for_each(|member| member.node = state.clone());
            let plan = world.run(100, 1000);
            assert_eq!(
                (world.lost_originals(), hold(&plan)),
                (1, "SharedFault"),
                "{size} {state:?}"
            );
        }
    }
}

#[test]
fn nodes_that_are_deleted_one_after_another_are_judged_together() {
    let mut world = World::of(20);
    for (index, second) in (0..20).zip((100..).step_by(2)) {
        world.members[index].node = NodeState::Gone("n".into());
        assert_eq!(remediated(&world.plan(second)), [0; 0]);
    }
    assert_eq!(remediated(&world.plan(143)).len(), 1);
}

#[test]
fn a_machine_counts_until_something_starts_in_its_place_or_it_is_no_longer_wanted() {
    let ends: [fn(&mut World); 2] =
        [|world| world.wanted = Some(3), |world| world.add(DAY, node("Ready", "True", DAY))];
    for end in ends {
        let mut world = World::of(4);
        (world.policy.threshold, world.wanted) = (Threshold::Count(1), Some(9));
        world.turn(0..1, "False", 0);
        assert_eq!(remediated(&world.plan(300)), [0]);
        world.members.remove(0);
        world.turn(0..1, "False", 300);
        world.plan(300);
        let held = world.plan(DAY);
        assert_eq!((remediated(&held), held.counts.expected), (vec![], 4));
        end(&mut world);
        assert_eq!(remediated(&world.plan(DAY)), [0]);
    }
}

#[test]
fn a_vanished_machine_does_not_keep_one_without_a_node_in_its_slot() {
    let mut world = World::of(3);
    (world.policy.threshold, world.wanted) = (Threshold::Count(1), Some(4));
    world.turn(0..1, "False", 0);
    world.plan(300);
    world.members.remove(0);
    world.members[0].node = NodeState::NotJoined;
    assert_eq!(remediated(&world.plan(600)), [0]);
}

#[test]
fn recent_replacements_have_no_turn_of_their_own_under_a_shared_fault() {
    let mut world = World::of(9);
    world.turn(0..2, "False", 0);
    assert_eq!(remediated(&world.plan(300)), [0, 1]);
    world.members.drain(0..2);
    (0..2).for_each(|_| world.add(310, node("Ready", "True", 310)));
    world.plan(310);
    world.turn(0..9, "Unknown", 320);
    world.run(320, 700);
    assert_eq!(world.lost.len(), 1);
}
