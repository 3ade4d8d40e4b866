//! The caches and handles that both controllers share.

use crate::trim;
use drover_api::{Cluster, Machine, MachineDeployment, MachineHealthCheck, MachineSet};
use drover_deployment_plan::preflight_checks::Checks;
use drover_domain::features::Feature;
use drover_runtime::{
    Cache, Service,
    destroy::Door,
    events::Events,
    extensions::{ExtensionArgs, Extensions},
    gate::{Gate, GateArgs},
    policies::PolicyWatch,
    provider::Providers,
};
use std::sync::Arc;

/// What both controllers work with.
pub struct Context {
    pub clusters: Cache<Cluster>,
    pub deployments: Cache<MachineDeployment>,
    pub sets: Cache<MachineSet>,
    pub machines: Cache<Machine>,
    pub checks: Cache<MachineHealthCheck>,
    pub providers: Providers,
    pub gate: Gate,
    pub extensions: Extensions,
    pub policies: PolicyWatch,
    pub updates_in_place: bool,
    pub door: Door,
    pub events: Events,
    pub preflight_checks: Checks,
}

impl Context {
    pub fn start(
        service: &Service,
        gate: &GateArgs,
        extensions: &ExtensionArgs,
        preflight_checks: Checks,
    ) -> Arc<Self> {
        let context = Arc::new(Self {
            clusters: service.watch_trimmed(trim::generated),
            deployments: service.watch_trimmed(trim::generated),
            sets: service.watch_trimmed(trim::set),
            machines: service.watch_sifted(|_| Some(&trim::MACHINE), trim::machine),
            checks: service.watch_trimmed(trim::check),
            providers: Providers::start_reading(service, trim::PROVIDER_OBJECTS),
            gate: Gate::start(service, gate),
            extensions: Extensions::start(service, extensions),
            policies: PolicyWatch::start(service),
            updates_in_place: service.has(Feature::InPlaceUpdates),
            door: service.door().clone(),
            events: service.events().clone(),
            preflight_checks,
        });
        context.machines.gather();
        context
    }
}
