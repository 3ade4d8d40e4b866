//! A service's life: set up, fill the caches, win the lease, work, and stop in order.

use super::{
    Service, ServiceArgs, Task, endpoints,
    exclusion::Exclusion,
    handover::{self, Note},
    leadership::Leadership,
    telemetry::Telemetry,
};
use crate::{Queue, client};
use anyhow::Context;
use futures::future::join_all;
use std::{
    process::ExitCode,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    task::JoinSet,
    time::{sleep, timeout},
};

/// How long work under way may take to finish at shutdown.
const DRAIN_LIMIT: Duration = Duration::from_secs(10);
const RELEASE_LIMIT: Duration = Duration::from_secs(2);

/// A service's command line, and what it starts.
pub trait Program: Send + 'static {
    /// Its binary's name.
    const NAME: &str;

    fn service_args(&self) -> ServiceArgs;

    /// Registers caches and work on `service`, and returns.
    fn set_up(self, service: Service) -> impl Future<Output = anyhow::Result<()>> + Send;
}

/// The whole of a service's `main`.
pub fn main<P: Program>(program: P) -> ExitCode {
    let name = P::NAME;
    // A service mostly waits for the API server. More threads would only cost wake-ups and memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.context("cannot start threads").and_then(|runtime| {
        let result = runtime.block_on(async {
            let telemetry = Telemetry::start(name, program.service_args().logging_format)?;
            let result = run_as_process(program).await;
            telemetry.flush().await;
            anyhow::Ok(result)
        });
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => tracing::error!(error = format!("{error:#}"), "stopping"),
        Err(error) => eprintln!("{name}: {error:#}"),
    }
    ExitCode::FAILURE
}

async fn run_as_process(program: impl Program) -> anyhow::Result<()> {
    crate::tls::install_provider();
    // Each Cluster takes a few sockets, and container runtimes may start a process with 1,024.
    rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;
    let ServiceArgs { kubeconfig, context, .. } = program.service_args().checked()?;
    let config = match (kubeconfig, context) {
        (None, None) => client::infer_config().await?,
        (path, context) => client::load_config(path.as_deref(), context).await?,
    };
    let service = Service::new(&program, config)?;
    cancel_on_signal(&service)?;
    endpoints::serve(&service).await?;
    run(service, program).await
}

/// Runs a service until its shutdown, or until it fails or loses its lease.
pub async fn run(service: Service, program: impl Program) -> anyhow::Result<()> {
    let set_up = program.set_up(service.clone());
    let Some(result) = service.shutdown().run_until_cancelled(set_up).await else {
        return Ok(());
    };
    result?;
    service.0.shared.lock().clear();
    service.0.is_set_up.store(true, Ordering::SeqCst);

    let mut tasks = JoinSet::new();
    for task in std::mem::take(&mut *service.0.tasks.lock()) {
        tasks.spawn(task);
    }
    let leader_tasks = std::mem::take(&mut *service.0.leader_tasks.lock());
    if service.args().rehearse {
        return rehearse(&service, leader_tasks).await;
    }
    let mut leadership = (service.args().leader_elect && !leader_tasks.is_empty())
        .then(|| Leadership::new(&service));
    service.metrics().set_leading(service.name(), false);
    let exclusion = service.0.replaces_cluster_api.load(Ordering::SeqCst).then(|| {
        let (sender, held) = oneshot::channel();
        let keeping = service
            .shutdown()
            .clone()
            .run_until_cancelled_owned(Exclusion::new(&service).run(sender));
        tasks.spawn(async { keeping.await.unwrap_or(Ok(())) });
        held
    });

    let notes = tokio::select! {
        biased;
        notes = lead(&service, exclusion, leadership.as_mut()) => notes,
        failure = first_failure(&mut tasks) => return Err(failure),
        () = service.shutdown().cancelled() => return drain(&mut tasks).await,
    };
    let lost = async {
        match &mut leadership {
            Some(leadership) => leadership.keep().await,
            None => std::future::pending().await,
        }
    };
    let has_begun = tokio::select! {
        biased;
        () = lost => anyhow::bail!("lost the lease"),
        failure = first_failure(&mut tasks) => return Err(failure),
        has_begun = work(&service, &notes, leader_tasks) => has_begun?,
    };
    if let Some(leadership) = &mut leadership {
        // Until they have caught up, the caches may lack the writes of the leader before.
        let progress = if has_begun { handover::progress(&service).await } else { [].into() };
        if let Ok(Err(error)) = timeout(RELEASE_LIMIT, leadership.release(&progress)).await {
            tracing::warn!(error = error.to_string(), "the lease is left to expire");
        }
    }
    // Last, since the webhook goes on serving for some seconds.
    drain(&mut tasks).await
}

