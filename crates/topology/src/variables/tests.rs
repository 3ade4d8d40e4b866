use super::*;
use serde_json::json;

fn class(schema: Value) -> ClusterClass {
    let variable = json!({"name": "v", "required": true, "schema": {"openAPIV3Schema": schema}});
    serde_json::from_value(json!({"spec": {"variables": [variable]}})).unwrap()
}

fn topology(value: Value) -> Topology {
    serde_json::from_value(json!({"variables": [{"name": "v", "value": value}]})).unwrap()
}

fn problems(schema: Value, value: Value, old: Option<Value>) -> String {
    let found = check(&topology(value), old.map(topology).as_ref(), &class(schema));
    found
        .iter()
        .map(Problem::to_string)
        .collect::<Vec<_>>()
        .join("; ")
        .replace("spec.topology.variables[0].", "")
}

#[test]
fn defaults_reach_absent_variables_members_items_and_overrides() {
    let disk =
        json!({"type": "object", "properties": {"size": {"type": "integer", "default": 20}}});
    let class = class(json!({"type": "object", "default": {"disks": [{}]}, "properties": {
        "disks": {"type": "array", "items": disk},
        "named": {"type": "object", "additionalProperties": disk},
        "zone": {"type": "string", "default": "a"},
    }}));
    let overrides =
        json!([{"name": "v", "value": {"named": {"x": {}, "y": {"size": 0}}, "zone": null}}]);
    let mut topology: Topology = serde_json::from_value(
        json!({"workers": {"machinePools": [{"variables": {"overrides": overrides}}]}}),
    )
    .unwrap();
    apply_defaults(&mut topology, &class);
    assert_eq!(topology.variables[0].value, json!({"disks": [{"size": 20}], "zone": "a"}));
    assert_eq!(
        topology.workers.machine_pools[0].variables.overrides[0].value,
        json!({"named": {"x": {"size": 20}, "y": {"size": 0}}, "zone": "a"})
    );
    assert_eq!(check(&topology, None, &class), []);
}

#[test]
fn each_keyword_takes_what_fits_and_names_what_does_not() {
    let object =
        json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}});
    for (schema, good, bad, message) in [
        (json!({"type": "integer"}), json!(2.0), json!(2.5), "must be an integer, not 2.5"),
        (json!({"type": "string"}), json!(""), json!(null), "must be a string, not null"),
        (
            json!({"x-kubernetes-int-or-string": true}),
            json!("5%"),
            json!(true),
            "an integer or a string",
        ),
        (
            json!({"type": "number", "minimum": 1, "exclusiveMinimum": true}),
            json!(1.5),
            json!(1),
            "above 1",
        ),
        (json!({"type": "number", "maximum": 1}), json!(1), json!(2), "at most 1, not 2"),
        (
            json!({"type": "string", "maxLength": 1}),
            json!("é"),
            json!("ab"),
            "at most 1 characters",
        ),
        (json!({"type": "string", "pattern": "^\\d+$"}), json!("12"), json!("١"), "does not match"),
        (
            json!({"type": "string", "format": "cidr"}),
            json!("10.0.0.0/8"),
            json!("10.0.0.0/33"),
            "format cidr",
        ),
        (
            json!({"type": "string", "enum": ["a"]}),
            json!("a"),
            json!("b"),
            r#""b" is not one of ["a"]"#,
        ),
        (json!({"type": "array", "uniqueItems": true}), json!([1, 2]), json!([1, 1]), "value[1]: "),
        (object.clone(), json!({"a": ""}), json!({}), "value.a: variable \"v\": is required"),
        (
            object,
            json!({"a": ""}),
            json!({"a": "", "b": 1}),
            "value.b: variable \"v\": is not in the schema",
        ),
        (json!({"oneOf": [{"minimum": 5}, {"maximum": 7}]}), json!(9), json!(6), "exactly one"),
        (json!({"anyOf": [{"minimum": 5}], "not": {"minimum": 9}}), json!(6), json!(9), "in not"),
        (
            json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self % 2 == 1", "message": "must be odd"}]}),
            json!(3),
            json!(4),
            "value: variable \"v\": must be odd",
        ),
    ] {
        assert_eq!(problems(schema.clone(), good, None), "");
        let found = problems(schema, bad, None);
        assert!(found.contains(message), "{found:?} lacks {message:?}");
    }
}

#[test]
fn a_rule_with_old_self_runs_only_on_a_change() {
    let rule = json!([{"rule": "self >= oldSelf", "message": "cannot shrink"}]);
    let schema = json!({"type": "object", "properties": {"size": {"type": "integer", "x-kubernetes-validations": rule}}});
    assert_eq!(problems(schema.clone(), json!({"size": 1}), None), "");
    assert_eq!(
        problems(schema, json!({"size": 1}), Some(json!({"size": 2}))),
        "value.size: variable \"v\": cannot shrink"
    );
}

#[test]
fn a_bad_schema_is_refused_at_its_keyword() {
    for (schema, field) in [
        (json!({"type": "array"}), ".items"),
        (json!({"type": "object", "properties": {"a": {"type": "text"}}}), ".properties.a.type"),
        (
            json!({"type": "object", "properties": {"a": {"description": "untyped"}}}),
            ".properties.a.type",
        ),
        (json!({"type": "string", "pattern": "("}), ".pattern"),
        (json!({"type": "string", "default": 1}), ".default"),
        (
            json!({"type": "string", "x-kubernetes-validations": [{"rule": "self =="}]}),
            ".x-kubernetes-validations",
        ),
    ] {
        let mut problems = Problems::default();
        check_definitions(&class(schema), &mut problems);
        let fields: Vec<_> = problems.0.iter().map(|problem| &*problem.field).collect();
        assert_eq!(fields, [format!("spec.variables[0].schema.openAPIV3Schema{field}")]);
    }
}
