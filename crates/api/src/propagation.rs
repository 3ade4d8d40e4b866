//! Which fields of a Machine's template are changed in place, and which replace the Machine.

use serde::Serialize;
use serde_json::Value;

use crate::declare::camel_case;
use crate::{MachineSpec, MachineTemplate};

/// A field that differs between two Machine specs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldChange {
    /// The field's name in JSON, such as `infrastructureRef`.
    pub field: String,
    /// Its present value; null if unset.
    pub from: Value,
    /// Its desired value; null if unset.
    pub to: Value,
}

fn change<T: PartialEq + Serialize>(field: &str, from: &T, to: &T) -> Option<FieldChange> {
    let json = |value| serde_json::to_value(value).unwrap_or_default();
    (from != to).then(|| FieldChange { field: camel_case(field), from: json(from), to: json(to) })
}

macro_rules! classify {
    (rollout: $($rollout:ident),+; in_place: $($in_place:ident),+; identity: $($identity:ident),+;) => {
        impl MachineSpec {
            /// The differences from `desired` that only new Machines can make good.
            ///
            /// Compare templates with each other: a Machine's own references name clones.
            pub fn rollout_changes(&self, desired: &Self) -> Vec<FieldChange> {
                // Without `..`, so that a new field does not compile until it is classified.
                let Self { $($rollout,)+ $($in_place: _,)+ $($identity: _,)+ } = self;
                [$(change(stringify!($rollout), $rollout, &desired.$rollout)),+].into_iter().flatten().collect()
            }

            /// Whether [`rollout_changes`](Self::rollout_changes) would list anything.
            pub fn needs_rollout(&self, desired: &Self) -> bool {
                $(self.$rollout != desired.$rollout)||+
            }

            /// The differences from `desired` that existing Machines can take on.
            pub fn in_place_changes(&self, desired: &Self) -> Vec<FieldChange> {
                [$(change(stringify!($in_place), &self.$in_place, &desired.$in_place)),+].into_iter().flatten().collect()
            }

            /// Takes the in-place fields from `desired`, unset ones too.
            pub fn copy_in_place_from(&mut self, desired: &Self) {
                $(self.$in_place.clone_from(&desired.$in_place);)+
            }

            /// Takes the fields that cause a rollout from `desired`, unset ones too.
            pub fn copy_rollout_from(&mut self, desired: &Self) {
                $(self.$rollout.clone_from(&desired.$rollout);)+
            }
        }
    };
}

classify! {
    rollout: version, bootstrap, infrastructure_ref, failure_domain;
    in_place: min_ready_seconds, readiness_gates, deletion, taints;
    identity: cluster_name, provider_id;
}

impl MachineTemplate {
    /// Takes the labels, annotations and in-place spec fields from `desired`.
    pub fn copy_in_place_from(&mut self, desired: &Self) {
        let Self { metadata, spec } = self;
        metadata.clone_from(&desired.metadata);
        spec.copy_in_place_from(&desired.spec);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn full_spec() -> MachineSpec {
        serde_json::from_value(json!({
            "clusterName": "production",
            "providerID": "sim://1",
            "version": "v1.34.3",
            "bootstrap": { "dataSecretName": "" },
            "infrastructureRef": { "apiGroup": "example.com", "kind": "ServerTemplate", "name": "large" },
            "failureDomain": "east",
            "minReadySeconds": 0,
            "readinessGates": [{ "conditionType": "Warm" }],
            "deletion": { "nodeDrainTimeoutSeconds": 60 },
            "taints": [{ "key": "gpu", "effect": "NoSchedule", "propagation": "Always" }],
        }))
        .unwrap()
    }

    fn fields(changes: Vec<FieldChange>) -> Vec<String> {
        changes.into_iter().map(|change| change.field).collect()
    }

    #[test]
    fn copying_in_place_fields_leaves_exactly_the_rollout_fields_different() {
        let (mut spec, desired) = (MachineSpec::default(), full_spec());
        assert_eq!(
            fields(spec.in_place_changes(&desired)),
            ["minReadySeconds", "readinessGates", "deletion", "taints"]
        );
        spec.copy_in_place_from(&desired);
        assert_eq!(spec.in_place_changes(&desired), []);
        assert_eq!(
            fields(spec.rollout_changes(&desired)),
            ["version", "bootstrap", "infrastructureRef", "failureDomain"]
        );
        assert_eq!(spec.provider_id, None);
    }

    #[test]
    fn in_place_and_identity_fields_need_no_rollout() {
        let (mut spec, desired) = (MachineSpec::default(), full_spec());
        assert!(spec.needs_rollout(&desired));
        spec.copy_rollout_from(&desired);
        assert!(!spec.needs_rollout(&desired));
    }
}
