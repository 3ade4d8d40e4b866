//! The lookups that every controller needs: by Cluster, by controlling owner, by Node.

use crate::{Cache, Index};
use drover_api::Machine;
use drover_domain::{InCluster, Key, MetaExt, Object, workload::Node};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use std::sync::Arc;

impl<T: InCluster> Cache<T> {
    const BY_CLUSTER: Index<T> = Index::new(|object| vec![object.cluster_key().to_string()]);

    pub fn in_cluster(&self, cluster: &Key) -> Vec<Arc<T>> {
        self.select(&Self::BY_CLUSTER, &cluster.to_string())
    }

    pub fn keys_in_cluster(&self, cluster: &Key) -> Vec<Key> {
        self.select_keys(&Self::BY_CLUSTER, &cluster.to_string())
    }
}

impl<T: Object> Cache<T> {
    const BY_CONTROLLER: Index<T> = Index::new(|object| {
        object.meta().controller().map(|owner| owner.uid.clone()).into_iter().collect()
    });

    pub fn controlled_by(&self, owner: &ObjectMeta) -> Vec<Arc<T>> {
        self.select(&Self::BY_CONTROLLER, owner.uid())
    }

    pub fn keys_controlled_by(&self, owner: &ObjectMeta) -> Vec<Key> {
        self.select_keys(&Self::BY_CONTROLLER, owner.uid())
    }
}

impl Cache<Machine> {
    const BY_NODE: Index<Machine> = Index::new(|machine| {
        let name = machine.status.node_ref.as_ref().map(|node| node.name.as_str());
        node_values(&machine.cluster_key(), name, machine.spec.provider_id.as_deref())
    });

    /// The Machines that name this Node of `cluster`, or have its provider ID.
    pub fn keys_for_node(&self, cluster: &Key, node: &Node) -> Vec<Key> {
        let values =
            node_values(cluster, node.metadata.name.as_deref(), node.spec.provider_id.as_deref());
        values.iter().flat_map(|value| self.select_keys(&Self::BY_NODE, value)).collect()
    }

    /// The other Machines that could claim this one's Node.
    pub fn rivals_of(&self, machine: &Machine) -> Vec<Key> {
        let values = node_values(&machine.cluster_key(), None, machine.spec.provider_id.as_deref());
        let keys = values.iter().flat_map(|value| self.select_keys(&Self::BY_NODE, value));
        keys.filter(|key| key.name() != machine.metadata.name()).collect()
    }
}

fn node_values(cluster: &Key, name: Option<&str>, provider_id: Option<&str>) -> Vec<String> {
    let by_name = name.map(|name| format!("{cluster}/name/{name}"));
    by_name.into_iter().chain(provider_id.map(|id| format!("{cluster}/id/{id}"))).collect()
}
