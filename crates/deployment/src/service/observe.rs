//! Snapshots from the caches.

use super::Context;
use crate::{
    Surroundings,
    deletion_order::is_marked,
    deployment::{self, OwnedSet},
    set::{self, clone_kind},
    surroundings::references,
};
use drover_api::{Machine, MachineDeployment, MachineSet, MachineSpec, annotations, labels};
use drover_runtime::{
    Cache, Collection, InCluster, Index, Key, MetaExt, Object, Result, Writes,
    provider::ProviderKind,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{DynamicObject, PartialObjectMeta};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

const ORPHANS_BY_CLUSTER: Index<Machine> = Index::new("orphans-by-cluster", |machine| {
    let is_orphan = machine.metadata.controller().is_none();
    is_orphan.then(|| machine.cluster_key().to_string()).into_iter().collect()
});

const UNCLAIMED_BY_SET: Index<DynamicObject> = Index::new("unclaimed-by-set", |clone| {
    let is_unclaimed = clone.metadata.controller().is_none()
        && clone.metadata.annotation(annotations::CLONED_FROM_NAME).is_some();
    let creators =
        clone.metadata.owners().iter().filter(|it| is_unclaimed && it.kind == "MachineSet");
    creators.map(|owner| owner.uid.clone()).collect()
});

impl Context {
    async fn surroundings(
        &self,
        cluster: &Key,
        template: &MachineSpec,
        writes: &Writes,
    ) -> Result<Surroundings> {
        let get = async |reference| match reference {
            Some(reference) => {
                Some(self.providers.get(cluster.namespace(), reference, writes).await)
            }
            None => None,
        };
        let found = self.clusters.get(cluster)?;
        let control_plane = found.as_ref().and_then(|it| it.spec.control_plane_ref.as_ref());
        Ok(Surroundings {
            control_plane: get(control_plane).await,
            infrastructure_template: self
                .providers
                .get(cluster.namespace(), &template.infrastructure_ref, writes)
                .await,
            bootstrap_template: get(template.bootstrap.config_ref.as_ref()).await,
            // Read again, as the reads above may have taken long enough for it to be paused.
            cluster: self.clusters.get(cluster)?,
            preflight_checks: self.preflight_checks,
        })
    }

    pub(super) async fn observe_set(
        &self,
        set: Arc<MachineSet>,
        writes: &Writes,
    ) -> Result<set::Snapshot> {
        let (key, template) = (set.metadata.key(), &set.spec.template.spec);
        let surroundings = self.surroundings(&set.cluster_key(), template, writes).await?;
        let machines = self.machines.controlled_by(&set.metadata);

        let specs = machines.iter().map(|machine| &machine.spec).chain([template]);
        let names: BTreeSet<_> = (specs.flat_map(references))
            .map(|reference| (&*reference.api_group, clone_kind(&reference.kind)))
            .collect();
        let mut kinds = BTreeMap::<_, ProviderKind>::new();
        for (group, name) in names {
            // A kind that cannot be read holds up nothing else. Its objects wake the set later.
            if let Ok(kind) = self.providers.kind(group, name)
                && kind.ready().await.is_ok()
            {
                kind.cache.gather();
                kinds.insert((group, name), kind);
            }
        }
        let mut clones = Vec::with_capacity(machines.len() * 2);
        for machine in &machines {
            for reference in references(&machine.spec) {
                if let Some(kind) = kinds.get(&(&*reference.api_group, &*reference.kind))
                    && let Ok(Some(clone)) = kind.cache.get(&key.sibling(&reference.name))
                {
                    clones.push((machine.clone(), kind.wrap(clone)));
                }
            }
        }
        let unclaimed_clones = (kinds.values())
            .flat_map(|kind| {
                kind.cache
                    .select(&UNCLAIMED_BY_SET, set.metadata.uid())
                    .into_iter()
                    .map(|clone| kind.wrap(clone))
            })
            .collect();
        Ok(set::Snapshot {
            surroundings,
            unreadable: unreadable(&self.machines, &set.metadata),
            orphans: self.machines.select(&ORPHANS_BY_CLUSTER, &set.cluster_key().to_string()),
            clones,
            unclaimed_clones,
            setback: None,
            machines,
            set,
        })
    }

    pub(super) async fn observe_deployment(
        &self,
        deployment: Arc<MachineDeployment>,
        writes: &Writes,
    ) -> Result<deployment::Snapshot> {
        let (cluster, metadata) = (deployment.cluster_key(), &deployment.metadata);
        let surroundings =
            self.surroundings(&cluster, &deployment.spec.template.spec, writes).await?;
        let with_machines = |set: Arc<MachineSet>| OwnedSet {
            machines: self.machines.controlled_by(&set.metadata),
            set,
        };
        let mut other_sets = self.sets.in_cluster(&cluster);
        other_sets.retain(|set| !set.metadata.is_controlled_by(metadata));
        Ok(deployment::Snapshot {
            surroundings,
            sets: self.sets.controlled_by(metadata).into_iter().map(with_machines).collect(),
            unreadable: unreadable(&self.sets, metadata),
            other_sets,
            setback: None,
            deployment,
        })
    }

    /// The autoscaler marks a Machine and then lowers the replicas, but the two arrive on
    /// different watches. Waits until the cache shows every mark that the server has.
    pub(super) async fn catch_up_on_marks(
        &self,
        deployment: &ObjectMeta,
        writes: &Writes,
    ) -> Result<()> {
        let selector =
            format!("{}={}", labels::DEPLOYMENT_NAME, labels::value_for_name(deployment.name()));
        let collection = Collection::of::<PartialObjectMeta<Machine>>()
            .within(Some(deployment.namespace()))
            .labels(selector);
        for live in self.machines.client().list::<PartialObjectMeta<Machine>>(&collection).await? {
            let key = live.metadata.key();
            if live.metadata.annotation(annotations::DELETE_MACHINE).is_some()
                && self
                    .machines
                    .get(&key)
                    .is_ok_and(|cached| !cached.is_some_and(|it| is_marked(&it)))
            {
                writes.to(&self.machines).read_live(&key).await?;
            }
        }
        writes.settle().await;
        Ok(())
    }
}

fn unreadable<T: Object>(cache: &Cache<T>, owner: &ObjectMeta) -> Vec<String> {
    let owned = cache.unreadable().into_iter().filter(|it| it.metadata.is_controlled_by(owner));
    owned.map(|object| object.metadata.name().to_owned()).collect()
}
