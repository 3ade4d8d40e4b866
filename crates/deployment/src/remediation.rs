//! Deleting the Machines that a health check has asked their owner to replace.
//!
//! A deployment does this for all its sets at once, so that they cannot together exceed its limit.

use crate::Action;
use drover_api::{
    Machine, annotations,
    conditions::{HEALTH_CHECK_SUCCEEDED, OWNER_REMEDIATED},
};
use drover_runtime::{
    MetaExt,
    conditions::{Verdict, find, is_false, is_true},
    group::awaits_remediation,
};
use std::{cmp::Reverse, sync::Arc};

const MACHINE_DELETING: &str = "MachineDeleting";

/// The `OwnerRemediated` condition of a Machine that is being replaced.
pub fn under_way() -> Verdict {
    Verdict::no(MACHINE_DELETING).because("The Machine is being deleted")
}

pub(crate) fn deferred(cause: &str) -> Verdict {
    Verdict::no("RemediationDeferred").because(cause)
}

fn is_under_way(machine: &Machine) -> bool {
    find(&machine.status.conditions, OWNER_REMEDIATED)
        .is_some_and(|it| it.reason == MACHINE_DELETING)
}

/// `obstacle` gives the condition of a Machine that cannot be replaced now.
pub(crate) fn plan<'a>(
    machines: impl IntoIterator<Item = &'a Arc<Machine>>,
    max_in_flight: Option<i64>,
    obstacle: impl Fn(&Machine) -> Option<Verdict>,
) -> Vec<Action> {
    let (mut in_flight, mut requested, mut reports) = (0, Vec::new(), Vec::new());
    for machine in machines {
        let conditions = &machine.status.conditions;
        if machine.metadata.is_deleting() {
            in_flight += i64::from(is_under_way(machine));
        } else if awaits_remediation(machine) {
            requested.push(machine);
        } else if is_true(conditions, HEALTH_CHECK_SUCCEEDED)
            && is_false(conditions, OWNER_REMEDIATED)
        {
            reports.push(Action::ReportRemediation { machine: machine.clone(), verdict: None });
        }
    }
    requested.sort_by_key(|machine| {
        let metadata = &machine.metadata;
        let by_request = metadata.annotation(annotations::REMEDIATE_MACHINE).is_some();
        (!is_under_way(machine), !by_request, Reverse(metadata.created_at()), metadata.name())
    });

    let mut actions = Vec::new();
    for machine in requested {
        let full = max_in_flight
            .filter(|most| in_flight >= *most)
            .map(|most| deferred(&format!("spec.remediation.maxInFlight allows {most} at a time")));
        let reported = find(&machine.status.conditions, OWNER_REMEDIATED).map(Verdict::from);
        match obstacle(machine).or(full) {
            None => {
                in_flight += 1;
                actions.push(Action::Remediate(machine.clone()));
            }
            verdict if verdict == reported => {}
            verdict => {
                reports.push(Action::ReportRemediation { machine: machine.clone(), verdict })
            }
        }
    }
    actions.extend(reports);
    actions
}
