//! What a Machine waits for.

use super::{
    cluster_parts::{infrastructure, name, target, topology},
    deletion,
    finding::{Finding, Target},
    health_check,
    inquiry::{Inquiry, foreign_finalizers, title},
    limits,
};
use crate::inspect::{objects::named, text::duration};
use drover_api::{
    Cluster, Condition, ConditionStatus, Machine, Polarity, ProviderRef, Reason, conditions::*,
    finalizers,
};
use drover_domain::{
    InCluster, MetaExt,
    conditions::{find, is_false, is_true, true_since},
    in_place, is_control_plane,
};
use std::collections::BTreeMap;

/// The most states of a group's Machines that are explained.
const MOST_STATES: usize = 5;

pub fn explain(inquiry: &Inquiry, machine: &Machine) -> Finding {
    let title = title(machine);
    let conditions = &machine.status.conditions;
    let standstill = inquiry.standstill(machine, &machine.cluster_key(), conditions, "machine");
    if let Some(since) = &machine.metadata.deletion_timestamp {
        let cause = foreign_finalizers(&machine.metadata, finalizers::MACHINE)
            .or(standstill)
            .unwrap_or_else(|| deletion::explain(inquiry, machine));
        let statement = format!("{title} has been deleting for {}.", inquiry.age(since.0));
        return Finding::new(statement).because([cause]);
    }
    let is_available =
        is_true(conditions, AVAILABLE) && !is_false(conditions, HEALTH_CHECK_SUCCEEDED);
    let state = if is_available { "available" } else { "not available" };
    let causes = match standstill {
        Some(standstill) => vec![standstill],
        None if in_place::is_updating(&machine.metadata) => vec![update(inquiry, machine)],
        None if is_available => return Finding::settled(format!("{title} is available.")),
        None if machine.status.node_ref.is_none() => vec![provisioning(inquiry, machine)],
        None => readiness(inquiry, machine),
    };
    Finding::new(format!("{title} is {state}.")).because(causes).because(health(inquiry, machine))
}

/// Explains the oldest Machine in each state that is a wait, and counts the others.
pub fn explain_all(inquiry: &Inquiry, machines: &[&Machine]) -> Vec<Finding> {
    let mut states = BTreeMap::<_, Vec<&Machine>>::new();
    for machine in machines {
        states.entry(state(machine)).or_default().push(machine);
    }
    let mut waits = states.into_values().filter_map(|alike| {
        let oldest = alike
            .iter()
            .min_by_key(|it| (it.metadata.deletion_timestamp.clone(), it.metadata.created_at()))?;
        let mut finding = Some(explain(inquiry, oldest)).filter(|finding| finding.is_wait)?;
        match alike.len() - 1 {
            0 => {}
            1 => finding.statement += " 1 more Machine is in the same state.",
            others => {
                finding.statement += &format!(" {others} more Machines are in the same state.")
            }
        }
        Some((finding, alike.len()))
    });
    let mut findings: Vec<Finding> = waits.by_ref().take(MOST_STATES).map(|it| it.0).collect();
    let others: usize = waits.map(|(_, count)| count).sum();
    findings
        .extend((others > 0).then(|| Finding::new(format!("Machines in other states: {others}."))));
    findings
}

/// What Machines with the same explanation have in common. Deleting ones sort first.
fn state(machine: &Machine) -> (bool, Vec<(&str, ConditionStatus, &str)>) {
    let relevant = |condition: &&Condition| match machine.metadata.is_deleting() {
        true => [DELETING, PAUSED].contains(&condition.type_.as_str()),
        false => condition.type_ != UP_TO_DATE,
    };
    let conditions = machine.status.conditions.iter().filter(relevant);
    let mut state: Vec<_> = conditions.map(|it| (&*it.type_, it.status, &*it.reason)).collect();
    state.sort_unstable();
    (!machine.metadata.is_deleting(), state)
}

