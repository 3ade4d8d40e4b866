//! A cluster from a class, through its whole life, on the kubeadm and in-memory providers.

use serde_json::{Value, json};

use crate::harness::{Stack, name};
use crate::in_flight::InFlight;
use crate::isolation::in_private_network;
use crate::providers::{self, PROVIDERS};
use crate::steps::{self, is_control_plane, settled};

#[test]
fn without_a_limit() {
    in_private_network(live(None));
}

#[test]
fn under_a_limit_of_one() {
    in_private_network(live(Some(1)));
}

async fn live(limit: Option<usize>) {
    let stack = Stack::private(&["--without=sim"]).await;
    let _providers = providers::start(&stack, &PROVIDERS).await;
    let namespace = steps::patient_namespace(&stack, "life").await;
    let in_flight = InFlight::watch(&namespace).await;
    if let Some(limit) = limit {
        let spec = json!({"maxInFlight": limit});
        namespace.apply_object(&json!({"apiVersion": "drover.dev/v1alpha1", "kind": "ProvisioningLimit", "metadata": {"name": "all"}, "spec": spec})).await;
    }
    steps::apply_in_memory_cluster(&namespace, "life", 3, 1).await;
    settled(&namespace, 4, |_| true).await;

    let edit = async |topology: Value| {
        namespace.patch("Cluster", "life", json!({"spec": {"topology": topology}})).await
    };
    edit(json!({"workers": {"machineDeployments": [{"class": "default-worker", "name": "md-0", "replicas": 2}]}})).await;
    settled(&namespace, 5, |_| true).await;
    edit(json!({"version": "v1.34.0"})).await;
    let upgraded = settled(&namespace, 5, |machine| machine["spec"]["version"] == "v1.34.0").await;

    let sick = name(upgraded.iter().find(|machine| is_control_plane(machine)).unwrap());
    namespace
        .patch(
            "Machine",
            sick,
            json!({"metadata": {"annotations": {"cluster.x-k8s.io/remediate-machine": ""}}}),
        )
        .await;
    settled(&namespace, 5, |machine| name(machine) != sick).await;
    let peak = in_flight.peak(&namespace, 5 + 5 + 1).await;
    assert!(limit.is_none_or(|limit| peak <= limit), "{peak} were in flight");

    namespace.delete("Cluster", "life").await;
    for kind in
        ["Cluster", "Machine", "DevMachine", "DevCluster", "KubeadmConfig", "KubeadmControlPlane"]
    {
        namespace.wait_for_list(kind, "none left", <[_]>::is_empty).await;
    }
    eprintln!(
        "created, scaled, upgraded, remediated and deleted with 11 Machines, at most {peak} in flight"
    );
}
