//! A Machine's snapshot, and the answers to its planner's questions.

use super::{Machines, Observed, drain::Drain};
use crate::caches::Caches;
use anyhow::{Context, Result};
use drover_api::{
    Cluster, Machine, MachineDeployment, MachineSet, annotations::UPDATE_IN_PROGRESS, labels,
};
use drover_domain::{
    InCluster, MetaExt, destroy::Cause, extensions::Consultation, in_place, is_control_plane,
    provider::ProviderObject,
};
use drover_machine_plan::{
    drain::Remaining,
    machine::{
        Admission, Errand, Findings, NodeView, Question, Snapshot, Survivors, Update, claim,
    },
};
use drover_runtime::{Index, Writes, host, workload::Workload};
use serde_json::json;
use std::sync::Arc;

const LIVE_CONTROL_PLANE_BY_CLUSTER: Index<Machine> = Index::new(|machine| {
    let counts = is_control_plane(&machine.metadata) && !machine.metadata.is_deleting();
    counts.then(|| machine.cluster_key().to_string()).into_iter().collect()
});

pub async fn observe(this: &Machines, machine: Arc<Machine>, writes: &Writes) -> Result<Observed> {
    let Caches { clusters, providers, workloads, .. } = &this.caches;
    let key = machine.metadata.key();
    // A new Cluster may not be in the cache yet, and could be paused.
    let cluster = writes.to(clusters).read(&machine.cluster_key()).await?;
    let follow = async |reference| {
        let target = providers.get(key.namespace(), reference, writes).await;
        claim(&machine, cluster.as_deref(), reference, target)
    };
    let infrastructure = follow(&machine.spec.infrastructure_ref).await;
    let bootstrap = match &machine.spec.bootstrap.config_ref {
        Some(reference) => Some(follow(reference).await),
        None => None,
    };
    let workload = cluster.as_ref().map_or(Workload::Connecting, |cluster| workloads.get(cluster));
    let is_deleting = machine.metadata.is_deleting();
    let survivors = match &cluster {
        Some(cluster) if is_deleting => survivors(&this.caches, cluster, &workload, writes).await,
        _ => Survivors::default(),
    };
    let mut snapshot = Snapshot {
        lineage: lineage(&this.caches, &machine),
        is_owner_going: is_deleting && is_owner_going(&this.caches, &machine),
        node: cached_node(&this.caches, &workload, &machine),
        is_node_cached: true,
        admission: Admission::Undecided,
        unreported_since: this.unreported.get(&key),
        findings: Findings::default(),
        update: Update::default(),
        machine,
        cluster,
        infrastructure,
        bootstrap,
        survivors,
    };
    match snapshot.cluster_to_start_in() {
        Some(cluster) => snapshot.admission = this.gate.admit(&snapshot.machine, cluster).into(),
        None => this.gate.forget::<Machine>(&key),
    }
    match snapshot.cluster.as_ref().filter(|_| snapshot.is_ready_to_update()) {
        Some(cluster) => {
            snapshot.update.admission = this.gate.admit_update(&snapshot.machine, cluster).into()
        }
        None => this.gate.forget_update(&key),
    }
    if this.updates_in_place && in_place::is_marked(&snapshot.machine.metadata) {
        snapshot.update.extensions =
            Consultation::new(this.caches.extensions.handlers(key.namespace()));
    }
    Ok(Observed { snapshot, rules: this.rules.clone(), workload })
}

pub async fn answer(
    this: &Machines,
    question: Question,
    observed: &mut Observed,
    writes: &Writes,
) -> Result<()> {
    let Observed { snapshot, workload, .. } = observed;
    match question {
        Question::Patch(patch) => {
            let machines = writes.to(&this.caches.machines);
            let manager = drover_machine_plan::machine::patch_manager(&snapshot.machine, &patch);
            snapshot.machine = machines.signing_as(manager).amend(&snapshot.machine, patch).await?;
            snapshot.node = cached_node(&this.caches, workload, &snapshot.machine);
            snapshot.is_node_cached = true;
        }
        Question::LiveNode => {
            let live = live_node(&this.caches, workload, snapshot, writes).await;
            snapshot.node =
                live.unwrap_or_else(|cause| NodeView::Unreachable { since: host::now(), cause });
            snapshot.is_node_cached = false;
        }
        Question::Errand(errand) => run(this, errand, snapshot, workload, writes).await?,
        Question::LiveParts => {
            snapshot.update.parts = Some(live_parts(&this.caches, &snapshot.machine).await)
        }
        Question::Call(call) => {
            let reply = this
                .caches
                .extensions
                .ask(&call, &this.queue, snapshot.machine.metadata.key(), writes)
                .await;
            snapshot.update.extensions.record(&call, reply);
        }
        Question::Unmark(parts) => {
            for part in parts {
                let patch = json!({"metadata": {"annotations": {UPDATE_IN_PROGRESS: null}}});
                this.caches.providers.writer(writes, &part)?.patch(&part.object, patch).await?;
            }
            snapshot.update.has_unmarked_parts = true;
        }
    }
    Ok(())
}

