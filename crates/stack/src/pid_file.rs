//! Pid files that cannot name the wrong process.
//!
//! A process holds a lock on its own pid file, which it inherits as its standard input. The kernel drops
//! the lock when the process ends, so a locked file names a live process of this stack, and a file left
//! by a crash or a reboot never leads to a signal for whoever got that pid next.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Pid;

/// Starts `command` as the holder of the pid file at `path`.
pub(crate) fn spawn(mut command: Command, path: &Path) -> Result<Child> {
    let mut file =
        tempfile::NamedTempFile::new_in(path.parent().context("a pid file needs a directory")?)?;
    let held = File::open(file.path())?;
    held.lock()?;
    let mut child = command.stdin(held).spawn()?;
    let recorded = writeln!(file, "{}", child.id())
        .and_then(|()| file.persist(path).map_err(|error| error.error));
    if let Err(error) = recorded {
        // Nothing could find this process again.
        let _ = child.kill().and_then(|()| child.wait());
        return Err(error).with_context(|| format!("cannot write {path:?}"));
    }
    Ok(child)
}

/// Makes this process the holder of the pid file at `path` until the result is dropped, unless another is.
pub(crate) fn hold(path: &Path) -> Result<Option<File>> {
    let opened = File::options().create(true).append(true).open(path);
    let mut file = opened.with_context(|| format!("cannot write {path:?}"))?;
    // `holder` takes the lock for an instant to test it, so one failure proves nothing.
    for _ in 0..5 {
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0)?;
                writeln!(file, "{}", std::process::id())?;
                return Ok(Some(file));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => {
                return Err(error).with_context(|| format!("cannot lock {path:?}"));
            }
        }
    }
    Ok(None)
}

/// The live process that the file names, if any.
pub(crate) fn holder(path: &Path) -> Result<Option<Pid>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.with_context(|| format!("cannot read {path:?}"))?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(None),
        Err(TryLockError::WouldBlock) => {
            let pid = std::io::read_to_string(file)?.trim().parse().ok().filter(|pid| *pid > 1);
            pid.and_then(Pid::from_raw)
                .map(Some)
                .with_context(|| format!("{path:?} is in use but holds no pid"))
        }
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {path:?}"))
        }
    }
}

pub(crate) fn remove(path: &Path) {
    // One that stays is harmless, since nobody holds it.
    let _ = fs::remove_file(path);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pid_file_names_its_process_only_while_that_lives() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sleep.pid");
        let mut command = Command::new("sleep");
        command.arg("60");
        let mut child = spawn(command, &path).unwrap();
        assert_eq!(holder(&path).unwrap(), Some(Pid::from_child(&child)));
        child.kill().unwrap();
        child.wait().unwrap();

        // As if the pid had been given to another live process since.
        fs::write(&path, std::process::id().to_string()).unwrap();
        assert_eq!(holder(&path).unwrap(), None);
    }

    #[test]
    fn only_one_supervisor_holds_a_directory() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("supervisor.pid");
        let first = hold(&path).unwrap();
        assert!(first.is_some());
        assert!(hold(&path).unwrap().is_none());
        assert_eq!(fs::read_to_string(&path).unwrap().trim(), std::process::id().to_string());
    }
}
