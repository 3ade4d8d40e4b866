//! The Machine controller: observes, and applies what the plan says.

pub mod deletion;
mod metrics;
mod node_conditions;
mod node_sync;
pub mod plan;
pub mod reports;
pub mod snapshot;
mod status;
#[cfg(test)]
mod tests;
mod triggers;
mod up_to_date;

pub use node_sync::SyncRules;

use crate::{
    caches::Caches,
    claim,
    drain::{Drain, Remaining},
};
use anyhow::Context;
use deletion::{Errand, Removal};
use drover_api::{
    Cluster, Machine, MachineDeployment, MachineDrainRule, MachineSet, finalizers, labels,
};
use drover_runtime::{
    Cache, InCluster, Index, Key, MetaExt, Pace, Queue, Reconciler, Service, Wake, Writes,
    events::Events,
    gate::{self, Gate},
    is_control_plane,
    provider::Referenced,
    service::Feature,
    workload::Workload,
};
use jiff::Timestamp;
use plan::{Plan, Settlement};
use reports::Reports;
use snapshot::{Admission, Findings, NodeView, Snapshot};
use std::{sync::Arc, time::Duration};

const LIVE_CONTROL_PLANE_BY_CLUSTER: Index<Machine> = Index::new("live-control-plane", |machine| {
    let counts = is_control_plane(&machine.metadata) && !machine.metadata.is_deleting();
    counts.then(|| machine.cluster_key().to_string()).into_iter().collect()
});

pub fn start(service: &Service, caches: &Caches, gate: Gate, rules: SyncRules, concurrency: usize) {
    // Not paced: every wait between a Machine's steps keeps a slot of its limit idle.
    let queue = Queue::new("machine", Pace { concurrency, min_interval: Duration::ZERO });
    triggers::subscribe(&queue, caches);
    metrics::register(service.metrics(), &caches.machines);
    gate.wake::<Machine>(&queue);
    let events = service.events().clone();
    let reconciler = MachineReconciler {
        caches: caches.clone(),
        drain_rules: service.watch(),
        gate,
        rules,
        reads_attachments: service
            .has(Feature::MachineWaitForVolumeDetachConsiderVolumeAttachments),
        events,
        reports: Reports::default(),
    };
    service.control(&queue, &caches.machines, reconciler);
}

struct MachineReconciler {
    caches: Caches,
    drain_rules: Cache<MachineDrainRule>,
    gate: Gate,
    rules: SyncRules,
    reads_attachments: bool,
    events: Events,
    reports: Reports,
}

impl Reconciler for MachineReconciler {
    type Object = Machine;

    async fn reconcile(&self, machine: Arc<Machine>, writes: &Writes) -> anyhow::Result<Wake> {
        let (mut snapshot, workload) = self.observe(machine, writes).await?;
        let mut is_patched = false;
        loop {
            match plan::plan(&snapshot, &self.rules, Timestamp::now()) {
                Plan::Patch(patch) => {
                    anyhow::ensure!(!is_patched, "a webhook undid the patch {patch}");
                    is_patched = true;
                    let machines = writes.to(&self.caches.machines);
                    snapshot.machine =
                        machines.patch_unchanged(&snapshot.machine, patch).await?.into();
                    snapshot.node = NodeView::find(&workload, &snapshot.machine);
                }
                Plan::Errand(errand) => self.run(errand, &mut snapshot, &workload, writes).await?,
                Plan::Settle(settlement) => {
                    return self.settle(*settlement, &snapshot, &workload, writes).await;
                }
            }
        }
    }

    fn forget(&self, key: &Key) {
        self.gate.forget::<Machine>(key);
        self.reports.forget(key);
    }
}

impl MachineReconciler {
    async fn observe(
        &self,
        machine: Arc<Machine>,
        writes: &Writes,
    ) -> anyhow::Result<(Snapshot, Workload)> {
        let Caches { clusters, providers, workloads, .. } = &self.caches;
        // A new Cluster may not be in the cache yet, and could be paused.
        let cluster = writes.to(clusters).read(&machine.cluster_key()).await?;
        let claim = async |reference| {
            let target = providers.get(machine.metadata.namespace(), reference, writes).await;
            snapshot::claim(&machine, cluster.as_deref(), reference, target)
        };
        let infrastructure = claim(&machine.spec.infrastructure_ref).await;
        let bootstrap = match &machine.spec.bootstrap.config_ref {
            Some(reference) => Some(claim(reference).await),
            None => None,
        };
        let cluster_lives_on = match &cluster {
            Some(cluster) if machine.metadata.is_deleting() => self.lives_on(cluster, writes).await,
            _ => false,
        };
        let workload =
            cluster.as_ref().map_or(Workload::Connecting, |cluster| workloads.get(cluster));
        let mut snapshot = Snapshot {
            lineage: self.lineage(&machine),
            node: NodeView::find(&workload, &machine),
            admission: Admission::Undecided,
            findings: Findings::default(),
            machine,
            cluster,
            infrastructure,
            bootstrap,
            cluster_lives_on,
        };
        snapshot.admission = self.admission(&snapshot);
        Ok((snapshot, workload))
    }

