//! Finds out by dry runs what `kubectl apply` would store.

use super::report::Unchecked;
use super::{
    edit::{Edit, Id},
    input::Manifest,
    report::Action,
};
use anyhow::Result;
use drover_api::{ClusterClass, GROUP, VERSION, annotations::LAST_APPLIED_CONFIGURATION};
use drover_domain::{Key, gate::pacing::show_as_asked};
use drover_runtime::{
    Client, Collection, Error,
    client::{Request, decode},
};
use http::Method;
use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::APIResource};
use kube::core::{ApiResource, GroupVersion};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Trial {
    /// Every object of the input, changed or not.
    pub input: BTreeSet<Id>,
    pub edits: Vec<Edit>,
    /// Objects of others' kinds that could not be tried.
    pub failures: Vec<(Id, anyhow::Error)>,
    /// Kustomizations, which are not objects to store.
    pub skipped: Vec<Unchecked>,
}

/// With a `manager` the apply is server-side.
pub async fn try_all(
    client: &Client,
    namespace: &str,
    manager: Option<&str>,
    manifests: Vec<Manifest>,
) -> Result<Trial> {
    let (skipped, mut manifests): (Vec<_>, Vec<_>) =
        manifests.into_iter().partition(Manifest::is_kustomization);
    let skipped = skipped.iter().map(|it| Unchecked {
        kind: it.text("/kind").to_owned(),
        namespace: String::new(),
        name: it.place(""),
        reason: "only -k follows it".into(),
    });
    let mut trial = Trial { skipped: skipped.collect(), ..Trial::default() };
    // Others are judged with these in mind.
    manifests.sort_by_key(|it| !["Namespace", "ClusterClass"].contains(&it.text("/kind")));
    let mut served = BTreeMap::new();
    let mut places = BTreeMap::new();
    for mut manifest in manifests {
        let found = discover(client, &mut served, &manifest).await;
        let own = Some(manifest.text("/metadata/namespace")).filter(|own| !own.is_empty());
        let is_namespaced = !matches!(found, Ok((_, false)));
        let namespace = if is_namespaced { own.unwrap_or(namespace) } else { "" };
        let key = Key::new(namespace, manifest.text("/metadata/name"));
        let id = Id::new(manifest.group(), manifest.text("/kind"), key);
        if let Some(twin) = places.insert(id.clone(), manifest.place("")) {
            return Err(manifest.error("metadata.name", format!("is also defined at {twin}")));
        }
        manifest.object["metadata"]["namespace"] = id.key.namespace().into();
        let sides = match found {
            Ok((collection, _)) => {
                try_one(client, &collection, &manifest, &id.key, manager, &trial.edits).await
            }
            Err(error) => Err(error),
        };
        match sides {
            Ok((before, after)) => {
                let edit = Edit { id, manifest: Some(manifest), before, after: Some(after) };
                let differs = edit.before.is_none() || !edit.fields().is_empty();
                trial.edits.extend(differs.then_some(edit));
            }
            Err(error) if id.is_ours() || id.is_template() => return Err(error),
            Err(error) => trial.failures.push((id, error)),
        }
    }
    trial.input = places.into_keys().collect();
    Ok(trial)
}

/// The manifest's collection, and whether that is namespaced. `served` remembers each API version.
async fn discover(
    client: &Client,
    served: &mut BTreeMap<String, Vec<APIResource>>,
    manifest: &Manifest,
) -> Result<(Collection, bool)> {
    let (api_version, kind) = (manifest.text("/apiVersion"), manifest.text("/kind"));
    let version: GroupVersion =
        api_version.parse().map_err(|error| manifest.error("apiVersion", error))?;
    if !served.contains_key(api_version) {
        served.insert(api_version.into(), client.resources(&version).await?.resources);
    }
    let mut resources = served.get(api_version).into_iter().flatten();
    let Some(resource) = resources.find(|it| it.kind == kind && !it.name.contains('/')) else {
        return Err(
            manifest.error("kind", format!("the cluster serves no such kind in {api_version}"))
        );
    };
    let erased = ApiResource::from_gvk_with_plural(&version.with_kind(kind), &resource.name);
    Ok((Collection::new(erased), resource.namespaced))
}

/// Under either API version.
fn class_of(cluster: &Manifest, key: &Key) -> Option<Key> {
    let either = |pointers: [&str; 2]| {
        pointers.into_iter().map(|pointer| cluster.text(pointer)).find(|text| !text.is_empty())
    };
    let namespace = either(["/spec/topology/classRef/namespace", "/spec/topology/classNamespace"]);
    Some(Key::new(
        namespace.unwrap_or(key.namespace()),
        either(["/spec/topology/classRef/name", "/spec/topology/class"])?,
    ))
}

