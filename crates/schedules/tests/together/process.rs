//! A service as a process: the product's own start-up, on a runtime of its own with a paused clock.
//!
//! So a crash is a dropped runtime, and a freeze is a runtime that is not given its turns.

use crate::{
    network,
    world::{Shared, World, timestamp},
};
use drover_runtime::{
    Service, ServiceArgs,
    host::{self, Host},
    service::{self, Program},
};
use futures::{FutureExt, StreamExt, channel::mpsc, future::BoxFuture};
use jiff::{SignedDuration, Timestamp};
use std::{io, rc::Rc, sync::Arc, time::Duration};
use tokio::{
    io::DuplexStream,
    runtime::{Builder, Handle, Runtime},
    sync::Notify,
    task::{JoinHandle, yield_now},
    time::{Instant, advance, timeout_at},
};

pub const LEASE_SECONDS: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Webhook,
    Provider,
    Limiter,
    Machine,
    Deployment,
    Pool,
    Health,
    /// The five before it, in one process. The webhook stays apart, since it must never fail here.
    Manager,
}

impl Role {
    /// Those that suffer faults, and whose writes are judged.
    pub const DROVER: [Self; 6] =
        [Self::Limiter, Self::Machine, Self::Deployment, Self::Pool, Self::Health, Self::Manager];
}

/// What the world knows of a process.
pub struct Process {
    pub id: usize,
    pub role: Role,
    pub name: String,
    /// The world's time and the runtime's, when it started.
    born: (Duration, Instant),
    skew: SignedDuration,
    /// Ends its turn at once.
    pub halt: Notify,
}

impl Process {
    /// The world's time as far as this process has come. Call it only on the process's runtime.
    pub fn time(&self) -> Duration {
        self.born.0 + self.born.1.elapsed()
    }
}

struct SimulatedHost {
    world: Shared,
    process: Arc<Process>,
}

impl Host for SimulatedHost {
    fn now(&self) -> Timestamp {
        timestamp(self.process.time()) + self.process.skew
    }

    fn connect(&self, config: &kube::Config) -> kube::Client {
        network::connect(&self.world, &self.process, config)
    }

    fn route(&self, limiter: drover_limiter_client::Config) -> drover_limiter_client::Config {
        let world = self.world.clone();
        limiter.through(move || world.lock().dial_limiter())
    }
}

pub struct Running {
    pub process: Arc<Process>,
    pub frozen_until: Duration,
    host: Rc<SimulatedHost>,
    main: JoinHandle<anyhow::Result<()>>,
    runtime: Runtime,
}

impl Running {
    pub fn start(shared: &Shared, role: Role) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = runtime.unwrap();
        let mut world = shared.lock();
        world.started += 1;
        let id = world.started;
        let process = Arc::new(Process {
            id,
            role,
            name: format!("{role:?}#{id}"),
            born: (world.now, runtime.block_on(async { Instant::now() })),
            skew: world.skew_for(role),
            halt: Notify::new(),
        });
        world.processes.push(process.clone());
        world.trace(format_args!("{} starts", process.name));
        let main = runtime.spawn(main_of(shared, &mut world, role));
        let host = Rc::new(SimulatedHost { world: shared.clone(), process: process.clone() });
        Self { process, frozen_until: Duration::ZERO, host, main, runtime }
    }

    /// Runs it from the world's time `from` to `until`.
    pub fn run(&self, from: Duration, until: Duration) {
        let process = &self.process;
        self.block_on(async {
            let missed = from.saturating_sub(process.time());
            if !missed.is_zero() {
                advance(missed).await;
            }
            let deadline = process.born.1 + (until - process.born.0);
            drop(timeout_at(deadline, process.halt.notified()).await);
        });
    }

    /// Lets requests that it has sent leave, as they would without the process's help.
    pub fn flush(&self) {
        self.block_on(async {
            for _ in 0..20 {
                yield_now().await;
            }
        });
    }

    /// How it has ended, if it has.
    pub fn exit(&mut self) -> Option<anyhow::Result<()>> {
        self.main.is_finished().then(|| self.runtime.block_on(&mut self.main).unwrap())
    }

    fn block_on(&self, work: impl Future<Output = ()>) {
        host::run_on(self.host.clone(), || self.runtime.block_on(work));
    }
}

