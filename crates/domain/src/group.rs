//! The counters and conditions that sets, deployments and pools derive from their Machines.

use crate::{
    MetaExt, Wake,
    conditions::{
        Aggregate, Input, Reasons, Verdict, find, is_false, is_true,
        legacy::{self, Severity},
        list_names, true_since,
    },
};
use drover_api::{Machine, Reason, VersionCount, conditions::*};
use jiff::Timestamp;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

/// A new Machine has this long to get its `UpToDate` condition before that counts as unknown.
/// Its first status may be put off for 20 s.
const FIRST_REPORT_SECONDS: i32 = 30;
/// A deletion that takes longer is pointed out.
const SLOW_DELETION_MINUTES: i32 = 15;
/// The tightest of the schemas' limits on lists of versions.
const MOST_VERSIONS: usize = 32;

/// The time between passes over this many Machines, when only they have changed. It grows with
/// the cost of a pass, so that the cost per Machine stays level.
pub fn pace(machines: Option<i32>) -> Duration {
    let machines = u64::try_from(machines.unwrap_or(0)).unwrap_or(0);
    Duration::from_millis(500 + 3 * machines).min(Duration::from_secs(10))
}

/// How many of `items` there are, as a status holds it.
pub fn count(items: impl IntoIterator) -> i32 {
    i32::try_from(items.into_iter().count()).unwrap_or(i32::MAX)
}

/// How often each version occurs, the lowest first, within what a status can hold.
pub fn count_versions<'a>(versions: impl Iterator<Item = &'a str>) -> Vec<VersionCount> {
    let mut counts = BTreeMap::<&str, i32>::new();
    for version in versions.filter(|version| (1..=256).contains(&version.len())) {
        *counts.entry(version).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_cached_key(|(version, _)| crate::version::parse(version).ok());
    counts.truncate(MOST_VERSIONS);
    counts.into_iter().map(|(version, count)| VersionCount::new(version, count)).collect()
}

/// A Machine that is being deleted is never available, whatever its condition still says.
pub fn is_available(machine: &Machine) -> bool {
    !machine.metadata.is_deleting() && is_true(&machine.status.conditions, AVAILABLE)
}

/// Whether a health check has asked the Machine's owner to replace it.
pub fn awaits_remediation(machine: &Machine) -> bool {
    let conditions = &machine.status.conditions;
    is_false(conditions, HEALTH_CHECK_SUCCEEDED) && is_false(conditions, OWNER_REMEDIATED)
}

/// `Machine a` or `Machines a, b, c and 4 more`; `None` if there are none.
pub fn name_machines<'a>(machines: impl IntoIterator<Item = &'a Arc<Machine>>) -> Option<String> {
    let names: Vec<_> = machines.into_iter().map(|machine| machine.metadata.name()).collect();
    let plural = if names.len() > 1 { "s" } else { "" };
    (!names.is_empty()).then(|| format!("Machine{plural} {}", list_names(names)))
}

/// The `ScalingUp` condition. `blockers` say why no Machine can be created.
pub fn scaling_up(current: i32, desired: i32, blockers: &[String]) -> Verdict {
    let causes: String = blockers.iter().map(|blocker| format!("\n* {blocker}")).collect();
    let growth = format!("Scaling up from {current} to {desired} replicas");
    match (current < desired, blockers.is_empty()) {
        (true, true) => Verdict::yes(Reason::ScalingUp).because(growth),
        (true, false) => {
            Verdict::yes(Reason::ScalingUp).because(format!("{growth} is blocked:{causes}"))
        }
        (false, true) => Verdict::no(Reason::NotScalingUp),
        (false, false) => Verdict::no(Reason::NotScalingUp)
            .because(format!("Scaling up would be blocked:{causes}")),
    }
}

/// The Machines of one group, those being deleted included.
#[derive(Clone, Copy)]
pub struct Group<'a>(pub &'a [Arc<Machine>]);

