//! Creation, in-place edits, rebasing, clean-up and admission.

use super::*;
use crate::harness::{self, Stack};

/// cluster-api#7519
#[tokio::test]
async fn min_ready_seconds_comes_from_the_topology_or_else_the_class_and_paces_rollouts() {
    let ns = harness::namespace("min-ready").await;
    let mut class = class(&ns).await;
    class["spec"]["workers"]["machineDeployments"][0]["minReadySeconds"] = json!(3600);
    ns.apply_object(&class).await;
    let mut cluster = cluster(&[("web", 2)]);
    let stored = ns.apply_object(&cluster).await;
    assert_eq!(stored["spec"]["topology"]["variables"], image("linux-1"));
    let first = wait_settled(&ns).await;

    entry(&mut cluster, 0).as_object_mut().unwrap().remove("minReadySeconds");
    ns.apply_object(&cluster).await;
    let waits =
        |machine: &Value| condition(machine, "Available")["reason"] == "WaitingForMinReadySeconds";
    let waiting = ns
        .wait_for_list("Machine", "the class's value", |machines| machines.iter().all(waits))
        .await;
    assert_eq!(names(&waiting), names(&first));

    entry(&mut cluster, 0)["minReadySeconds"] = json!(4);
    ns.apply_object(&cluster).await;
    assert_eq!(names(&wait_settled(&ns).await), names(&first));
    cluster["spec"]["topology"]["variables"] = image("linux-2");
    ns.apply_object(&cluster).await;
    let second = wait_settled(&ns).await;
    assert!(names(&second).is_disjoint(&names(&first)));
    let created = |machine: &Value| {
        machine["metadata"]["creationTimestamp"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    assert!(
        created(&second[0]).as_second().abs_diff(created(&second[1]).as_second()) >= 4,
        "{second:?}"
    );
}

#[tokio::test]
async fn a_topology_is_rebased_cleaned_up_and_deleted() {
    let ns = harness::namespace("topology").await;
    let mut class = class(&ns).await;
    ns.apply_object(&class).await;
    let mut cluster = cluster(&[("web", 1), ("old", 1)]);
    entry(&mut cluster, 0).as_object_mut().unwrap().remove("replicas");
    ns.apply_object(&cluster).await;
    wait_settled(&ns).await;
    // The shim has made way for the Cluster.
    assert_eq!(ns.list("Lease").await.len(), 1);
    for kind in ["SimCluster", "SimControlPlane", "MachineDeployment"] {
        let owners = ns.list(kind).await[0]["metadata"]["ownerReferences"].take();
        assert!(owners[0]["kind"] == "Cluster" && owners[1].is_null(), "{kind}: {owners}");
    }
    let web = name(of_group(&ns.list("MachineDeployment").await, "web")[0]).to_owned();
    ns.scale("MachineDeployment", &web, 2).await;
    let before = wait_settled(&ns).await;
    assert_eq!(ns.list("MachineHealthCheck").await.len(), 2);

    let refusal = async |object: &Value| ns.try_apply_object(object).await.unwrap_err();
    let mut wrong = cluster.clone();
    wrong["spec"]["topology"]["variables"] = image("windows");
    assert!(
        refusal(&wrong)
            .await
            .contains("variables[0].value: variable \"image\": must be a Linux image")
    );
    wrong = cluster.clone();
    wrong["spec"]["topology"]["version"] = json!("v1.36.0");
    assert!(refusal(&wrong).await.contains("skips v1.35"));
    wrong = class.clone();
    wrong["spec"]["patches"][0]["enabledIf"] = json!("{{ toYaml . }}");
    wrong["spec"]["workers"]["machineDeployments"][0]["class"] = json!("renamed");
    let message = refusal(&wrong).await;
    for expected in ["\"toYaml\" is not defined", "/shop depends on it"] {
        assert!(message.contains(expected), "{message}");
    }
    let stack = Stack::shared().await;
    let message =
        stack.kubectl(&["delete", "clusterclass", "standard", "-n", &ns.name]).await.failure();
    assert!(message.contains("while Clusters use it"), "{message}");

    // The other class has the same templates, so only what it adds changes.
    class["metadata"]["name"] = json!("other");
    class["spec"]["workers"]["machineDeployments"][0]["metadata"] =
        json!({"labels": {"rebased": "yes"}});
    class["spec"]["workers"]["machineDeployments"][0]
        .as_object_mut()
        .unwrap()
        .remove("healthCheck");
    ns.apply_object(&class).await;
    cluster["spec"]["topology"]["classRef"]["name"] = json!("other");
    cluster["spec"]["topology"]["workers"]["machineDeployments"].as_array_mut().unwrap().pop();
    ns.apply_object(&cluster).await;
    let is_rebased = |machine: &Value| machine["metadata"]["labels"]["rebased"] == "yes";
    let after =
        ns.wait_for_list("Machine", "rebased", |machines| machines.iter().all(is_rebased)).await;
    assert_eq!(names(&after), names(of_group(&before, "web")));
    ns.wait_for_list("MachineHealthCheck", "none", <[_]>::is_empty).await;
    for kind in ["SimMachineTemplate", "SimConfigTemplate"] {
        ns.wait_for_list(kind, "the class's and one copy", |templates| templates.len() == 2).await;
    }

    ns.delete("Cluster", "shop").await;
    ns.wait_gone("Cluster", "shop").await;
    for kind in ["Machine", "MachineSet", "SimCluster", "SimControlPlane"] {
        assert_eq!(ns.list(kind).await, [] as [Value; 0]);
    }
    ns.wait_for_list("SimMachineTemplate", "only the class's", |templates| templates.len() == 1)
        .await;
}

/// The API server defaults `weight` inside a list that is replaced whole, where managed fields
/// cannot tell a default from a change.
const DEFAULTING_PROVIDER: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routetemplates.bootstrap.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta2: v1}
spec:
  group: bootstrap.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: RouteTemplate, plural: routetemplates}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {template: {type: object, properties: {spec: {type: object, properties: {
              routes: {type: array, items: {type: object, properties: {to: {type: string}, weight: {type: integer, default: 1}}}}
            }}}}}}
