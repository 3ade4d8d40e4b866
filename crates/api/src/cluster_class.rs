//! The ClusterClass kind.

use crate::{
    ClassPatch, ClassVariable, ClassVariableStatus, Condition, DeprecatedConditions, GROUP, Gate,
    HealthChecks, MachineDeletion, MachineTaint, Remediation, RolloutStrategy, TemplateMetadata,
    TemplateRef, VERSION, WorkerDeletion, WorkerRemediation, conditions,
};

kind! {
    /// A blueprint for clusters: templates, and the variables and patches that adapt them.
    pub struct ClusterClass { spec: ClusterClassSpec, status: ClusterClassStatus }
    group: GROUP, version: VERSION, plural: "clusterclasses", scope: Namespaced,
    [
        short_names(&["cc"]),
        paused_column,
        condition_column("Variables Ready", conditions::VARIABLES_READY),
        age_column,
    ]
}

object! {
    /// What the clusters of a class are made from.
    pub struct ClusterClassSpec {
        /// Further conditions that the Available condition of each Cluster waits for.
        optional availability_gates: Vec<Gate> [gates],
        /// The cluster's infrastructure.
        required infrastructure: InfrastructureClass,
        /// The control plane.
        required control_plane: ControlPlaneClass,
        /// The sorts of workers that a topology can choose from.
        optional workers: WorkersClass,
        /// The variables that a topology can set and patches can use.
        optional variables: Vec<ClassVariable> [list(1, 1000)],
        /// Changes to each cluster's copies of the templates, applied in order.
        optional patches: Vec<ClassPatch> [list(1, 1000)],
        /// How upgrades are planned.
        optional upgrade: ClassUpgrade,
        /// The only Kubernetes versions allowed, oldest first and with no minor version missing. An
        /// upgrade over several minor versions steps through the last listed version of each.
        optional kubernetes_versions: Vec<String> [list(1, 100), item_length(1, 256)],
    }

    /// The infrastructure of a class's clusters.
    pub struct InfrastructureClass {
        /// The infrastructure provider's template for a cluster.
        required template_ref: TemplateRef,
        /// How the object made from it is named.
        optional naming: ClassNaming,
    }

    /// How a generated object is named.
    #[derive(Eq)]
    pub struct ClassNaming [non_empty] {
        /// A Go template over `.cluster.name`, `.random` and, for workers,
        /// `.machineDeployment.topologyName` or `.machinePool.topologyName`. A name over 63 characters
        /// is cut to 58 and given five random ones.
        optional template: Option<String> [length(1, 1024)],
    }

    /// One of a class's templates.
    #[derive(Eq)]
    pub struct ClassTemplate {
        /// The provider's template, in the class's namespace.
        required template_ref: TemplateRef,
    }

    /// The control plane of a class's clusters.
    pub struct ControlPlaneClass {
        /// Labels and annotations for the control plane and its Machines.
        optional metadata: TemplateMetadata,
        /// The control-plane provider's template.
        required template_ref: TemplateRef,
        /// The servers of a control plane that runs on Machines.
        optional machine_infrastructure: Option<ClassTemplate>,
        /// The health check of those Machines.
        optional health_check: ControlPlaneClassHealthCheck,
        /// How the control-plane object is named.
        optional naming: ClassNaming,
        /// How long each step of a Machine's deletion may take.
        optional deletion: MachineDeletion,
        /// Taints for the Nodes.
        optional taints: Vec<MachineTaint> [taints],
        /// Further conditions that each Machine's Ready condition waits for.
        optional readiness_gates: Vec<Gate> [gates],
    }

    /// The health check of a class's control plane.
    #[derive(Eq)]
    pub struct ControlPlaneClassHealthCheck [non_empty] {
        /// What makes a Machine unhealthy.
        optional checks: HealthChecks,
        /// What is done about unhealthy Machines.
        optional remediation: Remediation,
    }

