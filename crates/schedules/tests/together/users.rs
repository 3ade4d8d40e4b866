//! What users, the autoscaler and failing servers do to a fleet.

use crate::{
    fleet::{CLUSTER, NODE_TIMEOUT_SECONDS, VERSIONS},
    server::*,
    world::{Event, World},
};
use drover_api::{annotations, labels};
use drover_runtime::MetaExt;
use drover_schedules::Stored;
use serde_json::{Value, json};

/// Does its deed and says what that was, or finds nothing to do it to.
type Disturbance = fn(&mut World) -> Option<&'static str>;

/// Each with its weight.
const DISTURBANCES: [(u32, Disturbance); 14] = [
    (6, World::scale_deployment),
    (5, World::roll),
    (1, World::relabel),
    (2, World::retire_marked_machine),
    (2, World::delete_machine),
    (2, World::add_machine),
    (4, World::break_node),
    (3, World::interrupt_node),
    (1, World::delete_node),
    (2, World::plant_dud),
    (8, World::scale_pool),
    (2, World::delete_pool),
    (1, World::delete_deployment),
    (1, World::delete_cluster),
];

impl World {
    pub fn disturb(&mut self) {
        let total: u32 = DISTURBANCES.iter().map(|(weight, _)| weight).sum();
        while self.server[CLUSTERS].get(CLUSTER).is_some_and(|it| !it.metadata.is_deleting()) {
            let mut lot = self.random.u32(..total);
            let is_drawn =
                |(weight, _): &&(u32, _)| lot.checked_sub(*weight).map(|rest| lot = rest).is_none();
            if let Some(deed) = DISTURBANCES.iter().find(is_drawn).unwrap().1(self) {
                return self.trace(format_args!("DISTURBANCE {deed}"));
            }
        }
    }

    fn pick<T: Stored>(
        &mut self,
        table: Table<T>,
        test: impl Fn(&Self, &T) -> bool,
    ) -> Option<String> {
        let live =
            self.server[table].iter().filter(|(_, it)| !it.meta().is_deleting() && test(self, it));
        let names: Vec<_> = live.map(|(name, _)| name.clone()).collect();
        self.random.choice(names)
    }

    fn pick_joined_worker(&mut self) -> Option<String> {
        self.pick(MACHINES, |world, machine| {
            let instance = world.cloud.instances.get(machine.metadata.name());
            world.is_checked(&machine.metadata)
                && machine.status.node_ref.is_some()
                && instance.is_some_and(|it| it.not_ready_since.is_none())
        })
    }

    fn edit_topology(&mut self, change: impl FnOnce(&mut Value) -> Option<()>) -> Option<()> {
        let mut topology = json!(self.server[CLUSTERS][CLUSTER].spec.topology.as_ref()?);
        change(&mut topology)?;
        self.edit(CLUSTERS, CLUSTER, |cluster| {
            cluster.spec.topology = typed(topology);
            cluster.metadata.generation = cluster.metadata.generation.map(|it| it + 1);
        });
        Some(())
    }

    /// Edits the list of a topology's deployments or pools, at a random entry.
    fn edit_entries(
        &mut self,
        list: &str,
        change: impl FnOnce(&mut Vec<Value>, usize),
    ) -> Option<()> {
        let choice = self.random.usize(..2);
        self.edit_topology(|topology| {
            let entries = topology.get_mut("workers")?.get_mut(list)?.as_array_mut()?;
            change(entries, choice % entries.len());
            Some(())
        })
    }

    fn scale<T: Stored>(&mut self, table: Table<T>, list: &str) -> Option<()> {
        let replicas = json!(self.random.i32(0..=3));
        if self.fleet.class.is_some() {
            return self.edit_entries(list, |entries, index| entries[index]["replicas"] = replicas);
        }
        let name = self.pick(table, |_, group| group.spec()["replicas"] != replicas)?;
        self.patch(table, &name, json!({"spec": {"replicas": replicas}}));
        Some(())
    }

