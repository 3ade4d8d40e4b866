//! One value against one schema, by the rules of a CRD.

use super::formats;
use crate::{Problem, Problems, template::compile_pattern};
use serde_json::{Map, Value};

/// A null counts as absent.
pub fn apply_defaults(schema: &Value, value: &mut Value) {
    if let (true, Some(default)) = (value.is_null(), schema.get("default")) {
        value.clone_from(default);
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| apply_defaults(&schema["items"], item))
        }
        Value::Object(members) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if property.get("default").is_some() {
                    members.entry(name).or_insert(Value::Null);
                }
            }
            for (name, member) in members {
                apply_defaults(member_schema(schema, name).unwrap_or(&Value::Null), member);
            }
        }
        _ => {}
    }
}

pub fn check(schema: &Value, value: &Value, old: Option<&Value>, field: &str) -> Vec<Problem> {
    let mut problems = Problems::default();
    walk(schema, value, field, true, &mut problems);
    // CEL rules assume that the types are right.
    if problems.0.is_empty() && has_rules(schema) {
        for error in kube_cel::validate(schema, value, old)
            .err()
            .map(|errors| errors.into_vec())
            .unwrap_or_default()
        {
            let dot = if error.field_path.is_empty() || error.field_path.starts_with(['[', '.']) {
                ""
            } else {
                "."
            };
            problems.add(format!("{field}{dot}{}", error.field_path), error.message);
        }
    }
    problems.0
}

fn has_rules(schema: &Value) -> bool {
    let mut members = schema.as_object().into_iter().flatten();
    members.any(|(name, nested)| name == "x-kubernetes-validations" || has_rules(nested))
}

fn member_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name).or(schema.get("additionalProperties"))
}

/// Inside `allOf` and its like a schema only adds limits, so it is not `structural`: it need not
/// list every member.
fn walk(schema: &Value, value: &Value, field: &str, structural: bool, problems: &mut Problems) {
    if let Some(expected) = wrong_type(schema, value) {
        return problems.add(field, format!("must be {expected}, not {}", brief(value)));
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.is_empty())
        && !allowed
            .iter()
            .any(|one| one == value || one.as_f64().is_some_and(|one| value.as_f64() == Some(one)))
    {
        problems.add(field, format!("{} is not one of {}", brief(value), schema["enum"]));
    }
    match value {
        Value::String(text) => {
            count(schema, "Length", text.chars().count(), "characters", field, problems);
            if let Some(pattern) = schema["pattern"].as_str()
                && !compile_pattern(pattern).is_ok_and(|regex| regex.is_match(text))
            {
                problems.add(field, format!("{} does not match {pattern}", brief(value)));
            }
            if let Some(format) =
                schema["format"].as_str().filter(|format| !formats::fits(format, text))
            {
                problems.add(field, format!("{} is not in the format {format}", brief(value)));
            }
        }
        Value::Number(number) => {
            bounds(schema, number.as_f64().unwrap_or_default(), field, problems)
        }
        Value::Array(items) => {
            count(schema, "Items", items.len(), "items", field, problems);
            for (index, item) in items.iter().enumerate() {
                let field = format!("{field}[{index}]");
                if schema["uniqueItems"] == true && items[..index].contains(item) {
                    problems.add(&field, format!("{} is listed twice", brief(item)));
                }
                walk(
                    &schema["items"],
                    item,
                    &field,
                    structural && schema.get("items").is_some(),
                    problems,
                );
            }
        }
        Value::Object(members) => object(schema, members, field, structural, problems),
        _ => {}
    }
    alternatives(schema, value, field, problems);
}

fn wrong_type(schema: &Value, value: &Value) -> Option<&'static str> {
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, expected) = match schema["type"].as_str() {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (is_integer || value.is_string(), "an integer or a string")
        }
        Some("object") => (value.is_object(), "an object"),
        Some("array") => (value.is_array(), "a list"),
        Some("string") => (value.is_string(), "a string"),
        Some("integer") => (is_integer, "an integer"),
        Some("number") => (value.is_number(), "a number"),
        Some("boolean") => (value.is_boolean(), "a boolean"),
        _ => return None,
    };
    (!fits).then_some(expected)
}

fn object(
    schema: &Value,
    members: &Map<String, Value>,
    field: &str,
    structural: bool,
    problems: &mut Problems,
) {
    count(schema, "Properties", members.len(), "members", field, problems);
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !members.contains_key(name) {
            problems.add(format!("{field}.{name}"), "is required");
        }
    }
    for (name, member) in members {
        let field = format!("{field}.{name}");
        match member_schema(schema, name) {
            Some(nested) => walk(nested, member, &field, structural, problems),
            None if structural && schema["x-kubernetes-preserve-unknown-fields"] != true => {
                problems.add(field, "is not in the schema");
            }
            None => {}
        }
    }
}

fn count(
    schema: &Value,
    keyword: &str,
    actual: usize,
    unit: &str,
    field: &str,
    problems: &mut Problems,
) {
    let limit = |side: &str| schema[format!("{side}{keyword}")].as_u64();
    if let Some(fewest) = limit("min").filter(|fewest| (actual as u64) < *fewest) {
        problems.add(field, format!("must have at least {fewest} {unit}, not {actual}"));
    }
    if let Some(most) = limit("max").filter(|most| actual as u64 > *most) {
        problems.add(field, format!("must have at most {most} {unit}, not {actual}"));
    }
}

fn bounds(schema: &Value, number: f64, field: &str, problems: &mut Problems) {
    for (keyword, exclusive, sign, wording) in [
        ("minimum", "exclusiveMinimum", 1.0, ["at least", "above"]),
        ("maximum", "exclusiveMaximum", -1.0, ["at most", "below"]),
    ] {
        let Some(bound) = schema[keyword].as_f64() else { continue };
        let is_exclusive = schema[exclusive] == true;
        if (number - bound) * sign < 0.0 || is_exclusive && number == bound {
            problems.add(
                field,
                format!("must be {} {bound}, not {number}", wording[usize::from(is_exclusive)]),
            );
        }
    }
}

fn alternatives(schema: &Value, value: &Value, field: &str, problems: &mut Problems) {
    let fits = |alternative: &Value| {
        let mut found = Problems::default();
        walk(alternative, value, field, false, &mut found);
        found.0.is_empty()
    };
    let fitting = |keyword: &str| {
        let list = schema[keyword].as_array().filter(|list| !list.is_empty())?;
        Some(list.iter().filter(|alternative| fits(alternative)).count())
    };
    for part in schema["allOf"].as_array().into_iter().flatten() {
        walk(part, value, field, false, problems);
    }
    if fitting("anyOf") == Some(0) {
        problems.add(field, "fits none of the schemas in anyOf");
    }
    if let Some(count) = fitting("oneOf").filter(|count| *count != 1) {
        problems.add(field, format!("must fit exactly one of the schemas in oneOf, not {count}"));
    }
    if schema.get("not").is_some_and(fits) {
        problems.add(field, "fits the schema in not");
    }
}

fn brief(value: &Value) -> String {
    match value {
        Value::Object(_) => "an object".into(),
        Value::Array(_) => "a list".into(),
        scalar => drover_runtime::conditions::truncate(scalar.to_string(), 100),
    }
}
