//! clusterctl installs Drover as its core provider.

use std::fs;
use std::process::Command;

use drover_stack::{NAMESPACE, Programs, SERVICES};

use crate::harness::kustomize::{checkout, install_operator_kinds, render};
use crate::harness::{Run, Stack, name};
use crate::isolation::in_private_network;
use crate::providers::input;

const VERSION: &str = "v1.14.0+drover.1";

#[test]
fn clusterctl_installs_the_components_as_its_core_provider() {
    in_private_network(async {
        // Only the API server is wanted: clusterctl must install everything else.
        let every_service: Vec<_> = SERVICES.iter().map(|service| service.name).collect();
        let stack = Stack::private(&[&format!("--without={}", every_service.join(","))]).await;
        let installed = "mutatingwebhookconfigurations,validatingwebhookconfigurations,customresourcedefinitions";
        stack.kubectl(&["delete", installed, "--all"]).await.success();
        let namespace = stack.namespace("clusterctl").await;
        install_operator_kinds(&namespace).await;

        let home = stack.dir.path();
        let kubectl = Programs::kubectl().unwrap();
        let path =
            format!("{}:{}", kubectl.parent().unwrap().display(), std::env::var("PATH").unwrap());
        Run::of(
            Command::new("just")
                .args(["components", "1"])
                .arg(home)
                .current_dir(checkout(""))
                .env("PATH", path),
        )
        .await
        .success();
        let components = home.join("cluster-api").join(VERSION).join("core-components.yaml");
        let configuration =
            format!("providers: [{{name: cluster-api, type: CoreProvider, url: {components:?}}}]");
        fs::write(home.join("clusterctl.yaml"), configuration).unwrap();

        let mut clusterctl = Command::new(input("clusterctl"));
        clusterctl.args([
            "init",
            "--core",
            &format!("cluster-api:{VERSION}"),
            "--bootstrap",
            "-",
            "--control-plane",
            "-",
        ]);
        clusterctl
            .arg("--config")
            .arg(home.join("clusterctl.yaml"))
            .arg("--kubeconfig")
            .arg(stack.dir.kubeconfig());
        clusterctl
            .env("PROVISIONING_LIMIT", "7")
            .env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true")
            .env("XDG_CONFIG_HOME", home);
        Run::of(&mut clusterctl).await.success();

        let objects = stack.objects().await;
        let inventory = objects
            .list("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider", Some(NAMESPACE))
            .await
            .unwrap();
        assert_eq!(
            inventory
                .iter()
                .map(|provider| [&provider["type"], &provider["version"]])
                .collect::<Vec<_>>(),
            [["CoreProvider", VERSION]]
        );
        assert_eq!(namespace.get("ProvisioningLimit", "default").await["spec"]["maxInFlight"], 7);
        let deployments = objects.list("apps/v1", "Deployment", Some(NAMESPACE)).await.unwrap();
        let shipped = render("overlays/default").await;
        let expected = shipped.iter().filter(|object| object["kind"] == "Deployment").map(name);
        assert_eq!(deployments.iter().map(name).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    });
}
