//! Internal to Drover: ClusterClass and managed topologies.
