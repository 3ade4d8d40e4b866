//! Decodes JSON, and says which field does not fit.

use crate::json_text::offset;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::{collections::BTreeMap, fmt};

/// Why a text does not fit a type.
#[derive(Debug)]
pub struct Misfit {
    /// The path of the value at fault. It is empty for the whole.
    pub field: String,
    pub reason: String,
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.field.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.field, self.reason)
    }
}

/// The field is found from where the decoder stopped. A decoder that tracks its path would be
/// compiled anew for each kind, and be a fifth of a program.
pub fn decode<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Misfit> {
    serde_json::from_slice(json).map_err(|error| explain(json, &error))
}

fn explain(json: &[u8], error: &serde_json::Error) -> Misfit {
    let lines = json.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
    let stop = lines.map(<[u8]>::len).sum::<usize>() + error.column();
    let json = str::from_utf8(json).unwrap_or_default();
    let holds_stop = |(_, part): &(String, &str)| {
        let start = offset(json, part);
        (start..=start + part.len()).contains(&stop)
    };
    let (mut path, mut value) = (String::new(), json);
    while let Some((step, part)) = parts(value).into_iter().find(holds_stop) {
        path += &step;
        value = part;
    }
    // Nobody sees the text, so a place in it says nothing.
    let place = format!(" at line {} column {}", error.line(), error.column());
    let reason = error.to_string();
    Misfit {
        field: path.strip_prefix('.').unwrap_or(&path).to_owned(),
        reason: reason.strip_suffix(&place).unwrap_or(&reason).to_owned(),
    }
}

/// The members of an object or the items of a list, each with its step of a path.
fn parts(json: &str) -> Vec<(String, &str)> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    let members = members.into_iter().map(|(name, value)| (format!(".{name}"), value.get()));
    let items = items.into_iter().enumerate().map(|(at, item)| (format!("[{at}]"), item.get()));
    members.chain(items).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use drover_api::Machine;
    use serde_json::{Value, json};

    #[test]
    fn a_wrong_value_is_named_as_by_a_decoder_that_tracks_its_path() {
        let condition =
            json!({"type": "A", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let machine = json!({
            "metadata": {"labels": {"a.b/é": "\n"}, "ownerReferences": [{"name": "a"}]},
            "spec": {"clusterName": "a", "minReadySeconds": 1, "taints": [{"effect": "NoExecute"}]},
            "status": {"conditions": [condition, condition], "phase": "Running"},
        });
        let places = [
            "",
            "/metadata/labels/a.b~1é",
            "/metadata/ownerReferences/0",
            "/spec",
            "/spec/clusterName",
            "/spec/minReadySeconds",
            "/spec/taints",
            "/spec/taints/0/effect",
            "/status/conditions/1/lastTransitionTime",
            "/status/conditions/1/status",
            "/status/phase",
        ];
        for place in places {
            let mut refused = 0;
            for wrong in [
                json!(1.5),
                json!(1_u64 << 40),
                json!("text"),
                json!(true),
                json!([]),
                json!({"a": {}}),
            ] {
                let mut machine: Value = machine.clone();
                *machine.pointer_mut(place).unwrap() = wrong;
                for text in [format!("{machine}"), format!("{machine:#}")] {
                    let Err(misfit) = decode::<Machine>(text.as_bytes()) else { continue };
                    let tracked = serde_path_to_error::deserialize::<_, Machine>(&machine);
                    assert_eq!(misfit.to_string(), tracked.unwrap_err().to_string(), "in {text}");
                    refused += 1;
                }
            }
            assert!(refused >= 8, "{place} was refused {refused} times");
        }
    }

    #[test]
    fn what_is_not_json_is_explained_without_a_path() {
        for text in [&b""[..], b"{\"spec\": {", b"<html>", b"{\"spec\": \"\xff\"}"] {
            let Misfit { field, reason } = decode::<Machine>(text).unwrap_err();
            assert!(field.is_empty() && !reason.is_empty(), "{field}: {reason}");
        }
    }
}
