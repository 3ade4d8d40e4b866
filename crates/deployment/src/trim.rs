//! What the caches keep. Three objects per Machine are most of this service's memory.

use drover_api::{
    Machine, MachineHealthCheck, MachineSet, MachineStatus, conditions::*, field_managers, labels,
};
use drover_domain::{MetaExt, Object, managed_fields};
use drover_runtime::provider::Reading;
use kube::core::DynamicObject;

const MACHINE_CONDITIONS: [&str; 9] = [
    READY,
    AVAILABLE,
    UP_TO_DATE,
    UPDATING,
    NODE_READY,
    NODE_HEALTHY,
    HEALTH_CHECK_SUCCEEDED,
    OWNER_REMEDIATED,
    PROVISIONING_ADMITTED,
];

/// For kinds that a topology applies.
pub fn generated<T: Object>(object: &mut T) {
    managed_fields::compact(object.meta_mut(), &[field_managers::TOPOLOGY]);
}

pub fn set(set: &mut MachineSet) {
    managed_fields::compact(&mut set.metadata, &[field_managers::MACHINE_DEPLOYMENT]);
}

pub fn check(check: &mut MachineHealthCheck) {
    (check.metadata.managed_fields, check.status) = Default::default();
}

/// A status that is trimmed like this must never be the base of a write.
pub fn machine(machine: &mut Machine) {
    managed_fields::compact(&mut machine.metadata, &[field_managers::MACHINE_SET]);
    let MachineStatus { conditions, node_ref, node_info, deprecated, deletion, .. } =
        std::mem::take(&mut machine.status);
    let status = &mut machine.status;
    status.node_ref = node_ref;
    status.deletion = deletion;
    if let Some(info) = node_info {
        status.node_info.get_or_insert_default().kubelet_version = info.kubelet_version;
    }
    status.conditions = conditions;
    status.conditions.retain(|condition| MACHINE_CONDITIONS.contains(&&*condition.type_));
    status.conditions.shrink_to_fit();
    let legacy = deprecated
        .v1beta1
        .conditions
        .into_iter()
        .find(|it| it.type_ == READY && it.status != "True");
    status.deprecated.v1beta1.conditions = legacy.map(|ready| vec![ready]).unwrap_or_default();
}

pub const PROVIDER_OBJECTS: Reading =
    Reading { needs_data: |object| !is_clone(object), trim: provider_object };

/// An infrastructure machine or bootstrap config that a set has made.
pub fn is_clone(object: &DynamicObject) -> bool {
    let is_template = object.types.as_ref().is_none_or(|types| types.kind.ends_with("Template"));
    object.metadata.label(labels::SET_NAME).is_some() && !is_template
}

pub fn provider_object(object: &mut DynamicObject) {
    if is_clone(object) {
        let managers = [field_managers::MACHINE_SET, field_managers::MACHINE_SET_METADATA];
        managed_fields::compact_keys(&mut object.metadata, &managers);
    } else {
        generated(object);
    }
}
