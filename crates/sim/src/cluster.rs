//! SimCluster: an endpoint and a kubeconfig for it, or a pointer to a second real API server.

use crate::{
    deleting::Delete,
    endpoint::{Endpoints, Options, credentials},
    kind::{FINALIZER, PACE, SIMULATED_LABEL},
    kinds::cluster::{SimCluster, Status},
    site::NODES_BY_CLUSTER,
    world::{self, World},
};
use anyhow::{Context, Result};
use drover_api::{ApiEndpoint, FailureDomain, conditions::READY, labels};
use drover_domain::{
    Key, MetaExt, Wake,
    conditions::{Conditions, Verdict},
    owner_reference,
};
use drover_runtime::{
    Collection, Queue, Reconciler, Service, Writes, host,
    workload::{KUBECONFIG_KEY, kubeconfig_secret, load_kubeconfig},
};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::{Value, json};
use std::sync::Arc;

const RETRY_SECONDS: i64 = 2;

pub fn start(service: &Service, world: &World, options: Options) {
    let queue = Queue::new("simcluster", PACE);
    world.wake_with_cluster(&queue, &world.sim_clusters);
    queue.wake_on(&world.secrets, |secret| secret.metadata.controller_key::<SimCluster>());
    let endpoints = Endpoints::new(world.sites.local.clone(), options);
    service.control(&queue, &world.sim_clusters, Clusters { world: world.clone(), endpoints });
}

struct Clusters {
    world: World,
    endpoints: Endpoints,
}

impl Reconciler for Clusters {
    type Object = SimCluster;

    async fn reconcile(&self, sim: Arc<SimCluster>, writes: &Writes) -> Result<Wake> {
        let now = host::now();
        let mut wake = Wake::NEVER;
        let writer = writes.to(&self.world.sim_clusters);
        let Some(cluster) = world::owner_key(&sim.metadata, "Cluster") else { return Ok(wake) };
        let is_paused = self.world.is_paused(&sim.metadata);
        if let Some(deleted) = sim.metadata.deletion_timestamp.as_ref().filter(|_| !is_paused) {
            if sim.metadata.has_finalizer(FINALIZER)
                && sim.spec.delete_seconds.has_passed(deleted.0, now, &mut wake)
            {
                self.delete_nodes(&sim, &cluster, writes).await?;
                writer.remove_finalizer(&sim, FINALIZER).await?;
            }
            return Ok(wake);
        }

        // Pausing stops a provider, not the cluster that it has built.
        if is_paused && !sim.spec.control_plane_endpoint.is_valid() {
            return Ok(wake);
        }
        let endpoint = match &sim.spec.workload_kubeconfig_secret {
            Some(source) => self.connect(&sim, &cluster, source, writes).await,
            None => self.serve(&sim, &cluster, writes).await,
        };
        if endpoint.is_err() {
            wake.include(Wake::after(now, RETRY_SECONDS));
        }
        if is_paused {
            return Ok(wake);
        }
        match endpoint {
            Ok(endpoint)
                if endpoint != sim.spec.control_plane_endpoint
                    || !sim.metadata.has_finalizer(FINALIZER) =>
            {
                let patch = json!({
                    "metadata": {"finalizers": world::with_finalizer(&sim.metadata)},
                    "spec": {"controlPlaneEndpoint": endpoint},
                });
                writer.patch_unchanged(&sim, patch).await?;
            }
            outcome => {
                let failure = outcome.err().map(|error| format!("{error:#}"));
                let owner = self.world.cluster_of(&sim.metadata);
                let has_control_plane = owner.is_some_and(|it| world::has_control_plane(&it));
                let status = status(&sim, failure, has_control_plane, now, &mut wake);
                writer.status(&sim, &sim.status, &status).await?;
            }
        }
        Ok(wake)
    }

    fn forget(&self, key: &Key) {
        self.endpoints.close(key);
        self.world.sites.disconnect(key);
    }
}

fn status(
    sim: &SimCluster,
    failure: Option<String>,
    has_control_plane: bool,
    now: Timestamp,
    wake: &mut Wake,
) -> Status {
    let mut status = sim.status.clone();
    let started = *status.started_at.get_or_insert(now);
    status.initialization.provisioned |= failure.is_none()
        && !sim.spec.never_provisions
        && (has_control_plane || !sim.spec.waits_for_control_plane)
        && sim.spec.provision_seconds.has_passed(started, now, wake);
    status.failure_domains =
        sim.spec.failure_domains.iter().map(|name| FailureDomain::new(name, true)).collect();
    let ready = match failure {
        Some(cause) => Verdict::foreign(false.into(), "EndpointFailed").because(cause),
        None if status.initialization.provisioned => Verdict::foreign(true.into(), "Ready"),
        None => Verdict::foreign(false.into(), "Provisioning")
            .because("Waiting for simulated infrastructure"),
    };
    Conditions::new(&mut status.conditions, sim.metadata.generation, now).set(READY, ready);
    status
}

