//! Runs a reconciler over the objects of one cache.

use crate::{
    Cache, Error, Service, Writes,
    controller::{Outcome, Queue, Reconciler},
    host::{self, on_own_thread},
    rehearsal,
};
use drover_domain::Key;
use futures::FutureExt;
use jiff::Timestamp;
use kube::Resource;
use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub(crate) struct Runner<R: Reconciler> {
    pub service: Service,
    pub queue: Queue,
    pub subjects: Subjects<R::Object>,
    pub reconciler: R,
}

pub(crate) enum Subjects<T> {
    Each(Cache<T>),
    /// A stand-in, for a controller whose one pass covers everything.
    Whole(Arc<T>),
}

impl<R: Reconciler> Runner<R> {
    /// Starts passes until shutdown, then waits for those under way.
    pub(crate) async fn run(self) {
        let this = Arc::new(self);
        let workers = Arc::new(Semaphore::new(this.queue.concurrency()));
        let passes = TaskTracker::new();
        let intake = async {
            while let Ok(worker) = workers.clone().acquire_owned().await {
                let key = this.queue.next().await;
                // A pass that cannot write would fail, and its back-off would outlast the outage.
                this.service.fence().opened().await;
                let this = this.clone();
                let under_way = passes.token();
                let unsettled = this.service.0.unsettled.token();
                tokio::spawn(async move {
                    let writes = Arc::new(Writes::on_worker(worker));
                    let pass = {
                        let this = this.clone();
                        let key = key.clone();
                        let writes = writes.clone();
                        async move { this.pass(&key, &writes).await }
                    };
                    let outcome =
                        if R::MAY_BE_SLOW { on_own_thread(pass).await } else { pass.await };
                    // A lagging cache holds up this object only.
                    writes.release_worker();
                    drop(under_way);
                    writes.settle().await;
                    drop(unsettled);
                    this.queue.finish(key, outcome);
                });
            }
        };
        this.service.shutdown().run_until_cancelled(intake).await;
        passes.close();
        passes.wait().await;
    }

    async fn pass(&self, key: &Key, writes: &Writes) -> Outcome {
        let found = match &self.subjects {
            Subjects::Each(cache) => {
                cache.get(key).map(|found| found.filter(|it| self.service.is_ours(it.meta())))
            }
            Subjects::Whole(stand_in) => Ok(Some(stand_in.clone())),
        };
        let object = match found {
            Ok(Some(object)) => object,
            Ok(None) => {
                self.reconciler.forget(key);
                return Outcome::Gone;
            }
            // The cache has logged why, and wakes the object when it changes.
            Err(_) => return Outcome::Gone,
        };
        if self.service.args().rehearse {
            rehearsal::record(
                self.queue.name(),
                key,
                self.reconciler.reconcile(object, &Writes::default()),
            )
            .await;
            return Outcome::Gone;
        }
        let controller = self.queue.name();
        let started = Instant::now();
        let span = tracing::info_span!("reconcile", controller, object = %key);
        let pass = AssertUnwindSafe(self.reconciler.reconcile(object, writes)).catch_unwind();
        let result = pass
            .instrument(span.clone())
            .await
            .unwrap_or_else(|_| Err(anyhow::anyhow!("the pass panicked")));
        let (label, outcome) = match result {
            Ok(wake) => match wake.deadline() {
                Some(deadline) => ("requeue_after", Outcome::Done(instant_of(deadline))),
                None => ("success", Outcome::Done(None)),
            },
            Err(error) if error.downcast_ref().is_some_and(Error::is_stale) => {
                tracing::debug!(parent: &span, error = format!("{error:#}"), "planning again on a newer view");
                ("requeue", Outcome::Failed)
            }
            Err(error) => {
                tracing::warn!(parent: &span, error = format!("{error:#}"), "pass failed");
                ("error", Outcome::Failed)
            }
        };
        self.service.metrics().record_pass(controller, label, started.elapsed());
        outcome
    }
}

fn instant_of(deadline: Timestamp) -> Option<Instant> {
    let remaining = Duration::try_from(deadline.duration_since(host::now())).unwrap_or_default();
    Instant::now().checked_add(remaining)
}
