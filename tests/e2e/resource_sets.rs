//! ClusterResourceSets. The shared API server doubles as the workload cluster.

use serde_json::{Value, json};

use crate::fleet::Fleet;
use crate::harness::{self, Stack, is_true};
use crate::machine::wait_message;

fn source(kind: &str, name: &str, target: &str, value: &str, namespace: &str) -> Value {
    let manifest = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {target}, namespace: {namespace}}}, data: {{value: '{value}'}}}}"
    );
    let mut source = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    source[if kind == "Secret" { "stringData" } else { "data" }] = json!({"manifest": manifest});
    source
}

fn set(name: &str, strategy: &str, kind: &str) -> Value {
    let spec = json!({
        "strategy": strategy, "clusterSelector": {"matchLabels": {"addons": "yes"}}, "resources": [{"kind": kind, "name": name}],
    });
    json!({"apiVersion": "addons.cluster.x-k8s.io/v1beta2", "kind": "ClusterResourceSet", "metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn sets_are_applied_once_or_kept_up_and_leave_no_binding() {
    let ns = harness::namespace("addons").await;
    let kubeconfig = std::fs::read_to_string(Stack::shared().await.dir.kubeconfig()).unwrap();
    ns.apply_object(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "workload"}, "stringData": {"value": kubeconfig}})).await;
    Fleet::create(&ns, "sim", json!({"workloadKubeconfigSecret": "workload"}), json!({})).await;
    ns.patch("Cluster", "sim", json!({"metadata": {"labels": {"addons": "yes"}}})).await;

    ns.apply_object(&source("Secret", "once", "from-once", "plain", &ns.name)).await;
    ns.apply_object(&set("once", "ApplyOnce", "Secret")).await;
    ns.apply_object(&set("kept", "Reconcile", "ConfigMap")).await;
    wait_message(
        &ns,
        "ClusterResourceSet",
        "once",
        "ResourcesApplied",
        "no Secret once with the type",
    )
    .await;
    ns.delete("Secret", "once").await;

    for value in ["first", "second"] {
        let mut secret = source("Secret", "once", "from-once", value, &ns.name);
        secret["type"] = json!("addons.cluster.x-k8s.io/resource-set");
        ns.apply_object(&secret).await;
        ns.apply_object(&source("ConfigMap", "kept", "from-kept", value, &ns.name)).await;
        ns.wait_for("ConfigMap", "from-kept", value, |applied| applied["data"]["value"] == value)
            .await;
        ns.wait_for("ClusterResourceSet", "once", "applied", |set| {
            is_true(set, "ResourcesApplied")
        })
        .await;
        assert_eq!(ns.get("ConfigMap", "from-once").await["data"]["value"], "first");
    }
    assert_eq!(
        ns.get("Secret", "once").await["metadata"]["ownerReferences"][0]["kind"],
        "ClusterResourceSet"
    );

    ns.apply_object(&source("ConfigMap", "kept", "Not_A_Name", "third", &ns.name)).await;
    wait_message(&ns, "ClusterResourceSet", "kept", "ResourcesApplied", "Not yet applied to sim")
        .await;
    let explains = |event: &Value| {
        event["message"]
            .as_str()
            .is_some_and(|text| text.contains("ConfigMap Not_A_Name: refused with 422"))
    };
    ns.wait_for_list("Event", "the cause", |events| events.iter().any(explains)).await;

    ns.delete("ClusterResourceSet", "kept").await;
    ns.wait_gone("ClusterResourceSet", "kept").await;
    let binding = ns.get("ClusterResourceSetBinding", "sim").await;
    assert_eq!(binding["spec"]["bindings"].as_array().unwrap().len(), 1);
    ns.delete("Cluster", "sim").await;
    ns.wait_gone("ClusterResourceSetBinding", "sim").await;
    assert_eq!(ns.get("ConfigMap", "from-kept").await["data"]["value"], "second");
}
