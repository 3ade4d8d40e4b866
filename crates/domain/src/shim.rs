//! What owns a topology's infrastructure cluster and control plane until their Cluster adopts them.
//!
//! The Cluster cannot own them at once: their providers would start before it refers to them, and
//! its deletion would not wait. With no owner, they would outlive a Cluster that is deleted in between.
//! The shim is a Lease that the Cluster owns, since that needs no right to write Secrets.

use crate::{MetaExt, owner_reference};
use drover_api::Cluster;
use k8s_openapi::{
    api::coordination::v1::Lease,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use serde_json::Value;

pub fn of(cluster: &Cluster) -> Lease {
    let metadata = ObjectMeta {
        name: Some(name(cluster)),
        namespace: cluster.metadata.namespace.clone(),
        owner_references: Some(vec![owner_reference(cluster, false)]),
        ..ObjectMeta::default()
    };
    Lease { metadata, spec: None }
}

/// Whether an object that a topology is about to create has no other owner. Groups need none, since a
/// Cluster finds them by their label.
pub fn is_needed(object: &Value) -> bool {
    let is_group =
        object["apiVersion"].as_str().is_some_and(|it| it.starts_with(drover_api::GROUP));
    !is_group && object["metadata"]["ownerReferences"][0].is_null()
}

pub fn is_of(cluster: &Cluster, owner: &OwnerReference) -> bool {
    owner.kind == "Lease" && owner.name == name(cluster)
}

/// By UID, so that the shim of a deleted namesake takes nothing with it.
fn name(cluster: &Cluster) -> String {
    format!("shim-{}", cluster.metadata.uid())
}
