//! The objects of one cache and their indexes.

use drover_domain::{Key, Object};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use slab::Slab;
use std::{
    collections::{BTreeMap, HashMap},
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
    /// With the hash of the excerpt that it was decoded from, if it was.
    Readable(Arc<T>, Option<u64>),
    Unreadable(Arc<Unreadable>),
}

impl<T: Object> Entry<T> {
    pub fn metadata(&self) -> &ObjectMeta {
        match self {
            Self::Readable(object, _) => object.meta(),
            Self::Unreadable(object) => &object.metadata,
        }
    }
}

struct Slot<T> {
    object: Arc<T>,
    excerpt_hash: Option<u64>,
}

struct Table<T> {
    index: Index<T>,
    /// One map for all values: most have a single key, for which a map of its own is large.
    slots: BTreeMap<(Box<str>, Key), usize>,
}

impl<T> Table<T> {
    fn update(&mut self, key: &Key, slot: usize, old: Option<&T>, new: Option<&T>) {
        let [old, new] = [old, new].map(|object| object.map(self.index.values).unwrap_or_default());
        if old == new {
            return;
        }
        for value in old {
            self.slots.remove(&(value.into(), key.clone()));
        }
        self.slots.extend(new.into_iter().map(|value| ((value.into(), key.clone()), slot)));
    }

    fn find(&self, value: &str) -> impl Iterator<Item = (&Key, usize)> {
        let from = self.slots.range((value.into(), Key::cluster_scoped(""))..);
        let found = from.take_while(move |((found, _), _)| **found == *value);
        found.map(|((_, key), slot)| (key, *slot))
    }
}

/// An object keeps its slot while it is readable, so reading a group by an index needs no search
/// for each member.
pub(super) struct Store<T> {
    slots: Slab<Slot<T>>,
    slot_by_key: HashMap<Key, usize>,
    pub unreadable: BTreeMap<Key, Arc<Unreadable>>,
    tables: Vec<Table<T>>,
}

impl<T> Store<T> {
    pub(super) fn new() -> Self {
        Self {
            slots: Slab::new(),
            slot_by_key: HashMap::new(),
            unreadable: BTreeMap::new(),
            tables: Vec::new(),
        }
    }

