//! Brings a stack up in order, and keeps it running.

use crate::{
    access,
    control_plane::{self, API_SERVER, CONTROLLER_MANAGER, ETCD},
    dir::{Dir, State},
    install::{self, Installation},
    kubeconfig::Connection,
    objects::{FIELD_MANAGER, Objects},
    pid_file,
    pki::Authority,
    ports,
    programs::Programs,
    report,
    services::{SERVICES, Service},
    shutdown::{self, SUPERVISOR},
    supervisor::Supervisor,
    takeover,
};
use anyhow::{Context, Result, anyhow, ensure};
use std::{
    ffi::OsString,
    fs::File,
    net::SocketAddr,
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::{sleep, timeout},
};

const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(100);

/// What to run.
pub struct Options {
    pub dir: Dir,
    pub services: Vec<&'static Service>,
    /// An API server to use in place of starting one.
    pub existing_cluster: Option<ExistingCluster>,
    /// More flags, each with the name of its process.
    pub flags: Vec<(String, String)>,
    /// A folder with the services' own programs, to run in place of `drover run`.
    pub programs: Option<PathBuf>,
}

pub struct ExistingCluster {
    pub kubeconfig: PathBuf,
    pub take_over: bool,
}

/// A directory that this process has to itself. Call [`Stack::stop`] however [`Stack::start`] ends.
pub struct Stack {
    options: Options,
    supervisor: Supervisor,
    /// Set once started.
    renewal: Option<(Objects, SystemTime)>,
    ports: Option<ports::Claim>,
    _lock: File,
}

impl Stack {
    /// Takes the directory. Fails if a stack already runs there.
    pub fn open(options: Options) -> Result<Self> {
        let mut processes: Vec<&str> =
            options.services.iter().map(|service| service.name).collect();
        if options.existing_cluster.is_none() {
            processes.extend([ETCD, API_SERVER, CONTROLLER_MANAGER]);
        }
        for (process, flag) in &options.flags {
            ensure!(
                processes.contains(&process.as_str()),
                "cannot pass {flag:?} to {process:?}: the processes are {}",
                processes.join(", ")
            );
        }
        options.dir.create()?;
        let lock = shutdown::lock(&options.dir)?;
        Ok(Self {
            supervisor: Supervisor::new(options.dir.clone()),
            options,
            renewal: None,
            ports: None,
            _lock: lock,
        })
    }

    /// Returns once every service is ready. Safe to cancel.
    pub async fn start(&mut self) -> Result<()> {
        let dir = self.options.dir.clone();
        let services = self.options.services.clone();
        // Read before the clean-up, in case the user names this directory's own kubeconfig.
        let existing = self.options.existing_cluster.as_ref();
        let existing = existing.map(|cluster| Connection::read(&cluster.kubeconfig)).transpose()?;
        if shutdown::clean_up(&dir, &mut || ()).await? {
            report("cleaned up after an earlier run that did not stop properly");
        }
        let mut state = dir.state()?.context("state.json has vanished")?;
        self.ports = Some(ports::assign(&mut state.ports)?);
        dir.save_state(&state)?;
        let authority = Authority::open(&dir)?;
        // Also for a service that is left out, so that it can be run by hand.
        for listener in SERVICES.iter().flat_map(|service| service.listeners) {
            authority.server(listener.name)?.save(&dir.certificates(listener.name))?;
        }
        let mut installation = Installation::new(&services, &state, &authority.certificate)?;

        let (connection, programs) = match existing {
            Some(connection) => (connection, None),
            None => {
                let programs = tokio::task::spawn_blocking(Programs::find_or_install).await??;
                (control_plane::prepare(&dir, &state, &authority)?, Some(programs))
            }
        };
        connection.save(&dir.kubeconfig())?;
        let objects = Objects::connect(&dir.kubeconfig(), FIELD_MANAGER).await?;
        if let Some(programs) = &programs {
            self.start_api_server(programs, &state, &objects).await?;
        }
        if let Some(cluster) = &self.options.existing_cluster {
            installation.rename_for_shared_cluster(&state);
            let borrowed = timeout(
                PATIENCE,
                takeover::borrow(&objects, &dir, &installation, cluster.take_over),
            )
            .await;
            let borrowed = borrowed.context("its API server does not answer").flatten();
            borrowed
                .with_context(|| format!("cannot use the cluster in {:?}", cluster.kubeconfig))?;
        }

        report("installing CRDs, webhooks and RBAC");
        installation.apply(&objects).await?;
        access::grant(&objects, &services).await?;
        let renew_at = access::issue_tokens(&objects, &dir, &services).await?;
        self.wait_for("the CRDs", PATIENCE, async || installation.check_served(&objects).await)
            .await?;
        // Only now, or its garbage collector would overlook our kinds for half a minute.
        if let Some(programs) = programs {
            self.spawn(
                CONTROLLER_MANAGER,
                programs.controller_manager,
                control_plane::controller_manager_arguments(&dir),
            )?;
        }
        self.wait_for_roles(&objects).await?;

        report(format_args!(
            "starting {}",
            services.iter().map(|service| service.name).collect::<Vec<_>>().join(", ")
        ));
        // The webhook first, since the others' writes pass through it.
        let (webhook, others): (Vec<&Service>, Vec<&Service>) =
            services.iter().partition(|service| service.is_webhook());
        self.start_services(&webhook, &state, &connection).await?;
        if !webhook.is_empty() {
            let check = async || install::check_admission(&objects).await;
            self.wait_for("the API server to reach the webhook on 127.0.0.1", PATIENCE / 3, check)
                .await?;
        }
        self.start_services(&others, &state, &connection).await?;
        self.renewal = Some((objects, renew_at));
        Ok(())
    }

