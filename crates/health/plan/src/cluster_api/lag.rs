//! Whether a Machine's failure may be no more than its controller's copies being behind.

use crate::decision::{Cause, Target};
use drover_api::{Machine, ProviderRef, conditions::*};
use drover_domain::{
    MetaExt,
    conditions::{find, is_true},
    provider::ProviderObject,
};

/// Nothing is ever copied from an object that belongs to another Machine.
pub fn is_part_of(object: &ProviderObject, machine: &Machine) -> bool {
    object.metadata().controller_key::<Machine>() == Some(machine.metadata.key())
}

/// The bootstrap config, while the Machine may have something to copy from it.
pub fn awaited_config(machine: &Machine) -> Option<&ProviderRef> {
    let bootstrap = &machine.spec.bootstrap;
    // The spec gets the name first, and the status may follow much later.
    let is_copied = bootstrap.data_secret_name.is_some()
        && is_true(&machine.status.conditions, BOOTSTRAP_CONFIG_READY);
    bootstrap.config_ref.as_ref().filter(|_| !is_copied)
}

/// Whether the machine controller has yet to copy something that restarts or ends a timeout.
pub fn is_behind(
    machine: &Machine,
    target: &Target,
    cause: Cause,
    server: Option<&ProviderObject>,
    config: Option<&ProviderObject>,
) -> bool {
    let status = &machine.status;
    let shows = |type_| is_true(&machine.status.conditions, type_);
    let has_data = machine.spec.bootstrap.data_secret_name.is_some();
    let misses_data = !has_data
        && config.is_some_and(|it| {
            it.is_data_secret_created() && it.text("/status/dataSecretName").is_some()
        });
    let is_config_ready =
        config.is_some_and(|it| it.condition(READY).map_or(has_data, |it| it.is_true()));
    let id = server.filter(|it| it.is_provisioned()).and_then(|it| it.text("/spec/providerID"));
    let is_provisioned = status.initialization.infrastructure_provisioned == Some(true);
    let is_server_ready = server.and_then(|it| it.condition(READY)).is_some_and(|it| it.is_true());
    let is_node_ready = target.node.present().is_some_and(|node| node.ready_since().is_some());
    let misses_provider = (is_config_ready && !shows(BOOTSTRAP_CONFIG_READY))
        || (is_server_ready && !shows(INFRASTRUCTURE_READY));
    let misses_node =
        is_node_ready && find(&status.conditions, NODE_READY).is_some() && !shows(NODE_READY);
    misses_data
        || id.is_some_and(|id| !is_provisioned || machine.spec.provider_id.as_deref() != Some(id))
        || (cause == Cause::StartupTimeout && misses_provider)
        || (cause == Cause::MachineCondition && (misses_provider || misses_node))
}
