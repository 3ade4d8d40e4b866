//! Runs a Kubernetes control plane and Drover's services as local processes.
//!
//! This is the machinery behind `drover up`, `drover down` and `drover demo`.

mod access;
mod control_plane;
mod dir;
mod install;
mod kubeconfig;
mod logs;
pub mod manifests;
mod objects;
mod pid_file;
mod pki;
mod ports;
mod programs;
mod services;
mod shutdown;
mod startup;
mod supervisor;
mod takeover;

pub use dir::{Dir, State};
pub use objects::Objects;
pub use programs::Programs;
pub use services::{MANAGER, NAMESPACE, SERVICES, Service};
pub use shutdown::down;
pub use startup::{ExistingCluster, Options, Stack};

/// Tells the user what is happening. A closed terminal must not end the supervisor, as `eprintln!` would.
fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{message}");
}
