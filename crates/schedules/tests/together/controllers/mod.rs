//! The controllers. Each calls the product's planner, and models the I/O around it: what wakes a
//! pass, how its snapshot is read, and the order and guards of its writes.

mod cluster;
mod deployment;
mod gate;
mod health;
mod limiter;
mod machine;
mod pool;
mod topology;

pub use gate::Desk;

use crate::{
    pass::{Pass, Result},
    server::*,
    services::{News, Service},
    world::Millis,
};
use drover_runtime::{MetaExt, Wake};
use futures::{FutureExt, future::LocalBoxFuture};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Cluster,
    Machine,
    Deployment,
    Set,
    Topology,
    Pool,
    Members,
    Health,
    Limiter,
}

impl Role {
    pub const ALL: [Self; 9] = [
        Self::Cluster,
        Self::Machine,
        Self::Deployment,
        Self::Set,
        Self::Topology,
        Self::Pool,
        Self::Members,
        Self::Health,
        Self::Limiter,
    ];

    pub fn service(self) -> Service {
        match self {
            Self::Cluster | Self::Machine => Service::Machine,
            Self::Deployment | Self::Set | Self::Topology => Service::Deployment,
            Self::Pool | Self::Members => Service::Pool,
            Self::Health => Service::Health,
            Self::Limiter => Service::Limiter,
        }
    }

    /// The longest that a pass waits in the queue. Changes that arrive meanwhile share it.
    pub fn pace(self) -> Millis {
        match self {
            Self::Machine | Self::Limiter => 1500,
            Self::Cluster => 15_000,
            _ => 5000,
        }
    }

    /// The objects that get a pass when the service starts.
    pub fn objects(self, server: &Server) -> Vec<String> {
        let kind = match self {
            Self::Cluster | Self::Topology => Kind::Cluster,
            Self::Machine => Kind::Machine,
            Self::Deployment => Kind::MachineDeployment,
            Self::Set => Kind::MachineSet,
            Self::Pool | Self::Members => Kind::MachinePool,
            Self::Health => Kind::MachineHealthCheck,
            Self::Limiter => return vec![limiter::LEDGER.into()],
        };
        server.any(kind).metadata().iter().map(|it| it.name().to_owned()).collect()
    }

    pub fn woken(self, news: &News) -> Vec<String> {
        match self {
            Self::Cluster => cluster::woken(news),
            Self::Machine => machine::woken(news),
            Self::Deployment => deployment::woken_deployments(news),
            Self::Set => deployment::woken_sets(news),
            Self::Topology => topology::woken(news),
            Self::Pool | Self::Members => pool::woken(news),
            Self::Health => health::woken(news),
            Self::Limiter => limiter::woken(news),
        }
    }

    pub fn pass(self, pass: Pass) -> LocalBoxFuture<'static, Result<Wake>> {
        match self {
            Self::Cluster => cluster::reconcile(pass).boxed_local(),
            Self::Machine => machine::reconcile(pass).boxed_local(),
            Self::Deployment => deployment::reconcile_deployment(pass).boxed_local(),
            Self::Set => deployment::reconcile_set(pass).boxed_local(),
            Self::Topology => topology::reconcile(pass).boxed_local(),
            Self::Pool => pool::reconcile_pool(pass).boxed_local(),
            Self::Members => pool::reconcile_members(pass).boxed_local(),
            Self::Health => health::reconcile(pass).boxed_local(),
            Self::Limiter => limiter::reconcile(pass).boxed_local(),
        }
    }
}

/// Whether the Cluster has changed in what its members read of it.
fn is_cluster_news(news: &News) -> bool {
    news.affects(CLUSTERS, |cluster| {
        (cluster.metadata.is_deleting(), &cluster.status.initialization)
    })
}
