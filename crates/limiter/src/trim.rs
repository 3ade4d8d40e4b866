//! What the limiter's caches keep.

use drover_api::{
    Cluster, Condition, ConditionStatus, Machine, MachinePool, MachineSet,
    annotations::{KEEP_FAILED_HOOK, PENDING_HOOKS, UPDATE_IN_PROGRESS},
    conditions::{
        CONTROL_PLANE_INITIALIZED, HEALTH_CHECK_SUCCEEDED, NODE_READY, OWNER_REMEDIATED,
        PROVISIONING_ADMITTED, UPDATING,
    },
};
use drover_domain::{conditions, gate::Steps};
use drover_limiter_plan::fleet::control_plane_fields;
use drover_runtime::{
    cache::{Keep, Sieve},
    provider::Reading,
};
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::Value;

const UNREAD_METADATA: [(&str, Keep); 2] =
    [("finalizers", Keep::Nothing), ("managedFields", Keep::Nothing)];

/// Of the many infrastructure machines, only the owners are read.
const SERVER: Sieve =
    Sieve { metadata: &UNREAD_METADATA, spec: Keep::Nothing, status: Keep::Nothing };

pub const PROVIDER_OBJECTS: Reading = Reading {
    sifting: Some(|it| it.kind.ends_with("Machine").then_some(&SERVER)),
    trim: provider_object,
};

pub const MACHINE: Sieve = Sieve {
    metadata: &UNREAD_METADATA,
    spec: Keep::Members(&["clusterName", "failureDomain", "infrastructureRef", "providerID"]),
    status: Keep::Only(&[
        (
            "conditions",
            Keep::Conditions(&[
                HEALTH_CHECK_SUCCEEDED,
                OWNER_REMEDIATED,
                NODE_READY,
                UPDATING,
                PROVISIONING_ADMITTED,
            ]),
        ),
        ("deletion", Keep::All),
        ("initialization", Keep::Members(&["infrastructureProvisioned"])),
        ("nodeRef", Keep::All),
    ]),
};

fn trim_metadata(metadata: &mut ObjectMeta) {
    metadata.managed_fields = None;
    metadata.finalizers = None;
    if let Some(annotations) = &mut metadata.annotations {
        annotations.retain(|key, _| {
            key.starts_with("drover.dev/")
                || key.starts_with("cluster.x-k8s.io/")
                || [UPDATE_IN_PROGRESS, PENDING_HOOKS, KEEP_FAILED_HOOK].contains(&key.as_str())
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

pub fn cluster(cluster: &mut Cluster) {
    trim_metadata(&mut cluster.metadata);
    cluster.spec.topology = None;
    let status = std::mem::take(&mut cluster.status);
    cluster.status.initialization = status.initialization;
    cluster.status.conditions =
        trim_conditions(&status.conditions, &[(CONTROL_PLANE_INITIALIZED, true)]);
}

pub fn machine(machine: &mut Machine) {
    trim_metadata(&mut machine.metadata);
    let status = &mut machine.status;
    let mut wanted = vec![
        (HEALTH_CHECK_SUCCEEDED, false),
        (OWNER_REMEDIATED, false),
        (NODE_READY, true),
        (UPDATING, true),
    ];
    if status.node_ref.is_none() {
        wanted.extend([(PROVISIONING_ADMITTED, true), (PROVISIONING_ADMITTED, false)]);
    }
    status.conditions = trim_conditions(&status.conditions, &wanted);
}

pub fn set(set: &mut MachineSet) {
    trim_metadata(&mut set.metadata);
    let status = std::mem::take(&mut set.status);
    set.status.conditions = trim_conditions(&status.conditions, &[(PROVISIONING_ADMITTED, false)]);
}

/// Only the lengths of the two lists are read.
pub fn pool(pool: &mut MachinePool) {
    trim_metadata(&mut pool.metadata);
    pool.spec.provider_id_list.fill(String::new());
    let status = std::mem::take(&mut pool.status);
    pool.status.node_refs = vec![Default::default(); status.node_refs.len()];
    pool.status.conditions = trim_conditions(&status.conditions, &[(PROVISIONING_ADMITTED, false)]);
}

fn provider_object(object: &mut DynamicObject) {
    trim_metadata(&mut object.metadata);
    (object.metadata.labels, object.metadata.annotations, object.types) = Default::default();
    let mut whole = object.data.take();
    for pointer in Steps::fields().chain(control_plane_fields()) {
        if let Some(value) = whole.pointer_mut(pointer).map(Value::take) {
            *pointer.split('/').skip(1).fold(&mut object.data, |parent, name| &mut parent[name]) =
                value;
        }
    }
}
