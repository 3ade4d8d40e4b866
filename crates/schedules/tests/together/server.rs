//! The API server's contents: a store for each kind. The workload cluster's Nodes are one of them.

use drover_api::{
    Cluster, Machine, MachineDeployment, MachineHealthCheck, MachinePool, MachineSet,
    ProvisioningLedger,
};
use drover_runtime::{MetaExt, conditions::stamp, workload::Node};
use drover_schedules::{Objects, Store, Stored};
use jiff::Timestamp;
use kube::core::{DynamicObject, ObjectMeta};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{any::Any, marker::PhantomData, ops::Index};

pub const NAMESPACE: &str = "team";

pub struct Table<T>(pub Kind, PhantomData<T>);

impl<T> Copy for Table<T> {}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        *self
    }
}

macro_rules! tables {
    ($($table:ident: $kind:ident as $type:ty,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($kind,)+ }

        pub const KINDS: &[(Kind, &str)] = &[$((Kind::$kind, stringify!($kind)),)+];

        $(pub const $table: Table<$type> = Table(Kind::$kind, PhantomData);)+

        impl Default for Server {
            fn default() -> Self {
                Self(vec![$(Server::empty($table, stringify!($kind)),)+])
            }
        }
    };
}

// A Host is an infrastructure machine, a Flock an infrastructure pool, a Site an infrastructure
// cluster, a Plane a control plane, and a Config a bootstrap config.
tables! {
    CLUSTERS: Cluster as Cluster,
    DEPLOYMENTS: MachineDeployment as MachineDeployment,
    SETS: MachineSet as MachineSet,
    MACHINES: Machine as Machine,
    POOLS: MachinePool as MachinePool,
    CHECKS: MachineHealthCheck as MachineHealthCheck,
    LEDGERS: ProvisioningLedger as ProvisioningLedger,
    NODES: Node as Node,
    HOSTS: Host as DynamicObject,
    CONFIGS: Config as DynamicObject,
    FLOCKS: Flock as DynamicObject,
    SITES: Site as DynamicObject,
    PLANES: Plane as DynamicObject,
    HOST_TEMPLATES: HostTemplate as DynamicObject,
    CONFIG_TEMPLATES: ConfigTemplate as DynamicObject,
    FLOCK_TEMPLATES: FlockTemplate as DynamicObject,
    SITE_TEMPLATES: SiteTemplate as DynamicObject,
    PLANE_TEMPLATES: PlaneTemplate as DynamicObject,
}

/// The table of a provider's kind.
pub fn provided(kind: &str) -> Table<DynamicObject> {
    Table(KINDS.iter().find(|(_, name)| *name == kind).unwrap().0, PhantomData)
}

pub fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// What can be done to a store without knowing its type.
pub trait AnyStore: Any + Send + Sync {
    fn version(&self) -> usize;
    fn last_write(&self, name: &str) -> usize;
    fn metadata(&self) -> Vec<&ObjectMeta>;
    /// Returns whether that changed anything.
    fn delete(&mut self, name: &str, now: Timestamp) -> bool;
    fn copy(&self) -> Box<dyn AnyStore>;
}

impl<T: Stored> AnyStore for Store<T> {
    fn version(&self) -> usize {
        self.version()
    }

    fn last_write(&self, name: &str) -> usize {
        self.last_write(name)
    }

    fn metadata(&self) -> Vec<&ObjectMeta> {
        self.server.values().map(|object| object.meta()).collect()
    }

    fn delete(&mut self, name: &str, now: Timestamp) -> bool {
        match self.server.get(name).map(|object| object.meta()).filter(|it| !it.is_deleting()) {
            None => return false,
            Some(metadata) if is_released(metadata) => self.remove(name),
            Some(_) => self.edit(name, |object| {
                let metadata = object.meta_mut();
                metadata.deletion_timestamp = Some(stamp(now));
                metadata.generation = metadata.generation.map(|it| it + 1);
            }),
        }
        true
    }

    fn copy(&self) -> Box<dyn AnyStore> {
        Box::new(self.clone())
    }
}

fn is_released(metadata: &ObjectMeta) -> bool {
    metadata.finalizers.as_ref().is_none_or(Vec::is_empty)
}

pub struct Server(Vec<Box<dyn AnyStore>>);

impl Clone for Server {
    fn clone(&self) -> Self {
        Self(self.0.iter().map(|store| store.copy()).collect())
    }
}

impl<T: Stored> Index<Table<T>> for Server {
    type Output = Objects<T>;

    fn index(&self, table: Table<T>) -> &Objects<T> {
        &self.store(table).server
    }
}

impl Server {
    fn empty<T: Stored>(_: Table<T>, kind: &'static str) -> Box<dyn AnyStore> {
        Box::new(Store::<T>::new(kind))
    }

    pub fn any(&self, kind: Kind) -> &dyn AnyStore {
        &*self.0[kind as usize]
    }

    pub fn store<T: Stored>(&self, table: Table<T>) -> &Store<T> {
        (self.any(table.0) as &dyn Any).downcast_ref().unwrap()
    }

    pub fn versions(&self) -> Vec<usize> {
        self.0.iter().map(|store| store.version()).collect()
    }

    /// The objects before the latest write to them.
    pub fn before<T: Stored>(&self, table: Table<T>) -> &Objects<T> {
        self.store(table).as_of(self.store(table).version() - 1)
    }

    /// Returns whether that changed anything.
    pub fn put<T: Stored>(&mut self, table: Table<T>, mut object: T, now: Timestamp) -> bool {
        let store: &mut dyn Any = &mut *self.0[table.0 as usize];
        let store: &mut Store<T> = store.downcast_mut().unwrap();
        let metadata = object.meta_mut();
        metadata.namespace.get_or_insert_with(|| NAMESPACE.into());
        metadata.creation_timestamp.get_or_insert(stamp(now));
        if metadata.is_deleting() && is_released(metadata) {
            store.remove(metadata.name());
        } else if store.server.get(object.meta().name()).is_some_and(|old| **old == object) {
            return false;
        } else {
            store.put(object);
        }
        true
    }

    pub fn delete(&mut self, kind: Kind, name: &str, now: Timestamp) -> bool {
        self.0[kind as usize].delete(name, now)
    }

    /// What the garbage collector deletes: objects that have owners, all of them gone.
    pub fn garbage(&self) -> Vec<(Kind, String)> {
        let of_kind = |&(kind, _): &(Kind, _)| {
            self.any(kind).metadata().into_iter().map(move |it| (kind, it))
        };
        let all: Vec<_> = KINDS.iter().flat_map(of_kind).collect();
        let uids: Vec<_> = all.iter().map(|(_, metadata)| metadata.uid()).collect();
        let is_abandoned = |metadata: &ObjectMeta| {
            let owners = metadata.owners();
            !owners.is_empty() && !owners.iter().any(|owner| uids.contains(&&*owner.uid))
        };
        let abandoned = all.iter().filter(|(_, metadata)| is_abandoned(metadata));
        abandoned.map(|(kind, metadata)| (*kind, metadata.name().to_owned())).collect()
    }
}
