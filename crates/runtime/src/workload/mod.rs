//! One background connection per workload cluster, so that no pass ever waits to connect.

mod connection;
mod home;
mod kubeconfig;

pub use connection::{Connection, NODES_BY_PROVIDER_ID};
pub use kubeconfig::{KUBECONFIG_KEY, kubeconfig_secret, load as load_kubeconfig};

use crate::{
    Cache, Change, Client, Collection, Service, backoff, cache::Reader, cache::drop_managed_fields,
    client::bounds::Bounds, host, rehearsal::Report,
};
use connection::identify;
use drover_api::{Cluster, annotations::CLUSTER_UID};
use drover_domain::{
    Key, MetaExt,
    workload::{Node, Reachability},
};
use futures::TryFutureExt;
use home::Home;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use prometheus_client::metrics::gauge::Gauge;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_RECONNECT_DELAY: Duration = Duration::from_secs(10);
const REQUESTS_PER_SECOND: u32 = 100;

pub type Workload = Reachability<Connection>;

type StateSubscriber = Box<dyn Fn(&Key) + Send + Sync>;
type NodeSubscriber = Box<dyn Fn(&Key, &Change<Node>) + Send + Sync>;

#[derive(Clone)]
pub struct Workloads(Arc<Inner>);

struct Inner {
    service: Service,
    home: Option<Home>,
    clusters: Cache<Cluster>,
    trim: fn(&mut Node),
    links: Mutex<HashMap<Key, (Arc<Link>, DropGuard)>>,
    on_state: RwLock<Vec<StateSubscriber>>,
    on_node: RwLock<Vec<NodeSubscriber>>,
    unreachable: Gauge,
}

struct Link {
    cluster: Key,
    state: Mutex<Workload>,
    retry_now: Notify,
    connecting: Mutex<Option<Arc<()>>>,
    answered: Mutex<Option<Timestamp>>,
    /// Stands in for the Cluster's annotation until that is written, or if it is removed.
    identity: Mutex<Option<Arc<str>>>,
    unreachable: Gauge,
}

impl Link {
    fn is_down(&self) -> bool {
        matches!(*self.state.lock(), Workload::Down { .. })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.unreachable.dec_by(self.is_down().into());
    }
}

impl Workloads {
    /// `trim` drops what the service never reads from Nodes.
    pub fn start(service: &Service, clusters: &Cache<Cluster>, trim: fn(&mut Node)) -> Self {
        if let Some(shared) = service.shared() {
            return shared;
        }
        let inner = Arc::new(Inner {
            service: service.clone(),
            home: Home::of(service.client()),
            clusters: clusters.clone(),
            trim,
            links: Mutex::default(),
            on_state: RwLock::default(),
            on_node: RwLock::default(),
            unreachable: Gauge::default(),
        });
        let help = "Workload clusters that do not answer, or answer as another cluster";
        service.metrics().register("drover_clusters_unreachable", help, inner.unreachable.clone());
        let registry = inner.clone();
        clusters.subscribe(move |change| {
            let mut links = registry.links.lock();
            if change.affects(|cluster| &cluster.metadata.uid) {
                links.remove(change.key);
            } else if change
                .affects(|it| (&it.status.initialization, it.metadata.annotation(CLUSTER_UID)))
                && let Some((link, _)) = links.get(change.key)
            {
                link.retry_now.notify_one();
            }
        });
        Self(inner)
    }

    /// Has the services that start later use the same connections, with whole Nodes.
    pub fn share(service: &Service, clusters: &Cache<Cluster>) {
        service.share(Self::start(service, clusters, drop_managed_fields));
    }

    /// The cluster's state now. The first call after its infrastructure is provisioned starts the
    /// connection, which then lasts as long as the Cluster.
    pub fn get(&self, cluster: &Cluster) -> Workload {
        let key = cluster.metadata.key();
        let mut links = self.0.links.lock();
        if let Some((link, _)) = links.get(&key) {
            return link.state.lock().clone();
        }
        let is_provisioned = cluster.status.initialization.infrastructure_provisioned == Some(true);
        // The caller's copy may be of a Cluster that is gone, and then nothing would end the link.
        if is_provisioned
            && self.0.clusters.metadata_is(&key, |cached| cached.uid == cluster.metadata.uid)
        {
            let state = Mutex::new(Workload::Connecting);
            let link = Arc::new(Link {
                cluster: key.clone(),
                state,
                retry_now: Notify::new(),
                connecting: Mutex::new(Some(self.0.service.connecting())),
                answered: Mutex::default(),
                identity: Mutex::default(),
                unreachable: self.0.unreachable.clone(),
            });
            let stop = CancellationToken::new();
            tokio::spawn(
                stop.clone().run_until_cancelled_owned(self.0.clone().maintain(link.clone())),
            );
            links.insert(key, (link, stop.drop_guard()));
        }
        Workload::Connecting
    }

    /// Calls `subscriber` with the Cluster's key when its state changes. Nodes that changed while
    /// it was down are not reported one by one, so wake everything that depends on them.
    pub fn on_state(&self, subscriber: impl Fn(&Key) + Send + Sync + 'static) {
        self.0.on_state.write().push(Box::new(subscriber));
    }

    /// Calls `subscriber` with the Cluster's key when a Node changes. A heartbeat is no change.
    pub fn on_node(&self, subscriber: impl Fn(&Key, &Change<Node>) + Send + Sync + 'static) {
        self.0.on_node.write().push(Box::new(subscriber));
    }
}

