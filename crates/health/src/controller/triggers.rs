//! Which changes cause a pass, and how soon.
//!
//! A pass looks at all of a check's Machines. So a change is first judged alone, and unless that
//! is pressing it waits for a pass whose frequency falls as the check grows.

use super::{Checks, Dialect};
use drover_api::annotations::MACHINE;
use drover_domain::{Key, MetaExt, workload::Node};
use drover_health_plan::{
    Situation,
    decision::{self, Policy},
};
use drover_runtime::{Change, Queue, host};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use std::{sync::Arc, time::Duration};

const SHORTEST_ROUTINE: Duration = Duration::from_secs(1);
const LONGEST_ROUTINE: Duration = Duration::from_secs(30);
/// A check's status names all its Machines, which makes it the largest write of a scale-up.
const ROUTINE_PER_MACHINE: Duration = Duration::from_millis(10);

pub struct Triggers<D> {
    controller: Arc<Checks<D>>,
    queue: Queue,
}

impl<D> Clone for Triggers<D> {
    fn clone(&self) -> Self {
        Self { controller: self.controller.clone(), queue: self.queue.clone() }
    }
}

impl<D: Dialect> Triggers<D> {
    pub(super) fn start(controller: Arc<Checks<D>>, queue: Queue) -> Self {
        let triggers = Self { controller, queue };
        let Checks { dialect, providers, .. } = &*triggers.controller;
        let this = triggers.clone();
        dialect.machines().subscribe(move |change| this.machine_changed(change));
        // A check may have left a Machine's condition to a rival that has now changed or gone.
        let this = triggers.clone();
        dialect.checks().subscribe(move |change| {
            if change.old.is_some() && change.affects(|check| check.meta().generation) {
                change.sides().for_each(|check| this.wake_scope(&D::scope(check)));
            }
        });
        let this = triggers.clone();
        providers.subscribe(move |_, change| {
            if change.affects(|object| (&object.metadata.uid, object.metadata.generation)) {
                let checks = this.controller.dialect.checks().all().into_iter();
                let keys = checks.map(|check| check.meta().key());
                this.queue.wake_all(keys.filter(|key| key.namespace() == change.key.namespace()));
            }
        });
        triggers
    }

    pub fn dialect(&self) -> &D {
        &self.controller.dialect
    }

    pub fn wake_scope(&self, scope: &Key) {
        self.queue.wake_all(self.controller.checks_in(scope).iter().map(|it| it.meta().key()));
    }

    /// Something that bears on this Machine has changed: its Node, or the limiter's answer.
    pub fn reconsider(&self, machine: &Key) {
        if let Ok(Some(machine)) = self.dialect().machines().get(machine) {
            self.wake_for(&machine, true);
        }
    }

    fn machine_changed(&self, change: &Change<D::Machine>) {
        change.old.into_iter().for_each(|old| self.wake_for(old, false));
        change.new.into_iter().for_each(|new| self.wake_for(new, true));
    }

    fn wake_for(&self, machine: &Arc<D::Machine>, is_current: bool) {
        for check in self.controller.checks_in(&D::scope_of_machine(machine)) {
            let key = check.meta().key();
            let active = self.controller.registry.get(&key);
            let Some((policy, size)) = active.filter(|(it, _)| it.selects(machine.meta())) else {
                continue;
            };
            let routine = ROUTINE_PER_MACHINE.saturating_mul(size.try_into().unwrap_or(u32::MAX));
            let routine = routine.clamp(SHORTEST_ROUTINE, LONGEST_ROUTINE);
            let slack = is_current.then(|| self.slack(&check, &policy, machine)).flatten();
            self.queue.wake_paced(key, slack.into_iter().fold(routine, Ord::min));
        }
    }

    fn slack(
        &self,
        check: &D::Check,
        policy: &Policy,
        machine: &Arc<D::Machine>,
    ) -> Option<Duration> {
        let Situation::Clear(view) = self.dialect().situation(check) else { return None };
        decision::slack(policy, &self.dialect().target(check, &view, machine)?, host::now())
    }
}

/// Keeps what is judged, so that a change of anything else is no change.
pub fn trim_node(node: &mut Node) {
    let ObjectMeta { name, uid, resource_version, creation_timestamp, annotations, .. } =
        std::mem::take(&mut node.metadata);
    let annotations =
        annotations.and_then(|mut all| all.remove_entry(MACHINE)).map(|it| [it].into());
    node.metadata = ObjectMeta {
        name,
        uid,
        resource_version,
        creation_timestamp,
        annotations,
        ..Default::default()
    };
    (node.spec.taints, node.spec.unschedulable) = Default::default();
    (node.status.node_info, node.status.volumes_attached) = Default::default();
    for condition in &mut node.status.conditions {
        condition.message = String::new();
    }
}
