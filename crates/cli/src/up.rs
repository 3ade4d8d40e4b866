//! `drover up` and `drover down`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use drover_stack::{Dir, ExistingCluster, MANAGER, Options, Programs, SERVICES, Service, Stack};
use rustix::process::{Pid, Signal};
use tokio::signal::unix::{SignalKind, signal};

use crate::say;

const READY: &str = "drover is ready";

#[derive(Args)]
#[command(after_help = "\
Examples:
  drover up --dir ./stack --detach
  kubectl --kubeconfig ./stack/kubeconfig get clusters
  drover down --dir ./stack

etcd, kube-apiserver and kube-controller-manager come from KUBEBUILDER_ASSETS or PATH. Otherwise pinned \
builds are downloaded into ~/.cache/drover.")]
pub struct UpArgs {
    #[command(flatten)]
    dir: DirArgs,
    /// Return once Drover is ready, and leave it running
    #[arg(long, short)]
    detach: bool,
    /// Use this kubeconfig's API server, which must run on this host, and start none
    #[arg(long, value_name = "KUBECONFIG")]
    use_cluster: Option<PathBuf>,
    /// Replace another manager's Cluster API CRDs, and set its webhooks aside until `drover down`
    #[arg(long, requires = "use_cluster")]
    take_over: bool,
    /// Run the simulated provider with --use-cluster too
    #[arg(long)]
    sim: bool,
    /// Run Drover as one process, `manager`
    #[arg(long)]
    combined: bool,
    /// Do not start these services
    #[arg(long, value_name = "SERVICE", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(SERVICES.iter().map(|service| service.name)))]
    without: Vec<String>,
    /// Pass a flag to one process, as in machine=--kube-api-qps=50 (repeatable)
    #[arg(long = "flag", value_name = "PROCESS=FLAG", value_parser = parse_flag)]
    flags: Vec<(String, String)>,
    /// Marks the background half of --detach
    #[arg(long, hide = true)]
    internal_detached: bool,
    /// Ties the stack's life to a test process's
    #[arg(long, hide = true, conflicts_with = "detach")]
    internal_until_stdin_closes: bool,
    /// For benchmarks: runs each service as its own program from this folder
    #[arg(long, hide = true)]
    internal_programs: Option<PathBuf>,
}

#[derive(Args)]
pub struct DownArgs {
    #[command(flatten)]
    dir: DirArgs,
}

#[derive(Args)]
struct DirArgs {
    /// Where the state, kubeconfig, logs and pid files are [default: ~/.local/state/drover]
    #[arg(long, value_hint = clap::ValueHint::DirPath)]
    dir: Option<PathBuf>,
}

impl DirArgs {
    fn resolve(&self) -> Result<Dir> {
        Dir::new(&self.dir.clone().map_or_else(Dir::default_path, Ok)?)
    }
}

fn parse_flag(text: &str) -> Result<(String, String), &'static str> {
    let (process, flag) =
        text.split_once('=').ok_or("expected PROCESS=FLAG, as in machine=--kube-api-qps=50")?;
    Ok((process.to_owned(), flag.to_owned()))
}

/// The services that this program can run.
pub fn services() -> impl Iterator<Item = &'static Service> {
    SERVICES.iter().filter(|service| crate::run::Service::has_subcommand(service.name))
}

pub async fn up(args: UpArgs) -> Result<()> {
    let dir = args.dir.resolve()?;
    if args.internal_detached {
        rustix::process::setsid().context("cannot leave the terminal's session")?;
    } else if args.detach {
        return detach(&args, &dir).await;
    }
    let simulate = args.sim || args.use_cluster.is_none();
    let mut services = services()
        .filter(|service| {
            !args.without.iter().any(|name| name == service.name)
                && (simulate || service.name != "sim")
        })
        .collect::<Vec<_>>();
    if args.combined {
        if let Some(part) = args.without.iter().find(|name| *name != "sim") {
            bail!("--combined runs every service in one process, so it cannot be without {part}");
        }
        services.retain(|service| service.name == "sim");
        services.insert(0, &MANAGER);
    }
    let simulating = services.iter().any(|service| service.name == "sim");
    let existing_cluster = args
        .use_cluster
        .map(|kubeconfig| ExistingCluster { kubeconfig, take_over: args.take_over });

    let interrupted = interruption()?;
    let mut stack = Stack::open(Options {
        dir: dir.clone(),
        services,
        existing_cluster,
        flags: args.flags,
        programs: args.internal_programs,
    })?;
    let run = async {
        stack.start().await?;
        if simulating {
            say("provider: simulation (it creates no servers)");
        }
        say(format_args!("kubeconfig: {}", dir.kubeconfig().display()));
        say(READY);
        match stack.supervise().await {}
    };
    let mut input = tokio::io::stdin();
    let mut nowhere = tokio::io::sink();
    let outcome: Result<()> = tokio::select! {
        failure = run => failure,
        () = interrupted => Ok(()),
        _ = tokio::io::copy(&mut input, &mut nowhere), if args.internal_until_stdin_closes => Ok(()),
    };
    stop(stack, outcome).await?;
    say("drover has stopped");
    Ok(())
}

/// Stops the stack, and loses neither the reason nor a failure to stop.
pub async fn stop<T>(stack: Stack, outcome: Result<T>) -> Result<T> {
    match (outcome, stack.stop().await) {
        (Err(cause), Err(later)) if cause.to_string() != later.to_string() => {
            bail!("{cause:#}\nand then: {later:#}")
        }
        (outcome, stopped) => stopped.and(outcome),
    }
}

pub async fn down(args: DownArgs) -> Result<()> {
    let dir = args.dir.resolve()?;
    if drover_stack::down(&dir).await? {
        say("drover has stopped");
    } else {
        say(format_args!("drover is not running in {}", dir.path().display()));
    }
    Ok(())
}

/// From this call on, Ctrl-C, SIGTERM and a closed terminal complete the result in place of ending the process.
pub fn interruption() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Runs the same command in the background, and relays its output until it is ready.
async fn detach(args: &UpArgs, dir: &Dir) -> Result<()> {
    dir.create()?;
    if args.use_cluster.is_none() {
        // Here, where the user sees the progress bar.
        Programs::find_or_install()?;
    }
    let path = dir.log("supervisor");
    let log = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .with_context(|| format!("cannot write {path:?}"))?;
    let mut output = File::open(&path)?;
    output.seek(SeekFrom::End(0))?;

    let mut interrupted = std::pin::pin!(interruption()?);
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).arg("--internal-detached");
    let mut supervisor =
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
    let mut unfinished = Vec::new();
    loop {
        let ended = supervisor.try_wait()?;
        output.read_to_end(&mut unfinished)?;
        while let Some(end) = unfinished.iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = unfinished.drain(..=end).collect();
            if let Some(message) = line.strip_prefix(b"error: ") {
                supervisor.wait()?;
                let mut message = [message, &unfinished].concat();
                output.read_to_end(&mut message)?;
                bail!("{}", String::from_utf8_lossy(&message).trim_end());
            }
            let _ = std::io::stdout().write_all(&line);
            if line.trim_ascii_end() == READY.as_bytes() {
                return Ok(());
            }
        }
        if let Some(status) = ended {
            drover_stack::down(dir).await?;
            bail!("drover stopped before it was ready ({status})");
        }
        tokio::select! {
            () = tokio::time::sleep(Duration::from_millis(50)) => {}
            () = &mut interrupted => {
                rustix::process::kill_process(Pid::from_child(&supervisor), Signal::TERM)?;
                supervisor.wait()?;
                bail!("interrupted before drover was ready");
            }
        }
    }
}
