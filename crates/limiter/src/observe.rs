//! The limiter's caches. A decision reads only what is in flight, waits or holds a grant.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use drover_api::conditions::{
    CONTROL_PLANE_INITIALIZED, HEALTH_CHECK_SUCCEEDED, NODE_READY, OWNER_REMEDIATED,
    PROVISIONING_ADMITTED,
};
use drover_api::{
    Cluster, Condition, ConditionStatus, GrantKind, Machine, MachinePool, MachineSet, ProviderRef,
    ProvisioningLimit, SubjectKind, SubjectRef,
};
use drover_runtime::gate::matching::Profile;
use drover_runtime::provider::{Providers, Reading};
use drover_runtime::{
    Cache, Collection, InCluster, Index, Key, MetaExt, Object, Service, conditions,
    is_control_plane,
};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::{DynamicObject, ObjectMeta, PartialObjectMeta};
use tokio::sync::Notify;

use crate::book::Book;
use crate::fleet::{Observed, Start, is_remediating};

const UNSETTLED: &str = "unsettled";

/// Under [`UNSETTLED`], and control-plane Machines under their Cluster's key.
const BY_ROLE: Index<Machine> = Index::new("limiter-role", |machine| {
    let unsettled = machine.status.node_ref.is_none() || is_remediating(machine);
    let cluster = is_control_plane(&machine.metadata).then(|| machine.cluster_key().to_string());
    unsettled.then(|| UNSETTLED.to_owned()).into_iter().chain(cluster).collect()
});
const MACHINES_BY_GROUP: Index<Machine> =
    Index::new("limiter-group", |machine| vec![Profile::of_machine(machine).group_path()]);
const SETS_BY_GROUP: Index<MachineSet> =
    Index::new("limiter-group", |set| vec![Profile::of_set(set).group_path()]);

#[derive(Clone)]
pub struct Caches {
    pub limits: Cache<ProvisioningLimit>,
    /// Signalled when something that a decision reads has changed.
    pub changed: Arc<Notify>,
    namespaces: Cache<PartialObjectMeta<Namespace>>,
    clusters: Cache<Cluster>,
    machines: Cache<Machine>,
    sets: Cache<MachineSet>,
    pools: Cache<MachinePool>,
    providers: Providers,
}

impl Caches {
    pub fn start(service: &Service) -> Self {
        let caches = Self {
            limits: service.watch(),
            changed: Arc::default(),
            namespaces: service.watch(),
            clusters: service.watch_trimmed(trim_cluster),
            machines: service.watch_trimmed(trim_machine),
            sets: service.watch_trimmed(trim_set),
            pools: service.watch_trimmed(trim_pool),
            providers: Providers::start_reading(
                service,
                Reading { needs_data: |_| false, trim: trim_infrastructure },
            ),
        };
        caches.signal(&caches.limits, |old, new| {
            old.spec == new.spec && old.status.observed_generation == new.status.observed_generation
        });
        caches.signal(&caches.namespaces, |_, _| true);
        caches.signal(&caches.clusters, |old, new| {
            (&old.spec, &old.status) == (&new.spec, &new.status)
        });
        caches.signal(&caches.machines, |old, new| {
            (&old.spec, &old.status) == (&new.spec, &new.status)
        });
        caches.signal(&caches.sets, |old, new| old.spec == new.spec);
        caches
            .signal(&caches.pools, |old, new| (&old.spec, &old.status) == (&new.spec, &new.status));
        let changed = caches.changed.clone();
        caches.providers.subscribe(move |_, change| {
            if change.affects(|object| &object.metadata.owner_references) {
                changed.notify_one();
            }
        });
        caches
    }

    fn signal<T: Object>(&self, cache: &Cache<T>, is_same: fn(&T, &T) -> bool) {
        let changed = self.changed.clone();
        cache.subscribe(move |change| {
            let same_metadata = !change.affects(|object| {
                let metadata = object.meta();
                (
                    &metadata.uid,
                    &metadata.labels,
                    &metadata.annotations,
                    metadata.owners(),
                    metadata.is_deleting(),
                )
            });
            if !(same_metadata
                && change.old.zip(change.new).is_some_and(|(old, new)| is_same(old, new)))
            {
                changed.notify_one();
            }
        });
    }

    /// After this, a subject of a stored grant that is missing from the caches is really gone.
    pub async fn catch_up(&self) {
        tokio::join!(self.machines.refresh(), self.sets.refresh(), self.pools.refresh());
    }

