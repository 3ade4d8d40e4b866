//! The kustomize bases and overlays, and the separate programs that their Deployments run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use drover_stack::{MANAGER, NAMESPACE, SERVICES, manifests};
use serde_json::{Value, json};

use crate::harness::kustomize::{checkout, install_operator_kinds, mix, render};
use crate::harness::{Namespace, Process, Stack, eventually, https_get, name};

fn overlays() -> Vec<String> {
    let folders = fs::read_dir(checkout("deploy/overlays")).unwrap();
    let mut names: Vec<_> = folders
        .map(|folder| format!("overlays/{}", folder.unwrap().file_name().display()))
        .collect();
    names.sort();
    names
}

fn of_kind<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| object["kind"] == kind)
}

fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

fn names(objects: &[Value]) -> BTreeSet<&str> {
    objects.iter().map(name).collect()
}

#[tokio::test]
async fn only_the_crd_bases_hold_crds_and_nothing_prunes_them() {
    for base in ["crds", "sim/crds"] {
        let rendered = render(base).await;
        let mut files = manifests::embedded(base).unwrap();
        if base == "crds" {
            files.extend(manifests::embedded("inventory").unwrap());
        }
        assert_eq!(names(&rendered), names(&files), "deploy/{base}/kustomization.yaml");
        for crd in &rendered {
            let annotations = &crd["metadata"]["annotations"];
            if crd["spec"]["conversion"]["strategy"] == "Webhook" {
                assert_eq!(
                    annotations["cert-manager.io/inject-ca-from"],
                    "drover-system/drover-webhook"
                );
            }
            assert!(
                annotations["argocd.argoproj.io/sync-options"]
                    .as_str()
                    .unwrap()
                    .contains("Prune=false,Delete=false")
            );
            assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled");
            assert_eq!(annotations["helm.sh/resource-policy"], "keep");
        }
    }
    // Each service's base is part of an overlay.
    for overlay in overlays() {
        assert_eq!(
            of_kind(&render(&overlay).await, "CustomResourceDefinition").count(),
            0,
            "{overlay}"
        );
    }
}

#[tokio::test]
async fn each_base_holds_one_locked_down_service_of_this_version() {
    for service in SERVICES.iter().chain([&MANAGER]) {
        let objects = render(service.name).await;
        let [deployment] = of_kind(&objects, "Deployment").collect::<Vec<_>>()[..] else {
            panic!("{}", service.name)
        };
        let (pod, container) = (&deployment["spec"]["template"]["spec"], container(deployment));
        assert_eq!(
            of_kind(&objects, "ServiceAccount").map(name).collect::<Vec<_>>(),
            [&pod["serviceAccountName"]]
        );
        // An upgrade picks one service out of an overlay by this label.
        for object in &objects {
            assert_eq!(object["metadata"]["labels"]["app.kubernetes.io/name"], name(deployment));
        }
        assert_eq!(pod["priorityClassName"], "system-cluster-critical");
        assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
        assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
        assert!(
            container["readinessProbe"].is_object()
                && container["resources"]["requests"]["memory"].is_string()
        );
        assert!(
            container["image"].as_str().unwrap().ends_with(concat!(":", env!("CARGO_PKG_VERSION")))
        );
    }
}

#[tokio::test]
async fn the_combined_overlay_has_one_deployment_behind_both_services() {
    let objects = render("overlays/combined").await;
    let [manager] = of_kind(&objects, "Deployment").collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(of_kind(&objects, "Service").count(), 2);
    for spec in of_kind(&objects, "Service").map(|service| &service["spec"]) {
        assert_eq!(spec["selector"], manager["spec"]["selector"]["matchLabels"]);
        let mut ports = container(manager)["ports"].as_array().unwrap().iter();
        assert!(ports.any(|port| port["name"] == spec["ports"][0]["targetPort"]), "{spec}");
    }
}

