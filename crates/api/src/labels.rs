//! Label keys, and the rules for label values.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

/// The Cluster that an object belongs to.
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
/// Marks a control-plane Machine, with any value.
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
/// The control-plane object that a Machine belongs to.
pub const CONTROL_PLANE_NAME: &str = "cluster.x-k8s.io/control-plane-name";
/// The MachineDeployment that an object belongs to.
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
/// The MachineSet that an object belongs to; see [`value_for_name`].
pub const SET_NAME: &str = "cluster.x-k8s.io/set-name";
/// The MachinePool that an object belongs to; see [`value_for_name`].
pub const POOL_NAME: &str = "cluster.x-k8s.io/pool-name";
/// Tells apart the MachineSets of one MachineDeployment.
pub const MACHINE_TEMPLATE_HASH: &str = "machine-template-hash";
/// Assigns an object to the controllers that were started with this `--watch-filter`.
pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
/// Marks the Node of a server that its provider may take back.
pub const INTERRUPTIBLE: &str = "cluster.x-k8s.io/interruptible";
/// On a Pod: `skip` or `wait-completed` keeps a drain from evicting it.
pub const DRAIN: &str = "cluster.x-k8s.io/drain";
/// The provider that installed a component.
pub const PROVIDER: &str = "cluster.x-k8s.io/provider";
/// Marks a component as part of clusterctl's inventory.
pub const CLUSTERCTL: &str = "clusterctl.cluster.x-k8s.io";
/// On a ClusterRole: `true` grants its rules to the core controllers.
pub const AGGREGATE_TO_MANAGER: &str = "cluster.x-k8s.io/aggregate-to-manager";
/// On a provider's CRD: its versions that keep the v1beta2 contract, joined by `_`.
pub const CONTRACT_V1BETA2: &str = "cluster.x-k8s.io/v1beta2";
/// On a provider's CRD: its versions that keep the v1beta1 contract, joined by `_`.
pub const CONTRACT_V1BETA1: &str = "cluster.x-k8s.io/v1beta1";
/// Marks an object that was generated from a topology.
pub const TOPOLOGY_OWNED: &str = "topology.cluster.x-k8s.io/owned";
/// A generated MachineDeployment's name within the topology.
pub const TOPOLOGY_DEPLOYMENT_NAME: &str = "topology.cluster.x-k8s.io/deployment-name";
/// A generated MachinePool's name within the topology.
pub const TOPOLOGY_POOL_NAME: &str = "topology.cluster.x-k8s.io/pool-name";
/// Machine labels with exactly this prefix are copied to the Node.
pub const NODE_ROLE_PREFIX: &str = "node-role.kubernetes.io";
/// Machine labels in this domain or below it are copied to the Node.
pub const NODE_RESTRICTION_DOMAIN: &str = "node-restriction.kubernetes.io";
/// Machine labels and annotations in this domain or below it are copied to the Node.
pub const MANAGED_NODE_DOMAIN: &str = "node.cluster.x-k8s.io";

/// Whether Kubernetes accepts this as a label's value.
pub fn is_valid_value(value: &str) -> bool {
    let inner = |character: char| matches!(character, '-' | '_' | '.');
    value.len() <= 63
        && value.chars().all(|character| character.is_ascii_alphanumeric() || inner(character))
        && !value.starts_with(inner)
        && !value.ends_with(inner)
}

/// The label value that stands for an object's name: the name if it fits, else a hash of it.
pub fn value_for_name(name: &str) -> String {
    if is_valid_value(name) {
        return name.to_owned();
    }
    // 32-bit FNV-1a. Providers compute the same value to find their objects.
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("hash_{}_z", URL_SAFE_NO_PAD.encode(hash.to_be_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_hashed_only_when_it_does_not_fit() {
        assert_eq!(value_for_name(&"a".repeat(63)), "a".repeat(63));
        assert_eq!(value_for_name(&"a".repeat(64)), "hash_2W8PhQ_z");
    }

    #[test]
    fn values_begin_and_end_with_a_letter_or_digit() {
        for (value, valid) in [
            ("", true),
            ("a-b_c.D", true),
            ("-a", false),
            ("a.", false),
            ("a b", false),
            ("é", false),
        ] {
            assert_eq!(is_valid_value(value), valid, "{value:?}");
        }
    }
}