";

#[tokio::test]
async fn a_providers_defaults_rotate_nothing_and_an_unchanged_cluster_causes_no_request() {
    let ns = harness::namespace("rotation").await;
    ns.apply(DEFAULTING_PROVIDER).await;
    let template = "{apiVersion: bootstrap.cluster.x-k8s.io/v1, kind: RouteTemplate, metadata: {name: routes}, spec: {template: {spec: {}}}}";
    ns.wait("the CRD", async || ns.try_apply(template).await).await;
    let mut class = class(&ns).await;
    let reference = json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1", "kind": "RouteTemplate", "name": "routes"});
    class["spec"]["workers"]["machineDeployments"][0]["bootstrap"]["templateRef"] =
        reference.clone();
    let route = async |class: &mut Value, route: Value| {
        class["spec"]["patches"][0]["definitions"][0] = json!({
            "selector": {"apiVersion": reference["apiVersion"], "kind": "RouteTemplate", "matchResources": {"machineDeploymentClass": {"names": ["*"]}}},
            "jsonPatches": [{"op": "add", "path": "/spec/template/spec/routes", "value": [route]}],
        });
        // The label shows when the edit has reached the deployment.
        let mark =
            class["metadata"]["labels"]["edit"].as_str().unwrap_or_default().to_owned() + "i";
        class["metadata"]["labels"] = json!({"edit": mark});
        class["spec"]["workers"]["machineDeployments"][0]["metadata"] =
            json!({"labels": {"edit": mark}});
        ns.apply_object(class).await;
        let has_mark =
            |all: &[Value]| all.first().is_some_and(|it| it["metadata"]["labels"]["edit"] == mark);
        ns.wait_for_list("MachineDeployment", "the edit", has_mark).await[0]["spec"]["template"]["spec"]["bootstrap"].clone()
    };
    ns.apply_object(&cluster(&[("web", 0)])).await;
    let first = route(&mut class, json!({"to": "a"})).await;
    assert_eq!(route(&mut class, json!({"to": "a", "weight": 1})).await, first);
    let second = route(&mut class, json!({"to": "a", "weight": 2})).await;
    let third = route(&mut class, json!({"to": "a"})).await;
    assert!(second != first && third != second);
    wait_settled(&ns).await;
    ns.wait_for_list("RouteTemplate", "the class's and one copy", |templates| templates.len() == 2)
        .await;

    // Each change of `paused` makes a pass, which shows in the condition.
    let requests = || {
        let is_counted = |write: &&Value| {
            write["service"].as_str().unwrap().contains("deployment")
                && write["subresource"] != "status"
                && !["events", "machinesets"].iter().any(|resource| write["resource"] == *resource)
        };
        ns.writes().iter().filter(is_counted).cloned().collect::<Vec<_>>()
    };
    let passes = async || {
        for (paused, reason) in [(true, "Paused"), (false, "ReconcileSucceeded")] {
            ns.patch("Cluster", "shop", json!({"spec": {"paused": paused}})).await;
            wait_reason(&ns, reason).await;
        }
        requests()
    };
    let before = passes().await;
    assert!(!before.is_empty());
    assert_eq!(passes().await[before.len()..], [] as [Value; 0]);
}