#[tokio::test]
async fn clusterctls_components_hold_one_namespace_the_crds_and_nothing_that_users_edit() {
    let objects = render("clusterctl").await;
    assert_eq!(of_kind(&objects, "Namespace").count(), 1);
    assert_eq!(
        of_kind(&objects, "CustomResourceDefinition").count(),
        manifests::embedded("crds").unwrap().len()
    );
    assert_eq!(
        of_kind(&objects, "ProvisioningLimit").chain(of_kind(&objects, "Provider")).count(),
        0
    );
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn the_components_combine_on_both_bases() {
    for (base, options) in [
        (
            "default",
            &["monitoring", "openshift", "simulation", "bare-metal", "high-availability"][..],
        ),
        ("openshift-health-checks", &["monitoring", "high-availability"]),
    ] {
        for choice in 0..1 << options.len() {
            let chosen = options.iter().enumerate().filter(|(at, _)| choice >> at & 1 == 1);
            let chosen: Vec<_> = chosen.map(|(_, option)| *option).collect();
            let objects = render(mix(base, &chosen).path()).await;
            let has = |option| usize::from(chosen.contains(&option));
            let deployments: Vec<_> = of_kind(&objects, "Deployment").collect();
            let own = if base == "default" { 6 } else { 1 };
            assert_eq!(deployments.len(), own + has("openshift") + has("simulation"), "{chosen:?}");
            for deployment in deployments {
                let replicas = deployment["spec"]["replicas"].as_u64().unwrap_or(1);
                assert_eq!(replicas as usize, 1 + has("high-availability"), "{chosen:?}");
            }
            assert_eq!(of_kind(&objects, "PodMonitor").count(), has("monitoring"));
            assert_eq!(of_kind(&objects, "Provider").count(), usize::from(base == "default"));
        }
    }
}

/// Applies a kustomization with its webhooks on loopback. A warning, such as Pod Security's, is an error.
async fn apply(stack: &Stack, folder: &str) -> Vec<Value> {
    let mut objects = render(folder).await;
    let authority = fs::read_to_string(stack.dir.ca_certificate()).unwrap();
    objects
        .iter_mut()
        .for_each(|object| manifests::point_at(object, stack.address("webhook"), &authority));
    let file = stack.dir.path().join("rendered.json");
    fs::write(&file, json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string())
        .unwrap();
    let flags = [
        "apply",
        "--server-side",
        "--force-conflicts",
        "--warnings-as-errors",
        "-f",
        file.to_str().unwrap(),
    ];
    stack.kubectl(&flags).await.success();
    objects
}

/// Stands in for the kubelet: writes the files that a Deployment's volumes hold, under `root`.
async fn mount(stack: &Stack, deployment: &Value, root: &Path) {
    let pod = &deployment["spec"]["template"]["spec"];
    let account = pod["serviceAccountName"].as_str().unwrap();
    let token = async |audience: &str| {
        stack
            .kubectl(&[
                "create",
                "token",
                account,
                "--namespace",
                NAMESPACE,
                "--audience",
                audience,
            ])
            .await
            .success()
    };
    fs::create_dir_all(root).unwrap();
    let mut kubeconfig =
        manifests::parse(&fs::read_to_string(stack.dir.kubeconfig()).unwrap()).unwrap().remove(0);
    kubeconfig["users"][0]["user"] =
        json!({ "token": token("https://kubernetes.default.svc").await.trim() });
    kubeconfig["contexts"][0]["context"]["namespace"] = NAMESPACE.into();
    fs::write(root.join("kubeconfig"), kubeconfig.to_string()).unwrap();

    for mount in container(deployment)["volumeMounts"].as_array().into_iter().flatten() {
        let folder = root.join(&mount["mountPath"].as_str().unwrap()[1..]);
        fs::create_dir_all(&folder).unwrap();
        let volume = pod["volumes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|volume| volume["name"] == mount["name"])
            .unwrap();
        for file in ["tls.crt", "tls.key"].into_iter().filter(|_| volume["secret"].is_object()) {
            let service =
                volume["secret"]["secretName"].as_str().unwrap().split('-').nth(1).unwrap();
            fs::copy(stack.dir.certificates(service).join(file), folder.join(file)).unwrap();
        }
        if volume["secret"].is_object() {
            fs::copy(stack.dir.ca_certificate(), folder.join("ca.crt")).unwrap();
        }
        for source in volume["projected"]["sources"].as_array().into_iter().flatten() {
            match source["serviceAccountToken"]["audience"].as_str() {
                Some(audience) => fs::write(
                    folder.join(source["serviceAccountToken"]["path"].as_str().unwrap()),
                    token(audience).await,
                )
                .unwrap(),
                None => {
                    let path = source["secret"]["items"][0]["path"].as_str().unwrap();
                    fs::copy(stack.dir.ca_certificate(), folder.join(path)).unwrap();
                }
            }
        }
    }
}

/// The service whose ports it takes on loopback.
fn service_of(deployment: &Value) -> &str {
    name(deployment).rsplit('-').next().unwrap()
}

/// Runs a Deployment's program with its arguments, with its ports on loopback and its volumes in a folder.
async fn start(stack: &Stack, deployment: &Value) -> Process {
    let service = service_of(deployment);
    let root = stack.dir.path().join("pods").join(service);
    mount(stack, deployment, &root).await;

    let container = container(deployment);
    let (_, program) =
        container["image"].as_str().unwrap().split(':').next().unwrap().rsplit_once('/').unwrap();
    let program = PathBuf::from(env!("CARGO_BIN_EXE_drover")).with_file_name(program);
    assert!(program.is_file(), "{program:?} is missing: `cargo test --workspace` builds it");
    let mut command = Process::command(&program);
    command.env("KUBECONFIG", root.join("kubeconfig"));
    for argument in
        container["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap())
    {
        let mut argument = argument.replace("=/", &format!("={}/", root.display()));
        argument =
            argument.replace("//drover-limiter:9090", &format!("//{}", stack.address("limiter")));
        for address in ["$(POD_IP)", "drover-sim.drover-system.svc"] {
            argument = argument.replace(address, "127.0.0.1");
        }
        for port in container["ports"].as_array().unwrap() {
            let local = match port["name"].as_str().unwrap() {
                "health" => format!("{service}-health"),
                "metrics" => format!("{service}-diagnostics"),
                listener if service == MANAGER.name => listener.replace("grpc", "limiter"),
                _ => service.to_owned(),
            };
            argument = argument.replace(
                &format!("=:{}", port["containerPort"]),
                &format!("={}", stack.address(&local)),
            );
        }
        assert!(
            !argument.contains("=:") && !argument.contains("//drover-"),
            "{argument} is not on loopback"
        );
        command.arg(argument);
    }
    Process::spawn(command, &stack.dir.log(service))
}

async fn wait_until_ready(stack: &Stack, deployment: &Value, process: &mut Process) {
    let service = service_of(deployment);
    let probe = container(deployment)["readinessProbe"]["httpGet"]["path"].as_str().unwrap();
    eventually(&format!("{service} to be ready"), async || {
        assert!(process.is_running(), "{}", stack.dir.log_tail(service, 20));
        matches!(stack.http_get(&format!("{service}-health"), probe).await, Some((200, _)))
    })
    .await;
}

async fn assert_only_readers_get_metrics(stack: &Stack) {
    let token = async |account| {
        stack.kubectl(&["create", "token", account, "--namespace", NAMESPACE]).await.success()
    };
    let (scraper, other) = (token("drover-scraper").await, token("drover-pool").await);
    for service in SERVICES {
        let address = stack.address(&format!("{}-diagnostics", service.name));
        for (token, expected) in [("", 401), ("made-up", 401), (&other, 403), (&scraper, 200)] {
            let (code, body) = https_get(address, "/metrics", token).await;
            assert_eq!(code, expected, "{}: {body}", service.name);
            assert_eq!(body.contains("leader_election_master_status"), code == 200);
        }
    }
}

async fn assert_a_providers_namespace_gets_the_authority(stack: &Stack, namespace: &Namespace) {
    let label = json!({"metadata": {"labels": {"drover.dev/limiter-client": "true"}}});
    namespace.patch("Namespace", &namespace.name, label).await;
    let copy = namespace.wait_for("ConfigMap", "drover-limiter-ca", "a copy", |_| true).await;
    let authority = fs::read_to_string(stack.dir.ca_certificate()).unwrap();
    assert_eq!(copy["data"], json!({"ca.crt": authority}));
}

async fn assert_the_openshift_overlay_runs(stack: &Stack, namespace: &Namespace) {
    for kind in ["Machine", "MachineSet", "MachineHealthCheck"] {
        crate::health::define(namespace, "machine.openshift.io/v1beta1", kind).await;
    }
    let objects = apply(stack, "overlays/openshift-health-checks").await;
    let deployment = of_kind(&objects, "Deployment").next().unwrap();
    let mut process = start(stack, deployment).await;
    wait_until_ready(stack, deployment, &mut process).await;
    let leases = ["get", "leases", "--namespace=openshift-machine-api", "--output=name"];
    eventually("it to take the lease of OpenShift's checker", async || {
        stack.kubectl(&leases).await.success().contains("healthcheck-leader")
    })
    .await;
}

#[tokio::test]
async fn the_overlays_apply_their_programs_provision_machines_and_deleting_them_deletes_none() {
    let every_service: Vec<_> = SERVICES.iter().map(|service| service.name).collect();
    let stack = Stack::private(&[&format!("--without={}", every_service.join(","))]).await;
    let namespace = stack.namespace("deploy").await;
    install_operator_kinds(&namespace).await;
    apply(&stack, "sim/crds").await;
    apply(&stack, "inventory").await;
    // A limit on a kind that is not installed gets a warning.
    crate::health::define(&namespace, "infrastructure.cluster.x-k8s.io/v1beta1", "Metal3Machine")
        .await;
    namespace
        .apply("{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}")
        .await;

    // As they are shipped, the webhook configurations name a Service that nothing here could reach.
    let path = |folder: &str| checkout("deploy").join(folder).to_str().unwrap().to_owned();
    stack.kubectl(&["delete", "-f", &path("webhook/configurations.yaml")]).await.success();
    stack
        .kubectl(&["apply", "--server-side", "--dry-run=server", "-k", &path("webhook")])
        .await
        .success();

    let objects = apply(&stack, "overlays/simulation").await;
    let mut programs = Vec::new();
    for deployment in of_kind(&objects, "Deployment") {
        programs.push((deployment, start(&stack, deployment).await));
    }
    assert_eq!(programs.len(), SERVICES.len());
    for (deployment, process) in &mut programs {
        wait_until_ready(&stack, deployment, process).await;
    }
    let example = fs::read_to_string(checkout("deploy/examples/limited-cluster.yaml")).unwrap();
    namespace
        .apply(
            &example
                .replace("replicas: 30", "replicas: 2")
                .replace("maxInFlight: 5", "maxInFlight: 1"),
        )
        .await;
    namespace
        .wait_for("MachineDeployment", "demo-workers", "available", |group| {
            group["status"]["availableReplicas"] == 2
        })
        .await;
    apply(&stack, "overlays/monitoring").await;
    assert_only_readers_get_metrics(&stack).await;
    assert_a_providers_namespace_gets_the_authority(&stack, &namespace).await;

    // It takes the usual health controller's ports.
    programs.retain(|(deployment, _)| name(deployment) != "drover-health");
    assert_the_openshift_overlay_runs(&stack, &namespace).await;

    programs.retain(|(deployment, _)| name(deployment) == "drover-sim");
    // Killed services leave their leases to run out.
    stack.kubectl(&["delete", "leases", "--all", "--namespace", NAMESPACE]).await.success();
    let combined = apply(&stack, "overlays/combined").await;
    let deployment = of_kind(&combined, "Deployment").next().unwrap();
    let mut manager = start(&stack, deployment).await;
    wait_until_ready(&stack, deployment, &mut manager).await;
    namespace.scale("MachineDeployment", "demo-workers", 3).await;
    let has_grown = |group: &Value| group["status"]["availableReplicas"] == 3;
    namespace.wait_for("MachineDeployment", "demo-workers", "one more", has_grown).await;
    let machines = namespace.list("Machine").await;

    for overlay in overlays() {
        apply(&stack, &overlay).await;
    }
    let delete = async |overlay: &str| {
        stack
            .kubectl(&["delete", "--ignore-not-found", "--wait=false", "-k", &path(overlay)])
            .await
            .success()
    };
    for overlay in overlays() {
        delete(&overlay).await;
    }
    namespace.wait_gone("Namespace", NAMESPACE).await;
    let left = namespace.list("Machine").await;
    assert_eq!(names(&left), names(&machines));
    assert!(
        left.iter().all(|machine| machine["metadata"]["deletionTimestamp"].is_null()),
        "{left:?}"
    );
}
