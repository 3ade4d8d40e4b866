//! Finalizers.

/// Keeps a Cluster until everything in it is gone.
pub const CLUSTER: &str = "cluster.cluster.x-k8s.io";
/// Keeps a Machine until its server and Node are gone.
pub const MACHINE: &str = "machine.cluster.x-k8s.io";
/// Keeps a MachineSet until its Machines are gone.
pub const MACHINE_SET: &str = "cluster.x-k8s.io/machineset";
/// Keeps a MachineDeployment until its MachineSets are gone.
pub const MACHINE_DEPLOYMENT: &str = "cluster.x-k8s.io/machinedeployment";
/// Keeps a MachinePool until its providers' objects are gone.
pub const MACHINE_POOL: &str = "machinepool.cluster.x-k8s.io";
/// Keeps a generated MachineDeployment until its unused templates are deleted.
pub const TOPOLOGY_MACHINE_DEPLOYMENT: &str = "machinedeployment.topology.cluster.x-k8s.io";
/// Keeps a topology's MachineSet until its unused templates are deleted.
pub const TOPOLOGY_MACHINE_SET: &str = "machineset.topology.cluster.x-k8s.io";
/// Keeps a ClusterResourceSet until it is removed from all bindings.
pub const CLUSTER_RESOURCE_SET: &str = "addons.cluster.x-k8s.io";
