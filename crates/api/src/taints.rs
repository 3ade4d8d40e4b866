//! Keys of the taints that the controllers manage on Nodes.

/// `NoSchedule`: set by the bootstrap provider, and removed once the Node has its labels.
pub const UNINITIALIZED: &str = "node.cluster.x-k8s.io/uninitialized";
/// `PreferNoSchedule`: the Node's Machine is due to be replaced.
pub const OUTDATED_REVISION: &str = "node.cluster.x-k8s.io/outdated-revision";
