//! Drover takes a fleet over from Cluster API's manager in mid-rollout, and hands it back likewise.

use serde_json::{Value, json};

use crate::harness::{Namespace, Stack, name};
use crate::in_flight::InFlight;
use crate::isolation::in_private_network;
use crate::providers::{self, CORE, PROVIDERS, input};
use crate::steps::{self, is_control_plane, names, settled};

#[test]
fn a_switch_either_way_costs_no_machine_and_labels_can_still_be_removed() {
    in_private_network(async {
        let host = steps::stack_without_drover().await;
        let manager = providers::start(&host, &[CORE]).await;
        let _providers = providers::start(&host, &PROVIDERS).await;
        let namespace = steps::patient_namespace(&host, "takeover").await;
        let in_flight = InFlight::watch(&namespace).await;
        steps::apply(
            &host,
            &namespace,
            &std::fs::read_to_string(input("kubeadm-cluster.yaml")).unwrap(),
        )
        .await;
        let size = steps::desired_machines(&namespace).await;
        let workers = settled(&namespace, size, |_| true)
            .await
            .iter()
            .filter(|it| !is_control_plane(it))
            .count();
        set_label(&namespace, "by-cluster-api", json!("1")).await;

        let report = host.drover(&["preflight"]).await;
        assert_eq!(report.code, Some(0), "{}{}", report.stdout, report.stderr);

        begin_rollout(&namespace, "east").await;
        drop(manager);
        let use_cluster = format!("--use-cluster={}", host.dir.kubeconfig().display());
        let drover = Stack::beside(&[&use_cluster, "--take-over"]).await;
        set_label(&namespace, "by-cluster-api", Value::Null).await;
        settled(&namespace, size, |machine| is_in_domain(machine, "east")).await;
        in_flight.wait_started(&namespace, size + workers).await;

        set_label(&namespace, "by-drover", json!("1")).await;
        begin_rollout(&namespace, "west").await;
        drop(drover);
        let _manager = providers::start(&host, &[CORE]).await;
        set_label(&namespace, "by-drover", Value::Null).await;
        settled(&namespace, size, |machine| is_in_domain(machine, "west")).await;
        in_flight.wait_started(&namespace, size + 2 * workers).await;
        eprintln!(
            "two rollouts of {workers} workers, each across a switch, started exactly {} Machines",
            2 * workers
        );
    });
}

async fn edit_template(namespace: &Namespace, template: Value) {
    let deployment = namespace.list("MachineDeployment").await.remove(0);
    namespace
        .patch("MachineDeployment", name(&deployment), json!({"spec": {"template": template}}))
        .await;
}

/// Sets or removes a label in the template, and waits until Machines and providers' objects follow.
async fn set_label(namespace: &Namespace, key: &str, value: Value) {
    edit_template(namespace, json!({"metadata": {"labels": {key: value}}})).await;
    let follows =
        |object: &Value| is_control_plane(object) || object["metadata"]["labels"][key] == value;
    for kind in ["Machine", "DevMachine", "KubeadmConfig"] {
        namespace
            .wait_for_list(kind, &format!("{key}={value}"), |objects| objects.iter().all(follows))
            .await;
    }
}

/// Returns once the first old Machine has gone.
async fn begin_rollout(namespace: &Namespace, domain: &str) {
    let old = names(&namespace.list("Machine").await);
    edit_template(namespace, json!({"spec": {"failureDomain": domain}})).await;
    namespace
        .wait_for_list("Machine", "a first replacement", |machines| {
            !old.is_subset(&names(machines))
        })
        .await;
}

fn is_in_domain(machine: &Value, domain: &str) -> bool {
    is_control_plane(machine) || machine["spec"]["failureDomain"] == domain
}