    /// The object of that name, if it is known and readable.
    pub fn find(&self, kind: SubjectKind, key: &Key) -> Option<SubjectRef> {
        fn find_in<T: Object>(
            cache: &Cache<T>,
            kind: SubjectKind,
            key: &Key,
        ) -> Option<SubjectRef> {
            Some(SubjectRef::new(kind, cache.get(key).ok()??.meta()))
        }
        match kind {
            SubjectKind::Machine => find_in(&self.machines, kind, key),
            SubjectKind::MachineSet => find_in(&self.sets, kind, key),
            SubjectKind::MachinePool => find_in(&self.pools, kind, key),
            _ => find_in(&self.clusters, kind, key),
        }
    }

    pub async fn observe(&self, book: &Book) -> Observed {
        let mut observed = Observed { limits: self.limits.all(), ..Observed::default() };
        let [mut machines, mut sets, mut pools, mut clusters] = [const { BTreeSet::new() }; 4];
        for subject in book.subjects() {
            let keys = match subject.kind {
                SubjectKind::Machine => &mut machines,
                SubjectKind::MachineSet => &mut sets,
                SubjectKind::MachinePool => &mut pools,
                _ => &mut clusters,
            };
            keys.insert(Key::new(&subject.namespace, &subject.name));
        }
        let tickets =
            book.ledger.grants.iter().filter(|grant| grant.kind == GrantKind::Remediation);
        for group in tickets.map(|ticket| &ticket.group).collect::<HashSet<_>>() {
            machines.extend(self.machines.select_keys(&MACHINES_BY_GROUP, group));
            sets.extend(self.sets.select_keys(&SETS_BY_GROUP, group));
        }
        if !observed.limits.is_empty() {
            machines.extend(self.machines.select_keys(&BY_ROLE, UNSETTLED));
            pools.extend(self.pools.all().iter().map(|pool| pool.metadata.key()));
        }

        for machine in read(&self.machines, machines, &mut observed.lingering) {
            let is_running =
                machine.spec.provider_id.is_some() || machine.status.node_ref.is_some();
            let start = self
                .start_of(&machine.metadata, &machine.spec.infrastructure_ref, is_running)
                .await;
            clusters.insert(machine.cluster_key());
            observed.machines.push((machine, start));
        }
        for pool in read(&self.pools, pools, &mut observed.lingering) {
            let is_running = !pool.spec.provider_id_list.is_empty();
            let start = self
                .start_of(&pool.metadata, &pool.spec.template.spec.infrastructure_ref, is_running)
                .await;
            clusters.insert(pool.cluster_key());
            observed.pools.push((pool, start));
        }
        observed.sets = read(&self.sets, sets, &mut observed.lingering);
        clusters.extend(observed.sets.iter().map(|set| set.cluster_key()));
        self.add_surroundings(&mut observed, clusters);
        self.add_abandoned_infrastructure(&mut observed, book).await;
        self.add_unconfirmed_recoveries(&mut observed, book).await;
        observed
    }

    fn add_surroundings(&self, observed: &mut Observed, clusters: BTreeSet<Key>) {
        for key in clusters {
            if let Ok(Some(namespace)) = self.namespaces.get(&Key::cluster_scoped(key.namespace()))
            {
                observed.namespaces.insert(key.namespace().into(), namespace);
            }
            if !self.machines.select_keys(&BY_ROLE, &key.to_string()).is_empty() {
                observed.has_control_plane_machines.insert(key.clone());
            }
            if let Ok(Some(cluster)) = self.clusters.get(&key) {
                observed.clusters.insert(key, cluster);
            }
        }
    }

    /// A Machine whose finalizer was removed by force leaves its server being built.
    async fn add_abandoned_infrastructure(&self, observed: &mut Observed, book: &Book) {
        let present: HashSet<_> =
            observed.machines.iter().map(|(machine, _)| machine.metadata.uid()).collect();
        for grant in
            book.ledger.grants.iter().filter(|grant| !present.contains(grant.subject.uid.as_str()))
        {
            let SubjectRef { namespace, uid, .. } = &grant.subject;
            if let Some(infrastructure) = &grant.infrastructure
                && self.ownership(namespace, uid, infrastructure).await != Start::NotYet
            {
                observed.lingering.insert(uid.clone());
            }
        }
    }

    /// Only the server's word ends a ticket for a recovery: the cache may not show the failure yet.
    async fn add_unconfirmed_recoveries(&self, observed: &mut Observed, book: &Book) {
        let mut unconfirmed = Vec::new();
        for Machine { metadata, .. } in book.recovered(observed) {
            // A list of one, since the limiter's role has no `get`.
            let one = Collection::of::<PartialObjectMeta<Machine>>()
                .within(Some(metadata.namespace()))
                .fields(format!("metadata.name={}", metadata.name()));
            let live = self
                .machines
                .client()
                .list::<PartialObjectMeta<Machine>>(&one)
                .await
                .unwrap_or_default();
            if !live.iter().any(|it| it.metadata.resource_version == metadata.resource_version) {
                unconfirmed.push(metadata.uid().to_owned());
            }
        }
        observed.lingering.extend(unconfirmed);
    }

