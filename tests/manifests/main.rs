//! Cluster API's sample manifests are admitted. `just manifests DIR` runs this.
#![cfg(test)]

#[path = "../e2e/harness/mod.rs"]
pub mod harness;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

const GROUPS: [&str; 3] = [drover_api::GROUP, drover_api::ADDONS_GROUP, drover_api::IPAM_GROUP];

fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(dir).unwrap_or_else(|error| panic!("cannot list {}: {error}", dir.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Fills in `${NAME}` and `${NAME:=default}`, as clusterctl does.
fn fill_in(template: &str, namespace: &str) -> String {
    let mut pieces = template.split("${");
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (variable, rest) = piece.split_once('}').unwrap();
        text += match variable {
            "NAMESPACE" => namespace,
            "CLUSTER_NAME" => "sample",
            "KUBERNETES_VERSION" => "v1.34.3",
            "CONTROL_PLANE_MACHINE_COUNT" | "WORKER_MACHINE_COUNT" => "3",
            _ => variable.split_once(":=").unwrap_or_else(|| panic!("{variable} has no value")).1,
        };
        text += rest;
    }
    text
}

/// A file's objects of the kinds that Drover serves. The others are their providers' to admit.
fn core_objects(file: &Path, namespace: &str) -> Vec<Value> {
    let yaml = fill_in(&fs::read_to_string(file).unwrap(), namespace);
    let mut objects = drover_stack::manifests::parse(&yaml).unwrap();
    objects.retain(|object| {
        GROUPS.contains(&object["apiVersion"].as_str().unwrap().split('/').next().unwrap())
    });
    objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = namespace.into());
    objects
}

#[tokio::test]
async fn every_sample_is_admitted_and_can_be_applied_again() {
    let root = std::env::var_os("DROVER_MANIFESTS").expect("DROVER_MANIFESTS must name the folder");
    let stack = harness::Stack::shared().await;
    let mut admitted = 0;
    for folder in entries(Path::new(&root)).into_iter().filter(|path| path.is_dir()) {
        let files = entries(&folder);
        for file in &files {
            let ns = stack.namespace("sample").await;
            let own = core_objects(file, &ns.name);
            let is_needed = |object: &Value| {
                let class = &object["metadata"]["name"];
                let mut topologies = own.iter().map(|cluster| &cluster["spec"]["topology"]);
                object["kind"] == "ClusterClass"
                    && topologies
                        .any(|it| it["class"] == *class || it["classRef"]["name"] == *class)
            };
            let classes: Vec<_> = files
                .iter()
                .flat_map(|file| core_objects(file, &ns.name))
                .filter(is_needed)
                .collect();
            let items = [&classes[..], &own].concat();
            let list = stack.dir.path().join(file.file_name().unwrap());
            fs::write(
                &list,
                json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string(),
            )
            .unwrap();
            // Not a server-side apply: the API server refuses that for the nulls in some samples.
            for _ in ["create", "update"] {
                stack.kubectl(&["apply", "-f", list.to_str().unwrap()]).await.success();
            }
            println!("{}: {} objects", file.display(), own.len());
            admitted += own.len();
        }
    }
    assert!(admitted > 0, "{root:?} holds no folder of manifests");
}