/// Ends a Node watch, and the waits on it, although passes still hold handles.
struct StopOnDrop(Cache<Node>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Inner {
    async fn maintain(self: Arc<Self>, link: Arc<Link>) {
        let mut failures = 0;
        loop {
            let started = Instant::now();
            let cause = self.stay_connected(&link).await;
            failures = if started.elapsed() > PROBE_INTERVAL * 2 { 1 } else { failures + 1 };
            let state = link.state.lock().clone();
            match state {
                Workload::Down { cause: known, .. } if known == cause => {}
                Workload::Down { since, .. } => {
                    self.publish(&link, Workload::Down { since, cause })
                }
                _ => {
                    let since = link.answered.lock().unwrap_or_else(host::now);
                    self.publish(&link, Workload::Down { since, cause })
                }
            }
            drop(
                timeout(backoff(failures, LONGEST_RECONNECT_DELAY), link.retry_now.notified())
                    .await,
            );
        }
    }

    /// Connects, and returns why the connection failed or ended. Reading the Secret each time is
    /// what picks up rotated credentials.
    async fn stay_connected(self: &Arc<Self>, link: &Link) -> String {
        let (client, identity) = match self.connect(link).await {
            Ok(connected) => connected,
            Err(cause) => return cause,
        };
        let nodes = Cache::start_reading(
            &client,
            Collection::of::<Node>(),
            Reader { weigh: Node::weight, ..Reader::trimming(self.trim) },
        );
        let _watch = StopOnDrop(nodes.clone());
        let announce = async {
            nodes.synced().await;
            let this = self.clone();
            let cluster = link.cluster.clone();
            nodes.subscribe(move |change| {
                if change.affects(Node::content) {
                    this.on_node.read().iter().for_each(|subscriber| subscriber(&cluster, change));
                }
            });
            let last_loss = match &*link.state.lock() {
                Workload::Down { since, cause } if link.answered.lock().is_some() => {
                    Some(format!("The last connection was lost after {since:.0}: {cause}").into())
                }
                _ => None,
            };
            *link.answered.lock() = Some(host::now());
            let client = client.clone();
            let nodes = nodes.clone();
            let identity = identity.clone();
            self.publish(link, Workload::Up(Connection { client, nodes, identity, last_loss }));
            std::future::pending().await
        };
        let probing = async {
            loop {
                sleep(PROBE_INTERVAL).await;
                let probe =
                    async || identify(&client, self.expected(link, &identity).as_deref()).await;
                // One slow answer is not worth listing every Node again.
                match probe().or_else(|_| probe()).await {
                    Ok(found) if found != identity => return "it is another cluster now".into(),
                    Ok(_) => link.answered.lock().iter_mut().for_each(|at| *at = host::now()),
                    Err(cause) => return cause,
                }
            }
        };
        tokio::select! {
            biased;
            cause = nodes.failed() => cause,
            cause = probing => cause,
            cause = announce => cause,
        }
    }

    async fn connect(&self, link: &Link) -> Result<(Client, Option<Arc<str>>), String> {
        let config = kubeconfig::load(self.service.client(), &link.cluster).await?;
        let open = |config: kube::Config| {
            let dead = self.service.metrics().dead_connections("workload");
            let client = Client::counting(config, dead).map_err(|error| error.to_string())?;
            Ok::<_, String>(client.bounded(Bounds::WORKLOAD))
        };
        // Credentials that only a proxy in front of the cluster knows do not work inside.
        let inside = async |identity: Option<&str>| {
            let client = open(self.home.as_ref()?.shortcut(&config, identity?).await?).ok()?;
            identify(&client, identity).await.is_ok().then_some(client)
        };
        let expected = self.expected(link, &None);
        let (client, identity) = match inside(expected.as_deref()).await {
            Some(client) => (client, expected),
            None => {
                let outside = open(config.clone())?;
                let identity = identify(&outside, expected.as_deref()).await?;
                let newly_known = identity.as_deref().filter(|_| expected.is_none());
                (inside(newly_known).await.unwrap_or(outside), identity)
            }
        };
        self.expected(link, &identity);
        let client = client.throttled(REQUESTS_PER_SECOND, 2 * REQUESTS_PER_SECOND);
        Ok((client.guarded_like(self.service.client()), identity))
    }

    /// The identity that the cluster must have. It is learnt from `connected` only once the control
    /// plane is initialized: until then a failed first server is replaced, and its cluster with it.
    fn expected(&self, link: &Link, connected: &Option<Arc<str>>) -> Option<Arc<str>> {
        let mut known = link.identity.lock();
        if let Ok(Some(cluster)) = self.clusters.get(&link.cluster) {
            let is_initialized =
                cluster.status.initialization.control_plane_initialized == Some(true);
            let stated = cluster.metadata.annotation(CLUSTER_UID).filter(|uid| !uid.is_empty());
            let learnt = connected.clone().filter(|_| is_initialized);
            *known = stated.map(Into::into).or(known.take()).or(learnt);
        }
        known.clone()
    }

    fn publish(&self, link: &Link, state: Workload) {
        match &state {
            Workload::Down { cause, .. } => {
                tracing::info!(cluster = %link.cluster, cause, "cluster is unreachable")
            }
            _ => tracing::info!(cluster = %link.cluster, "cluster is connected"),
        }
        if let (true, Workload::Down { cause, .. }) = (self.service.args().rehearse, &state) {
            Report::Unreachable { cluster: link.cluster.to_string(), cause: cause.clone() }.print();
        }
        let was_down = link.is_down();
        *link.state.lock() = state;
        self.unreachable.inc_by(i64::from(link.is_down()) - i64::from(was_down));
        self.on_state.read().iter().for_each(|subscriber| subscriber(&link.cluster));
        link.connecting.lock().take();
    }
}