    fn admission(&self, snapshot: &Snapshot) -> Admission {
        let Some(cluster) = snapshot.cluster_to_start_in() else {
            self.gate.forget::<Machine>(&snapshot.machine.metadata.key());
            return Admission::Undecided;
        };
        match self.gate.admit(&snapshot.machine, cluster) {
            gate::Admission::Unlimited => Admission::Unlimited,
            gate::Admission::Admitted => Admission::Granted,
            gate::Admission::Held(hold) if hold.pending => Admission::Undecided,
            gate::Admission::Held(hold) => Admission::Held(hold.verdict()),
        }
    }

    fn lineage(&self, machine: &Machine) -> Option<(Arc<MachineSet>, Arc<MachineDeployment>)> {
        let set =
            self.caches.sets.get(&machine.metadata.controller_key::<MachineSet>()?).ok()??;
        let deployment = self
            .caches
            .deployments
            .get(&set.metadata.controller_key::<MachineDeployment>()?)
            .ok()??;
        Some((set, deployment))
    }

    /// In doubt it does, since the answer decides whether the Node is drained.
    async fn lives_on(&self, cluster: &Cluster, writes: &Writes) -> bool {
        if cluster.metadata.is_deleting() {
            return false;
        }
        if let Some(reference) = &cluster.spec.control_plane_ref {
            match self.caches.providers.get(cluster.metadata.namespace(), reference, writes).await {
                Referenced::Found(plane) if plane.metadata().is_deleting() => return false,
                Referenced::Found(plane) if plane.flag("/status/externalManagedControlPlane") => {
                    return true;
                }
                Referenced::Unavailable(_) => return true,
                _ => {}
            }
        }
        let machines = &self.caches.machines;
        !machines
            .select_keys(&LIVE_CONTROL_PLANE_BY_CLUSTER, &cluster.metadata.key().to_string())
            .is_empty()
            || machines.unreadable().iter().any(|other| {
                is_control_plane(&other.metadata)
                    && other.metadata.label(labels::CLUSTER_NAME) == Some(cluster.metadata.name())
            })
    }

    async fn run(
        &self,
        errand: Errand,
        snapshot: &mut Snapshot,
        workload: &Workload,
        writes: &Writes,
    ) -> anyhow::Result<()> {
        let ((connection, node), cluster) =
            (workload.connection().zip(snapshot.node.present()).zip(snapshot.cluster.as_ref()))
                .context("an errand was planned without a Node")?;
        let drain = Drain {
            connection,
            node,
            machine: &snapshot.machine,
            cluster,
            rules: &self.drain_rules,
            reads_attachments: self.reads_attachments,
        };
        let failed = |error: anyhow::Error| Remaining::from(format!("{error:#}"));
        writes.release_worker();
        match errand {
            Errand::Drain => {
                snapshot.findings.drain = Some(drain.evict(writes).await.unwrap_or_else(failed))
            }
            Errand::InspectVolumes => {
                snapshot.findings.volumes =
                    Some(drain.attached_volumes().await.unwrap_or_else(failed))
            }
            Errand::DeleteNode => {
                tracing::info!(node = node.metadata.name(), "deleting the Node");
                let result = writes.to(&connection.nodes).delete(node).await;
                snapshot.findings.node_deletion = Some(result.map_err(|error| error.to_string()));
            }
        }
        Ok(())
    }

    async fn settle(
        &self,
        settlement: Settlement,
        snapshot: &Snapshot,
        workload: &Workload,
        writes: &Writes,
    ) -> anyhow::Result<Wake> {
        let Settlement { adoptions, node_patch, status, removal, warnings, mut wake } = settlement;
        let (machine, providers) = (&*snapshot.machine, &self.caches.providers);
        claim::adopt(providers, writes, adoptions).await?;

        // The status is written even if the Node cannot be.
        let mut node_result = Ok(());
        if let Some(((patch, node), connection)) =
            node_patch.zip(snapshot.node.present()).zip(workload.connection())
        {
            writes.release_worker();
            node_result = writes.to(&connection.nodes).patch_unchanged(node, patch).await.map(drop);
        }
        let machines = writes.to(&self.caches.machines);
        let cluster = snapshot.cluster.as_deref();
        let is_due = self.reports.is_due(machine, &status, cluster, &mut wake, Timestamp::now());
        if (is_due || removal.is_some())
            && machines.status(machine, &machine.status, &status).await?.is_some()
            && status.phase != machine.status.phase
        {
            tracing::info!(
                phase = status.phase.map(|phase| phase.as_str()),
                "Machine changed phase"
            );
        }
        for (reason, message) in warnings {
            self.events.warning(machine, reason, &message);
        }
        match removal {
            Some(Removal::Provided(object)) => claim::delete(providers, writes, &object).await?,
            Some(Removal::Finalizer) => {
                machines.remove_finalizer(machine, finalizers::MACHINE).await?
            }
            None => {}
        }
        node_result?;
        Ok(wake)
    }
}
