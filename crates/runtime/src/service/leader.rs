//! Leader election on a Lease, by compare-and-swap and the local monotonic clock.

use super::{Service, fence::Latch, handover::Note};
use crate::{
    Client, Collection, Result,
    client::{Request, decode},
    host,
};
use drover_domain::Key;
use http::Method;
use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use std::{collections::BTreeMap, time::Duration};
use tokio::time::{Instant, sleep, timeout_at};

pub(super) struct Election {
    client: Client,
    pub key: Key,
    identity: String,
    pub latch: Latch,
    lease_duration: Duration,
    pub renew_deadline: Duration,
    retry_period: Duration,
    /// The lease as last read, and when it was first seen so. Other hosts' clocks are not trusted.
    observed: Option<(Lease, Instant)>,
    /// From the lease as it was last seen before it became ours.
    note: Note,
}

impl Election {
    /// From here on the service's writes need this lease.
    pub(super) fn new(service: &Service, key: Key, identity: &str) -> Self {
        let args = service.args();
        Self {
            client: service.client().unrestricted(),
            key,
            identity: identity.to_owned(),
            latch: service.fence().add_closed_latch(),
            lease_duration: args.leader_elect_lease_duration,
            renew_deadline: args.leader_elect_renew_deadline,
            retry_period: args.leader_elect_retry_period,
            observed: None,
            note: Note::default(),
        }
    }

    /// `None` if no other process has ever held the lease.
    pub(super) fn inheritance(&self) -> Option<Note> {
        (self.transitions() > 0).then(|| self.note.clone())
    }

    /// Renews the lease, and returns when it is lost.
    pub(super) async fn keep(&mut self) {
        loop {
            sleep(self.retry_period).await;
            if Instant::now() >= self.latch.deadline() {
                return;
            }
            match timeout_at(self.latch.deadline(), self.try_hold()).await {
                Ok(Ok(true)) => {}
                Ok(Err(error)) => {
                    tracing::warn!(error = error.to_string(), "cannot renew the lease")
                }
                Ok(Ok(false)) | Err(_) => return self.latch.close(),
            }
        }
    }

    /// Hands the lease back, so that a standby need not wait for it to expire.
    pub(super) async fn release(&mut self, progress: BTreeMap<String, u64>) -> Result<()> {
        self.latch.close();
        self.read().await?;
        if self.holder() == self.identity {
            if let Some((lease, _)) = &mut self.observed {
                Note::write(progress, lease);
            }
            let spec = self.spec().cloned().unwrap_or_default();
            self.write(LeaseSpec {
                holder_identity: None,
                lease_duration_seconds: Some(1),
                ..spec
            })
            .await?;
        }
        Ok(())
    }

    pub(super) async fn try_hold(&mut self) -> Result<bool> {
        self.read().await?;
        self.claim_as_read().await
    }

    /// As it was last read.
    pub(super) fn is_claimable(&self) -> bool {
        self.claimed().is_some()
    }

    fn claimed(&self) -> Option<LeaseSpec> {
        let unchanged_for = self.observed.as_ref().map(|(_, since)| since.elapsed());
        claim(
            self.spec(),
            unchanged_for.unwrap_or_default(),
            &self.identity,
            self.lease_duration,
            host::now(),
        )
    }

    pub(super) async fn claim_as_read(&mut self) -> Result<bool> {
        let started = Instant::now();
        let Some(spec) = self.claimed() else { return Ok(false) };
        if let Some((lease, _)) = self.observed.as_ref().filter(|_| self.holder() != self.identity)
        {
            self.note = Note::read(lease);
        }
        self.write(spec).await?;
        self.latch.open_until(started + self.renew_deadline);
        Ok(true)
    }

    pub(super) async fn read(&mut self) -> Result<()> {
        match self.client.get::<Lease>(&Collection::of::<Lease>(), &self.key).await? {
            Some(lease) => {
                let unchanged = self.observed.take().filter(|(seen, _)| seen.spec == lease.spec);
                self.observed =
                    Some((lease, unchanged.map_or_else(Instant::now, |(_, since)| since)));
            }
            // The holder of a deleted lease carries on until its deadline, so it is still waited out.
            None => {
                if let Some((seen, _)) = &mut self.observed {
                    seen.metadata = Default::default();
                }
            }
        }
        Ok(())
    }

    async fn write(&mut self, spec: LeaseSpec) -> Result<()> {
        let leases = Collection::of::<Lease>();
        let mut metadata =
            self.observed.as_ref().map(|(lease, _)| lease.metadata.clone()).unwrap_or_default();
        metadata.name = Some(self.key.name().to_owned());
        let (method, path) = match metadata.resource_version {
            Some(_) => (Method::PUT, leases.path_of(&self.key)),
            None => (Method::POST, leases.path_in(self.key.namespace())),
        };
        let name = leases.describe(&self.key);
        let lease = Lease { metadata, spec: Some(spec) };
        let body = self
            .client
            .send(Request::write(format!("write {name}"), method, &path, &lease))
            .await?;
        self.observed = Some((decode(&body, || name)?, Instant::now()));
        Ok(())
    }

    fn spec(&self) -> Option<&LeaseSpec> {
        self.observed.as_ref()?.0.spec.as_ref()
    }

    pub(super) fn transitions(&self) -> i32 {
        self.spec().and_then(|spec| spec.lease_transitions).unwrap_or(0)
    }

    pub(super) fn holder(&self) -> &str {
        self.spec().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
    }
}

/// The lease to write in order to hold it, or `None` while it is someone else's.
fn claim(
    current: Option<&LeaseSpec>,
    unchanged_for: Duration,
    identity: &str,
    duration: Duration,
    now: Timestamp,
) -> Option<LeaseSpec> {
    let mut spec = current.cloned().unwrap_or_default();
    let holder = spec.holder_identity.as_deref().unwrap_or_default();
    if holder != identity {
        let promised = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        if !holder.is_empty() && unchanged_for < promised.map_or(duration, Duration::from_secs) {
            return None;
        }
        spec.holder_identity = Some(identity.to_owned());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions =
            Some(current.map_or(0, |_| spec.lease_transitions.unwrap_or(0).saturating_add(1)));
    }
    spec.renew_time = Some(MicroTime(now));
    spec.lease_duration_seconds = Some(duration.as_secs_f64().ceil() as i32);
    Some(spec)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim_as(
        identity: &str,
        current: Option<&LeaseSpec>,
        unchanged_seconds: u64,
    ) -> Option<LeaseSpec> {
        claim(
            current,
            Duration::from_secs(unchanged_seconds),
            identity,
            Duration::from_secs(15),
            Timestamp::now(),
        )
    }

    #[test]
    fn a_held_lease_is_taken_only_after_it_stayed_unchanged_for_its_duration() {
        let mut held = claim_as("first", None, 0).unwrap();
        // The holder's clock is far behind ours, which must not matter.
        held.renew_time = Some(MicroTime(Timestamp::UNIX_EPOCH));
        assert_eq!(claim_as("second", Some(&held), 14), None);
        let taken = claim_as("second", Some(&held), 15).unwrap();
        assert_eq!(
            (taken.holder_identity.as_deref(), taken.lease_transitions),
            (Some("second"), Some(1))
        );
    }

    #[test]
    fn the_holder_renews_and_anyone_takes_a_released_lease() {
        let held = claim_as("first", None, 0).unwrap();
        assert_eq!(claim_as("first", Some(&held), 0).unwrap().lease_transitions, Some(0));
        assert!(
            claim_as("second", Some(&LeaseSpec { holder_identity: None, ..held }), 0).is_some()
        );
    }
}
