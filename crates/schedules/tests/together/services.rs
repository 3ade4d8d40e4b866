//! The model of a service's runtime: caches that trail the server, and a queue of passes.

use crate::{
    controllers::Role,
    faults::{Fault, LONGEST_FAULT},
    pass::Failure,
    server::{KINDS, Kind, Server, Table},
    world::{Event, Millis, World},
};
use drover_runtime::{MetaExt, Wake};
use drover_schedules::{Objects, Stored};
use fastrand::Rng;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    Machine,
    Deployment,
    Pool,
    Health,
    Limiter,
}

impl Service {
    pub const ALL: [Self; 5] =
        [Self::Machine, Self::Deployment, Self::Pool, Self::Health, Self::Limiter];

    fn watches(self, kind: Kind) -> bool {
        use Kind::*;
        match (self, kind) {
            (_, ProvisioningLedger) => false,
            (_, Cluster | Machine | MachinePool) => true,
            (Self::Machine, _) => {
                matches!(kind, MachineDeployment | MachineSet | Node | Host | Config | Site | Plane)
            }
            (Self::Deployment, _) => kind != Node,
            (Self::Pool, _) => matches!(kind, Node | Host | Config | Flock),
            (Self::Health, _) => {
                matches!(kind, MachineHealthCheck | MachineDeployment | MachineSet | Node)
            }
            (Self::Limiter, _) => matches!(kind, MachineSet | Host | Flock),
        }
    }
}

/// One controller's work on one object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task(pub Role, pub String);

#[derive(Default)]
struct Worker {
    is_wanted: bool,
    /// A pass is about to begin, or under way.
    is_busy: bool,
    /// The versions that the caches must reach before the next pass.
    awaited: Vec<(Kind, usize)>,
    alarm: Option<Millis>,
    failures: u32,
}

pub struct Process {
    pub is_down: bool,
    pub restarts: u32,
    /// For each kind, the version that its cache has reached.
    pub cached: Vec<usize>,
    /// For each kind, how long an event can take without any fault.
    latencies: Vec<Millis>,
    is_awaiting_event: Vec<bool>,
    workers: BTreeMap<Task, Worker>,
}

impl Process {
    pub fn new(server: &Server, random: &mut Rng) -> Self {
        Self {
            is_down: false,
            restarts: 0,
            cached: server.versions(),
            latencies: KINDS.iter().map(|_| [20, 20, 200, 2000][random.usize(..4)]).collect(),
            is_awaiting_event: vec![false; KINDS.len()],
            workers: BTreeMap::new(),
        }
    }

    /// Whether the controllers of these roles have seen all of these kinds, and have nothing to do.
    pub fn is_at_rest(&self, server: &Server, roles: &[Role], kinds: &[Kind]) -> bool {
        let mut workers = self.workers.iter().filter(|(task, _)| roles.contains(&task.0));
        !self.is_down
            && kinds.iter().all(|kind| self.cached[*kind as usize] == server.any(*kind).version())
            && workers.all(|(_, it)| !it.is_wanted && !it.is_busy && it.failures == 0)
    }
}

/// What a service's cache of one kind has just learnt.
pub struct News<'a> {
    server: &'a Server,
    cached: &'a [usize],
    pub kind: Kind,
    from: usize,
}

impl<'a> News<'a> {
    pub fn cache<T: Stored>(&self, table: Table<T>) -> &'a Objects<T> {
        self.server.store(table).as_of(self.cached[table.0 as usize])
    }

    pub fn all<T: Stored>(&self, table: Table<T>) -> Vec<String> {
        self.cache(table).keys().cloned().collect()
    }

    /// The objects that came, went, or differ in what `view` picks: each at its latest.
    pub fn affecting<T: Stored, V: PartialEq>(
        &self,
        table: Table<T>,
        view: impl Fn(&'a T) -> V,
    ) -> Vec<&'a T> {
        let store = self.server.store(table);
        let (old, new) = (store.as_of(self.from), self.cache(table));
        let changed = store.written(self.from, self.cached[table.0 as usize]).filter_map(|name| {
            let [old, new] = [old, new].map(|objects| objects.get(name).map(|it| &**it));
            new.or(old).filter(|_| old.map(&view) != new.map(&view))
        });
        changed.collect()
    }

    pub fn affects<T: Stored, V: PartialEq>(
        &self,
        table: Table<T>,
        view: impl Fn(&'a T) -> V,
    ) -> bool {
        !self.affecting(table, view).is_empty()
    }

    pub fn names<T: Stored>(&self, table: Table<T>) -> Vec<String> {
        let changed = self.affecting(table, |object| &object.meta().resource_version);
        changed.iter().map(|object| object.meta().name().to_owned()).collect()
    }

    /// The values of a label on the objects that changed.
    pub fn labels<T: Stored>(&self, table: Table<T>, label: &str) -> Vec<String> {
        let changed = self.affecting(table, |object| &object.meta().resource_version);
        changed.iter().filter_map(|object| object.meta().label(label)).map(String::from).collect()
    }
}

impl World {
    fn process(&mut self, service: Service) -> &mut Process {
        &mut self.processes[service as usize]
    }

    fn worker(&mut self, task: &Task) -> &mut Worker {
        self.process(task.0.service()).workers.entry(task.clone()).or_default()
    }

    fn is_running(&self, service: Service) -> bool {
        !self.processes[service as usize].is_down && self.fleet.needs(service)
    }

