//! The MachineDrainRule kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{GROUP, VERSION};

const UNIQUE_ENTRIES: &str = "self.all(x, self.exists_one(y, x == y))";

kind! {
    /// Says whether and when certain Pods are evicted while a Machine's Node is drained. Of the rules
    /// that match a Pod, the first by name applies.
    pub struct MachineDrainRule { spec: MachineDrainRuleSpec }
    group: GROUP, version: VERSION, plural: "machinedrainrules", scope: Namespaced,
    [
        requires_metadata,
        text_column("Behavior", ".spec.drain.behavior"),
        text_column("Order", ".spec.drain.order"),
        age_column,
    ]
}

object! {
    /// Which Pods a drain rule is for, and what happens to them.
    pub struct MachineDrainRuleSpec {
        /// What happens to the Pods.
        required drain: DrainPolicy,
        /// The rule is for Machines in its namespace that match any entry, or for all if there is none.
        optional machines: Vec<DrainMachineSelector> [list(1, 32), rule(UNIQUE_ENTRIES, "an entry is listed twice")],
        /// The rule is for Pods that match any entry, or for all if there is none.
        optional pods: Vec<DrainPodSelector> [list(1, 32), rule(UNIQUE_ENTRIES, "an entry is listed twice")],
    }

    /// What a drain does with a Pod.
    #[derive(Eq)]
    pub struct DrainPolicy {
        /// Drain evicts the Pod, Skip ignores it, and WaitCompleted waits for it to end by itself.
        required behavior: DrainBehavior,
        /// Pods are evicted once all with a lower order are gone. Defaults to 0. Only for Drain.
        optional order: Option<i32>,
    }

    /// Machines that match both selectors. A selector that is left out matches everything.
    pub struct DrainMachineSelector [non_empty] {
        /// Tests the Machine's labels.
        optional selector: Option<LabelSelector>,
        /// Tests the labels of the Machine's Cluster.
        optional cluster_selector: Option<LabelSelector>,
    }

    /// Pods that match both selectors. A selector that is left out matches everything.
    pub struct DrainPodSelector [non_empty] {
        /// Tests the Pod's labels.
        optional selector: Option<LabelSelector>,
        /// Tests the labels of the Pod's namespace.
        optional namespace_selector: Option<LabelSelector>,
    }
}

string_enum! {
    /// The ways to treat a Pod during a drain.
    #[non_exhaustive]
    pub enum DrainBehavior { Drain, Skip, WaitCompleted, }
}