    /// Restarts processes that die and renews tokens, until it is cancelled.
    pub async fn supervise(&mut self) -> std::convert::Infallible {
        loop {
            self.supervisor.restart_the_dead();
            self.supervisor.rotate_logs();
            if let Some((objects, due)) =
                self.renewal.as_mut().filter(|(_, due)| *due <= SystemTime::now())
            {
                let renewal =
                    access::issue_tokens(objects, &self.options.dir, &self.options.services);
                let renewed =
                    timeout(Duration::from_secs(10), renewal).await.context("no answer").flatten();
                *due = renewed.unwrap_or_else(|error| {
                    report(format_args!("cannot renew the services' tokens yet: {error:#}"));
                    SystemTime::now() + Duration::from_secs(30)
                });
            }
            sleep(POLL).await;
        }
    }

    /// Stops every process, and restores a borrowed cluster.
    pub async fn stop(mut self) -> Result<()> {
        let outcome = shutdown::clean_up(&self.options.dir, &mut || self.supervisor.reap()).await;
        self.supervisor.reap();
        pid_file::remove(&self.options.dir.pid_file(SUPERVISOR));
        outcome.map(drop)
    }

    async fn start_api_server(
        &mut self,
        programs: &Programs,
        state: &State,
        objects: &Objects,
    ) -> Result<()> {
        report("starting etcd and kube-apiserver");
        let dir = self.options.dir.clone();
        self.spawn(ETCD, programs.etcd.clone(), control_plane::etcd_arguments(&dir))?;
        self.wait_for(ETCD, PATIENCE, async || control_plane::check_etcd(&dir)).await?;
        self.spawn(
            API_SERVER,
            programs.api_server.clone(),
            control_plane::api_server_arguments(&dir, state)?,
        )?;
        self.wait_for(API_SERVER, PATIENCE, async || {
            objects.client().request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
            Ok(())
        })
        .await
    }

    async fn wait_for_roles(&mut self, objects: &Objects) -> Result<()> {
        let check = async || {
            ensure!(
                access::roles_are_aggregated(objects).await?,
                "the ClusterRole drover-providers has no rules"
            );
            Ok(())
        };
        if self.options.existing_cluster.is_none() {
            return self.wait_for(CONTROLLER_MANAGER, PATIENCE, check).await;
        }
        if self.wait_for(CONTROLLER_MANAGER, Duration::from_secs(10), check).await.is_err() {
            report(
                "warning: this cluster seems to run no kube-controller-manager, so nothing collects garbage or aggregates roles",
            );
        }
        Ok(())
    }

    async fn start_services(
        &mut self,
        services: &[&'static Service],
        state: &State,
        connection: &Connection,
    ) -> Result<()> {
        let dir = self.options.dir.clone();
        let drover = std::env::current_exe().context("cannot find the drover program")?;
        for service in services {
            connection
                .with_token_file(&dir.api_token(service.name))?
                .save(&dir.service_kubeconfig(service.name))?;
            let (program, mut arguments) = match &self.options.programs {
                Some(folder) => (folder.join(service.program), Vec::new()),
                None => (drover.clone(), vec!["run".into(), service.name.into()]),
            };
            arguments.extend(service.flags(&dir, state)?);
            self.spawn(service.name, program, arguments)?;
        }
        for service in services {
            let address = state.address(&service.health_port())?;
            self.wait_for(service.name, PATIENCE, async || check_ready(address).await).await?;
        }
        Ok(())
    }

    fn spawn(
        &mut self,
        name: &'static str,
        program: PathBuf,
        mut arguments: Vec<OsString>,
    ) -> Result<()> {
        let flags = self.options.flags.iter().filter(|(process, _)| process == name);
        arguments.extend(flags.map(|(_, flag)| flag.into()));
        self.supervisor.start(name, program, arguments)
    }

    async fn wait_for(
        &mut self,
        what: &str,
        patience: Duration,
        check: impl AsyncFn() -> Result<()>,
    ) -> Result<()> {
        let deadline = Instant::now() + patience;
        loop {
            self.supervisor.require_all_running()?;
            match timeout(Duration::from_secs(20), check()).await.context("no answer").flatten() {
                Ok(()) => return Ok(()),
                Err(_) if Instant::now() < deadline => sleep(POLL).await,
                Err(error) => {
                    let seconds = patience.as_secs();
                    let log = self.options.dir.log_tail(what, 15);
                    return Err(anyhow!("waited {seconds} s for {what}: {error:#}\n{log}"));
                }
            }
        }
    }
}

async fn check_ready(address: SocketAddr) -> Result<()> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(format!("GET /readyz HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
    let mut status = String::new();
    BufReader::new(stream).read_line(&mut status).await?;
    ensure!(status.split(' ').nth(1) == Some("200"), "/readyz answers {:?}", status.trim());
    Ok(())
}
