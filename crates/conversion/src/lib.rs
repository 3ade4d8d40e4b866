//! Internal to Drover: the older API versions of Cluster API's kinds. No stability promise.
//!
//! An older version has no Rust types. It is a table of steps that lead from the stored version
//! down to it (`tables`). Applied to an object, the steps convert it down, and in reverse they
//! convert it up (`object`). Applied to the stored schema, they give the older schema (`schema`).

mod codec;
mod object;
mod schema;
mod shape;
mod table;
mod tables;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::shape::Shape;
use crate::table::{Step, Table};

/// Gives the version at which a provider serves a group and kind, if that is known.
pub type ProviderVersions<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

/// Why an object cannot be converted.
#[derive(Debug, thiserror::Error)]
#[error("{kind} {name:?} is invalid: {problem}")]
pub struct Error {
    kind: String,
    name: String,
    problem: String,
}

/// One kind in one older version.
struct OlderVersion {
    api_version: String,
    kind: String,
    steps: Vec<Step>,
    shape: Shape,
    stored_api_version: String,
    stored_shape: Shape,
}

static OLDER_VERSIONS: LazyLock<Vec<OlderVersion>> = LazyLock::new(|| {
    let mut versions = Vec::new();
    for definition in drover_api::stored_definitions() {
        let group = text(&definition["spec"]["group"]);
        let kind = text(&definition["spec"]["names"]["kind"]);
        let stored_schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        versions.extend(tables::of(kind).into_iter().map(|table| OlderVersion {
            api_version: format!("{group}/{}", table.version),
            kind: kind.to_owned(),
            shape: Shape::of(&schema::derive(stored_schema, &table.steps)),
            steps: table.steps,
            stored_api_version: format!("{group}/{}", drover_api::VERSION),
            stored_shape: Shape::of(stored_schema),
        }));
    }
    versions
});

/// Converts an object to another version of its kind, by way of the stored one.
///
/// The object may be partial or invalid: server-side apply converts fragments, and the API server
/// converts before it validates.
pub fn convert(
    object: &mut Value,
    api_version: &str,
    providers: ProviderVersions,
) -> Result<(), Error> {
    let kind = text(&object["kind"]).to_owned();
    let source = text(&object["apiVersion"]).to_owned();
    let older = |api_version: &str| {
        let mut versions = OLDER_VERSIONS.iter().filter(|older| older.kind == kind);
        if versions.clone().any(|older| older.stored_api_version == api_version) {
            return Ok(None);
        }
        let found = versions.find(|older| older.api_version == api_version);
        found
            .map(Some)
            .ok_or_else(|| format!("apiVersion: this kind has no version {api_version:?}"))
    };
    let mut run = || -> Result<(), String> {
        let from = older(&source)?;
        let to = older(api_version)?;
        from.map_or(Ok(()), |from| object::up(object, from))?;
        to.map_or(Ok(()), |to| object::down(object, to, providers))?;
        // The API server demands it even of a fragment that has none.
        if object["metadata"].is_null() {
            tree::put(object, &["metadata"], json!({}))?;
        }
        Ok(())
    };
    run().map_err(|problem| Error {
        kind,
        name: text(&object["metadata"]["name"]).to_owned(),
        problem,
    })
}

/// The CustomResourceDefinition of every kind, with all of its versions, oldest first.
pub fn definitions() -> Vec<Value> {
    let mut definitions: Vec<_> = drover_api::stored_definitions().collect();
    for definition in &mut definitions {
        let stored = definition["spec"]["versions"][0].take();
        let tables = tables::of(text(&definition["spec"]["names"]["kind"]));
        let mut versions: Vec<_> =
            tables.iter().map(|table| served_version(&stored, table)).collect();
        versions.push(stored);
        definition["spec"]["versions"] = versions.into();
    }
    definitions
}

fn served_version(stored: &Value, table: &Table) -> Value {
    let mut version = json!({
        "name": table.version,
        "served": true,
        "storage": false,
        "additionalPrinterColumns": table.columns.as_ref().unwrap_or(&stored["additionalPrinterColumns"]),
        "subresources": table.subresources.as_ref().unwrap_or(&stored["subresources"]),
        "schema": { "openAPIV3Schema": schema::derive(&stored["schema"]["openAPIV3Schema"], &table.steps) },
    });
    if table.is_deprecated {
        version["deprecated"] = true.into();
    }
    version
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
