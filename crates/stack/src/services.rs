//! The table of Drover's services, and how each is started.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::dir::{Dir, State};

/// Holds the services' ServiceAccounts and Leases.
pub const NAMESPACE: &str = "drover-system";

/// One service. It runs as `drover run <name>`, under the ServiceAccount `drover-<name>` from `deploy/<name>/rbac.yaml`.
#[derive(Debug)]
pub struct Service {
    pub name: &'static str,
    /// The file name of its own program.
    pub(crate) program: &'static str,
    pub(crate) listeners: &'static [Listener],
    /// Whether it takes `--limiter-url`, `--limiter-ca-file` and `--limiter-token-file`.
    pub(crate) calls_limiter: bool,
    /// Passed as they are.
    flags: &'static [&'static str],
}

/// The flags of a service that serves TLS.
#[derive(Debug)]
pub(crate) struct Listener {
    /// Names its port and its certificate.
    pub name: &'static str,
    address_flag: &'static str,
    certificate_flag: &'static str,
}

const WEBHOOK: Listener = Listener {
    name: "webhook",
    address_flag: "--webhook-addr",
    certificate_flag: "--webhook-cert-dir",
};
const LIMITER: Listener =
    Listener { name: "limiter", address_flag: "--grpc-addr", certificate_flag: "--tls-cert-dir" };

/// In the combined mode, it runs in place of all [`SERVICES`] but the simulator.
pub const MANAGER: Service = Service {
    name: "manager",
    program: "drover-manager",
    listeners: &[WEBHOOK, LIMITER],
    calls_limiter: true,
    flags: &["--shutdown-delay-seconds=0"],
};

pub const SERVICES: &[Service] = &[
    Service {
        name: "webhook",
        program: "drover-webhook",
        listeners: &[WEBHOOK],
        calls_limiter: false,
        // There is no other replica to turn to.
        flags: &["--shutdown-delay-seconds=0"],
    },
    Service {
        name: "limiter",
        program: "drover-limiter",
        listeners: &[LIMITER],
        calls_limiter: false,
        flags: &[],
    },
    Service {
        name: "machine",
        program: "drover-machine-controller",
        listeners: &[],
        calls_limiter: true,
        flags: &[],
    },
    Service {
        name: "deployment",
        program: "drover-deployment-controller",
        listeners: &[],
        calls_limiter: true,
        flags: &[],
    },
    Service {
        name: "pool",
        program: "drover-pool-controller",
        listeners: &[],
        calls_limiter: true,
        flags: &[],
    },
    Service {
        name: "health",
        program: "drover-health-controller",
        listeners: &[],
        calls_limiter: true,
        flags: &[],
    },
    Service {
        name: "sim",
        program: "drover-sim-provider",
        listeners: &[],
        calls_limiter: true,
        flags: &["--kube-api-qps=1000", "--kube-api-burst=2000"],
    },
];

impl Service {
    pub(crate) fn account(&self) -> String {
        format!("drover-{}", self.name)
    }

    pub(crate) fn health_port(&self) -> String {
        format!("{}-health", self.name)
    }

    fn diagnostics_port(&self) -> String {
        format!("{}-diagnostics", self.name)
    }

    /// The names of the ports that it listens on, without those that it takes over from others.
    pub(crate) fn ports(&self) -> impl Iterator<Item = String> {
        let own = self.listeners.iter().filter(|listener| listener.name == self.name);
        [self.health_port(), self.diagnostics_port()]
            .into_iter()
            .chain(own.map(|it| it.name.into()))
    }

    pub(crate) fn is_webhook(&self) -> bool {
        self.listeners.iter().any(|listener| listener.name == WEBHOOK.name)
    }

    /// Those whose roles it needs.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Self> {
        SERVICES
            .iter()
            .filter(|other| self.name == MANAGER.name && other.name != "sim")
            .chain([self])
    }

    pub(crate) fn flags(&self, dir: &Dir, state: &State) -> Result<Vec<OsString>> {
        let mut arguments = vec![
            path_flag("--kubeconfig", &dir.service_kubeconfig(self.name)),
            format!("--health-addr={}", state.address(&self.health_port())?).into(),
            format!("--diagnostics-addr={}", state.address(&self.diagnostics_port())?).into(),
            // On loopback, for whoever has the folder and so an administrator's kubeconfig.
            "--insecure-diagnostics".into(),
        ];
        for Listener { name, address_flag, certificate_flag } in self.listeners {
            arguments.push(format!("{address_flag}={}", state.address(name)?).into());
            arguments.push(path_flag(certificate_flag, &dir.certificates(name)));
        }
        if self.calls_limiter {
            arguments.push(format!("--limiter-url=https://{}", state.address("limiter")?).into());
            arguments.push(path_flag("--limiter-ca-file", &dir.ca_certificate()));
            arguments.push(path_flag("--limiter-token-file", &dir.limiter_token(self.name)));
        }
        arguments.extend(self.flags.iter().map(OsString::from));
        Ok(arguments)
    }
}

pub(crate) fn path_flag(flag: &str, path: &Path) -> OsString {
    let mut argument = OsString::from(format!("{flag}="));
    argument.push(path);
    argument
}
