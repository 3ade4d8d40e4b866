//! The two sides, each on an API server of its own.

use std::path::Path;
use std::time::Duration;

use drover_stack::{MANAGER, NAMESPACE, SERVICES, manifests};
use rustix::process::Pid;
use serde_json::json;

use crate::harness::{Namespace, Process, Stack};
use crate::providers::{self, CORE};
use crate::steps;

/// The default of both sides, stated so that they stay equal.
const RATE_LIMIT: [&str; 2] = ["--kube-api-qps=100", "--kube-api-burst=200"];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mode {
    Separate,
    Combined,
}

pub struct Contender {
    /// Cluster API's manager and its flags, on the side that has no Drover.
    manager: Option<(Process, Vec<String>)>,
    pub stack: Stack,
}

impl Contender {
    /// Drover as the programs that its images hold.
    pub async fn drover(programs: &Path, mode: Mode, more: &[&str]) -> Self {
        let mut flags = vec![format!("--internal-programs={}", programs.display())];
        let mut services: Vec<_> =
            SERVICES.iter().map(|it| it.name).filter(|it| *it != "sim").collect();
        if mode == Mode::Combined {
            flags.push("--combined".into());
            services = vec![MANAGER.name];
        }
        for service in services {
            flags.extend(RATE_LIMIT.map(|flag| format!("--flag={service}={flag}")));
        }
        let flags: Vec<&str> = flags.iter().map(String::as_str).chain(more.to_vec()).collect();
        Self { manager: None, stack: Stack::private(&flags).await }
    }

    pub async fn cluster_api() -> Self {
        let stack = steps::stack_without_drover().await;
        let mut flags = RATE_LIMIT.map(String::from).to_vec();
        flags.push(format!("--kubeconfig={}", audited_kubeconfig(&stack).await));
        let manager = start_manager(&stack, &flags).await;
        Self { manager: Some((manager, flags)), stack }
    }

    pub async fn namespace(&self) -> Namespace {
        let mut namespace = self.stack.namespace("cost").await;
        namespace.patience = Duration::from_secs(3600);
        namespace
    }

    /// The processes whose cost counts.
    pub fn processes(&self) -> Vec<(&'static str, Pid)> {
        match &self.manager {
            Some((manager, _)) => vec![("manager", manager.pid())],
            None => self.stack.drovers().into_iter().map(|it| (it, self.stack.pid(it))).collect(),
        }
    }

    /// Kills those processes, and waits until they serve again.
    pub async fn restart(&mut self) {
        if let Some((manager, flags)) = self.manager.take() {
            drop(manager);
            self.manager = Some((start_manager(&self.stack, &flags).await, flags));
            return;
        }
        for service in self.stack.drovers() {
            self.stack.kill(service).await;
            self.stack.wait_until_serving(service).await;
        }
    }
}

async fn start_manager(stack: &Stack, flags: &[String]) -> Process {
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    providers::start_with(stack, &[CORE], &flags).await.remove(0)
}

/// The audit log holds the writes of the ServiceAccounts in Drover's namespace.
async fn audited_kubeconfig(stack: &Stack) -> String {
    let run = async |command: String| {
        stack.kubectl(&command.split(' ').collect::<Vec<_>>()).await.success()
    };
    run(format!("create serviceaccount drover-peer --namespace={NAMESPACE}")).await;
    let account = format!("--serviceaccount={NAMESPACE}:drover-peer");
    run(format!("create clusterrolebinding peer --clusterrole=cluster-admin {account}")).await;
    let token = run(format!("create token drover-peer --namespace={NAMESPACE} --duration=24h"));

    let text = std::fs::read_to_string(stack.dir.kubeconfig()).unwrap();
    let mut kubeconfig = manifests::parse(&text).unwrap().remove(0);
    kubeconfig["users"][0]["user"] = json!({"token": token.await.trim()});
    let path = stack.dir.path().join("peer-kubeconfig");
    std::fs::write(&path, kubeconfig.to_string()).unwrap();
    path.display().to_string()
}
