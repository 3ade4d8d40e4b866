//! Cuts an object's text down to what a service reads, before anything is built from it.
//!
//! Most events change nothing that a given service reads. Their excerpts are equal, so a cache
//! knows them by a hash and does not decode them.

use serde::Deserialize;
use serde_json::value::RawValue;
use std::{borrow::Cow, collections::BTreeMap};

/// What is kept of an object, beside its type.
pub struct Sieve {
    /// The members that are not kept whole.
    pub metadata: &'static [(&'static str, Keep)],
    pub spec: Keep,
    pub status: Keep,
}

/// What is kept of a value. One of another shape is kept whole, for its decoder to explain.
#[derive(Clone, Copy)]
pub enum Keep {
    All,
    Nothing,
    /// These members, whole.
    Members(&'static [&'static str]),
    /// These members, each as stated, and no others.
    Only(&'static [(&'static str, Keep)]),
    /// These members as stated, and the others whole.
    AllBut(&'static [(&'static str, Keep)]),
    /// The conditions of these types.
    Conditions(&'static [&'static str]),
}

/// Chooses an object's sieve. With `None` it is decoded whole.
pub type Sifting = fn(&Heading) -> Option<&'static Sieve>;

/// Enough of an object to choose its sieve, and to find it in a cache.
#[derive(Deserialize)]
pub struct Heading<'a> {
    pub kind: &'a str,
    pub(super) metadata: Metadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub resource_version: &'a str,
    labels: Members<'a>,
    owner_references: Vec<Owner<'a>>,
}

#[derive(Deserialize)]
struct Owner<'a> {
    #[serde(borrow)]
    kind: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Condition<'a> {
    #[serde(rename = "type")]
    type_: &'a str,
}

type Members<'a> = BTreeMap<&'a str, &'a RawValue>;

impl Heading<'_> {
    pub fn has_label(&self, key: &str) -> bool {
        self.metadata.labels.contains_key(key)
    }

    pub fn has_owner(&self, kind: &str) -> bool {
        self.metadata.owner_references.iter().any(|owner| owner.kind == kind)
    }
}

impl Sieve {
    /// The excerpt of an object. It lacks the resource version, which every event changes.
    pub fn excerpt(&self, json: &str) -> String {
        let mut excerpt = String::with_capacity(json.len());
        copy_members(json, &mut excerpt, |name, value, excerpt| match name {
            "apiVersion" | "kind" => Keep::All.copy(value, excerpt),
            "metadata" => copy_members(value, excerpt, |name, value, excerpt| {
                if name != "resourceVersion" {
                    Keep::AllBut(self.metadata).of_member(name).copy(value, excerpt);
                }
            }),
            "spec" => self.spec.copy(value, excerpt),
            "status" => self.status.copy(value, excerpt),
            _ => {}
        });
        excerpt
    }
}

impl Keep {
    fn of_member(self, name: &str) -> Self {
        let stated =
            |members: &[(&str, Self)]| members.iter().find(|it| it.0 == name).map(|it| it.1);
        match self {
            Self::Members(names) if !names.contains(&name) => Self::Nothing,
            Self::Only(members) => stated(members).unwrap_or(Self::Nothing),
            Self::AllBut(members) => stated(members).unwrap_or(Self::All),
            _ => Self::All,
        }
    }

    fn copy(self, json: &str, excerpt: &mut String) {
        match self {
            Self::Nothing => {}
            Self::All => excerpt.push_str(json),
            Self::Conditions(types) => copy_conditions(json, types, excerpt),
            _ => copy_members(json, excerpt, |name, value, excerpt| {
                self.of_member(name).copy(value, excerpt);
            }),
        }
    }
}

/// Leaves out each member of which `copy` writes nothing.
fn copy_members(json: &str, excerpt: &mut String, copy: impl Fn(&str, &str, &mut String)) {
    // A name that can be borrowed has no escapes, so it can be written back as it is.
    let Ok(members) = serde_json::from_str::<Members>(json) else { return excerpt.push_str(json) };
    excerpt.push('{');
    let first = excerpt.len();
    for (name, value) in members {
        let start = excerpt.len();
        excerpt.extend([if start == first { "\"" } else { ",\"" }, name, "\":"]);
        let named = excerpt.len();
        copy(name, value.get(), excerpt);
        if excerpt.len() == named {
            excerpt.truncate(start);
        }
    }
    excerpt.push('}');
}

fn copy_conditions(json: &str, types: &[&str], excerpt: &mut String) {
    let Ok(all) = serde_json::from_str::<Vec<&RawValue>>(json) else {
        return excerpt.push_str(json);
    };
    let is_kept = |text: &&str| {
        serde_json::from_str::<Condition>(text).map_or(true, |it| types.contains(&it.type_))
    };
    let kept: Vec<_> = all.into_iter().map(RawValue::get).filter(is_kept).collect();
    excerpt.extend(["[", &kept.join(","), "]"]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    const SIEVE: Sieve = Sieve {
        metadata: &[("finalizers", Keep::Nothing)],
        spec: Keep::Members(&["id"]),
        status: Keep::AllBut(&[
            ("conditions", Keep::Conditions(&["Ready"])),
            ("old", Keep::Only(&[("conditions", Keep::Conditions(&[]))])),
        ]),
    };

    fn excerpt(json: &str) -> Value {
        serde_json::from_str(&SIEVE.excerpt(json)).unwrap()
    }

    #[test]
    fn an_excerpt_has_what_is_stated_however_the_text_is_laid_out() {
        let conditions = json!([{"type": "Other"}, {"message": "\"}]", "type": "Ready"}]);
        let object = json!({
            "apiVersion": "v1", "kind": "Box", "data": 1,
            "metadata": {"finalizers": ["a"], "name": "é", "resourceVersion": "7"},
            "spec": {"big": [1], "id": {"big": 1}},
            "status": {"conditions": conditions, "old": {"conditions": conditions, "x": 1}, "y": null},
        });
        let kept = json!({
            "apiVersion": "v1", "kind": "Box", "metadata": {"name": "é"},
            "spec": {"id": {"big": 1}},
            "status": {"conditions": [conditions[1]], "old": {"conditions": []}, "y": null},
        });
        assert_eq!(excerpt(&object.to_string()), kept);
        assert_eq!(excerpt(&format!("{object:#}")), kept);
    }

    #[test]
    fn what_has_another_shape_is_kept_whole() {
        for odd in [
            json!({"spec": null, "status": [1]}),
            json!({"spec": {"a\"b": 1, "id": 1}}),
            json!({"metadata": 1, "status": {"conditions": {"type": "Other"}}}),
            json!({"status": {"conditions": [1, {"type": 1}, {}]}}),
        ] {
            assert_eq!(excerpt(&odd.to_string()), odd);
        }
    }
}
