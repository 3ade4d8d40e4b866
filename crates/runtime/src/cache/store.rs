//! The objects of one cache and their indexes.

use drover_domain::Key;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use std::{
    collections::{BTreeMap, BTreeSet},
    panic::Location,
    sync::Arc,
};

/// A way to find objects by a derived value. A cache builds it at first use.
pub struct Index<T> {
    /// Tells it from others. Names could clash between services that share a cache.
    declared_at: &'static Location<'static>,
    values: fn(&T) -> Vec<String>,
}

impl<T> Index<T> {
    #[track_caller]
    pub const fn new(values: fn(&T) -> Vec<String>) -> Self {
        Self { declared_at: Location::caller(), values }
    }
}

/// An object that exists but does not fit its Rust type.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub metadata: ObjectMeta,
    pub cause: String,
}

pub(super) enum Entry<T> {
    Readable(Arc<T>),
    Unreadable(Arc<Unreadable>),
}

struct Table<T> {
    index: Index<T>,
    /// One set for all values: most have a single key, for which a set of its own is large.
    entries: BTreeSet<(Box<str>, Key)>,
}

impl<T> Table<T> {
    fn update(&mut self, key: &Key, old: Option<&T>, new: Option<&T>) {
        let [old, new] = [old, new].map(|object| object.map(self.index.values).unwrap_or_default());
        if old == new {
            return;
        }
        for value in old {
            self.entries.remove(&(value.into(), key.clone()));
        }
        self.entries.extend(new.into_iter().map(|value| (value.into(), key.clone())));
    }

    fn keys(&self, value: &str) -> impl Iterator<Item = &Key> {
        let from = self.entries.range((value.into(), Key::cluster_scoped(""))..);
        from.take_while(move |(found, _)| **found == *value).map(|(_, key)| key)
    }
}

pub(super) struct Store<T> {
    pub objects: BTreeMap<Key, Arc<T>>,
    pub unreadable: BTreeMap<Key, Arc<Unreadable>>,
    tables: Vec<Table<T>>,
}

impl<T> Store<T> {
    pub(super) fn new() -> Self {
        Self { objects: BTreeMap::new(), unreadable: BTreeMap::new(), tables: Vec::new() }
    }

    /// Stores or removes an entry, and returns the readable object before and after.
    pub(super) fn set(
        &mut self,
        key: &Key,
        entry: Option<Entry<T>>,
    ) -> (Option<Arc<T>>, Option<Arc<T>>) {
        self.unreadable.remove(key);
        let new = match entry {
            Some(Entry::Readable(object)) => Some(object),
            Some(Entry::Unreadable(object)) => {
                self.unreadable.insert(key.clone(), object);
                None
            }
            None => None,
        };
        let old = match &new {
            Some(object) => self.objects.insert(key.clone(), object.clone()),
            None => self.objects.remove(key),
        };
        for table in &mut self.tables {
            table.update(key, old.as_deref(), new.as_deref());
        }
        (old, new)
    }

    pub(super) fn has_index(&self, index: &Index<T>) -> bool {
        self.tables.iter().any(|table| table.index.declared_at == index.declared_at)
    }

    pub(super) fn add_index(&mut self, index: &Index<T>) {
        if self.has_index(index) {
            return;
        }
        let mut table = Table { index: Index { ..*index }, entries: BTreeSet::new() };
        for (key, object) in &self.objects {
            table.update(key, None, Some(object));
        }
        self.tables.push(table);
    }

    pub(super) fn keys(&self, index: &Index<T>, value: &str) -> impl Iterator<Item = &Key> {
        let table = self.tables.iter().find(|table| table.index.declared_at == index.declared_at);
        table.map(|table| table.keys(value)).into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BY_LETTER: Index<&str> = Index::new(|word| word.chars().map(String::from).collect());

    fn put(store: &mut Store<&'static str>, name: &str, word: &'static str) {
        store.set(&Key::cluster_scoped(name), Some(Entry::Readable(Arc::new(word))));
    }

    fn names(store: &Store<&'static str>, letter: &str) -> Vec<String> {
        store.keys(&BY_LETTER, letter).map(Key::to_string).collect()
    }

    #[test]
    fn an_index_covers_earlier_objects_and_follows_changes() {
        let mut store = Store::new();
        put(&mut store, "first", "ab");
        store.add_index(&BY_LETTER);
        put(&mut store, "second", "bc");
        assert_eq!(names(&store, "b"), ["first", "second"]);

        put(&mut store, "first", "c");
        store.set(&Key::cluster_scoped("second"), None);
        assert_eq!(names(&store, "c"), ["first"]);
        assert_eq!(store.tables[0].entries.len(), 1, "unused values are dropped");
    }

    #[test]
    fn an_object_is_either_readable_or_unreadable() {
        let (mut store, key) = (Store::new(), Key::cluster_scoped("first"));
        put(&mut store, "first", "a");
        let broken = Unreadable { metadata: ObjectMeta::default(), cause: "bad".into() };
        store.set(&key, Some(Entry::Unreadable(Arc::new(broken))));
        assert_eq!((store.objects.len(), store.unreadable.len()), (0, 1));
        put(&mut store, "first", "a");
        assert_eq!((store.objects.len(), store.unreadable.len()), (1, 0));
    }
}
