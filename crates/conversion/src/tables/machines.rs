//! Machines, their groups and their health checks in v1beta1.

use serde_json::json;

use super::*;

const DESIRED: Column = ("Desired*", "integer", ".spec.replicas");
const REPLICAS: Column = ("Replicas", "integer", ".status.replicas");
const READY: Column = ("Ready", "integer", ".status.readyReplicas");
const TEMPLATE_VERSION: Column = ("Version", "string", ".spec.template.spec.version");

fn machine_spec(spec: &mut Table) {
    deletion_timeouts(spec);
    spec.reshape("infrastructureRef", Codec::ProviderRef);
    spec.within("bootstrap", |bootstrap| bootstrap.reshape("configRef", Codec::ProviderRef));
}

fn initialization(status: &mut Table) {
    status.rename("initialization.bootstrapDataSecretCreated", "bootstrapReady");
    status.rename("initialization.infrastructureProvisioned", "infrastructureReady");
}

pub fn machine(table: &mut Table) {
    table.carry("spec.minReadySeconds");
    table.carry("status.failureDomain");
    table.substitute("status.phase", "Updating", "Running");
    table.within("spec", machine_spec);
    table.within("status", |status| {
        conditions_and_generation(status);
        failure(status);
        initialization(status);
        status.reshape("nodeRef", Codec::NodeRef);
        status.keywords("addresses", json!({ "maxItems": null }));
    });
    relax(table);
    table.columns(&[
        CLUSTER,
        ("NodeName", "string", ".status.nodeRef.name"),
        ("ProviderID", "string", ".spec.providerID"),
        PHASE,
        AGE,
        ("Version", "string", ".spec.version"),
    ]);
}

/// What sets, deployments and pools have in common.
fn group(table: &mut Table) {
    table.within("spec", |spec| {
        spec.rename("template.spec.minReadySeconds", "minReadySeconds");
        no_minimum(spec, "minReadySeconds");
        spec.within("template.spec", machine_spec);
        spec.optional("template.spec");
    });
    table.within("status", |status| {
        conditions_and_generation(status);
        status.rename("readyReplicas", "v1beta2.readyReplicas");
        status.rename("availableReplicas", "v1beta2.availableReplicas");
        status.rename("upToDateReplicas", "v1beta2.upToDateReplicas");
        status.rename("deprecated.v1beta1.readyReplicas", "readyReplicas");
        status.rename("deprecated.v1beta1.availableReplicas", "availableReplicas");
    });
}

pub fn set(table: &mut Table) {
    group(table);
    table.within("spec", |spec| {
        spec.rename("deletion.order", "deletePolicy");
        spec.rename("machineNaming", "machineNamingStrategy");
        spec.optional("template");
    });
    table.within("status", |status| {
        failure(status);
        status.rename("deprecated.v1beta1.fullyLabeledReplicas", "fullyLabeledReplicas");
    });
    relax(table);
    let available = ("Available", "integer", ".status.availableReplicas");
    table.columns(&[CLUSTER, DESIRED, REPLICAS, READY, available, AGE, TEMPLATE_VERSION]);
}

pub fn deployment(table: &mut Table) {
    group(table);
    table.within("spec", |spec| {
        strategy(spec);
        spec.rename("remediation.maxInFlight", "strategy.remediation.maxInFlight");
        spec.rename("rollout.after", "rolloutAfter");
        spec.rename("machineNaming", "machineNamingStrategy");
        spec.retired("progressDeadlineSeconds", json!({ "type": "integer", "format": "int32" }));
        spec.retired("revisionHistoryLimit", json!({ "type": "integer", "format": "int32" }));
    });
    table.within("status", |status| {
        status.rename("deprecated.v1beta1.updatedReplicas", "updatedReplicas");
        status.rename("deprecated.v1beta1.unavailableReplicas", "unavailableReplicas");
    });
    relax(table);
    let updated = ("Updated", "integer", ".status.updatedReplicas");
    let unavailable = ("Unavailable", "integer", ".status.unavailableReplicas");
    table.columns(&[
        CLUSTER,
        DESIRED,
        REPLICAS,
        READY,
        updated,
        unavailable,
        PHASE,
        AGE,
        TEMPLATE_VERSION,
    ]);
}

pub fn pool(table: &mut Table) {
    group(table);
    table.within("status", |status| {
        failure(status);
        initialization(status);
        status.rename("deprecated.v1beta1.unavailableReplicas", "unavailableReplicas");
    });
    relax(table);
    table.columns(&[
        CLUSTER,
        DESIRED,
        ("Replicas", "string", ".status.replicas"),
        PHASE,
        AGE,
        TEMPLATE_VERSION,
    ]);
}

pub fn health_check(table: &mut Table) {
    table.within("spec", health_checks);
    table.within("status", conditions_and_generation);
    relax(table);
    table.columns(&[
        CLUSTER,
        ("ExpectedMachines", "integer", ".status.expectedMachines"),
        ("MaxUnhealthy", "string", ".spec.maxUnhealthy"),
        ("CurrentHealthy", "integer", ".status.currentHealthy"),
        AGE,
    ]);
}
