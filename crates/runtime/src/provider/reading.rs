//! How a provider's object gets from JSON into a cache, and out again.

use crate::cache::{Reader, Sifting, Text};
use kube::core::{DynamicObject, TypeMeta};
use serde_json::{Value, value::RawValue};
use std::{collections::BTreeMap, sync::Arc};

/// What a service keeps of providers' objects.
#[derive(Clone, Copy)]
pub struct Reading {
    /// An excerpt's spec and status stay text, at a tenth of the memory. Subscribers see the text;
    /// [`ProviderKind::wrap`](super::ProviderKind::wrap) decodes it.
    pub sifting: Option<Sifting>,
    /// Drops what the service never reads.
    pub trim: fn(&mut DynamicObject),
}

impl Reading {
    pub(super) fn reader(self) -> Reader<DynamicObject> {
        Reader { sifting: self.sifting, decoder: decode, ..Reader::trimming(self.trim) }
    }
}

/// Much faster than `DynamicObject`'s own decoder, which copies the whole object twice.
fn decode(text: Text) -> Option<DynamicObject> {
    let (Text::Whole(json) | Text::Excerpt(json)) = text;
    let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let mut string = |name| serde_json::from_str(members.remove(name)?.get()).ok();
    let types = TypeMeta { api_version: string("apiVersion")?, kind: string("kind")? };
    let metadata = serde_json::from_str(members.remove("metadata")?.get()).ok()?;
    let decode =
        |(name, text): (String, &RawValue)| Some((name, serde_json::from_str(text.get()).ok()?));
    let data = match text {
        Text::Whole(_) => Value::Object(members.into_iter().map(decode).collect::<Option<_>>()?),
        Text::Excerpt(_) if members.is_empty() => Value::Null,
        Text::Excerpt(_) => serde_json::to_string(&members).ok()?.into(),
    };
    Some(DynamicObject { types: Some(types), metadata, data })
}

pub(super) fn unpack(object: Arc<DynamicObject>) -> Arc<DynamicObject> {
    let Some(Ok(data)) = object.data.as_str().map(serde_json::from_str) else { return object };
    Arc::new(DynamicObject { types: object.types.clone(), metadata: object.metadata.clone(), data })
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &str = r#"{"apiVersion": "a.b/v1", "extra": [1], "kind": "Box",
        "metadata": {"name": "one"}, "spec": {"text": "\"\u00e9"}}"#;

    #[test]
    fn decodes_like_the_general_decoder_or_leaves_the_object_to_it() {
        let expected: DynamicObject = serde_json::from_str(JSON).unwrap();
        assert_eq!(decode(Text::Whole(JSON)), Some(expected));
        assert_eq!(decode(Text::Whole(r#"{"metadata": {"name": "untyped"}}"#)), None);
    }

    #[test]
    fn an_excerpt_stays_text_until_it_is_read() {
        let object: DynamicObject = serde_json::from_str(JSON).unwrap();
        let packed = decode(Text::Excerpt(JSON)).unwrap();
        assert!(packed.data.is_string());
        assert_eq!(*unpack(packed.into()), object);
    }
}
