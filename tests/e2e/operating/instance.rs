//! One more process of a service, beside the stack's own.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::harness::{Process, Stack, eventually, free_address, http_get};

pub const ELECTION: [&str; 2] = ["--leader-elect", "--leader-elect-namespace=drover-system"];

pub struct Instance {
    pub process: Process,
    /// Where it serves gRPC, if it is a limiter.
    pub address: SocketAddr,
    health: SocketAddr,
    diagnostics: SocketAddr,
    log: PathBuf,
}

impl Instance {
    /// Runs under the service's account, with no variables but these. A controller calls the
    /// stack's limiter unless `flags` name another.
    pub fn start(
        stack: &Stack,
        service: &str,
        flags: &[&str],
        environment: &[(&str, &str)],
    ) -> Self {
        let [address, health, diagnostics] = std::array::from_fn(|_| free_address());
        let mut command = Process::command(Path::new(env!("CARGO_BIN_EXE_drover")));
        command.env_clear().envs(environment.iter().copied()).args(["run", service]).args(flags);
        command.arg("--kubeconfig").arg(stack.dir.service_kubeconfig(service));
        command.arg(format!("--health-addr={health}"));
        command.arg(format!("--diagnostics-addr={diagnostics}"));
        command.arg("--insecure-diagnostics");
        if service == "manager" {
            command.arg(format!("--webhook-addr={}", free_address()));
            command.arg("--webhook-cert-dir").arg(stack.dir.certificates("webhook"));
        }
        if matches!(service, "limiter" | "manager") {
            command.arg(format!("--grpc-addr={address}"));
            command.arg("--tls-cert-dir").arg(stack.dir.certificates("limiter"));
        }
        if service != "limiter" {
            command.arg("--limiter-ca-file").arg(stack.dir.ca_certificate());
            command.arg("--limiter-token-file").arg(stack.dir.limiter_token(service));
            if !flags.iter().any(|flag| flag.starts_with("--limiter-url")) {
                command.arg(format!("--limiter-url=https://{}", stack.address("limiter")));
            }
        }
        let log = stack.dir.log(&format!("{service}-{}", health.port()));
        Self { process: Process::spawn(command, &log), address, health, diagnostics, log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub async fn probe(&self, path: &str) -> Option<(u16, String)> {
        http_get(self.health, path).await
    }

    pub async fn wait_until_ready(&self) {
        let is_ready = async || matches!(self.probe("/readyz").await, Some((200, _)));
        eventually(&format!("the writer of {:?} to be ready", self.log), is_ready).await;
    }

    pub async fn is_leading(&self) -> bool {
        let (_, metrics) = http_get(self.diagnostics, "/metrics").await.unwrap_or_default();
        let says_so =
            |line: &str| line.starts_with("leader_election_master") && line.ends_with(" 1");
        metrics.lines().any(says_so)
    }

    /// Sends SIGTERM, and asserts a clean exit.
    pub async fn stop(mut self) {
        self.process.terminate();
        assert!(self.process.ended().await.success(), "{}", self.log());
    }
}