fn update(inquiry: &Inquiry, machine: &Machine) -> Finding {
    let statement = match in_place::running_since(machine) {
        Some(since) => format!("It has been updating in place for {}.", inquiry.age(since)),
        None => "Its in-place update has yet to begin.".to_owned(),
    };
    Finding::new(statement)
        .citing(find(&machine.status.conditions, UPDATING))
        .because(limits::update(inquiry, &machine.metadata))
}

/// The first step on the way to a Node that has not finished.
fn provisioning(inquiry: &Inquiry, machine: &Machine) -> Finding {
    let spec = &machine.spec;
    let status = &machine.status;
    let is_provisioned = status.initialization.infrastructure_provisioned == Some(true);
    let cluster = named(&inquiry.objects.clusters, &machine.cluster_key());
    let needs_control_plane = !is_control_plane(&machine.metadata);
    let prerequisite = cluster.and_then(|it| prerequisite(inquiry, it, needs_control_plane));
    if let Some(prerequisite) = prerequisite {
        return prerequisite;
    }
    if let Some(held) = limits::admission(inquiry, &machine.metadata, &status.conditions) {
        return held;
    }
    let has_data = status.initialization.bootstrap_data_secret_created == Some(true)
        || spec.bootstrap.data_secret_name.is_some();
    if let Some(config) = spec.bootstrap.config_ref.as_ref().filter(|_| !has_data) {
        return provider(machine, config, "to write the bootstrap data", BOOTSTRAP_CONFIG_READY);
    }
    if !is_provisioned {
        let server = &spec.infrastructure_ref;
        return provider(machine, server, "to provision the server", INFRASTRUCTURE_READY);
    }
    let id = spec.provider_id.as_deref().unwrap_or_default();
    Finding::new(format!(
        "Its server is provisioned, but no Node with the provider ID {id} has been seen. The \
         server's bootstrap and kubelet logs say why."
    ))
    .citing(find(&status.conditions, NODE_HEALTHY))
}

fn provider(machine: &Machine, reference: &ProviderRef, job: &str, mirror: &str) -> Finding {
    let condition = find(&machine.status.conditions, mirror);
    let exists = condition.is_none_or(|it| {
        !matches!(it.known_reason(), Some(Reason::ObjectDeleted | Reason::ObjectDoesNotExist))
    });
    Finding::new(format!("It waits for {} {} {job}.", reference.kind, reference.name))
        .citing(condition)
        .offering(
            exists.then(|| Target::provided(machine.metadata.namespace(), reference).describe()),
        )
}

/// What keeps a Machine that has a Node from being available.
fn readiness(inquiry: &Inquiry, machine: &Machine) -> Vec<Finding> {
    let spec = &machine.spec;
    let conditions = &machine.status.conditions;
    if let Some(since) = true_since(conditions, READY) {
        let needed = duration(spec.min_ready_seconds.unwrap_or(0).into());
        let statement = format!(
            "It has been ready for {} of the {needed} of minReadySeconds.",
            inquiry.age(since)
        );
        return Vec::from_iter((!is_true(conditions, AVAILABLE)).then(|| Finding::new(statement)));
    }
    let mut causes = Vec::new();
    let references = [
        (spec.bootstrap.config_ref.as_ref(), BOOTSTRAP_CONFIG_READY),
        (Some(&spec.infrastructure_ref), INFRASTRUCTURE_READY),
    ];
    for (reference, mirror) in references {
        let unready = reference.filter(|_| !is_true(conditions, mirror));
        causes.extend(unready.map(|reference| provider(machine, reference, "to be ready", mirror)));
    }
    if !is_true(conditions, NODE_HEALTHY) {
        let node = machine.status.node_ref.as_ref().map_or("", |node| &node.name);
        let state = if is_false(conditions, NODE_HEALTHY) { "not" } else { "not known to be" };
        let finding = Finding::new(format!("Its Node {node} is {state} healthy."));
        causes.push(finding.citing(find(conditions, NODE_HEALTHY)));
    }
    causes.extend(spec.readiness_gates.iter().filter_map(|gate| closed_gate(gate, conditions)));
    causes
}

