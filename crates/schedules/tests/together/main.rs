//! The real services together, on paused time, through seeded schedules with faults.
//! `docs/development.md` says what is the product's code here and what is a model.
#![cfg(test)]

mod extension;
mod faults;
mod fleet;
mod invariants;
mod kubernetes;
mod network;
mod outcome;
mod panics;
mod policy;
mod process;
mod schedule;
mod trace;
mod truth;
mod users;
mod world;

use drover_schedules::seeds;
use faults::Fault;
use process::Role;
use std::{collections::BTreeMap, time::Instant};
use trace::Tracing;

#[test]
fn the_invariants_hold_through_every_schedule() {
    let is_replay = seeds::chosen().is_some_and(|seeds| seeds.count() == 1);
    let tracing = if is_replay { Tracing::Printed } else { Tracing::Off };
    let started = Instant::now();
    let tallies = seeds::run(0..300, |seed| schedule::run(seed, tracing));

    let mut writes = BTreeMap::<Role, usize>::new();
    let mut faults = BTreeMap::<Fault, usize>::new();
    for tally in &tallies {
        tally.writes.iter().for_each(|role| *writes.entry(*role).or_default() += 1);
        tally.faults.iter().for_each(|fault| *faults.entry(*fault).or_default() += 1);
    }
    let (count, took) = (tallies.len(), started.elapsed());
    println!("{count} schedules in {took:.0?}\nwrites: {writes:?}\nfaults: {faults:?}");
    if seeds::chosen().is_none() {
        let is_common = |count: Option<&usize>| count.is_some_and(|count| *count >= 10);
        assert!(Role::DROVER.iter().all(|role| is_common(writes.get(role))), "a service is idle");
        assert!(Fault::ALL.iter().all(|fault| is_common(faults.get(fault))), "a fault is rare");
    }
}

#[test]
fn windows_waves_and_halts_hold_under_a_policy() {
    let is_replay = seeds::chosen().is_some_and(|seeds| seeds.count() == 1);
    let tracing = if is_replay { Tracing::Printed } else { Tracing::Off };
    let tallies = seeds::run(0..24, |seed| schedule::run_under_policy(seed, tracing));
    let halted = tallies.iter().filter(|tally| tally.has_halted).count();
    println!("{} schedules, {halted} with a halt", tallies.len());
    assert!(seeds::chosen().is_some() || halted >= 5);
}

/// A worker that takes the slot of the pool which its control plane needs, also one that grows from 0; a retired Machine beside
/// one that is being made; a deleted Machine that meets a namesake of its server; passes that back
/// off while their lease cannot be renewed; a shared fault whose turn waits for a slot, or stays with a
/// deleted pool; a Cluster that is deleted before it refers to its infrastructure; a Node that seems newer than its drain.
#[test]
fn seeds_that_have_found_faults_pass() {
    for seed in [323, 794, 1148, 891, 4221, 4369, 5823, 6008, 9191, 13010, 15353] {
        assert!(!schedule::run(seed, Tracing::Off).writes.is_empty());
    }
}

#[test]
fn a_seed_gives_the_same_writes_at_the_same_times() {
    seeds::run(0..10, |seed| {
        let [first, second] = [(); 2].map(|()| schedule::run(seed, Tracing::Kept).trace);
        let difference = first.iter().zip(&second).find(|(first, second)| first != second);
        assert_eq!(difference, None);
        assert!(!first.is_empty() && first.len() == second.len());
    });
}