fn main_of(
    shared: &Shared,
    world: &mut World,
    role: Role,
) -> BoxFuture<'static, anyhow::Result<()>> {
    // Longer than the defaults, as renewals would otherwise be most of the work.
    let common = format!(
        "--leader-elect={} --leader-elect-namespace=default --leader-elect-retry-period=8s \
         --leader-elect-renew-deadline=20s --leader-elect-lease-duration={LEASE_SECONDS}s",
        world.faults.elects_leaders && Role::DROVER.contains(&role)
    );
    let gate = "--limiter-url=https://limiter --limiter-ca-file=none --limiter-token-file=token";
    let no_migration = "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields";
    let flags = match role {
        Role::Webhook | Role::Provider => common,
        Role::Limiter | Role::Manager => common + " --grpc-addr=127.0.0.1:1 --tls-cert-dir=none",
        Role::Machine => format!("{common} {gate} {no_migration}"),
        _ => format!("{common} {gate}"),
    };
    let mut limiter = || Limiter(parse(&flags), world.network.listen_as_limiter());
    match role {
        Role::Webhook => run(Webhook(parse(&flags), shared.clone())),
        Role::Provider => run(parse::<drover_sim::Args>(&flags)),
        Role::Limiter => run(limiter()),
        Role::Manager => run(Manager(parse(&format!("{gate} {no_migration}")), limiter())),
        Role::Machine => run(parse::<drover_machine::Args>(&flags)),
        Role::Deployment => run(parse::<drover_deployment::Args>(&flags)),
        Role::Pool => run(parse::<drover_pool::Args>(&flags)),
        Role::Health => run(parse::<drover_health::Args>(&flags)),
    }
}

fn parse<A: clap::Args>(flags: &str) -> A {
    let token = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/together/token");
    let flags = flags.split(' ').map(|flag| flag.replace("=token", &format!("={token}")));
    let command = A::augment_args(clap::Command::new("service").no_binary_name(true));
    A::from_arg_matches(&command.get_matches_from(flags)).unwrap()
}

fn run(program: impl Program) -> BoxFuture<'static, anyhow::Result<()>> {
    let config = kube::Config::new("https://management".parse().unwrap());
    async { service::run(Service::new(&program, config)?, program).await }.boxed()
}

/// The limiter, on the world's connections in place of a port.
struct Limiter(drover_limiter::Args, mpsc::UnboundedReceiver<DuplexStream>);

impl Program for Limiter {
    const NAME: &str = drover_limiter::Args::NAME;

    fn service_args(&self) -> ServiceArgs {
        self.0.service_args()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.0.own.serve(&service, self.1.map(io::Result::Ok));
        Ok(())
    }
}

struct Manager(drover_manager::Controllers, Limiter);

impl Program for Manager {
    const NAME: &str = drover_manager::Args::NAME;

    fn service_args(&self) -> ServiceArgs {
        self.1.service_args()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        self.0.start(&service);
        self.1.set_up(service).await
    }
}

/// The webhook, whose routes the world calls directly.
struct Webhook(ServiceArgs, Shared);

impl Program for Webhook {
    const NAME: &str = drover_webhook::Args::NAME;

    fn service_args(&self) -> ServiceArgs {
        self.0.clone()
    }

    async fn set_up(self, service: Service) -> anyhow::Result<()> {
        let router = drover_webhook::server::router(&service);
        self.1.lock().network.webhook = Some((router, Handle::current()));
        Ok(())
    }
}
