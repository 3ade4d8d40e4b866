//! A Cluster's `spec.topology`. What it sets takes the place of what its class sets.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

use crate::{
    DeletionOrder, Gate, HealthChecks, MachineDeletion, MachineTaint, Remediation,
    RemediationTrigger, Rollout, TemplateMetadata, TemplateRef,
};

object! {
    /// The shape of a cluster that is built from a ClusterClass.
    pub struct Topology {
        /// The ClusterClass.
        required class_ref: ClassRef,
        /// The Kubernetes version. Raising it upgrades the control plane and then the workers.
        required version: String [length(1, 256)],
        /// The control plane.
        optional control_plane: ControlPlaneTopology,
        /// The groups of workers.
        optional workers: WorkersTopology,
        /// Values for the class's variables.
        optional variables: Vec<ClusterVariable> [keyed_list(1, 1000, &["name"])],
    }

    /// A ClusterClass.
    #[derive(Eq)]
    pub struct ClassRef {
        /// Its name.
        required name: String [object_name],
        /// Its namespace. Defaults to the Cluster's.
        optional namespace: Option<String> [namespace_name],
    }

    /// The value of one of a class's variables.
    pub struct ClusterVariable {
        /// The variable's name.
        required name: String [length(1, 256)],
        /// Its value, which must fit the variable's schema.
        required value: Value,
    }

    /// Variables that differ for one part of a cluster.
    pub struct VariableOverrides [non_empty] {
        /// Each takes the place of the Cluster's whole value of the same name.
        optional overrides: Vec<ClusterVariable> [keyed_list(1, 1000, &["name"])],
    }

    /// The control plane of a topology.
    pub struct ControlPlaneTopology [non_empty] {
        /// Labels and annotations for the control plane and its Machines, on top of the class's.
        optional metadata: TemplateMetadata,
        /// How many Machines. Leave it out for a control plane that has none.
        optional replicas: Option<i32>,
        /// When the Machines are replaced.
        optional rollout: ControlPlaneRollout,
        /// The health check of the Machines.
        optional health_check: ControlPlaneTopologyHealthCheck,
        /// How long each step of a Machine's deletion may take.
        optional deletion: MachineDeletion,
        /// Taints for the Nodes.
        optional taints: Vec<MachineTaint> [taints],
        /// Further conditions that each Machine's Ready condition waits for.
        optional readiness_gates: Vec<Gate> [gates],
        /// Variables that differ for the control plane.
        optional variables: VariableOverrides,
    }

    /// When control-plane Machines are replaced.
    #[derive(Eq)]
    pub struct ControlPlaneRollout [non_empty] {
        /// Once this time has passed, Machines from before it are replaced even if nothing changed.
        optional after: Option<Time>,
    }

    /// The health check of a topology's control plane.
    #[derive(Eq)]
    pub struct ControlPlaneTopologyHealthCheck [non_empty] {
        /// False removes the health check. True insists that the topology or the class defines one.
        optional enabled: Option<bool>,
        /// What makes a Machine unhealthy.
        optional checks: HealthChecks,
        /// What is done about unhealthy Machines.
        optional remediation: Remediation,
    }

    /// The groups of workers of a topology.
    pub struct WorkersTopology [non_empty] {
        /// The MachineDeployments, in the order in which they are upgraded.
        optional machine_deployments: Vec<MachineDeploymentTopology> [keyed_list(1, 2000, &["name"])],
        /// The MachinePools, in the order in which they are upgraded.
        optional machine_pools: Vec<MachinePoolTopology> [keyed_list(1, 2000, &["name"])],
    }

    /// One MachineDeployment of a topology.
    pub struct MachineDeploymentTopology {
        /// Labels and annotations for the deployment and its Machines, on top of the class's.
        optional metadata: TemplateMetadata,
        /// Which of the ClusterClass's deployment classes it is made from.
        required class: String [length(1, 256)],
        /// Its name within the topology.
        required name: String [short_object_name],
        /// The failure domain of its Machines.
        optional failure_domain: Option<String> [length(1, 256)],
        /// How many Machines. Leave it out to let an autoscaler decide.
        optional replicas: Option<i32>,
        /// The health check of its Machines.
        optional health_check: MachineDeploymentTopologyHealthCheck,
        /// How its Machines are deleted.
        optional deletion: WorkerDeletion,
        /// Taints for its Nodes.
        optional taints: Vec<MachineTaint> [taints],
        /// How long a Machine must have been ready before it is available.
        optional min_ready_seconds: Option<i32> [minimum(0)],
        /// Further conditions that each Machine's Ready condition waits for.
        optional readiness_gates: Vec<Gate> [gates],
        /// When and how its Machines are replaced.
        optional rollout: Rollout,
        /// Variables that differ for this deployment.
        optional variables: VariableOverrides,
    }

    /// The health check of a topology's MachineDeployment.
    #[derive(Eq)]
    pub struct MachineDeploymentTopologyHealthCheck [non_empty] {
        /// False removes the health check. True insists that the topology or the class defines one.
        optional enabled: Option<bool>,
        /// What makes a Machine unhealthy.
        optional checks: HealthChecks,
        /// What is done about unhealthy Machines.
        optional remediation: WorkerRemediation,
    }

    /// What is done about the unhealthy Machines of a MachineDeployment.
    #[derive(Eq)]
    pub struct WorkerRemediation [non_empty] {
        /// How many may be in deletion at once: a number, or a percentage of `replicas` rounded up.
        optional max_in_flight: Option<IntOrString>,
        /// Stops remediation when so many Machines are unhealthy that the cause is likely elsewhere.
        optional trigger_if: RemediationTrigger,
        /// A template from which to make a repair request for each unhealthy Machine.
        optional template_ref: Option<TemplateRef>,
    }

    /// How the Machines of a MachineDeployment are deleted.
    #[derive(Eq)]
    pub struct WorkerDeletion [non_empty] {
        /// Which Machines go first when scaling down.
        optional order: Option<DeletionOrder>,
        /// How long to drain a Node. 0 means no limit.
        optional node_drain_timeout_seconds: Option<i32> [minimum(0)],
        /// How long to wait for a Node's volumes to detach. 0 means no limit.
        optional node_volume_detach_timeout_seconds: Option<i32> [minimum(0)],
        /// How long to keep trying to delete a Node. 0 means no limit.
        optional node_deletion_timeout_seconds: Option<i32> [minimum(0)],
    }

    /// One MachinePool of a topology.
    pub struct MachinePoolTopology {
        /// Labels and annotations for the pool and its Machines, on top of the class's.
        optional metadata: TemplateMetadata,
        /// Which of the ClusterClass's pool classes it is made from.
        required class: String [length(1, 256)],
        /// Its name within the topology.
        required name: String [short_object_name],
        /// The failure domains to spread its servers over.
        optional failure_domains: Vec<String> [list(1, 100), item_length(1, 256)],
        /// How long each step of a Machine's deletion may take.
        optional deletion: MachineDeletion,
        /// Taints for its Nodes.
        optional taints: Vec<MachineTaint> [taints],
        /// How long a server must have been ready before it is available.
        optional min_ready_seconds: Option<i32> [minimum(0)],
        /// How many servers. Leave it out to let an autoscaler decide.
        optional replicas: Option<i32>,
        /// Variables that differ for this pool.
        optional variables: VariableOverrides,
    }
}

impl ClusterVariable {
    /// The variable of this name with this value.
    pub fn new(name: impl Into<String>, value: Value) -> Self {
        Self { name: name.into(), value }
    }
}
