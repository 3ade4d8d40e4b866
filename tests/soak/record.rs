//! The complete history of the run, fed to the checker.
//!
//! It is read from etcd. The audit log lacks a write whose API server died before answering, and a
//! watch cannot be resumed across a restart. etcd numbers its changes, so a gap would show.

use std::time::{Duration, Instant};

use tokio::sync::{Mutex, MutexGuard};

use crate::checker::Checker;
use crate::etcd::Etcd;
use crate::harness::{Namespace, PATIENCE, Stack};

pub struct Record<'a> {
    pub etcd: Etcd,
    ns: &'a Namespace,
    checker: Mutex<Checker>,
}

impl<'a> Record<'a> {
    pub fn open(stack: &Stack, ns: &'a Namespace, checker: Checker) -> Self {
        Self { etcd: Etcd::of(stack), ns, checker: Mutex::new(checker) }
    }

    /// The present state. Fails the test if any change on the way to it broke a promise.
    pub async fn world(&self) -> MutexGuard<'_, Checker> {
        let mut checker = self.checker.lock().await;
        let read = async || {
            self.etcd.changes_after(checker.revision).await.map_err(|status| status.to_string())
        };
        for change in self.ns.wait("etcd's history", read).await {
            let (key, revision) = (&change.entry.key, change.entry.revision);
            assert!(revision - checker.revision <= 1, "the record has a gap before {revision}");
            if let Err(promise) = checker.take(&change) {
                self.ns.fail(&format!("at revision {revision}, {key}: {promise}"));
            }
        }
        checker
    }

    pub async fn wait(&self, what: &str, check: impl Fn(&Checker) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let world = self.world().await;
            if check(&world) {
                return;
            }
            if Instant::now() > deadline {
                self.ns.fail(&format!("timed out waiting for {what}\n{}", world.unsettled()));
            }
            drop(world);
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    }

    /// Waits until the work has moved on from the last fault, and returns whether any is left.
    pub async fn wait_for_progress(&self, is_done: impl Fn(&Checker) -> bool) -> bool {
        let before = self.world().await;
        // In proportion, so that a large fleet does not crawl from one outage to the next.
        let goal = before.joins + 2 * before.limit;
        drop(before);
        self.wait("progress", |world| world.joins >= goal || is_done(world)).await;
        !is_done(&*self.world().await)
    }
}
