//! Observe, plan, carry out.

use super::{pass::Passes, wakes::intent};
use crate::{deployment, set};
use drover_api::{MachineDeployment, MachineSet};
use drover_runtime::{Change, Key, MetaExt, Reconciler, Wake, Writes, gate::Reservations};
use jiff::Timestamp;
use std::sync::Arc;

pub(super) struct Sets(pub Passes<MachineSet>);

impl Reconciler for Sets {
    type Object = MachineSet;

    async fn reconcile(&self, set: Arc<MachineSet>, writes: &Writes) -> anyhow::Result<Wake> {
        let context = &self.0.context;
        let mut snapshot = context.observe_set(set.clone(), writes).await?;
        let reservations = match &snapshot.surroundings.cluster {
            Some(cluster) if !set.metadata.is_deleting() && !snapshot.is_paused() => {
                context.gate.reserve(&set, cluster, &snapshot.machines, snapshot.demand())
            }
            // Such a set has no demand.
            _ => {
                context.gate.forget::<MachineSet>(&set.metadata.key());
                Reservations::Unlimited
            }
        };
        let plan = |setback| {
            snapshot.setback = setback;
            set::plan(&snapshot, &reservations, Timestamp::now())
        };
        self.0.carry_out(set, plan, writes).await
    }

    fn needs_pass(change: &Change<MachineSet>) -> bool {
        change.affects(|set| intent(&set.metadata))
    }

    fn forget(&self, key: &Key) {
        self.0.context.gate.forget::<MachineSet>(key);
        self.0.forget(key);
    }
}

pub(super) struct Deployments(pub Passes<MachineDeployment>);

impl Reconciler for Deployments {
    type Object = MachineDeployment;

    async fn reconcile(
        &self,
        deployment: Arc<MachineDeployment>,
        writes: &Writes,
    ) -> anyhow::Result<Wake> {
        let context = &self.0.context;
        let mut snapshot = context.observe_deployment(deployment.clone(), writes).await?;
        if snapshot.is_scaling_down() {
            context.catch_up_on_marks(&deployment.metadata, writes).await?;
            snapshot = context.observe_deployment(deployment.clone(), writes).await?;
        }
        let plan = |setback| {
            snapshot.setback = setback;
            deployment::plan(&snapshot, Timestamp::now())
        };
        self.0.carry_out(deployment, plan, writes).await
    }

    fn needs_pass(change: &Change<MachineDeployment>) -> bool {
        change.affects(|deployment| intent(&deployment.metadata))
    }

    fn forget(&self, key: &Key) {
        self.0.forget(key);
    }
}
