//! All the planners together, through seeded schedules with faults. `docs/development.md` says
//! what is the product's code here and what is a model.
#![cfg(test)]

mod cloud;
mod controllers;
mod faults;
mod fleet;
mod invariants;
mod outcome;
mod pass;
mod schedule;
mod server;
mod services;
mod users;
mod world;

use controllers::Role;
use drover_schedules::seeds;
use faults::Fault;
use std::collections::BTreeMap;

#[test]
fn the_invariants_hold_through_every_schedule() {
    let is_replay = seeds::chosen().is_some_and(|seeds| seeds.count() == 1);
    let tallies = seeds::run(0..1000, |seed| schedule::run(seed, is_replay));

    let (mut writes, mut faults) =
        (BTreeMap::<Role, usize>::new(), BTreeMap::<Fault, usize>::new());
    for tally in &tallies {
        tally.writes.iter().for_each(|role| *writes.entry(*role).or_default() += 1);
        tally.faults.iter().for_each(|fault| *faults.entry(*fault).or_default() += 1);
    }
    println!("{} schedules\nwrites: {writes:?}\nfaults: {faults:?}", tallies.len());
    if seeds::chosen().is_none() {
        let is_common = |count: Option<&usize>| count.is_some_and(|count| *count >= 100);
        assert!(Role::ALL.iter().all(|role| is_common(writes.get(role))), "a planner is idle");
        assert!(Fault::ALL.iter().all(|fault| is_common(faults.get(fault))), "a fault is rare");
    }
}

#[test]
fn a_seed_gives_the_same_schedule_every_time() {
    for seed in 0..10 {
        assert_eq!(schedule::run(seed, false), schedule::run(seed, false), "seed {seed}");
    }
}
