//! The manifests under `deploy/`, and what they need from a cluster.

use std::path::{Path, PathBuf};
use std::process::Command;

use drover_stack::{Programs, manifests};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Namespace, Run, is_true, name};

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The objects of a kustomization under `deploy/`, or at an absolute path.
pub async fn render(folder: impl AsRef<Path>) -> Vec<Value> {
    let mut kubectl = Command::new(Programs::kubectl().unwrap());
    let yaml =
        Run::of(kubectl.arg("kustomize").arg(checkout("deploy").join(folder))).await.success();
    manifests::parse(&yaml).unwrap()
}

/// A script in `release/`, which finds the tests' kubectl.
pub fn release_script(name: &str) -> Command {
    let kubectl = Programs::kubectl().unwrap();
    let path =
        format!("{}:{}", kubectl.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut script = Command::new(checkout("release").join(name));
    script.env("PATH", path);
    script
}

/// A user's kustomization of an overlay and components.
pub fn mix(overlay: &str, components: &[&str]) -> TempDir {
    let site = tempfile::tempdir().unwrap();
    // kustomize takes no absolute path.
    std::os::unix::fs::symlink(checkout("deploy"), site.path().join("deploy")).unwrap();
    let components: Vec<_> =
        components.iter().map(|it| format!("deploy/components/{it}")).collect();
    let text =
        json!({"resources": [format!("deploy/overlays/{overlay}")], "components": components});
    std::fs::write(site.path().join("kustomization.yaml"), text.to_string()).unwrap();
    site
}

/// cert-manager's and the Prometheus operator's kinds, without their schemas.
pub fn operator_kinds() -> [Value; 4] {
    [
        ("cert-manager.io", "Issuer"),
        ("cert-manager.io", "Certificate"),
        ("monitoring.coreos.com", "PodMonitor"),
        ("monitoring.coreos.com", "PrometheusRule"),
    ]
    .map(|(group, kind)| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.{group}") },
            "spec": {
                "group": group,
                "names": { "kind": kind, "plural": plural },
                "scope": "Namespaced",
                "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
            },
        })
    })
}

pub async fn install_operator_kinds(namespace: &Namespace) {
    for definition in operator_kinds() {
        namespace.apply_object(&definition).await;
        let is_established = |crd: &Value| is_true(crd, "Established");
        let kind = "CustomResourceDefinition";
        namespace.wait_for(kind, name(&definition), "established", is_established).await;
    }
}
