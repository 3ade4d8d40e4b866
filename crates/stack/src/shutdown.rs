//! Stops a stack, whether or not its supervisor is still alive.

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::control_plane::{API_SERVER, CONTROLLER_MANAGER, ETCD};
use crate::dir::Dir;
use crate::services::{MANAGER, SERVICES};
use crate::{pid_file, takeover};

pub(crate) const SUPERVISOR: &str = "supervisor";

const SERVICE_GRACE: Duration = Duration::from_secs(15);
/// The API server holds no state, and would wait a minute for clients that keep a request open.
const API_SERVER_GRACE: Duration = Duration::from_secs(1);
const SUPERVISOR_GRACE: Duration = Duration::from_secs(90);

/// Stops everything that runs from `dir` and undoes `--use-cluster`. Returns whether there was anything to do.
pub async fn down(dir: &Dir) -> Result<bool> {
    if dir.state()?.is_none() {
        return Ok(false);
    }
    let was_supervised = stop(dir, &[SUPERVISOR], SUPERVISOR_GRACE, &mut || ()).await?;
    let _lock = lock(dir)?;
    let had_leftovers = clean_up(dir, &mut || ()).await?;
    pid_file::remove(&dir.pid_file(SUPERVISOR));
    Ok(was_supervised || had_leftovers)
}

/// Makes this process the only one that starts or stops things in `dir`.
pub(crate) fn lock(dir: &Dir) -> Result<File> {
    pid_file::hold(&dir.pid_file(SUPERVISOR))?.with_context(|| {
        format!("drover is already running in {:?}; stop it with `drover down`", dir.path())
    })
}

/// Stops the processes in order and restores a borrowed cluster. A step that fails does not keep the later ones from running.
pub(crate) async fn clean_up(dir: &Dir, reap: &mut (dyn FnMut() + Send)) -> Result<bool> {
    let controllers = SERVICES.iter().map(|service| service.name).filter(|name| *name != "webhook");
    let controllers: Vec<&str> = controllers.chain([CONTROLLER_MANAGER]).collect();
    let steps = [
        stop(dir, &controllers, SERVICE_GRACE, reap).await,
        // The webhook outlives the settings that point at it.
        takeover::restore(dir).await,
        stop(dir, &["webhook", MANAGER.name], SERVICE_GRACE, reap).await,
        stop(dir, &[API_SERVER], API_SERVER_GRACE, reap).await,
        stop(dir, &[ETCD], SERVICE_GRACE, reap).await,
    ];
    // The tokens would stay valid in a borrowed cluster, and the next start makes new ones.
    let _ = std::fs::remove_dir_all(dir.credentials());
    let _ = std::fs::remove_dir_all(dir.sockets());
    steps.into_iter().try_fold(false, |any, step| Ok(step? || any))
}

/// Asks processes to end, and kills those that take longer than `grace`. Returns whether any was running.
async fn stop(
    dir: &Dir,
    names: &[&str],
    grace: Duration,
    reap: &mut (dyn FnMut() + Send),
) -> Result<bool> {
    let running = || -> Result<Vec<Pid>> {
        names.iter().filter_map(|name| pid_file::holder(&dir.pid_file(name)).transpose()).collect()
    };
    let pids = running()?;
    // A frozen process handles no signal until it continues.
    for (signals, patience) in
        [(&[Signal::TERM, Signal::CONT][..], grace), (&[Signal::KILL], SERVICE_GRACE)]
    {
        for pid in running()? {
            for signal in signals {
                // It may have ended this instant; the wait below is what counts.
                let _ = kill_process(pid, *signal);
            }
        }
        wait(patience, || Ok(running()?.is_empty())).await?;
    }
    let left = running()?;
    ensure!(left.is_empty(), "cannot stop the processes {left:?} of {:?}", dir.path());
    // A process drops its lock a moment before it leaves the process table.
    wait(Duration::from_secs(2), || {
        reap();
        Ok(pids.iter().all(|pid| test_kill_process(*pid).is_err()))
    })
    .await?;
    for name in names.iter().filter(|name| **name != SUPERVISOR) {
        pid_file::remove(&dir.pid_file(name));
    }
    Ok(!pids.is_empty())
}

async fn wait(patience: Duration, mut done: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + patience;
    while !done()? && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
