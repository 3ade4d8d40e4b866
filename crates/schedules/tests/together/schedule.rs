//! One schedule: a fleet, a few disturbances, faults, and the wait until all is quiet.

use crate::{
    faults::Faults,
    fleet::Fleet,
    pass::{self, Pass},
    services::{Service, Task},
    world::{Event, Millis, State, Tally, World},
};
use drover_runtime::Wake;
use fastrand::Rng;
use futures::{FutureExt, future::LocalBoxFuture};
use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::Rc,
    sync::{Arc, OnceLock},
};

/// Building a fleet costs more than disturbing it, so most schedules start from one of this many.
const SETTLED_FLEETS: usize = 40;
/// Several times what the longest schedule takes.
const MOST_EVENTS: usize = 20_000;
const DAY: Millis = 24 * 60 * 60 * 1000;

pub fn run(seed: u64, is_traced: bool) -> Tally {
    let mut random = Rng::with_seed(seed);
    let (number, is_new) = (random.usize(..SETTLED_FLEETS), random.u8(..12) == 0);
    let (fleet, state) = match is_new {
        true => (Arc::new(Fleet::random(number, &mut random)), State::default()),
        false => settled(number, is_traced),
    };
    let mut world = World::new(fleet, state, random, is_traced);
    world.faults = Faults::random(&mut world.random);
    if is_new {
        world.create_fleet();
    }
    let span = world.random.choice([3000, 15_000, 45_000]).unwrap();
    for _ in 0..world.random.choice([1, 2, 2, 2, 3, 4]).unwrap() {
        world.within(span, Event::Disturb);
    }
    let mut schedule = Schedule::new(world);
    schedule.settle();
    schedule.world.borrow().check_outcome();
    schedule.check_silence();
    std::mem::take(&mut schedule.world.borrow_mut().tally)
}

fn settled(number: usize, is_traced: bool) -> (Arc<Fleet>, State) {
    static FLEETS: [OnceLock<(Arc<Fleet>, State)>; SETTLED_FLEETS] =
        [const { OnceLock::new() }; SETTLED_FLEETS];
    let build = || {
        let mut random = Rng::with_seed(!(number as u64));
        let fleet = Arc::new(Fleet::random(number, &mut random));
        let mut world = World::new(fleet.clone(), State::default(), random, is_traced);
        world.create_fleet();
        let mut schedule = Schedule::new(world);
        schedule.settle();
        (fleet, schedule.world.borrow().state())
    };
    FLEETS[number].get_or_init(build).clone()
}

struct Schedule {
    world: Rc<RefCell<World>>,
    /// The passes that are waiting for a request.
    passes: BTreeMap<Task, LocalBoxFuture<'static, pass::Result<Wake>>>,
}

impl Schedule {
    fn new(world: World) -> Self {
        Self { world: Rc::new(RefCell::new(world)), passes: BTreeMap::new() }
    }

    /// Runs until nothing is queued and no timer is set.
    fn settle(&mut self) {
        for _ in 0..MOST_EVENTS {
            let Some(((time, _), event)) = self.world.borrow_mut().agenda.pop_first() else {
                return;
            };
            self.world.borrow_mut().millis = time;
            self.handle(event);
        }
        panic!("the run never settles: {}", self.world.borrow().shortfalls().join("; "));
    }

    /// A settled fleet causes no write, even a day later and with every service restarted.
    fn check_silence(&mut self) {
        let writes = self.world.borrow().tally.writes.len();
        self.world.borrow_mut().faults = Faults::default();
        self.world.borrow_mut().millis += DAY;
        Service::ALL.into_iter().for_each(|service| self.handle(Event::Crash(service)));
        self.settle();
        let late = &self.world.borrow().tally.writes[writes..];
        assert!(late.is_empty(), "a settled fleet causes writes by {late:?}");
    }

    fn handle(&mut self, event: Event) {
        let shared = self.world.clone();
        let world = || shared.borrow_mut();
        match event {
            Event::Deliver(service, kind, version) => world().deliver(service, kind, version),
            Event::Relist(service, kind) => {
                let version = world().server.any(kind).version();
                world().deliver(service, kind, version);
            }
            Event::Begin(task) => {
                world().begin_pass(&task);
                let pass = Pass { world: shared.clone(), task: task.clone() };
                self.passes.insert(task.clone(), task.0.pass(pass));
                self.resume(task);
            }
            Event::Resume(task) => self.resume(task),
            Event::Alarm(task) => world().ring(task),
            Event::Crash(service) => {
                self.passes.retain(|task, _| task.0.service() != service);
                world().crash(service);
            }
            Event::Restart(service) => world().restart(service),
            Event::Provide(kind, name) => world().provide(kind, &name),
            Event::CollectGarbage => {
                let garbage = world().server.garbage();
                garbage.iter().for_each(|(kind, name)| world().delete(*kind, name, None));
            }
            Event::Disturb => world().disturb(),
            Event::Recover(node) => world().recover(&node),
        }
    }

    fn resume(&mut self, task: Task) {
        if let Some(result) = self.passes.get_mut(&task).unwrap().now_or_never() {
            self.passes.remove(&task);
            let (service, mut world) = (task.0.service(), self.world.borrow_mut());
            world.end_pass(task, result);
            if service == Service::Deployment {
                world.tighten_promises();
            }
        }
    }
}