/// Runs the controllers, without any lease, until each object has had its pass.
async fn rehearse(service: &Service, leader_tasks: Vec<Task>) -> anyhow::Result<()> {
    const POLL: Duration = Duration::from_millis(50);
    while service.unready_reason().is_some() {
        if let Some(failure) = service.caches().iter().find_map(|cache| cache.failure()) {
            anyhow::bail!(failure);
        }
        anyhow::ensure!(!service.shutdown().is_cancelled(), "interrupted");
        sleep(POLL).await;
    }
    let _running: JoinSet<_> = leader_tasks.into_iter().collect();
    // Passes start connections and connections wake passes, so both must be quiet at once.
    let is_connecting = || Arc::strong_count(&service.0.connecting) > 1;
    while is_connecting()
        || !service.metrics().queues().iter().all(Queue::is_empty)
        || is_connecting()
    {
        anyhow::ensure!(!service.shutdown().is_cancelled(), "interrupted");
        sleep(POLL).await;
    }
    Ok(())
}

/// Waits until the caches are full and the leases are held. Returns the predecessors' notes.
async fn lead(
    service: &Service,
    exclusion: Option<oneshot::Receiver<bool>>,
    leadership: Option<&mut Leadership>,
) -> Vec<Note> {
    let caches = service.caches();
    join_all(caches.iter().map(|cache| cache.synced())).await;
    if let Some(held) = exclusion {
        // Its sender goes only at shutdown.
        let Ok(follows_cluster_api) = held.await else { return std::future::pending().await };
        if follows_cluster_api {
            join_all(caches.iter().map(|cache| cache.refresh())).await;
        }
    }
    match leadership {
        Some(leadership) => leadership.acquire().await,
        None => Vec::new(),
    }
}

/// Runs the leader's tasks until shutdown. Returns whether it came as far as starting them.
async fn work(service: &Service, notes: &[Note], leader_tasks: Vec<Task>) -> anyhow::Result<bool> {
    let shutdown = service.shutdown();
    if shutdown.run_until_cancelled(handover::catch_up(service, notes)).await.is_none() {
        return Ok(false);
    }
    tracing::info!(identity = service.identity(), "started");
    service.metrics().set_leading(service.name(), true);
    let mut tasks: JoinSet<_> = leader_tasks.into_iter().collect();
    if let Some(failure) = shutdown.run_until_cancelled(first_failure(&mut tasks)).await {
        return Err(failure);
    }
    tracing::info!("shutting down");
    drain(&mut tasks).await.map(|()| true)
}

async fn first_failure(tasks: &mut JoinSet<anyhow::Result<()>>) -> anyhow::Error {
    while let Some(ended) = tasks.join_next().await {
        match ended {
            Ok(Ok(())) => {}
            Ok(Err(error)) => return error,
            Err(panic) => return panic.into(),
        }
    }
    std::future::pending().await
}

/// Fails if work is cut short: the lease must then run out, as a write may still be under way.
async fn drain(tasks: &mut JoinSet<anyhow::Result<()>>) -> anyhow::Result<()> {
    let all_ended = async { while tasks.join_next().await.is_some() {} };
    timeout(DRAIN_LIMIT, all_ended)
        .await
        .with_context(|| format!("work was still under way after {DRAIN_LIMIT:?}"))
}

fn cancel_on_signal(service: &Service) -> anyhow::Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let mut signals = signal(kind).context("cannot handle signals")?;
        let shutdown = service.shutdown().clone();
        tokio::spawn(async move {
            signals.recv().await;
            shutdown.cancel();
        });
    }
    Ok(())
}
