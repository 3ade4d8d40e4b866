//! Providers' kinds: resolved through their CRDs, with one watch each that starts at first use.

mod reading;
mod watches;

pub use reading::Reading;
pub use watches::{share, watch_definitions};

use crate::{Cache, Change, Collection, Index, Queue, Service, Writer, Writes, destroy::Door};
use drover_api::ProviderRef;
use drover_domain::{
    Key, MetaExt, Object,
    destroy::Cause,
    provider::{Contract, ProviderObject, Referenced, claim::Adoption, crd},
};
use kube::core::{ApiResource, DynamicObject, ObjectMeta};
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;
use watches::{Crd, Watches, is_relevant};

type Subscriber = Box<dyn Fn(&ApiResource, &Change<DynamicObject>) + Send + Sync>;

/// One version of a provider's kind.
#[derive(Clone)]
pub struct ProviderKind {
    pub contract: Contract,
    pub cache: Cache<DynamicObject>,
}

#[derive(Clone)]
pub struct Providers(Arc<Inner>);

struct Inner {
    watches: Arc<Watches>,
    /// The caches that this service has asked for. Its subscribers hear of no others.
    followed: Mutex<Vec<Cache<DynamicObject>>>,
    subscribers: RwLock<Vec<Subscriber>>,
}

/// The index value under which a holder is found from the object that it refers to.
pub fn reference_value(namespace: &str, reference: &ProviderRef) -> String {
    index_value(&reference.api_group, &reference.kind, namespace, &reference.name)
}

fn index_value(group: &str, kind: &str, namespace: &str, name: &str) -> String {
    // A CRD is found by a name in lower case, so a reference in any case leads to its objects.
    format!("{group}/{}/{namespace}/{name}", kind.to_lowercase())
}

impl Providers {
    /// `trim` drops what the service never reads from providers' objects.
    pub fn start(service: &Service, trim: fn(&mut DynamicObject)) -> Self {
        Self::start_reading(service, Reading { sifting: None, trim })
    }

    pub fn start_reading(service: &Service, reading: Reading) -> Self {
        let watches = service.shared().unwrap_or_else(|| Watches::start(service, reading, false));
        Self(Arc::new(Inner {
            watches,
            followed: Mutex::default(),
            subscribers: RwLock::default(),
        }))
    }

    /// A kind at the version that its contract prefers. The error is fit for a condition.
    pub fn kind(&self, group: &str, kind: &str) -> Result<ProviderKind, String> {
        let definition = self.definition(group, kind)?;
        let (contract, version) = crd::preferred_version(&definition.metadata)?;
        Ok(ProviderKind { contract, cache: self.cache(group, version, kind) })
    }

