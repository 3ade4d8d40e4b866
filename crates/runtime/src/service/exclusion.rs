//! Keeps Drover and Cluster API's manager from acting together.
//!
//! Every Drover controller renews the manager's own lease under one shared identity. None ever
//! releases it, since the others may still be at work.

use super::{Service, leader::Election};
use crate::{Client, Collection, Error, Key, Result};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::PartialObjectMeta;
use serde::de::IgnoredAny;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout},
};

const LEASE: &str = "controller-leader-election-capi";
const IDENTITY: &str = "drover";
/// Drover's services race each other to renew, and the loser just tries again.
const ATTEMPTS: usize = 4;

pub(super) struct Exclusion {
    election: Election,
    client: Client,
}

impl Exclusion {
    pub(super) fn new(service: &Service) -> Self {
        let lease = Key::new(&service.args().capi_lease_namespace, LEASE);
        Self {
            election: Election::new(service, lease, IDENTITY),
            client: service.client().unrestricted(),
        }
    }

    /// Takes the lease, tells `held` whether another manager ever had it, and keeps it. An
    /// outage only stops the writes; finding that another manager has been at work is an error.
    pub(super) async fn run(mut self, held: oneshot::Sender<bool>) -> anyhow::Result<()> {
        let mut awaited = None;
        while self.renew().await != Some(true) {
            let holder = self.election.holder().to_owned();
            if !holder.is_empty()
                && holder != IDENTITY
                && awaited.replace(holder.clone()) != Some(holder.clone())
            {
                tracing::warn!(lease = %self.election.key, holder, "waiting: Cluster API's manager is running; stop it to let Drover act");
            }
            sleep(self.election.retry_period).await;
        }
        let transitions = self.election.transitions();
        held.send(transitions > 0).ok();
        loop {
            sleep(self.election.retry_period).await;
            if self.renew().await == Some(false) || self.election.transitions() > transitions {
                self.election.latch.close();
                anyhow::bail!("Cluster API's manager took the lease {}", self.election.key);
            }
        }
    }

    /// Whether the lease is ours, or `None` if the server could not say.
    async fn renew(&mut self) -> Option<bool> {
        let result = timeout(self.election.renew_deadline, self.try_hold()).await.ok()?;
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
            if self.election.holder().is_empty() && self.is_namespace_absent().await {
                return Ok(self.act_without_lease(started));
            }
            match self.election.try_hold().await {
                Err(error) if lacks_namespace(&error) => return Ok(self.act_without_lease(started)),
                Err(error) if error.code() == Some(409) && attempts.next().is_some() => {}
                result => return result,
            }
        }
    }

    /// Asked first, so that an idle service sends no writes that are bound to fail.
    async fn is_namespace_absent(&self) -> bool {
        let name = format!("metadata.name={}", self.election.key.namespace());
        let namespaces = Collection::of::<PartialObjectMeta<Namespace>>().fields(name);
        self.client.list::<IgnoredAny>(&namespaces).await.is_ok_and(|found| found.is_empty())
    }

    /// Where there is no namespace, no manager can hold a lease either.
    fn act_without_lease(&self, checked: Instant) -> bool {
        self.election.latch.open_until(checked + self.election.renew_deadline);
        true
    }
}

fn lacks_namespace(error: &Error) -> bool {
    let Some(details) = error.status().and_then(|status| status.details.as_ref()) else {
        return false;
    };
    (error.is_not_found() && details.kind == "namespaces")
        || details.causes.iter().any(|cause| cause.reason == "NamespaceTerminating")
}
