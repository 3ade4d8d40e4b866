//! A release as Pods on a real kubelet. `just pods` gives each test a cluster of its own.
#![cfg(test)]

#[path = "../e2e/harness/mod.rs"]
pub mod harness;

mod certificates;
mod cluster;
mod fleet;
mod life;

use std::path::{Path, PathBuf};

use cluster::{Cluster, SERVICES, run};
use fleet::Fleet;
use harness::kustomize::checkout;

fn given(variable: &str) -> PathBuf {
    std::env::var_os(variable).expect("run this suite with `just pods`").into()
}

async fn apply(folder: &Path, selector: &str) {
    let folder = folder.to_str().unwrap();
    run("kubectl", &["apply", "--server-side", "-k", folder, "-l", selector]).await;
}

#[tokio::test]
async fn kustomize() {
    let cluster = Cluster::connect().await;
    let components = ["simulation", "monitoring", "high-availability"];
    let site = harness::kustomize::mix("default", &components);
    for folder in [&checkout("deploy/crds"), &checkout("deploy/sim/crds"), site.path()] {
        apply(folder, "").await;
    }
    life::survives_every_restart(&cluster, "webhook", &life::LEASES).await;
}

#[tokio::test]
async fn combined() {
    let cluster = Cluster::connect().await;
    let site =
        harness::kustomize::mix("combined", &["simulation", "monitoring", "high-availability"]);
    for folder in [&checkout("deploy/crds"), &checkout("deploy/sim/crds"), site.path()] {
        apply(folder, "").await;
    }
    // One Pod holds all the leases.
    life::survives_every_restart(&cluster, "manager", &life::LEASES[..1]).await;
}

#[tokio::test]
async fn helm() {
    let cluster = Cluster::connect().await;
    let (chart, namespace) = (given("DROVER_CHART"), "--namespace=drover-system");
    let chart = chart.to_str().unwrap();
    let values = "--set=simulation=true,monitoring=true,highAvailability=true";
    run("helm", &["install", "drover", chart, namespace, "--create-namespace", values]).await;
    life::survives_every_restart(&cluster, "webhook", &life::LEASES).await;

    // Neither fights over the authority that was injected, nor takes a CRD away.
    let crds = async || run("kubectl", &["get", "crds", "--output=name"]).await;
    let before = crds().await;
    run("helm", &["upgrade", "drover", chart, namespace, values]).await;
    assert_eq!(cluster.probe().await, Ok(()));
    run("helm", &["uninstall", "drover", namespace]).await;
    assert_eq!(crds().await, before);
}

#[tokio::test]
async fn upgrade() {
    let cluster = Cluster::connect().await;
    let previous = given("DROVER_PREVIOUS");
    // That release's simulator cannot be reached from another Pod, so the provider is today's.
    for folder in [previous.join("crds"), previous.join("overlays/default")] {
        apply(&folder, "").await;
    }
    let watched = checkout("deploy/crds/extensionconfigs.runtime.cluster.x-k8s.io.yaml");
    run("kubectl", &["apply", "--server-side", "-f", watched.to_str().unwrap()]).await;
    for folder in ["deploy/sim/crds", "deploy/sim"] {
        apply(&checkout(folder), "").await;
    }
    cluster.wait_until_serving().await;
    let fleet = Fleet::create(&cluster, 12).await;
    fleet.wait_until_all_are("demo-workers").await;
    fleet.roll_to("second", 30).await;
    fleet.wait_until_started(12 + 4).await;
    let (rolled, sets) = (fleet.servers_of("second"), fleet.uids("MachineSet").await);

    // The steps of docs/install.md.
    let site = checkout("deploy/overlays/default");
    apply(&checkout("deploy/crds"), "").await;
    apply(&site, "!app.kubernetes.io/name").await;
    for service in SERVICES {
        apply(&site, &format!("app.kubernetes.io/name=drover-{service}")).await;
        cluster.wait_for_rollout(service).await;
    }
    assert!(!fleet.servers_of("demo-workers").is_empty(), "the rollout ended too soon");

    fleet.wait_until_all_are("second").await;
    assert!(fleet.servers_of("second").is_superset(&rolled));
    assert_eq!(fleet.uids("MachineSet").await, sets);
    fleet.assert_started(2 * 12);
}
