//! A running `drover up`, and the means to disturb it.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use drover_stack::{Dir, MANAGER, Objects, SERVICES};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use super::wait::poll;
use super::{Namespace, eventually, http_get};

/// Includes a first download of the Kubernetes programs.
const START_PATIENCE: Duration = Duration::from_secs(600);

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  userGroups: ['system:serviceaccounts:drover-system']
  verbs: [create, update, patch, delete, deletecollection]
";

/// A stack that ends with the test process, however that ends: it stops when its standard input closes.
pub struct Stack {
    pub dir: Dir,
    flags: Vec<String>,
    environment: Vec<(String, String)>,
    supervisor: Child,
    _turn: Option<SemaphorePermit<'static>>,
}

impl Stack {
    /// The stack that all tests share. Leave its processes alone.
    pub async fn shared() -> &'static Self {
        static SHARED: OnceCell<Result<Stack, String>> = OnceCell::const_new();
        let started = SHARED.get_or_init(|| Self::start("shared", &[], &[])).await;
        started.as_ref().unwrap_or_else(|error| panic!("{error}"))
    }

    /// A stack for one test, started with these flags of `drover up`. A test may hold one at a time.
    pub async fn private(flags: &[&str]) -> Self {
        Self::with_environment(flags, &[]).await
    }

    /// Like [`Stack::private`], with these variables set for every process.
    pub async fn with_environment(flags: &[&str], environment: &[(&str, &str)]) -> Self {
        let turn = Self::turn().await;
        let started = Self::start("private", flags, environment).await;
        let mut stack = started.unwrap_or_else(|error| panic!("{error}"));
        stack._turn = Some(turn);
        stack
    }

    /// One more stack for a test that already holds a private one or a turn.
    pub async fn beside(flags: &[&str]) -> Self {
        Self::start("private", flags, &[]).await.unwrap_or_else(|error| panic!("{error}"))
    }

    /// The right to run API servers besides the shared one, which two tests have at a time.
    pub async fn turn() -> SemaphorePermit<'static> {
        static TURNS: Semaphore = Semaphore::const_new(2);
        TURNS.acquire().await.unwrap()
    }

    async fn start(
        label: &str,
        flags: &[&str],
        environment: &[(&str, &str)],
    ) -> Result<Self, String> {
        let dir = Dir::new(&scratch_dir(label)).unwrap();
        let mut flags: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
        if !flags.iter().any(|flag| flag.starts_with("--use-cluster")) {
            let policy = dir.path().join("audit-policy.yaml");
            fs::write(&policy, AUDIT_POLICY).unwrap();
            // In front, so that a test's own flags win.
            flags.splice(
                ..0,
                [
                    "--flag=etcd=--unsafe-no-fsync".to_owned(),
                    format!("--flag=kube-apiserver=--audit-policy-file={}", policy.display()),
                    format!(
                        "--flag=kube-apiserver=--audit-log-path={}",
                        dir.log("audit").display()
                    ),
                ],
            );
        }
        let environment: Vec<_> =
            environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let mut stack = Self {
            supervisor: spawn(&dir, &flags, &environment),
            dir,
            flags,
            environment,
            _turn: None,
        };
        stack.wait_until_ready().await?;
        Ok(stack)
    }

    async fn wait_until_ready(&mut self) -> Result<(), String> {
        let ready = poll(START_PATIENCE, async || {
            let ended = self.supervisor.try_wait().unwrap().is_some();
            let ready = self.log("supervisor").contains("drover is ready");
            if ended || ready { Ok(!ended) } else { Err(String::new()) }
        });
        if ready.await == Ok(true) {
            Ok(())
        } else {
            Err(format!("`drover up` failed:\n{}", self.log("supervisor")))
        }
    }

    /// Stops everything, the API server included, and starts it again from the same directory.
    pub async fn restart(&mut self) {
        self.stop();
        self.supervisor = spawn(&self.dir, &self.flags, &self.environment);
        self.wait_until_ready().await.unwrap_or_else(|error| panic!("{error}"));
    }

    fn stop(&mut self) {
        drop(self.supervisor.stdin.take());
        let _ = self.supervisor.wait();
    }

    /// Drover's own processes, without the simulator.
    pub fn drovers(&self) -> Vec<&'static str> {
        if self.flags.iter().any(|flag| flag == "--combined") {
            return vec![MANAGER.name];
        }
        SERVICES.iter().map(|service| service.name).filter(|name| *name != "sim").collect()
    }

    /// The same, with the simulator.
    pub fn services(&self) -> Vec<&'static str> {
        [self.drovers(), vec!["sim"]].concat()
    }

    /// A new namespace, named after `topic`.
    pub async fn namespace(&self, topic: &str) -> Namespace {
        Namespace::create(self.dir.clone(), self.objects().await, topic).await
    }

    /// An administrator's client. It works only in the test that made it.
    pub async fn objects(&self) -> Objects {
        Objects::connect(&self.dir.kubeconfig(), "e2e").await.unwrap()
    }

    /// Runs `drover` with `KUBECONFIG` set to this stack.
    pub async fn drover(&self, arguments: &[&str]) -> Run {
        Run::of(drover().args(arguments).env("KUBECONFIG", self.dir.kubeconfig())).await
    }

    /// Runs kubectl against this stack.
    pub async fn kubectl(&self, arguments: &[&str]) -> Run {
        let mut kubectl = Command::new(drover_stack::Programs::kubectl().unwrap());
        kubectl
            .env("KUBECONFIG", self.dir.kubeconfig())
            .env("KUBECACHEDIR", self.dir.path().join("kubectl-cache"));
        Run::of(kubectl.args(arguments)).await
    }

    /// The address of a named port: `limiter`, `webhook`, `<service>-health` or `<service>-diagnostics`.
    pub fn address(&self, port: &str) -> SocketAddr {
        self.dir.state().unwrap().unwrap().address(port).unwrap()
    }

    /// The status and body of a plain HTTP GET on a named port; `None` while nothing listens.
    pub async fn http_get(&self, port: &str, path: &str) -> Option<(u16, String)> {
        http_get(self.address(port), path).await
    }

    pub fn log(&self, process: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.log(process)).unwrap_or_default()).into_owned()
    }

    /// Like [`Namespace::writes`], in every namespace and outside them.
    pub fn writes(&self) -> Vec<Value> {
        writes(&self.dir)
    }

    pub fn pid(&self, process: &str) -> Pid {
        read_pid(&self.dir, process).unwrap_or_else(|| panic!("{process} has no pid file"))
    }

    /// Sends SIGKILL, and returns once the supervisor has started the process again. It may not be ready yet.
    pub async fn kill(&self, process: &str) {
        self.end(process, Signal::KILL).await;
    }

    /// Like [`Stack::kill`], with SIGTERM.
    pub async fn terminate(&self, process: &str) {
        self.end(process, Signal::TERM).await;
    }

    async fn end(&self, process: &str, signal: Signal) {
        let old = self.pid(process);
        kill_process(old, signal).unwrap();
        eventually(&format!("{process} to be started again"), async || self.pid(process) != old)
            .await;
    }

    /// Sends SIGSTOP. This is how a test keeps a service down.
    pub fn freeze(&self, process: &str) {
        kill_process(self.pid(process), Signal::STOP).unwrap();
    }

    pub fn thaw(&self, process: &str) {
        kill_process(self.pid(process), Signal::CONT).unwrap();
    }

    pub async fn wait_until_serving(&self, service: &str) {
        let port = format!("{service}-health");
        let ready = async || matches!(self.http_get(&port, "/readyz").await, Some((200, _)));
        eventually(&format!("{service} to be ready"), ready).await;
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        self.stop();
        if !std::thread::panicking() {
            let _ = fs::remove_dir_all(self.dir.path().join("etcd"));
        }
    }
}

