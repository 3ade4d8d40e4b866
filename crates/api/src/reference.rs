//! References to other objects, and the metadata that templates hand down.

use std::collections::BTreeMap;

fixed_object! {
    /// A provider's object in the same namespace. Its version comes from the labels of its CRD.
    #[derive(Default, Eq, Hash, PartialOrd, Ord)]
    pub struct ProviderRef {
        /// The object's API group.
        required api_group: String [object_name],
        /// The object's kind.
        required kind: String [kind_name],
        /// The object's name.
        required name: String [object_name],
    }
}

impl ProviderRef {
    /// A reference to the object of this group, kind and name.
    pub fn new(
        api_group: impl Into<String>,
        kind: impl Into<String>,
        name: impl Into<String>,
    ) -> Self {
        Self { api_group: api_group.into(), kind: kind.into(), name: name.into() }
    }
}

object! {
    /// A provider's template in the same namespace, at a stated version.
    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct TemplateRef {
        /// The template's group and version.
        required api_version: String [api_version],
        /// The template's kind.
        required kind: String [kind_name],
        /// The template's name.
        required name: String [object_name],
    }

    /// An object whose kind follows from where the reference stands.
    #[derive(Eq, Hash)]
    pub struct NameRef {
        /// The object's name.
        required name: String [object_name],
    }

    /// Labels and annotations for the objects that are made from a template.
    #[derive(Eq)]
    pub struct TemplateMetadata [non_empty] {
        /// Labels to set.
        optional labels: BTreeMap<String, String>,
        /// Annotations to set.
        optional annotations: BTreeMap<String, String>,
    }
}

impl TemplateRef {
    /// A reference to the template of this version, kind and name.
    pub fn new(
        api_version: impl Into<String>,
        kind: impl Into<String>,
        name: impl Into<String>,
    ) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), name: name.into() }
    }

    /// The group part of `api_version`.
    pub fn api_group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

impl NameRef {
    /// A reference to the object of this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}
