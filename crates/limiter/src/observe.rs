//! The limiter's caches. A decision reads only what is in flight, waits or holds a grant.

use crate::trim;
use drover_api::{
    Cluster, GrantKind, Machine, MachinePool, MachineSet, ProviderRef, SubjectKind, SubjectRef,
    conditions::PROVISIONING_ADMITTED,
};
use drover_domain::{
    InCluster, Key, MetaExt, Object, conditions,
    gate::{
        PoolLimiting, Steps, StoredLimit,
        matching::{Profile, Rule},
        resources::MACHINES,
        unknown::unknown_names,
    },
    in_place, is_control_plane, is_pool_machine,
    provider::ProviderObject,
};
use drover_limiter_plan::{
    book::Book,
    coverage::Coverage,
    fleet::{Observed, Start, is_remediating},
};
use drover_runtime::{Cache, Collection, Index, Service, provider::Providers};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::{ObjectMeta, PartialObjectMeta};
use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};
use tokio::sync::Notify;

const UNSETTLED: &str = "unsettled";
const UNGROUPED: &str = "ungrouped";

/// Under [`UNSETTLED`], under [`UNGROUPED`] if no set or pool stands for it, and control-plane
/// Machines under their Cluster's key.
const BY_ROLE: Index<Machine> = Index::new(|machine| {
    let metadata = &machine.metadata;
    let is_unsettled = machine.status.node_ref.is_none()
        || is_remediating(machine)
        || metadata.is_deleting()
        || in_place::is_updating(metadata);
    let is_grouped = metadata.controller_key::<MachineSet>().is_some() || is_pool_machine(metadata);
    let roles = [
        is_unsettled.then(|| UNSETTLED.to_owned()),
        (!is_grouped).then(|| UNGROUPED.to_owned()),
        is_control_plane(metadata).then(|| machine.cluster_key().to_string()),
    ];
    roles.into_iter().flatten().collect()
});
const MACHINES_BY_GROUP: Index<Machine> =
    Index::new(|machine| vec![Profile::of_machine(machine).group_path()]);
const SETS_BY_GROUP: Index<MachineSet> = Index::new(|set| vec![Profile::of_set(set).group_path()]);

