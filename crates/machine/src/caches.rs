//! What both controllers watch.

use drover_api::{
    Cluster, Machine, MachineDeployment, MachinePool, MachineSet,
    annotations::{CERTIFICATES_EXPIRY, UPDATE_IN_PROGRESS},
    conditions::READY,
    labels::CLUSTER_NAME,
};
use drover_domain::MetaExt;
use drover_runtime::{
    Cache, Service,
    cache::drop_managed_fields,
    extensions::{ExtensionArgs, Extensions},
    provider::{self, Providers},
    workload::Workloads,
};
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::Value;

/// All that the contracts let the core read from a provider's `spec`.
const CONTRACT_SPEC_FIELDS: [&str; 5] =
    ["controlPlaneEndpoint", "failureDomain", "providerID", "replicas", "version"];
const CONDITION_LISTS: [&str; 3] =
    ["/status/conditions", "/status/v1beta2/conditions", "/status/deprecated/v1beta1/conditions"];

#[derive(Clone)]
pub struct Caches {
    pub clusters: Cache<Cluster>,
    pub machines: Cache<Machine>,
    pub sets: Cache<MachineSet>,
    pub deployments: Cache<MachineDeployment>,
    pub pools: Cache<MachinePool>,
    pub providers: Providers,
    pub workloads: Workloads,
    pub extensions: Extensions,
}

impl Caches {
    pub fn start(service: &Service, extensions: &ExtensionArgs) -> Self {
        let clusters = service.watch();
        Self {
            machines: service.watch(),
            sets: service.watch(),
            deployments: service.watch(),
            pools: service.watch(),
            providers: Providers::start(service, keep_contract_fields),
            workloads: Workloads::start(service, &clusters, drop_managed_fields),
            extensions: Extensions::start(service, extensions),
            clusters,
        }
    }
}

fn keep_contract_fields(object: &mut DynamicObject) {
    drop_managed_fields(object);
    keep_contract_spec(object);
    if object.metadata.owners().iter().any(|it| matches!(&*it.kind, "Machine" | "MachineSet")) {
        keep_what_a_machine_reads(object);
    }
}

fn keep_contract_spec(object: &mut DynamicObject) {
    if let Some(spec) = object.data.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|field, _| CONTRACT_SPEC_FIELDS.contains(&field.as_str()));
    }
}

/// There are two such objects for each Machine, which makes them most of this service's memory.
fn keep_what_a_machine_reads(object: &mut DynamicObject) {
    let ObjectMeta { labels, annotations, .. } = &mut object.metadata;
    for (map, keys) in
        [(labels, &[CLUSTER_NAME][..]), (annotations, &[CERTIFICATES_EXPIRY, UPDATE_IN_PROGRESS])]
    {
        let mut all = map.take().unwrap_or_default();
        for (key, value) in keys.iter().filter_map(|key| all.remove_entry(*key)) {
            map.get_or_insert_default().insert(key, value);
        }
    }
    pack_for_machine(object);
}

/// Keeps, as text, what a Machine reads of its provider's object besides the metadata.
pub fn pack_for_machine(object: &mut DynamicObject) {
    keep_contract_spec(object);
    for list in CONDITION_LISTS {
        if let Some(Value::Array(conditions)) = object.data.pointer_mut(list) {
            conditions.retain(|condition| condition["type"] == READY);
        }
    }
    provider::pack(object);
}
