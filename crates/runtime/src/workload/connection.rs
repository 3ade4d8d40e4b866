//! A reachable workload cluster, and the live reads that a destructive step needs of it.

use crate::{
    Cache, Client, Collection, Index,
    cache::MetadataOnly,
    client::{Request, decode},
};
use drover_api::{Machine, annotations::CLUSTER_UID};
use drover_domain::{
    InCluster, Key, MetaExt,
    workload::{Binding, Node},
};
use k8s_openapi::api::core::v1::Namespace;
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

const READ_TIMEOUT: Duration = Duration::from_secs(5);
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

/// A reachable cluster, whose Nodes have all been listed. Errors are fit for a condition.
#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    pub nodes: Cache<Node>,
    /// The UID of `kube-system`, which tells one cluster from another, if the server has one.
    pub identity: Option<Arc<str>>,
    /// When and why the connection before this one was lost.
    pub last_loss: Option<Arc<str>>,
}

impl Connection {
    /// For a service that runs in the cluster whose Nodes it judges.
    pub fn own(nodes: Cache<Node>) -> Self {
        Self { client: nodes.client().clone(), nodes, identity: None, last_loss: None }
    }

    /// This very Node as it is now, or `None` if it has gone or has another server's ID.
    pub async fn read_again(&self, node: &Node) -> Result<Option<Arc<Node>>, String> {
        let key = node.metadata.key();
        let read = self.client.get::<Arc<Node>>(self.nodes.collection(), &key);
        let live = timeout(READ_TIMEOUT, read)
            .await
            .map_err(|_| format!("cannot read Node {key} in time"))?;
        let is_same = |live: &Arc<Node>| {
            live.metadata.uid == node.metadata.uid && live.provider_id() == node.provider_id()
        };
        Ok(live.map_err(|error| error.to_string())?.filter(is_same))
    }

    /// Lists the Nodes afresh, and makes sure that it was the right cluster that answered. Only
    /// after this does a Node's absence from the cache mean anything.
    pub async fn list_again(&self) -> Result<(), String> {
        if self.client.is_rehearsal() {
            return Ok(());
        }
        if timeout(LIST_TIMEOUT, self.nodes.refresh()).await.is_err() || self.nodes.is_stopped() {
            return Err("cannot list the Nodes".into());
        }
        match &self.identity {
            Some(expected) => identify(&self.client, Some(expected)).await.map(drop),
            None => Ok(()),
        }
    }
}

/// Reads the cluster's identity, which must be `expected` if there is one.
pub(super) async fn identify(
    client: &Client,
    expected: Option<&str>,
) -> Result<Option<Arc<str>>, String> {
    let path = Collection::of::<Namespace>().path_of(&Key::cluster_scoped("kube-system"));
    let request = Request::get("reach the API server".into(), path).within(READ_TIMEOUT);
    let found = match client.unrestricted().send(request).await {
        // Cluster API's in-memory provider has no such Namespace, and a narrow role may not read it.
        Err(error) if matches!(error.code(), Some(403 | 404)) && expected.is_none() => None,
        answer => {
            let namespace =
                answer.and_then(|body| decode::<MetadataOnly>(&body, || "kube-system".into()));
            Some(namespace.map_err(|error| error.to_string())?.metadata.uid().to_owned())
        }
    };
    match (expected, found.filter(|uid| !uid.is_empty())) {
        (Some(expected), found) if found.as_deref() != Some(expected) => {
            let found = found.unwrap_or_default();
            Err(format!(
                "its kubeconfig leads to another cluster than before, whose kube-system has the UID \
                 {found:?} and not {expected:?}; if that is the right one, put its UID in the \
                 Cluster's annotation {CLUSTER_UID}"
            ))
        }
        (_, found) => Ok(found.map(Into::into)),
    }
}

pub const NODES_BY_PROVIDER_ID: Index<Node> =
    Index::new(|node| node.spec.provider_id.iter().cloned().collect());

impl Connection {
    /// The Machine's Node, as far as the caches show.
    pub fn bind(&self, machines: &Cache<Machine>, machine: &Machine) -> Binding {
        let id = machine.spec.provider_id.as_deref();
        let name = machine.status.node_ref.as_ref().map(|node| node.name.as_str());
        let mut candidates =
            id.map_or(Vec::new(), |id| self.nodes.select(&NODES_BY_PROVIDER_ID, id));
        match name.map(|name| self.nodes.get(&Key::cluster_scoped(name))) {
            Some(Err(unreadable)) => return Binding::Unreadable(unreadable.to_string()),
            Some(Ok(Some(node))) if node.provider_id() != id || id.is_none() => {
                candidates.push(node)
            }
            _ => {}
        }
        if candidates.is_empty()
            && id.is_some()
            && name.is_none()
            && let Some(node) = self.nodes.unreadable().first()
        {
            return Binding::Unreadable(format!("Node {} cannot be decoded", node.metadata.name()));
        }
        Binding::among(machine, candidates, |node| {
            let keys = machines.keys_for_node(&machine.cluster_key(), node);
            keys.iter().filter_map(|key| machines.get(key).ok()?).collect()
        })
    }
}