#[derive(Clone)]
pub struct Caches {
    pub limits: Cache<StoredLimit>,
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
            clusters: service.watch_trimmed(trim::cluster),
            machines: service.watch_sifted(|_| Some(&trim::MACHINE), trim::machine),
            sets: service.watch_trimmed(trim::set),
            pools: service.watch_trimmed(trim::pool),
            providers: Providers::start_reading(service, trim::PROVIDER_OBJECTS),
        };
        caches.signal(&caches.limits, |old, new| {
            let old = &old.limit;
            let new = &new.limit;
            old.metadata.generation == new.metadata.generation
                && old.status.observed_generation == new.status.observed_generation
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
            if change.affects(|object| (&object.metadata.owner_references, &object.data)) {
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
        let limits = self.limits.all().iter().map(|stored| (**stored).clone()).collect();
        let mut observed = Observed { limits, ..Observed::default() };
        // Without a limit, nothing waits for a Machine to join.
        self.machines.gather_if(observed.limits.is_empty());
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
        for group in tickets.map(|ticket| &ticket.group).collect::<BTreeSet<_>>() {
            machines.extend(self.machines.select_keys(&MACHINES_BY_GROUP, group));
            sets.extend(self.sets.select_keys(&SETS_BY_GROUP, group));
        }
        if !observed.limits.is_empty() {
            machines.extend(self.machines.select_keys(&BY_ROLE, UNSETTLED));
            pools.extend(self.pools.all().iter().map(|pool| pool.metadata.key()));
        }

        for machine in read(&self.machines, machines, &mut observed.lingering) {
            let Machine { metadata, spec, status, .. } = &*machine;
            let is_running = spec.provider_id.is_some() || status.node_ref.is_some();
            // Its infrastructure is given an owner only once that is deleting, to be let go of.
            let was_held = metadata.is_deleting()
                && conditions::is_false(&status.conditions, PROVISIONING_ADMITTED);
            let start = match self.start_of(metadata, &spec.infrastructure_ref, is_running).await {
                Start::Started if was_held && !is_running => Start::NotYet,
                start => start,
            };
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
        self.add_surroundings(&mut observed, clusters).await;
        self.add_steps(&mut observed).await;
        self.add_abandoned_infrastructure(&mut observed, book).await;
        self.add_unconfirmed_recoveries(&mut observed, book).await;
        observed
    }

    async fn add_surroundings(&self, observed: &mut Observed, clusters: BTreeSet<Key>) {
        for key in clusters {
            if let Ok(Some(namespace)) = self.namespaces.get(&Key::cluster_scoped(key.namespace()))
            {
                observed.namespaces.insert(key.namespace().into(), namespace);
            }
            let machines = self.machines.select_keys(&BY_ROLE, &key.to_string());
            observed.control_plane_machines.insert(key.clone(), machines.len());
            let Ok(Some(cluster)) = self.clusters.get(&key) else { continue };
            if let Some(reference) = &cluster.spec.control_plane_ref
                && let Ok(Some(plane)) = self.provided(key.namespace(), reference).await
            {
                observed.control_planes.insert(key.clone(), plane);
            }
            observed.clusters.insert(key, cluster);
        }
    }

    async fn add_steps(&self, observed: &mut Observed) {
        for (pool, _) in &observed.pools {
            let reference = &pool.spec.template.spec.infrastructure_ref;
            let group = self.provided(pool.metadata.namespace(), reference).await.ok().flatten();
            let plane = observed.control_planes.get(&pool.cluster_key());
            observed.steps.insert(
                pool.metadata.uid().to_owned(),
                Steps::of(&pool.metadata, group.as_ref(), plane),
            );
        }
    }

    /// One for each rule.
    pub fn coverage(&self, rules: &[Rule]) -> Vec<Coverage> {
        if rules.is_empty() {
            return Vec::new();
        }
        let namespace = |name: &str| self.namespaces.get(&Key::cluster_scoped(name)).ok().flatten();
        let definitions = self.providers.definition_names();
        let definitions: Vec<_> = definitions.iter().map(String::as_str).collect();
        let of_rule = |rule: &Rule| Coverage {
            unknown: unknown_names(
                &rule.limit.spec.selector,
                |name| namespace(name).is_some(),
                &definitions,
            ),
            ..Coverage::default()
        };
        let mut all: Vec<_> = rules.iter().map(of_rule).collect();
        let mut add = |profile: Profile, uncapped: Option<Key>, is_cluster: bool| {
            let namespace = namespace(profile.namespace);
            let cluster =
                self.clusters.get(&Key::new(profile.namespace, profile.cluster)).ok().flatten();
            let namespace = namespace.as_ref().map(|namespace| &namespace.metadata);
            let cluster = cluster.as_ref().map(|cluster| &cluster.metadata);
            for (rule, coverage) in rules.iter().zip(&mut all) {
                // A Cluster can be the subject only of leases.
                if rule.selects(&profile, namespace, cluster)
                    && !(is_cluster && rule.resource() == MACHINES)
                {
                    coverage.groups.insert(profile.group_path());
                    let uncapped = uncapped.as_ref().filter(|_| rule.caps(MACHINES));
                    coverage.uncapped_pools.extend(uncapped.map(Key::to_string));
                }
            }
        };
        for set in self.sets.all() {
            add(Profile::of_set(&set), None, false);
        }
        for machine in self.machines.select(&BY_ROLE, UNGROUPED) {
            add(Profile::of_machine(&machine), None, false);
        }
        for pool in self.pools.all() {
            let is_uncapped = PoolLimiting::of(&pool.metadata).may_exceed_limits();
            add(Profile::of_pool(&pool), is_uncapped.then(|| pool.metadata.key()), false);
        }
        for cluster in self.clusters.all() {
            add(Profile::of_cluster(&cluster), None, true);
        }
        all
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
        let is_owned = |object: &ProviderObject| {
            object.metadata().owners().iter().any(|owner| owner.uid == owner_uid)
        };
        match self.provided(namespace, infrastructure).await {
            Ok(Some(object)) if is_owned(&object) => Start::Started,
            Ok(_) => Start::NotYet,
            Err(_) => Start::Unknown,
        }
    }

    async fn provided(
        &self,
        namespace: &str,
        reference: &ProviderRef,
    ) -> Result<Option<ProviderObject>, String> {
        // Without a CRD that follows the contract, nothing can have been adopted.
        let Ok(kind) = self.providers.kind(&reference.api_group, &reference.kind) else {
            return Ok(None);
        };
        kind.ready().await?;
        let object = kind
            .cache
            .get(&Key::new(namespace, &reference.name))
            .map_err(|error| error.to_string())?;
        Ok(object.map(|object| kind.wrap(object)))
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
