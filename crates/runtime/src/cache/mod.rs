//! An indexed, watched copy of one collection.

pub mod frames;
mod reader;
mod reflector;
mod sieve;
mod store;

pub(crate) use reader::{MetadataOnly, Reader, Text};
pub use sieve::{Heading, Keep, Sieve, Sifting};
pub use store::{Index, Unreadable};

use crate::{Client, Collection, Error, Result};
use drover_domain::{Key, Object};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering},
};
use store::{Entry, Store};
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

/// What happened to one object. A side is `None` where it was absent or unreadable.
pub struct Change<'a, T> {
    pub key: &'a Key,
    pub old: Option<&'a Arc<T>>,
    pub new: Option<&'a Arc<T>>,
}

impl<'a, T> Change<'a, T> {
    /// Both sides, so that a former owner is woken as well as the new one.
    pub fn sides(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.old.into_iter().chain(self.new).map(|object| &**object)
    }

    /// Whether the object came, went, or differs in what `view` picks.
    pub fn affects<V: PartialEq>(&self, view: impl Fn(&'a T) -> V) -> bool {
        self.old.map(|old| view(old)) != self.new.map(|new| view(new))
    }
}

type Subscriber<T> = Box<dyn Fn(&Change<T>) + Send>;

#[derive(Default)]
struct Progress {
    /// The highest resource version that the cache reflects.
    version: u64,
    /// The same, without bookmarks.
    changed_at: u64,
    /// How many refresh requests preceded the last complete list; `None` before the first.
    refreshes_served: Option<u64>,
    failure: Option<String>,
}

struct Shared<T> {
    client: Client,
    collection: Collection,
    reader: Reader<T>,
    /// Whether to stop, and not to try again, if the server does not serve the collection.
    is_tentative: AtomicBool,
    store: RwLock<Store<T>>,
    subscribers: Mutex<Vec<Subscriber<T>>>,
    progress: Mutex<Progress>,
    progressed: Notify,
    /// Cloned by whoever waits for progress.
    waiters: Arc<()>,
    refreshes_wanted: AtomicU64,
    refresh: Notify,
    /// See [`Cache::gather`].
    gathers: AtomicBool,
    /// Several services read it, and one of them may be in a hurry.
    is_shared: AtomicBool,
    awaited: Notify,
    stop: CancellationToken,
}

impl<T> Shared<T> {
    /// Stores all the entries at once, and only then tells subscribers.
    fn commit(&self, entries: impl IntoIterator<Item = (Key, Option<Entry<T>>)>) {
        let subscribers = self.subscribers.lock();
        let changes: Vec<_> = {
            let mut store = self.store.write();
            entries.into_iter().map(|(key, entry)| (store.set(&key, entry), key)).collect()
        };
        for ((old, new), key) in &changes {
            let change = Change { key, old: old.as_ref(), new: new.as_ref() };
            subscribers.iter().for_each(|subscriber| subscriber(&change));
        }
    }

    fn advance(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock());
        self.progressed.notify_waiters();
    }

    async fn refresh_wanted(&self) {
        while self.progress.lock().refreshes_served
            >= Some(self.refreshes_wanted.load(Ordering::SeqCst))
        {
            self.refresh.notified().await;
        }
    }
}

/// A handle to a cache. The watch ends with the last handle.
pub struct Cache<T> {
    shared: Arc<Shared<T>>,
    _running: Arc<DropGuard>,
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), _running: self._running.clone() }
    }
}

/// The usual trim: managed fields are most of an object's size.
pub fn drop_managed_fields<T: Object>(object: &mut T) {
    object.meta_mut().managed_fields = None;
}

impl<T: Object> Cache<T> {
    /// Starts watching. `trim` drops what the service never reads from each object. Of managed
    /// fields, it is shown only the applies.
    pub fn start(client: &Client, collection: Collection, trim: fn(&mut T)) -> Self {
        Self::start_reading(client, collection, Reader::trimming(trim))
    }

    pub(crate) fn start_reading(
        client: &Client,
        collection: Collection,
        reader: Reader<T>,
    ) -> Self {
        let cache = Self::empty(client, collection, reader);
        let shared = cache.shared.clone();
        tokio::spawn(shared.stop.clone().run_until_cancelled_owned(reflector::run(shared)));
        cache
    }

    /// Has the cache stop if its first list finds that the server does not serve the collection.
    pub(crate) fn stop_if_unserved(&self) {
        self.shared.is_tentative.store(true, Ordering::Relaxed);
    }

    /// A cache that stays empty and that nothing waits for, to write to a kind that is not read.
    pub(crate) fn unwatched(client: &Client, collection: Collection) -> Self {
        let cache = Self::empty(client, collection, Reader::trimming(|_| {}));
        cache.stop();
        cache
    }

    fn empty(client: &Client, collection: Collection, reader: Reader<T>) -> Self {
        let stop = CancellationToken::new();
        let shared = Arc::new(Shared {
            client: client.clone(),
            collection,
            reader,
            is_tentative: AtomicBool::new(false),
            store: RwLock::new(Store::new()),
            subscribers: Mutex::default(),
            progress: Mutex::default(),
            progressed: Notify::new(),
            waiters: Arc::default(),
            refreshes_wanted: AtomicU64::new(0),
            refresh: Notify::new(),
            gathers: AtomicBool::new(false),
            is_shared: AtomicBool::new(false),
            awaited: Notify::new(),
            stop: stop.clone(),
        });
        Self { shared, _running: Arc::new(stop.drop_guard()) }
    }

