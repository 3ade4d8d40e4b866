//! The deletion steps that take place in the workload cluster, each with its timeout.

use super::Progress;
use crate::{
    drain::Remaining,
    machine::{
        plan::{Errand, Plan},
        snapshot::{NodeView, Snapshot},
    },
};
use drover_api::{Reason, annotations, conditions::NODE_DELETION_SUCCEEDED};
use drover_domain::{
    MetaExt, Wake,
    conditions::{Conditions, Verdict, find, stamp},
};
use drover_go_compat::duration;
use jiff::Timestamp;

const DEFAULT_NODE_DELETION_TIMEOUT_SECONDS: i32 = 10;
const LONGEST_POLL_SECONDS: i64 = 10;

/// Whether there is, or may be, a Node to look after.
pub fn apply(snapshot: &Snapshot) -> bool {
    let machine = &snapshot.machine;
    let may_have_node = match snapshot.node {
        NodeView::Present(_) | NodeView::Unreadable(_) => true,
        // None of them was ever bound, and none will be, so none may be touched.
        NodeView::Ambiguous(_) => false,
        NodeView::Absent | NodeView::Taken(_) => false,
        // A move or a restore leaves the status, and with it `nodeRef`, behind.
        NodeView::Uninspected | NodeView::Unreachable { .. } => machine.spec.provider_id.is_some(),
    };
    snapshot.cluster_lives_on() && (may_have_node || machine.status.node_ref.is_some())
}

/// Draining and waiting for volumes are pointless once the Node or its server is going. But a Node
/// that is Ready runs Pods, whatever has become of the provider's object.
fn is_skipped(snapshot: &Snapshot, opt_out: &str) -> bool {
    let server = &snapshot.infrastructure;
    let is_server_going = match snapshot.node.present() {
        Some(node) => {
            node.ready_since().is_none() && (server.is_deleting() || server.target.is_missing())
        }
        None => server.is_deleting(),
    };
    !apply(snapshot)
        || snapshot.machine.metadata.annotation(opt_out).is_some()
        || snapshot.node.is_absent()
        || is_server_going
}

/// A Node that registered after the drain of the Machine's own began may be that of the host's
/// next Machine, whose provider has yet to report the ID. Those two times come from different
/// clocks, so the annotation counts first: a Machine sets it only before its deletion.
fn may_be_successors(snapshot: &Snapshot) -> bool {
    let (machine, Some(node)) = (&snapshot.machine, snapshot.node.present()) else { return false };
    let is_known = node.metadata.annotation(annotations::MACHINE) == Some(machine.metadata.name());
    let drained = machine.status.deletion.node_drain_start_time.as_ref();
    // If Drover's clock is behind, the drain seems to begin before the deletion.
    let latest = drained.and(drained.max(machine.metadata.deletion_timestamp.as_ref()));
    !is_known && latest.is_some_and(|at| at.0 < node.metadata.created_at())
}

pub fn drain(snapshot: &Snapshot, plan: &mut Plan, now: Timestamp) -> Result<Progress, Errand> {
    if is_skipped(snapshot, annotations::EXCLUDE_NODE_DRAINING) {
        return Ok(Progress::Skipped);
    }
    let started = plan.status.deletion.node_drain_start_time.get_or_insert_with(|| stamp(now)).0;
    if has_timed_out(
        snapshot.machine.spec.deletion.node_drain_timeout_seconds,
        started,
        &mut plan.wake,
        now,
    ) {
        return Ok(give_up(
            plan,
            "DrainTimedOut",
            "The drain was cut short by nodeDrainTimeoutSeconds",
        ));
    }
    if is_unreachable_too_long(snapshot, started, plan, now) {
        return Ok(give_up(
            plan,
            "DrainTimedOut",
            "The drain was cut short because the Node is unreachable",
        ));
    }
    let remaining = finding(snapshot, &snapshot.findings.drain, Errand::Drain)?;
    Ok(poll("Draining the Node", remaining, started, plan, now))
}

/// The opt-in limit for a Node that will never let its Pods finish.
fn is_unreachable_too_long(
    snapshot: &Snapshot,
    started: Timestamp,
    plan: &mut Plan,
    now: Timestamp,
) -> bool {
    let key = annotations::UNREACHABLE_DRAIN_TIMEOUT;
    let text = snapshot
        .machine
        .metadata
        .annotation(key)
        .or_else(|| snapshot.cluster.as_ref()?.metadata.annotation(key));
    let limit = match text.map(duration::parse_positive) {
        None => return false,
        Some(Ok(limit)) => i64::try_from(limit.as_secs()).unwrap_or(i64::MAX),
        Some(Err(cause)) => {
            plan.warnings
                .push(("InvalidField", format!("The annotation {key} is ignored: {cause}")));
            return false;
        }
    };
    let Some(node) = snapshot.node.present().filter(|node| node.is_unreachable()) else {
        return false;
    };
    let lost = node.condition("Ready").and_then(|ready| ready.last_transition_time.as_ref());
    plan.wake.has_elapsed(lost.map_or(started, |lost| lost.0.max(started)), limit, now)
}

