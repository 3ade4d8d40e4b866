//! The caches that more than one service reads, each with all that any of them needs.

use drover_api::{
    Cluster, ClusterClass, Machine, MachineDeployment, MachineHealthCheck, MachinePool, MachineSet,
    field_managers,
};
use drover_deployment::trim;
use drover_domain::{gate::StoredLimit, managed_fields};
use drover_runtime::{
    Service,
    cache::{Sieve, Sifting, drop_managed_fields},
    provider::{self, Reading},
    workload::Workloads,
};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::PartialObjectMeta;

/// Its set reads the metadata, and its Machine the rest.
const CLONE: Sieve = Sieve { metadata: &[], ..drover_machine::PART_OF_MACHINE };

pub fn share(service: &Service) {
    let clusters = service.share_watch::<Cluster>(trim::generated);
    service.share_watch::<MachineDeployment>(trim::generated);
    service.share_watch::<MachineSet>(trim::set);
    service.share_watch(|machine: &mut Machine| {
        managed_fields::compact(&mut machine.metadata, &[field_managers::MACHINE_SET]);
    });
    service.share_watch::<ClusterClass>(drop_managed_fields);
    service.share_watch::<MachinePool>(drop_managed_fields);
    service.share_watch::<MachineHealthCheck>(drop_managed_fields);
    service.share_watch::<StoredLimit>(drop_managed_fields);
    service.share_watch::<PartialObjectMeta<Namespace>>(drop_managed_fields);
    let sifting: Sifting = |it| trim::is_clone(it).then_some(&CLONE);
    provider::share(service, Reading { sifting: Some(sifting), trim: trim::provider_object });
    Workloads::share(service, &clusters);
}