    /// Once the cache is large, lets changes pile up for a moment unless someone waits for them.
    /// Events that are decoded together cost less than those that each wake the process.
    pub fn gather(&self) {
        self.gather_if(true);
    }

    pub fn gather_if(&self, can_wait: bool) {
        let is_alone = !self.shared.is_shared.load(Ordering::Relaxed);
        self.shared.gathers.store(can_wait && is_alone, Ordering::Relaxed);
    }

    pub(crate) fn mark_shared(&self) {
        self.shared.is_shared.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    /// The cached object. One that cannot be decoded is an error, so that it never looks deleted.
    pub fn get(&self, key: &Key) -> Result<Option<Arc<T>>> {
        let store = self.shared.store.read();
        match store.unreadable.get(key) {
            Some(broken) => Err(Error::Undecodable {
                object: self.collection().describe(key),
                cause: broken.cause.clone(),
            }),
            None => Ok(store.get(key).cloned()),
        }
    }

    /// Every readable object, in key order.
    pub fn all(&self) -> Vec<Arc<T>> {
        self.shared.store.read().sorted().map(|(_, object)| object.clone()).collect()
    }

    pub fn keys(&self) -> Vec<Key> {
        self.shared.store.read().sorted().map(|(key, _)| key.clone()).collect()
    }

    /// The readable objects with this index value, in key order.
    pub fn select(&self, index: &Index<T>, value: &str) -> Vec<Arc<T>> {
        self.indexed(index).select(index, value).map(|(_, object)| object.clone()).collect()
    }

    pub fn select_keys(&self, index: &Index<T>, value: &str) -> Vec<Key> {
        self.indexed(index).select(index, value).map(|(key, _)| key.clone()).collect()
    }

    /// The objects that [`all`](Self::all) and [`select`](Self::select) leave out. Whoever counts
    /// objects must count these too.
    pub fn unreadable(&self) -> Vec<Arc<Unreadable>> {
        self.shared.store.read().unreadable.values().cloned().collect()
    }

    fn indexed(&self, index: &Index<T>) -> RwLockReadGuard<'_, Store<T>> {
        let store = self.shared.store.read();
        if store.has_index(index) {
            return store;
        }
        drop(store);
        let mut store = self.shared.store.write();
        store.add_index(index);
        RwLockWriteGuard::downgrade(store)
    }

    /// Calls `subscriber` for each present object and then, in order, after each change. It runs
    /// on the watch's task: it may read caches, but must not block. What a sieve drops is no change.
    pub fn subscribe(&self, subscriber: impl Fn(&Change<T>) + Send + 'static) {
        let mut subscribers = self.shared.subscribers.lock();
        let present: Vec<_> =
            self.shared.store.read().sorted().map(|(key, it)| (key.clone(), it.clone())).collect();
        for (key, object) in &present {
            subscriber(&Change { key, old: None, new: Some(object) });
        }
        subscribers.push(Box::new(subscriber));
    }

    pub fn client(&self) -> &Client {
        &self.shared.client
    }

    pub fn collection(&self) -> &Collection {
        &self.shared.collection
    }

    pub fn is_synced(&self) -> bool {
        self.shared.progress.lock().refreshes_served.is_some()
    }

    /// Why the last list or watch failed, until one works again.
    pub fn failure(&self) -> Option<String> {
        self.shared.progress.lock().failure.clone()
    }

    /// Waits for the first complete list.
    pub async fn synced(&self) {
        self.until(|| self.is_synced()).await;
    }

    /// Waits until a list or watch fails.
    pub async fn failed(&self) -> String {
        self.until(|| self.failure().is_some()).await;
        self.failure().unwrap_or_default()
    }

    /// Waits until the cache shows everything that the server stored before this call.
    pub async fn refresh(&self) {
        let ticket = self.shared.refreshes_wanted.fetch_add(1, Ordering::SeqCst) + 1;
        self.shared.refresh.notify_one();
        self.until(|| self.shared.progress.lock().refreshes_served >= Some(ticket)).await;
    }

    /// Ends the watch although handles remain, and with it every wait on this cache.
    pub(crate) fn stop(&self) {
        self.shared.stop.cancel();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.shared.stop.is_cancelled()
    }

    /// A resource version at or after its last change. Bookmarks do not count, since another
    /// process's cache may get none for a while.
    pub(crate) fn changed_at(&self) -> u64 {
        self.shared.progress.lock().changed_at
    }

    pub(crate) fn has_seen(&self, version: u64) -> bool {
        self.shared.progress.lock().version >= version
    }

    /// Tests the cached metadata of an object, readable or not.
    pub(crate) fn metadata_is(&self, key: &Key, test: impl FnOnce(&ObjectMeta) -> bool) -> bool {
        self.shared.store.read().metadata(key).is_some_and(test)
    }

    pub(crate) async fn until(&self, holds: impl Fn() -> bool) {
        let _waiting = self.shared.waiters.clone();
        let wait = async {
            loop {
                // Made first, so that progress just after the test is not missed.
                let progressed = self.shared.progressed.notified();
                if holds() {
                    return;
                }
                self.shared.awaited.notify_one();
                progressed.await;
            }
        };
        self.shared.stop.run_until_cancelled(wait).await;
    }
}
