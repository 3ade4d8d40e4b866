//! A set's Machines. Ownership makes a member: were it labels, anything that rewrote them would
//! have the set create replacements without end.

use crate::{deletion_order, selector::Selector};
use drover_api::{Cluster, Machine, MachineSet, conditions::READY};
use drover_domain::{MetaExt, conditions, departures, group::count};
use std::sync::Arc;

pub(crate) struct Members<'a> {
    set: &'a MachineSet,
    cluster: Option<&'a Cluster>,
    machines: &'a [Arc<Machine>],
    selector: Selector,
    /// `status.selector` follows an edit only once the Machines have the labels that came with it.
    is_selector_edited: bool,
}

impl<'a> Members<'a> {
    pub fn new(
        set: &'a MachineSet,
        cluster: Option<&'a Cluster>,
        machines: &'a [Arc<Machine>],
    ) -> Self {
        let selector = Selector::new(&set.spec.selector);
        let is_selector_edited =
            set.status.selector.is_some() && set.status.selector != selector.text();
        Self { set, cluster, machines, selector, is_selector_edited }
    }

    fn is_mismatched(&self, machine: &Machine) -> bool {
        !machine.metadata.is_deleting() && !self.selector.matches(&machine.metadata)
    }

    fn is_inherited(&self, machine: &Machine) -> bool {
        !departures::are_accepted(self.cluster, &machine.metadata)
    }

    /// Whether someone else has relabelled the Machine out of the selector. The set does not
    /// fight over its labels.
    pub fn is_stray(&self, machine: &Machine) -> bool {
        let has_surplus = || count(self.machines) > self.set.spec.replicas.unwrap_or(0);
        self.is_mismatched(machine)
            && (!self.is_selector_edited || (self.is_inherited(machine) && has_surplus()))
    }

    /// Cluster API stopped counting such a Machine and replaced it, so it would never delete it.
    pub fn is_protected(&self, machine: &Machine) -> bool {
        !self.set.metadata.is_deleting() && self.is_stray(machine) && self.is_inherited(machine)
    }

    /// The value for `status.selector`.
    pub fn settled_selector(&self) -> Option<String> {
        let awaits_labels =
            |machine: &Arc<Machine>| self.is_mismatched(machine) && !self.is_stray(machine);
        if self.is_selector_edited && self.machines.iter().any(awaits_labels) {
            self.set.status.selector.clone()
        } else {
            self.selector.text()
        }
    }

    /// The Machines that scaling down may take, the first to go first.
    pub fn in_deletion_order(&self) -> Vec<&'a Arc<Machine>> {
        let may_go = |machine: &&Arc<Machine>| {
            !machine.metadata.is_deleting() && !self.is_protected(machine)
        };
        let mut machines: Vec<_> = self.machines.iter().filter(may_go).collect();
        deletion_order::sort(self.set, &mut machines);
        machines
    }

    /// The Machines to delete in order to end up with `desired`.
    pub fn surplus(&self, desired: i32) -> Vec<&'a Arc<Machine>> {
        if count(self.machines) <= desired {
            return Vec::new();
        }
        let mut machines = self.in_deletion_order();
        // A restored Machine looks like one that never joined, until its controller has seen it.
        let is_unseen = |machine: &&Arc<Machine>| {
            machine.spec.provider_id.is_some()
                && conditions::find(&machine.status.conditions, READY).is_none()
        };
        let is_blind = desired > 0 && machines.iter().any(is_unseen);
        machines.truncate(machines.len().saturating_sub(desired.unsigned_abs() as usize));
        if !self.set.metadata.is_deleting() {
            // Without its Cluster a Machine could not go, and would once the Cluster is restored.
            let may_choose = self.cluster.is_some() && !is_blind;
            machines.retain(|machine| may_choose && !deletion_order::is_paused(machine));
        }
        machines
    }
}