impl<'a> Group<'a> {
    fn those(self, test: impl Fn(&Machine) -> bool) -> impl Iterator<Item = &'a Arc<Machine>> {
        self.0.iter().filter(move |machine| test(machine))
    }

    pub fn ready(self) -> i32 {
        count(self.those(|machine| is_true(&machine.status.conditions, READY)))
    }

    pub fn available(self) -> i32 {
        count(self.those(is_available))
    }

    pub fn up_to_date(self) -> i32 {
        count(self.those(|machine| is_true(&machine.status.conditions, UP_TO_DATE)))
    }

    /// By the kubelet's version, or the spec's until that is known. The lowest comes first.
    pub fn versions(self) -> Vec<VersionCount> {
        count_versions(self.0.iter().filter_map(|machine| {
            let running = machine.status.node_info.as_ref().map(|info| &info.kubelet_version);
            running
                .into_iter()
                .chain(&machine.spec.version)
                .map(String::as_str)
                .find(|it| !it.is_empty())
        }))
    }

    /// The deprecated ready and available counts, which look only at the Node.
    pub fn legacy_counts(self, now: Timestamp, wake: &mut Wake) -> (i32, i32) {
        let mut ready = 0;
        let mut available = 0;
        for machine in self.0 {
            if let Some(since) = true_since(&machine.status.conditions, NODE_READY) {
                let seconds = machine.spec.min_ready_seconds.unwrap_or(0);
                ready += 1;
                available += i32::from(seconds == 0 || wake.has_elapsed(since, seconds, now));
            }
        }
        (ready, available)
    }

    /// The deprecated `MachinesReady`: the most severe of the Machines' deprecated `Ready`.
    pub fn legacy_machines_ready(self) -> (Verdict, Severity) {
        let failing: Vec<_> = (self.0.iter())
            .filter_map(|machine| {
                let ready = legacy::find(&machine.status.deprecated.v1beta1.conditions, READY)?;
                (ready.status == "False").then_some((machine.metadata.name(), ready))
            })
            .map(|(name, ready)| (Severity::parse(ready.severity.as_deref()), name, &ready.reason))
            .collect();
        let Some((severity, name, reason)) = failing.iter().min() else {
            return (Verdict::foreign(true.into(), ""), Severity::Info);
        };
        let reason = format!("{} @ Machine/{name}", reason.as_deref().unwrap_or("NotReady"));
        let message = format!("{} of {} Machines are not ready", failing.len(), self.0.len());
        (Verdict::foreign(false.into(), &reason).because(message), *severity)
    }

    pub fn machines_ready(self) -> Verdict {
        aggregate(self.0, READY, Reasons::READY)
    }

    pub fn machines_up_to_date(self, now: Timestamp, wake: &mut Wake) -> Verdict {
        let expected_to_report = self.0.iter().filter(|machine| {
            find(&machine.status.conditions, UP_TO_DATE).is_some()
                || wake.has_elapsed(machine.metadata.created_at(), FIRST_REPORT_SECONDS, now)
        });
        aggregate(expected_to_report, UP_TO_DATE, Reasons::UP_TO_DATE)
    }

    /// `is_outdated` picks Machines that are known to be so before their condition says it.
    pub fn rolling_out(self, is_outdated: impl Fn(&Machine) -> bool) -> Verdict {
        let mut outdated = 0;
        let mut causes = BTreeSet::new();
        for machine in self.0 {
            let conditions = &machine.status.conditions;
            let reported =
                find(conditions, UP_TO_DATE).filter(|_| is_false(conditions, UP_TO_DATE));
            outdated += usize::from(reported.is_some() || is_outdated(machine));
            causes.extend(reported.into_iter().flat_map(|condition| condition.message.lines()));
        }
        if outdated == 0 {
            return Verdict::no(Reason::NotRollingOut);
        }
        let causes: String = causes.iter().take(10).map(|cause| format!("\n{cause}")).collect();
        Verdict::yes(Reason::RollingOut)
            .because(format!("Rolling out {outdated} not up-to-date replicas{causes}"))
    }

    pub fn scaling_down(
        self,
        current: i32,
        desired: i32,
        now: Timestamp,
        wake: &mut Wake,
    ) -> Verdict {
        if current <= desired {
            return Verdict::no(Reason::NotScalingDown);
        }
        let slow = self.slow_deletions(now, wake);
        Verdict::yes(Reason::ScalingDown)
            .because(format!("Scaling down from {current} to {desired} replicas{slow}"))
    }

    pub fn remediating(self) -> Verdict {
        let requested: Vec<_> = self.those(awaits_remediation).collect();
        if !requested.is_empty() {
            let states = aggregate(requested, OWNER_REMEDIATED, Reasons::READY);
            return Verdict::yes(Reason::Remediating).because(states.message);
        }
        let unhealthy =
            self.those(|machine| is_false(&machine.status.conditions, HEALTH_CHECK_SUCCEEDED));
        let note = name_machines(unhealthy).map(|machines| {
            format!("{machines}: unhealthy, but no replacement has been asked for")
        });
        Verdict::no(Reason::NotRemediating).because(note.unwrap_or_default())
    }

    pub fn deleting(self, is_deleting: bool, now: Timestamp, wake: &mut Wake) -> Verdict {
        let left = match self.0.len() {
            _ if !is_deleting => return Verdict::no(Reason::NotDeleting),
            0 => "No Machines are left".to_owned(),
            1 => "Deleting 1 Machine".to_owned(),
            count => format!("Deleting {count} Machines"),
        };
        Verdict::yes(Reason::Deleting).because(left + &self.slow_deletions(now, wake))
    }

    fn slow_deletions(self, now: Timestamp, wake: &mut Wake) -> String {
        let slow = self.0.iter().filter(|machine| {
            let since = machine.metadata.deletion_timestamp.as_ref();
            since.is_some_and(|since| wake.has_elapsed(since.0, SLOW_DELETION_MINUTES * 60, now))
        });
        name_machines(slow).map_or_else(String::new, |machines| {
            format!("\n* {machines}: in deletion for more than {SLOW_DELETION_MINUTES}m")
        })
    }
}

