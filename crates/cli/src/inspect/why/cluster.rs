//! What a Cluster, or its control plane, waits for.

use drover_api::conditions::*;
use drover_api::{Cluster, ProviderRef, finalizers};
use drover_runtime::MetaExt;
use drover_runtime::conditions::{find, is_true};

use super::finding::{Finding, Target};
use super::group::{self, failing};
use super::inquiry::{Inquiry, class_key, foreign_finalizers, title};
use super::machine;
use crate::inspect::objects::{in_cluster, named};

pub fn explain(inquiry: &Inquiry, cluster: &Cluster) -> Finding {
    let (title, conditions) = (title(cluster), &cluster.status.conditions);
    let is_available = is_true(conditions, AVAILABLE);
    let finding = Finding::new(match &cluster.metadata.deletion_timestamp {
        Some(since) => format!("{title} has been deleting for {}.", inquiry.age(since.0)),
        None if is_available => format!("{title} is available."),
        None => format!("{title} is not available."),
    });
    let standstill = inquiry.standstill(cluster, &cluster.metadata.key(), conditions, "machine");
    let finding = match standstill {
        Some(standstill) => finding.because([standstill]),
        None if cluster.metadata.is_deleting() => finding.because([deletion(inquiry, cluster)]),
        None => finding.because(causes(inquiry, cluster)),
    };
    match finding.causes.is_empty() {
        true if is_available => Finding::settled(finding.statement + " It waits for nothing."),
        true => finding.citing(find(conditions, AVAILABLE)),
        false => finding,
    }
}

/// Until the infrastructure and the control plane are there, all else waits for them alone.
fn causes(inquiry: &Inquiry, cluster: &Cluster) -> Vec<Finding> {
    let conditions = &cluster.status.conditions;
    let mut causes = Vec::from_iter(topology(cluster));
    causes.extend(infrastructure(cluster));
    if cluster.status.initialization.infrastructure_provisioned != Some(true) {
        return causes;
    }
    causes.push(control_plane(inquiry, cluster));
    if !is_true(conditions, CONTROL_PLANE_INITIALIZED) {
        return causes;
    }
    causes.extend(failing(conditions, REMOTE_CONNECTION_PROBE, "Its API server does not answer."));
    let class = class_key(cluster).and_then(|key| named(&inquiry.classes, &key));
    let gates = match class.filter(|_| cluster.spec.availability_gates.is_empty()) {
        Some(class) => &class.spec.availability_gates,
        None => &cluster.spec.availability_gates,
    };
    causes.extend(gates.iter().filter_map(|gate| machine::closed_gate(gate, conditions)));
    causes.extend(workers(inquiry, cluster));
    causes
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
    let causes = machine::explain_all(inquiry, &machines);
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

fn topology(cluster: &Cluster) -> Option<Finding> {
    failing(&cluster.status.conditions, TOPOLOGY_RECONCILED, "Its topology is not fully applied.")
}

fn infrastructure(cluster: &Cluster) -> Option<Finding> {
    let conditions = &cluster.status.conditions;
    let reference = cluster.spec.infrastructure_ref.as_ref()?;
    (!is_true(conditions, INFRASTRUCTURE_READY)).then(|| {
        Finding::new(format!("{} is not ready.", name(cluster, reference)))
            .citing(find(conditions, INFRASTRUCTURE_READY))
            .offering([target(cluster, reference).describe()])
    })
}

fn workers(inquiry: &Inquiry, cluster: &Cluster) -> Vec<Finding> {
    let (objects, key) = (&inquiry.objects, &cluster.metadata.key());
    let deployments = in_cluster(&objects.deployments, key).into_iter();
    (deployments.map(|deployment| group::deployment(inquiry, deployment)))
        .chain(objects.standalone_sets(key).into_iter().map(|set| group::set(inquiry, set)))
        .chain(in_cluster(&objects.pools, key).into_iter().map(|pool| group::pool(inquiry, pool)))
        .chain(machine::explain_all(inquiry, &objects.ungrouped_machines(key).1))
        .collect()
}

fn deletion(inquiry: &Inquiry, cluster: &Cluster) -> Finding {
    if let Some(finding) = foreign_finalizers(&cluster.metadata, finalizers::CLUSTER) {
        return finding;
    }
    let condition = find(&cluster.status.conditions, DELETING);
    let describe = |it: &Option<ProviderRef>| it.as_ref().map(|it| target(cluster, it).describe());
    let finding = match condition.map_or("", |condition| &condition.reason) {
        "WaitingForWorkersDeletion" => {
            Finding::new("Its workers go first.").because(workers(inquiry, cluster))
        }
        "WaitingForControlPlaneDeletion" => {
            let (machines, _) = inquiry.objects.ungrouped_machines(&cluster.metadata.key());
            Finding::new("It waits for its control plane to be deleted.")
                .because(machine::explain_all(inquiry, &machines))
                .offering(describe(&cluster.spec.control_plane_ref))
        }
        "WaitingForInfrastructureDeletion" => {
            Finding::new("It waits for its infrastructure to be deleted.")
                .offering(describe(&cluster.spec.infrastructure_ref))
        }
        _ => Finding::new("Its deletion has not begun.").because(topology(cluster)),
    };
    finding.citing(condition)
}

fn name(cluster: &Cluster, reference: &ProviderRef) -> String {
    format!("{} {}", reference.kind, target(cluster, reference).key)
}

fn target(cluster: &Cluster, reference: &ProviderRef) -> Target {
    Target::provided(cluster.metadata.namespace(), reference)
}
