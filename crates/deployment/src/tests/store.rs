//! One kind in the model: what the server has, and the cache that trails it.

use drover_runtime::{MetaExt, Object, managed_fields};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

pub struct Store<T> {
    pub server: BTreeMap<String, Arc<T>>,
    pub cache: BTreeMap<String, Arc<T>>,
    undelivered: VecDeque<(String, Option<Arc<T>>)>,
    pub version: usize,
}

impl<T: Object + Clone + Serialize> Store<T> {
    pub fn new() -> Self {
        Self {
            server: BTreeMap::new(),
            cache: BTreeMap::new(),
            undelivered: VecDeque::new(),
            version: 0,
        }
    }

    pub fn cached_version(&self) -> usize {
        self.version - self.undelivered.len()
    }

    pub fn deliver(&mut self, events: usize) {
        for (name, object) in self.undelivered.drain(..events.min(self.undelivered.len())) {
            match object {
                Some(object) => self.cache.insert(name, object),
                None => self.cache.remove(&name),
            };
        }
    }

    pub fn put(&mut self, mut object: T) {
        self.version += 1;
        let metadata = object.meta_mut();
        metadata.resource_version = Some(self.version.to_string());
        metadata
            .uid
            .get_or_insert_with(|| format!("{}-{}", metadata.name.as_ref().unwrap(), self.version));
        metadata.generation.get_or_insert(1);
        let (name, object) = (metadata.name().to_owned(), Arc::new(object));
        self.server.insert(name.clone(), object.clone());
        self.undelivered.push_back((name, Some(object)));
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(&mut T)) {
        let mut object = (*self.server[name]).clone();
        change(&mut object);
        self.put(object);
    }

    pub fn remove(&mut self, name: &str) {
        self.version += 1;
        self.server.remove(name);
        self.undelivered.push_back((name.to_owned(), None));
    }

    /// Whether a write that is based on `read` meets its precondition.
    pub fn is_unchanged(&self, read: &T) -> bool {
        let stored = self.server.get(read.meta().name());
        stored.is_some_and(|stored| stored.meta().resource_version == read.meta().resource_version)
    }

    /// What an apply leaves in the metadata: the applied keys, others' keys, and who owns what.
    pub fn applied(&self, manager: &str, mut object: T) -> T {
        let fields = field_set(&json!(object));
        let metadata = object.meta_mut();
        if let Some(stored) = self.server.get(metadata.name()).map(|stored| stored.meta()) {
            let owned = managed_fields::Owned::by(manager, stored);
            for (old, ours, new) in [
                (&stored.labels, owned.labels(), &mut metadata.labels),
                (&stored.annotations, owned.annotations(), &mut metadata.annotations),
            ] {
                for (key, value) in old.iter().flatten().filter(|(key, _)| !ours.contains_key(*key))
                {
                    new.get_or_insert_default().entry(key.clone()).or_insert(value.clone());
                }
            }
            metadata.generation = stored.generation;
            metadata.creation_timestamp.clone_from(&stored.creation_timestamp);
            metadata.deletion_timestamp.clone_from(&stored.deletion_timestamp);
        }
        let entry = json!([{"manager": manager, "operation": "Apply", "fieldsV1": fields}]);
        metadata.managed_fields = serde_json::from_value(entry).unwrap();
        managed_fields::compact(metadata, &[manager]);
        object
    }
}

fn field_set(value: &Value) -> Value {
    let members = value.as_object().into_iter().flatten();
    members
        .map(|(name, member)| (format!("f:{name}"), field_set(member)))
        .collect::<Map<_, _>>()
        .into()
}

/// Applies a JSON merge patch.
pub fn merged<T: Serialize + serde::de::DeserializeOwned>(object: &T, patch: &Value) -> T {
    fn merge(target: &mut Value, patch: &Value) {
        let Some(members) = patch.as_object() else { return *target = patch.clone() };
        if !target.is_object() {
            *target = json!({});
        }
        for (name, member) in members {
            merge(&mut target[name], member);
        }
        target.as_object_mut().unwrap().retain(|_, member| !member.is_null());
    }
    let mut value = json!(object);
    merge(&mut value, patch);
    serde_json::from_value(value).unwrap()
}
