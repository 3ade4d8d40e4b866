//! OpenShift's MachineHealthChecks. They delete Machines themselves, and write no conditions on them.

use crate::controller::{self, Dialect, View, trim_node};
use drover_api::{DeletionRecordSpec, TemplateRef};
use drover_domain::{
    Key, MetaExt,
    destroy::{Cause, Seen},
    pause,
    workload::Node,
};
use drover_health_plan::{
    Remedy, Situation, Summary,
    decision::{Failure, Group, NodeState, Policy, Target},
    openshift::{
        translate,
        types::{API_VERSION, Machine, MachineHealthCheck},
    },
};
use drover_runtime::{
    Cache, Collection, Index, Result, Service, Writes,
    cache::drop_managed_fields,
    destroy::{Door, history::History},
    events::Events,
    host,
    provider::Providers,
    workload::{Connection, NODES_BY_PROVIDER_ID},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::json;
use std::sync::Arc;

/// The lease that the machine-healthcheck container of OpenShift's machine-api-operator holds.
const LEASE: &str = "cluster-api-provider-healthcheck-leader";
pub const LEASE_NAMESPACE: &str = "openshift-machine-api";

const BY_NODE: Index<Machine> = Index::new(|machine| {
    let name = machine.status.node_ref.iter().map(|node| node.name.clone());
    name.chain(machine.spec.provider_id.clone()).collect()
});

struct OpenShift {
    checks: Cache<MachineHealthCheck>,
    machines: Cache<Machine>,
    /// The cluster manages itself.
    cluster: Connection,
    providers: Providers,
    door: Door,
    history: History,
    events: Events,
}

pub fn start(service: &Service, concurrency: usize) {
    service.use_lease(LEASE);
    let providers = Providers::start(service, drop_managed_fields);
    let nodes = service.watch_collection(Collection::of::<Node>(), trim_node);
    let machines = service.watch();
    let dialect = OpenShift {
        checks: service.watch(),
        door: service.door().clone(),
        history: History::start(service, &machines),
        machines,
        cluster: Connection::own(nodes.clone()),
        providers: providers.clone(),
        events: service.events().clone(),
    };
    let triggers = controller::start(service, dialect, providers, concurrency);
    nodes.subscribe(move |change| {
        if change.affects(Node::content) {
            let values = change.sides().filter_map(Node::provider_id).chain([change.key.name()]);
            let machines =
                values.flat_map(|it| triggers.dialect().machines.select_keys(&BY_NODE, it));
            machines.for_each(|machine| triggers.reconsider(&machine));
        }
    });
}

impl OpenShift {
    async fn delete(
        &self,
        check: &MachineHealthCheck,
        machine: &Machine,
        failure: &Failure,
        writes: &Writes,
    ) -> Result<()> {
        let cause = Cause::FailedCheck { check: Seen::of(check), failure: &failure.message };
        self.door.delete(&writes.to(&self.machines), machine, &cause).await?;
        let mut record = DeletionRecordSpec::default();
        record.cause = cause.kind();
        record.message = cause.message();
        record.node_name = machine.status.node_ref.clone().unwrap_or_default().name;
        record.provider_id = machine.spec.provider_id.clone().unwrap_or_default();
        if let Err(error) = self.history.record(&machine.metadata, record).await {
            tracing::warn!(%error, "a deletion will be missing from `drover history`");
        }
        Ok(())
    }

    /// Only the back-off needs it, so a MachineSet that cannot be read stops nothing.
    async fn set_template(&self, key: &Key) -> Option<serde_json::Value> {
        let sets = self.providers.kind_at(API_VERSION, "MachineSet").ok()?;
        sets.ready().await.ok()?;
        sets.cache.get(key).ok()??.data.pointer("/spec/template/spec").cloned()
    }
}

impl Dialect for OpenShift {
    type Check = MachineHealthCheck;
    type Machine = Machine;
    type Context = ();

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
        check.spec.remediation_template.clone()
    }

    fn scope(check: &MachineHealthCheck) -> Key {
        Key::new(check.metadata.namespace(), "")
    }

    fn scope_of_machine(machine: &Machine) -> Key {
        Key::new(machine.metadata.namespace(), "")
    }

    fn situation(&self, check: &MachineHealthCheck) -> Situation<View<()>> {
        if pause::verdict(None, &check.metadata).is_true() {
            return Situation::Paused;
        }
        Situation::Clear(View { context: (), workload: Some(self.cluster.clone()) })
    }

    fn target(
        &self,
        check: &MachineHealthCheck,
        _: &View<()>,
        machine: &Arc<Machine>,
    ) -> Option<Target> {
        let nodes = &self.cluster.nodes;
        let id = machine.spec.provider_id.as_deref();
        let name = machine.status.node_ref.as_ref().map_or("", |node| &node.name);
        let with_id = id
            .filter(|id| !id.is_empty())
            .and_then(|id| nodes.select(&NODES_BY_PROVIDER_ID, id).pop());
        let named = nodes.get(&Key::cluster_scoped(name));
        let node =
            named.map_or(NodeState::Unseen, |named| translate::node(machine, named, with_id));
        Some(translate::target(check, machine, node))
    }

    async fn group(&self, machine: &Machine, owner: &OwnerReference) -> Group {
        let template = match owner.kind.as_str() {
            "MachineSet" => self.set_template(&machine.metadata.key().sibling(&owner.name)).await,
            _ => None,
        };
        Group::new(&owner.kind, &owner.name, template.as_ref())
    }

    async fn apply(
        &self,
        check: &MachineHealthCheck,
        machine: &Machine,
        finding: Option<&Failure>,
        remedy: &Remedy,
        writes: &Writes,
    ) -> Result<()> {
        let Some(failure) = finding.filter(|_| *remedy == Remedy::Builtin) else { return Ok(()) };
        let writer = writes.to(&self.machines);
        let (result, [done, failed]) = if translate::is_power_cycled(check, machine) {
            let patch = json!({"metadata": {"annotations": {translate::POWER_CYCLE: ""}}});
            let patched = writer.patch_unchanged(machine, patch).await.map(drop);
            (patched, ["ExternalAnnotationAdded", "ExternalAnnotationFailed"])
        } else {
            (
                self.delete(check, machine, failure, writes).await,
                ["MachineDeleted", "DeletionRecordFailed"],
            )
        };
        match &result {
            Ok(()) => {
                let message = format!(
                    "It failed MachineHealthCheck {}: {}",
                    check.metadata.name(),
                    failure.message
                );
                self.events.normal(machine, done, &message);
            }
            Err(error) if error.is_stale() => {}
            Err(error) => self.events.warning(machine, failed, &error.to_string()),
        }
        result
    }

    async fn report(
        &self,
        check: &MachineHealthCheck,
        summary: &Summary,
        writes: &Writes,
    ) -> Result<()> {
        let status = translate::status(check, summary, host::now());
        writes.to(&self.checks).status(check, &check.status, &status).await.map(drop)
    }
}