    pub fn notify_watches(&mut self, kind: Kind) {
        for service in Service::ALL {
            if service.watches(kind) && self.is_running(service) {
                self.send_events(service, kind);
            }
        }
    }

    fn send_events(&mut self, service: Service, kind: Kind) {
        let (version, index) = (self.server.any(kind).version(), kind as usize);
        let process = self.process(service);
        if process.cached[index] == version || process.is_awaiting_event[index] {
            return;
        }
        process.is_awaiting_event[index] = true;
        let (next, latency) = (process.cached[index] + 1, process.latencies[index]);
        if self.suffers(Fault::MissedEvents, &(service, kind)) {
            self.within(LONGEST_FAULT, Event::Relist(service, kind));
        } else if self.suffers(Fault::Lag, &(service, kind)) {
            self.within(LONGEST_FAULT, Event::Deliver(service, kind, next));
        } else {
            let reached = self.random.usize(next..=version);
            self.within(latency, Event::Deliver(service, kind, reached));
        }
    }

    pub fn deliver(&mut self, service: Service, kind: Kind, version: usize) {
        self.process(service).is_awaiting_event[kind as usize] = false;
        self.advance_cache(service, kind, version);
        self.send_events(service, kind);
    }

    /// Brings a cache up to date, as a list or the wait for a live read does.
    pub fn refresh(&mut self, service: Service, kind: Kind) {
        self.advance_cache(service, kind, self.server.any(kind).version());
    }

    fn advance_cache(&mut self, service: Service, kind: Kind, version: usize) {
        let process = &mut self.processes[service as usize];
        let from = process.cached[kind as usize];
        if version <= from {
            return;
        }
        process.cached[kind as usize] = version;
        let waiting = process.workers.iter().filter(|(_, it)| it.is_wanted && !it.is_busy);
        let mut tasks: Vec<_> = waiting.map(|(task, _)| task.clone()).collect();
        let news = News { server: &self.server, cached: &process.cached, kind, from };
        for role in Role::ALL.into_iter().filter(|role| role.service() == service) {
            tasks.extend(role.woken(&news).into_iter().map(|name| Task(role, name)));
        }
        tasks.into_iter().for_each(|task| self.wake(task));
    }

    pub fn wake(&mut self, task: Task) {
        if !self.is_running(task.0.service()) {
            return;
        }
        let Process { cached, workers, .. } = self.process(task.0.service());
        let worker = workers.entry(task.clone()).or_default();
        worker.is_wanted = true;
        worker.awaited.retain(|(kind, version)| cached[*kind as usize] < *version);
        if !worker.is_busy && worker.awaited.is_empty() {
            worker.is_busy = true;
            self.within(task.0.pace() / self.haste, Event::Begin(task));
        }
    }

    /// Keeps the task's next pass back until its cache shows `name` as the server has it now.
    pub fn expect(&mut self, task: &Task, kind: Kind, name: &str) {
        if task.0.service().watches(kind) {
            let version = self.server.any(kind).last_write(name);
            self.worker(task).awaited.push((kind, version));
        }
    }

    pub fn begin_pass(&mut self, task: &Task) {
        self.worker(task).is_wanted = false;
    }

    pub fn end_pass(&mut self, task: Task, result: Result<Wake, Failure>) {
        let now = self.millis;
        let worker = self.worker(&task);
        worker.is_busy = false;
        worker.failures = if result.is_ok() { 0 } else { worker.failures + 1 };
        let alarm = match &result {
            Ok(wake) => wake.deadline().map(|deadline| deadline.as_millisecond().max(now)),
            Err(_) => Some(now + (100 << worker.failures.min(8))),
        };
        let (earlier, is_wanted) = (std::mem::replace(&mut worker.alarm, alarm), worker.is_wanted);
        if let Err(failure) = result {
            self.trace(format_args!("{task:?} fails: {failure}"));
        }
        if let Some(alarm) = alarm.filter(|_| alarm != earlier) {
            self.after(alarm - now, Event::Alarm(task.clone()));
        }
        if is_wanted {
            self.wake(task);
        }
    }

    pub fn ring(&mut self, task: Task) {
        let now = self.millis;
        if self.worker(&task).alarm.take_if(|alarm| *alarm == now).is_some() {
            self.wake(task);
        }
    }

    pub fn crash(&mut self, service: Service) {
        let process = self.process(service);
        (process.is_down, process.restarts) = (true, process.restarts + 1);
        process.workers.clear();
        process.is_awaiting_event.fill(false);
        self.agenda.retain(|_, event| match event {
            Event::Deliver(of, ..) | Event::Relist(of, _) | Event::Crash(of) => *of != service,
            Event::Begin(task) | Event::Resume(task) | Event::Alarm(task) => {
                task.0.service() != service
            }
            _ => true,
        });
        self.desk.forget(service);
        match service {
            Service::Pool => self.absences.clear(),
            Service::Machine => self.reports = Default::default(),
            _ => {}
        }
        let longest = if self.random.bool() { 1000 } else { LONGEST_FAULT };
        self.within(longest, Event::Restart(service));
    }

    pub fn restart(&mut self, service: Service) {
        self.trace(format_args!("{service:?} starts"));
        let process = &mut self.processes[service as usize];
        (process.is_down, process.cached) = (false, self.server.versions());
        for role in Role::ALL.into_iter().filter(|role| role.service() == service) {
            role.objects(&self.server).into_iter().for_each(|name| self.wake(Task(role, name)));
        }
    }
}
