//! Internal to Drover: the MachineHealthCheck controller.
//!
//! `controller` serves either API, through a dialect: `cluster_api` or `openshift`.

mod cluster_api;
mod controller;
mod openshift;

use drover_runtime::{Service, ServiceArgs, gate::GateArgs, service::Program};

/// Checks the health of Machines, and has the unhealthy ones replaced or repaired.
#[derive(Debug, clap::Parser)]
#[command(name = "drover-health-controller", version)]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,

    #[command(flatten)]
    gate: GateArgs,

    /// Whose MachineHealthChecks to serve
    #[arg(long, value_enum, default_value_t = Api::ClusterApi)]
    api: Api,

    #[command(flatten)]
    own: HealthArgs,
}

#[derive(Clone, Debug, clap::Args)]
pub struct HealthArgs {
    /// Health checks to work on at once
    #[arg(long, default_value_t = 10, value_name = "N")]
    machinehealthcheck_concurrency: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Api {
    /// cluster.x-k8s.io/v1beta2
    ClusterApi,
    /// machine.openshift.io/v1beta1. It uses no limiter, and always holds the lease of OpenShift's
    /// own health checker, in openshift-machine-api unless --leader-elect-namespace is given
    Openshift,
}

impl Program for Args {
    const NAME: &str = "drover-health-controller";

    fn service_args(&self) -> ServiceArgs {
        let mut args = self.service.clone();
        if self.api == Api::Openshift {
            args.leader_elect = true;
            args.leader_elect_namespace.get_or_insert(openshift::LEASE_NAMESPACE.into());
        }
        args
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        match self.api {
            Api::ClusterApi => self.own.start(&service, &self.gate),
            Api::Openshift => openshift::start(&service, self.own.machinehealthcheck_concurrency),
        }
        Ok(())
    }
}

impl HealthArgs {
    /// For Cluster API's health checks.
    pub fn start(self, service: &Service, gate: &GateArgs) {
        service.use_lease(&service.lease_of(Args::NAME));
        cluster_api::start(service, gate, self.machinehealthcheck_concurrency);
    }
}
