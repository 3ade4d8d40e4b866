//! Makes the writes of a topology's plan. The first that fails ends them: later ones refer to it.

use super::Topologies;
use crate::{
    cleanup,
    world::{World, failure_of},
};
use anyhow::bail;
use drover_api::{
    Cluster,
    annotations::TOPOLOGY_UPGRADE_STEP,
    field_managers::{CREATOR, TOPOLOGY},
    labels,
};
use drover_domain::{
    MetaExt, Wake,
    destroy::{Cause, Seen},
    shim,
};
use drover_runtime::{
    Client, Collection, Error, Writes,
    client::{Request, decode},
    host,
};
use drover_topology_plan::{
    cluster::{Pass, Plan, Report},
    copies,
    difference::{Difference, Differences},
    plan::Action,
};
use http::Method;
use k8s_openapi::api::coordination::v1::Lease;
use kube::Resource;
use serde_json::{Value, json};
use std::sync::Arc;

pub async fn apply(
    this: &Topologies,
    plan: Plan,
    pass: Pass,
    writes: &Writes,
) -> anyhow::Result<Wake> {
    let Plan { steps, sweeps, mut differences, report, wake, .. } = plan;
    let Pass { mut cluster, snapshot, .. } = pass;
    let world = &*this.world;
    let work = async {
        for step in steps {
            carry_out(world, &mut cluster, step.action, &mut differences, writes).await?;
        }
        match snapshot.filter(|_| sweeps) {
            Some(snapshot) => cleanup::sweep(world, &snapshot, writes).await,
            None => Ok(()),
        }
    };
    let outcome = work.await;
    this.differences.set(&cluster.metadata.key(), Some(differences));
    let report = failure_of(outcome)?.map_or(report, Report::failed);
    let status = report.status(&cluster, host::now());
    writes.to(&world.shared.clusters).status(&cluster, &cluster.status, &status).await?;
    report.failure().map_or(Ok(wake), |cause| Err(anyhow::anyhow!("{cause}")))
}

async fn carry_out(
    world: &World,
    cluster: &mut Arc<Cluster>,
    action: Action,
    differences: &mut Differences,
    writes: &Writes,
) -> anyhow::Result<()> {
    let (reason, message) = match action {
        Action::Link(link) => {
            let writer = writes.to(&world.shared.clusters);
            let planned_from = cluster.clone();
            *cluster = writer.apply(&cluster.metadata.key(), TOPOLOGY, &link).await?.into();
            // The steps to come would pass for having been planned from this newer Cluster.
            if cluster.spec.topology != planned_from.spec.topology {
                bail!(Error::Doubted {
                    action: "go on".into(),
                    cause: "the topology has changed".into()
                });
            }
            // An apply removes only what it has set itself.
            let is_left = cluster.metadata.annotation(TOPOLOGY_UPGRADE_STEP).is_some();
            if is_left && link["metadata"]["annotations"].get(TOPOLOGY_UPGRADE_STEP).is_none() {
                *cluster = writer
                    .patch(
                        cluster,
                        json!({"metadata": {"annotations": {TOPOLOGY_UPGRADE_STEP: null}}}),
                    )
                    .await?
                    .into();
            }
            return Ok(());
        }
        Action::Mark(marks) => {
            *cluster =
                writes.to(&world.shared.clusters).patch_unchanged(cluster, marks).await?.into();
            return Ok(());
        }
        Action::Reuse(set) => {
            let action = format!("go back to the templates of MachineSet {}", set.metadata.name());
            return Ok(world.service.door().confirm(writes, &action, &[&Seen::of(&*set)]).await?);
        }
        Action::Sign(object) => {
            // A manager is recorded only while it owns a field, and this label never changes.
            let label = json!({labels::CLUSTER_NAME: cluster.metadata.name()});
            let metadata = json!({"name": object.metadata().name, "uid": object.metadata().uid, "labels": label});
            let signature = json!({"apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata});
            let writer = writes.to(&world.kind(object.api_version(), object.kind())?.cache);
            writer.apply(&object.key(), CREATOR, &signature).await?;
            return Ok(());
        }
        Action::Create { desired, replaces } => {
            let described = store(world, cluster, desired, None, differences, writes).await?;
            let instead = replaces
                .map(|old| format!(" in place of {}", old.metadata().name()))
                .unwrap_or_default();
            ("TopologyCreate", format!("Created {described}{instead}"))
        }
        Action::Update { current, desired } => {
            // An update can lower replicas or start a rollout.
            let action = format!("update {} {}", current.kind(), current.metadata().name());
            world.service.door().confirm(writes, &action, &[&Seen::of(&**cluster)]).await?;
            let described =
                store(world, cluster, desired, Some(current.metadata().uid()), differences, writes)
                    .await?;
            ("TopologyUpdate", format!("Updated {described}"))
        }
        Action::Delete(object) => {
            let writer = writes.to(&world.kind(object.api_version(), object.kind())?.cache);
            let cause = Cause::LeftTopology { cluster: Seen::of(&**cluster) };
            world.service.door().delete(&writer, &object.object, &cause).await?;
            ("TopologyDelete", format!("Deleted {} {}", object.kind(), object.metadata().name()))
        }
    };
    tracing::info!("{message}");
    world.service.events().normal(&**cluster, reason, &message);
    Ok(())
}

async fn store(
    world: &World,
    cluster: &Cluster,
    desired: Value,
    uid: Option<&str>,
    differences: &mut Differences,
    writes: &Writes,
) -> anyhow::Result<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let kind_name = text(&desired["kind"]);
    let name = text(&desired["metadata"]["name"]);
    let kind = world.kind(&text(&desired["apiVersion"]), &kind_name)?;
    let key = cluster.metadata.key().sibling(&name);
    let mut body = desired.clone();
    match uid {
        Some(uid) => body["metadata"]["uid"] = uid.into(),
        // An apply would take over a namesake. One of ours is from a pass that did not finish.
        None => {
            let namesake: Option<kube::core::DynamicObject> =
                world.service.client().get(kind.cache.collection(), &key).await?;
            if namesake.is_some_and(|other| !copies::is_same_part(&other.metadata, &desired)) {
                bail!("cannot create {kind_name} {name}: another object has that name");
            }
            if shim::is_needed(&desired) {
                let shim = ensure_shim(world.service.client(), cluster).await?;
                body["metadata"]["ownerReferences"] = json!([shim.owner_ref(&())]);
            }
        }
    }
    let stored = writes.to(&kind.cache).apply(&key, TOPOLOGY, &body).await?;
    differences.record(&kind.wrap(stored.into()), &desired, Difference::None);
    Ok(format!("{kind_name} {name}"))
}

async fn ensure_shim(client: &Client, cluster: &Cluster) -> drover_runtime::Result<Lease> {
    let (leases, shim) = (Collection::of::<Lease>(), shim::of(cluster));
    let key = shim.metadata.key();
    if let Some(stored) = client.get(&leases, &key).await? {
        return Ok(stored);
    }
    let (name, path) = (leases.describe(&key), leases.path_in(key.namespace()));
    let request = Request::write(format!("create {name}"), Method::POST, &path, &shim);
    decode(&client.send(request).await?, || name)
}
