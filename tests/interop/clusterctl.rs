//! clusterctl sees Drover as its core provider.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use drover_stack::{NAMESPACE, SERVICES, manifests};
use serde_json::{Value, json};

use crate::harness::kustomize::{checkout, install_operator_kinds, release_script, render};
use crate::harness::{Namespace, Run, Stack, name};
use crate::isolation::in_private_network;
use crate::providers::input;

const ONLY: [&str; 2] = ["--bootstrap=-", "--control-plane=-"];

/// An API server with nothing of Drover's, and a local repository of providers.
struct Site {
    stack: Stack,
    namespace: Namespace,
    version: String,
}

impl Site {
    async fn new() -> Self {
        let every_service: Vec<_> = SERVICES.iter().map(|service| service.name).collect();
        let stack = Stack::private(&[&format!("--without={}", every_service.join(","))]).await;
        let installed = "mutatingwebhookconfigurations,validatingwebhookconfigurations,customresourcedefinitions";
        stack.kubectl(&["delete", installed, "--all"]).await.success();
        let namespace = stack.namespace("clusterctl").await;
        install_operator_kinds(&namespace).await;
        let entry = manifests::embedded("common/provider.yaml").unwrap().remove(0);
        let site = Self { stack, namespace, version: entry["version"].as_str().unwrap().into() };

        Run::of(release_script("components").arg(site.stack.dir.path())).await.success();

        let (core, other) = (site.core(&site.version), site.other());
        fs::create_dir_all(&other).unwrap();
        fs::copy(core.join("metadata.yaml"), other.join("metadata.yaml")).unwrap();
        let objects = "{apiVersion: v1, kind: Namespace, metadata: {name: example}}";
        fs::write(other.join("components.yaml"), objects).unwrap();
        let providers = json!({"providers": [
            {"name": "cluster-api", "type": "CoreProvider", "url": core.join("core-components.yaml")},
            {"name": "example", "type": "InfrastructureProvider", "url": other.join("components.yaml")},
        ]});
        fs::write(site.stack.dir.path().join("clusterctl.yaml"), providers.to_string()).unwrap();
        site
    }

    fn core(&self, version: &str) -> PathBuf {
        self.stack.dir.path().join("cluster-api").join(version)
    }

    fn other(&self) -> PathBuf {
        self.stack.dir.path().join("infrastructure-example/v1.13.0")
    }

    async fn clusterctl(&self, arguments: &[&str]) -> String {
        let home = self.stack.dir.path();
        let mut command = Command::new(input("clusterctl"));
        command.args(arguments).arg("--config").arg(home.join("clusterctl.yaml"));
        command.arg("--kubeconfig").arg(self.stack.dir.kubeconfig());
        command.env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true").env("XDG_CONFIG_HOME", home);
        let run = Run::of(&mut command).await;
        let log = run.stderr.clone();
        run.success() + &log
    }

    async fn assert_the_only_core_is(&self, version: &str) {
        let objects = self.stack.objects().await;
        let inventory = objects.list("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider", None);
        let mut cores = inventory.await.unwrap();
        cores.retain(|it| it["type"] == "CoreProvider");
        let found = |it: &Value| json!([it["metadata"]["namespace"], it["version"]]);
        assert_eq!(cores.iter().map(found).collect::<Vec<_>>(), [json!([NAMESPACE, version])]);
        let deployments = objects.list("apps/v1", "Deployment", None).await.unwrap();
        let shipped = render("overlays/default").await;
        let expected = shipped.iter().filter(|object| object["kind"] == "Deployment").map(name);
        assert_eq!(deployments.iter().map(name).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn clusterctl_installs_the_components_and_its_upgrade_keeps_an_edited_limit() {
    in_private_network(async {
        let site = Site::new().await;
        let core = format!("--core=cluster-api:{}", site.version);
        site.clusterctl(&["init", &core, ONLY[0], ONLY[1]]).await;
        site.assert_the_only_core_is(&site.version).await;

        // With the labels that clusterctl gives a limit among the components.
        let mut limit = manifests::embedded("examples/limit.yaml").unwrap().remove(0);
        limit["metadata"]["labels"] =
            json!({"cluster.x-k8s.io/provider": "cluster-api", "clusterctl.cluster.x-k8s.io": ""});
        limit["spec"]["maxInFlight"] = json!(7);
        // No webhook runs here.
        let hooks = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
        site.stack.kubectl(&["delete", hooks, "--all"]).await.success();
        site.namespace.apply_object(&limit).await;

        let next = format!("{}.99", site.version.rsplit_once('.').unwrap().0);
        let mut copy = Command::new("cp");
        Run::of(copy.arg("-R").args([site.core(&site.version), site.core(&next)])).await.success();
        site.clusterctl(&["upgrade", "apply", &format!("--core=cluster-api:{next}")]).await;
        site.assert_the_only_core_is(&next).await;
        let limit = site.namespace.get("ProvisioningLimit", "default").await;
        assert_eq!(limit["spec"]["maxInFlight"], 7);
    });
}

#[test]
fn after_kustomize_adding_a_provider_installs_no_core() {
    in_private_network(async {
        let site = Site::new().await;
        for folder in ["deploy/crds", "deploy/overlays/default"] {
            let folder = checkout(folder);
            let apply =
                ["apply", "--server-side", "--force-conflicts", "-k", folder.to_str().unwrap()];
            site.stack.kubectl(&apply).await.success();
        }
        let log = site.clusterctl(&["init", "--infrastructure=example:v1.13.0"]).await;
        let installs: Vec<_> = log.lines().filter(|it| it.contains("Installing")).collect();
        assert!(matches!(installs[..], [one] if one.contains("example")), "{log}");
        site.assert_the_only_core_is(&site.version).await;
    });
}
