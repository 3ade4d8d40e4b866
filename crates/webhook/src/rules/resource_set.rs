//! ClusterResourceSets and their bindings.

use drover_api::{ClusterResourceSet, ClusterResourceSetBinding, ResourceSetStrategy};

use crate::checks::selector;
use crate::findings::Findings;
use crate::review::Rules;

impl Rules for ClusterResourceSet {
    fn apply_defaults(&mut self, _: Option<&Self>, _: &mut Findings) {
        self.spec.strategy.get_or_insert(ResourceSetStrategy::ApplyOnce);
    }

    fn validate(&self, findings: &mut Findings) {
        selector::well_formed_and_not_empty(
            "spec.clusterSelector",
            &self.spec.cluster_selector,
            findings,
        );
    }

    fn validate_change(&self, old: &Self, findings: &mut Findings) {
        findings.immutable(
            "spec.clusterSelector",
            &old.spec.cluster_selector,
            &self.spec.cluster_selector,
        );
        if old.spec.strategy.is_some() {
            findings.immutable("spec.strategy", &old.spec.strategy, &self.spec.strategy);
        }
    }
}

impl Rules for ClusterResourceSetBinding {
    fn validate_change(&self, old: &Self, findings: &mut Findings) {
        // Bindings from before the field existed have none.
        if !old.spec.cluster_name.is_empty() {
            findings.immutable("spec.clusterName", &old.spec.cluster_name, &self.spec.cluster_name);
        }
    }
}