fn spawn(dir: &Dir, flags: &[String], environment: &[(String, String)]) -> Child {
    let log = File::create(dir.log("supervisor")).unwrap();
    let mut command = drover();
    command.args(["up", "--internal-until-stdin-closes", "--dir"]).arg(dir.path()).args(flags);
    command.envs(environment.iter().cloned());
    // Out of reach of a signal to the test's whole group, so that it lives to stop its children.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
}

fn read_pid(dir: &Dir, process: &str) -> Option<Pid> {
    Pid::from_raw(fs::read_to_string(dir.pid_file(process)).ok()?.trim().parse().ok()?)
}

/// The end of each service's log: the lines that mention `namespace`, then the last few of all.
pub(super) fn log_tails(dir: &Dir, namespace: &str) -> String {
    let mut text = format!("The whole logs are in {}\n", dir.path().display());
    for process in
        SERVICES.iter().chain([&MANAGER]).map(|service| service.name).chain(["supervisor"])
    {
        let log = dir.log_tail(process, 2000);
        let lines: Vec<&str> = log.lines().collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(4));
        let related: Vec<&str> =
            earlier.iter().copied().filter(|line| line.contains(namespace)).collect();
        for line in related[related.len().saturating_sub(12)..].iter().chain(last) {
            text += &format!("[{process}] {line:.600}\n");
        }
    }
    text
}

/// The services' write requests so far, from the API server's audit log.
pub(super) fn writes(dir: &Dir) -> Vec<Value> {
    let log = fs::read_to_string(dir.log("audit")).unwrap();
    let summarize = |event: Value| {
        let target = &event["objectRef"];
        json!({
            "service": event["user"]["username"].as_str().and_then(|user| user.rsplit_once(":drover-")).map(|(_, name)| name),
            "verb": event["verb"],
            "namespace": target["namespace"],
            "resource": target["resource"],
            "subresource": target["subresource"],
            "name": target["name"],
            "code": event["responseStatus"]["code"],
        })
    };
    // The last line may be half written.
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).map(summarize).collect()
}

/// A new directory under `target/tmp/e2e`. It outlasts the run, for its logs; the next run removes it.
pub fn scratch_dir(label: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("e2e");
    for run in fs::read_dir(&root).into_iter().flatten().flatten() {
        let owner = run.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        let in_use = |stack: fs::DirEntry| {
            read_pid(&Dir::new(&stack.path()).unwrap(), "supervisor")
                .is_some_and(|pid| test_kill_process(pid).is_ok())
        };
        let stopping = fs::read_dir(run.path()).into_iter().flatten().flatten().any(in_use);
        if !stopping && owner.is_some_and(|pid| test_kill_process(pid).is_err()) {
            let _ = fs::remove_dir_all(run.path());
        }
    }
    let path = root
        .join(std::process::id().to_string())
        .join(format!("{label}-{:06x}", fastrand::u32(..1 << 24)));
    fs::create_dir_all(&path).unwrap();
    path
}

/// The `drover` program, cut off from the developer's own cluster.
pub fn drover() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_drover"));
    command
        .env("KUBECONFIG", Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-kubeconfig"))
        .stdin(Stdio::null());
    command
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub async fn of(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output =
            tokio::task::spawn_blocking(|| child.wait_with_output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Asserts that it succeeded, and returns its standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts that it failed, and returns its standard error.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(
            matches!(self.code, Some(1 | 2)),
            "exit code {:?}\n{}\n{}",
            self.code,
            self.stdout,
            self.stderr
        );
        self.stderr
    }
}
