//! What a check must remember across restarts, since the Machines that would show it are gone.
//!
//! It is kept in an annotation of the check, and written before the remediation that it is about.
//! Nothing links a Machine to the one that it replaces, so any newer one in the group counts. Newer
//! is judged by creation times alone, which all come from the API server's clock.

use super::{
    backoff::Backoff,
    judge::{Health, after},
    losses::{FORGET_AFTER, Sizes},
    policy::Policy,
    target::{Group, Groups, Target},
};
use drover_api::{annotations::REMEDIATION_RECORD, conditions::HEALTH_CHECK_SUCCEEDED};
use drover_domain::{
    MetaExt, Wake,
    conditions::{stamp, true_since},
    remediation::Delay,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const VERSION: u32 = 1;
/// Nodes come back one by one. The last must not be replaced for being a few seconds behind.
const RECOVERY_SECONDS: i32 = 60;
/// A bad image often fails only after its Node has joined.
const STABLE_SECONDS: i32 = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    version: u32,
    /// By group.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) open: BTreeMap<String, Replacement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) shared_fault: Option<SharedFault>,
    #[serde(default, skip_serializing_if = "Sizes::is_empty")]
    pub(super) sizes: Sizes,
    /// By group. Its MachineSets read this.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) delayed: BTreeMap<String, Delay>,
}

/// A group in which remediation was asked for, and no replacement has stayed healthy since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Replacement {
    /// The UID of the Machine that was asked for last, and when.
    pub machine: String,
    requested_at: Timestamp,
    template: String,
    /// Machines created after this are replacements.
    originals_until: Timestamp,
    /// Machines created after this are replacements whose failure has not been counted.
    counted_until: Timestamp,
    /// Machines created after this replace the last that was asked for, if that is not the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    asked_until: Option<Timestamp>,
    /// How many generations of replacements have failed.
    pub failures: u32,
}

