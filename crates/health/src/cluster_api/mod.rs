//! Cluster API's MachineHealthChecks. They never delete: they set conditions, and the owner acts.

pub mod status;
#[cfg(test)]
mod tests;
pub mod translate;

use crate::{
    controller::{self, Dialect, Remedy, Situation, Summary, Triggers, View, trim_node},
    decision::{Failure, Group, Policy, Target},
};
use drover_api::{
    Cluster, Machine, MachineDeployment, MachineHealthCheck, MachinePool, MachineSet, MachineSpec,
    TemplateRef, conditions::*,
};
use drover_runtime::{
    Cache, InCluster, Key, MetaExt, Result, Service, Writes,
    cache::drop_managed_fields,
    conditions::{Verdict, is_false, is_true, true_since},
    events::Events,
    gate::{Admission, Gate, GateArgs, Hold},
    is_control_plane, owner_reference, pause,
    provider::{Providers, adoption},
    workload::{Workload, Workloads},
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Value, json};
use std::sync::Arc;

struct ClusterApi {
    checks: Cache<MachineHealthCheck>,
    machines: Cache<Machine>,
    clusters: Cache<Cluster>,
    deployments: Cache<MachineDeployment>,
    sets: Cache<MachineSet>,
    pools: Cache<MachinePool>,
    workloads: Workloads,
    gate: Gate,
    events: Events,
}

pub fn start(service: &Service, gate: &GateArgs, concurrency: usize) {
    let clusters = service.watch();
    let dialect = ClusterApi {
        checks: service.watch(),
        machines: service.watch_trimmed(|it: &mut Machine| {
            (it.metadata.managed_fields, it.status.node_info, it.status.addresses) =
                Default::default();
        }),
        deployments: service.watch_trimmed(|it: &mut MachineDeployment| {
            (it.metadata.managed_fields, it.status) = Default::default();
        }),
        sets: service.watch_trimmed(|it: &mut MachineSet| {
            (it.metadata.managed_fields, it.status) = Default::default();
        }),
        pools: service.watch_trimmed(|it: &mut MachinePool| {
            (it.metadata.managed_fields, it.status, it.spec.provider_id_list) = Default::default();
        }),
        workloads: Workloads::start(service, &clusters, trim_node),
        clusters,
        gate: Gate::start(service, gate),
        events: service.events().clone(),
    };
    dialect.machines.gather();
    let providers = Providers::start(service, drop_managed_fields);
    wire(&controller::start(service, dialect, providers, concurrency));
}

fn wire(triggers: &Triggers<ClusterApi>) {
    let api = triggers.dialect();
    let this = triggers.clone();
    api.clusters.subscribe(move |change| {
        let milestones = [INFRASTRUCTURE_READY, CONTROL_PLANE_INITIALIZED, REMOTE_CONNECTION_PROBE];
        if change.affects(|it| {
            let times = milestones.map(|type_| true_since(&it.status.conditions, type_));
            (&it.metadata.uid, it.spec.paused, &it.status.initialization, times)
        }) {
            this.wake_scope(change.key);
        }
    });
    let this = triggers.clone();
    api.workloads.on_state(move |cluster| this.wake_scope(cluster));
    let this = triggers.clone();
    api.workloads.on_node(move |cluster, change| {
        let machines =
            change.sides().flat_map(|it| this.dialect().machines.keys_for_node(cluster, it));
        let mut machines: Vec<Key> = machines.collect();
        machines.dedup();
        machines.iter().for_each(|machine| this.reconsider(machine));
    });
    let this = triggers.clone();
    api.gate.subscribe::<Machine>(move |machine| this.reconsider(&machine));
    wake_on_template(triggers, &api.deployments, |it| &it.spec.template.spec);
    wake_on_template(triggers, &api.sets, |it| &it.spec.template.spec);
    wake_on_template(triggers, &api.pools, |it| &it.spec.template.spec);
}

fn wake_on_template<T: InCluster>(
    triggers: &Triggers<ClusterApi>,
    groups: &Cache<T>,
    spec: fn(&T) -> &MachineSpec,
) {
    let this = triggers.clone();
    groups.subscribe(move |change| {
        if let Some((old, new)) = change.old.zip(change.new)
            && template(spec(old)) != template(spec(new))
        {
            this.wake_scope(&new.cluster_key());
        }
    });
}

/// The part of a template that decides what a new Machine is.
fn template(spec: &MachineSpec) -> Value {
    let mut part = MachineSpec::default();
    part.copy_rollout_from(spec);
    json!(part)
}

impl ClusterApi {
    fn cluster(&self, check: &MachineHealthCheck) -> Result<Option<Arc<Cluster>>> {
        self.clusters.get(&check.cluster_key())
    }

    /// The outermost group, so that a deployment's old sets are judged by its current template.
    fn known_group(&self, machine: &Machine) -> Option<Group> {
        let of = |kind, key: &Key, spec: &MachineSpec| {
            Some(Group::new(kind, key.name(), Some(&template(spec))))
        };
        if let Some(key) = machine.metadata.controller_key::<MachinePool>() {
            return of("MachinePool", &key, &self.pools.get(&key).ok()??.spec.template.spec);
        }
        let set = self.sets.get(&machine.metadata.controller_key::<MachineSet>()?).ok()??;
        match set.metadata.controller_key::<MachineDeployment>() {
            Some(key) => {
                of("MachineDeployment", &key, &self.deployments.get(&key).ok()??.spec.template.spec)
            }
            None => of("MachineSet", &set.metadata.key(), &set.spec.template.spec),
        }
    }
}

