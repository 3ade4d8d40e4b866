//! A program that a test runs beside its stack.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// Runs "$@", and kills it when standard input closes, which it does however the test process ends.
const TETHER: &str = r#"exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-"#;

/// Ends when it is dropped, or with the test process.
pub struct Process(Child);

impl Process {
    /// The command to add arguments to and pass to [`Process::spawn`].
    pub fn command(program: &Path) -> Command {
        let mut command = Command::new("sh");
        // The tether kills its whole process group, so it must have one of its own.
        command.args(["-c", TETHER, "sh"]).arg(program).process_group(0);
        command
    }

    pub fn spawn(mut command: Command, log: &Path) -> Self {
        let log = File::options().create(true).append(true).open(log).unwrap();
        command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        Self(command.spawn().unwrap())
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// Sends SIGTERM, and does not wait.
    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
    }

    pub async fn ended(&mut self) -> ExitStatus {
        super::eventually("the process to end", async || !self.is_running()).await;
        self.0.wait().unwrap()
    }

    pub fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = kill_process_group(self.pid(), Signal::KILL);
        }
        let _ = self.0.wait();
    }
}
