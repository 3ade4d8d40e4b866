//! Guarded writes, and the wait until caches show them.
//!
//! A pass that acted on a cache that lacks the previous pass's writes would repeat them, and
//! create or delete Machines twice. So each write records what its cache must show first.

use crate::{
    Cache, Error, Result,
    cache::MetadataOnly,
    client::{Request, decode},
};
use drover_domain::{Key, MetaExt, Object, managed_fields::without_updates, merge, owners};
use futures::{FutureExt, future::BoxFuture};
use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};
use tokio::{sync::OwnedSemaphorePermit, time::Instant};

/// How long a watch may lag before the cache is listed afresh instead.
const WATCH_PATIENCE: Duration = Duration::from_secs(30);
const JSON_PATCH: &str = "application/json-patch+json";

/// The writes of one pass.
#[derive(Default)]
pub struct Writes {
    pending: Mutex<Vec<BoxFuture<'static, ()>>>,
    worker: Mutex<Option<OwnedSemaphorePermit>>,
    pub(crate) confirmed: Confirmed,
}

/// When a pass last had each view confirmed.
#[derive(Default)]
pub(crate) struct Confirmed(pub Mutex<HashMap<String, Instant>>);

pub(crate) enum Expectation {
    /// The cache has reached this resource version.
    Version(u64),
    /// The cache no longer shows this version of the object.
    Superseded(Key, Option<String>),
    /// The cache shows the object with this UID as deleting, or not at all.
    Deleted(Key, String),
    /// The cache has caught up with whatever the server holds for this key.
    Unknown(Key),
}

impl Expectation {
    pub(crate) fn version_of(metadata: &ObjectMeta) -> Self {
        Self::Version(version_number(metadata))
    }

    async fn observe<T: Object>(self, cache: &Cache<T>) {
        match self {
            Self::Version(version) => cache.until(|| cache.has_seen(version)).await,
            Self::Superseded(key, version) => {
                cache
                    .until(|| !cache.metadata_is(&key, |cached| cached.resource_version == version))
                    .await;
            }
            Self::Deleted(key, uid) => {
                cache
                    .until(|| {
                        !cache.metadata_is(&key, |cached| {
                            cached.uid() == uid && !cached.is_deleting()
                        })
                    })
                    .await;
            }
            Self::Unknown(key) => {
                match cache.client().get::<MetadataOnly>(cache.collection(), &key).await {
                    Ok(Some(live)) => {
                        Box::pin(Self::version_of(&live.metadata).observe(cache)).await
                    }
                    Ok(None) => cache.until(|| !cache.metadata_is(&key, |_| true)).await,
                    Err(_) => cache.refresh().await,
                }
            }
        }
    }
}

impl Writes {
    pub(crate) fn on_worker(worker: OwnedSemaphorePermit) -> Self {
        Self { worker: Mutex::new(Some(worker)), ..Self::default() }
    }

    /// Stops this pass counting against its controller's concurrency. Call it before a request
    /// to a workload cluster, so that one that hangs cannot use up every worker.
    pub fn release_worker(&self) {
        self.worker.lock().take();
    }

    /// Writes to the collection that `cache` watches.
    pub fn to<T: Object>(&self, cache: &Cache<T>) -> Writer<'_, T> {
        Writer { writes: self, cache: cache.clone(), manager: drover_api::field_managers::MANAGER }
    }

    /// Waits until the caches show every write so far, including those with an unknown outcome.
    pub async fn settle(&self) {
        let pending = std::mem::take(&mut *self.pending.lock());
        for expectation in pending {
            expectation.await;
        }
    }
}

pub struct Writer<'a, T> {
    pub(crate) writes: &'a Writes,
    pub(crate) cache: Cache<T>,
    /// The field manager of its patches.
    manager: &'static str,
}

