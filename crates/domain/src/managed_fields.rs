//! What a field manager owns, and so whether its next server-side apply would change anything.
//!
//! Comparing values is not enough: a key that has left a template must be applied away, while the
//! same key from someone else must stay. The answer is in the object, so it survives a restart.

use crate::json_text::{offset, replace};
use drover_api::field_managers::CREATOR;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};
use std::{borrow::Cow, collections::BTreeMap};

type Strings = BTreeMap<String, String>;

/// An object's JSON with only those entries of its managed fields that may be applies or Drover's
/// signature. No plan reads the others, and decoding them costs more than decoding the rest of the object.
pub fn without_updates(json: &str) -> Cow<'_, str> {
    #[derive(Deserialize)]
    struct Object<'a> {
        #[serde(borrow)]
        metadata: Metadata<'a>,
    }
    #[derive(Deserialize)]
    struct Metadata<'a> {
        #[serde(borrow, rename = "managedFields")]
        entries: Vec<&'a RawValue>,
    }
    let entries = serde_json::from_str::<Object>(json).map(|object| object.metadata.entries);
    let entries: Vec<&str> = entries.iter().flatten().map(|entry| entry.get()).collect();
    let Some((first, last)) = entries.first().zip(entries.last()) else { return json.into() };
    let all = &json[offset(json, first)..offset(json, last) + last.len()];
    let is_read = |entry: &&str| entry.contains("\"Apply\"") || entry.contains(CREATOR);
    let applies: Vec<&str> = entries.into_iter().filter(is_read).collect();
    replace(json, vec![(all, &applies.join(","))]).into()
}

/// A cache's trim: keeps only the signature and what these managers have applied, in a form that [`Owned`] reads at
/// a tenth of the memory. The result must never be sent to a server.
pub fn compact(metadata: &mut ObjectMeta, managers: &[&str]) {
    keep(metadata, managers, true);
}

/// Like [`compact`], for objects of which only labels and annotations are applied.
pub fn compact_keys(metadata: &mut ObjectMeta, managers: &[&str]) {
    keep(metadata, managers, false);
}

fn keep(metadata: &mut ObjectMeta, managers: &[&str], with_spec: bool) {
    let is_signed = metadata.managed_fields.iter().flatten().any(is_signature);
    let entries = metadata.managed_fields.take().into_iter().flatten();
    let mut kept: Vec<_> = entries
        .filter(|entry| managers.iter().any(|manager| is_apply_by(entry, manager)))
        .map(|entry| ManagedFieldsEntry {
            fields_v1: Some(FieldsV1(summary(&entry, with_spec).into_owned().into())),
            manager: entry.manager,
            operation: entry.operation,
            ..ManagedFieldsEntry::default()
        })
        .collect();
    let signature = || ManagedFieldsEntry { manager: Some(CREATOR.into()), ..Default::default() };
    kept.extend(is_signed.then(signature));
    kept.shrink_to_fit();
    metadata.managed_fields = (!kept.is_empty()).then_some(kept);
}

/// Whether the entry records that Drover has created the object.
pub fn is_signature(entry: &ManagedFieldsEntry) -> bool {
    entry.manager.as_deref() == Some(CREATOR)
}

/// Whether this is the entry of the manager's applies to the main resource.
pub fn is_apply_by(entry: &ManagedFieldsEntry, manager: &str) -> bool {
    entry.manager.as_deref() == Some(manager)
        && entry.operation.as_deref() == Some("Apply")
        && entry.subresource.as_deref().is_none_or(str::is_empty)
}

/// Three lines: label keys, annotation keys, and the spec's field set as JSON.
fn summary(entry: &ManagedFieldsEntry, with_spec: bool) -> Cow<'_, str> {
    let fields = match &entry.fields_v1 {
        Some(FieldsV1(Value::String(compacted))) => return compacted.into(),
        Some(FieldsV1(fields)) => fields,
        None => return "".into(),
    };
    let keys = |map: &str| {
        let members = fields["f:metadata"][map].as_object().into_iter().flat_map(Map::keys);
        members.filter_map(|member| member.strip_prefix("f:")).collect::<Vec<_>>().join(" ")
    };
    let spec = fields.get("f:spec").filter(|_| with_spec).map(Value::to_string).unwrap_or_default();
    [keys("f:labels"), keys("f:annotations"), spec].join("\n").into()
}

