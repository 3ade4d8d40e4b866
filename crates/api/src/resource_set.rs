//! The ClusterResourceSet kind, and the bindings that record what it has applied.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};

use crate::{ADDONS_GROUP, Condition, DeprecatedConditions, VERSION, conditions};

kind! {
    /// Manifests, such as a network plugin's, to apply to every Cluster that a selector matches.
    pub struct ClusterResourceSet { spec: ClusterResourceSetSpec, status: ClusterResourceSetStatus }
    group: ADDONS_GROUP, version: VERSION, plural: "clusterresourcesets", scope: Namespaced,
    [condition_column("Applied", conditions::RESOURCES_APPLIED), paused_column, age_column]
}

kind! {
    /// The record of what ClusterResourceSets have applied to one Cluster.
    pub struct ClusterResourceSetBinding { spec: ClusterResourceSetBindingSpec }
    group: ADDONS_GROUP, version: VERSION, plural: "clusterresourcesetbindings", scope: Namespaced,
    [text_column("Cluster", ".spec.clusterName"), age_column]
}

object! {
    /// What is applied, where, and how often.
    pub struct ClusterResourceSetSpec {
        /// Which Clusters in the namespace get the manifests. Cannot be empty or changed.
        required cluster_selector: LabelSelector,
        /// Where the manifests are.
        required resources: Vec<ManifestSource> [list(1, 100)],
        /// ApplyOnce, the default, never applies a source twice. Reconcile applies it again when it
        /// changes. Cannot be changed.
        optional strategy: Option<ResourceSetStrategy>,
    }

    /// A ConfigMap or Secret, in the same namespace, whose values are manifests.
    #[derive(Eq)]
    pub struct ManifestSource {
        /// Its name.
        required name: String [length(1, 253)],
        /// Its kind. A Secret must be of type `addons.cluster.x-k8s.io/resource-set`.
        required kind: ManifestSourceKind,
    }

    /// What has been observed of a ClusterResourceSet.
    pub struct ClusterResourceSetStatus [non_empty] {
        /// The set's conditions.
        optional conditions: Vec<Condition> [conditions],
        /// The latest generation that was reconciled without an error.
        optional observed_generation: Option<i64> [minimum(1)],
        /// Status that only older API versions show.
        optional deprecated: DeprecatedConditions,
    }

    /// What has been applied to a Cluster.
    #[derive(Eq)]
    pub struct ClusterResourceSetBindingSpec {
        /// One entry for each set.
        optional bindings: Vec<AppliedResourceSet> [list(0, 100)],
        /// The Cluster, in the same namespace. Cannot be changed.
        required cluster_name: String [length(1, 63)],
    }

    /// What one set has applied.
    #[derive(Eq)]
    pub struct AppliedResourceSet {
        /// The set's name.
        required cluster_resource_set_name: String [length(1, 253)],
        /// One entry for each of its sources.
        optional resources: Vec<AppliedManifestSource> [list(0, 100)],
    }

    /// The last attempt to apply one source.
    #[derive(Eq)]
    pub struct AppliedManifestSource {
        /// The source's name.
        required name: String [length(1, 253)],
        /// The source's kind.
        required kind: ManifestSourceKind,
        /// A hash of its content at the time.
        optional hash: Option<String> [length(1, 256)],
        /// When the attempt was made.
        optional last_applied_time: Option<Time>,
        /// Whether it succeeded.
        required applied: bool,
    }
}

string_enum! {
    /// How often a source is applied.
    #[non_exhaustive]
    pub enum ResourceSetStrategy { ApplyOnce, Reconcile, }

    /// The kinds that can hold manifests.
    #[non_exhaustive]
    pub enum ManifestSourceKind { Secret, ConfigMap, }
}
