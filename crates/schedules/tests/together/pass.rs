//! The model of a pass's I/O: reads from its service's caches, and guarded writes that take time.

use crate::{
    faults::{Fault, LONGEST_FAULT},
    server::{NODES, Table, provided},
    services::Task,
    world::{Event, Millis, World},
};
use drover_api::ProviderRef;
use drover_runtime::{
    MetaExt,
    provider::{Contract, ProviderObject, Referenced, claim::Adoption},
    workload::Node,
};
use drover_schedules::{Stored, patched};
use jiff::Timestamp;
use kube::core::DynamicObject;
use serde_json::{Value, json};
use std::{
    cell::{RefCell, RefMut},
    fmt,
    future::{pending, poll_fn},
    rc::Rc,
    sync::Arc,
    task::Poll,
};

const LONGEST_REQUEST: Millis = 60;

pub enum Failure {
    /// The object is not as it was read.
    Conflict,
    TimedOut,
    Other(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Conflict => "conflict",
            Self::TimedOut => "timed out",
            Self::Other(cause) => cause,
        })
    }
}

pub type Result<T> = std::result::Result<T, Failure>;

pub fn wrap(object: Arc<DynamicObject>) -> ProviderObject {
    ProviderObject { contract: Contract::V1Beta2, object }
}

pub struct Pass {
    pub world: Rc<RefCell<World>>,
    pub task: Task,
}

impl Pass {
    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    pub fn now(&self) -> Timestamp {
        self.world().now()
    }

    /// The object that the pass is about, if its cache has it.
    pub fn subject<T: Stored>(&self, table: Table<T>) -> Option<Arc<T>> {
        self.get(table, &self.task.1)
    }

    fn cached_version<T>(&self, table: Table<T>) -> usize {
        self.world().processes[self.task.0.service() as usize].cached[table.0 as usize]
    }

    pub fn get<T: Stored>(&self, table: Table<T>, name: &str) -> Option<Arc<T>> {
        let version = self.cached_version(table);
        self.world().server.store(table).as_of(version).get(name).cloned()
    }

    pub fn select<T: Stored>(&self, table: Table<T>, test: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        let (version, world) = (self.cached_version(table), self.world());
        world.server.store(table).as_of(version).values().filter(|it| test(it)).cloned().collect()
    }

    pub fn all<T: Stored>(&self, table: Table<T>) -> Vec<Arc<T>> {
        self.select(table, |_| true)
    }

    /// Reads from the cache, but takes only the server's word that the object does not exist.
    pub fn read<T: Stored>(&self, table: Table<T>, name: &str) -> Option<Arc<T>> {
        self.get(table, name).or_else(|| self.read_live(table, name))
    }

    pub fn read_live<T: Stored>(&self, table: Table<T>, name: &str) -> Option<Arc<T>> {
        let mut world = self.world();
        let live = world.server[table].get(name).cloned()?;
        world.expect(&self.task, table.0, name);
        Some(live)
    }

    pub fn follow(&self, reference: &ProviderRef) -> Referenced {
        let found = self.read(provided(&reference.kind), &reference.name);
        found.map_or(Referenced::Missing, |object| Referenced::Found(wrap(object)))
    }

    /// Lets everything else go on for a while.
    async fn wait(&self, longest: Millis) {
        self.world().within(longest, Event::Resume(self.task.clone()));
        let mut is_over = false;
        let poll = |_: &mut std::task::Context| match std::mem::replace(&mut is_over, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        };
        poll_fn(poll).await;
    }

    /// Every write goes through here, and so can meet every fault.
    pub async fn send<T>(&self, write: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        let suffers = |fault| self.world().suffers(fault, &self.task);
        self.world().tally.writes.push(self.task.0);
        self.wait(LONGEST_REQUEST).await;
        if !suffers(Fault::LostRequest) {
            let result = write(&mut self.world());
            if suffers(Fault::Crash) {
                self.world().after(0, Event::Crash(self.task.0.service()));
                return pending().await;
            }
            if !suffers(Fault::LostReply) {
                return result;
            }
        }
        self.wait(LONGEST_FAULT).await;
        Err(Failure::TimedOut)
    }

    /// `change` gets the stored object, and gives the new one or refuses. The result is the
    /// server's reply, which for an object that has gone is its last state.
    pub async fn write<T: Stored>(
        &self,
        table: Table<T>,
        name: &str,
        change: impl FnOnce(&World, Option<&T>) -> Option<T>,
    ) -> Result<Arc<T>> {
        self.send(|world| {
            let stored = world.server[table].get(name).cloned();
            let reply = change(world, stored.as_deref()).and_then(|object| {
                world.put(table, object, Some(self.task.0));
                world.server[table].get(name).cloned().or(stored)
            });
            world.expect(&self.task, table.0, name);
            reply.ok_or(Failure::Conflict)
        })
        .await
    }

