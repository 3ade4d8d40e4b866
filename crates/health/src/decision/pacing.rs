//! Which failed Machines must wait, although the check's threshold allows their remediation.

use super::{
    judge::{Cause, Failure},
    plan::Snapshot,
    record::Record,
    target::Target,
};
use drover_api::annotations::REMEDIATION_BACKOFF;
use drover_runtime::{MetaExt, Wake, conditions::Verdict};
use jiff::Timestamp;

/// After this many generations of failed replacements, another would not help.
const MOST_FAILURES: u32 = 10;
const LONGEST_DELAY_SECONDS: i64 = 3600;

/// Lets candidates through one by one, and remembers why one had to wait.
pub struct Pacer<'a> {
    snapshot: &'a Snapshot<'a>,
    record: &'a Record,
    /// Some Machine is on its way out or under repair.
    is_busy: bool,
    backoff: Option<Verdict>,
}

impl<'a> Pacer<'a> {
    pub fn new(snapshot: &'a Snapshot, record: &'a Record) -> Self {
        let is_busy =
            snapshot.targets.iter().any(|it| it.is_requested || it.metadata.is_deleting());
        Self { snapshot, record, is_busy, backoff: None }
    }

    pub fn admits(
        &mut self,
        target: &Target,
        failure: &Failure,
        wake: &mut Wake,
        now: Timestamp,
    ) -> bool {
        let is_admitted = failure.cause == Cause::Requested
            || (self.has_its_turn(target) && self.has_waited(target, failure, wake, now));
        self.is_busy |= is_admitted;
        is_admitted
    }

    /// The `RemediationHeld` condition, if it is True.
    pub fn hold(self) -> Option<Verdict> {
        let fault = self.record.shared_fault.map(|_| {
            Verdict::yes("SharedFault").because(
                "Most Nodes stopped reporting together, which points to a shared fault. Machines \
                 are replaced one at a time, each once the last replacement's Node is Ready",
            )
        });
        fault.or(self.backoff)
    }

    /// Under a shared fault the turn stays with one Machine and its successive replacements.
    fn has_its_turn(&self, target: &Target) -> bool {
        let metadata = target.metadata;
        let continues =
            self.record.open.get(&self.snapshot.groups.of(target).name).is_some_and(|open| {
                metadata.uid() == open.machine || metadata.created_at() > open.originals_until
            });
        self.record.shared_fault.is_none()
            || (!self.is_busy && (self.record.open.is_empty() || continues))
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
        let (reason, course) = match failures {
            _ if !self.snapshot.policy.backs_off || !group.backs_off => return true,
            0 | 1 => return true,
            MOST_FAILURES.. => ("ReplacementsKeepFailing", "has stopped".to_owned()),
            _ => {
                let delay = (60 << (failures - 2)).min(LONGEST_DELAY_SECONDS);
                if wake.has_elapsed(failure.since, delay, now) {
                    return true;
                }
                ("BackingOff", format!("waits {} min after each failure", delay / 60))
            }
        };
        self.backoff.get_or_insert_with(|| {
            Verdict::yes(reason).because(format!(
                "{failures} replacements in a row have failed in {}, so remediation {course}. That \
                 ends when a new Machine is healthy, the template changes, or this check is \
                 annotated with {REMEDIATION_BACKOFF}=off",
                group.name
            ))
        });
        false
    }
}
