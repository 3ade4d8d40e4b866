//! Derives an older version's schema from the stored one.

use serde_json::{Map, Value, json};

use crate::codec::Codec;
use crate::table::{Change, Step};

/// Fields that the older versions got after the stored one existed, with its stricter rules.
const STRICT_FIELDS: &[&str] = &[
    "kubernetesVersions",
    "machines",
    "matchExpressions",
    "rollout",
    "taints",
    "unhealthyExpressions",
    "unhealthyMachineConditions",
    "upgrade",
    "upgradePlan",
    "versions",
];

pub fn derive(stored: &Value, steps: &[Step]) -> Value {
    let mut schema = stored.clone();
    for Step { scope, change } in steps {
        apply(node(&mut schema, scope), change);
    }
    schema
}

fn apply(scope: &mut Value, change: &Change) {
    match change {
        Change::Relax => relax(scope),
        Change::Move { stored, older, codec } => {
            let (schema, required) = remove(scope, stored);
            *node(scope, older) = Codec::schema(*codec, schema);
            set_required(scope, older, required);
        }
        Change::Carry { stored } | Change::CarryOrLabel { stored, .. } => {
            drop(remove(scope, stored))
        }
        Change::Substitute { path, stored, .. } => {
            node(scope, path)["enum"]
                .as_array_mut()
                .into_iter()
                .for_each(|values| values.retain(|value| value != stored));
        }
        Change::Retired { older, schema } => node(scope, &[older]).clone_from(schema),
        Change::Keywords { path, keywords } => {
            if let (Value::Object(schema), Value::Object(keywords)) = (node(scope, path), keywords)
            {
                schema.extend(keywords.clone());
                schema.retain(|_, value| !value.is_null());
            }
        }
        Change::Required { path, required } => set_required(scope, path, *required),
    }
}

/// Undoes what the stored version tightened throughout: no empty objects or lists, and stated list types.
fn relax(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "minProperties" | "minItems" => false,
        "x-kubernetes-list-type" => value != "atomic",
        _ => true,
    });
    keywords.get_mut("items").into_iter().for_each(relax);
    let properties =
        keywords.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    properties
        .filter(|(name, _)| !STRICT_FIELDS.contains(&name.as_str()))
        .for_each(|(_, property)| relax(property));
}

/// The schema at a path. Objects that are missing on the way are created.
fn node<'a>(schema: &'a mut Value, path: &[&str]) -> &'a mut Value {
    path.iter().fold(schema, |schema, name| {
        let child =
            if *name == "*" { &mut schema["items"] } else { &mut schema["properties"][name] };
        if child.is_null() {
            *child = json!({ "type": "object" });
        }
        child
    })
}

/// Removes a property, and the objects on the way to it that have no other. Also says if it was required.
fn remove(schema: &mut Value, path: &[&str]) -> (Value, bool) {
    let Some((name, parents)) = path.split_last() else { return (Value::Null, false) };
    let parent = node(schema, parents);
    let required = parent["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let removed =
        parent["properties"].as_object_mut().and_then(|properties| properties.remove(*name));
    let is_emptied = parent["properties"].as_object().is_some_and(Map::is_empty);
    set_required(schema, path, false);
    if is_emptied {
        remove(schema, parents);
    }
    (removed.unwrap_or_default(), required)
}

fn set_required(schema: &mut Value, path: &[&str], required: bool) {
    let Some((name, parents)) = path.split_last() else { return };
    let Value::Object(parent) = node(schema, parents) else { return };
    let mut names = parent
        .remove("required")
        .as_mut()
        .and_then(Value::as_array_mut)
        .map(std::mem::take)
        .unwrap_or_default();
    names.retain(|other| other != name);
    names.extend(required.then(|| json!(name)));
    if !names.is_empty() {
        parent.insert("required".into(), names.into());
    }
}
