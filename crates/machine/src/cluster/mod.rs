//! The Cluster controller: observes, and applies what the plan says.

mod conditions;
mod counters;
pub mod deletion;
mod kubeconfig;
pub mod plan;
pub mod snapshot;
#[cfg(test)]
mod tests;

use crate::{caches::Caches, claim};
use deletion::Removal;
use drover_api::{Cluster, ClusterClass, MachinePool, ProviderRef, finalizers, labels};
use drover_runtime::{
    Cache, Change, InCluster, Index, Key, MetaExt, Pace, Queue, Reconciler, Service, Wake, Writes,
    group::pace, is_control_plane, provider::reference_value, workload::Workload,
};
use jiff::Timestamp;
use kube::core::ObjectMeta;
use plan::{Plan, Settlement};
use snapshot::{Reach, Snapshot};
use std::{sync::Arc, time::Duration};

static BY_REFERENCE: Index<Cluster> = Index::new("reference", |cluster| {
    let references = cluster.spec.infrastructure_ref.iter().chain(&cluster.spec.control_plane_ref);
    references.map(|reference| reference_value(cluster.metadata.namespace(), reference)).collect()
});

const BY_CLASS: Index<Cluster> =
    Index::new("class", |cluster| class_key(cluster).iter().map(Key::to_string).collect());

pub fn start(service: &Service, caches: &Caches, concurrency: usize) {
    let queue = Queue::new("cluster", Pace { concurrency, min_interval: Duration::from_secs(1) });
    let pools = service.watch::<MachinePool>();
    let classes = service.watch_trimmed(|class: &mut ClusterClass| {
        let gates = std::mem::take(&mut class.spec.availability_gates);
        (class.metadata.managed_fields, class.spec, class.status) = Default::default();
        class.spec.availability_gates = gates;
    });

    caches.providers.wake_holders(&queue, &caches.clusters, &BY_REFERENCE);
    let waker = queue.clone();
    caches.clusters.subscribe(move |change| {
        let workers = change.new.and_then(|cluster| worker_count(cluster));
        waker.wake_paced(change.key.clone(), pace(workers));
    });
    wake_on_members(&queue, &caches.clusters, &caches.machines);
    wake_on_members(&queue, &caches.clusters, &caches.sets);
    wake_on_members(&queue, &caches.clusters, &caches.deployments);
    wake_on_members(&queue, &caches.clusters, &pools);
    let clusters = caches.clusters.clone();
    queue.wake_on(&classes, move |class| {
        clusters.select_keys(&BY_CLASS, &class.metadata.key().to_string())
    });
    let waker = queue.clone();
    caches.workloads.on_state(move |cluster| waker.wake(cluster.clone()));

    let reconciler =
        ClusterReconciler { service: service.clone(), caches: caches.clone(), pools, classes };
    service.control(&queue, &caches.clusters, reconciler);
}

/// A pass reads all the Cluster's Machines, so the more workers it has, the longer their changes
/// are gathered.
fn wake_on_members<T: InCluster>(queue: &Queue, clusters: &Cache<Cluster>, members: &Cache<T>) {
    let (queue, clusters) = (queue.clone(), clusters.clone());
    members.subscribe(move |change| {
        for member in change.sides() {
            let key = member.cluster_key();
            let cluster = clusters.get(&key).ok().flatten();
            let cluster = cluster.filter(|_| !is_control_plane(member.meta()));
            queue.wake_paced(key, pace(cluster.and_then(|it| worker_count(&it))));
        }
    });
}

/// How many workers it has, or is about to have.
pub fn worker_count(cluster: &Cluster) -> Option<i32> {
    cluster.status.workers.replicas.max(cluster.status.workers.desired_replicas)
}

fn class_key(cluster: &Cluster) -> Option<Key> {
    let class = &cluster.spec.topology.as_ref()?.class_ref;
    Some(Key::new(class.namespace.as_deref().unwrap_or(cluster.metadata.namespace()), &class.name))
}

struct ClusterReconciler {
    service: Service,
    caches: Caches,
    pools: Cache<MachinePool>,
    classes: Cache<ClusterClass>,
}

impl Reconciler for ClusterReconciler {
    type Object = Cluster;

