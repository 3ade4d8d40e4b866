//! One schedule: a fleet, a few disturbances, faults, and the wait until all is quiet.
//!
//! The processes take turns of the same length, in a random order. Turns are short after a write
//! and grow while nothing happens, so the processes' clocks differ by one turn at most.

use crate::{
    faults::Faults,
    fleet::Fleet,
    network::write_through_webhook,
    panics,
    process::{LEASE_SECONDS, Role, Running},
    trace::Tracing,
    world::{Event, Shared, State, Tally, World, seconds},
};
use fastrand::Rng;
use parking_lot::Mutex;
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

/// Building a fleet costs more than disturbing it, so most schedules start from one of this many.
const SETTLED_FLEETS: usize = 28;
const LONGEST_TURN: Duration = Duration::from_millis(500);
/// Longer than any back-off that a schedule can reach, and shorter than the periodic pass, which
/// would hide a missing trigger.
const LONGEST_PAUSE: Duration = seconds(400);
const LONGEST_RUN: Duration = seconds(3600);

const FLEETS_UNDER_POLICY: usize = 8;

#[derive(Clone, Copy)]
enum Mode {
    Separate,
    Combined,
}

impl Mode {
    fn of(seed: u64) -> Self {
        if seed % 4 == 1 { Self::Combined } else { Self::Separate }
    }
}

fn print_logs(tracing: Tracing) -> Option<tracing::subscriber::DefaultGuard> {
    let logs = tracing_subscriber::fmt().without_time().with_ansi(false).with_test_writer();
    (tracing == Tracing::Printed).then(|| tracing::subscriber::set_default(logs.finish()))
}

pub fn run(seed: u64, tracing: Tracing) -> Tally {
    let _logs = print_logs(tracing);
    let mut random = Rng::with_seed(seed);
    let number = random.usize(..SETTLED_FLEETS);
    let is_new = random.u8(..12) == 0;
    let (fleet, state) = match is_new {
        true => Fleet::random(number, &mut random).unbuilt(),
        false => settled(number, tracing),
    };
    let mut world = World::new(fleet, state, random, tracing);
    world.faults = Faults::random(&mut world.random);
    if is_new {
        world.create_fleet();
    }
    let span = world.random.choice([3, 15, 45]).unwrap();
    for _ in 0..world.random.choice([1, 2, 2, 2, 3, 4]).unwrap() {
        world.later(1..1 + span, World::disturb);
    }
    strike_and_settle(world, span, Mode::of(seed))
}

pub fn run_under_policy(seed: u64, tracing: Tracing) -> Tally {
    let _logs = print_logs(tracing);
    let mut random = Rng::with_seed(seed);
    let (fleet, state) = settled(SETTLED_FLEETS + random.usize(..FLEETS_UNDER_POLICY), tracing);
    let mut world = World::new(fleet, state, random, tracing);
    world.faults = Faults::random(&mut world.random);
    world.plan_fleet_edit();
    strike_and_settle(world, 150, Mode::of(seed))
}

/// The faults strike within `span` seconds.
fn strike_and_settle(mut world: World, span: u64, mode: Mode) -> Tally {
    for _ in 0..world.random.choice([0, 1, 1, 2]).unwrap() {
        world.later(1..1 + span, World::strike);
    }
    let checks_silence = world.random.u8(..4) == 0;
    let mut schedule = Schedule::start(world, mode);
    schedule.awaits_successors = checks_silence;
    // A pass that has failed may wait 30 s for its next try.
    schedule.settle(seconds(if checks_silence { 35 } else { 5 }));
    if checks_silence {
        schedule.check_silence();
    }
    std::mem::take(&mut schedule.world.lock().tally)
}

fn settled(number: usize, tracing: Tracing) -> (Arc<Fleet>, State) {
    const ALL: usize = SETTLED_FLEETS + FLEETS_UNDER_POLICY;
    static FLEETS: [OnceLock<(Arc<Fleet>, State)>; ALL] = [const { OnceLock::new() }; ALL];
    let build = || {
        let mut random = Rng::with_seed(!(number as u64));
        let fleet = match number.checked_sub(SETTLED_FLEETS) {
            Some(number) => Fleet::under_policy(number, &mut random),
            None => Fleet::random(number, &mut random),
        };
        let (fleet, state) = fleet.unbuilt();
        let mut world = World::new(fleet.clone(), state, random, tracing);
        world.create_fleet();
        let mut schedule = Schedule::start(world, Mode::Separate);
        schedule.settle(seconds(25));
        (fleet, schedule.world.lock().state())
    };
    FLEETS[number].get_or_init(build).clone()
}

struct Schedule {
    world: Shared,
    running: Vec<Running>,
    /// How long a turn is just after a write.
    shortest_turn: Duration,
    /// Whether the run goes on until each process that ends has a successor at work. Only then is
    /// the fleet known to need no more writes.
    awaits_successors: bool,
}

