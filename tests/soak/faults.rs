//! The faults, and the seeded order in which they strike.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::Range;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;
use tokio::sync::Mutex;

use crate::evidence;
use crate::harness::{Namespace, Relay, Stack, eventually};
use crate::record::Record;
use crate::workload::{CLUSTERS, STARTUP_TIMEOUT_SECONDS, edit};

pub const API_SERVER: &str = "kube-apiserver";
pub const ETCD: &str = "etcd";

pub const STACK_FLAGS: [&str; 3] = [
    "--flag=kube-apiserver=--enable-priority-and-fairness=true",
    // Only the soak compacts, and only what it has read.
    "--flag=kube-apiserver=--etcd-compaction-interval=0",
    "--flag=etcd=--unsafe-no-fsync=false",
];

/// The level has one seat and no queue, so of two requests at once one gets a 429.
const FLOW_CONTROL: &str = "
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: one-seat}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: drover}
spec:
  matchingPrecedence: 50
  priorityLevelConfiguration: {name: workload-low}
  rules:
  - subjects: [{kind: Group, group: {name: 'system:serviceaccounts:drover-system'}}]
    resourceRules:
    - {verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true}
";

/// One of these strikes at a time. Services are killed throughout.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillApiServer,
    KillEtcd,
    Compact,
    Throttle,
    CutOffCluster,
    BreakServer,
    BlackHoleWorkloads,
    BlackHoleManagement,
    Freeze(&'static str),
}

impl Fault {
    /// The provider is not frozen or cut off: servers would really fail to join.
    pub fn all(stack: &Stack) -> Vec<Self> {
        let others = [
            Self::KillApiServer,
            Self::KillEtcd,
            Self::Compact,
            Self::Throttle,
            Self::CutOffCluster,
            Self::BreakServer,
            Self::BlackHoleWorkloads,
            Self::BlackHoleManagement,
        ];
        others.into_iter().chain(stack.drovers().into_iter().map(Self::Freeze)).collect()
    }
}

/// Deals every card once before any comes again.
pub struct Deck<T> {
    all: Vec<T>,
    left: Vec<T>,
    rng: Rng,
}

impl<T: Clone> Deck<T> {
    pub fn new(cards: impl IntoIterator<Item = T>, rng: Rng) -> Self {
        Self { all: cards.into_iter().collect(), left: Vec::new(), rng }
    }

    pub fn deal(&mut self) -> T {
        if self.left.is_empty() {
            self.left.clone_from(&self.all);
        }
        self.left.swap_remove(self.rng.usize(..self.left.len()))
    }
}

pub struct Faults<'a> {
    stack: &'a Stack,
    ns: &'a Namespace,
    record: &'a Record<'a>,
    to_workloads: Vec<Relay>,
    to_management: Vec<Relay>,
    /// Held while a fault lasts that a restart would end early.
    truce: Mutex<()>,
    started: Instant,
    struck: RefCell<BTreeSet<String>>,
}