impl Replacement {
    /// Whether this Machine may be the one that took the place of the last that was asked for.
    pub fn is_answered_by(&self, machine: &ObjectMeta) -> bool {
        machine.created_at() > self.asked_until.unwrap_or(self.originals_until)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum SharedFault {
    Ongoing,
    RecedingSince(Timestamp),
}

impl Default for Record {
    fn default() -> Self {
        Self {
            version: VERSION,
            open: BTreeMap::new(),
            shared_fault: None,
            sizes: Sizes::default(),
            delayed: BTreeMap::new(),
        }
    }
}

impl Record {
    pub fn read(check: &ObjectMeta) -> Result<Self, String> {
        let Some(text) = check.annotation(REMEDIATION_RECORD) else { return Ok(Self::default()) };
        let cause = match serde_json::from_str::<Self>(text) {
            Ok(record) if record.version == VERSION => return Ok(record),
            Ok(record) => format!("its version is {}, not {VERSION}", record.version),
            Err(error) => error.to_string(),
        };
        Err(format!("the annotation {REMEDIATION_RECORD} cannot be read ({cause}); remove it"))
    }

    /// The annotation's value, or `None` if there is nothing to remember.
    pub fn text(&self) -> Option<String> {
        (*self != Self::default()).then(|| serde_json::json!(self).to_string())
    }

    /// The groups that have lost Machines, or have been asked to replace one.
    pub fn depleted_groups(&self) -> impl Iterator<Item = &String> {
        self.sizes.names().chain(self.open.keys())
    }

    /// The groups whose replacements are put off.
    pub fn delayed_groups(&self) -> impl Iterator<Item = &String> {
        self.delayed.keys()
    }

    /// How many generations of replacements have failed in a row, if `target` has failed too.
    pub(super) fn failures(&self, group: &Group, target: &Target) -> u32 {
        self.open.get(&group.name).map_or(0, |open| {
            open.failures
                .saturating_add((target.metadata().created_at() > open.counted_until).into())
        })
    }

    /// Notes that the remediation of `requested`, which are among `all`, is about to be asked for.
    pub fn note(
        &mut self,
        policy: &Policy,
        requested: &[&Target],
        all: &[Target],
        groups: &Groups,
        now: Timestamp,
    ) {
        if requested.is_empty() {
            return;
        }
        let before = self.open.clone();
        let newest = all.iter().map(|it| it.metadata().created_at()).fold(Timestamp::MIN, Ord::max);
        for target in requested {
            let group = groups.of(target);
            let failures = self.failures(group, target);
            self.sizes.note(&group.name, all, groups, now);
            let is_delayed = target.can_free_slot && policy.backs_off && target.declared.is_none();
            if let Some(backoff) = Backoff::after(failures).filter(|_| is_delayed) {
                let delay = self.delayed.entry(group.name.clone()).or_default();
                delay.add(target.metadata(), backoff.end(stamp(now).0));
            }
            let open = self.open.entry(group.name.clone()).or_insert_with(|| Replacement {
                machine: String::new(),
                requested_at: now,
                template: group.template.clone(),
                originals_until: newest,
                counted_until: newest,
                asked_until: None,
                failures,
            });
            if failures > open.failures {
                open.failures = failures;
                open.counted_until = newest;
            }
            if open.machine != target.metadata().uid() {
                open.machine = target.metadata().uid().to_owned();
                open.asked_until = Some(newest).filter(|newest| *newest > open.originals_until);
            }
        }
        // A request that is only being retried changes nothing, and so costs no write.
        for (_, open) in self.open.iter_mut().filter(|(name, open)| before.get(*name) != Some(open))
        {
            open.requested_at = stamp(now).0;
        }
    }

    /// Follows how many of the check's `nodes` are `ailing`.
    pub(super) fn follow_fault(
        &mut self,
        ailing: usize,
        nodes: usize,
        wake: &mut Wake,
        now: Timestamp,
    ) {
        let receding_since = match self.shared_fault {
            _ if ailing >= 3 && ailing * 2 > nodes => {
                self.shared_fault = Some(SharedFault::Ongoing);
                return;
            }
            None => return,
            Some(SharedFault::Ongoing) => stamp(now).0,
            Some(SharedFault::RecedingSince(since)) => since,
        };
        let is_over = ailing == 0 || wake.has_elapsed(receding_since, RECOVERY_SECONDS, now);
        self.shared_fault = (!is_over).then_some(SharedFault::RecedingSince(receding_since));
    }

    /// Closes what has ended well, and forgives the failures of a template that has been changed.
    /// Returns the groups whose last request has no healthy replacement now, and may yet get one.
    pub(super) fn follow_replacements(
        &mut self,
        judged: &[(&Target, Health)],
        groups: &Groups,
        wake: &mut Wake,
        now: Timestamp,
    ) -> BTreeSet<String> {
        let is_calm = self.shared_fault.is_none();
        let mut unanswered = BTreeSet::new();
        self.open.retain(|name, open| {
            let members: Vec<_> =
                judged.iter().filter(|(it, _)| groups.of(it).name == *name).collect();
            let healthy =
                members.iter().filter_map(|(it, health)| Some((*it, healthy_since(it, health)?)));
            let mut is_answered = false;
            for (target, since) in healthy {
                let created = target.metadata().created_at();
                let answers = open.is_answered_by(target.metadata());
                let is_stable =
                    created > open.originals_until && wake.has_elapsed(since, STABLE_SECONDS, now);
                let has_recovered = target.metadata().uid() == open.machine;
                if (answers && is_stable) || (has_recovered && open.failures == 0) {
                    return false;
                }
                if is_stable {
                    open.originals_until = created;
                    open.failures = 0;
                    open.counted_until = open.counted_until.max(created);
                }
                is_answered |= answers || has_recovered;
            }
            let template = members.first().map(|(target, _)| &groups.of(target).template);
            let template = template.or(groups.templates.get(name));
            if let Some(template) = template.filter(|it| !it.is_empty() && **it != open.template) {
                let created = members.iter().map(|(target, _)| target.metadata().created_at());
                open.counted_until = created.fold(open.counted_until, Ord::max);
                open.template = template.clone();
                open.failures = 0;
            }
            let is_idle = is_calm
                && !self.delayed.contains_key(name)
                && members.iter().all(|(_, health)| *health == Health::Healthy);
            let is_kept =
                !(is_idle && wake.has_elapsed(after(open.requested_at, FORGET_AFTER), 0, now));
            // A group that has been scaled down or deleted makes none, and must not keep the turn.
            let machines = || members.iter().map(|(target, _)| target.metadata());
            let staying = machines().filter(|it| !it.is_deleting()).count();
            let is_moot = groups.wanted.get(name).is_some_and(|wanted| staying >= *wanted)
                && !machines().any(|it| it.uid() == open.machine || open.is_answered_by(it));
            unanswered.extend((is_kept && !is_answered && !is_moot).then(|| name.clone()));
            is_kept
        });
        unanswered
    }

    /// Ends the delays whose time is up, or whose back-off has ended.
    pub(super) fn follow_delays(&mut self, policy: &Policy, wake: &mut Wake, now: Timestamp) {
        self.delayed.retain(|name, delay| {
            let Some(open) = self.open.get_mut(name) else { return false };
            let stands = policy.backs_off
                && Backoff::after(open.failures).is_some()
                && !delay.is_over(now, wake);
            if !stands {
                // The replacements are only now asked for, so it is too early to forget the group.
                open.requested_at = stamp(now).0;
            }
            stands
        });
    }
}

/// Since when a Machine has been healthy, with its Node Ready, if it is.
fn healthy_since(target: &Target, health: &Health) -> Option<Timestamp> {
    let ready = target.node.present()?.ready_since().filter(|_| *health == Health::Healthy)?;
    let others =
        [true_since(target.conditions(), HEALTH_CHECK_SUCCEEDED), target.first_saw("Ready")];
    Some(others.into_iter().flatten().fold(ready.max(target.metadata().created_at()), Ord::max))
}
