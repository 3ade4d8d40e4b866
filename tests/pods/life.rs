//! A Cluster's whole life, while Drover's Pods are deleted under it.

use std::cell::Cell;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use drover_stack::NAMESPACE;

use crate::cluster::{Cluster, run, wait};
use crate::fleet::Fleet;
use crate::harness::{https_get, name};

const SIZE: usize = 24;
pub const LEASES: [&str; 5] = [
    "drover-limiter",
    "drover-machine-controller",
    "drover-deployment-controller",
    "drover-pool-controller",
    "drover-health-controller",
];

/// `webhook` is the service that answers the API server.
pub async fn survives_every_restart(cluster: &Cluster, webhook: &str, leases: &[&str]) {
    cluster.wait_until_serving().await;
    let is_over = Cell::new(false);
    let life = async {
        let fleet = Fleet::create(cluster, SIZE).await;
        delete_leaders(cluster, leases, &fleet, SIZE).await;
        fleet.wait_until_all_are("demo-workers").await;
        fleet.roll_to("second", 4).await;
        run(
            "kubectl",
            &["-n", NAMESPACE, "rollout", "restart", &format!("deployment/drover-{webhook}")],
        )
        .await;
        delete_leaders(cluster, leases, &fleet, 2 * SIZE).await;
        cluster.wait_for_rollout(webhook).await;
        fleet.wait_until_all_are("second").await;
        assert_heartbeats_kept_the_nodes_ready().await;
        fleet.delete().await;
        fleet.assert_started(2 * SIZE);
        is_over.set(true);
    };
    let requests = async {
        let mut answers = Vec::new();
        while !is_over.get() {
            answers.push(cluster.probe().await);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        answers
    };
    let ((), answers) = tokio::join!(life, requests);
    let failed: Vec<_> = answers.iter().filter_map(|answer| answer.as_ref().err()).collect();
    eprintln!("{} of {} requests failed", failed.len(), answers.len());
    assert!(failed.is_empty(), "{failed:#?}");
    assert_no_container_crashed_and_the_scraper_reads_each(cluster).await;
    assert_providers_get_the_authority().await;
}

/// Each while servers are being built, and before the last of `total` has started.
async fn delete_leaders(cluster: &Cluster, leases: &[&str], fleet: &Fleet<'_>, total: usize) {
    for lease in leases {
        fleet.wait_until_started(fleet.started() + 1).await;
        assert!(fleet.started() < total, "the work ended before the turn of {lease}");
        cluster.delete_leader(lease).await;
    }
}

async fn assert_heartbeats_kept_the_nodes_ready() {
    let lost = ["get", "events", "--field-selector=reason=NodeNotReady", "--output=name"];
    assert_eq!(run("kubectl", &lost).await, "");
}

async fn assert_no_container_crashed_and_the_scraper_reads_each(cluster: &Cluster) {
    let secrets = cluster.list("v1", "Secret").await;
    let scraper = secrets.iter().find(|it| name(it) == "drover-scraper").unwrap();
    let token = BASE64_STANDARD.decode(scraper["data"]["token"].as_str().unwrap()).unwrap();
    let token = String::from_utf8(token).unwrap();
    for pod in cluster.list("v1", "Pod").await {
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0, "{pod}");
        let address = format!("{}:8080", pod["status"]["podIP"].as_str().unwrap());
        for (token, expected) in [("", 401), (&token, 200)] {
            let (code, body) = https_get(address.parse().unwrap(), "/metrics", token).await;
            assert_eq!(code, expected, "{}: {body}", name(&pod));
        }
    }
}

async fn assert_providers_get_the_authority() {
    run("kubectl", &["label", "namespace", "default", "drover.dev/limiter-client=true"]).await;
    let read = ["get", "configmap", "drover-limiter-ca", "--ignore-not-found", "--output=yaml"];
    wait("the limiter's authority", async || {
        let text = run("kubectl", &read).await;
        if text.contains("BEGIN CERTIFICATE") { Ok(()) } else { Err(text) }
    })
    .await;
}
