use super::*;

fn crd(group: &str, labels: Value, conversion: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("things.{group}"), "labels": labels },
        "spec": { "group": group, "conversion": conversion, "versions": [
            { "name": "v1", "served": true, "storage": false },
            { "name": "v2", "served": true, "storage": true },
        ] },
    })
}

fn webhook(name: &str, groups: &[&str]) -> Value {
    json!({ "name": name, "rules": [{ "apiGroups": groups }] })
}

fn configuration(name: &str, webhooks: &[Value]) -> Value {
    json!({ "apiVersion": ADMISSION, "kind": "ValidatingWebhookConfiguration", "metadata": { "name": name }, "webhooks": webhooks })
}

fn converting(client: Value) -> Value {
    json!({ "strategy": "Webhook", "webhook": { "clientConfig": client } })
}

fn installation() -> Installation {
    let labels = json!({ PART_OF.0: PART_OF.1 });
    Installation {
        crds: vec![
            crd(
                "cluster.x-k8s.io",
                labels.clone(),
                converting(json!({ "url": "https://127.0.0.1:1/convert" })),
            ),
            crd("drover.dev", labels, json!({ "strategy": "None" })),
        ],
        webhook_configurations: vec![configuration(
            "ours",
            &[webhook("machines", &["cluster.x-k8s.io"])],
        )],
    }
}

#[test]
fn our_own_objects_providers_and_policy_engines_are_not_another_manager() {
    let installation = installation();
    let configurations = [
        installation.webhook_configurations[0].clone(),
        configuration("provider", &[webhook("servers", &["infrastructure.cluster.x-k8s.io"])]),
        configuration(
            "policy",
            &[webhook("all", &["*"]), webhook("some", &["apps", "cluster.x-k8s.io"])],
        ),
    ];
    let plan = plan(&installation, &installation.crds, &configurations);
    assert_eq!(plan.foreign, [""; 0]);
    assert!(plan.journal.set_aside.is_empty());
}

#[test]
fn only_the_managers_own_webhooks_are_set_aside() {
    let (core, extension) =
        (webhook("core", &["cluster.x-k8s.io"]), webhook("other", &["runtime.cluster.x-k8s.io"]));
    let plan =
        plan(&installation(), &[], &[configuration("capi", &[core.clone(), extension.clone()])]);
    assert_eq!(plan.foreign, [r#"ValidatingWebhookConfiguration "capi""#]);
    assert_eq!(plan.patches, [configuration("capi", &[extension])]);
    assert_eq!(plan.journal.set_aside, [configuration("capi", &[core])]);
}

#[test]
fn a_foreign_conversion_is_saved_and_replaced_whole() {
    let theirs = converting(json!({ "service": { "name": "capi" }, "caBundle": "Y2E=" }));
    let plan = plan(&installation(), &[crd("cluster.x-k8s.io", json!({}), theirs.clone())], &[]);
    assert_eq!(plan.foreign, [r#"CustomResourceDefinition "things.cluster.x-k8s.io""#]);
    assert_eq!(plan.journal.crds[0]["spec"]["conversion"], theirs);
    assert_eq!(
        plan.patches[0]["spec"]["conversion"],
        converting(
            json!({ "url": "https://127.0.0.1:1/convert", "service": null, "caBundle": null })
        )
    );
}

#[test]
fn without_a_converter_only_the_stored_version_and_those_served_before_stay_served() {
    let installation = installation();
    let served_after = |existing: &[Value]| {
        let patch = restoring_patch(
            &plan(&installation, existing, &[]).journal.crds[0],
            &installation.crds[0],
        );
        assert_eq!(patch["spec"]["conversion"], json!({ "strategy": "None", "webhook": null }));
        [0, 1].map(|index| patch["spec"]["versions"][index]["served"] == true)
    };
    assert_eq!(served_after(&[]), [false, true]);
    assert_eq!(
        served_after(&[crd("cluster.x-k8s.io", json!({}), json!({ "strategy": "None" }))]),
        [true, true]
    );
}

#[test]
fn a_manager_that_could_not_read_our_stored_version_is_too_old() {
    let mut theirs =
        crd("cluster.x-k8s.io", json!({}), converting(json!({ "service": { "name": "capi" } })));
    assert!(plan(&installation(), std::slice::from_ref(&theirs), &[]).too_old.is_empty());
    theirs["spec"]["versions"] = json!([{ "name": "v1", "served": true, "storage": true }]);
    assert_eq!(plan(&installation(), &[theirs], &[]).too_old.len(), 1);
}
