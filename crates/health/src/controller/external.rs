//! Requests to an external remediator: objects made from a template and named after their Machine.

use drover_api::{TemplateRef, labels};
use drover_runtime::{
    Key, MetaExt, Object, Result, Writes, owner_reference,
    provider::{ProviderKind, ProviderObject, Providers, instantiate},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::DynamicObject;
use std::sync::Arc;

pub struct Remediator {
    requests: Option<ProviderKind>,
    /// The error says why no request can be made.
    pub template: Result<ProviderObject, String>,
}

impl Remediator {
    pub async fn find(providers: &Providers, namespace: &str, reference: &TemplateRef) -> Self {
        let TemplateRef { api_version, kind, name, .. } = reference;
        let listed = async |kind: &str| {
            let kind = providers.kind_at(api_version, kind)?;
            kind.ready().await.map(|()| kind)
        };
        let requests = match kind.strip_suffix("Template") {
            Some(request_kind) => listed(request_kind).await,
            None => Err("its kind does not end in Template".to_owned()),
        };
        let template = requests.clone().and(listed(kind).await).and_then(|templates| {
            let template = templates.cache.get(&Key::new(namespace, name));
            let template =
                template.map_err(|error| error.to_string())?.ok_or("it does not exist")?;
            Ok(templates.wrap(template))
        });
        Self {
            requests: requests.ok(),
            template: template.map_err(|cause| format!("Cannot use {kind} {name}: {cause}")),
        }
    }

    pub fn request_for(&self, machine: &ObjectMeta) -> Option<Arc<DynamicObject>> {
        self.requests.as_ref()?.cache.get(&machine.key()).ok()?
    }

    pub async fn request<M: Object<DynamicType = ()>>(
        &self,
        machine: &M,
        writes: &Writes,
    ) -> Result<(), String> {
        let template = self.template.as_ref()?;
        let Some(requests) = &self.requests else { return Ok(()) };
        let key = machine.meta().key();
        let metadata = ObjectMeta {
            name: Some(key.name().to_owned()),
            namespace: Some(key.namespace().to_owned()),
            owner_references: Some(vec![owner_reference(machine, false)]),
            ..ObjectMeta::default()
        };
        let request = instantiate(template, machine.meta().label(labels::CLUSTER_NAME), &metadata);
        match writes.to(&requests.cache).create(&key, &request).await {
            Err(error) if !error.is_already_exists() => Err(error.to_string()),
            _ => Ok(()),
        }
    }

    /// Deletes the Machine's request, which tells the remediator that it has succeeded.
    pub async fn withdraw(&self, machine: &ObjectMeta, writes: &Writes) -> Result<()> {
        let request = self.request_for(machine).filter(|it| !it.metadata.is_deleting());
        match self.requests.as_ref().zip(request) {
            Some((requests, request)) => writes.to(&requests.cache).delete(&request).await,
            None => Ok(()),
        }
    }
}