    /// How many objects are readable.
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    fn slot(&self, key: &Key) -> Option<&Slot<T>> {
        self.slot_by_key.get(key).map(|slot| &self.slots[*slot])
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Arc<T>> {
        self.slot(key).map(|slot| &slot.object)
    }

    pub(super) fn excerpt_hash(&self, key: &Key) -> Option<u64> {
        self.slot(key)?.excerpt_hash
    }

    /// The readable objects, in no order.
    pub(super) fn objects(&self) -> impl Iterator<Item = &Arc<T>> {
        self.slots.iter().map(|(_, slot)| &slot.object)
    }

    /// The readable objects, in key order.
    pub(super) fn sorted(&self) -> impl Iterator<Item = (&Key, &Arc<T>)> {
        let mut all: Vec<_> = self.slot_by_key.iter().collect();
        all.sort_unstable();
        all.into_iter().map(|(key, slot)| (key, &self.slots[*slot].object))
    }

    /// Stores or removes an entry, and returns the readable object before and after.
    pub(super) fn set(
        &mut self,
        key: &Key,
        entry: Option<Entry<T>>,
    ) -> (Option<Arc<T>>, Option<Arc<T>>) {
        self.unreadable.remove(key);
        let (slot, old, new) = match entry {
            Some(Entry::Readable(object, excerpt_hash)) => {
                let (slot, old) = self.put(key, Slot { object: object.clone(), excerpt_hash });
                (slot, old, Some(object))
            }
            other => {
                if let Some(Entry::Unreadable(object)) = other {
                    self.unreadable.insert(key.clone(), object);
                }
                let Some(slot) = self.slot_by_key.remove(key) else { return (None, None) };
                (slot, Some(self.slots.remove(slot).object), None)
            }
        };
        for table in &mut self.tables {
            table.update(key, slot, old.as_deref(), new.as_deref());
        }
        (old, new)
    }

    /// Returns its slot, and the object that was there.
    fn put(&mut self, key: &Key, new: Slot<T>) -> (usize, Option<Arc<T>>) {
        if let Some(&slot) = self.slot_by_key.get(key) {
            return (slot, Some(std::mem::replace(&mut self.slots[slot], new).object));
        }
        let slot = self.slots.insert(new);
        self.slot_by_key.insert(key.clone(), slot);
        (slot, None)
    }

    pub(super) fn has_index(&self, index: &Index<T>) -> bool {
        self.tables.iter().any(|table| table.index.declared_at == index.declared_at)
    }

    pub(super) fn add_index(&mut self, index: &Index<T>) {
        if self.has_index(index) {
            return;
        }
        let mut table = Table { index: Index { ..*index }, slots: BTreeMap::new() };
        for (key, &slot) in &self.slot_by_key {
            table.update(key, slot, None, Some(&self.slots[slot].object));
        }
        self.tables.push(table);
    }

    /// The readable objects with this index value, in key order.
    pub(super) fn select(
        &self,
        index: &Index<T>,
        value: &str,
    ) -> impl Iterator<Item = (&Key, &Arc<T>)> {
        let table = self.tables.iter().find(|table| table.index.declared_at == index.declared_at);
        let found = table.map(|table| table.find(value)).into_iter().flatten();
        found.map(|(key, slot)| (key, &self.slots[slot].object))
    }
}

impl<T: Object> Store<T> {
    /// Of an object that is readable or not.
    pub(super) fn metadata(&self, key: &Key) -> Option<&ObjectMeta> {
        let readable = self.get(key).map(|object| object.meta());
        readable.or_else(|| self.unreadable.get(key).map(|object| &object.metadata))
    }

    /// Gives an object a newer resource version, without which a write based on it would conflict.
    pub(super) fn renew(&mut self, key: &Key, version: String) {
        if let Some(&slot) = self.slot_by_key.get(key) {
            Arc::make_mut(&mut self.slots[slot].object).meta_mut().resource_version = Some(version);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BY_LETTER: Index<&str> = Index::new(|word| word.chars().map(String::from).collect());

    fn put(store: &mut Store<&'static str>, name: &str, word: &'static str) {
        store.set(&Key::cluster_scoped(name), Some(Entry::Readable(Arc::new(word), None)));
    }

    fn names(store: &Store<&'static str>, letter: &str) -> Vec<String> {
        store.select(&BY_LETTER, letter).map(|(key, word)| format!("{key}:{word}")).collect()
    }

    #[test]
    fn an_index_covers_earlier_objects_and_follows_changes() {
        let mut store = Store::new();
        put(&mut store, "first", "ab");
        store.add_index(&BY_LETTER);
        put(&mut store, "second", "bc");
        assert_eq!(names(&store, "b"), ["first:ab", "second:bc"]);

        put(&mut store, "first", "c");
        store.set(&Key::cluster_scoped("second"), None);
        assert_eq!(names(&store, "c"), ["first:c"]);
        assert_eq!(store.tables[0].slots.len(), 1, "unused values are dropped");

        put(&mut store, "a third", "cd");
        assert_eq!(names(&store, "c"), ["a third:cd", "first:c"], "in the second's slot");
        assert_eq!(store.sorted().map(|(_, word)| **word).collect::<Vec<_>>(), ["cd", "c"]);
    }

    #[test]
    fn an_object_is_either_readable_or_unreadable() {
        let (mut store, key) = (Store::new(), Key::cluster_scoped("first"));
        put(&mut store, "first", "a");
        let broken = Unreadable { metadata: ObjectMeta::default(), cause: "bad".into() };
        store.set(&key, Some(Entry::Unreadable(Arc::new(broken))));
        assert_eq!((store.len(), store.unreadable.len()), (0, 1));
        put(&mut store, "first", "a");
        assert_eq!((store.len(), store.unreadable.len()), (1, 0));
    }
}
