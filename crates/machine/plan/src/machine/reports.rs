//! When a Machine's status is written.
//!
//! Status writes are most of what a large scale-up or edit asks of the API server. What others act
//! on is written at once. The rest waits a while, and is usually carried along by the next write.

use super::snapshot::Snapshot;
use crate::cluster::worker_count;
use drover_api::{
    Cluster, Condition, ConditionStatus, Machine, MachinePhase, MachineStatus, conditions::*,
};
use jiff::{SignedDuration, Timestamp};

const DELAY_PER_WORKER: SignedDuration = SignedDuration::from_millis(20);
const LONGEST_DELAY: SignedDuration = SignedDuration::from_secs(20);
/// A bootstrap provider usually answers within this time, and would outdate the first status.
const SHORTEST_FIRST_DELAY: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Report {
    #[default]
    Now,
    /// The Machine has had routine news `since` then, which can wait `until` then.
    Later { since: Timestamp, until: Timestamp },
}

impl Report {
    pub(super) fn of(snapshot: &Snapshot, status: &MachineStatus, now: Timestamp) -> Self {
        let machine = &*snapshot.machine;
        if *status == machine.status || essentials(status) != essentials(&machine.status) {
            return Self::Now;
        }
        let since = snapshot.unreported_since.map_or(now, |since| since.min(now));
        let until = since.checked_add(delay(machine, snapshot.cluster.as_deref())).unwrap_or(now);
        if now < until { Self::Later { since, until } } else { Self::Now }
    }
}

fn delay(machine: &Machine, cluster: Option<&Cluster>) -> SignedDuration {
    let size = cluster.and_then(worker_count);
    let is_first = machine.status == MachineStatus::default();
    let shortest = if is_first { SHORTEST_FIRST_DELAY } else { SignedDuration::ZERO };
    DELAY_PER_WORKER.saturating_mul(size.unwrap_or(0)).clamp(shortest, LONGEST_DELAY)
}

/// A status without what is routine: messages, observed generations, the deprecated copies of the
/// conditions, and providers' progress on a Machine that is coming or going.
fn essentials(status: &MachineStatus) -> impl PartialEq {
    let mut fields = status.clone();
    (fields.conditions, fields.deprecated.v1beta1.conditions) = Default::default();
    fields.observed_generation = None;
    fields.last_updated = None;
    // The contract has providers start on the bootstrap data in the spec, and not on these.
    fields
        .phase
        .take_if(|phase| matches!(phase, MachinePhase::Pending | MachinePhase::Provisioning));
    fields.initialization.bootstrap_data_secret_created.take_if(|_| fields.phase.is_none());
    let states: Vec<_> = status.conditions.iter().filter_map(|it| essential(it, status)).collect();
    (fields, states)
}

fn essential<'a>(
    condition: &'a Condition,
    status: &MachineStatus,
) -> Option<(&'a str, ConditionStatus, &'a str)> {
    let type_ = condition.type_.as_str();
    let holds = condition.status == ConditionStatus::True;
    let is_deleting = status.phase == Some(MachinePhase::Deleting);
    let is_starting = !is_deleting && status.node_ref.is_none();
    let matters = match type_ {
        // Their reasons are the step of a deletion and the cause of a wait.
        DELETING if holds => return Some((type_, condition.status, &condition.reason)),
        UPDATING if !is_starting => return Some((type_, condition.status, &condition.reason)),
        PROVISIONING_ADMITTED => return Some((type_, condition.status, &condition.reason)),
        BOOTSTRAP_CONFIG_READY => !is_starting && !is_deleting,
        INFRASTRUCTURE_READY if is_deleting => false,
        UP_TO_DATE if is_starting => !holds,
        _ => holds || !is_starting,
    };
    matters.then_some((type_, condition.status, ""))
}
