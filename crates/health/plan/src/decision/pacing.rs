//! Which failed Machines must wait, although the check's threshold allows their remediation.

use super::{
    backoff::Backoff,
    failure::{Cause, Failure},
    record::Record,
    snapshot::Snapshot,
    target::Target,
};
use drover_api::Reason;
use drover_domain::{MetaExt, Wake, conditions::Verdict};
use jiff::Timestamp;
use std::collections::BTreeSet;

/// Nodes that are deleted together go one by one. The first must not be taken for a lone failure.
const QUIET_SECONDS: i32 = 5;
/// Nor may a steady trickle of deletions keep a Machine from being replaced.
const LONGEST_WAIT_FOR_QUIET_SECONDS: i32 = 60;

/// Lets candidates through one by one, and remembers why one had to wait.
pub struct Pacer<'a> {
    snapshot: &'a Snapshot<'a>,
    record: &'a Record,
    /// The groups whose last remediation has no healthy replacement.
    unanswered: BTreeSet<String>,
    last_node_missed_at: Option<Timestamp>,
    /// Some Machine is on its way out or under repair.
    is_busy: bool,
    backoff: Option<Verdict>,
}

impl<'a> Pacer<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        record: &'a Record,
        unanswered: BTreeSet<String>,
        now: Timestamp,
    ) -> Self {
        let is_busy =
            snapshot.targets.iter().any(|it| it.is_requested || it.metadata().is_deleting());
        let staying = snapshot.targets.iter().filter(|it| !it.metadata().is_deleting());
        let last_node_missed_at = staying.filter_map(|it| it.node_missed_at(now)).max();
        let backoff = record.delayed.keys().find_map(|group| {
            let failures = record.open.get(group)?.failures;
            Some(Backoff::after(failures)?.verdict(failures, group))
        });
        Self { snapshot, record, unanswered, last_node_missed_at, is_busy, backoff }
    }

    pub fn admits(
        &mut self,
        target: &Target,
        failure: &Failure,
        wake: &mut Wake,
        now: Timestamp,
    ) -> bool {
        let is_admitted = failure.cause == Cause::Requested
            || (self.is_quiet(target, wake, now)
                && self.has_its_turn(target)
                && self.has_waited(target, failure, wake, now));
        self.is_busy |= is_admitted;
        is_admitted
    }

    /// The `RemediationHeld` condition, if it is True.
    pub fn hold(self) -> Option<Verdict> {
        let fault = self.record.shared_fault.map(|_| {
            Verdict::yes(Reason::SharedFault).because(
                "Most Nodes failed or vanished together, which points to a shared fault. Machines \
                 are replaced one at a time, each once the last replacement's Node is Ready",
            )
        });
        fault.or(self.backoff)
    }

    fn is_quiet(&self, target: &Target, wake: &mut Wake, now: Timestamp) -> bool {
        target.node_missed_at(now).zip(self.last_node_missed_at).is_none_or(|(own, last)| {
            wake.has_elapsed(last, QUIET_SECONDS, now)
                || wake.has_elapsed(own, LONGEST_WAIT_FOR_QUIET_SECONDS, now)
        })
    }

    /// Under a shared fault the turn stays with one Machine and its successive replacements.
    /// One that keeps a slot and has no Node passes too, since the replacement may need that slot.
    fn has_its_turn(&self, target: &Target) -> bool {
        let metadata = target.metadata();
        let continues =
            self.record.open.get(&self.snapshot.groups.of(target).name).is_some_and(|open| {
                metadata.uid() == open.machine || open.is_answered_by(metadata)
            });
        self.record.shared_fault.is_none()
            || target.can_free_slot
            || (!self.is_busy && (self.unanswered.is_empty() || continues))
    }

    fn has_waited(
        &mut self,
        target: &Target,
        failure: &Failure,
        wake: &mut Wake,
        now: Timestamp,
    ) -> bool {
        let group = self.snapshot.groups.of(target);
        let failures = self.record.failures(group, target);
        let backs_off = self.snapshot.policy.backs_off && group.backs_off;
        let Some(backoff) = Backoff::after(failures).filter(|_| backs_off) else { return true };
        let is_over = |end| wake.has_elapsed(end, 0, now);
        if !target.can_free_slot && backoff.end(failure.since).is_some_and(is_over) {
            return true;
        }
        self.backoff.get_or_insert_with(|| backoff.verdict(failures, &group.name));
        // The record makes its replacement wait instead.
        target.can_free_slot
    }
}