    /// The sorts of workers that a class offers.
    pub struct WorkersClass [non_empty] {
        /// The sorts of MachineDeployment.
        optional machine_deployments: Vec<MachineDeploymentClass> [keyed_list(1, 100, &["class"])],
        /// The sorts of MachinePool.
        optional machine_pools: Vec<MachinePoolClass> [keyed_list(1, 100, &["class"])],
    }

    /// One sort of MachineDeployment.
    pub struct MachineDeploymentClass {
        /// Labels and annotations for the deployment and its Machines.
        optional metadata: TemplateMetadata,
        /// The name by which topologies choose it.
        required class: String [length(1, 256)],
        /// The bootstrap configuration of its Machines.
        required bootstrap: ClassTemplate,
        /// The servers of its Machines.
        required infrastructure: ClassTemplate,
        /// The health check of its Machines.
        optional health_check: MachineDeploymentClassHealthCheck,
        /// The failure domain of its Machines.
        optional failure_domain: Option<String> [length(1, 256)],
        /// How the deployment is named.
        optional naming: ClassNaming,
        /// How its Machines are deleted.
        optional deletion: WorkerDeletion,
        /// Taints for its Nodes.
        optional taints: Vec<MachineTaint> [taints],
        /// How long a Machine must have been ready before it is available.
        optional min_ready_seconds: Option<i32> [minimum(0)],
        /// Further conditions that each Machine's Ready condition waits for.
        optional readiness_gates: Vec<Gate> [gates],
        /// How its Machines are replaced.
        optional rollout: ClassRollout,
    }

    /// The health check of one sort of MachineDeployment.
    #[derive(Eq)]
    pub struct MachineDeploymentClassHealthCheck [non_empty] {
        /// What makes a Machine unhealthy.
        optional checks: HealthChecks,
        /// What is done about unhealthy Machines.
        optional remediation: WorkerRemediation,
    }

    /// How the Machines of one sort of MachineDeployment are replaced.
    #[derive(Eq)]
    pub struct ClassRollout [non_empty] {
        /// The strategy. Defaults to a rolling update.
        optional strategy: Option<RolloutStrategy>,
    }

    /// One sort of MachinePool.
    pub struct MachinePoolClass {
        /// Labels and annotations for the pool and its Machines.
        optional metadata: TemplateMetadata,
        /// The name by which topologies choose it.
        required class: String [length(1, 256)],
        /// The bootstrap configuration of its servers.
        required bootstrap: ClassTemplate,
        /// The infrastructure provider's pool.
        required infrastructure: ClassTemplate,
        /// The failure domains to spread its servers over.
        optional failure_domains: Vec<String> [list(0, 100), item_length(1, 256)],
        /// How the pool is named.
        optional naming: ClassNaming,
        /// How long each step of a Machine's deletion may take.
        optional deletion: MachineDeletion,
        /// Taints for its Nodes.
        optional taints: Vec<MachineTaint> [taints],
        /// How long a server must have been ready before it is available.
        optional min_ready_seconds: Option<i32> [minimum(0)],
    }

    /// How the upgrades of a class's clusters are planned.
    #[derive(Eq)]
    pub struct ClassUpgrade [non_empty] {
        /// Leaves the plan to a runtime extension.
        optional external: ExternalUpgrade,
    }

    /// A runtime extension that plans upgrades.
    #[derive(Eq)]
    pub struct ExternalUpgrade [non_empty] {
        /// The name of the extension's handler.
        optional generate_upgrade_plan_extension: Option<String> [length(1, 512)],
    }

    /// What has been observed of a ClusterClass.
    pub struct ClusterClassStatus [non_empty] {
        /// The class's conditions.
        optional conditions: Vec<Condition> [conditions],
        /// Every variable of the class, sorted by name.
        optional variables: Vec<ClassVariableStatus> [list(0, 1000)],
        /// The latest generation that was reconciled without an error.
        optional observed_generation: Option<i64> [minimum(1)],
        /// Status that only older API versions show.
        optional deprecated: DeprecatedConditions,
    }
}
