//! What both controllers watch.

use drover_api::{
    Cluster, Machine, MachineDeployment, MachinePool, MachineSet,
    annotations::{CERTIFICATES_EXPIRY, UPDATE_IN_PROGRESS},
    conditions::READY,
    labels::CLUSTER_NAME,
};
use drover_runtime::{
    Cache, Service,
    cache::{Keep, Sieve, drop_managed_fields},
    extensions::{ExtensionArgs, Extensions},
    provider::{Providers, Reading},
    workload::Workloads,
};
use kube::core::DynamicObject;
use serde_json::Value;

/// All that the contracts let the core read from a provider's `spec`.
const CONTRACT_SPEC_FIELDS: [&str; 5] =
    ["controlPlaneEndpoint", "failureDomain", "providerID", "replicas", "version"];
const READY_ONLY: (&str, Keep) = ("conditions", Keep::Conditions(&[READY]));

/// What a Machine reads of its provider's objects. Two for each are most of this service's memory.
pub const PART_OF_MACHINE: Sieve = Sieve {
    metadata: &[
        ("annotations", Keep::Members(&[CERTIFICATES_EXPIRY, UPDATE_IN_PROGRESS])),
        ("labels", Keep::Members(&[CLUSTER_NAME])),
        ("managedFields", Keep::Nothing),
    ],
    spec: Keep::Members(&CONTRACT_SPEC_FIELDS),
    status: Keep::AllBut(&[
        READY_ONLY,
        ("deprecated", Keep::AllBut(&[("v1beta1", Keep::AllBut(&[READY_ONLY]))])),
        ("v1beta2", Keep::AllBut(&[READY_ONLY])),
    ]),
};

const PROVIDER_OBJECTS: Reading = Reading {
    sifting: Some(|it| {
        (it.has_owner("Machine") || it.has_owner("MachineSet")).then_some(&PART_OF_MACHINE)
    }),
    trim: keep_contract_fields,
};

#[derive(Clone)]
pub struct Caches {
    pub clusters: Cache<Cluster>,
    pub machines: Cache<Machine>,
    pub sets: Cache<MachineSet>,
    pub deployments: Cache<MachineDeployment>,
    pub pools: Cache<MachinePool>,
    pub providers: Providers,
    pub workloads: Workloads,
    pub extensions: Extensions,
}

impl Caches {
    pub fn start(service: &Service, extensions: &ExtensionArgs) -> Self {
        let clusters = service.watch();
        Self {
            machines: service.watch(),
            sets: service.watch(),
            deployments: service.watch(),
            pools: service.watch(),
            providers: Providers::start_reading(service, PROVIDER_OBJECTS),
            workloads: Workloads::start(service, &clusters, drop_managed_fields),
            extensions: Extensions::start(service, extensions),
            clusters,
        }
    }
}

fn keep_contract_fields(object: &mut DynamicObject) {
    drop_managed_fields(object);
    if let Some(spec) = object.data.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|field, _| CONTRACT_SPEC_FIELDS.contains(&field.as_str()));
    }
}