    fn scale_deployment(&mut self) -> Option<&'static str> {
        self.scale(DEPLOYMENTS, "machineDeployments").and(Some("a deployment is scaled"))
    }

    fn scale_pool(&mut self) -> Option<&'static str> {
        self.scale(POOLS, "machinePools").and(Some("a pool is scaled"))
    }

    fn remove<T: Stored>(&mut self, table: Table<T>, list: &str) -> Option<()> {
        if self.fleet.class.is_some() {
            return self.edit_entries(list, |entries, index| drop(entries.remove(index)));
        }
        let name = self.pick(table, |_, _| true)?;
        self.delete(table.0, &name, None);
        Some(())
    }

    fn delete_deployment(&mut self) -> Option<&'static str> {
        self.remove(DEPLOYMENTS, "machineDeployments").and(Some("a deployment is deleted"))
    }

    fn delete_pool(&mut self) -> Option<&'static str> {
        self.remove(POOLS, "machinePools").and(Some("a pool is deleted"))
    }

    fn delete_cluster(&mut self) -> Option<&'static str> {
        // Before it has its finalizer, nothing could keep its parts from outliving it.
        self.pick(CLUSTERS, |_, cluster| cluster.metadata.finalizers.is_some())?;
        self.delete(Kind::Cluster, CLUSTER, None);
        Some("the Cluster is deleted")
    }

    fn roll(&mut self) -> Option<&'static str> {
        if self.fleet.class.is_none() {
            // With so few versions, some edits are rollbacks.
            let version = self.random.choice(VERSIONS)?;
            let name = self.pick(DEPLOYMENTS, |_, it| {
                it.spec.template.spec.version.as_deref() != Some(version)
            })?;
            self.patch(
                DEPLOYMENTS,
                &name,
                json!({"spec": {"template": {"spec": {"version": version}}}}),
            );
            return Some("a deployment gets another version");
        }
        let is_upgrade = self.random.bool();
        self.edit_topology(|topology| {
            if is_upgrade {
                let mut later = VERSIONS.iter().skip_while(|it| topology["version"] != **it);
                topology["version"] = json!(later.nth(1)?);
            } else {
                let image = &mut topology["variables"][0]["value"];
                *image = json!(image.as_u64()? + 1);
            }
            Some(())
        })?;
        self.invariants.rollouts_asked += 1;
        Some("the topology gets another version or image")
    }

    fn relabel(&mut self) -> Option<&'static str> {
        let name = self.pick(DEPLOYMENTS, |world, _| world.fleet.class.is_none())?;
        let metadata = json!({"labels": {"edition": self.millis.to_string()}});
        self.patch(DEPLOYMENTS, &name, json!({"spec": {"template": {"metadata": metadata}}}));
        Some("a deployment's Machines are relabelled in place")
    }

    fn retire_marked_machine(&mut self) -> Option<&'static str> {
        let name = self.pick_joined_worker().filter(|_| self.fleet.class.is_none())?;
        let group =
            self.server[MACHINES][&name].metadata.label(labels::DEPLOYMENT_NAME)?.to_owned();
        let replicas = self.server[DEPLOYMENTS][&group].spec.replicas.filter(|it| *it > 0)?;
        self.patch(
            MACHINES,
            &name,
            json!({"metadata": {"annotations": {annotations::DELETE_MACHINE: ""}}}),
        );
        self.patch(DEPLOYMENTS, &group, json!({"spec": {"replicas": replicas - 1}}));
        Some("the autoscaler retires a Machine")
    }

    fn delete_machine(&mut self) -> Option<&'static str> {
        let name = self.pick_joined_worker()?;
        self.delete(Kind::Machine, &name, None);
        Some("a Machine is deleted")
    }

    fn add_machine(&mut self) -> Option<&'static str> {
        self.create_machine(&format!("lone-{}", self.server.store(MACHINES).version()), json!({}));
        Some("a Machine is created by hand")
    }

    fn fail_node(&mut self) -> Option<String> {
        let name = self.pick_joined_worker()?;
        self.cloud.instances.get_mut(&name)?.not_ready_since = Some(self.millis);
        let status = self.random.choice(["False", "Unknown"])?;
        self.set_readiness(&name, status);
        Some(name)
    }

    /// Often with a second, so that remediations compete.
    fn break_node(&mut self) -> Option<&'static str> {
        self.fail_node()?;
        let is_pair = self.random.bool() && self.fail_node().is_some();
        Some(if is_pair { "two Nodes fail" } else { "a Node fails" })
    }

    /// Mostly for less than the health check's timeout.
    fn interrupt_node(&mut self) -> Option<&'static str> {
        let name = self.fail_node()?;
        self.within(NODE_TIMEOUT_SECONDS * 1200, Event::Recover(name));
        Some("a Node fails for a while")
    }

    pub fn recover(&mut self, node: &str) {
        if self.has_failed(node) {
            self.cloud.faulty.insert(node.into());
        }
        if let Some(instance) = self.cloud.instances.get_mut(node) {
            instance.not_ready_since = None;
            self.set_readiness(node, "True");
        }
    }

    /// Whether a server has ever given a health check cause to replace it.
    pub fn has_failed(&self, name: &str) -> bool {
        let since = self.cloud.instances.get(name).and_then(|it| it.not_ready_since);
        // A condition's time is rounded down to the second.
        let is_overdue = |since| self.millis / 1000 >= since / 1000 + NODE_TIMEOUT_SECONDS;
        self.cloud.faulty.contains(name) || since.is_some_and(is_overdue)
    }

    fn delete_node(&mut self) -> Option<&'static str> {
        let name = self.pick_joined_worker()?;
        self.cloud.faulty.insert(name.clone());
        self.delete(Kind::Node, &name, None);
        Some("a Node is deleted")
    }

    fn plant_dud(&mut self) -> Option<&'static str> {
        self.scale_deployment()?;
        self.cloud.duds += 1;
        Some("a deployment is scaled, and the next server will never join")
    }
}
