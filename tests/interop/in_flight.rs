//! Measures how many Machines are in flight, from the objects alone and without asking the limiter.
//!
//! A provider may start a Machine from the write that makes the Machine the owner of its DevMachine, until
//! the write that sets its nodeRef. Resource versions are etcd's revisions, so they order the two exactly.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::TryStreamExt;
use kube::api::{DynamicObject, WatchEvent, WatchParams};
use parking_lot::Mutex;

use crate::harness::Namespace;

/// The revision at which something first held for each Machine, by the Machine's UID.
type Revisions = Arc<Mutex<BTreeMap<String, u64>>>;

pub struct InFlight {
    started: Revisions,
    joined: Revisions,
}

impl InFlight {
    /// Call this before any Machine exists.
    pub async fn watch(namespace: &Namespace) -> Self {
        let owner = |server: &DynamicObject| {
            let owners = server.metadata.owner_references.iter().flatten();
            owners.filter(|owner| owner.kind == "Machine").map(|owner| owner.uid.clone()).next()
        };
        let with_node = |machine: &DynamicObject| {
            machine.data["status"].get("nodeRef").and(machine.metadata.uid.clone())
        };
        Self {
            started: record(namespace, "DevMachine", owner).await,
            joined: record(namespace, "Machine", with_node).await,
        }
    }

    /// Waits until exactly this many have started. The watch of Machines ends with a change of
    /// manager, which replaces their CRD; this one does not.
    pub async fn wait_started(&self, namespace: &Namespace, machines: usize) {
        let is_exact = async || match self.started.lock().len() {
            started if started == machines => Ok(()),
            started => Err(format!("{started} have")),
        };
        namespace.wait(&format!("exactly {machines} Machines to have started"), is_exact).await;
    }

    /// The peak, once the watches have seen `machines` Machines start and join.
    pub async fn peak(&self, namespace: &Namespace, machines: usize) -> usize {
        let complete = async || {
            let seen = (self.started.lock().len(), self.joined.lock().len());
            if seen == (machines, machines) {
                Ok(())
            } else {
                Err(format!("(started, joined) is {seen:?}"))
            }
        };
        namespace
            .wait(&format!("exactly {machines} Machines to have started and joined"), complete)
            .await;
        let (started, joined) = (self.started.lock(), self.joined.lock());
        let in_flight_at = |now: &u64| {
            started.iter().filter(|(uid, start)| *start <= now && joined[*uid] > *now).count()
        };
        started.values().map(in_flight_at).max().unwrap()
    }
}

async fn record(
    namespace: &Namespace,
    kind: &str,
    machine: fn(&DynamicObject) -> Option<String>,
) -> Revisions {
    let api = namespace.dynamic(kind).await;
    let mut version =
        api.list(&Default::default()).await.unwrap().metadata.resource_version.unwrap();
    let revisions = Revisions::default();
    let recorded = revisions.clone();
    tokio::spawn(async move {
        while let Ok(events) = api.watch(&WatchParams::default(), &version).await {
            let mut events = std::pin::pin!(events);
            while let Ok(Some(event)) = events.try_next().await {
                match event {
                    WatchEvent::Added(object)
                    | WatchEvent::Modified(object)
                    | WatchEvent::Deleted(object) => {
                        version = object.metadata.resource_version.clone().unwrap();
                        if let Some(uid) = machine(&object) {
                            recorded.lock().entry(uid).or_insert(version.parse().unwrap());
                        }
                    }
                    WatchEvent::Bookmark(bookmark) => version = bookmark.metadata.resource_version,
                    // The record stays incomplete, which fails the test.
                    WatchEvent::Error(_) => return,
                }
            }
        }
    });
    revisions
}