    async fn start_of(
        &self,
        owner: &ObjectMeta,
        infrastructure: &ProviderRef,
        is_running: bool,
    ) -> Start {
        if is_running {
            Start::Started
        } else {
            self.ownership(owner.namespace(), owner.uid(), infrastructure).await
        }
    }

    /// The owner reference is what makes a provider start.
    async fn ownership(
        &self,
        namespace: &str,
        owner_uid: &str,
        infrastructure: &ProviderRef,
    ) -> Start {
        // Without a CRD that follows the contract, nothing can have been adopted.
        let Ok(kind) = self.providers.kind(&infrastructure.api_group, &infrastructure.kind) else {
            return Start::NotYet;
        };
        if kind.ready().await.is_err() {
            return Start::Unknown;
        }
        match kind.cache.get(&Key::new(namespace, &infrastructure.name)) {
            Ok(Some(object))
                if object.metadata.owners().iter().any(|owner| owner.uid == owner_uid) =>
            {
                Start::Started
            }
            Ok(_) => Start::NotYet,
            Err(_) => Start::Unknown,
        }
    }
}

/// An object that cannot be decoded keeps its grants.
fn read<T: Object>(
    cache: &Cache<T>,
    keys: BTreeSet<Key>,
    lingering: &mut HashSet<String>,
) -> Vec<Arc<T>> {
    let objects = keys.iter().filter_map(|key| cache.get(key).ok().flatten()).collect();
    lingering.extend(cache.unreadable().iter().map(|object| object.metadata.uid().to_owned()));
    objects
}

fn trim_metadata(metadata: &mut ObjectMeta) {
    (metadata.managed_fields, metadata.finalizers) = (None, None);
    if let Some(annotations) = &mut metadata.annotations {
        annotations.retain(|key, _| {
            key.starts_with("drover.dev/") || key.starts_with("cluster.x-k8s.io/")
        });
        annotations.remove(drover_api::annotations::CONVERSION_DATA);
    }
}

/// Keeps the conditions that have one of the given statuses, without their texts.
fn trim_conditions(list: &[Condition], wanted: &[(&str, bool)]) -> Vec<Condition> {
    let found = wanted.iter().filter_map(|(type_, status)| {
        conditions::find(list, type_)
            .filter(|condition| condition.status == ConditionStatus::from(*status))
    });
    let bare = |condition: &Condition| Condition {
        reason: String::new(),
        message: String::new(),
        observed_generation: None,
        ..condition.clone()
    };
    found.map(bare).collect()
}

fn trim_cluster(cluster: &mut Cluster) {
    trim_metadata(&mut cluster.metadata);
    cluster.spec.topology = None;
    let status = std::mem::take(&mut cluster.status);
    cluster.status.initialization = status.initialization;
    cluster.status.conditions =
        trim_conditions(&status.conditions, &[(CONTROL_PLANE_INITIALIZED, true)]);
}

fn trim_machine(machine: &mut Machine) {
    trim_metadata(&mut machine.metadata);
    let (spec, status) = (std::mem::take(&mut machine.spec), std::mem::take(&mut machine.status));
    machine.spec.cluster_name = spec.cluster_name;
    machine.spec.infrastructure_ref = spec.infrastructure_ref;
    machine.spec.provider_id = spec.provider_id;
    machine.spec.failure_domain = spec.failure_domain;
    let mut wanted =
        vec![(HEALTH_CHECK_SUCCEEDED, false), (OWNER_REMEDIATED, false), (NODE_READY, true)];
    if status.node_ref.is_none() {
        wanted.extend([(PROVISIONING_ADMITTED, true), (PROVISIONING_ADMITTED, false)]);
    }
    machine.status.conditions = trim_conditions(&status.conditions, &wanted);
    machine.status.node_ref = status.node_ref;
}

fn trim_set(set: &mut MachineSet) {
    trim_metadata(&mut set.metadata);
    let status = std::mem::take(&mut set.status);
    set.status.conditions = trim_conditions(&status.conditions, &[(PROVISIONING_ADMITTED, false)]);
}

/// Only the lengths of the two lists are read.
fn trim_pool(pool: &mut MachinePool) {
    trim_metadata(&mut pool.metadata);
    pool.spec.provider_id_list.fill(String::new());
    let status = std::mem::take(&mut pool.status);
    pool.status.node_refs = vec![Default::default(); status.node_refs.len()];
    pool.status.conditions = trim_conditions(&status.conditions, &[(PROVISIONING_ADMITTED, false)]);
}

fn trim_infrastructure(object: &mut DynamicObject) {
    trim_metadata(&mut object.metadata);
    (object.metadata.labels, object.metadata.annotations, object.types, object.data) =
        Default::default();
}