pub fn detach_volumes(
    snapshot: &Snapshot,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<Progress, Errand> {
    // Only a running kubelet unmounts volumes.
    let is_unreachable = snapshot.node.present().is_some_and(|node| node.is_unreachable());
    if is_unreachable || is_skipped(snapshot, annotations::EXCLUDE_WAIT_FOR_NODE_VOLUME_DETACH) {
        return Ok(Progress::Skipped);
    }
    let started = plan
        .status
        .deletion
        .wait_for_node_volume_detach_start_time
        .get_or_insert_with(|| stamp(now))
        .0;
    let timeout = snapshot.machine.spec.deletion.node_volume_detach_timeout_seconds;
    if has_timed_out(timeout, started, &mut plan.wake, now) {
        let message = "The wait for volumes was cut short by nodeVolumeDetachTimeoutSeconds";
        return Ok(give_up(plan, "VolumeDetachTimedOut", message));
    }
    let remaining = finding(snapshot, &snapshot.findings.volumes, Errand::InspectVolumes)?;
    Ok(poll("Waiting for volumes to detach", remaining, started, plan, now))
}

pub fn delete_node(
    snapshot: &Snapshot,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<Progress, Errand> {
    if !apply(snapshot) || snapshot.node.is_absent() || may_be_successors(snapshot) {
        return Ok(Progress::Skipped);
    }
    let attempt = match obstacle(snapshot) {
        Some(obstacle) => Err(obstacle),
        None => snapshot.findings.node_deletion.clone().ok_or(Errand::DeleteNode)?,
    };
    let Err(cause) = attempt else { return Ok(Progress::Done) };
    let machine = &snapshot.machine;
    let mut conditions =
        Conditions::new(&mut plan.status.conditions, machine.metadata.generation, now);
    conditions.set(NODE_DELETION_SUCCEEDED, Verdict::no(Reason::DeletionFailed).because(&cause));
    // The timeout runs from the first failed attempt.
    let first = find(conditions.list(), NODE_DELETION_SUCCEEDED)
        .map_or(stamp(now), |it| it.last_transition_time.clone());
    let started = plan.status.deletion.node_deletion_start_time.get_or_insert(first).0;
    let timeout = machine
        .spec
        .deletion
        .node_deletion_timeout_seconds
        .or(Some(DEFAULT_NODE_DELETION_TIMEOUT_SECONDS));
    if has_timed_out(timeout, started, &mut plan.wake, now) {
        return Ok(give_up(
            plan,
            "NodeLeftBehind",
            &format!("The Node could not be deleted in time: {cause}"),
        ));
    }
    Ok(poll("Deleting the Node", Remaining::from(cause), started, plan, now))
}

/// Unset and 0 both mean no limit.
fn has_timed_out(
    timeout: Option<i32>,
    started: Timestamp,
    wake: &mut Wake,
    now: Timestamp,
) -> bool {
    timeout.is_some_and(|seconds| seconds > 0 && wake.has_elapsed(started, seconds, now))
}

fn give_up(plan: &mut Plan, reason: &'static str, message: &str) -> Progress {
    plan.warnings.push((reason, message.to_owned()));
    Progress::Skipped
}

/// Why no errand can be run.
fn obstacle(snapshot: &Snapshot) -> Option<String> {
    match &snapshot.node {
        NodeView::Present(_) | NodeView::Absent | NodeView::Taken(_) => None,
        NodeView::Uninspected => Some("the workload cluster is not connected".into()),
        NodeView::Unreachable { cause, .. } => {
            Some(format!("the workload cluster is unreachable: {cause}"))
        }
        NodeView::Ambiguous(cause) => Some(format!("{cause}; delete those that are stale")),
        NodeView::Unreadable(cause) => Some(cause.clone()),
    }
}

fn finding(
    snapshot: &Snapshot,
    found: &Option<Remaining>,
    errand: Errand,
) -> Result<Remaining, Errand> {
    obstacle(snapshot).map(Remaining::from).or_else(|| found.clone()).ok_or(errand)
}

/// Pods and volumes are not watched. Most go at once, so the polling starts fast and slows down.
fn poll(
    what: &str,
    remaining: Remaining,
    started: Timestamp,
    plan: &mut Plan,
    now: Timestamp,
) -> Progress {
    if remaining.is_empty() {
        return Progress::Done;
    }
    let delay = (now.duration_since(started).as_secs() / 5).clamp(1, LONGEST_POLL_SECONDS);
    plan.wake.include(Wake::after(now, delay));
    Progress::Waiting(format!("{what} since {started}:\n{remaining}"))
}
