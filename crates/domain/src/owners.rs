//! Keeping an owner reference as it should be.
//!
//! Its UID is not enough. The garbage collector cannot follow one whose `apiVersion` is no longer
//! served, so the object would outlive its owner. And after a restore the owner has a new UID.

use crate::MetaExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde_json::{Value, json};

/// Whether both name one owner, at whichever version and UID.
pub fn is_same(one: &OwnerReference, other: &OwnerReference) -> bool {
    let group = |it: &OwnerReference| it.api_version.split('/').next().map(str::to_owned);
    one.kind == other.kind && one.name == other.name && group(one) == group(other)
}

/// Whether the object has exactly this reference.
pub fn has(object: &ObjectMeta, owner: &OwnerReference) -> bool {
    object.owners().contains(owner)
}

/// Gives the object exactly this reference, in place of any other to the same owner.
pub fn ensure(object: &mut ObjectMeta, owner: OwnerReference) {
    let owners = object.owner_references.get_or_insert_default();
    let is_replaced = |other: &OwnerReference| is_same(other, &owner) || other.uid == owner.uid;
    let place = owners.iter().position(is_replaced).unwrap_or(owners.len());
    owners.retain(|other| !is_replaced(other));
    owners.insert(place, owner);
}

/// The object's owners after [`ensure`], if that changes them.
pub fn renewed(object: &ObjectMeta, owner: OwnerReference) -> Option<Vec<OwnerReference>> {
    let owner_references = object.owner_references.clone();
    let mut renewed = ObjectMeta { owner_references, ..ObjectMeta::default() };
    ensure(&mut renewed, owner);
    renewed.owner_references.filter(|owners| owners != object.owners())
}

/// A merge patch of owners and labels as a JSON patch, which holds as long as the object's owners and
/// spec are as they were read, and its deletion has not begun. `None` if more than owners would change.
pub fn replacement(object: &ObjectMeta, patch: &Value) -> Option<Value> {
    const OWNERS: &str = "/metadata/ownerReferences";
    let mut labels = patch["metadata"]["labels"].as_object().into_iter().flatten();
    let has_labels = labels.all(|(key, value)| object.label(key) == value.as_str());
    let owners = Some(object.owners()).filter(|owners| has_labels && !owners.is_empty())?;
    Some(json!([
        {"op": "test", "path": "/metadata/uid", "value": object.uid.as_ref()?},
        // The start of a deletion counts as a generation.
        {"op": "test", "path": "/metadata/generation", "value": object.generation?},
        {"op": "test", "path": OWNERS, "value": owners},
        {"op": "replace", "path": OWNERS, "value": patch.pointer(OWNERS)?},
    ]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::from_value;

    #[test]
    fn a_replacement_holds_after_a_providers_writes_and_after_nothing_that_it_was_decided_from() {
        let owner =
            |name| json!([{"apiVersion": "c.x/v1", "kind": "K", "name": name, "uid": name}]);
        let read = json!({"uid": "1", "generation": 1, "labels": {"a": "1"}, "ownerReferences": owner("set")});
        let patch = |label| json!({"metadata": {"ownerReferences": owner("machine"), "labels": {"a": label}}});
        let steps = |label| replacement(&from_value(read.clone()).unwrap(), &patch(label));
        let owners_after = |field: &str, value: Value| {
            let mut stored = json!({"metadata": read});
            stored["metadata"][field] = value;
            let steps: json_patch::Patch = from_value(steps("1").unwrap()).unwrap();
            json_patch::patch(&mut stored, &steps).ok()?;
            Some(stored["metadata"]["ownerReferences"].take())
        };
        assert_eq!(owners_after("finalizers", json!(["provider"])), Some(owner("machine")));
        assert_eq!(owners_after("ownerReferences", owner("rival")), None);
        assert_eq!(owners_after("generation", json!(2)), None);
        assert_eq!(owners_after("uid", json!("2")), None);
        assert_eq!(steps("2"), None);
    }

    #[test]
    fn a_reference_is_renewed_in_its_place() {
        let owner = |version: &str, name: &str, uid: &str| json!({"apiVersion": version, "kind": "Cluster", "name": name, "uid": uid});
        let wanted = owner("c.x/v2", "a", "1");
        let strangers = [owner("other.x/v1", "a", "8"), owner("c.x/v1", "b", "9")];
        let renew = |present| {
            let object =
                from_value(json!({"ownerReferences": [strangers[0], present, strangers[1]]}));
            json!(renewed(&object.unwrap(), from_value(wanted.clone()).unwrap()))
        };
        assert_eq!(renew(wanted.clone()), json!(null));
        for stale in [owner("c.x/v1", "a", "1"), owner("c.x/v2", "a", "before-a-restore")] {
            assert_eq!(renew(stale), json!([strangers[0], wanted, strangers[1]]));
        }
    }
}