/// The fields that one manager has applied to one object.
pub struct Owned<'a> {
    metadata: &'a ObjectMeta,
    summary: Cow<'a, str>,
}

impl<'a> Owned<'a> {
    /// Reads managed fields as the server sends them, or as [`compact`] leaves them.
    pub fn by(manager: &str, metadata: &'a ObjectMeta) -> Self {
        let mut entries = metadata.managed_fields.iter().flatten();
        let entry = entries.find(|entry| is_apply_by(entry, manager));
        Self { metadata, summary: entry.map(|entry| summary(entry, true)).unwrap_or_default() }
    }

    fn line(&self, number: usize) -> &str {
        self.summary.split('\n').nth(number).unwrap_or_default()
    }

    pub fn label_keys(&self) -> impl Iterator<Item = &str> {
        self.line(0).split_ascii_whitespace()
    }

    pub fn annotation_keys(&self) -> impl Iterator<Item = &str> {
        self.line(1).split_ascii_whitespace()
    }

    /// The labels to apply in order to leave them as they are.
    pub fn labels(&self) -> Strings {
        pick(&self.metadata.labels, self.label_keys())
    }

    /// The annotations to apply in order to leave them as they are.
    pub fn annotations(&self) -> Strings {
        pick(&self.metadata.annotations, self.annotation_keys())
    }

    /// Whether the manager owns exactly these labels, and they have these values.
    pub fn has_labels(&self, desired: &Strings) -> bool {
        is_exactly(&self.metadata.labels, self.label_keys(), desired)
    }

    /// Whether the manager owns exactly these annotations, and they have these values.
    pub fn has_annotations(&self, desired: &Strings) -> bool {
        is_exactly(&self.metadata.annotations, self.annotation_keys(), desired)
    }

    /// The spec to apply in order to leave it as it is. `None` if the manager owns none of it.
    pub fn spec(&self, current: &Value) -> Option<Value> {
        serde_json::from_str(self.line(2)).ok().map(|owned| extract(current, &owned))
    }

    /// Whether applying the spec `desired` would leave the spec `current` as it is. Defaults and
    /// other managers' fields in `current` make no difference.
    pub fn has_spec(&self, current: &Value, desired: &Value) -> bool {
        is_applied(current, desired, &serde_json::from_str(self.line(2)).unwrap_or_default())
    }
}

fn pick<'k>(map: &Option<Strings>, keys: impl Iterator<Item = &'k str>) -> Strings {
    keys.filter_map(|key| Some((key.to_owned(), map.as_ref()?.get(key)?.clone()))).collect()
}

fn is_exactly<'k>(
    map: &Option<Strings>,
    mut owned: impl Iterator<Item = &'k str>,
    desired: &Strings,
) -> bool {
    let mut count = 0;
    let all_are_desired = owned.all(|key| {
        count += 1;
        desired
            .get(key)
            .is_some_and(|value| map.as_ref().and_then(|map| map.get(key)) == Some(value))
    });
    all_are_desired && count == desired.len()
}

/// `owned` is the field set at this place: null if nothing is owned, empty for an atomic value.
fn is_applied(current: &Value, desired: &Value, owned: &Value) -> bool {
    let members = || owned.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
    let is_atomic = owned.as_object().is_some_and(Map::is_empty);
    match desired {
        Value::Object(desired) if !is_atomic || desired.is_empty() => {
            members().all(|(name, _)| name.get(2..).is_some_and(|name| desired.contains_key(name)))
                && desired.iter().all(|(name, value)| {
                    is_applied(&current[name], value, &owned[format!("f:{name}")])
                })
        }
        Value::Array(items) if members().next().is_some() => {
            members().count() == items.len()
                && members().all(|(selector, owned)| {
                    match (find_item(current, selector), find_item(desired, selector)) {
                        (Some(current), Some(desired)) => is_applied(current, desired, owned),
                        _ => false,
                    }
                })
        }
        _ => current == desired,
    }
}

fn extract(current: &Value, owned: &Value) -> Value {
    let members = || owned.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
    match current {
        _ if owned.as_object().is_some_and(Map::is_empty) => current.clone(),
        Value::Array(items) => {
            let fields_of =
                |item| members().find(|(selector, _)| find_item(current, selector) == Some(item));
            items.iter().filter_map(|item| Some(extract(item, fields_of(item)?.1))).collect()
        }
        _ => members()
            .filter_map(|(name, owned)| {
                let name = name.strip_prefix("f:")?;
                Some((name, extract(current.get(name)?, owned)))
            })
            .collect(),
    }
}