/// A readiness or availability gate whose condition is not in its good state.
pub fn closed_gate(gate: &drover_api::Gate, conditions: &[Condition]) -> Option<Finding> {
    let good = ConditionStatus::from(gate.polarity != Some(Polarity::Negative));
    let type_ = &gate.condition_type;
    let condition = find(conditions, &gate.condition_type);
    let state = match condition {
        Some(condition) if condition.status == good => return None,
        Some(condition) => format!("is {}", condition.status),
        None => "has not been set by any controller".to_owned(),
    };
    Some(Finding::new(format!("Its gate {type_} must be {good}, and {state}.")).citing(condition))
}

/// A failed health check, and how far the remediation has come.
fn health(inquiry: &Inquiry, machine: &Machine) -> Option<Finding> {
    let conditions = &machine.status.conditions;
    let failing = |type_| find(conditions, type_).filter(|_| is_false(conditions, type_));
    let finding =
        Finding::new("It fails its health check.").citing(failing(HEALTH_CHECK_SUCCEEDED)?);
    if let Some(request) = failing(OWNER_REMEDIATED) {
        let statement = match machine.metadata.controller() {
            Some(owner) => format!("It waits for {} {} to replace it.", owner.kind, owner.name),
            None => "It has no owner that could replace it.".to_owned(),
        };
        return Some(finding.because([Finding::new(statement).citing(request)]));
    }
    if let Some(request) = failing(EXTERNALLY_REMEDIATED) {
        let repair = Finding::new("It waits for an external repair.").citing(request);
        return Some(finding.because([repair]));
    }
    let checks = inquiry.checks.iter().filter(|check| {
        check.cluster_key() == machine.cluster_key()
            && check.status.targets.iter().any(|target| target == machine.metadata.name())
    });
    let holds = checks.filter_map(|check| {
        let hold = health_check::hold(check)?;
        Some(Finding::new(format!("{} holds remediation back.", title(&**check))).citing(hold))
    });
    Some(finding.because(holds).because(limits::remediation(inquiry, &machine.metadata)))
}

/// What a Machine, set or pool needs of its Cluster before it can start.
pub fn prerequisite(inquiry: &Inquiry, cluster: &Cluster, is_worker: bool) -> Option<Finding> {
    let title = title(cluster);
    if cluster.status.initialization.infrastructure_provisioned != Some(true) {
        let finding = Finding::new(format!("It waits for the infrastructure of {title}."));
        return Some(finding.because(topology(cluster)).because(infrastructure(cluster)));
    }
    (is_worker && !is_true(&cluster.status.conditions, CONTROL_PLANE_INITIALIZED)).then(|| {
        Finding::new(format!("It waits for the control plane of {title} to come up."))
            .because([control_plane(inquiry, cluster)])
    })
}

pub fn control_plane(inquiry: &Inquiry, cluster: &Cluster) -> Finding {
    let conditions = &cluster.status.conditions;
    let (machines, _) = inquiry.objects.ungrouped_machines(&cluster.metadata.key());
    let causes = explain_all(inquiry, &machines);
    let plane = cluster.spec.control_plane_ref.as_ref();
    let name = plane.map_or("The control plane".to_owned(), |it| name(cluster, it));
    if is_true(conditions, CONTROL_PLANE_AVAILABLE) {
        let statement = format!("{name} is available.");
        let finding =
            if causes.is_empty() { Finding::settled(statement) } else { Finding::new(statement) };
        return finding.because(causes);
    }
    let describe =
        plane.filter(|_| causes.is_empty()).map(|plane| target(cluster, plane).describe());
    let prerequisite = prerequisite(inquiry, cluster, false).filter(|_| causes.is_empty());
    Finding::new(format!("{name} is not available."))
        .citing(find(conditions, CONTROL_PLANE_AVAILABLE))
        .because(causes)
        .because(prerequisite)
        .offering(describe)
}
