use serde_json::json;

use super::*;

fn machine_sets() -> Value {
    let mut definitions = crds::definitions().into_iter();
    let mut definition =
        definitions.find(|definition| definition["spec"]["names"]["kind"] == "MachineSet").unwrap();
    definition["spec"]["versions"]
        .as_array_mut()
        .unwrap()
        .retain(|version| version["storage"] == true);
    definition
}

/// The differences from a reference in which `keyword` of the object at `pointer` is `value`.
fn differences_with(pointer: &str, keyword: &str, value: Value) -> Vec<String> {
    let mut reference = machine_sets();
    let pointer = pointer.replace('.', "/properties/").replace('$', "/schema/openAPIV3Schema");
    reference["spec"]["versions"][0].pointer_mut(&pointer).unwrap()[keyword] = value;
    differences(&machine_sets(), &reference)
}

#[test]
fn each_sort_of_difference_is_reported_with_its_place() {
    let cases = [
        ("$.spec.replicas", "type", json!("string"), "v1beta2.spec.replicas type"),
        ("$.spec.replicas", "minimum", json!(1), "v1beta2.spec.replicas minimum"),
        ("$.spec.clusterName", "maxLength", json!(64), "v1beta2.spec.clusterName maxLength"),
        ("$.spec", "required", json!(["clusterName"]), "v1beta2.spec required"),
        ("$.spec.deletion.order", "enum", json!(["Random"]), "v1beta2.spec.deletion.order enum"),
        ("$.spec/properties", "extra", json!({ "type": "string" }), "v1beta2.spec.extra type"),
        (
            "$.spec/properties",
            "clusterName",
            json!({ "type": "string", "minLength": 1 }),
            "v1beta2.spec.clusterName maxLength",
        ),
        (
            "$.status.conditions/items.reason",
            "pattern",
            json!(".*"),
            "v1beta2.status.conditions[*].reason pattern",
        ),
        (
            "$.status.conditions",
            "x-kubernetes-list-map-keys",
            json!(["reason"]),
            "v1beta2.status.conditions x-kubernetes-list-map-keys",
        ),
        (
            "/subresources/scale",
            "labelSelectorPath",
            json!(".status.labels"),
            "v1beta2 subresources",
        ),
        ("/additionalPrinterColumns/0", "jsonPath", json!(".spec.cluster"), "v1beta2 columns"),
    ];
    for (pointer, keyword, value, expected) in cases {
        let found = differences_with(pointer, keyword, value);
        assert!(
            matches!(&found[..], [only] if only.starts_with(&format!("{expected}: "))),
            "{expected}: {found:?}"
        );
    }
}

#[test]
fn wording_and_the_order_of_sets_are_no_difference() {
    assert_eq!(differences_with("$.spec", "description", json!("Other words.")), [""; 0]);
    assert_eq!(
        differences_with("$.spec.deletion.order", "enum", json!(["Oldest", "Newest", "Random"])),
        [""; 0]
    );
}

#[test]
fn a_folder_without_definitions_or_with_a_changed_one_fails() {
    let dir = tempfile::tempdir().unwrap();
    assert!(run(dir.path()).unwrap_err().to_string().contains("holds no CustomResourceDefinition"));

    let mut reference = crds::definitions().remove(0);
    let write = |reference: &Value| {
        fs::write(dir.path().join("crd.yaml"), serde_saphyr::to_string(reference).unwrap())
    };
    write(&reference).unwrap();
    run(dir.path()).unwrap();

    reference["spec"]["scope"] = "Cluster".into();
    write(&reference).unwrap();
    assert!(run(dir.path()).unwrap_err().to_string().starts_with("1 differences"));

    reference["metadata"]["name"] = "newcomers.cluster.x-k8s.io".into();
    write(&reference).unwrap();
    assert!(run(dir.path()).is_err());
}
