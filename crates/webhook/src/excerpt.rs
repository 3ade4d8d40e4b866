//! Leaves out of a request's text what need not be decoded.
//!
//! Managed fields and conditions are most of a Machine, and each change of one is converted. An
//! object that cannot be outlined is left whole, for its real decoder to explain.

use drover_domain::json_text::replace;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// What stands in for the two lists of conditions, wherever a conversion moves them.
const STAND_INS: [&str; 2] = ["[true]", "[false]"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outline<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Metadata<'a>,
    status: Status<'a>,
}

#[derive(Default, Deserialize)]
struct Metadata<'a> {
    #[serde(borrow, rename = "managedFields")]
    managed_fields: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status<'a> {
    #[serde(borrow)]
    conditions: Option<&'a RawValue>,
    deprecated: Deprecated<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Deprecated<'a> {
    #[serde(borrow)]
    v1beta1: Legacy<'a>,
}

#[derive(Default, Deserialize)]
struct Legacy<'a> {
    #[serde(borrow)]
    conditions: Option<&'a RawValue>,
}

/// An admission review with null for its objects' managed fields.
pub fn without_managed_fields(review: &[u8]) -> Cow<'_, [u8]> {
    #[derive(Deserialize)]
    struct Review<'a> {
        #[serde(borrow)]
        request: Request<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request<'a> {
        #[serde(borrow)]
        object: Option<Outline<'a>>,
        old_object: Option<Outline<'a>>,
    }
    let Ok(text) = str::from_utf8(review) else { return review.into() };
    let Ok(Review { request }) = serde_json::from_str(text) else { return review.into() };
    let objects = request.object.into_iter().chain(request.old_object);
    let parts = objects.filter_map(|it| it.metadata.managed_fields).map(|it| (it.get(), "null"));
    replace(text, parts.collect()).into_bytes().into()
}

/// An object that is to be converted.
pub struct Excerpt<'a> {
    pub json: Vec<u8>,
    /// Each with its stand-in.
    lists: Vec<(&'a str, &'static str)>,
}

impl<'a> Excerpt<'a> {
    pub fn of(object: &'a str) -> Self {
        let outline: Outline = serde_json::from_str(object).unwrap_or_default();
        let Outline { api_version, kind, metadata, status } = outline;
        // Other kinds can hold JSON of any shape, in which a stand-in might be mistaken.
        let is_plain = kind == "Machine" && api_version.ends_with(drover_api::VERSION);
        let lists = [status.conditions, status.deprecated.v1beta1.conditions].into_iter();
        let lists =
            lists.zip(STAND_INS).filter_map(|(list, stand_in)| Some((list?.get(), stand_in)));
        let lists: Vec<_> = lists.filter(|(list, _)| is_plain && list.starts_with("[{")).collect();
        let mut parts = lists.clone();
        parts.extend(metadata.managed_fields.map(|entries| (entries.get(), "null")));
        Self { json: replace(object, parts).into_bytes(), lists }
    }

    /// Puts the conditions back into the converted object.
    pub fn complete(&self, mut converted: String) -> String {
        // Within a string its quotes would be escaped, so no text of a user's can match.
        const MEMBER: &str = r#""conditions":"#;
        for (list, stand_in) in &self.lists {
            if let Some(found) = converted.rfind(&[MEMBER, stand_in].concat()) {
                let start = found + MEMBER.len();
                converted.replace_range(start..start + stand_in.len(), list);
            }
        }
        converted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn a_machine_converts_as_it_would_whole() {
        let condition = |type_| json!([{"type": type_, "message": r#""conditions":[false]"#}]);
        for (new, old) in [(condition("New"), condition("Old")), (json!([]), condition("Old"))] {
            let machine = json!({
                "apiVersion": "cluster.x-k8s.io/v1beta2",
                "kind": "Machine",
                "metadata": {"annotations": {"conditions": "[true]"}},
                "status": {"conditions": new, "deprecated": {"v1beta1": {"conditions": old}}},
            });
            let convert = |mut object: Value| {
                drover_conversion::convert(&mut object, "cluster.x-k8s.io/v1beta1", &|_, _| None)
                    .unwrap();
                object.to_string()
            };
            let text = machine.to_string();
            let excerpt = Excerpt::of(&text);
            assert!(!String::from_utf8_lossy(&excerpt.json).contains("Old"));
            let converted = convert(serde_json::from_slice(&excerpt.json).unwrap());
            assert_eq!(excerpt.complete(converted), convert(machine));
        }
    }

    #[test]
    fn a_review_loses_only_its_objects_own_managed_fields() {
        let review = |entries: Value| {
            let nested = json!({"metadata": {"managedFields": [1]}});
            let object =
                json!({"metadata": {"managedFields": entries, "name": "é"}, "spec": nested});
            json!({"request": {"object": object, "oldObject": object}}).to_string()
        };
        let whole = review(json!([{"manager": "a"}]));
        assert_eq!(*without_managed_fields(whole.as_bytes()), *review(Value::Null).as_bytes());
        assert_eq!(*without_managed_fields(b"not JSON"), *b"not JSON");
    }
}
