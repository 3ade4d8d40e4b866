//! What a check must remember across restarts, since the Machines that would show it are gone.
//!
//! It is kept in an annotation of the check, and written before the remediation that it is about.
//! Nothing links a Machine to the one that it replaces, so any newer one in the group counts. Newer
//! is judged by creation times alone, which all come from the API server's clock.

use super::{
    judge::{Health, after},
    target::{Group, Groups, Target},
};
use drover_api::annotations::REMEDIATION_RECORD;
use drover_runtime::{MetaExt, Wake, conditions::stamp};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::Duration};

const VERSION: u32 = 1;
/// Nodes come back one by one. The last must not be replaced for being a few seconds behind.
const RECOVERY_SECONDS: i32 = 60;
/// After this a group with nothing amiss is taken to have been scaled down instead of refilled.
const FORGET_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    version: u32,
    /// By group.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) open: BTreeMap<String, Replacement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) shared_fault: Option<SharedFault>,
}

/// A group in which remediation was asked for, and no replacement has been healthy since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Replacement {
    /// The UID of the Machine that was asked for last, and when.
    pub machine: String,
    requested_at: Timestamp,
    template: String,
    /// Machines created after this are replacements.
    pub originals_until: Timestamp,
    /// Machines created after this are replacements whose failure has not been counted.
    counted_until: Timestamp,
    /// How many generations of replacements have failed.
    failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum SharedFault {
    Ongoing,
    RecedingSince(Timestamp),
}

impl Default for Record {
    fn default() -> Self {
        Self { version: VERSION, open: BTreeMap::new(), shared_fault: None }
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

    /// How many generations of replacements have failed in a row, if `target` has failed too.
    pub(super) fn failures(&self, group: &Group, target: &Target) -> u32 {
        self.open.get(&group.name).map_or(0, |open| {
            open.failures.saturating_add((target.metadata.created_at() > open.counted_until).into())
        })
    }

    /// Notes that the remediation of `requested`, which are among `all`, is about to be asked for.
    pub fn note(&mut self, requested: &[&Target], all: &[Target], groups: &Groups, now: Timestamp) {
        if requested.is_empty() {
            return;
        }
        let before = self.open.clone();
        let newest = all.iter().map(|it| it.metadata.created_at()).fold(Timestamp::MIN, Ord::max);
        for target in requested {
            let group = groups.of(target);
            let failures = self.failures(group, target);
            let open = self.open.entry(group.name.clone()).or_insert_with(|| Replacement {
                machine: String::new(),
                requested_at: now,
                template: group.template.clone(),
                originals_until: newest,
                counted_until: newest,
                failures,
            });
            if failures > open.failures {
                (open.failures, open.counted_until) = (failures, newest);
            }
            open.machine = target.metadata.uid().to_owned();
        }
        // A request that is only being retried changes nothing, and so costs no write.
        for (_, open) in self.open.iter_mut().filter(|(name, open)| before.get(*name) != Some(open))
        {
            open.requested_at = stamp(now).0;
        }
    }

    /// Follows how many of the check's `nodes` are `unknown`.
    pub(super) fn follow_fault(
        &mut self,
        unknown: usize,
        nodes: usize,
        wake: &mut Wake,
        now: Timestamp,
    ) {
        let receding_since = match self.shared_fault {
            _ if unknown >= 3 && unknown * 2 > nodes => {
                self.shared_fault = Some(SharedFault::Ongoing);
                return;
            }
            None => return,
            Some(SharedFault::Ongoing) => stamp(now).0,
            Some(SharedFault::RecedingSince(since)) => since,
        };
        let is_over = unknown == 0 || wake.has_elapsed(receding_since, RECOVERY_SECONDS, now);
        self.shared_fault = (!is_over).then_some(SharedFault::RecedingSince(receding_since));
    }

    /// Closes what has ended well, and forgives the failures of a template that has been changed.
    pub(super) fn follow_replacements(
        &mut self,
        judged: &[(&Target, Health)],
        groups: &Groups,
        wake: &mut Wake,
        now: Timestamp,
    ) {
        let is_calm = self.shared_fault.is_none();
        self.open.retain(|name, open| {
            let members: Vec<_> =
                judged.iter().filter(|(it, _)| groups.of(it).name == *name).collect();
            if members.iter().any(|(target, health)| open.is_ended_by(target, health)) {
                return false;
            }
            let template = members.first().map(|(target, _)| &groups.of(target).template);
            if let Some(template) = template.filter(|it| !it.is_empty() && **it != open.template) {
                let created = members.iter().map(|(target, _)| target.metadata.created_at());
                open.counted_until = created.fold(open.counted_until, Ord::max);
                (open.template, open.failures) = (template.clone(), 0);
            }
            let is_idle = is_calm && members.iter().all(|(_, health)| *health == Health::Healthy);
            !(is_idle && wake.has_elapsed(after(open.requested_at, FORGET_AFTER), 0, now))
        });
    }
}

impl Replacement {
    fn is_ended_by(&self, target: &Target, health: &Health) -> bool {
        let is_ready = target.node.present().is_some_and(|node| node.ready_since().is_some());
        let is_replacement = target.metadata.created_at() > self.originals_until;
        let has_recovered = self.failures == 0 && target.metadata.uid() == self.machine;
        *health == Health::Healthy && is_ready && (is_replacement || has_recovered)
    }
}
