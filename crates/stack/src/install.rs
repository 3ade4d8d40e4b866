//! What a stack puts into its API server: CRDs and webhook configurations.

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::PostParams;
use serde_json::{Value, json};

use crate::dir::State;
use crate::manifests;
use crate::objects::{Objects, items, name};
use crate::services::{NAMESPACE, Service};

/// The label, and its value, that tells Drover's CRDs from another manager's.
pub(crate) const PART_OF: (&str, &str) = ("app.kubernetes.io/part-of", "drover");

pub(crate) struct Installation {
    pub crds: Vec<Value>,
    pub webhook_configurations: Vec<Value>,
}

impl Installation {
    pub fn new(services: &[&Service], state: &State, authority_pem: &str) -> Result<Self> {
        let mut crds = manifests::embedded("crds")?;
        for service in services {
            crds.extend(manifests::embedded(&format!("{}/crds", service.name))?);
        }
        let mut webhook_configurations = manifests::embedded("webhook/configurations.yaml")?;
        for object in crds.iter_mut().chain(&mut webhook_configurations) {
            manifests::point_at(object, state.address("webhook")?, authority_pem);
            object["metadata"]["labels"][PART_OF.0] = PART_OF.1.into();
        }
        Ok(Self { crds, webhook_configurations })
    }

    /// Gives the webhook configurations names that no other installation in a shared cluster has.
    pub fn rename_for_shared_cluster(&mut self, state: &State) {
        for configuration in &mut self.webhook_configurations {
            configuration["metadata"]["name"] =
                format!("{}-local-{}", name(configuration), state.id).into();
        }
    }

    pub async fn apply(&self, objects: &Objects) -> Result<()> {
        let all = self.crds.iter().chain(&self.webhook_configurations);
        let requests: Vec<_> = all.map(|object| objects.apply(object, NAMESPACE)).collect();
        stream::iter(requests).buffer_unordered(4).try_collect::<Vec<_>>().await.map(drop)
    }

    /// Succeeds once clients can discover every kind.
    pub async fn check_served(&self, objects: &Objects) -> Result<()> {
        for spec in self.crds.iter().map(|crd| &crd["spec"]) {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            for version in
                items(&spec["versions"]).iter().filter(|version| version["served"] == true)
            {
                let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
                objects.api(&api_version, &text(&spec["names"]["kind"]), None).await?;
            }
        }
        Ok(())
    }
}

/// Succeeds once the API server can call the webhook. Nothing is stored.
pub(crate) async fn check_admission(objects: &Objects) -> Result<()> {
    let clusters = objects.api("cluster.x-k8s.io/v1beta2", "Cluster", Some(NAMESPACE)).await?;
    let probe = serde_json::from_value(json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2",
        "kind": "Cluster",
        "metadata": { "generateName": "probe-" },
        "spec": { "paused": true },
    }))?;
    match clusters.create(&PostParams { dry_run: true, ..Default::default() }, &probe).await {
        Ok(_) => {}
        // A rejection is an answer too.
        Err(kube::Error::Api(status)) => ensure!(status.code < 500, "{}", status.message),
        Err(error) => bail!(error),
    }
    Ok(())
}
