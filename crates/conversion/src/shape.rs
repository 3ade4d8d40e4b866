//! The little of a schema that a conversion needs, in a form that is small and quick to follow.

use serde_json::Value;

use crate::text;

pub struct Shape {
    kind: Kind,
    /// Whether the schema allows the `{}`, `[]`, `""` or `0` that Go clients write for what is unset.
    may_be_empty: bool,
}

/// Sorted by name.
type Properties = Box<[(Box<str>, Shape)]>;

enum Kind {
    /// `None` for a map.
    Object(Option<Properties>),
    Array(Box<Shape>),
    Integer,
    String,
    Other,
}

impl Shape {
    pub fn of(schema: &Value) -> Self {
        let properties = schema["properties"].as_object().map(|properties| {
            let shapes = properties.iter().map(|(name, it)| (name.as_str().into(), Self::of(it)));
            let mut shapes: Properties = shapes.collect();
            shapes.sort_by(|one, other| one.0.cmp(&other.0));
            shapes
        });
        let kind = match text(&schema["type"]) {
            "object" => Kind::Object(properties),
            "array" => Kind::Array(Self::of(&schema["items"]).into()),
            "integer" => Kind::Integer,
            "string" => Kind::String,
            _ => Kind::Other,
        };
        let least = ["minProperties", "minItems", "minLength", "minimum"];
        let has_least = least.iter().any(|keyword| schema[keyword].as_i64() > Some(0));
        Self { kind, may_be_empty: !has_least && schema.get("required").is_none() }
    }

    pub fn property(&self, name: &str) -> Option<&Self> {
        let Kind::Object(Some(properties)) = &self.kind else { return None };
        let position = properties.binary_search_by(|(known, _)| (**known).cmp(name)).ok()?;
        Some(&properties[position].1)
    }

    pub fn has_type_at(&self, path: &[&str], value: &Value) -> bool {
        match path.iter().try_fold(self, |shape, name| shape.property(name)).map(|it| &it.kind) {
            Some(Kind::Integer) => value.as_i64().is_some_and(|it| i32::try_from(it).is_ok()),
            Some(Kind::String) => value.is_string(),
            _ => value.is_array(),
        }
    }

    /// Removes the members that the schema lacks, and the empty ones that it forbids. Returns
    /// whether the value itself should stay. One of the wrong type is left for validation to report.
    pub fn prune(&self, value: &mut Value) -> bool {
        let is_empty = match (&self.kind, value) {
            (Kind::Object(properties), Value::Object(members)) => {
                if properties.is_some() {
                    members.retain(|name, it| self.property(name).is_some_and(|of| of.prune(it)));
                }
                members.is_empty()
            }
            (Kind::Array(item), Value::Array(entries)) => {
                entries.iter_mut().for_each(|entry| _ = item.prune(entry));
                entries.is_empty()
            }
            (Kind::String, Value::String(text)) => text.is_empty(),
            (Kind::Integer, Value::Number(number)) => number.as_i64() == Some(0),
            _ => false,
        };
        self.may_be_empty || !is_empty
    }
}
