//! Answers the API server's requests to convert objects between versions.

use drover_runtime::provider::crd;
use drover_runtime::{Cache, Collection, Key, Service};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::core::conversion::{ConversionRequest, ConversionResponse};
use kube::core::{PartialObjectMeta, Status};
use serde_json::Value;

type Definition = PartialObjectMeta<CustomResourceDefinition>;

#[derive(Clone)]
pub struct Converter {
    /// An older reference states a version, which only the labels of the provider's CRD give.
    definitions: Cache<Definition>,
}

impl Converter {
    pub fn start(service: &Service) -> Self {
        let definitions = service.watch_collection(
            Collection::of::<Definition>(),
            |definition: &mut Definition| {
                (definition.metadata.managed_fields, definition.metadata.annotations) =
                    (None, None);
            },
        );
        Self { definitions }
    }

    pub async fn convert(&self, mut request: ConversionRequest) -> ConversionResponse {
        // The API server caches the answer, so it must not come from a list that is still loading.
        self.definitions.synced().await;
        let mut objects = std::mem::take(&mut request.objects);
        let outcome = objects.iter_mut().try_for_each(|object| {
            // Often most of the object. The API server keeps its own copy and ignores this one.
            object
                .get_mut("metadata")
                .and_then(Value::as_object_mut)
                .map(|metadata| metadata.remove("managedFields"));
            drover_conversion::convert(object, &request.desired_api_version, &|group, kind| {
                self.version(group, kind)
            })
        });
        let response = ConversionResponse::for_request(request);
        match outcome {
            Ok(()) => response.success(objects),
            Err(error) => response.failure(Status::failure(&error.to_string(), "Invalid")),
        }
    }

    fn version(&self, group: &str, kind: &str) -> Option<String> {
        let definition =
            self.definitions.get(&Key::cluster_scoped(&crd::name(group, kind))).ok()??;
        crd::preferred_version(&definition.metadata).ok().map(|(_, version)| version.to_owned())
    }
}