impl Schedule {
    fn start(mut world: World, mode: Mode) -> Self {
        panics::watch();
        // The services draw their names and jitter from this thread's generator.
        fastrand::seed(world.random.u64(..));
        let milliseconds = [2, 10, 10, 50].map(Duration::from_millis);
        world.network.longest_latency = world.random.choice(milliseconds).unwrap();
        let shortest_turn = world.random.choice(milliseconds).unwrap() * 2;
        let roles = Role::DROVER.into_iter().filter(|role| match mode {
            Mode::Separate => *role != Role::Manager && world.fleet.needs(*role),
            Mode::Combined => *role == Role::Manager,
        });
        let roles: Vec<_> = [Role::Webhook, Role::Provider].into_iter().chain(roles).collect();
        let world = Arc::new(Mutex::new(world));
        let running: Vec<_> = roles.into_iter().map(|role| Running::start(&world, role)).collect();
        running[0].flush();
        Self { world, running, shortest_turn, awaits_successors: false }
    }

    /// Runs until the fleet is as it should be, and nothing has been written for `quiet`.
    fn settle(&mut self, quiet: Duration) {
        let began = self.world.lock().now;
        loop {
            self.take_turns();
            let world = self.world.lock();
            let calm_for = world.now.saturating_sub(world.last_write);
            let is_calm = calm_for > quiet && world.now > world.troubled_until;
            if is_calm && world.agenda.is_empty() && world.shortfalls().is_empty() {
                return;
            }
            let shortfalls = || world.shortfalls().join("; ");
            assert!(calm_for < LONGEST_PAUSE, "the run settles, but {}", shortfalls());
            assert!(world.now - began < LONGEST_RUN, "the run never settles: {}", shortfalls());
        }
    }

    /// A settled fleet causes no write, even with every service restarted.
    fn check_silence(&mut self) {
        let mut world = self.world.lock();
        world.faults.end();
        world.invariants.expects_silence = true;
        for process in world.processes.clone() {
            if Role::DROVER.contains(&process.role) {
                world.after(Duration::ZERO, Event::Kill(process.id));
            }
        }
        drop(world);
        self.settle(Duration::ZERO);
    }

    fn take_turns(&mut self) {
        while let Some(event) = self.next_event() {
            self.handle(event);
        }
        self.send_orders();
        let (from, until) = self.next_turn();
        for running in self.running.iter().filter(|it| it.frozen_until <= from) {
            running.run(from, until);
            panics::raise();
        }
        self.world.lock().now = until;
        let exit = |running: &mut Running| Some((running.process.id, running.exit()?));
        for (id, exit) in self.running.iter_mut().filter_map(exit).collect::<Vec<_>>() {
            let cause = format!("{:#}", exit.expect_err("a service ends by itself"));
            let is_deposed = cause.contains("lost the lease") || cause.contains("taken the ledger");
            assert!(is_deposed, "a service fails: {cause}");
            self.handle(Event::Kill(id));
        }
    }

    fn next_event(&self) -> Option<Event> {
        let mut world = self.world.lock();
        let now = world.now;
        world.agenda.first_entry().filter(|next| next.key().0 <= now).map(|next| next.remove())
    }

    /// Shuffles the processes, and gives the start and end of their next turn.
    fn next_turn(&mut self) -> (Duration, Duration) {
        let mut world = self.world.lock();
        world.random.shuffle(&mut self.running);
        let length = (world.now - world.last_write).clamp(self.shortest_turn, LONGEST_TURN);
        let next_event = world.agenda.first_key_value().map_or(Duration::MAX, |(at, _)| at.0);
        (world.now, next_event.min(world.now + length))
    }

    fn send_orders(&self) {
        let mut world = self.world.lock();
        let orders = std::mem::take(&mut world.orders);
        if orders.is_empty() {
            return;
        }
        world.last_write = world.now;
        let shared = self.world.clone();
        world.network.webhook.as_ref().unwrap().1.spawn(async move {
            for order in orders {
                // A user's edit may be refused, as an upgrade is during another.
                drop(write_through_webhook(shared.clone(), order, None).await);
            }
        });
    }

    fn handle(&mut self, event: Event) {
        let position = |id| self.running.iter().position(|it: &Running| it.process.id == id);
        match event {
            Event::Deed(deed) => deed(&mut self.world.lock()),
            Event::Start(role) => self.running.push(Running::start(&self.world, role)),
            Event::Freeze(id, length) => {
                if let Some(running) = position(id).map(|at| &mut self.running[at]) {
                    let now = self.world.lock().now;
                    if running.frozen_until <= now {
                        running.flush();
                    }
                    running.frozen_until = running.frozen_until.max(now + length);
                }
            }
            Event::Kill(id) => {
                let Some(at) = position(id) else { return };
                let role = self.running.remove(at).process.role;
                let mut world = self.world.lock();
                world.trace(format_args!("{role:?}#{id} ends"));
                world.processes.retain(|process| process.id != id);
                let delay = world.between(0..3);
                world.after(delay, Event::Start(role));
                if self.awaits_successors {
                    let lease = if world.faults.elects_leaders { LEASE_SECONDS } else { 0 };
                    let at_work = world.now + seconds(lease + 25);
                    world.troubled_until = world.troubled_until.max(at_work);
                }
            }
        }
    }
}

impl Drop for Schedule {
    fn drop(&mut self) {
        // The webhook's routes hold the world, which holds them.
        let webhook = self.world.lock().network.webhook.take();
        drop(webhook);
    }
}
