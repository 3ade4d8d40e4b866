//! What a service's setup function works with.

mod any_cache;
mod args;
mod endpoints;
mod exclusion;
mod fence;
mod handover;
mod leader;
mod leadership;
mod lifecycle;
mod metrics;
mod runner;
mod table;
mod telemetry;

pub use args::{LogFormat, ServiceArgs, parse_address};
pub(crate) use fence::Fence;
pub use lifecycle::{Program, main, run};
pub use metrics::Metrics;
pub use table::{Labels, Table};
pub use telemetry::{continue_trace, traceparent};

use crate::{
    Cache, Client, Collection, Queue, Reconciler,
    cache::{Reader, Sifting, drop_managed_fields},
    destroy::Door,
    events::Events,
};
use any_cache::AnyCache;
use drover_domain::{MetaExt, Object, features::Feature};
use futures::{FutureExt, future::BoxFuture};
use k8s_openapi::NamespaceResourceScope;
use kube::Resource;
use parking_lot::Mutex;
use runner::{Runner, Subjects};
use std::{
    any::TypeId,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

type Task = BoxFuture<'static, anyhow::Result<()>>;
type ReadinessCheck = Box<dyn Fn() -> Option<String> + Send>;

#[derive(Clone)]
pub struct Service(Arc<Inner>);

struct Inner {
    name: &'static str,
    identity: String,
    args: ServiceArgs,
    client: Client,
    fence: Fence,
    events: Events,
    door: Door,
    metrics: Metrics,
    shutdown: CancellationToken,
    /// Empty for the service's own.
    leases: Mutex<Vec<String>>,
    /// By type, what the services in this process use together.
    shared: Mutex<http::Extensions>,
    /// The passes whose writes the caches may not show yet.
    unsettled: TaskTracker,
    caches: Mutex<Vec<Arc<dyn AnyCache>>>,
    checks: Mutex<Vec<ReadinessCheck>>,
    /// How many of the checks decide, if not all.
    decisive_checks: Mutex<Option<usize>>,
    tasks: Mutex<Vec<Task>>,
    leader_tasks: Mutex<Vec<Task>>,
    /// Workload clusters whose first connection attempt is under way.
    connecting: Arc<()>,
    is_set_up: AtomicBool,
    replaces_cluster_api: AtomicBool,
}

impl Service {
    /// `config` leads to the management cluster.
    pub fn new<P: Program>(program: &P, config: kube::Config) -> anyhow::Result<Self> {
        let name = P::NAME;
        let args = program.service_args().checked()?;
        let fence = Fence::default();
        let metrics = Metrics::new();
        let client = Client::counting(config, metrics.dead_connections("management"))?
            .throttled(args.kube_api_qps, args.kube_api_burst)
            .guarded(fence.clone(), args.rehearse);
        let door = Door::new(client.clone());
        let help = "Destructive writes that were dropped because the server did not bear them out";
        metrics.register("drover_destructive_writes_held", help, door.held.clone());
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| name.to_owned());
        let identity = format!("{host}_{}_{:08x}", std::process::id(), fastrand::u32(..));
        Ok(Self(Arc::new(Inner {
            name,
            identity,
            args,
            events: Events::start(client.clone(), name),
            client,
            fence,
            door,
            metrics,
            shutdown: CancellationToken::new(),
            leases: Mutex::default(),
            shared: Mutex::default(),
            unsettled: TaskTracker::new(),
            caches: Mutex::default(),
            checks: Mutex::default(),
            decisive_checks: Mutex::default(),
            tasks: Mutex::default(),
            leader_tasks: Mutex::default(),
            connecting: Arc::default(),
            is_set_up: AtomicBool::new(false),
            replaces_cluster_api: AtomicBool::new(false),
        })))
    }

    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// Unique to this process; the holder named in its lease.
    pub fn identity(&self) -> &str {
        &self.0.identity
    }

    pub fn args(&self) -> &ServiceArgs {
        &self.0.args
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.args().feature_gates.is_on(feature)
    }

    /// The management cluster's client. With leader election, its writes fail without the lease.
    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn events(&self) -> &Events {
        &self.0.events
    }

    /// The only way to delete anything.
    pub fn door(&self) -> &Door {
        &self.0.door
    }

    pub fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    /// Cancelled on SIGTERM or SIGINT.
    pub fn shutdown(&self) -> &CancellationToken {
        &self.0.shutdown
    }

    /// Watches a kind within `--namespace`, without managed fields.
    pub fn watch<T: Object<DynamicType = (), Scope: 'static>>(&self) -> Cache<T> {
        self.watch_trimmed(drop_managed_fields)
    }

    /// Has all later watches of this kind use one cache. `trim` must keep what any of them reads.
    pub fn share_watch<T: Object<DynamicType = (), Scope: 'static>>(
        &self,
        trim: fn(&mut T),
    ) -> Cache<T> {
        let cache = self.watch_trimmed(trim);
        cache.mark_shared();
        self.share(cache.clone());
        cache
    }

    pub(crate) fn share<T: Clone + Send + Sync + 'static>(&self, value: T) {
        self.0.shared.lock().insert(value);
    }

    pub(crate) fn shared<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        self.0.shared.lock().get().cloned()
    }

    /// Watches a kind within `--namespace`, keeping what `trim` leaves. A shared cache keeps more,
    /// so no decision may rely on what is missing.
    pub fn watch_trimmed<T: Object<DynamicType = (), Scope: 'static>>(
        &self,
        trim: fn(&mut T),
    ) -> Cache<T> {
        self.watch_kind(Reader::trimming(trim))
    }

    /// The same for a kind with many objects, of which only an excerpt is decoded.
    pub fn watch_sifted<T: Object<DynamicType = (), Scope: 'static>>(
        &self,
        sifting: Sifting,
        trim: fn(&mut T),
    ) -> Cache<T> {
        self.watch_kind(Reader { sifting: Some(sifting), ..Reader::trimming(trim) })
    }

    fn watch_kind<T: Object<DynamicType = (), Scope: 'static>>(
        &self,
        reader: Reader<T>,
    ) -> Cache<T> {
        if let Some(shared) = self.shared() {
            return shared;
        }
        let is_namespaced =
            TypeId::of::<<T as Resource>::Scope>() == TypeId::of::<NamespaceResourceScope>();
        let namespace = self.args().namespace.as_deref().filter(|_| is_namespaced);
        let collection = Collection::of::<T>().within(namespace);
        self.awaiting(Cache::start_reading(self.client(), collection, reader))
    }

    /// Watches any collection. Leader tasks start only once all such caches are full.
    pub fn watch_collection<T: Object>(
        &self,
        collection: Collection,
        trim: fn(&mut T),
    ) -> Cache<T> {
        self.awaiting(Cache::start(self.client(), collection, trim))
    }

    fn awaiting<T: Object>(&self, cache: Cache<T>) -> Cache<T> {
        self.0.caches.lock().push(Arc::new(cache.clone()));
        let watched = cache.clone();
        self.add_readiness_check(move || {
            let listing = || format!("listing {}", watched.collection().resource.plural);
            watched.failure().or_else(|| (!watched.is_synced()).then(listing))
        });
        cache
    }

    /// While leading, gives each object in `cache` a pass whenever it changes or `queue` wakes it.
    pub fn control<R: Reconciler>(&self, queue: &Queue, cache: &Cache<R::Object>, reconciler: R) {
        let waker = queue.clone();
        cache.subscribe(move |change| {
            if R::needs_pass(change) {
                waker.wake(change.key.clone());
            }
        });
        if cache.collection().resource.group == drover_api::GROUP {
            self.0.replaces_cluster_api.store(true, Ordering::SeqCst);
        }
        self.run(queue, Subjects::Each(cache.clone()), reconciler);
    }

    /// For a controller that decides for all objects at once. Wake it always by the same key.
    pub fn control_whole<R: Reconciler<Object: Default>>(&self, queue: &Queue, reconciler: R) {
        self.run(queue, Subjects::Whole(Arc::default()), reconciler);
    }

    fn run<R: Reconciler>(&self, queue: &Queue, subjects: Subjects<R::Object>, reconciler: R) {
        self.metrics().add_queue(queue);
        let runner = Runner { service: self.clone(), queue: queue.clone(), subjects, reconciler };
        self.spawn_when_leading(runner.run().map(Ok));
    }

    /// Whether the object passes `--watch-filter`.
    pub fn is_ours(&self, object: &kube::core::ObjectMeta) -> bool {
        let filter = self.args().watch_filter.as_deref();
        filter.is_none() || object.label(drover_api::labels::WATCH_FILTER) == filter
    }

    /// Runs a task on leader and standby alike, from the end of setup. It must return at
    /// [`shutdown`](Self::shutdown); an error ends the process.
    pub fn spawn(&self, task: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        self.0.tasks.lock().push(task.boxed());
    }

    /// Like [`spawn`](Self::spawn), but once the caches are full and the lease is held. Losing
    /// the lease ends the process.
    pub fn spawn_when_leading(
        &self,
        task: impl Future<Output = anyhow::Result<()>> + Send + 'static,
    ) {
        self.0.leader_tasks.lock().push(task.boxed());
    }

    /// Fails `/readyz` while `check` gives a reason.
    pub fn add_readiness_check(&self, check: impl Fn() -> Option<String> + Send + 'static) {
        self.0.checks.lock().push(Box::new(check));
    }

    /// The caches and checks that come later show in `/readyz`, but do not fail it.
    pub fn close_readiness(&self) {
        *self.0.decisive_checks.lock() = Some(self.0.checks.lock().len());
    }

    /// Needs this lease, and any others that are named so, instead of the service's own.
    pub fn use_lease(&self, name: &str) {
        self.0.leases.lock().push(name.to_owned());
    }

    /// The lease of a service. Instances that split a fleet by namespace or filter each lead their part.
    pub fn lease_of(&self, service: &str) -> String {
        let parts = [&self.args().namespace, &self.args().watch_filter];
        if parts == [&None; 2] {
            return service.to_owned();
        }
        // Hashed, as a filter may hold characters that a name may not.
        let part = parts.map(|part| part.as_deref().unwrap_or_default()).join("/");
        let digest = ring::digest::digest(&ring::digest::SHA256, part.as_bytes());
        format!("{service}-{}", data_encoding::HEXLOWER.encode(&digest.as_ref()[..5]))
    }

    fn leases(&self) -> Vec<String> {
        let named = self.0.leases.lock().clone();
        if named.is_empty() { vec![self.lease_of(self.name())] } else { named }
    }

    /// Hold the result until a workload cluster's first state is known. A rehearsal waits for that.
    pub(crate) fn connecting(&self) -> Arc<()> {
        self.0.connecting.clone()
    }

    fn fence(&self) -> &Fence {
        &self.0.fence
    }

    fn caches(&self) -> Vec<Arc<dyn AnyCache>> {
        self.0.caches.lock().clone()
    }

    fn unready_reason(&self) -> Option<String> {
        if !self.0.is_set_up.load(Ordering::SeqCst) {
            return Some("starting".into());
        }
        if self.shutdown().is_cancelled() {
            return Some("shutting down".into());
        }
        self.faults(self.0.decisive_checks.lock().unwrap_or(usize::MAX))
    }

    /// What the first `count` checks find.
    fn faults(&self, count: usize) -> Option<String> {
        let reasons: Vec<_> =
            self.0.checks.lock().iter().take(count).filter_map(|check| check()).collect();
        (!reasons.is_empty()).then(|| reasons.join("\n"))
    }
}