    /// A change that holds only if the object is still as it was read.
    pub async fn update<T: Stored>(
        &self,
        table: Table<T>,
        read: &T,
        change: impl FnOnce(&T) -> T,
    ) -> Result<Arc<T>> {
        let is_unchanged = |it: &&T| it.meta().resource_version == read.meta().resource_version;
        self.write(table, read.meta().name(), |_, stored| stored.filter(is_unchanged).map(change))
            .await
    }

    pub async fn patch<T: Stored>(
        &self,
        table: Table<T>,
        read: &T,
        patch: &Value,
    ) -> Result<Arc<T>> {
        self.update(table, read, |stored| patched(stored, patch)).await
    }

    /// Writes a status unless the object has it, and gives the object as it then is.
    pub async fn status<T: Reporting>(
        &self,
        table: Table<T>,
        read: &Arc<T>,
        status: T::Status,
    ) -> Result<Arc<T>> {
        if *read.report() == status {
            return Ok(read.clone());
        }
        self.update(table, read, |stored| stored.with_report(status)).await
    }

    /// A server-side apply, guarded by whichever of UID and resource version `object` has.
    pub async fn apply<T: Stored>(
        &self,
        table: Table<T>,
        manager: &str,
        object: T,
    ) -> Result<Arc<T>> {
        let wanted = object.meta().clone();
        self.write(table, wanted.name(), |world, stored| {
            let stored = stored.map(|it| it.meta());
            let holds = |wanted: &Option<String>, stored: Option<&Option<String>>| {
                wanted.is_none() || Some(wanted) == stored
            };
            let is_allowed = holds(&wanted.uid, stored.map(|it| &it.uid))
                && holds(&wanted.resource_version, stored.map(|it| &it.resource_version));
            is_allowed.then(|| world.server.store(table).applied(manager, object))
        })
        .await
    }

    /// An apply that conflicts with an object that exists.
    pub async fn create<T: Stored>(
        &self,
        table: Table<T>,
        manager: &str,
        object: T,
    ) -> Result<Arc<T>> {
        let name = object.meta().name().to_owned();
        self.write(table, &name, |world, stored| {
            stored.is_none().then(|| world.server.store(table).applied(manager, object))
        })
        .await
    }

    pub async fn remove_finalizer<T: Stored>(
        &self,
        table: Table<T>,
        read: &T,
        name: &str,
    ) -> Result<()> {
        let others: Vec<_> =
            read.meta().finalizers.iter().flatten().filter(|it| *it != name).collect();
        self.patch(table, read, &json!({"metadata": {"finalizers": others}})).await.map(drop)
    }

    /// Deletes this object and no namesake.
    pub async fn delete<T: Stored>(&self, table: Table<T>, read: &T) -> Result<()> {
        self.delete_if(table, read, |stored| stored.meta().uid == read.meta().uid).await
    }

    pub async fn delete_unchanged<T: Stored>(&self, table: Table<T>, read: &T) -> Result<()> {
        let version = &read.meta().resource_version;
        self.delete_if(table, read, |stored| stored.meta().resource_version == *version).await
    }

    async fn delete_if<T: Stored>(
        &self,
        table: Table<T>,
        read: &T,
        holds: impl Fn(&T) -> bool,
    ) -> Result<()> {
        let name = read.meta().name();
        self.send(|world| {
            let is_allowed = world.server[table].get(name).is_none_or(|stored| holds(stored));
            if is_allowed {
                world.delete(table.0, name, Some(self.task.0));
            }
            world.expect(&self.task, table.0, name);
            is_allowed.then_some(()).ok_or(Failure::Conflict)
        })
        .await
    }

    pub async fn delete_node(&self, node: &Node) -> Result<()> {
        let result = self.delete(NODES, node).await;
        self.world().cloud.stubborn.extend(result.is_err().then(|| node.metadata.name().into()));
        result
    }

    pub async fn delete_provided(&self, object: &ProviderObject) -> Result<()> {
        self.delete(provided(object.kind()), &object.object).await
    }

    pub async fn adopt(&self, adoptions: Vec<Adoption>) -> Result<()> {
        for Adoption { object, patch } in adoptions {
            self.patch(provided(object.kind()), &object.object, &patch).await?;
        }
        Ok(())
    }
}

/// A kind with a typed status.
pub trait Reporting: Stored {
    type Status: PartialEq;
    fn report(&self) -> &Self::Status;
    fn with_report(&self, status: Self::Status) -> Self;
}

macro_rules! reporting {
    ($($kind:ident: $status:ident,)+) => {$(
        impl Reporting for drover_api::$kind {
            type Status = drover_api::$status;

            fn report(&self) -> &Self::Status {
                &self.status
            }

            fn with_report(&self, status: Self::Status) -> Self {
                let mut object = Self::new("", self.spec.clone());
                (object.metadata, object.status) = (self.metadata.clone(), status);
                object
            }
        }
    )+};
}

reporting! {
    Cluster: ClusterStatus,
    Machine: MachineStatus,
    MachineDeployment: MachineDeploymentStatus,
    MachineHealthCheck: MachineHealthCheckStatus,
    MachinePool: MachinePoolStatus,
    MachineSet: MachineSetStatus,
}
