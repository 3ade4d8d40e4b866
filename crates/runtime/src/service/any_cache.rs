//! A cache of any kind, as start-up, the probes and a handover see it.

use crate::Cache;
use drover_domain::Object;
use futures::{FutureExt, future::BoxFuture};

pub(super) trait AnyCache: Send + Sync {
    /// The same in every process that watches the same objects.
    fn name(&self) -> String;
    fn synced(&self) -> BoxFuture<'_, ()>;
    fn refresh(&self) -> BoxFuture<'_, ()>;
    fn reach(&self, version: u64) -> BoxFuture<'_, ()>;
    fn changed_at(&self) -> u64;
    fn failure(&self) -> Option<String>;
}

impl<T: Object> AnyCache for Cache<T> {
    fn name(&self) -> String {
        self.collection().url("")
    }

    fn synced(&self) -> BoxFuture<'_, ()> {
        Cache::synced(self).boxed()
    }

    fn refresh(&self) -> BoxFuture<'_, ()> {
        Cache::refresh(self).boxed()
    }

    fn reach(&self, version: u64) -> BoxFuture<'_, ()> {
        self.until(move || self.has_seen(version)).boxed()
    }

    fn changed_at(&self) -> u64 {
        Cache::changed_at(self)
    }

    fn failure(&self) -> Option<String> {
        Cache::failure(self)
    }
}
