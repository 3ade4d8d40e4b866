//! The caches that the topology's controllers read and write through.

use drover_api::{
    Cluster, ClusterClass, GROUP, Machine, MachineDeployment, MachineSet, ProviderRef, VERSION,
    field_managers, labels,
};
use drover_domain::{
    Key, managed_fields,
    provider::{Contract, ProviderObject, Referenced},
};
use drover_runtime::{
    Cache, Collection, Error, Index, Service, Writes,
    extensions::Extensions,
    policies::PolicyWatch,
    provider::{ProviderKind, Providers},
};
use drover_topology_plan::{activity, copies::cluster_of, gather::Source};
use kube::core::DynamicObject;

const GENERATED_KINDS: [&str; 3] = ["MachineDeployment", "MachinePool", "MachineHealthCheck"];

pub static BY_CLUSTER_LABEL: Index<DynamicObject> =
    Index::new(|object| cluster_of(&object.metadata).iter().map(Key::to_string).collect());

/// What the deployment controller watches anyway.
pub struct Shared {
    pub clusters: Cache<Cluster>,
    pub deployments: Cache<MachineDeployment>,
    pub sets: Cache<MachineSet>,
    /// With their labels, version and kubelet version.
    pub machines: Cache<Machine>,
    /// Must keep the content and `capi-topology`'s managed fields of all but Machines' own objects.
    pub providers: Providers,
    pub extensions: Extensions,
    pub policies: PolicyWatch,
    pub intents: crate::Intents,
}

pub struct World {
    pub service: Service,
    pub shared: Shared,
    pub classes: Cache<ClusterClass>,
    /// Deployments, pools and health checks with the owned label, as they were applied.
    pub generated: [Cache<DynamicObject>; 3],
}

impl World {
    pub fn start(service: &Service, shared: Shared) -> Self {
        let generated = GENERATED_KINDS.map(|kind| {
            let owned = Collection::of_kind(&format!("{GROUP}/{VERSION}"), kind)
                .labels(labels::TOPOLOGY_OWNED);
            service.watch_collection(
                owned.within(service.args().namespace.as_deref()),
                |object: &mut DynamicObject| {
                    managed_fields::compact(&mut object.metadata, &[field_managers::TOPOLOGY]);
                    activity::trim_status(object);
                },
            )
        });
        Self { service: service.clone(), classes: service.watch(), generated, shared }
    }

    /// The watch through which objects of this kind are read and written.
    pub fn kind(&self, api_version: &str, kind: &str) -> anyhow::Result<ProviderKind> {
        match GENERATED_KINDS
            .iter()
            .position(|generated| *generated == kind)
            .filter(|_| api_version.split('/').next() == Some(GROUP))
        {
            Some(index) => Ok(ProviderKind {
                contract: Contract::V1Beta2,
                cache: self.generated[index].clone(),
            }),
            None => self.shared.providers.kind_at(api_version, kind).map_err(anyhow::Error::msg),
        }
    }

    pub fn generated_for(&self, cluster: &Key) -> Vec<ProviderObject> {
        let objects = self
            .generated
            .iter()
            .flat_map(|cache| cache.select(&BY_CLUSTER_LABEL, &cluster.to_string()));
        objects.map(|object| ProviderObject { contract: Contract::V1Beta2, object }).collect()
    }
}

/// Reads providers' objects for one pass.
pub struct Cached<'a> {
    pub providers: &'a Providers,
    pub writes: &'a Writes,
}

impl Source for Cached<'_> {
    async fn get(
        &self,
        namespace: &str,
        reference: &ProviderRef,
        version: Option<&str>,
    ) -> anyhow::Result<Option<ProviderObject>> {
        let kind = match version {
            Some(version) => self
                .providers
                .kind_at(&format!("{}/{version}", reference.api_group), &reference.kind),
            None => self.providers.kind(&reference.api_group, &reference.kind),
        };
        match kind
            .map_err(anyhow::Error::msg)?
            .get(&Key::new(namespace, &reference.name), self.writes)
            .await
        {
            Referenced::Found(object) => Ok(Some(object)),
            Referenced::Missing => Ok(None),
            Referenced::Unavailable(cause) | Referenced::UnknownKind(cause) => {
                Err(anyhow::Error::msg(cause))
            }
        }
    }
}

/// A failure in words for a condition. One that only calls for a newer view stays an error, since
/// it is no news for users.
pub fn failure_of(outcome: anyhow::Result<()>) -> anyhow::Result<Option<String>> {
    match outcome {
        Err(error) if error.downcast_ref().is_some_and(Error::is_stale) => Err(error),
        outcome => Ok(outcome.err().map(|error| format!("{error:#}"))),
    }
}