impl Dialect for ClusterApi {
    type Check = MachineHealthCheck;
    type Machine = Machine;
    type Context = Arc<Cluster>;

    fn checks(&self) -> &Cache<MachineHealthCheck> {
        &self.checks
    }

    fn machines(&self) -> &Cache<Machine> {
        &self.machines
    }

    fn policy(check: &MachineHealthCheck) -> Result<Policy, String> {
        translate::policy(check)
    }

    fn remediation_template(check: &MachineHealthCheck) -> Option<TemplateRef> {
        check.spec.remediation.template_ref.clone()
    }

    fn scope(check: &MachineHealthCheck) -> Key {
        check.cluster_key()
    }

    fn scope_of_machine(machine: &Machine) -> Key {
        machine.cluster_key()
    }

    fn situation(&self, check: &MachineHealthCheck) -> Situation<Arc<Cluster>> {
        let blind =
            |reason, message: String| Situation::Blind(Verdict::yes(reason).because(message));
        let cluster = self.cluster(check);
        let known = cluster.as_ref().ok().and_then(Option::as_deref);
        if pause::verdict(known, &check.metadata).is_true() {
            return Situation::Paused;
        }
        let cluster = match cluster {
            Ok(Some(cluster)) => cluster,
            Ok(None) => {
                let message = format!("Cluster {} does not exist", check.spec.cluster_name);
                return blind("ClusterNotFound", message);
            }
            Err(error) => return blind("ClusterNotFound", error.to_string()),
        };
        let workload = match self.workloads.get(&cluster) {
            Workload::Up(connection) => Some(connection),
            // The first control-plane Machine must be able to time out with no API server there.
            _ if !is_true(&cluster.status.conditions, CONTROL_PLANE_INITIALIZED) => None,
            Workload::Connecting => return Situation::Unsettled,
            Workload::Down { .. } => {
                let message = "No Machine is judged while the workload cluster is unreachable";
                return blind("ClusterUnreachable", message.into());
            }
        };
        Situation::Clear(View { context: cluster, workload })
    }

    fn target<'a>(
        _: &MachineHealthCheck,
        view: &View<Arc<Cluster>>,
        machine: &'a Machine,
    ) -> Option<Target<'a>> {
        let nodes = view.workload.as_ref().map(|workload| &workload.nodes);
        translate::target(&view.context, machine, translate::node(nodes, machine))
    }

    async fn group(&self, machine: &Machine, owner: &OwnerReference) -> Group {
        let group = self.known_group(machine);
        let group = group.unwrap_or_else(|| Group::new(&owner.kind, &owner.name, None));
        Group { backs_off: !is_control_plane(&machine.metadata), ..group }
    }

    fn ask_turn(&self, cluster: &Arc<Cluster>, machine: &Machine) -> Option<Hold> {
        match self.gate.admit_remediation(machine, cluster) {
            Admission::Held(hold) => Some(hold),
            Admission::Admitted | Admission::Unlimited => None,
        }
    }

    fn give_up_turn(&self, machine: &Key) {
        self.gate.forget_remediation(machine);
    }

    async fn apply(
        &self,
        check: &MachineHealthCheck,
        machine: &Machine,
        finding: Option<&Failure>,
        remedy: &Remedy,
        writes: &Writes,
    ) -> Result<()> {
        let status = status::of_machine(machine, finding, remedy, Timestamp::now());
        writes.to(&self.machines).status(machine, &machine.status, &status).await?;
        let is_news = !is_false(&machine.status.conditions, HEALTH_CHECK_SUCCEEDED);
        if let Some(failure) = finding.filter(|_| is_news) {
            let message = format!(
                "It fails MachineHealthCheck {}: {}",
                check.metadata.name(),
                failure.message
            );
            self.events.warning(machine, "MachineMarkedUnhealthy", &message);
        }
        Ok(())
    }

    async fn report(
        &self,
        check: &MachineHealthCheck,
        summary: &Summary,
        writes: &Writes,
    ) -> Result<()> {
        let (writer, cluster) = (writes.to(&self.checks), self.cluster(check).ok().flatten());
        let paused = pause::verdict(cluster.as_deref(), &check.metadata);
        // The reference has the check deleted and moved with its Cluster.
        let owner = cluster.filter(|_| !paused.is_true()).map(|it| owner_reference(&*it, false));
        let name = &check.spec.cluster_name;
        let patch =
            owner.and_then(|owner| adoption(&check.metadata, &owner, name, |_| false).ok()?);
        let adopted = match patch {
            Some(patch) => Some(writer.patch_unchanged(check, patch).await?),
            None => None,
        };
        let check = adopted.as_ref().unwrap_or(check);
        let status = status::of_check(check, summary, paused, Timestamp::now());
        writer.status(check, &check.status, &status).await.map(drop)
    }
}
