//! The state of each limit and the place of each waiter, for people to read.

use drover_api::SubjectRef;

use super::tally::{capacity, spacing, stuck_after};
use super::{Book, Reason};
use crate::fleet::{Fleet, Millis};
use crate::order::{Class, Place};

pub struct Survey {
    /// One for each of the fleet's rules.
    pub limits: Vec<LimitUse>,
    /// In the order in which they would be served.
    pub waiting: Vec<Waiting>,
}

#[derive(Default)]
pub struct LimitUse {
    pub in_flight: u32,
    pub reserved: u32,
    pub remediating: u32,
    /// Since when, what, and how many slots. Oldest first.
    pub stuck: Vec<(Millis, SubjectRef, u32)>,
    /// The scopes in which more is in flight than the limit allows.
    pub exceeded: Vec<String>,
    pub typical: Option<Millis>,
    pub is_rebuilding: bool,
}

pub struct Waiting {
    pub subject: SubjectRef,
    pub resource: String,
    pub count: u32,
    pub reason: Reason,
    pub limits: Vec<String>,
    pub since: Millis,
    /// Under each of `limits`, unless it waits for something other than a slot.
    pub positions: Vec<Option<u32>>,
    pub estimate: Option<Millis>,
}

impl Waiting {
    /// Under the tightest limit.
    pub fn position(&self) -> Option<u32> {
        self.positions.iter().copied().max().flatten()
    }

    /// `None` if it does not wait under that limit.
    pub fn position_under(&self, limit: &str) -> Option<Option<u32>> {
        self.limits
            .iter()
            .zip(&self.positions)
            .find(|(name, _)| *name == limit)
            .map(|(_, position)| *position)
    }
}

impl Book {
    /// Describes the last step, which `fleet` must be from. It also notes which waits will
    /// outlast the autoscaler, for the next step to tell.
    pub fn survey(&mut self, fleet: &Fleet, now: Millis) -> Survey {
        self.typical.retain(|name, _| fleet.rules.iter().any(|rule| rule.name() == name));
        for rule in &fleet.rules {
            if let Some(seconds) = rule.limit.status.typical_provisioning_seconds {
                self.typical.entry(rule.name().into()).or_insert(Millis::from(seconds) * 1000);
            }
        }
        let (limits, stuck_slots) = self.limit_uses(fleet, now);

        let tally = &self.tally;
        let mut places: Vec<Vec<Option<(Place, Class)>>> =
            tally.lines.iter().map(|line| vec![None; line.buckets.len()]).collect();
        for (index, forecast) in tally.contest.forecast(&tally.yielded).into_iter().enumerate() {
            // A set's replacements come before the rest of it.
            for (known, place) in places[tally.waiters[index]].iter_mut().zip(forecast) {
                let first = known.map_or(place.first, |(earlier, _)| earlier.first);
                *known = Some((Place { first, ..place }, tally.contest.waiters[index].class));
            }
        }

        let mut waiting = Vec::new();
        for (line, places) in tally.lines.iter().zip(places) {
            let estimates = line.buckets.iter().zip(&places).filter_map(|(&bucket, place)| {
                let ((place, class), name) = ((*place)?, &tally.buckets[bucket]);
                let rule = Some(&fleet.rules[name.rule]).filter(|_| !name.is_remediation)?;
                let slots = tally.contest.buckets[bucket]
                    .ceiling(class)
                    .saturating_sub(stuck_slots[bucket]);
                let by_rate = rule.limit.spec.start_rate.as_ref().map(spacing);
                let by_slots = limits[name.rule].typical.map(|typical| (typical, slots));
                Some(estimate(place.last, by_slots, by_rate))
            });
            let estimate = estimates.flatten().max();
            let Some(demand) = self.demands.get_mut(&line.claim) else { continue };
            let patience =
                fleet.members.get(&line.claim.uid).and_then(|member| member.autoscaler_patience);
            demand.outlasts = patience.filter(|&patience| {
                // The warning stays until it is clearly wrong, so that it does not flicker.
                let threshold =
                    if demand.outlasts == Some(patience) { patience / 2 } else { patience };
                estimate.is_some_and(|estimate| estimate > threshold)
            });
            let Some((reason, limits)) =
                demand.outcome.as_ref().and_then(|outcome| outcome.hold.clone())
            else {
                continue;
            };
            waiting.push(Waiting {
                subject: demand.request.subject.clone(),
                resource: line.claim.resource.clone(),
                count: line.wanted,
                reason,
                limits,
                since: line.since,
                positions: places.iter().map(|place| place.map(|(place, _)| place.first)).collect(),
                estimate,
            });
        }
        waiting.sort_by_cached_key(|waiter| (waiter.position().unwrap_or(u32::MAX), waiter.since));
        Survey { limits, waiting }
    }

    /// Also returns how many slots of each bucket are stuck.
    fn limit_uses(&self, fleet: &Fleet, now: Millis) -> (Vec<LimitUse>, Vec<u32>) {
        let tally = &self.tally;
        let mut limits: Vec<_> = (fleet.rules.iter())
            .map(|rule| LimitUse {
                typical: self.typical.get(rule.name()).copied(),
                is_rebuilding: self.is_rebuilding(Some(rule.resource()), now),
                ..LimitUse::default()
            })
            .collect();
        let (mut used, mut stuck) =
            (vec![0_u32; tally.buckets.len()], vec![0; tally.buckets.len()]);
        for (holding, usage) in tally.contest.holdings.iter().zip(&tally.usages) {
            for &bucket in &holding.buckets {
                let name = &tally.buckets[bucket];
                let limit = &mut limits[name.rule];
                let total =
                    if name.is_remediation { &mut limit.remediating } else { &mut limit.in_flight };
                *total = total.saturating_add(holding.units);
                used[bucket] = used[bucket].saturating_add(holding.units);
                limit.reserved += u32::from(usage.is_reserved);
                if let Some(since) =
                    usage.since.filter(|since| now - since >= stuck_after(&fleet.rules[name.rule]))
                {
                    limit.stuck.push((since, usage.subject.clone(), holding.units));
                    stuck[bucket] = holding.units.saturating_add(stuck[bucket]);
                }
            }
        }
        for (name, used) in tally.buckets.iter().zip(used) {
            if used > capacity(&fleet.rules[name.rule], name.is_remediation) {
                limits[name.rule].exceeded.push(name.scope.clone());
            }
        }
        limits.iter_mut().for_each(|limit| limit.stuck.sort());
        (limits, stuck)
    }
}

/// How long until a bucket has made `grants` more, from how long each of its usable slots stays
/// in use, and from the time between starts. With no usable slot there is no telling.
fn estimate(
    grants: u32,
    by_slots: Option<(Millis, u32)>,
    by_rate: Option<Millis>,
) -> Option<Millis> {
    let grants = Millis::from(grants);
    let by_slots = match by_slots {
        Some((typical, slots)) => Some(grants.saturating_mul(typical).checked_div(slots.into())?),
        None => None,
    };
    by_slots.max(by_rate.map(|spacing| grants * spacing))
}
