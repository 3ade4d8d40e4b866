//! What the caches keep. Three objects per Machine are most of this service's memory.

use drover_api::{Machine, MachineHealthCheck, MachineSet, conditions::*, field_managers, labels};
use drover_domain::{Object, managed_fields};
use drover_runtime::{
    cache::{Heading, Keep, Sieve},
    provider::Reading,
};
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

/// A status that is sifted like this must never be the base of a write.
pub const MACHINE: Sieve = Sieve {
    metadata: &[],
    spec: Keep::All,
    status: Keep::Only(&[
        ("conditions", Keep::Conditions(&MACHINE_CONDITIONS)),
        ("deletion", Keep::All),
        (
            "deprecated",
            Keep::Only(&[("v1beta1", Keep::Only(&[("conditions", Keep::Conditions(&[READY]))]))]),
        ),
        ("nodeInfo", Keep::Members(&["kubeletVersion"])),
        ("nodeRef", Keep::All),
    ]),
};

pub fn machine(machine: &mut Machine) {
    managed_fields::compact(&mut machine.metadata, &[field_managers::MACHINE_SET]);
    machine.status.deprecated.v1beta1.conditions.retain(|ready| ready.status != "True");
}

const CLONE: Sieve = Sieve { metadata: &[], spec: Keep::Nothing, status: Keep::Nothing };

pub const PROVIDER_OBJECTS: Reading =
    Reading { sifting: Some(|it| is_clone(it).then_some(&CLONE)), trim: provider_object };

/// An infrastructure machine or bootstrap config that a set has made.
pub fn is_clone(heading: &Heading) -> bool {
    heading.has_label(labels::SET_NAME) && !heading.kind.ends_with("Template")
}

pub fn provider_object(object: &mut DynamicObject) {
    // Only a clone is sifted, which leaves it no decoded spec.
    if object.data.is_object() {
        generated(object);
    } else {
        let managers = [field_managers::MACHINE_SET, field_managers::MACHINE_SET_METADATA];
        managed_fields::compact_keys(&mut object.metadata, &managers);
    }
}
