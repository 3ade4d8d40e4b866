//! Keeps Drover and Cluster API's manager from acting together.
//!
//! Every Drover controller renews the manager's own lease under one shared identity. None ever
//! releases it, since the others may still be at work.

use super::{Service, leader::Election};
use crate::{Error, Key, Result};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout},
};

const LEASE: &str = "controller-leader-election-capi";
const IDENTITY: &str = "drover";
/// Drover's services race each other to renew, and the loser just tries again.
const ATTEMPTS: usize = 4;

pub(super) struct Exclusion(Election);

impl Exclusion {
    pub(super) fn new(service: &Service) -> Self {
        Self(Election::new(
            service,
            Key::new(&service.args().capi_lease_namespace, LEASE),
            IDENTITY,
        ))
    }

    /// Takes the lease, tells `held` whether another manager ever had it, and keeps it. An
    /// outage only stops the writes; finding that another manager has been at work is an error.
    pub(super) async fn run(mut self, held: oneshot::Sender<bool>) -> anyhow::Result<()> {
        let mut awaited = None;
        while self.renew().await != Some(true) {
            let holder = self.0.holder().to_owned();
            if !holder.is_empty()
                && holder != IDENTITY
                && awaited.replace(holder.clone()) != Some(holder.clone())
            {
                tracing::warn!(lease = %self.0.key, holder, "waiting: Cluster API's manager is running; stop it to let Drover act");
            }
            sleep(self.0.retry_period).await;
        }
        let transitions = self.0.transitions();
        held.send(transitions > 0).ok();
        loop {
            sleep(self.0.retry_period).await;
            if self.renew().await == Some(false) || self.0.transitions() > transitions {
                self.0.latch.close();
                anyhow::bail!("Cluster API's manager took the lease {}", self.0.key);
            }
        }
    }

    /// Whether the lease is ours, or `None` if the server could not say.
    async fn renew(&mut self) -> Option<bool> {
        let result = timeout(self.0.renew_deadline, self.try_hold()).await.ok()?;
        result
            .inspect_err(|error| {
                tracing::warn!(error = error.to_string(), "cannot hold Cluster API's lease")
            })
            .ok()
    }

    async fn try_hold(&mut self) -> Result<bool> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let started = Instant::now();
            match self.0.try_hold().await {
                // No manager can hold a lease there either.
                Err(error) if lacks_namespace(&error) => {
                    self.0.latch.open_until(started + self.0.renew_deadline);
                    return Ok(true);
                }
                Err(error) if error.code() == Some(409) && attempts.next().is_some() => {}
                result => return result,
            }
        }
    }
}

fn lacks_namespace(error: &Error) -> bool {
    let Some(details) = error.status().and_then(|status| status.details.as_ref()) else {
        return false;
    };
    (error.is_not_found() && details.kind == "namespaces")
        || details.causes.iter().any(|cause| cause.reason == "NamespaceTerminating")
}
