//! The API servers in which simulated Nodes and their Pods live.

use crate::pod::Pod;
use drover_domain::{Key, MetaExt, workload::Node};
use drover_runtime::{
    Cache, Client, Collection, Index, Queue, Service, cache::drop_managed_fields,
};
use parking_lot::{Mutex, RwLock};
use std::{collections::HashMap, sync::Arc};

pub const NODES_BY_CLUSTER: Index<Node> =
    Index::new(|node| cluster_of(&node.metadata).iter().map(Key::to_string).collect());

pub fn cluster_of(node: &kube::core::ObjectMeta) -> Option<Key> {
    Some(Key::new(node.label(NAMESPACE_LABEL)?, node.label(CLUSTER_LABEL)?))
}

#[derive(Clone)]
pub struct Site {
    pub nodes: Cache<Node>,
    pub pods: Cache<Pod>,
}

pub const NAMESPACE_LABEL: &str = "sim.drover.dev/namespace";
pub const CLUSTER_LABEL: &str = "sim.drover.dev/cluster";
/// `Kind/name` of the object that runs the Node.
pub const OWNER_ANNOTATION: &str = "sim.drover.dev/owner";

/// The queue for each kind that runs Nodes.
type Kubelets = Arc<RwLock<HashMap<String, Queue>>>;

#[derive(Clone)]
pub struct Sites {
    /// The management cluster's API server.
    pub local: Site,
    /// By SimCluster, with the kubeconfig that each was opened with.
    remote: Arc<Mutex<HashMap<Key, Remote>>>,
    kubelets: Kubelets,
}

struct Remote {
    kubeconfig: Vec<u8>,
    site: Site,
}

fn simulated_nodes() -> Collection {
    Collection::of::<Node>().labels(CLUSTER_LABEL)
}

fn bound_pods() -> Collection {
    Collection::of::<Pod>().fields("spec.nodeName!=")
}

impl Sites {
    pub fn watch(service: &Service) -> Self {
        let local = Site {
            nodes: service.watch_collection(simulated_nodes(), drop_managed_fields),
            pods: service.watch_collection(bound_pods(), drop_managed_fields),
        };
        let sites = Self { local, remote: Arc::default(), kubelets: Arc::default() };
        sites.wake_kubelets(&sites.local);
        sites
    }

    /// Wakes objects of this kind when their Nodes come or go, or the Pods on them change.
    pub fn add_kubelet(&self, kind: &str, queue: &Queue) {
        self.kubelets.write().insert(kind.to_owned(), queue.clone());
    }

    fn wake_kubelets(&self, site: &Site) {
        let kubelets = self.kubelets.clone();
        site.nodes.subscribe(move |change| {
            if change.affects(Node::is_unreachable) {
                change.sides().for_each(|node| wake_owner(&kubelets, node));
            }
        });
        let kubelets = self.kubelets.clone();
        let nodes = site.nodes.clone();
        site.pods.subscribe(move |change| {
            let key = change.new.map(|pod| Key::cluster_scoped(&pod.spec.node_name));
            if let Some(Ok(Some(node))) = key.map(|key| nodes.get(&key)) {
                wake_owner(&kubelets, &node);
            }
        });
    }

    /// Watches a second API server for this SimCluster, unless it does so with this kubeconfig already.
    pub fn connect(
        &self,
        owner: &Key,
        kubeconfig: &[u8],
        config: kube::Config,
    ) -> drover_runtime::Result<()> {
        let mut remote = self.remote.lock();
        if remote.get(owner).is_none_or(|open| open.kubeconfig != kubeconfig) {
            let client = Client::new(config)?;
            let site = Site {
                nodes: Cache::start(&client, simulated_nodes(), drop_managed_fields),
                pods: Cache::start(&client, bound_pods(), drop_managed_fields),
            };
            self.wake_kubelets(&site);
            remote.insert(owner.clone(), Remote { kubeconfig: kubeconfig.to_owned(), site });
        }
        Ok(())
    }

    pub fn disconnect(&self, owner: &Key) {
        self.remote.lock().remove(owner);
    }

    /// The SimCluster's second API server, once its Nodes have been listed.
    pub fn remote(&self, owner: &Key) -> Option<Site> {
        let site = self.remote.lock().get(owner)?.site.clone();
        site.nodes.is_synced().then_some(site)
    }
}

fn wake_owner(kubelets: &Kubelets, node: &Node) {
    let owner = node.metadata.annotation(OWNER_ANNOTATION).and_then(|text| text.split_once('/'));
    if let (Some((kind, name)), Some(cluster)) = (owner, cluster_of(&node.metadata))
        && let Some(queue) = kubelets.read().get(kind)
    {
        queue.wake(cluster.sibling(name));
    }
}
