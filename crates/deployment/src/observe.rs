//! Snapshots from the caches.

use crate::context::Context;
use drover_api::{
    Cluster, Machine, MachineDeployment, MachineSet, MachineSpec, annotations, labels,
};
use drover_deployment_plan::{
    Surroundings,
    deployment::{self, Oversight, OwnedSet, Updater},
    set::{self, clone_kind},
    surroundings::references,
};
use drover_domain::{
    InCluster, Key, MetaExt, Object, disruption::marks, extensions::Consultation,
    remediation::Delay,
};
use drover_runtime::{Cache, Index, Result, Writes, provider::ProviderKind};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::DynamicObject;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

const ORPHANS_BY_CLUSTER: Index<Machine> = Index::new(|machine| {
    let is_orphan = machine.metadata.controller().is_none();
    is_orphan.then(|| machine.cluster_key().to_string()).into_iter().collect()
});

const UNCLAIMED_BY_SET: Index<DynamicObject> = Index::new(|clone| {
    let is_unclaimed = clone.metadata.controller().is_none()
        && clone.metadata.annotation(annotations::CLONED_FROM_NAME).is_some();
    let creators =
        clone.metadata.owners().iter().filter(|it| is_unclaimed && it.kind == "MachineSet");
    creators.map(|owner| owner.uid.clone()).collect()
});

impl Context {
    /// Without those that are only kept for diagnosis.
    pub fn machines_of(&self, set: &MachineSet) -> Vec<Arc<Machine>> {
        let mut machines = self.machines.controlled_by(&set.metadata);
        machines.retain(|machine| !marks::is_kept(machine));
        machines
    }

    fn oversight(&self, cluster: &Cluster) -> Option<Oversight> {
        let permit = self.policies.permit(cluster)?;
        let keeps = permit.governance.keep_failed().is_some();
        let machines =
            if keeps { self.machines.in_cluster(&cluster.metadata.key()) } else { Vec::new() };
        Some(Oversight {
            permit,
            kept: machines.iter().filter(|it| marks::is_to_be_kept(it)).count(),
        })
    }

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

    pub async fn observe_set(
        &self,
        set: Arc<MachineSet>,
        writes: &Writes,
    ) -> Result<set::Snapshot> {
        let key = set.metadata.key();
        let template = &set.spec.template.spec;
        let surroundings = self.surroundings(&set.cluster_key(), template, writes).await?;
        let machines = self.machines_of(&set);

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
                    clones.push((machine.clone(), kind.wrap_unread(clone)));
                }
            }
        }
        let unclaimed_clones = (kinds.values())
            .flat_map(|kind| {
                kind.cache
                    .select(&UNCLAIMED_BY_SET, set.metadata.uid())
                    .into_iter()
                    .map(|clone| kind.wrap_unread(clone))
            })
            .collect();
        let group = match set.metadata.controller_key::<MachineDeployment>() {
            Some(deployment) => format!("MachineDeployment/{}", deployment.name()),
            None => format!("MachineSet/{}", key.name()),
        };
        let checks = self.checks.in_cluster(&set.cluster_key());
        Ok(set::Snapshot {
            delays: checks.iter().filter_map(|check| Delay::of(&check.metadata, &group)).collect(),
            heir: set
                .metadata
                .annotation(annotations::MOVE_MACHINES_TO)
                .and_then(|name| self.sets.get(&key.sibling(name)).ok()?),
            refusal: None,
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

    pub async fn observe_deployment(
        &self,
        deployment: Arc<MachineDeployment>,
        writes: &Writes,
    ) -> Result<deployment::Snapshot> {
        let cluster = deployment.cluster_key();
        let metadata = &deployment.metadata;
        let is_governed =
            self.clusters.get(&cluster)?.is_some_and(|it| self.policies.permit(&it).is_some());
        let updater = self.updater(metadata, is_governed, writes).await;
        let surroundings =
            self.surroundings(&cluster, &deployment.spec.template.spec, writes).await?;
        let reserved = |set: &MachineSet, machines: &[Arc<Machine>]| {
            self.gate.reserved(set, surroundings.cluster.as_deref()?, machines)
        };
        let with_machines = |set: Arc<MachineSet>| {
            let machines = self.machines_of(&set);
            OwnedSet { reserved: reserved(&set, &machines), machines, set }
        };
        let mut other_sets = self.sets.in_cluster(&cluster);
        other_sets.retain(|set| !set.metadata.is_controlled_by(metadata));
        Ok(deployment::Snapshot {
            sets: self.sets.controlled_by(metadata).into_iter().map(with_machines).collect(),
            is_next_set_limited: reserved(&deployment::next_set(&deployment), &[]).is_some(),
            oversight: surroundings.cluster.as_deref().and_then(|it| self.oversight(it)),
            surroundings,
            unreadable: unreadable(&self.sets, metadata),
            other_sets,
            orphans: self.machines.select(&ORPHANS_BY_CLUSTER, &cluster.to_string()),
            updater,
            setback: None,
            deployment,
        })
    }

    async fn updater(
        &self,
        deployment: &ObjectMeta,
        is_governed: bool,
        writes: &Writes,
    ) -> Updater {
        let mut updater = Updater::default();
        if self.updates_in_place {
            updater.extensions =
                Consultation::new(self.extensions.handlers(deployment.namespace()));
        }
        let sets = if updater.is_present() || is_governed {
            self.sets.controlled_by(deployment)
        } else {
            Vec::new()
        };
        for set in sets {
            let mut templates = Vec::new();
            for reference in references(&set.spec.template.spec) {
                templates.push(self.providers.get(deployment.namespace(), reference, writes).await);
            }
            updater.templates.insert(set.metadata.name().into(), templates);
        }
        updater
    }

    pub async fn catch_up_on_deployment(
        &self,
        snapshot: &deployment::Snapshot,
        writes: &Writes,
    ) -> Result<()> {
        let deployment = &snapshot.deployment.metadata;
        let namespace = deployment.namespace();
        let members = selector(labels::DEPLOYMENT_NAME, deployment);
        let sets = snapshot.sets.iter().map(|owned| owned.set.metadata.key());
        writes.to(&self.sets).catch_up(namespace, &members, sets.collect::<Vec<_>>()).await?;
        let machines = snapshot.sets.iter().flat_map(|owned| keys(&owned.machines));
        writes.to(&self.machines).catch_up(namespace, &members, machines.collect::<Vec<_>>()).await
    }

    pub async fn catch_up_on_set(&self, snapshot: &set::Snapshot, writes: &Writes) -> Result<()> {
        let set = &snapshot.set.metadata;
        let machines = keys(&snapshot.machines);
        writes
            .to(&self.machines)
            .catch_up(set.namespace(), &selector(labels::SET_NAME, set), machines)
            .await
    }
}

fn selector(label: &str, group: &ObjectMeta) -> String {
    format!("{label}={}", labels::value_for_name(group.name()))
}

fn keys(machines: &[Arc<Machine>]) -> Vec<Key> {
    machines.iter().map(|machine| machine.metadata.key()).collect()
}

fn unreadable<T: Object>(cache: &Cache<T>, owner: &ObjectMeta) -> Vec<String> {
    let owned = cache.unreadable().into_iter().filter(|it| it.metadata.is_controlled_by(owner));
    owned.map(|object| object.metadata.name().to_owned()).collect()
}
