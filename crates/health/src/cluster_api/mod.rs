//! Cluster API's MachineHealthChecks. They never delete: they set conditions, and the owner acts.

mod lapse;
mod providers;
use crate::controller::{self, Dialect, Triggers, View, trim_node};
use drover_api::{
    Cluster, Machine, MachineDeployment, MachineHealthCheck, MachinePool, MachineSet, MachineSpec,
    ProviderRef, TemplateRef, conditions::*,
};
use drover_domain::{
    InCluster, Key, MetaExt,
    conditions::{is_false, true_since},
    destroy::Seen,
    gate::{Admission, Hold},
    is_control_plane, owner_reference, pause,
    provider::adoption,
};
use drover_health_plan::{
    Remedy, Situation, Summary,
    cluster_api::{status, translate},
    decision::{Failure, Group, Policy, Target},
};
use drover_runtime::{
    Cache, Result, Service, Writes,
    cache::{Keep, Sieve, drop_managed_fields},
    events::Events,
    gate::{Gate, GateArgs},
    host,
    provider::Providers,
    workload::{Connection, Workloads},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use lapse::Lapses;
use providers::Witnesses;
use serde_json::{Value, json};
use std::sync::Arc;

/// All conditions are kept, since a write replaces their list.
const MACHINE: Sieve = Sieve {
    metadata: &[("managedFields", Keep::Nothing)],
    spec: Keep::All,
    status: Keep::AllBut(&[("addresses", Keep::Nothing), ("nodeInfo", Keep::Nothing)]),
};

struct ClusterApi {
    checks: Cache<MachineHealthCheck>,
    machines: Cache<Machine>,
    clusters: Cache<Cluster>,
    deployments: Cache<MachineDeployment>,
    sets: Cache<MachineSet>,
    pools: Cache<MachinePool>,
    workloads: Workloads,
    witnesses: Witnesses,
    gate: Gate,
    events: Events,
}

pub fn start(service: &Service, gate: &GateArgs, concurrency: usize) {
    let clusters = service.watch();
    let providers = Providers::start(service, drop_managed_fields);
    let machines = service.watch_sifted(|_| Some(&MACHINE), drop_managed_fields);
    let checks = service.watch();
    Lapses { checks: checks.clone(), machines: machines.clone(), clusters: clusters.clone() }
        .start(service, concurrency);
    let dialect = ClusterApi {
        witnesses: Witnesses::new(providers.clone(), &machines),
        checks,
        machines,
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
    wire(&controller::start(service, dialect, providers, concurrency));
}

fn wire(triggers: &Triggers<ClusterApi>) {
    let api = triggers.dialect();
    let this = triggers.clone();
    api.clusters.subscribe(move |change| {
        let milestones = [INFRASTRUCTURE_READY, CONTROL_PLANE_INITIALIZED, REMOTE_CONNECTION_PROBE];
        if change.affects(|it| {
            let times = milestones.map(|type_| true_since(&it.status.conditions, type_));
            (
                &it.metadata.uid,
                it.spec.paused,
                &it.status.initialization,
                times,
                it.metadata.annotation(drover_api::annotations::UPDATE_GRACE),
            )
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
    let this = triggers.clone();
    api.gate.on_limits_changed(move || {
        this.dialect().checks.all().iter().for_each(|check| this.wake_scope(&check.cluster_key()));
    });
    wake_on_template(
        triggers,
        &api.deployments,
        |it| &it.spec.template.spec,
        |it| it.spec.replicas,
    );
    wake_on_template(triggers, &api.sets, |it| &it.spec.template.spec, |it| it.spec.replicas);
    wake_on_template(triggers, &api.pools, |it| &it.spec.template.spec, |it| it.spec.replicas);
}

fn wake_on_template<T: InCluster>(
    triggers: &Triggers<ClusterApi>,
    groups: &Cache<T>,
    spec: fn(&T) -> &MachineSpec,
    replicas: fn(&T) -> Option<i32>,
) {
    let this = triggers.clone();
    groups.subscribe(move |change| {
        // The replicas tell a Machine that is missing from one that is no longer wanted.
        if let Some(old) = change.old
            && change.affects(|it| (template(spec(it)), replicas(it)))
        {
            this.wake_scope(&old.cluster_key());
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

    fn situation(&self, check: &MachineHealthCheck) -> Situation<View<Arc<Cluster>>> {
        let cluster = self.cluster(check).map_err(|error| error.to_string());
        let situation = translate::situation(check, cluster, |it| self.workloads.get(it));
        situation.map(|(context, workload)| View { context, workload })
    }

    fn target(
        &self,
        check: &MachineHealthCheck,
        view: &View<Arc<Cluster>>,
        machine: &Arc<Machine>,
    ) -> Option<Target> {
        let find = |it: &Connection| it.bind(&self.machines, &self.witnesses.complete(machine));
        let node = translate::node(view.workload.as_ref().map(find), machine);
        let can_free_slot = translate::may_free_slot(check, machine, &node)
            && self.gate.counts(machine, &view.context);
        Some(Target { can_free_slot, ..translate::target(&view.context, machine, node)? })
    }

    fn replicas(&self, namespace: &str, group: &str) -> Option<usize> {
        let (kind, name) = group.split_once('/')?;
        let key = Key::new(namespace, name);
        let replicas = match kind {
            "MachineDeployment" => {
                self.deployments.get(&key).ok()?.map_or(Some(0), |it| it.spec.replicas)
            }
            "MachineSet" => self.sets.get(&key).ok()?.map_or(Some(0), |it| it.spec.replicas),
            "MachinePool" => self.pools.get(&key).ok()?.map_or(Some(0), |it| it.spec.replicas),
            _ => None,
        };
        replicas?.try_into().ok()
    }

    fn template(&self, namespace: &str, group: &str) -> Option<String> {
        let (kind, name) = group.split_once('/')?;
        let key = Key::new(namespace, name);
        let template = match kind {
            "MachineDeployment" => template(&self.deployments.get(&key).ok()??.spec.template.spec),
            "MachineSet" => template(&self.sets.get(&key).ok()??.spec.template.spec),
            _ => return None,
        };
        Some(Group::new(kind, name, Some(&template)).template)
    }

    fn is_queued(machine: &Machine) -> bool {
        translate::is_queued(machine)
    }

    fn parts(machine: &Machine) -> Vec<&ProviderRef> {
        machine.spec.bootstrap.config_ref.iter().chain([&machine.spec.infrastructure_ref]).collect()
    }

    fn guard(cluster: &Arc<Cluster>) -> Option<Seen<'_>> {
        Some(Seen::cluster(cluster.metadata.key(), Some(cluster)))
    }

    async fn lag(&self, machine: &Machine, target: &Target, failure: &Failure) -> Option<String> {
        self.witnesses.lag(machine, target, failure.cause).await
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
        // The record of the Machine's deletion takes its words from here.
        let finding = finding.map(|failure| Failure {
            message: format!(
                "It fails MachineHealthCheck {}: {}",
                check.metadata.name(),
                failure.message
            ),
            ..failure.clone()
        });
        let status = status::of_machine(machine, finding.as_ref(), remedy, host::now());
        writes.to(&self.machines).status(machine, &machine.status, &status).await?;
        let is_news = !is_false(&machine.status.conditions, HEALTH_CHECK_SUCCEEDED);
        if let Some(failure) = finding.filter(|_| is_news) {
            self.events.warning(machine, "MachineMarkedUnhealthy", &failure.message);
        }
        Ok(())
    }

    async fn report(
        &self,
        check: &MachineHealthCheck,
        summary: &Summary,
        writes: &Writes,
    ) -> Result<()> {
        let writer = writes.to(&self.checks);
        let cluster = self.cluster(check).ok().flatten();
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
        let status = status::of_check(check, summary, paused, host::now());
        writer.status(check, &check.status, &status).await.map(drop)
    }
}
