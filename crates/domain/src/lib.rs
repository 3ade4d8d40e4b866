//! Internal to Drover: Cluster API's rules, which the planners share. No stability promise.
//!
//! Nothing here reads a clock or makes a request, and the crate depends on nothing that could.

pub mod conditions;
mod decision;
pub mod decoding;
pub mod departures;
pub mod destroy;
pub mod disruption;
pub mod extensions;
pub mod features;
pub mod gate;
pub mod group;
pub mod health_expression;
pub mod in_place;
pub mod json_text;
mod key;
pub mod managed_fields;
pub mod merge;
mod meta;
pub mod naming;
pub mod owners;
pub mod pause;
pub mod provider;
mod relations;
pub mod remediation;
pub mod shim;
pub mod version;
mod wake;
pub mod workload;

pub use decision::Decision;
pub use key::Key;
pub use meta::{MetaExt, Object, owner_reference};
pub use relations::{InCluster, class_key, is_control_plane, is_pool_machine};
pub use wake::Wake;
