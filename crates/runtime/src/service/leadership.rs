//! A process's own leases: one, or in the combined mode one for each service.
//!
//! The combined process takes the separate services' leases, so the two modes never act together.

use super::{Service, handover::Note, leader::Election};
use crate::{Client, Result};
use drover_domain::Key;
use futures::future::{select_all, try_join_all};
use std::{collections::BTreeMap, time::Duration};
use tokio::time::sleep;

pub(super) struct Leadership {
    client: Client,
    elections: Vec<Election>,
    renew_deadline: Duration,
    retry_period: Duration,
}

impl Leadership {
    pub fn new(service: &Service) -> Self {
        let args = service.args();
        let client = service.client().kube();
        let namespace =
            args.leader_elect_namespace.as_deref().unwrap_or(client.default_namespace());
        let election =
            |name: &String| Election::new(service, Key::new(namespace, name), service.identity());
        Self {
            client: service.client().clone(),
            elections: service.leases().iter().map(election).collect(),
            renew_deadline: args.leader_elect_renew_deadline,
            retry_period: args.leader_elect_retry_period,
        }
    }

    /// Waits for every lease. Returns a note for each that another process has held.
    pub async fn acquire(&mut self) -> Vec<Note> {
        let mut announced = None;
        loop {
            match self.client.clone().unless_silent(self.renew_deadline, self.try_hold()).await {
                Some(Ok(None)) => {
                    return self.elections.iter().filter_map(Election::inheritance).collect();
                }
                Some(Ok(Some(lacking))) if announced.replace(lacking) != Some(lacking) => {
                    let election = &self.elections[lacking];
                    tracing::info!(lease = %election.key, holder = election.holder(), "standing by");
                }
                Some(Err(error)) => {
                    tracing::warn!(error = error.to_string(), "cannot take the lease")
                }
                _ => {}
            }
            // Often, since this wait is most of the gap after a leader's clean shutdown.
            sleep(self.retry_period / 4).await;
        }
    }

    /// Returns the position of the first lease that is someone else's.
    async fn try_hold(&mut self) -> Result<Option<usize>> {
        // All are read, so that a dead leader's leases are waited out together.
        try_join_all(self.elections.iter_mut().map(Election::read)).await?;
        // Holding only some would keep the services that they belong to idle as well.
        if let Some(position) = self.elections.iter().position(|it| !it.is_claimable()) {
            return Ok(Some(position));
        }
        // They are claimed in order, so that two replicas cannot end up with some each.
        for (position, election) in self.elections.iter_mut().enumerate() {
            if !election.claim_as_read().await? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// Renews the leases, and returns when one is lost.
    pub async fn keep(&mut self) {
        select_all(self.elections.iter_mut().map(|election| Box::pin(election.keep()))).await;
    }

    /// `progress` is that of the caches.
    pub async fn release(&mut self, progress: &BTreeMap<String, u64>) -> Result<()> {
        let releases = self.elections.iter_mut().map(|election| election.release(progress.clone()));
        try_join_all(releases).await.map(drop)
    }
}