async fn try_one(
    client: &Client,
    collection: &Collection,
    manifest: &Manifest,
    key: &Key,
    manager: Option<&str>,
    earlier: &[Edit],
) -> Result<(Option<Value>, Value)> {
    let class = class_of(manifest, key).map(|class| Id::of::<ClusterClass>(&class));
    let waits_for_class = earlier.iter().any(|edit| Some(&edit.id) == class.as_ref());
    let namespace = Id::of::<Namespace>(&Key::cluster_scoped(key.namespace()));
    let waits_for_namespace =
        earlier.iter().any(|it| it.id == namespace && it.action() == Action::Create);
    let live: Option<Value> =
        client.get(collection, key).await.map_err(|error| refusal(manifest, &error))?;
    let path = collection.path_of(key);
    let action = "try the change".to_owned();
    let applied = live.as_ref().and_then(|live| {
        live["metadata"]["annotations"][LAST_APPLIED_CONFIGURATION].as_str()?.parse().ok()
    });
    let patch = three_way(&applied.unwrap_or_default(), &manifest.object);
    let request = match (manager, &live) {
        (None, Some(_)) => Request::write(action, Method::PATCH, &path, &patch)
            .content_type("application/merge-patch+json"),
        _ => Request::write(action, Method::PATCH, &path, &manifest.object)
            .applied_by(manager.unwrap_or("kubectl")),
    };
    let after = match client
        .send(request.parameter("dryRun", "All").parameter("fieldValidation", "Strict"))
        .await
    {
        Ok(body) => decode(&body, || collection.describe(key))?,
        // The webhook judges by the stored class. The topology is checked against the new one later.
        Err(error) if waits_for_class && is_about_class(&error) => {
            let mut merged = live.clone().unwrap_or_default();
            json_patch::merge(&mut merged, &patch);
            merged
        }
        // A dry run makes no namespace, so nothing can be admitted into a new one.
        Err(error) if waits_for_namespace && error.code() == Some(404) => manifest.object.clone(),
        Err(error) => return Err(refusal(manifest, &error)),
    };
    let stored = |mut object: Value| -> Result<Value> {
        if manifest.group() == GROUP {
            let converted =
                drover_conversion::convert(&mut object, &format!("{GROUP}/{VERSION}"), &|_, _| {
                    None
                });
            converted.map_err(|error| manifest.error("", error))?;
            show_as_asked(&mut object);
        }
        Ok(object)
    };
    Ok((live.map(stored).transpose()?, stored(after)?))
}

/// A merge patch that sets what is `wanted`, and removes what only the last apply had.
fn three_way(applied: &Value, wanted: &Value) -> Value {
    let Value::Object(members) = wanted else { return wanted.clone() };
    let mut patch = json!({});
    applied.as_object().into_iter().flatten().for_each(|(name, _)| patch[name] = Value::Null);
    members.iter().for_each(|(name, member)| patch[name] = three_way(&applied[name], member));
    // kubectl's record always has annotations, and those of others must outlive it.
    if let Some(annotations) =
        patch.get_mut("annotations").filter(|annotations| annotations.is_null())
    {
        *annotations = three_way(&applied["annotations"], &json!({}));
    }
    patch
}

fn is_about_class(error: &Error) -> bool {
    let Some(status) = error.status().filter(|status| status.message.contains("admission webhook"))
    else {
        return false;
    };
    let causes = status.details.iter().flat_map(|details| &details.causes);
    causes.clone().count() > 0
        && causes
            .into_iter()
            .all(|cause| cause.message.contains("class") || cause.field.contains("variables"))
}

/// The server's refusal, at the line of the field that it blames.
fn refusal(manifest: &Manifest, error: &Error) -> anyhow::Error {
    let Some(status) = error.status() else { return anyhow::anyhow!("{error}") };
    if manifest.text("/kind") == "Secret" {
        // A refusal can quote the whole object.
        return manifest
            .error("", format!("the server answered {} {}", status.code, status.reason));
    }
    let causes: Vec<_> = status
        .details
        .iter()
        .flat_map(|details| &details.causes)
        .filter(|cause| !cause.field.is_empty())
        .collect();
    let between =
        |before: &str, after: char| status.message.split_once(before)?.1.split_once(after);
    if let Some((field, _)) = between("unknown field \"", '"') {
        manifest.error(field, "is not a field of this kind")
    } else if let Some((field, cause)) = between("): .", ':') {
        manifest.error(field, cause.trim())
    } else if causes.is_empty() {
        manifest.error("", &status.message)
    } else {
        let each: Vec<_> = causes
            .iter()
            .map(|cause| manifest.error(&cause.field, &cause.message).to_string())
            .collect();
        anyhow::anyhow!(each.join("; "))
    }
}

#[test]
fn a_client_side_apply_removes_only_what_it_set_before() {
    let applied = json!({"metadata": {"annotations": {"mine": "1"}}, "spec": {"gone": 1, "kept": {"a": 1, "b": 2}}});
    let wanted = json!({"metadata": {}, "spec": {"kept": {"a": 3}}});
    let expected = json!({"metadata": {"annotations": {"mine": null}}, "spec": {"gone": null, "kept": {"a": 3, "b": null}}});
    assert_eq!(three_way(&applied, &wanted), expected);
}
