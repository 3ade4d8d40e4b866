//! The patches of a ClusterClass.

use std::collections::BTreeMap;

use serde_json::Value;

object! {
    /// Changes to a cluster's copies of its class's templates.
    pub struct ClassPatch {
        /// The patch's name, unique in the class.
        required name: String [length(1, 256)],
        /// What the patch is for.
        optional description: Option<String> [length(1, 1024)],
        /// A Go template over the variables. The patch applies only where it gives `true`.
        optional enabled_if: Option<String> [length(1, 256)],
        /// The changes, applied in order. Give either these or `external`.
        optional definitions: Vec<PatchDefinition> [list(0, 100)],
        /// A runtime extension that supplies the changes.
        optional external: Option<ExternalPatch>,
    }

    /// Changes to the templates that a selector matches.
    pub struct PatchDefinition {
        /// Which templates are changed.
        required selector: PatchSelector,
        /// The changes, applied in order.
        required json_patches: Vec<JsonPatch> [list(1, 100)],
    }

    /// Matches templates of one version and kind by the part they play.
    #[derive(Eq)]
    pub struct PatchSelector {
        /// The templates' group and version.
        required api_version: String [api_version],
        /// The templates' kind.
        required kind: String [kind_name],
        /// The parts they may play. One match is enough.
        required match_resources: PatchTargets,
    }

    /// Parts of a cluster.
    #[derive(Eq)]
    pub struct PatchTargets [non_empty] {
        /// The control plane and the infrastructure of its Machines.
        optional control_plane: Option<bool>,
        /// The cluster's infrastructure.
        optional infrastructure_cluster: Option<bool>,
        /// The MachineDeployments of certain classes.
        optional machine_deployment_class: Option<WorkerClassNames>,
        /// The MachinePools of certain classes.
        optional machine_pool_class: Option<WorkerClassNames>,
    }

    /// Classes of workers.
    #[derive(Eq)]
    pub struct WorkerClassNames {
        /// Their names. One `*` at the start or the end stands for any text.
        optional names: Vec<String> [list(0, 100), item_length(1, 256)],
    }

    /// One operation of a JSON patch.
    pub struct JsonPatch {
        /// The operation.
        required op: PatchOperation,
        /// A JSON pointer that starts with `/spec`. A list index can only be `0` or `-`, and only to add.
        required path: String [length(1, 512)],
        /// The value to add or to replace with. Give either this or `valueFrom`.
        optional value: Option<Value>,
        /// How to compute the value.
        optional value_from: Option<PatchValueSource>,
    }

    /// How a patch's value is computed. Give exactly one member.
    #[derive(Eq)]
    pub struct PatchValueSource {
        /// A variable or a part of one, such as `network.subnets[0].id` or `builtin.cluster.name`.
        optional variable: Option<String> [length(1, 256)],
        /// A Go template over the variables, whose output is read as YAML.
        optional template: Option<String> [length(1, 10240)],
    }

    /// The handlers of a runtime extension that patches templates.
    #[derive(Eq)]
    pub struct ExternalPatch {
        /// The handler that supplies the changes.
        optional generate_patches_extension: Option<String> [length(1, 512)],
        /// The handler that checks the result.
        optional validate_topology_extension: Option<String> [length(1, 512)],
        /// The handler that supplies further variables.
        optional discover_variables_extension: Option<String> [length(1, 512)],
        /// Settings that are passed to the handlers.
        optional settings: BTreeMap<String, String>,
    }
}

string_enum! {
    /// The operations of JSON Patch that a class may use.
    pub enum PatchOperation { Add as "add", Replace as "replace", Remove as "remove", }
}
