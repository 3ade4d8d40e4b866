//! How an object gets from its text into a cache.

use super::{
    sieve::{Heading, Sifting},
    store::{Entry, Store, Unreadable},
};
use crate::{Collection, Error, client::decode};
use drover_domain::{Key, MetaExt, Object, managed_fields::without_updates};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

#[derive(Default, Deserialize)]
pub(crate) struct MetadataOnly {
    #[serde(default)]
    pub metadata: ObjectMeta,
}

impl MetadataOnly {
    pub(crate) fn of(object: &RawValue) -> ObjectMeta {
        serde_json::from_str::<Self>(&without_updates(object.get())).unwrap_or_default().metadata
    }
}

pub(crate) enum Text<'a> {
    Whole(&'a str),
    Excerpt(&'a str),
}

pub(crate) struct Reader<T> {
    pub sifting: Option<Sifting>,
    /// What it cannot read is left to `T`'s own decoder, which explains any failure.
    pub decoder: fn(Text) -> Option<T>,
    pub trim: fn(&mut T),
    /// The bytes that an object counts for against the client's bounds.
    pub weigh: fn(&T) -> usize,
    /// Its keys are secret, so nobody can make two excerpts hash alike.
    pub hasher: RandomState,
}

pub(super) enum Read<T> {
    Changed(Entry<T>),
    /// The cache holds all that it would keep of this resource version.
    Unchanged(String),
}

impl<T: Object> Reader<T> {
    /// `trim` drops what the service never reads. Of managed fields, it is shown only the applies.
    pub(crate) fn trimming(trim: fn(&mut T)) -> Self {
        Self { sifting: None, decoder: |_| None, trim, weigh: |_| 0, hasher: RandomState::new() }
    }

    /// Decodes an object, unless `store` shows that nothing in its excerpt has changed.
    pub(super) fn read_change(
        &self,
        raw: &RawValue,
        store: &RwLock<Store<T>>,
        collection: &Collection,
    ) -> (Key, Read<T>) {
        let json = without_updates(raw.get());
        let decoded = match self.sift(&json) {
            None => self.decode(Text::Whole(&json)).map(|object| (object, None)),
            Some((Heading { metadata, .. }, excerpt)) => {
                let key = Key::new(metadata.namespace, metadata.name);
                let hash = Some(self.hasher.hash_one(&excerpt));
                if store.read().excerpt_hash(&key) == hash {
                    return (key, Read::Unchanged(metadata.resource_version.into()));
                }
                self.decode(Text::Excerpt(&excerpt)).map(|mut object| {
                    object.meta_mut().resource_version = Some(metadata.resource_version.into());
                    (object, hash)
                })
            }
        };
        let entry = match decoded {
            // A copy has none of the spare capacity that decoding and trimming leave.
            Ok((object, hash)) => Entry::Readable(Arc::new(object.clone()), hash),
            Err(error) => Entry::Unreadable(unreadable(raw, error, collection).into()),
        };
        (entry.metadata().key(), Read::Changed(entry))
    }

    fn sift<'a>(&self, json: &'a str) -> Option<(Heading<'a>, String)> {
        let sifting = self.sifting?;
        let heading = serde_json::from_str(json).ok()?;
        let excerpt = sifting(&heading)?.excerpt(json);
        Some((heading, excerpt))
    }

    fn decode(&self, text: Text) -> crate::Result<T> {
        let (Text::Whole(json) | Text::Excerpt(json)) = text;
        let general = || decode(json.as_bytes(), String::new);
        let mut object = (self.decoder)(text).map_or_else(general, Ok)?;
        (self.trim)(&mut object);
        Ok(object)
    }
}

fn unreadable(raw: &RawValue, error: Error, collection: &Collection) -> Unreadable {
    let metadata = MetadataOnly::of(raw);
    let cause = match error {
        Error::Undecodable { cause, .. } => cause,
        other => other.to_string(),
    };
    let object = collection.describe(&metadata.key());
    tracing::warn!(object, cause, "cannot decode an object, so it is left alone");
    Unreadable { metadata, cause }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::{Keep, Sieve};
    use drover_api::Machine;
    use serde_json::{Value, json, value::to_raw_value};

    const SIEVE: Sieve =
        Sieve { metadata: &[], spec: Keep::Nothing, status: Keep::Members(&["nodeRef"]) };

    #[test]
    fn only_an_event_that_changes_the_excerpt_is_decoded() {
        let reader =
            Reader::<Machine> { sifting: Some(|_| Some(&SIEVE)), ..Reader::trimming(|_| {}) };
        let store = RwLock::new(Store::new());
        let is_decoded = |version: &str, uid: &str, status: Value| {
            let metadata = json!({"name": "m", "resourceVersion": version, "uid": uid});
            let object = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": metadata, "status": status});
            let raw = to_raw_value(&object).unwrap();
            let (key, read) = reader.read_change(&raw, &store, &Collection::of::<Machine>());
            let is_decoded = matches!(read, Read::Changed(_));
            match read {
                Read::Changed(entry) => drop(store.write().set(&key, Some(entry))),
                Read::Unchanged(version) => store.write().renew(&key, version),
            }
            let stored = store.read().metadata(&key).unwrap().resource_version.clone();
            assert_eq!(stored.as_deref(), Some(version), "a write from the cache would conflict");
            is_decoded
        };
        assert!(is_decoded("1", "a", json!({"phase": "Pending"})));
        assert!(!is_decoded("2", "a", json!({"phase": "Provisioning"})));
        assert!(is_decoded("3", "a", json!({"nodeRef": {"name": "n"}})));
        assert!(is_decoded("4", "b", json!({"nodeRef": {"name": "n"}})), "a namesake");
        assert!(is_decoded("5", "b", json!({"nodeRef": 1})), "unreadable");
        assert!(is_decoded("6", "b", json!({"nodeRef": {"name": "n"}})), "readable again");
    }
}
