//! The caches that the simulator's controllers share, and the lookups that the contract prescribes.

use crate::{
    kind::{INFRASTRUCTURE_GROUP, SIMULATED_LABEL},
    kinds::{
        cluster::SimCluster,
        config::SimConfig,
        machine::{SimLegacyMachine, SimMachine},
        pool::SimMachinePool,
    },
    site::{Site, Sites},
};
use anyhow::Context;
use drover_api::{Cluster, Machine, MachinePool, conditions::CONTROL_PLANE_INITIALIZED, labels};
use drover_domain::{Key, MetaExt, Object, conditions, pause};
use drover_runtime::{Cache, Collection, Index, Queue, Service, cache::drop_managed_fields};
use k8s_openapi::api::core::v1::Secret;
use kube::core::ObjectMeta;
use std::sync::Arc;

#[derive(Clone)]
pub struct World {
    pub clusters: Cache<Cluster>,
    pub machines: Cache<Machine>,
    pub pools: Cache<MachinePool>,
    pub sim_clusters: Cache<SimCluster>,
    pub servers: Cache<SimMachine>,
    pub legacy_servers: Cache<SimLegacyMachine>,
    pub sim_pools: Cache<SimMachinePool>,
    pub configs: Cache<SimConfig>,
    pub secrets: Cache<Secret>,
    pub sites: Sites,
}

impl World {
    pub fn watch(service: &Service) -> Self {
        let namespace = service.args().namespace.as_deref();
        let secrets = Collection::of::<Secret>().within(namespace).labels(SIMULATED_LABEL);
        Self {
            clusters: service.watch(),
            machines: service.watch(),
            pools: service.watch(),
            sim_clusters: service.watch(),
            servers: service.watch(),
            legacy_servers: service.watch(),
            sim_pools: service.watch(),
            configs: service.watch(),
            secrets: service.watch_collection(secrets, drop_managed_fields),
            sites: Sites::watch(service),
        }
    }

    pub fn cluster_of(&self, object: &ObjectMeta) -> Option<Arc<Cluster>> {
        self.clusters.get(&cluster_key(object)?).ok()?
    }

    pub fn is_paused(&self, object: &ObjectMeta) -> bool {
        pause::verdict(self.cluster_of(object).as_deref(), object).is_true()
    }

    /// Where the Nodes of this Cluster's servers register.
    pub fn site_of(&self, cluster: &Cluster) -> anyhow::Result<Site> {
        let reference = cluster.spec.infrastructure_ref.as_ref();
        let infrastructure = reference
            .filter(|reference| reference.api_group == INFRASTRUCTURE_GROUP)
            .and_then(|reference| {
                self.sim_clusters.get(&cluster.metadata.key().sibling(&reference.name)).ok()?
            });
        match infrastructure {
            Some(sim) if sim.spec.workload_kubeconfig_secret.is_some() => (self.sites)
                .remote(&sim.metadata.key())
                .context("the workload cluster's API server is not connected"),
            _ => Ok(self.sites.local.clone()),
        }
    }

    /// Wakes a Cluster's objects when it changes in a way that providers wait for.
    pub fn wake_with_cluster<T: Object>(&self, queue: &Queue, cache: &Cache<T>) {
        let cache = cache.clone();
        let by_cluster = Index::<T>::new(|object| {
            cluster_key(object.meta()).iter().map(Key::to_string).collect()
        });
        queue.wake_on_view(
            &self.clusters,
            |cluster| {
                (cluster.spec.paused, has_infrastructure(cluster), has_control_plane(cluster))
            },
            move |cluster| cache.select_keys(&by_cluster, &cluster.metadata.key().to_string()),
        );
    }
}

/// Providers find the Cluster through this label.
pub fn cluster_key(object: &ObjectMeta) -> Option<Key> {
    Some(Key::new(object.namespace(), object.label(labels::CLUSTER_NAME)?))
}

pub fn has_infrastructure(cluster: &Cluster) -> bool {
    cluster.status.initialization.infrastructure_provisioned == Some(true)
}

pub fn has_control_plane(cluster: &Cluster) -> bool {
    conditions::is_true(&cluster.status.conditions, CONTROL_PLANE_INITIALIZED)
}

/// The owner of this core kind. Until the core sets it, a provider must start nothing.
pub fn owner_key(object: &ObjectMeta, kind: &str) -> Option<Key> {
    let is_core = |api_version: &str| api_version.split('/').next() == Some(drover_api::GROUP);
    let mut owners = object.owners().iter();
    let owner = owners.find(|owner| owner.kind == kind && is_core(&owner.api_version))?;
    Some(Key::new(object.namespace(), &owner.name))
}

pub fn owner<T: Object<DynamicType = ()>>(
    object: &ObjectMeta,
    owners: &Cache<T>,
) -> Option<Arc<T>> {
    let owner = owners.get(&owner_key(object, &T::kind(&()))?).ok()??;
    object.is_owned_by(owner.meta()).then_some(owner)
}

/// The object's finalizers, with the simulator's among them.
pub fn with_finalizer(object: &ObjectMeta) -> Vec<&str> {
    let present = object.finalizers.iter().flatten().map(String::as_str);
    present
        .filter(|other| *other != crate::kind::FINALIZER)
        .chain([crate::kind::FINALIZER])
        .collect()
}