fn aggregate<'a>(
    machines: impl IntoIterator<Item = &'a Arc<Machine>>,
    type_: &'a str,
    reasons: Reasons,
) -> Verdict {
    let mut aggregate = Aggregate::new(Input::positive(type_));
    for machine in machines {
        aggregate.add("Machine", machine.metadata.name(), &machine.status.conditions);
    }
    if aggregate.is_empty() { Verdict::yes(Reason::NoReplicas) } else { aggregate.verdict(reasons) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::Conditions;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn machine(version: &str, conditions: &[(&str, bool)]) -> Arc<Machine> {
        let mut machine = Machine::new(version, Default::default());
        (machine.spec.version, machine.spec.min_ready_seconds) = (Some(version.into()), Some(30));
        for (type_, holds) in conditions {
            Conditions::new(&mut machine.status.conditions, None, at(0))
                .set(type_, Verdict::foreign((*holds).into(), "Because"));
        }
        Arc::new(machine)
    }

    #[test]
    fn versions_are_counted_lowest_first() {
        let machines = ["v1.10.0", "v1.9.0", "v1.10.0"].map(|version| machine(version, &[]));
        let expected = [VersionCount::new("v1.9.0", 1), VersionCount::new("v1.10.0", 2)];
        assert_eq!(Group(&machines).versions(), expected);
    }

    #[test]
    fn the_deprecated_available_count_wakes_at_its_deadline() {
        let machines = [machine("a", &[(NODE_READY, true)]), machine("b", &[(NODE_READY, false)])];
        let mut wake = Wake::NEVER;
        assert_eq!(Group(&machines).legacy_counts(at(29), &mut wake), (1, 0));
        assert_eq!(wake, Wake::at(at(30)));
        assert_eq!(Group(&machines).legacy_counts(at(30), &mut wake), (1, 1));
    }

    #[test]
    fn a_new_machine_has_time_to_report_before_it_is_unknown() {
        let machines = [machine("a", &[(UP_TO_DATE, true)]), machine("b", &[])];
        let mut wake = Wake::NEVER;
        assert!(Group(&machines).machines_up_to_date(at(29), &mut wake).is_true());
        assert_eq!(
            Group(&machines).machines_up_to_date(at(30), &mut wake).reason,
            "UpToDateUnknown"
        );
    }

    #[test]
    fn only_a_requested_replacement_is_a_remediation() {
        let unhealthy = (HEALTH_CHECK_SUCCEEDED, false);
        assert!(!Group(&[machine("a", &[unhealthy])]).remediating().is_true());
        let requested = [machine("a", &[unhealthy, (OWNER_REMEDIATED, false)])];
        assert_eq!(
            Group(&requested).remediating(),
            Verdict::yes(Reason::Remediating).because("* Machine a: Because")
        );
    }
}
