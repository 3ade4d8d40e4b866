//! MachineDrainRules.

use drover_api::{DrainBehavior, MachineDrainRule};

use crate::checks::selector;
use crate::findings::Findings;
use crate::review::Rules;

impl Rules for MachineDrainRule {
    fn validate(&self, findings: &mut Findings) {
        let spec = &self.spec;
        if spec.drain.order.is_some() && spec.drain.behavior != DrainBehavior::Drain {
            findings.refuse(
                "spec.drain.order",
                format_args!("is only for the behavior Drain, not {}", spec.drain.behavior),
            );
        }
        let machines = spec.machines.iter().enumerate().flat_map(|(index, entry)| {
            [
                ("machines", index, "selector", &entry.selector),
                ("machines", index, "clusterSelector", &entry.cluster_selector),
            ]
        });
        let pods = spec.pods.iter().enumerate().flat_map(|(index, entry)| {
            [
                ("pods", index, "selector", &entry.selector),
                ("pods", index, "namespaceSelector", &entry.namespace_selector),
            ]
        });
        for (list, index, name, selector) in machines.chain(pods) {
            if let Some(selector) = selector {
                selector::well_formed(&format!("spec.{list}[{index}].{name}"), selector, findings);
            }
        }
    }
}
