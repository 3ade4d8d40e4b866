//! Clusters and ClusterClasses in v1beta1.

use serde_json::json;

use super::*;

pub fn cluster(table: &mut Table) {
    table.within("spec", |spec| {
        spec.reshape("infrastructureRef", Codec::ProviderRef);
        spec.reshape("controlPlaneRef", Codec::ProviderRef);
        for port in ["clusterNetwork.apiServerPort", "controlPlaneEndpoint.port"] {
            spec.keywords(port, json!({ "minimum": null, "maximum": null }));
        }
        spec.keywords("controlPlaneEndpoint.host", json!({ "minLength": null }));
        spec.within("topology", topology);
    });
    table.within("status", |status| {
        conditions_and_generation(status);
        failure(status);
        status.rename("initialization.infrastructureProvisioned", "infrastructureReady");
        status.rename("initialization.controlPlaneInitialized", "controlPlaneReady");
        status.rename("controlPlane", "v1beta2.controlPlane");
        status.rename("workers", "v1beta2.workers");
        status.reshape("failureDomains", Codec::FailureDomains);
    });
    relax(table);
    table.columns(&[
        ("ClusterClass", "string", ".spec.topology.class"),
        PHASE,
        AGE,
        ("Version", "string", ".spec.topology.version"),
    ]);
}

fn topology(topology: &mut Table) {
    topology.rename("classRef.name", "class");
    topology.keywords("class", json!({ "pattern": null }));
    topology.rename("classRef.namespace", "classNamespace");
    topology.retired("rolloutAfter", json!({ "type": "string", "format": "date-time" }));
    topology.within("variables.*", variable_value);
    topology.within("controlPlane", |control_plane| {
        topology_part(control_plane);
        health_check(control_plane);
        control_plane.rename("machineHealthCheck.enabled", "machineHealthCheck.enable");
    });
    topology.within("workers.machineDeployments.*", |deployment| {
        topology_workers(deployment);
        deployment_strategy_and_health_check(deployment);
        deployment.rename("machineHealthCheck.enabled", "machineHealthCheck.enable");
    });
    topology.within("workers.machinePools.*", topology_workers);
}

fn topology_part(part: &mut Table) {
    deletion_timeouts(part);
    part.within("variables.overrides.*", variable_value);
}

fn topology_workers(workers: &mut Table) {
    topology_part(workers);
    no_minimum(workers, "minReadySeconds");
    workers.keywords("name", json!({ "pattern": null }));
}

fn variable_value(variable: &mut Table) {
    variable.retired("definitionFrom", json!({ "type": "string", "maxLength": 256 }));
}

fn health_check(part: &mut Table) {
    part.rename("healthCheck", "machineHealthCheck");
    part.within("machineHealthCheck", health_checks);
}

fn deployment_strategy_and_health_check(deployment: &mut Table) {
    strategy(deployment);
    deployment.rename("healthCheck.remediation.maxInFlight", "strategy.remediation.maxInFlight");
    health_check(deployment);
}

pub fn class(table: &mut Table) {
    table.within("spec", |spec| {
        spec.rename("infrastructure.naming", "infrastructureNamingStrategy");
        spec.within("infrastructure", template);
        spec.optional("infrastructure");
        spec.within("controlPlane", |control_plane| {
            class_part(control_plane);
            template(control_plane);
            control_plane.within("machineInfrastructure", template);
            health_check(control_plane);
        });
        spec.optional("controlPlane");
        spec.within("workers.machineDeployments.*", |deployment| {
            class_workers(deployment);
            deployment_strategy_and_health_check(deployment);
        });
        spec.within("workers.machinePools.*", class_workers);
        spec.within("variables.*", variable_definition);
        spec.within("patches.*.definitions.*.selector", |selector| {
            selector.keywords("apiVersion", json!({ "maxLength": 512, "pattern": null }));
            selector.keywords("kind", json!({ "maxLength": 256, "pattern": null }));
        });
        spec.within("patches.*.external", |external| {
            external.rename("generatePatchesExtension", "generateExtension");
            external.rename("validateTopologyExtension", "validateExtension");
        });
    });
    table.within("status", |status| {
        conditions_and_generation(status);
        status.within("variables.*.definitions.*", variable_definition);
    });
    relax(table);
    table.columns(&[AGE]);
}

fn template(holder: &mut Table) {
    holder.convert("templateRef", "ref", Codec::TemplateRef);
}

fn class_part(part: &mut Table) {
    deletion_timeouts(part);
    part.rename("naming", "namingStrategy");
}

fn class_workers(workers: &mut Table) {
    class_part(workers);
    no_minimum(workers, "minReadySeconds");
    workers.within("bootstrap", template);
    workers.within("infrastructure", template);
    workers.rename("metadata", "template.metadata");
    workers.rename("bootstrap", "template.bootstrap");
    workers.rename("infrastructure", "template.infrastructure");
    workers.required("template");
}

fn variable_definition(variable: &mut Table) {
    variable.rename("deprecatedV1Beta1Metadata", "metadata");
}
