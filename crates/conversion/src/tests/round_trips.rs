//! Seeded properties of every kind in every older version.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

use super::generate::{Generator, assert_fits, damage};
use super::{convert, try_convert};
use crate::table::Change;
use crate::{OLDER_VERSIONS, OlderVersion};

const SEEDS: u64 = 100;
const LOST_GOING_UP: &[&str] =
    &["progressDeadlineSeconds", "revisionHistoryLimit", "definitionFrom"];

fn schema_of(version: &OlderVersion, api_version: &str) -> &'static Value {
    static DEFINITIONS: LazyLock<Vec<Value>> = LazyLock::new(crate::definitions);
    let definition = DEFINITIONS.iter().find(|it| it["spec"]["names"]["kind"] == *version.kind);
    let mut served = definition.unwrap()["spec"]["versions"].as_array().unwrap().iter();
    let served = served.find(|it| api_version.ends_with(it["name"].as_str().unwrap()));
    &served.unwrap()["schema"]["openAPIV3Schema"]
}

fn for_each_case(
    omit: &'static [&'static str],
    check: impl Fn(&OlderVersion, &mut Generator, &str),
) {
    for version in OLDER_VERSIONS.iter() {
        for seed in 0..SEEDS {
            let case = format!("{} {}, seed {seed}", version.api_version, version.kind);
            check(version, &mut Generator { rng: Rng::with_seed(seed), omit }, &case);
        }
    }
}

#[test]
fn a_stored_object_fits_the_older_schema_and_comes_back_unchanged() {
    for_each_case(&[], |version, generator, case| {
        let stored = generator.object(
            &version.stored_api_version,
            &version.kind,
            schema_of(version, &version.stored_api_version),
        );
        let older = convert(&stored, &version.api_version);
        assert_fits(&older, schema_of(version, &version.api_version), "");
        assert_eq!(convert(&older, &version.stored_api_version), stored, "{case}");
    });
}

#[test]
fn an_older_object_comes_back_unchanged_but_for_the_lost_fields() {
    for_each_case(LOST_GOING_UP, |version, generator, case| {
        let mut older = generator.object(
            &version.api_version,
            &version.kind,
            schema_of(version, &version.api_version),
        );
        let mut returned =
            convert(&convert(&older, &version.stored_api_version), &version.api_version);
        // A deployment's field of the same name is kept, so `omit` cannot name this one.
        older
            .pointer_mut("/spec/topology")
            .and_then(Value::as_object_mut)
            .map(|topology| topology.remove("rolloutAfter"));
        // The stored schema has no timeout of 0, which means the default in both.
        let handlers = older.pointer_mut("/status/handlers").and_then(Value::as_array_mut);
        for handler in handlers.into_iter().flatten().filter_map(Value::as_object_mut) {
            handler.retain(|name, value| name != "timeoutSeconds" || *value != 0);
        }
        if version.api_version.ends_with("v1alpha1") {
            returned["metadata"].as_object_mut().unwrap().remove("annotations");
        }
        assert_eq!(returned, older, "{case}");
    });
}

#[test]
fn the_manual_lists_every_field_that_is_lost_or_carried() {
    let manual = include_str!("../../../../docs/v1beta1.md");
    for step in OLDER_VERSIONS.iter().flat_map(|version| &version.steps) {
        let field = match &step.change {
            Change::Retired { older, .. } => (*older).to_owned(),
            Change::Carry { stored: path }
            | Change::CarryOrLabel { stored: path, .. }
            | Change::Substitute { path, .. } => path.join("."),
            _ => continue,
        };
        assert!(manual.contains(&format!("{field}`")), "{field}");
    }
}

#[test]
fn a_damaged_object_is_converted_or_refused_by_name() {
    for_each_case(&[], |version, generator, case| {
        let (older, stored) = (&version.api_version, &version.stored_api_version);
        for (from, schema, to) in [
            (older, schema_of(version, &version.api_version), stored),
            (stored, schema_of(version, &version.stored_api_version), older),
        ] {
            let mut object = generator.object(from, &version.kind, schema);
            for part in ["spec", "spec", "status"] {
                damage(&mut object[part], &mut generator.rng);
            }
            match try_convert(&object, to) {
                Ok(converted) => assert_eq!(converted["apiVersion"], **to, "{case}"),
                Err(error) => assert!(
                    error.starts_with(&format!("{} \"a\" is invalid: s", version.kind)),
                    "{case}: {error}"
                ),
            }
        }
    });
}

#[test]
fn the_rust_types_keep_every_field_of_the_stored_schema() {
    use drover_api::*;
    macro_rules! through_type {
        ($object:expr, $($kind:ident),+) => {
            match crate::text(&$object["kind"]) {
                $(stringify!($kind) => json!(serde_json::from_value::<$kind>($object.clone()).unwrap()),)+
                other => panic!("{other} is not listed"),
            }
        };
    }
    for_each_case(&[], |version, generator, case| {
        let stored = generator.object(
            &version.stored_api_version,
            &version.kind,
            schema_of(version, &version.stored_api_version),
        );
        let written = through_type!(
            stored,
            Cluster,
            ClusterClass,
            ClusterResourceSet,
            ClusterResourceSetBinding,
            ExtensionConfig,
            IPAddress,
            IPAddressClaim,
            Machine,
            MachineDeployment,
            MachineDrainRule,
            MachineHealthCheck,
            MachinePool,
            MachineSet
        );
        assert_eq!(written, stored, "{case}");
    });
}
