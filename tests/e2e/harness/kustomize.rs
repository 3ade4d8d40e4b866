//! The manifests under `deploy/`, and what they need from a cluster.

use std::path::{Path, PathBuf};
use std::process::Command;

use drover_stack::{Programs, manifests};
use serde_json::{Value, json};

use super::{Namespace, Run, is_true};

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The objects of a kustomization under `deploy/`.
pub async fn render(folder: &str) -> Vec<Value> {
    let mut kubectl = Command::new(Programs::kubectl().unwrap());
    let yaml =
        Run::of(kubectl.arg("kustomize").arg(checkout("deploy").join(folder))).await.success();
    manifests::parse(&yaml).unwrap()
}

/// Defines cert-manager's and the Prometheus operator's kinds, without their schemas or controllers.
pub async fn install_operator_kinds(namespace: &Namespace) {
    for (group, kind) in [
        ("cert-manager.io", "Issuer"),
        ("cert-manager.io", "Certificate"),
        ("monitoring.coreos.com", "PodMonitor"),
        ("monitoring.coreos.com", "PrometheusRule"),
    ] {
        let plural = format!("{}s", kind.to_lowercase());
        let name = format!("{plural}.{group}");
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": name },
            "spec": {
                "group": group,
                "names": { "kind": kind, "plural": plural },
                "scope": "Namespaced",
                "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
            },
        });
        namespace.apply_object(&definition).await;
        namespace
            .wait_for("CustomResourceDefinition", &name, "established", |crd| {
                is_true(crd, "Established")
            })
            .await;
    }
}
