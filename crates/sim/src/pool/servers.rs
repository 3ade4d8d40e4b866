//! The instances of a pool with Machines: a SimMachine each, for which the core makes a Machine.

use super::Pass;
use crate::{
    deleting::Delete,
    kind::{FINALIZER, INFRASTRUCTURE_GROUP, VERSION},
    kinds::{
        machine::SimMachine,
        pool::{Instance, SimMachinePool},
    },
};
use anyhow::Result;
use drover_api::{MachinePool, labels};
use drover_domain::{Key, MetaExt, owner_reference};
use drover_runtime::Index;
use serde_json::json;

const SERVERS_BY_POOL: Index<SimMachine> =
    Index::new(|server| pool_of(server).iter().map(Key::to_string).collect());

pub fn pool_of(server: &SimMachine) -> Option<Key> {
    let owner = server.metadata.owners().iter().find(|owner| owner.kind == "SimMachinePool")?;
    Some(server.metadata.key().sibling(&owner.name))
}

impl Pass<'_> {
    pub(super) fn servers(&self) -> Vec<Instance> {
        let servers =
            self.world.servers.select(&SERVERS_BY_POOL, &self.sim.metadata.key().to_string());
        let instances = servers.iter().map(|server| {
            let machine = self.world.machines.get(&server.metadata.key()).ok().flatten();
            let deleted = machine.and_then(|machine| machine.metadata.deletion_timestamp.clone());
            Instance {
                name: server.metadata.name().to_owned(),
                version: server.status.kubelet_version.clone(),
                started_at: server.status.started_at.unwrap_or_default(),
                provisioned: server.status.is_provisioned(),
                joined_at: server.status.joined_at,
                deleted_at: deleted
                    .or(server.metadata.deletion_timestamp.clone())
                    .map(|time| time.0),
                released_at: None,
            }
        });
        instances.collect()
    }

    /// The pool starts its servers itself: they wait for no Machine.
    pub(super) async fn create_server(
        &self,
        pool: &MachinePool,
        instance: &Instance,
    ) -> Result<()> {
        let server = json!({
            "apiVersion": format!("{INFRASTRUCTURE_GROUP}/{VERSION}"),
            "kind": "SimMachine",
            "metadata": {
                "name": instance.name,
                "labels": {
                    labels::CLUSTER_NAME: self.cluster_name,
                    labels::POOL_NAME: labels::value_for_name(pool.metadata.name()),
                },
                // Not as controller: that will be the Machine.
                "ownerReferences": [owner_reference::<SimMachinePool>(self.sim, false)],
                "finalizers": [FINALIZER],
            },
            "spec": self.sim.spec.behaviour,
            "status": {"startedAt": instance.started_at, "kubeletVersion": instance.version},
        });
        let key = self.sim.metadata.key().sibling(&instance.name);
        self.writes.to(&self.world.servers).create(&key, &server).await?;
        Ok(())
    }

    /// Deletes the Machine, so that the core drains the Node before the server goes.
    pub(super) async fn remove_server(&self, name: &str) -> Result<()> {
        let world = self.world;
        let key = self.sim.metadata.key().sibling(name);
        if let Some(machine) = world.machines.get(&key)? {
            // Without the core's finalizer it would go at once, and leave its server behind.
            if machine.metadata.has_finalizer(drover_api::finalizers::MACHINE) {
                self.writes.to(&world.machines).delete(&machine).await?;
            }
        } else if let Some(server) = world.servers.get(&key)?
            // Otherwise its Machine is about to appear.
            && self.sim.metadata.is_deleting()
        {
            self.writes.to(&world.servers).delete(&server).await?;
        }
        Ok(())
    }
}