    /// A kind at a version that the user named. If no contract lists it, the newest is assumed.
    pub fn kind_at(&self, api_version: &str, kind: &str) -> Result<ProviderKind, String> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let contract = crd::contract_of(&self.definition(group, kind)?.metadata, version);
        let cache = self.cache(group, version, kind);
        // A version that the provider has declared is on its way. Any other may be a user's slip.
        if contract.is_none() {
            cache.stop_if_unserved();
        }
        Ok(ProviderKind { contract: contract.unwrap_or(Contract::V1Beta2), cache })
    }

    /// Follows a reference from an object in `namespace`.
    pub async fn get(
        &self,
        namespace: &str,
        reference: &ProviderRef,
        writes: &Writes,
    ) -> Referenced {
        match self.kind(&reference.api_group, &reference.kind) {
            Ok(kind) => kind.get(&Key::new(namespace, &reference.name), writes).await,
            Err(cause) => self.unresolved(reference, cause),
        }
    }

    fn unresolved(&self, reference: &ProviderRef, cause: String) -> Referenced {
        let name = crd::name(&reference.api_group, &reference.kind);
        match self.0.watches.crds.get(&Key::cluster_scoped(&name)) {
            Ok(None) if self.0.watches.crds.is_synced() => Referenced::UnknownKind(cause),
            _ => Referenced::Unavailable(cause),
        }
    }

    /// Like [`get`](Self::get), but from the server, and without starting a watch of the kind.
    pub async fn get_live(&self, namespace: &str, reference: &ProviderRef) -> Referenced {
        let read = async {
            let (contract, collection) = self.collection(reference)?;
            let live =
                self.0.watches.client.get(&collection, &Key::new(namespace, &reference.name)).await;
            let live = live.map_err(|error| error.to_string())?;
            Ok(live.map(|object| ProviderObject::new(contract, object)))
        };
        match read.await {
            Ok(found) => found.map_or(Referenced::Missing, Referenced::Found),
            Err(cause) => self.unresolved(reference, cause),
        }
    }

    /// Where the objects of a reference's kind are, and their contract.
    pub fn collection(&self, reference: &ProviderRef) -> Result<(Contract, Collection), String> {
        let ProviderRef { api_group, kind, .. } = reference;
        let definition = self.definition(api_group, kind)?;
        let (contract, version) = crd::preferred_version(&definition.metadata)?;
        Ok((contract, Collection::of_kind(&format!("{api_group}/{version}"), kind)))
    }

    /// Writes to objects of the same kind and version as `object`.
    pub fn writer<'a>(
        &self,
        writes: &'a Writes,
        object: &ProviderObject,
    ) -> anyhow::Result<Writer<'a, DynamicObject>> {
        Ok(writes.to(&self
            .kind_at(object.api_version(), object.kind())
            .map_err(anyhow::Error::msg)?
            .cache))
    }

    /// Gives the objects their owner references, which makes their providers start on them.
    pub async fn adopt(&self, writes: &Writes, adoptions: Vec<Adoption>) -> anyhow::Result<()> {
        for Adoption { object, patch } in adoptions {
            self.writer(writes, &object)?.patch_owners(&object.object, patch).await?;
        }
        Ok(())
    }

    pub async fn delete(
        &self,
        door: &Door,
        writes: &Writes,
        object: &ProviderObject,
        cause: &Cause<'_>,
    ) -> anyhow::Result<()> {
        Ok(door.delete(&self.writer(writes, object)?, &object.object, cause).await?)
    }

    /// Calls `subscriber` for changes in every provider kind. Subscribe before the first use.
    pub fn subscribe(
        &self,
        subscriber: impl Fn(&ApiResource, &Change<DynamicObject>) + Send + Sync + 'static,
    ) {
        self.0.subscribers.write().push(Box::new(subscriber));
    }

    /// Wakes a holder when an object that it refers to changes, whoever owns that, or when the
    /// object's CRD does. `references` must index the holders by [`reference_value`].
    pub fn wake_holders<T: Object>(
        &self,
        queue: &Queue,
        holders: &Cache<T>,
        references: &'static Index<T>,
    ) {
        let waker = queue.clone();
        let cache = holders.clone();
        self.subscribe(move |resource, change| {
            if !change.affects(content) {
                return;
            }
            let value = index_value(
                &resource.group,
                &resource.kind,
                change.key.namespace(),
                change.key.name(),
            );
            waker.wake_all(cache.select_keys(references, &value));
        });
        let waker = queue.clone();
        let cache = holders.clone();
        self.0.watches.crds.subscribe(move |change| {
            let has_contract = |crd: &Crd| crd::preferred_version(&crd.metadata).is_ok();
            if is_relevant(change) && change.sides().any(has_contract) {
                waker.wake_all(cache.all().iter().map(|holder| holder.meta().key()));
            }
        });
    }

    /// The names of all installed CRDs.
    pub fn definition_names(&self) -> Vec<String> {
        self.0.watches.crds.all().iter().map(|crd| crd.metadata.name().to_owned()).collect()
    }

    fn definition(&self, group: &str, kind: &str) -> Result<Arc<Crd>, String> {
        let name = crd::name(group, kind);
        let definition = self
            .0
            .watches
            .crds
            .get(&Key::cluster_scoped(&name))
            .map_err(|error| error.to_string())?;
        definition.ok_or_else(|| format!("the CRD {name} is not installed"))
    }

    fn cache(&self, group: &str, version: &str, kind: &str) -> Cache<DynamicObject> {
        let cache = self.0.watches.cache(group, version, kind);
        let mut followed = self.0.followed.lock();
        if followed.iter().any(|known| known.is_same(&cache)) {
            return cache;
        }
        followed.retain(|known| !known.is_stopped());
        followed.push(cache.clone());
        // Subscribers may come back here.
        drop(followed);
        let resource = cache.collection().resource.clone();
        let registry = self.0.clone();
        cache.subscribe(move |change| {
            // The first reference to the kind may have been in the wrong case. Its objects are not.
            let types = change.sides().find_map(|object| object.types.as_ref());
            let resource = match types.filter(|types| types.kind != resource.kind) {
                Some(types) => &ApiResource { kind: types.kind.clone(), ..resource.clone() },
                None => &resource,
            };
            registry.subscribers.read().iter().for_each(|subscriber| subscriber(resource, change));
        });
        cache
    }
}

/// All but the resource version, which also moves for what the trim has dropped.
fn content(object: &DynamicObject) -> impl PartialEq {
    let ObjectMeta { uid, generation, labels, annotations, owner_references, finalizers, .. } =
        &object.metadata;
    let markers = (labels, annotations, owner_references, finalizers);
    (uid, generation, markers, object.metadata.is_deleting(), &object.data)
}

impl ProviderKind {
    /// An object that the cache lacks is looked up on the server, as it may just have been made.
    pub async fn get(&self, key: &Key, writes: &Writes) -> Referenced {
        // One list is far cheaper than a read per object while the cache fills.
        if let Err(cause) = self.ready().await {
            return Referenced::Unavailable(cause);
        }
        match writes.to(&self.cache).read(key).await {
            Ok(Some(object)) => Referenced::Found(self.wrap(object)),
            Ok(None) => Referenced::Missing,
            Err(error) => Referenced::Unavailable(error.to_string()),
        }
    }

    /// Waits for the first list, or says why it failed.
    pub async fn ready(&self) -> Result<(), String> {
        self.cache.until(|| self.cache.is_synced() || self.cache.failure().is_some()).await;
        if self.cache.is_synced() {
            return Ok(());
        }
        Err(self.cache.failure().unwrap_or_else(|| {
            format!("the CRD of {} changed", self.cache.collection().resource.kind)
        }))
    }

    /// For a caller that reads only the metadata.
    pub fn wrap_unread(&self, object: Arc<DynamicObject>) -> ProviderObject {
        ProviderObject { contract: self.contract, object }
    }

    pub fn wrap(&self, object: Arc<DynamicObject>) -> ProviderObject {
        ProviderObject { contract: self.contract, object: reading::unpack(object) }
    }
}
