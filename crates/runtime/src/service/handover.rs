//! What a leader leaves on its lease, so that its successor need not list the fleet again.
//!
//! A successor must see all its predecessor's writes, or it would repeat them. The note says how far
//! the predecessor's caches had come once they showed those writes. Without one, caches are listed.

use super::Service;
use drover_domain::MetaExt;
use futures::future::join_all;
use k8s_openapi::api::coordination::v1::Lease;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::Duration};
use tokio::time::timeout;

const ANNOTATION: &str = "drover.dev/handover";
/// How long a watch may lag, on either side, before a list is the better way.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Note {
    /// The lease's transitions. A leader that writes no notes would carry an older one along.
    term: i32,
    /// Resource versions, by cache.
    versions: BTreeMap<String, u64>,
}

impl Note {
    pub fn write(versions: BTreeMap<String, u64>, lease: &mut Lease) {
        let note = serde_json::json!(Self { term: term(lease), versions });
        lease
            .metadata
            .annotations
            .get_or_insert_default()
            .insert(ANNOTATION.into(), note.to_string());
    }

    /// Empty unless the lease's last holder has released it with a note.
    pub fn read(lease: &Lease) -> Self {
        let holder = lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref());
        let note =
            lease.metadata.annotation(ANNOTATION).and_then(|it| serde_json::from_str(it).ok());
        let is_current = |note: &Self| note.term == term(lease) && holder.is_none_or(str::is_empty);
        note.filter(is_current).unwrap_or_default()
    }
}

fn term(lease: &Lease) -> i32 {
    lease.spec.as_ref().and_then(|spec| spec.lease_transitions).unwrap_or(0)
}

/// How far the caches have come, or nothing if they may lack a write. Call it once no pass runs.
pub(super) async fn progress(service: &Service) -> BTreeMap<String, u64> {
    service.0.unsettled.close();
    if timeout(PATIENCE, service.0.unsettled.wait()).await.is_err() {
        return BTreeMap::new();
    }
    let mut versions = BTreeMap::new();
    for cache in service.caches() {
        let version = versions.entry(cache.name()).or_default();
        *version = cache.changed_at().max(*version);
    }
    versions
}

/// Waits until the caches show the writes of the predecessors that have left these notes.
pub(super) async fn catch_up(service: &Service, notes: &[Note]) {
    let caches = service.caches();
    let waits = caches.iter().map(|cache| async move {
        match version_to_reach(notes, &cache.name()) {
            Some(version) if timeout(PATIENCE, cache.reach(version)).await.is_ok() => {}
            _ => cache.refresh().await,
        }
    });
    join_all(waits.collect::<Vec<_>>()).await;
}

/// `None` if some predecessor has not said.
fn version_to_reach(notes: &[Note], cache: &str) -> Option<u64> {
    notes.iter().try_fold(0, |newest: u64, note| Some(newest.max(*note.versions.get(cache)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn released(version: u64) -> Lease {
        let mut lease = Lease { spec: Some(Default::default()), ..Lease::default() };
        Note::write([("machines".into(), version)].into(), &mut lease);
        lease
    }

    fn wanted(leases: &[Lease], cache: &str) -> Option<u64> {
        version_to_reach(&leases.iter().map(Note::read).collect::<Vec<_>>(), cache)
    }

    #[test]
    fn every_predecessor_must_have_spoken_for_the_cache() {
        assert_eq!(wanted(&[released(7), released(5)], "machines"), Some(7));
        assert_eq!(wanted(&[released(7)], "clusters"), None);
        assert_eq!(wanted(&[released(7), Lease::default()], "machines"), None);
        assert_eq!(wanted(&[], "machines"), Some(0));
    }

    #[test]
    fn a_note_that_a_later_leader_has_left_in_place_does_not_count() {
        let (mut held, mut released_again) = (released(7), released(7));
        held.spec.as_mut().unwrap().holder_identity = Some("crashed".into());
        released_again.spec.as_mut().unwrap().lease_transitions = Some(1);
        assert_eq!(wanted(&[held], "machines"), None);
        assert_eq!(wanted(&[released_again], "machines"), None);
    }
}
