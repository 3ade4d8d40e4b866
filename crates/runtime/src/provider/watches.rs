//! One watch for each version of a provider's kind, which starts at first use.

use super::Reading;
use crate::{Cache, Change, Client, Collection, Service};
use drover_domain::provider::crd;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, PartialObjectMeta};
use parking_lot::Mutex;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::time::Instant;

/// How long a version stays known as not served, unless its CRD changes.
const UNSERVED_FOR: Duration = Duration::from_secs(600);

pub(super) type Crd = PartialObjectMeta<CustomResourceDefinition>;

pub(super) struct Watches {
    pub client: Client,
    pub crds: Cache<Crd>,
    namespace: Option<String>,
    reading: Reading,
    is_shared: bool,
    /// By CRD name, then version.
    caches: Mutex<HashMap<String, HashMap<String, Watched>>>,
}

struct Watched {
    cache: Cache<DynamicObject>,
    since: Instant,
}

/// Has the [`Providers`](super::Providers) that start later use the same watches. `reading` must
/// keep all that any of them reads.
pub fn share(service: &Service, reading: Reading) {
    service.share(Watches::start(service, reading, true));
}

/// The names and labels of all CRDs. The labels say which version keeps which contract.
pub fn watch_definitions(service: &Service) -> Cache<Crd> {
    service.watch_collection(Collection::of::<Crd>(), |crd: &mut Crd| {
        (crd.metadata.managed_fields, crd.metadata.annotations) = (None, None)
    })
}

impl Watches {
    pub fn start(service: &Service, reading: Reading, is_shared: bool) -> Arc<Self> {
        let watches = Arc::new(Self {
            client: service.client().clone(),
            crds: watch_definitions(service),
            namespace: service.args().namespace.clone(),
            reading,
            is_shared,
            caches: Mutex::default(),
        });
        let registry = watches.clone();
        watches.crds.subscribe(move |change| {
            // The watched versions may no longer be served. The next use starts the right one.
            if is_relevant(change) {
                let outdated = registry.caches.lock().remove(change.key.name());
                outdated.iter().flat_map(HashMap::values).for_each(|it| it.cache.stop());
            }
        });
        watches
    }

    pub fn cache(&self, group: &str, version: &str, kind: &str) -> Cache<DynamicObject> {
        let mut caches = self.caches.lock();
        let versions = caches.entry(crd::name(group, kind)).or_default();
        versions.retain(|_, it| !it.cache.is_stopped() || it.since.elapsed() < UNSERVED_FOR);
        if let Some(watched) = versions.get(version) {
            return watched.cache.clone();
        }
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let collection = Collection::new(resource).within(self.namespace.as_deref());
        let cache = Cache::start_reading(&self.client, collection, self.reading.reader());
        if self.is_shared {
            cache.mark_shared();
        }
        let watched = Watched { cache: cache.clone(), since: Instant::now() };
        versions.insert(version.to_owned(), watched);
        cache
    }
}

pub(super) fn is_relevant(change: &Change<Crd>) -> bool {
    change.affects(|crd| (&crd.metadata.uid, crd.metadata.generation, &crd.metadata.labels))
}
