//! The Helm chart installs what kustomize does.

use std::collections::BTreeMap;
use std::process::Command;

use drover_stack::manifests;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::kustomize::{mix, release_script, render};
use crate::harness::{Run, name};

async fn pack() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Run::of(release_script("chart").arg(folder.path())).await.success();
    folder
}

async fn template(chart: &TempDir, flags: &[&str]) -> Run {
    let file = chart.path().join(concat!("drover-", env!("CARGO_PKG_VERSION"), ".tgz"));
    let mut helm = Command::new("helm");
    helm.args(["template", "--include-crds", "--kube-version=1.34.3", "--namespace=drover-system"]);
    Run::of(helm.arg(file).args(flags)).await
}

fn by_name(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let key = |it: &Value| {
        let namespace = it["metadata"]["namespace"].as_str().unwrap_or_default();
        format!("{} {namespace}/{}", it["kind"].as_str().unwrap(), name(it))
    };
    objects.into_iter().map(|it| (key(&it), it)).collect()
}

#[tokio::test]
#[ignore = "needs Helm; run by just tools"]
async fn it_holds_the_objects_of_the_same_components() {
    let chart = pack().await;
    for (values, overlay, components) in [
        ("crds=true", "default", &[][..]),
        ("combined=true,highAvailability=true", "combined", &["high-availability"]),
        (
            "monitoring=true,openshift=true,simulation=true,highAvailability=true",
            "default",
            &["monitoring", "openshift", "simulation", "high-availability"],
        ),
    ] {
        let mut expected = render(mix(overlay, components).path()).await;
        expected.extend(render("crds").await);
        if components.contains(&"simulation") {
            expected.extend(render("sim/crds").await);
        }
        let mut expected = by_name(expected);
        // Helm makes the one, and never deletes the other.
        expected.remove("Namespace /drover-system").unwrap();
        let inventory = "CustomResourceDefinition /providers.clusterctl.cluster.x-k8s.io";
        expected.get_mut(inventory).unwrap()["metadata"]
            .as_object_mut()
            .unwrap()
            .remove("annotations");

        let found = template(&chart, &["--set", values]).await.success();
        let found = by_name(manifests::parse(&found).unwrap());
        assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
        for (key, object) in found {
            assert_eq!(object, expected[&key], "{key}");
        }
    }
}

#[tokio::test]
#[ignore = "needs Helm; run by just tools"]
async fn values_reach_their_service_and_mistakes_are_refused() {
    let chart = pack().await;
    let values = "image.registry=example.com:5000/a,extraArgs={--all},\
                  services.pool.extraArgs={--own},services.pool.resources.requests.memory=1Gi";
    let found = template(&chart, &["--set", values]).await.success();
    let found = by_name(manifests::parse(&found).unwrap());
    let container = |service: &str| {
        let deployment = &found[&format!("Deployment drover-system/drover-{service}")];
        deployment["spec"]["template"]["spec"]["containers"][0].clone()
    };
    let (pool, limiter) = (container("pool"), container("limiter"));
    assert_eq!(
        limiter["image"],
        concat!("example.com:5000/a/drover-limiter:", env!("CARGO_PKG_VERSION"))
    );
    assert!(pool["args"].as_array().unwrap().ends_with(&[json!("--all"), json!("--own")]));
    assert!(limiter["args"].as_array().unwrap().ends_with(&[json!("--all")]));
    assert_eq!(pool["resources"]["requests"]["memory"], "1Gi");
    assert!(pool["resources"]["requests"]["cpu"].is_string());

    for (flag, cause) in [
        ("--namespace=other", "--namespace drover-system"),
        ("--set=highAvailabilty=true", "highAvailabilty"),
        ("--set=services.machines.extraArgs={a}", "machines"),
    ] {
        let error = template(&chart, &[flag]).await.failure();
        assert!(error.contains(cause), "{error}");
    }
}
