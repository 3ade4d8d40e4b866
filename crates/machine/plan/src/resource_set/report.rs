//! A set's own finalizer and status, and its ownership of its sources.

use super::{binding, manifests::SECRET_TYPE};
use drover_api::{
    Cluster, ClusterResourceSet, ClusterResourceSetBinding, ClusterResourceSetStatus,
    ManifestSource, ManifestSourceKind, Reason,
    conditions::{PAUSED, RESOURCES_APPLIED},
    finalizers::CLUSTER_RESOURCE_SET,
};
use drover_domain::{
    Decision, MetaExt,
    conditions::{
        Conditions, Verdict,
        legacy::{LegacyConditions, Severity},
        list_names,
    },
    owner_reference, owners, pause,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};
use std::{collections::HashMap, sync::Arc};

pub struct Snapshot {
    pub set: Arc<ClusterResourceSet>,
    /// Those of the set's namespace, as are the bindings.
    pub clusters: Vec<Arc<Cluster>>,
    pub bindings: Vec<Arc<ClusterResourceSetBinding>>,
    /// In the order of `spec.resources`; `None` for one that does not exist.
    pub sources: Vec<Option<ObjectMeta>>,
}

/// The one question: give the set its finalizer.
pub struct AddFinalizer;

pub enum Plan {
    Report {
        ownerships: Vec<Ownership>,
        status: Box<ClusterResourceSetStatus>,
    },
    /// It is deleted, and a binding still names it.
    Wait,
    RemoveFinalizer,
}

/// A change of a source's owners.
pub struct Ownership {
    pub kind: ManifestSourceKind,
    pub source: ObjectMeta,
    pub patch: Value,
}

pub fn decide(snapshot: &Snapshot, now: Timestamp) -> Decision<AddFinalizer, Plan> {
    let Snapshot { set, clusters, bindings, sources } = snapshot;
    let has_finalizer = set.metadata.has_finalizer(CLUSTER_RESOURCE_SET);
    if !set.metadata.is_deleting() && !has_finalizer {
        return Decision::Ask(AddFinalizer);
    }
    let mut status = Box::new(set.status.clone());
    let generation = set.metadata.generation;
    let paused = pause::verdict(None, &set.metadata);
    Conditions::new(&mut status.conditions, generation, now).set(PAUSED, paused.clone());
    if paused.is_true() {
        return Decision::Do(Plan::Report { ownerships: Vec::new(), status });
    }
    if set.metadata.is_deleting() {
        let is_bound = bindings.iter().any(|record| binding::entry(record, set).is_some());
        let is_done = has_finalizer && !is_bound;
        return Decision::Do(if is_done { Plan::RemoveFinalizer } else { Plan::Wait });
    }
    let is_in_use = clusters.iter().any(|cluster| binding::selects(set, cluster));
    let mut missing = Vec::new();
    let mut ownerships = Vec::new();
    for (named, source) in set.spec.resources.iter().zip(sources) {
        match source {
            Some(source) => ownerships.extend(ownership(set, named.kind, source, is_in_use)),
            None => missing.push(named),
        }
    }
    let verdict = verdict(set, &missing, clusters, bindings);
    LegacyConditions::new(&mut status.deprecated.v1beta1.conditions, now).set(
        RESOURCES_APPLIED,
        &verdict,
        Severity::Warning,
    );
    Conditions::new(&mut status.conditions, generation, now).set(RESOURCES_APPLIED, verdict);
    status.observed_generation = generation;
    Decision::Do(Plan::Report { ownerships, status })
}

/// A set owns its sources while it is in use, since `clusterctl move` follows owners. It owns them
/// at no other time, since the garbage collector deletes a source with its owner.
fn ownership(
    set: &ClusterResourceSet,
    kind: ManifestSourceKind,
    source: &ObjectMeta,
    is_in_use: bool,
) -> Option<Ownership> {
    let owners = if is_in_use {
        owners::renewed(source, owner_reference(set, false))?
    } else if source.is_owned_by(&set.metadata) {
        source.owners().iter().filter(|owner| owner.uid != set.metadata.uid()).cloned().collect()
    } else {
        return None;
    };
    let patch = json!({"metadata": {"ownerReferences": owners}});
    Some(Ownership { kind, source: source.clone(), patch })
}

pub fn verdict(
    set: &ClusterResourceSet,
    missing: &[&ManifestSource],
    clusters: &[Arc<Cluster>],
    bindings: &[Arc<ClusterResourceSetBinding>],
) -> Verdict {
    if let Some(ManifestSource { kind, name, .. }) = missing.first() {
        let of_type = if *kind == ManifestSourceKind::Secret {
            format!(" with the type {SECRET_TYPE}")
        } else {
            String::new()
        };
        return Verdict::no(Reason::NotApplied)
            .because(format!("There is no {kind} {name}{of_type}"));
    }
    let records: HashMap<_, _> = bindings.iter().map(|it| (it.metadata.name(), it)).collect();
    let is_done = |cluster: &Cluster| {
        records.get(cluster.metadata.name()).is_some_and(|record| {
            set.spec.resources.iter().all(|source| binding::applied(record, set, source).is_some())
        })
    };
    let pending =
        clusters.iter().filter(|cluster| binding::selects(set, cluster) && !is_done(cluster));
    match list_names(pending.map(|cluster| cluster.metadata.name())) {
        names if names.is_empty() => Verdict::yes(Reason::Applied),
        names => Verdict::no(Reason::NotApplied)
            .because(format!("Not yet applied to {names}; failures are in this object's events")),
    }
}
