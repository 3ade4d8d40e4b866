//! Macros that declare a type once for Rust, for JSON and for its CRD schema.
//!
//! Doc comments become the schema's descriptions. What stands in square brackets is a list of calls
//! to [`Schema`](crate::schema::Schema)'s methods.

/// Declares structs that may gain fields later.
///
/// A `required` field is always written; an `optional` one is left out when it has its default
/// value. Both take that value when absent, because admission sees objects before the API server has
/// checked them. `as "name"` gives a JSON name that is not the field's name in camel case.
macro_rules! object {
    ($(
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub struct $name:ident $([$($rules:tt)*])? { $($fields:tt)* }
    )+) => {$(
        fields! {
            $name { #[derive(Default $($(, $derive)*)?)] #[serde(default)] #[non_exhaustive] }
            [$($doc)*] [$($($rules)*)?] {} [] $($fields)*
        }
    )+};
}

/// Like [`object`], for shapes that will never grow and so can be built with a struct literal.
macro_rules! fixed_object {
    ($(
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub struct $name:ident { $($fields:tt)* }
    )+) => {$(
        fields! { $name { $(#[derive($($derive),*)])? } [$($doc)*] [] {} [] $($fields)* }
    )+};
}

/// Takes one field at a time, collecting its Rust declaration and its schema property.
macro_rules! fields {
    (
        $name:ident $attributes:tt $docs:tt $rules:tt { $($declared:tt)* } [$($properties:tt)*]
        $(#[doc = $doc:literal])*
        $presence:ident $field:ident $(as $json:literal)?: $type:ty $([$($field_rules:tt)*])?,
        $($rest:tt)*
    ) => {
        presence! {
            $presence $name $attributes $docs $rules { $($declared)* }
            { $(#[doc = $doc])* $(#[serde(rename = $json)])? pub $field: $type, }
            [$($properties)* ($presence $field [$($json)?] [$($doc)*] $type [$($($field_rules)*)?])]
            $($rest)*
        }
    };
    (
        $name:ident { $($attributes:tt)* } [$($doc:literal)*] $rules:tt { $($declared:tt)* }
        [$(($presence:ident $field:ident [$($json:literal)?] [$($field_doc:literal)*] $type:ty [$($field_rules:tt)*]))*]
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        $($attributes)*
        pub struct $name { $($declared)* }

        impl $crate::schema::HasSchema for $name {
            fn schema() -> $crate::schema::Schema {
                let object = $crate::schema::Schema::of_type("object").described(&[$($doc),*])
                $(.$presence(
                    json_name!($field $($json)?),
                    constrained!(<$type as $crate::schema::HasSchema>::schema(), [$($field_rules)*])
                        .described(&[$($field_doc),*]),
                ))*;
                constrained!(object, $rules)
            }
        }
    };
}

macro_rules! presence {
    (required $name:ident $attributes:tt $docs:tt $rules:tt { $($declared:tt)* } { $($field:tt)* } $($rest:tt)*) => {
        fields! { $name $attributes $docs $rules { $($declared)* $($field)* } $($rest)* }
    };
    (optional $name:ident $attributes:tt $docs:tt $rules:tt { $($declared:tt)* } { $($field:tt)* } $($rest:tt)*) => {
        fields! {
            $name $attributes $docs $rules
            { $($declared)* #[serde(default, skip_serializing_if = "crate::declare::is_default")] $($field)* }
            $($rest)*
        }
    };
}

macro_rules! json_name {
    ($field:ident) => {
        &$crate::declare::camel_case(stringify!($field))
    };
    ($field:ident $json:literal) => {
        $json
    };
}

macro_rules! constrained {
    ($builder:expr, [$($rule:ident $(($($argument:expr),* $(,)?))?),* $(,)?]) => {
        $builder$(.$rule($($($argument),*)?))*
    };
}

/// Declares enums that are strings in JSON. The first variant is the default.
macro_rules! string_enum {
    ($(
        $(#[$attribute:meta])*
        pub enum $name:ident { $($(#[doc = $doc:literal])* $variant:ident $(as $json:literal)?,)+ }
    )+) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Deserialize)]
        // Without this, a number in its place is reported as bad syntax.
        #[serde(variant_identifier, expecting = "a string")]
        pub enum $name { $($(#[doc = $doc])* $(#[serde(rename = $json)])? $variant,)+ }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl $name {
            /// The value as it is written in JSON.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => [$($json,)? stringify!($variant)][0],)+ }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                [$(Self::$variant),+][0]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl $crate::schema::HasSchema for $name {
            fn schema() -> $crate::schema::Schema {
                $crate::schema::Schema::of_type("string").one_of(&[$(Self::$variant.as_str()),+])
            }
        }
    )+};
}

/// Declares a kind. The scope is `Namespaced` or `Cluster`, and the square brackets hold calls to
/// [`Definition`](crate::definition::Definition)'s methods. List it in [`crate::stored_definitions`].
macro_rules! kind {
    (@scope Namespaced) => { k8s_openapi::NamespaceResourceScope };
    (@scope Cluster) => { k8s_openapi::ClusterResourceScope };
    (
        $(#[doc = $doc:literal])*
        pub struct $name:ident { spec: $spec:ty $(, status: $status:ty)? }
        group: $group:expr, version: $version:expr, plural: $plural:literal, scope: $scope:ident,
        $rules:tt
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $name {
            /// The standard object metadata.
            pub metadata: kube::core::ObjectMeta,
            /// The desired state.
            pub spec: $spec,
            $(
                /// The observed state.
                pub status: $status,
            )?
        }

        impl $name {
            /// An object with this name and spec, and nothing else set.
            pub fn new(name: impl Into<String>, spec: $spec) -> Self {
                let metadata = kube::core::ObjectMeta { name: Some(name.into()), ..Default::default() };
                Self { metadata, spec, $(status: <$status>::default())? }
            }

            pub(crate) fn definition() -> serde_json::Value {
                use $crate::schema::HasSchema;
                let definition = $crate::definition::Definition::new::<Self>(
                    stringify!($scope),
                    &[$($doc),*],
                    <$spec>::schema(),
                )$(.status(<$status>::schema()))?;
                constrained!(definition, $rules).into_json()
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let mut object = serializer.serialize_map(None)?;
                object.serialize_entry("apiVersion", &<Self as kube::Resource>::api_version(&()))?;
                object.serialize_entry("kind", stringify!($name))?;
                object.serialize_entry("metadata", &self.metadata)?;
                object.serialize_entry("spec", &self.spec)?;
                $(if !$crate::declare::is_default::<$status>(&self.status) {
                    object.serialize_entry("status", &self.status)?;
                })?
                object.end()
            }
        }

        impl kube::Resource for $name {
            type DynamicType = ();
            type Scope = kind!(@scope $scope);

            fn kind(_: &()) -> std::borrow::Cow<'_, str> {
                stringify!($name).into()
            }
            fn group(_: &()) -> std::borrow::Cow<'_, str> {
                $group.into()
            }
            fn version(_: &()) -> std::borrow::Cow<'_, str> {
                $version.into()
            }
            fn plural(_: &()) -> std::borrow::Cow<'_, str> {
                $plural.into()
            }
            fn meta(&self) -> &kube::core::ObjectMeta {
                &self.metadata
            }
            fn meta_mut(&mut self) -> &mut kube::core::ObjectMeta {
                &mut self.metadata
            }
        }
    };
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Spells a field's name as serde's `rename_all = "camelCase"` does.
pub(crate) fn camel_case(field: &str) -> String {
    let mut words = field.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}
