//! Carries what defaulting did to a typed object over to the JSON that the client sent.
//!
//! That JSON may hold fields that the types lack, and lack fields that the types fill in. Neither
//! difference must reach the patch.

use serde_json::{Map, Value};

/// Makes in `sent` the changes that lead from `before` to `after`, and no others.
pub fn carry(before: &Value, after: &Value, sent: &mut Value) {
    match (before, after, sent) {
        _ if before == after => {}
        (Value::Null | Value::Object(_), Value::Object(members), sent) => {
            let mut target = match sent.take() {
                Value::Object(target) => target,
                _ => Map::new(),
            };
            target.retain(|name, _| members.contains_key(name) || before.get(name).is_none());
            for (name, member) in
                members.iter().filter(|(name, member)| before.get(name) != Some(member))
            {
                carry(&before[name], member, target.entry(name).or_insert(Value::Null));
            }
            *sent = target.into();
        }
        (Value::Array(old), Value::Array(new), Value::Array(target))
            if target.len() == old.len() =>
        {
            target.resize(new.len(), Value::Null);
            for (index, (entry, target)) in new.iter().zip(target).enumerate() {
                carry(&before[index], entry, target);
            }
        }
        (_, _, sent) => sent.clone_from(after),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn carried(before: Value, after: Value, mut sent: Value) -> Value {
        carry(&before, &after, &mut sent);
        sent
    }

    #[test]
    fn unknown_fields_survive_beside_new_ones() {
        assert_eq!(
            carried(
                json!({ "list": [{ "a": 1 }], "gone": 1 }),
                json!({ "list": [{ "a": 2 }, { "a": 3 }], "deletion": { "timeout": 10 } }),
                json!({ "list": [{ "a": 1, "unknown": 1 }], "deletion": { "unknown": 2 }, "unknown": 3, "gone": 1 }),
            ),
            json!({ "list": [{ "a": 2, "unknown": 1 }, { "a": 3 }], "deletion": { "unknown": 2, "timeout": 10 }, "unknown": 3 }),
        );
    }

    #[test]
    fn a_missing_required_field_stays_missing_for_the_schema_to_report() {
        assert_eq!(
            carried(
                json!({ "checks": { "timeout": 0 } }),
                json!({ "checks": { "timeout": 0, "startup": 600 } }),
                json!({}),
            ),
            json!({ "checks": { "startup": 600 } }),
        );
    }
}