impl<T: Object> Writer<'_, T> {
    pub fn signing_as(self, manager: &'static str) -> Self {
        Self { manager, ..self }
    }

    /// Creates an object. It must be named: with `generateName`, a lost reply could not be traced.
    pub async fn create(&self, key: &Key, object: &impl Serialize) -> Result<T> {
        let path = self.cache.collection().path_in(key.namespace());
        let request = Request::write(self.action("create", key), Method::POST, &path, object);
        self.store(key, None, request.default_manager()).await
    }

    /// A forced server-side apply. Include `metadata.uid` unless it may create the object.
    pub async fn apply(&self, key: &Key, manager: &str, object: &impl Serialize) -> Result<T> {
        let path = self.cache.collection().path_of(key);
        let request = Request::write(self.action("apply", key), Method::PATCH, &path, object)
            .applied_by(manager);
        self.store(key, None, request).await
    }

    /// A merge patch that holds whatever else has changed, but not for a namesake of the object.
    pub async fn patch(&self, object: &T, mut patch: Value) -> Result<T> {
        if let Some(uid) = &object.meta().uid {
            patch["metadata"]["uid"] = json!(uid);
        }
        self.merge(object.meta(), "", &patch).await
    }

    /// A merge patch that holds only if the object is still as it was read. Lists need this,
    /// since a merge patch replaces them whole.
    pub async fn patch_unchanged(&self, object: &T, mut patch: Value) -> Result<T> {
        patch["metadata"]["resourceVersion"] = json!(object.meta().resource_version);
        self.merge(object.meta(), "", &patch).await
    }

    /// [`patch_unchanged`](Self::patch_unchanged), for a patch of owners and labels. If it changes
    /// only the owners, it also holds after a provider's first writes, which race with it.
    pub async fn patch_owners(&self, object: &T, patch: Value) -> Result<T> {
        let metadata = object.meta();
        if let Some(steps) = owners::replacement(metadata, &patch) {
            match self.send_patch(metadata, "", JSON_PATCH, &steps).await {
                // The server does not say which test has failed. The other form's answer does.
                Err(error) if error.code() == Some(422) => {}
                outcome => return outcome,
            }
        }
        self.patch_unchanged(object, patch).await
    }

    /// [`patch_unchanged`](Self::patch_unchanged), for a planner that asks until the patch shows.
    pub async fn amend(&self, object: &T, patch: Value) -> anyhow::Result<Arc<T>> {
        let stored = self.patch_unchanged(object, patch.clone()).await?;
        let has_changed = stored.meta().resource_version != object.meta().resource_version;
        anyhow::ensure!(
            has_changed || self.cache.client().is_rehearsal(),
            "a webhook undid the patch {patch}"
        );
        Ok(stored.into())
    }

    /// Writes the difference between two statuses, if there is one and the object is unchanged.
    pub async fn status<S: Serialize + PartialEq>(
        &self,
        object: &T,
        old: &S,
        new: &S,
    ) -> Result<Option<T>> {
        let Some(status) = (old != new).then(|| merge::diff(old, new)).flatten() else {
            return Ok(None);
        };
        let patch = json!({"metadata": {"resourceVersion": object.meta().resource_version}, "status": status});
        self.merge(object.meta(), "/status", &patch).await.map(Some)
    }

    pub async fn add_finalizer(&self, object: &T, finalizer: &str) -> Result<T> {
        let mut finalizers = other_finalizers(object.meta(), finalizer);
        finalizers.push(finalizer);
        self.patch_unchanged(object, json!({"metadata": {"finalizers": finalizers}})).await
    }

    pub async fn remove_finalizer(&self, object: &T, finalizer: &str) -> Result<()> {
        self.keep_finalizers(object, other_finalizers(object.meta(), finalizer)).await
    }

    pub async fn remove_all_finalizers(&self, object: &T) -> Result<()> {
        self.keep_finalizers(object, Vec::new()).await
    }

    async fn keep_finalizers(&self, object: &T, finalizers: Vec<&str>) -> Result<()> {
        let result =
            self.patch_unchanged(object, json!({"metadata": {"finalizers": finalizers}})).await;
        // When this removes the object, the reply carries no newer version to wait for.
        if result
            .as_ref()
            .is_ok_and(|left| left.meta().resource_version == object.meta().resource_version)
        {
            self.expect(Expectation::Superseded(
                object.meta().key(),
                object.meta().resource_version.clone(),
            ));
        }
        ignore_not_found(result)
    }

    /// Reads from the cache, but takes only the server's word that the object does not exist.
    pub async fn read(&self, key: &Key) -> Result<Option<Arc<T>>> {
        match self.cache.get(key)? {
            None => Ok(self.read_live(key).await?.map(Arc::new)),
            cached => Ok(cached),
        }
    }

    /// Reads from the server. Later passes see nothing older than this.
    pub async fn read_live(&self, key: &Key) -> Result<Option<T>> {
        let live: Option<T> = self.cache.client().get(self.cache.collection(), key).await?;
        if let Some(live) = &live {
            self.expect(Expectation::version_of(live.meta()));
        }
        Ok(live)
    }

    /// Waits until the cache shows the server's present state of one group: the objects that
    /// `selector` picks in `namespace`, and those that the cache holds as `members`.
    ///
    /// Call it, and observe again, before taking something away on the strength of a count.
    pub async fn catch_up(
        &self,
        namespace: &str,
        selector: &str,
        members: impl IntoIterator<Item = Key>,
    ) -> Result<()> {
        let mut unlisted: BTreeSet<Key> = members.into_iter().collect();
        let client = self.cache.client();
        if client.is_rehearsal() {
            return Ok(());
        }
        let group = self.cache.collection().clone().within(Some(namespace)).labels(selector);
        let mut newest = 0;
        let visit = |item: &RawValue| {
            let metadata = MetadataOnly::of(item);
            unlisted.remove(&metadata.key());
            newest = newest.max(version_number(&metadata));
        };
        client.list_raw(&group.metadata_only(), visit).await?;
        self.expect(Expectation::Version(newest));
        unlisted.into_iter().for_each(|key| self.expect(Expectation::Unknown(key)));
        self.writes.settle().await;
        Ok(())
    }

    pub fn cache(&self) -> &Cache<T> {
        &self.cache
    }

    /// Holds the next pass back until the cache shows what some other client did to this object.
    pub fn await_change(&self, key: Key) {
        self.expect(Expectation::Unknown(key));
    }

    async fn merge(&self, metadata: &ObjectMeta, subresource: &str, patch: &Value) -> Result<T> {
        self.send_patch(metadata, subresource, "application/merge-patch+json", patch).await
    }

    async fn send_patch(
        &self,
        metadata: &ObjectMeta,
        subresource: &str,
        content_type: &'static str,
        patch: &Value,
    ) -> Result<T> {
        let key = metadata.key();
        let path = self.cache.collection().path_of(&key) + subresource;
        let request = Request::write(self.action("patch", &key), Method::PATCH, &path, patch)
            .content_type(content_type);
        self.store(&key, Some(metadata), request.parameter("fieldManager", self.manager)).await
    }

    async fn store(&self, key: &Key, based_on: Option<&ObjectMeta>, request: Request) -> Result<T> {
        let reply = self.cache.client().send(request).await;
        let describe = || self.cache.collection().describe(key);
        let result = reply.and_then(|body| {
            decode::<T>(without_updates(&String::from_utf8_lossy(&body)).as_bytes(), describe)
        });
        match &result {
            Ok(stored) => self.expect(Expectation::version_of(stored.meta())),
            Err(error) => self.expect_after_failure(key, based_on, error),
        }
        result
    }

    pub(crate) fn expect_after_failure(
        &self,
        key: &Key,
        based_on: Option<&ObjectMeta>,
        error: &Error,
    ) {
        match based_on {
            Some(read) if error.is_stale() => {
                self.expect(Expectation::Superseded(key.clone(), read.resource_version.clone()));
            }
            _ if error.is_outcome_unknown() || error.is_already_exists() || error.is_stale() => {
                self.expect(Expectation::Unknown(key.clone()));
            }
            _ => {}
        }
    }

    pub(crate) fn expect(&self, expectation: Expectation) {
        let cache = self.cache.clone();
        let wait = async move {
            if tokio::time::timeout(WATCH_PATIENCE, expectation.observe(&cache)).await.is_err() {
                cache.refresh().await;
            }
        };
        self.writes.pending.lock().push(wait.boxed());
    }

    pub(crate) fn action(&self, verb: &str, key: &Key) -> String {
        format!("{verb} {}", self.cache.collection().describe(key))
    }
}

fn version_number(metadata: &ObjectMeta) -> u64 {
    metadata.resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn other_finalizers<'a>(metadata: &'a ObjectMeta, finalizer: &str) -> Vec<&'a str> {
    metadata
        .finalizers
        .iter()
        .flatten()
        .map(String::as_str)
        .filter(|other| *other != finalizer)
        .collect()
}

pub(crate) fn ignore_not_found<T>(result: Result<T>) -> Result<()> {
    match result {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}
