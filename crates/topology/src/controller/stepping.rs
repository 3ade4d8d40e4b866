//! Asks the limiter how far a stepped pool may grow, and tells the pool the answer.

use super::World;
use crate::{
    class::{GroupKind, entries},
    observe::Group,
};
use drover_api::{Condition, MachinePool, Topology, conditions::PROVISIONING_ADMITTED};
use drover_runtime::{
    MetaExt, Writes,
    conditions::{Conditions, Verdict},
    gate::{Growth, PoolLimiting},
};
use jiff::Timestamp;
use serde_json::json;

/// Until a pool has started, the pool controller does the asking.
fn is_ours(group: &Group) -> bool {
    let pool = group.object.metadata();
    group.kind == GroupKind::Pool
        && PoolLimiting::of(pool) == PoolLimiting::Step
        && group
            .parts
            .as_ref()
            .is_some_and(|[_, infrastructure]| infrastructure.metadata().is_controlled_by(pool))
}

/// The pool and the size to ask for, if the group is a stepped pool below its target. Pure.
pub fn demand(topology: &Topology, group: &Group) -> Option<(MachinePool, u32)> {
    let target = entries(topology)
        .find(|entry| (entry.kind, entry.name) == (group.kind, &group.name))?
        .replicas?;
    if !is_ours(group) || Some(target) <= group.object.count("/spec/replicas") {
        return None;
    }
    let mut pool = MachinePool::default();
    (pool.metadata, pool.spec) =
        (group.object.metadata().clone(), group.object.parse("/spec").ok()??);
    Some((pool, target.try_into().ok()?))
}

/// Keeps the pool's ProvisioningAdmitted condition, which it has only once a limit has held it.
pub(super) async fn report(world: &World, group: &Group, writes: &Writes) -> anyhow::Result<()> {
    let shown = group.object.condition(PROVISIONING_ADMITTED);
    let verdict = match &group.growth {
        Some(Growth::Limited { hold: Some(hold), .. }) if hold.pending => return Ok(()),
        Some(Growth::Limited { hold: Some(hold), .. }) => hold.verdict(),
        _ if is_ours(group) && shown.as_ref().is_some_and(|shown| !shown.is_true()) => {
            Verdict::yes("Admitted")
        }
        _ => return Ok(()),
    };
    if shown.as_ref() == Some(&verdict) {
        return Ok(());
    }
    // The cache holds only some of the conditions, and a patch replaces the list.
    let writer = writes.to(&world.kind(group.object.api_version(), group.object.kind())?.cache);
    let Some(pool) = writer.read_live(&group.object.key()).await? else { return Ok(()) };
    let before: Option<Vec<Condition>> =
        serde_json::from_value(pool.data["status"]["conditions"].clone())?;
    let mut after = before.clone().unwrap_or_default();
    Conditions::new(&mut after, pool.metadata.generation, Timestamp::now())
        .set(PROVISIONING_ADMITTED, verdict);
    writer.status(&pool, &json!({"conditions": before}), &json!({"conditions": after})).await?;
    Ok(())
}