async fn pause(rng: &mut Rng, seconds: Range<u64>) {
    let milliseconds = rng.u64(seconds.start * 1000..seconds.end * 1000);
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

impl<'a> Faults<'a> {
    pub async fn prepare(stack: &'a Stack, ns: &'a Namespace, record: &'a Record<'a>) -> Self {
        ns.apply(FLOW_CONTROL).await;
        let (mut to_workloads, mut to_management) = (Vec::new(), Vec::new());
        for cluster in CLUSTERS {
            to_workloads.push(Relay::for_cluster(ns, cluster, false).await);
        }
        for service in stack.drovers() {
            to_management.push(Relay::for_service(stack, service, false).await);
        }
        Self {
            stack,
            ns,
            record,
            to_workloads,
            to_management,
            truce: Mutex::default(),
            started: Instant::now(),
            struck: RefCell::default(),
        }
    }

    fn note(&self, fault: String) {
        println!(
            "{} {:>4} s  {fault}",
            jiff::Timestamp::now().strftime("%T"),
            self.started.elapsed().as_secs()
        );
        self.struck.borrow_mut().insert(fault);
    }

    pub fn all_have_struck(&self) -> bool {
        self.struck.borrow().len() == Fault::all(self.stack).len() + self.stack.services().len()
    }

    pub async fn kill_services(&self, mut rng: Rng) -> Infallible {
        let mut deck = Deck::new(self.stack.services(), rng.fork());
        loop {
            pause(&mut rng, 1..9).await;
            let (service, _truce) = (deck.deal(), self.truce.lock().await);
            self.note(format!("Kill({service})"));
            self.stack.kill(service).await;
            self.stack.wait_until_serving(service).await;
        }
    }

    pub async fn inflict(&self, fault: Fault, rng: &mut Rng) {
        // Or every fault would find the services just after a join.
        pause(rng, 0..1).await;
        self.note(format!("{fault:?}"));
        match fault {
            Fault::KillApiServer => self.restart(API_SERVER).await,
            Fault::KillEtcd => self.restart(ETCD).await,
            Fault::Compact => self.compact().await,
            Fault::Throttle => {
                let level = |name| json!({"priorityLevelConfiguration": {"name": name}});
                edit(self.ns, "FlowSchema", "drover", level("one-seat")).await;
                pause(rng, 6..12).await;
                edit(self.ns, "FlowSchema", "drover", level("workload-low")).await;
            }
            Fault::CutOffCluster => {
                let cluster = rng.choice(CLUSTERS).unwrap();
                let loss = format!("cluster is unreachable cluster={}/{cluster}", self.ns.name);
                let losses = || evidence::count(self.stack, &loss);
                let before = losses();
                edit(self.ns, "SimCluster", cluster, json!({"unreachable": true})).await;
                eventually("the cut to be noticed", async || losses() > before).await;
                pause(rng, 5..12).await;
                edit(self.ns, "SimCluster", cluster, json!({"unreachable": false})).await;
            }
            Fault::BlackHoleWorkloads => self.black_hole(&self.to_workloads, "nodes").await,
            Fault::BlackHoleManagement => self.black_hole(&self.to_management, "clusters").await,
            Fault::Freeze(service) => {
                let _truce = self.truce.lock().await;
                self.stack.freeze(service);
                pause(rng, STARTUP_TIMEOUT_SECONDS + 3..STARTUP_TIMEOUT_SECONDS + 8).await;
                self.stack.thaw(service);
            }
            Fault::BreakServer => {
                let draw = rng.u32(..) as usize;
                self.record.wait("a server", |world| !world.current_servers().is_empty()).await;
                let servers = self.record.world().await.current_servers();
                let server = &servers[draw % servers.len()];
                edit(self.ns, "SimMachine", server, json!({"nodeState": "NotReady"})).await;
            }
        }
    }

    /// The open connections stay dead for good, so only the services can end this.
    async fn black_hole(&self, relays: &[Relay], kind: &str) {
        let _truce = self.truce.lock().await;
        let notices = || evidence::dead_watches(self.stack, kind);
        let before = notices();
        relays.iter().for_each(Relay::black_hole);
        eventually("a dead watch to be noticed", async || notices() > before).await;
    }

    /// The API server serves watches from its cache, and so hides a compaction until it has to
    /// resume its own watch of etcd. Then it ends every client's, and answers 410 Gone.
    async fn compact(&self) {
        let relists = || evidence::count(self.stack, r#"watch expired resource="machines""#);
        let before = relists();
        self.stack.freeze(API_SERVER);
        // Now even the latest write is too old to resume from.
        self.record.etcd.tick().await;
        self.record.etcd.tick().await;
        let revision = self.record.world().await.revision;
        self.record.etcd.compact(revision).await;
        self.stack.kill(ETCD).await;
        self.stack.thaw(API_SERVER);
        eventually("a watch of Machines to meet 410 Gone", async || relists() > before).await;
        self.wait_for_api_server().await;
    }

    async fn restart(&self, process: &str) {
        self.stack.kill(process).await;
        self.wait_for_api_server().await;
    }

    async fn wait_for_api_server(&self) {
        let is_ready = async || {
            let request = http::Request::get("/readyz").body(Vec::new()).unwrap();
            self.ns.client().request_text(request).await.map_err(|error| error.to_string())
        };
        self.ns.wait("the API server", is_ready).await;
    }
}
