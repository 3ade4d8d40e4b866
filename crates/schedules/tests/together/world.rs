//! Everything in a schedule that is outside the processes, and the agenda of what happens to it.

use crate::{
    faults::{Fault, Faults},
    fleet::Fleet,
    invariants::Invariants,
    network::Network,
    process::{Process, Role},
    trace::{Described, Tracing},
    truth::Truth,
};
use drover_memory_server::{Change, Failure, Object, Proposal, Reply, Request, Server, Verb};
use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use std::{collections::BTreeMap, ops::Range, sync::Arc, time::Duration};

const BEGINNING: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub type Shared = Arc<Mutex<World>>;

/// An API server. A Cluster has a namespace, a workload server and a name that are all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Management,
    Workload(&'static str),
    /// A cluster that is none of the fleet's, and has no Nodes.
    Elsewhere,
}

pub enum Event {
    Deed(Box<dyn FnOnce(&mut World) + Send>),
    Start(Role),
    /// By process.
    Kill(usize),
    Freeze(usize, Duration),
}

/// What outlasts every process.
#[derive(Clone)]
pub struct State {
    pub servers: BTreeMap<Place, Server>,
    pub truth: Truth,
    pub now: Duration,
}

#[derive(Default)]
pub struct Tally {
    pub writes: Vec<Role>,
    pub faults: Vec<Fault>,
    pub has_halted: bool,
    pub trace: Vec<String>,
}

pub struct World {
    pub fleet: Arc<Fleet>,
    pub servers: BTreeMap<Place, Server>,
    pub truth: Truth,
    pub now: Duration,
    pub random: Rng,
    pub network: Network,
    pub extension: crate::extension::Host,
    pub course: crate::policy::Course,
    pub faults: Faults,
    pub invariants: Invariants,
    pub processes: Vec<Arc<Process>>,
    /// How many processes there have been.
    pub started: usize,
    /// Users' writes that have yet to pass admission.
    pub orders: Vec<Request>,
    pub last_write: Duration,
    /// Until then a fault may still hide work from a service.
    pub troubled_until: Duration,
    /// By time, and then in the order of scheduling.
    pub agenda: BTreeMap<(Duration, u64), Event>,
    scheduled: u64,
    pub tracing: Tracing,
    pub tally: Tally,
}

pub fn timestamp(time: Duration) -> Timestamp {
    BEGINNING + time
}

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

impl World {
    pub fn new(fleet: Arc<Fleet>, state: State, random: Rng, tracing: Tracing) -> Self {
        Self {
            invariants: Invariants::new(&state.servers[&Place::Management]),
            fleet,
            servers: state.servers,
            truth: state.truth,
            now: state.now,
            random,
            network: Network::default(),
            extension: Default::default(),
            course: Default::default(),
            faults: Faults::default(),
            processes: Vec::new(),
            started: 0,
            orders: Vec::new(),
            last_write: state.now,
            troubled_until: state.now,
            agenda: BTreeMap::new(),
            scheduled: 0,
            tracing,
            tally: Tally::default(),
        }
    }

    pub fn state(&self) -> State {
        let mut servers = self.servers.clone();
        servers.values_mut().for_each(Server::compact);
        State { servers, truth: self.truth.clone(), now: self.now }
    }

    pub fn management(&self) -> &Server {
        &self.servers[&Place::Management]
    }

    /// A Cluster's objects of one kind.
    pub fn all(&self, kind: &str, cluster: &str) -> Vec<Arc<Object>> {
        self.management().all(kind).filter(|it| it.namespace() == cluster).cloned().collect()
    }

    pub fn is_leaving(&self, kind: &str, cluster: &str, name: &str) -> bool {
        self.management().get(kind, cluster, name).is_none_or(|it| it.is_deleting())
    }

    /// A random time, in seconds.
    pub fn between(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range.start * 1000..range.end * 1000))
    }

    pub fn after(&mut self, delay: Duration, event: Event) {
        self.scheduled += 1;
        self.agenda.insert((self.now + delay, self.scheduled), event);
    }

    pub fn later(&mut self, range: Range<u64>, deed: impl FnOnce(&mut Self) + Send + 'static) {
        let delay = self.between(range);
        self.after(delay, Event::Deed(Box::new(deed)));
    }

    /// `name` is `namespace/name` for a namespaced kind.
    pub fn request(&self, verb: Verb, kind: &str, name: &str, body: Value) -> Request {
        let (namespace, name) = name.split_once('/').unwrap_or(("", name));
        Request::new(verb, self.management().kinds.named(kind).unwrap(), namespace, name, body)
    }

    /// A write by Kubernetes itself or by a failing server, which passes no admission.
    pub fn write(&mut self, place: Place, verb: Verb, kind: &str, name: &str, body: Value) {
        let request = self.request(verb, kind, name, body);
        if let Ok(proposal) = self.servers[&place].propose(&request) {
            self.commit(place, &request, proposal, None).unwrap();
        }
    }

    /// Every write ends here. `author` is `None` for users and Kubernetes itself.
    pub fn commit(
        &mut self,
        place: Place,
        request: &Request,
        proposal: Proposal,
        author: Option<&Process>,
    ) -> Result<Reply, Failure> {
        let now = timestamp(self.now);
        let reply = self.servers.get_mut(&place).unwrap().commit(request, proposal, now)?;
        if let Some(change) = &reply.change {
            self.announce(place, change, author);
        }
        Ok(reply)
    }

    fn announce(&mut self, place: Place, change: &Change, author: Option<&Process>) {
        self.network.wake_watches(place, &change.kind.name);
        match change.kind.name.as_str() {
            "Event" => return,
            "Lease" => {
                self.follow_lease(change, author);
                return self.act_as_kubernetes(place, change);
            }
            _ => self.last_write = self.now,
        }
        let name = author.map_or("outside", |process| &process.name);
        self.trace(format_args!("{name}: {}", Described(change)));
        let drover = author.filter(|process| Role::DROVER.contains(&process.role));
        self.tally.writes.extend(drover.map(|process| process.role));
        self.follow_servers(place, change);
        self.check_write(place, change, drover);
        self.act_as_kubernetes(place, change);
    }
}
