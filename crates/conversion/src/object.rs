//! Applies a table's steps to an object.

use drover_api::annotations::CONVERSION_DATA;
use serde_json::Value;

use crate::table::{Change, Step};
use crate::tree::{self, Outcome, Problem};
use crate::{OlderVersion, ProviderVersions, shape::Shape};

/// Holds what the older version cannot, in the stored version's shape. Cluster API puts the whole
/// object there, so either can read the other's.
const CARRIED: &[&str] = &["metadata", "annotations", CONVERSION_DATA];
/// Marks a label that only the older version shows.
const LABEL_WAS_SET: &[&str] =
    &["metadata", "annotations", "conversion.cluster.x-k8s.io/cluster-name-label-set"];

/// The API server's bound on an object's annotations, keys and values together.
const MOST_ANNOTATION_BYTES: usize = 256 << 10;

pub fn down(
    object: &mut Value,
    version: &OlderVersion,
    providers: ProviderVersions,
) -> Result<(), String> {
    let namespace = object["metadata"]["namespace"].as_str().map(str::to_owned);
    let mut carried = Value::Null;
    for Step { scope, change } in &version.steps {
        tree::each(object, scope, &mut |place| match change {
            Change::Move { stored, older, codec } => match tree::take(place, stored)? {
                Some(value) => {
                    tree::put(place, older, codec.down(value, namespace.as_deref(), providers))
                }
                None => Ok(()),
            },
            Change::Carry { stored } => tree::take(place, stored)?
                .map_or(Ok(()), |value| tree::put(&mut carried, stored, value)),
            Change::CarryOrLabel { stored, label } => {
                let value = tree::take(place, stored)?.unwrap_or_default();
                if value.is_string() && place["metadata"]["labels"].get(label).is_none() {
                    tree::put(place, &["metadata", "labels", label], value.clone())?;
                    tree::put(place, LABEL_WAS_SET, "false".into())?;
                }
                // Null is carried too, or the label would fill in a field that was unset.
                tree::put(&mut carried, stored, value)
            }
            Change::Substitute { path, stored, older } if holds(place, path, stored) => {
                tree::put(&mut carried, path, (*stored).into())?;
                tree::put(place, path, (*older).into())
            }
            _ => Ok(()),
        })?;
    }
    tree::take(object, CARRIED)?;
    if !carried.is_null() {
        tree::put(object, CARRIED, carried.to_string().into())?;
    }
    // Too many annotations would fail the conversion, and with it every list that has the object.
    for record in [CARRIED, LABEL_WAS_SET] {
        if annotation_bytes(object) > MOST_ANNOTATION_BYTES {
            tree::take(object, record)?;
        }
    }
    finish(object, &version.api_version, &version.shape)
}

fn annotation_bytes(object: &Value) -> usize {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.map(|(key, value)| key.len() + crate::text(value).len()).sum()
}

pub fn up(object: &mut Value, version: &OlderVersion) -> Result<(), String> {
    let carried = take_carried(object)?;
    let restore = |place: &mut Value, path: &[&str], value: Option<Value>| match value {
        None | Some(Value::Null) => Ok(()),
        Some(value) if version.stored_shape.has_type_at(path, &value) => {
            tree::put(place, path, value)
        }
        Some(value) => {
            Err(Problem::at(CARRIED, format!("{value} has the wrong type for {}", path.join("."))))
        }
    };
    for Step { scope, change } in version.steps.iter().rev() {
        tree::each(object, scope, &mut |place| match change {
            Change::Move { stored, older, codec } => match tree::take(place, older)? {
                Some(value) => tree::put(
                    place,
                    stored,
                    codec.up(value).map_err(|reason| Problem::at(older, reason))?,
                ),
                None => Ok(()),
            },
            Change::Carry { stored } => {
                restore(place, stored, tree::get(&carried, stored).cloned())
            }
            Change::CarryOrLabel { stored, label } => {
                let value =
                    tree::get(&carried, stored).or(place["metadata"]["labels"].get(label)).cloned();
                if tree::take(place, LABEL_WAS_SET)?.is_some_and(|was_set| was_set == "false") {
                    tree::take(place, &["metadata", "labels", label])?;
                }
                restore(place, stored, value)
            }
            Change::Substitute { path, stored, older }
                if holds(place, path, older) && holds(&carried, path, stored) =>
            {
                tree::put(place, path, (*stored).into())
            }
            _ => Ok(()),
        })?;
    }
    finish(object, &version.stored_api_version, &version.stored_shape)
}

fn holds(value: &Value, path: &[&str], expected: &str) -> bool {
    tree::get(value, path).is_some_and(|found| found == expected)
}

fn take_carried(object: &mut Value) -> Outcome<Value> {
    let Some(annotation) = tree::take(object, CARRIED)? else { return Ok(Value::Null) };
    serde_json::from_str(crate::text(&annotation))
        .map_err(|error| Problem::at(CARRIED, format!("is not JSON: {error}")))
}

fn finish(object: &mut Value, api_version: &str, shape: &Shape) -> Result<(), String> {
    for part in ["spec", "status"] {
        if object
            .get_mut(part)
            .is_some_and(|value| !shape.property(part).is_some_and(|it| it.prune(value)))
        {
            tree::take(object, &[part])?;
        }
    }
    Ok(tree::put(object, &["apiVersion"], api_version.into())?)
}
