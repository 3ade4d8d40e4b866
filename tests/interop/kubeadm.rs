//! A cluster on the kubeadm and in-memory providers.

use std::time::{Duration, Instant};

use crate::harness::{self, Stack, is_true};
use crate::in_flight::InFlight;
use crate::isolation::in_private_network;
use crate::providers::{self, PROVIDERS, input};

const LIMIT: &str = "{apiVersion: drover.dev/v1alpha1, kind: ProvisioningLimit, metadata: {name: two}, spec: {maxInFlight: 2}}";

#[test]
fn a_kubeadm_cluster_becomes_available_under_a_limit_of_two_and_deletes_cleanly() {
    in_private_network(async {
        let manifest = std::fs::read_to_string(input("kubeadm-cluster.yaml")).unwrap();
        let applied = drover_stack::manifests::parse(&manifest).unwrap();
        let stack = Stack::private(&["--without=sim"]).await;
        let _providers = providers::start(&stack, &PROVIDERS).await;
        let mut namespace = stack.namespace("kubeadm").await;
        namespace.patience = Duration::from_secs(150);
        let in_flight = InFlight::watch(&namespace).await;

        let start = Instant::now();
        namespace.apply(LIMIT).await;
        crate::steps::apply(&stack, &namespace, &manifest).await;
        let machines =
            applied.iter().filter_map(|object| object["spec"]["replicas"].as_u64()).sum::<u64>()
                as usize;
        let cluster =
            harness::name(applied.iter().find(|object| object["kind"] == "Cluster").unwrap());
        let all_available = |found: &[_]| {
            found.len() == machines && found.iter().all(|machine| is_true(machine, "Available"))
        };
        namespace.wait_for_list("Machine", "all available", all_available).await;
        namespace
            .wait_for("Cluster", cluster, "available", |cluster| is_true(cluster, "Available"))
            .await;
        let (available_after, peak) = (start.elapsed(), in_flight.peak(&namespace, machines).await);
        assert_eq!(peak, 2, "the most Machines in flight at once");

        let start = Instant::now();
        namespace.delete("Cluster", cluster).await;
        let generated = ["Machine", "MachineSet", "DevMachine", "KubeadmConfig", "Secret"];
        for kind in applied.iter().filter_map(|object| object["kind"].as_str()).chain(generated) {
            namespace.wait_for_list(kind, "none left", <[_]>::is_empty).await;
        }
        let is_idle = |limit: &serde_json::Value| {
            limit["status"]["inFlight"] == 0 && limit["status"]["waiting"] == 0
        };
        namespace.wait_for("ProvisioningLimit", "two", "idle", is_idle).await;
        eprintln!(
            "{machines} Machines available after {available_after:.0?}, at most {peak} in flight; deleted in {:.0?}",
            start.elapsed()
        );
    });
}