async fn live_parts(caches: &Caches, machine: &Machine) -> Result<Vec<ProviderObject>, String> {
    let mut parts = Vec::new();
    for reference in
        [&machine.spec.infrastructure_ref].into_iter().chain(&machine.spec.bootstrap.config_ref)
    {
        let part = caches.providers.get_live(machine.metadata.namespace(), reference).await;
        parts.push(
            part.found()
                .cloned()
                .ok_or_else(|| format!("{} {} cannot be read", reference.kind, reference.name))?,
        );
    }
    Ok(parts)
}

fn cached_node(caches: &Caches, workload: &Workload, machine: &Machine) -> NodeView {
    NodeView::of(workload, |connection| connection.bind(&caches.machines, machine))
}

async fn live_node(
    caches: &Caches,
    workload: &Workload,
    snapshot: &Snapshot,
    writes: &Writes,
) -> Result<NodeView, String> {
    if let Some(connection) = workload.connection() {
        writes.release_worker();
        if let Some(node) = snapshot.node.present()
            && let Some(live) = connection.read_again(node).await?
        {
            return Ok(NodeView::Present(live));
        }
        // A Node cannot be asked for by its provider ID, so an absence takes a list.
        connection.list_again().await?;
    }
    Ok(cached_node(caches, workload, &snapshot.machine))
}

async fn run(
    this: &Machines,
    errand: Errand,
    snapshot: &mut Snapshot,
    workload: &Workload,
    writes: &Writes,
) -> Result<()> {
    let connection = workload.connection().context("an errand was planned without a connection")?;
    let node = snapshot.node.present().context("an errand was planned without a Node")?;
    let drain = Drain {
        connection,
        node,
        machine: &snapshot.machine,
        cluster: snapshot.cluster.as_ref().context("an errand was planned without a Cluster")?,
        rules: &this.drain_rules,
        reads_attachments: this.reads_attachments,
    };
    let [machine, cluster] = snapshot.premises();
    if errand == Errand::Drain {
        this.door.confirm(writes, "drain the Node", &[&machine, &cluster]).await?;
    }
    let failed = |error: anyhow::Error| Remaining::from(format!("{error:#}"));
    writes.release_worker();
    match errand {
        Errand::Drain => {
            snapshot.findings.drain = Some(drain.evict(writes).await.unwrap_or_else(failed));
        }
        Errand::InspectVolumes => {
            snapshot.findings.volumes = Some(drain.attached_volumes().await.unwrap_or_else(failed));
        }
        Errand::DeleteNode => {
            let nodes = writes.to(&connection.nodes);
            let result = this.door.delete(&nodes, node, &Cause::Remnant { machine }).await;
            snapshot.findings.node_deletion = Some(result.map_err(|error| error.to_string()));
        }
    }
    Ok(())
}

fn lineage(
    caches: &Caches,
    machine: &Machine,
) -> Option<(Arc<MachineSet>, Arc<MachineDeployment>)> {
    let set = caches.sets.get(&machine.metadata.controller_key::<MachineSet>()?).ok()??;
    let deployment =
        caches.deployments.get(&set.metadata.controller_key::<MachineDeployment>()?).ok()??;
    Some((set, deployment))
}

fn is_owner_going(caches: &Caches, machine: &Machine) -> bool {
    let set = machine.metadata.controller_key::<MachineSet>().map(|key| caches.sets.get(&key));
    matches!(set, Some(Ok(set)) if set.as_ref().is_none_or(|set| set.metadata.is_deleting()))
}

async fn survivors(
    caches: &Caches,
    cluster: &Cluster,
    workload: &Workload,
    writes: &Writes,
) -> Survivors {
    let key = cluster.metadata.key();
    let control_plane = match &cluster.spec.control_plane_ref {
        Some(reference) => Some(caches.providers.get(key.namespace(), reference, writes).await),
        None => None,
    };
    let live = caches.machines.select_keys(&LIVE_CONTROL_PLANE_BY_CLUSTER, &key.to_string());
    let has_unreadable = caches.machines.unreadable().iter().any(|other| {
        is_control_plane(&other.metadata)
            && other.metadata.label(labels::CLUSTER_NAME) == Some(key.name())
    });
    Survivors {
        control_plane,
        has_control_plane_machines: !live.is_empty() || has_unreadable,
        is_workload_down: matches!(workload, Workload::Down { .. }),
    }
}
