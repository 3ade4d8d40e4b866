//! How a provider's object gets from JSON into a cache, and out again.

use kube::core::{DynamicObject, TypeMeta};
use serde_json::{Value, value::RawValue};
use std::{collections::BTreeMap, sync::Arc};

/// What a service keeps of providers' objects.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Sees the type and metadata. If it says no, the rest is not even decoded.
    pub needs_data: fn(&DynamicObject) -> bool,
    /// Drops what the service never reads.
    pub trim: fn(&mut DynamicObject),
}

impl Reading {
    /// Much faster than `DynamicObject`'s own decoder, which copies the whole object twice.
    pub(super) fn decode(self, json: &[u8]) -> Option<DynamicObject> {
        let mut members: BTreeMap<String, &RawValue> = serde_json::from_slice(json).ok()?;
        let mut text = |name| serde_json::from_str(members.remove(name)?.get()).ok();
        let types = TypeMeta { api_version: text("apiVersion")?, kind: text("kind")? };
        let metadata = serde_json::from_str(members.remove("metadata")?.get()).ok()?;
        let mut object = DynamicObject { types: Some(types), metadata, data: Value::Null };
        if (self.needs_data)(&object) {
            let decode = |(name, text): (String, &RawValue)| {
                Some((name, serde_json::from_str(text.get()).ok()?))
            };
            object.data = Value::Object(members.into_iter().map(decode).collect::<Option<_>>()?);
        }
        Some(object)
    }
}

/// A cache's trim: keeps all but the metadata as text, at a tenth of the memory. Subscribers see
/// the text; [`ProviderKind::wrap`](super::ProviderKind::wrap) restores the object.
pub fn pack(object: &mut DynamicObject) {
    object.data = object.data.to_string().into();
}

pub(super) fn unpack(object: Arc<DynamicObject>) -> Arc<DynamicObject> {
    let Some(Ok(data)) = object.data.as_str().map(serde_json::from_str) else { return object };
    Arc::new(DynamicObject { types: object.types.clone(), metadata: object.metadata.clone(), data })
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &[u8] = br#"{"apiVersion": "a.b/v1", "extra": [1], "kind": "Box",
        "metadata": {"name": "one"}, "spec": {"text": "\"\u00e9"}}"#;

    #[test]
    fn decodes_like_the_general_decoder_or_leaves_the_object_to_it() {
        let whole = Reading { needs_data: |_| true, trim: |_| {} };
        let expected: DynamicObject = serde_json::from_slice(JSON).unwrap();
        assert_eq!(whole.decode(JSON).as_ref(), Some(&expected));
        let bare = Reading { needs_data: |_| false, ..whole }.decode(JSON).unwrap();
        assert_eq!(bare, DynamicObject { data: Value::Null, ..expected });
        assert_eq!(whole.decode(br#"{"metadata": {"name": "untyped"}}"#), None);
    }

    #[test]
    fn a_packed_object_comes_back_whole() {
        let object: DynamicObject = serde_json::from_slice(JSON).unwrap();
        let mut packed = object.clone();
        pack(&mut packed);
        assert!(packed.data.is_string());
        assert_eq!(*unpack(packed.into()), object);
    }
}
