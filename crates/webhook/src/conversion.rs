//! Answers the API server's requests to convert objects between versions.

use crate::excerpt::Excerpt;
use drover_conversion::ProviderVersions;
use drover_domain::{Key, provider::crd};
use drover_runtime::Cache;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::core::{PartialObjectMeta, Status, TypeMeta};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

pub type Definition = PartialObjectMeta<CustomResourceDefinition>;

/// Objects stay text until their turn: a list of Machines is ten times as large once decoded.
#[derive(Deserialize, Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub types: TypeMeta,
    #[serde(skip_serializing)]
    pub request: Option<Request>,
    #[serde(skip_deserializing)]
    pub response: Option<Response>,
}

#[derive(Deserialize)]
pub struct Request {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    objects: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    uid: String,
    pub result: Status,
    converted_objects: Vec<Box<RawValue>>,
}

impl Request {
    pub fn answer(self, providers: ProviderVersions) -> Response {
        let convert = |text: Box<RawValue>| {
            let excerpt = Excerpt::of(text.get());
            let mut object: Value = serde_json::from_slice(&excerpt.json)?;
            // The API server keeps its own copy and ignores this one.
            if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.remove("managedFields");
            }
            drover_conversion::convert(&mut object, &self.desired_api_version, providers)?;
            anyhow::Ok(RawValue::from_string(excerpt.complete(serde_json::to_string(&object)?))?)
        };
        let (result, converted_objects) = match self.objects.into_iter().map(convert).collect() {
            Ok(objects) => (Status::success(), objects),
            Err(error) => (Status::failure(&error.to_string(), "Invalid"), Vec::new()),
        };
        Response { uid: self.uid, result, converted_objects }
    }
}

#[derive(Clone)]
pub struct Converter {
    /// An older reference states a version, which only the labels of the provider's CRD give.
    definitions: Cache<Definition>,
}

impl Converter {
    pub fn new(definitions: Cache<Definition>) -> Self {
        Self { definitions }
    }

    pub async fn convert(&self, request: Request) -> Response {
        // The API server caches the answer, so it must not come from a list that is still loading.
        self.definitions.synced().await;
        request.answer(&|group, kind| self.version(group, kind))
    }

    fn version(&self, group: &str, kind: &str) -> Option<String> {
        let definition =
            self.definitions.get(&Key::cluster_scoped(&crd::name(group, kind))).ok()??;
        crd::preferred_version(&definition.metadata).ok().map(|(_, version)| version.to_owned())
    }
}