    /// Counters and messages, which most passes write, wait for the next paced one.
    fn needs_pass(change: &Change<Cluster>) -> bool {
        change.affects(|cluster| {
            let ObjectMeta { uid, labels, annotations, finalizers, .. } = &cluster.metadata;
            let conditions = cluster.status.conditions.iter();
            let states: Vec<_> = conditions.map(|it| (&it.type_, it.status, &it.reason)).collect();
            let markers = (uid, labels, annotations, finalizers, cluster.metadata.is_deleting());
            (markers, &cluster.spec, &cluster.status.initialization, states)
        })
    }

    async fn reconcile(&self, cluster: Arc<Cluster>, writes: &Writes) -> anyhow::Result<Wake> {
        let mut snapshot = self.observe(cluster, writes).await;
        let mut is_patched = false;
        loop {
            match plan::plan(&snapshot, Timestamp::now()) {
                Plan::Patch(patch) => {
                    anyhow::ensure!(!is_patched, "a webhook undid the patch {patch}");
                    is_patched = true;
                    let clusters = writes.to(&self.caches.clusters);
                    snapshot.cluster =
                        clusters.patch_unchanged(&snapshot.cluster, patch).await?.into();
                }
                Plan::Settle(settlement) => {
                    return self.settle(*settlement, &snapshot.cluster, writes).await;
                }
            }
        }
    }
}

impl ClusterReconciler {
    async fn observe(&self, cluster: Arc<Cluster>, writes: &Writes) -> Snapshot {
        let Caches { machines, sets, deployments, providers, workloads, .. } = &self.caches;
        let key = cluster.metadata.key();
        let claim = async |reference: &Option<ProviderRef>| {
            let reference = reference.as_ref()?;
            Some(snapshot::claim(
                &cluster,
                reference,
                providers.get(key.namespace(), reference, writes).await,
            ))
        };
        let (infrastructure, control_plane) = (
            claim(&cluster.spec.infrastructure_ref).await,
            claim(&cluster.spec.control_plane_ref).await,
        );
        let class = class_key(&cluster).and_then(|class| self.classes.get(&class).ok()?);
        let unreadable = [
            machines.unreadable(),
            sets.unreadable(),
            deployments.unreadable(),
            self.pools.unreadable(),
        ];
        let unreadable =
            (unreadable.iter().flatten().map(|object| &object.metadata)).filter(|object| {
                object.namespace() == key.namespace()
                    && object.label(labels::CLUSTER_NAME) == Some(key.name())
            });
        Snapshot {
            class_gates: class
                .map(|class| class.spec.availability_gates.clone())
                .unwrap_or_default(),
            pools: self.pools.in_cluster(&key),
            deployments: deployments.in_cluster(&key),
            sets: sets.in_cluster(&key),
            machines: machines.in_cluster(&key),
            unreadable: unreadable.map(|object| object.name().to_owned()).collect(),
            reach: match workloads.get(&cluster) {
                Workload::Connecting => Reach::Untried,
                Workload::Down { since, cause } => Reach::Down { since, cause },
                Workload::Up(_) => Reach::Up,
            },
            infrastructure,
            control_plane,
            cluster,
        }
    }

    async fn settle(
        &self,
        settlement: Settlement,
        cluster: &Cluster,
        writes: &Writes,
    ) -> anyhow::Result<Wake> {
        let Settlement { adoptions, status, removals, ensure_kubeconfig, faults, wake } =
            settlement;
        let Caches { clusters, machines, sets, deployments, providers, .. } = &self.caches;
        claim::adopt(providers, writes, adoptions).await?;
        let written = writes.to(clusters).status(cluster, &cluster.status, &status).await?;
        for removal in removals {
            match removal {
                Removal::Pool(pool) => writes.to(&self.pools).delete(&pool).await?,
                Removal::Deployment(deployment) => {
                    writes.to(deployments).delete(&deployment).await?
                }
                Removal::Set(set) => writes.to(sets).delete(&set).await?,
                Removal::Machine(machine) => writes.to(machines).delete(&machine).await?,
                Removal::Provided(object) => claim::delete(providers, writes, &object).await?,
                Removal::Finalizer => {
                    writes
                        .to(clusters)
                        .remove_finalizer(written.as_ref().unwrap_or(cluster), finalizers::CLUSTER)
                        .await?;
                }
            }
        }
        let events = self.service.events();
        faults.iter().for_each(|fault| events.warning(cluster, "InvalidField", fault));
        if ensure_kubeconfig {
            let result = kubeconfig::ensure(self.service.client(), cluster).await;
            result.inspect_err(|error| {
                events.warning(cluster, "KubeconfigFailed", &format!("{error:#}"))
            })?;
        }
        Ok(wake)
    }
}