impl Clusters {
    async fn serve(&self, sim: &SimCluster, cluster: &Key, writes: &Writes) -> Result<ApiEndpoint> {
        let key = sim.metadata.key();
        let port = sim.spec.control_plane_endpoint.port.and_then(|port| port.try_into().ok());
        let port = self.endpoints.listen(&key, port)?;
        let host = &self.endpoints.options.advertise_host;
        let secret = match self.world.secrets.get(&kubeconfig_secret(cluster))? {
            // The kubeconfig waits until the port is stored, as a restart would choose another.
            None if !sim.spec.withhold_kubeconfig && sim.spec.control_plane_endpoint.is_valid() => {
                let data = credentials::generate(cluster.name(), host, port)?;
                Some(Arc::new(self.create_secret(sim, cluster, data, writes).await?))
            }
            present => present,
        };
        let access = secret.filter(|_| !sim.spec.unreachable);
        self.endpoints.admit(&key, cluster, access.as_deref())?;
        Ok(ApiEndpoint::new(host, port.into()))
    }

    async fn connect(
        &self,
        sim: &SimCluster,
        cluster: &Key,
        source: &str,
        writes: &Writes,
    ) -> Result<ApiEndpoint> {
        let client = self.world.secrets.client();
        let target = kubeconfig_secret(cluster);
        let secret: Option<Secret> =
            client.get(&Collection::of::<Secret>(), &cluster.sibling(source)).await?;
        let named = || format!("the Secret {source} in spec.workloadKubeconfigSecret");
        let secret = secret.with_context(|| format!("{} does not exist", named()))?;
        let text = kubeconfig_in(&secret)
            .with_context(|| format!("{} has no key {KUBECONFIG_KEY:?}", named()))?;
        if source != target.name() {
            let data = json!({KUBECONFIG_KEY: text});
            match self.world.secrets.get(&target)? {
                None => drop(self.create_secret(sim, cluster, data, writes).await?),
                Some(copy) if kubeconfig_in(&copy) != Some(text) => {
                    writes.to(&self.world.secrets).patch(&copy, json!({"data": data})).await?;
                }
                Some(_) => {}
            }
        }
        let config = load_kubeconfig(client, cluster).await.map_err(anyhow::Error::msg)?;
        let url = &config.cluster_url;
        let endpoint =
            ApiEndpoint::new(url.host().unwrap_or_default(), url.port_u16().unwrap_or(443).into());
        self.world.sites.connect(&sim.metadata.key(), &text.0, config)?;
        Ok(endpoint)
    }

    async fn create_secret(
        &self,
        sim: &SimCluster,
        cluster: &Key,
        data: Value,
        writes: &Writes,
    ) -> Result<Secret> {
        let key = kubeconfig_secret(cluster);
        let secret = json!({
            "metadata": {
                "name": key.name(),
                "labels": {SIMULATED_LABEL: "true", labels::CLUSTER_NAME: cluster.name()},
                "ownerReferences": [owner_reference(sim, true)],
            },
            "type": "cluster.x-k8s.io/secret",
            "data": data,
        });
        Ok(writes.to(&self.world.secrets).create(&key, &secret).await?)
    }

    /// A real cluster's Nodes go with its API server, so the core leaves them behind.
    async fn delete_nodes(&self, sim: &SimCluster, cluster: &Key, writes: &Writes) -> Result<()> {
        let sites = &self.world.sites;
        let remote = sites.remote(&sim.metadata.key());
        let site = remote.filter(|site| site.nodes.failure().is_none());
        let nodes = site.map_or_else(|| sites.local.nodes.clone(), |site| site.nodes);
        for node in nodes.select(&NODES_BY_CLUSTER, &cluster.to_string()) {
            writes.to(&nodes).delete(&node).await?;
        }
        Ok(())
    }
}

fn kubeconfig_in(secret: &Secret) -> Option<&ByteString> {
    secret.data.as_ref()?.get(KUBECONFIG_KEY)
}