/// Finds a list's item by `k:{"key":..}` in a keyed list, or by `v:..` in a set.
fn find_item<'v>(list: &'v Value, selector: &str) -> Option<&'v Value> {
    let wanted: Value = serde_json::from_str(selector.get(2..)?).ok()?;
    list.as_array()?.iter().find(|item| match wanted.as_object() {
        Some(keys) => keys.iter().all(|(key, value)| item[key] == *value),
        None => **item == wanted,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn metadata(fields: Value) -> ObjectMeta {
        let theirs = json!({"f:metadata": {"f:labels": {".": {}, "f:theirs": {}}}});
        serde_json::from_value(json!({
            "labels": {"ours": "1", "theirs": "1"},
            "managedFields": [
                {"manager": "us", "operation": "Update", "fieldsV1": theirs},
                {"manager": "us", "operation": "Apply", "subresource": "status", "fieldsV1": theirs},
                {"manager": "us", "operation": "Apply", "fieldsV1": fields},
                {"manager": "them", "operation": "Apply", "fieldsV1": theirs},
            ],
        }))
        .unwrap()
    }

    #[test]
    fn only_the_objects_own_updates_are_cut() {
        let [update, apply] = ["Update", "Apply"].map(|it| json!({"operation": it}));
        let object = |entries: Value| {
            let nested = json!({"metadata": {"managedFields": [update]}});
            json!({"data": nested, "metadata": {"managedFields": entries, "name": "é"}, "spec": nested})
        };
        let cases = [
            (json!([update, apply, update, apply, update]), json!([apply, apply])),
            (json!([update]), json!([])),
            (json!([]), json!([])),
            (Value::Null, Value::Null),
        ];
        for (given, kept) in cases {
            for text in [format!("{}", object(given.clone())), format!("{:#}", object(given))] {
                let cut: Value = serde_json::from_str(&without_updates(&text)).unwrap();
                assert_eq!(cut, object(kept.clone()));
            }
        }
        assert_eq!(&*without_updates("not JSON"), "not JSON");
    }

    #[test]
    fn labels_are_applied_when_exactly_the_desired_keys_are_owned() {
        let raw = metadata(json!({"f:metadata": {"f:labels": {"f:ours": {}}}}));
        let mut compacted = raw.clone();
        compact(&mut compacted, &["us"]);
        assert_eq!(compacted.managed_fields.as_ref().unwrap().len(), 1);
        for metadata in [raw, compacted] {
            let owned = Owned::by("us", &metadata);
            let has = |labels| owned.has_labels(&serde_json::from_value(labels).unwrap());
            assert!(has(json!({"ours": "1"})) && owned.has_labels(&owned.labels()));
            assert!(!has(json!({"ours": "2"})), "a new value");
            assert!(!has(json!({})), "a key to remove");
            assert!(!has(json!({"ours": "1", "theirs": "1"})), "a key to take over");
            assert!(owned.has_annotations(&Strings::new()));
        }
    }

    #[test]
    fn a_spec_is_applied_whatever_defaults_and_others_have_added() {
        let mut metadata = metadata(json!({"f:spec": {
            "f:limits": {"f:ours": {}},
            "f:selector": {},
            "f:gates": {r#"k:{"type":"A"}"#: {".": {}, "f:type": {}, "f:polarity": {}}},
        }}));
        compact(&mut metadata, &["us"]);
        let current = json!({
            "limits": {"ours": 1, "default": 10},
            "selector": {"a": "1", "b": "1"},
            "gates": [{"type": "Theirs"}, {"type": "A", "polarity": "Negative"}],
        });
        let has = |member: &str, value: Value| {
            let mut desired = json!({
                "limits": {"ours": 1},
                "selector": {"a": "1", "b": "1"},
                "gates": [{"type": "A", "polarity": "Negative"}],
            });
            desired[member] = value;
            desired.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            Owned::by("us", &metadata).has_spec(&current, &desired)
        };
        assert!(has("limits", json!({"ours": 1})));
        assert!(!has("limits", json!({"ours": 2})), "a new value");
        assert!(!has("limits", Value::Null), "a field to remove");
        assert!(!has("selector", json!({"a": "1"})), "an atomic value that shrinks");
        assert!(!has("gates", json!([{"type": "A"}])), "a member to remove from an item");
        assert!(!has("gates", json!([{"type": "B"}])), "another item");
    }
}
