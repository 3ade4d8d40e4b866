//! The fields of a Machine's spec, wherever it stands.

use drover_api::{Bootstrap, MachineSpec, MachineTaint, taints};

use super::metadata;
use crate::findings::Findings;

const DEFAULT_NODE_DELETION_TIMEOUT_SECONDS: i32 = 10;

pub fn default_node_deletion_timeout(spec: &mut MachineSpec) {
    spec.deletion
        .node_deletion_timeout_seconds
        .get_or_insert(DEFAULT_NODE_DELETION_TIMEOUT_SECONDS);
}

/// Adds a missing `v`. Anything else is left as it is, for the error to quote.
pub fn default_version(version: &mut String) {
    if semver::Version::parse(version).is_ok() {
        version.insert(0, 'v');
    }
}

pub fn version(version: &str) -> Result<semver::Version, String> {
    let parsed = version.strip_prefix('v').and_then(|rest| rest.parse().ok());
    parsed.ok_or_else(|| format!("{version:?} is not a semantic version such as v1.34.3"))
}

pub fn bootstrap(bootstrap: &Bootstrap) -> Result<(), &'static str> {
    match (&bootstrap.config_ref, &bootstrap.data_secret_name) {
        (None, None) => Err("needs configRef or dataSecretName"),
        _ => Ok(()),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    ControlPlane,
    Worker,
}

pub fn version_and_taints(path: &str, spec: &MachineSpec, role: Role, findings: &mut Findings) {
    if let Some(text) = &spec.version {
        findings.check(format_args!("{path}.version"), version(text));
    }
    taint_list(&format!("{path}.taints"), &spec.taints, role, findings);
}

pub fn taint_list(path: &str, taints: &[MachineTaint], role: Role, findings: &mut Findings) {
    for (index, taint) in taints.iter().enumerate() {
        findings.check(format_args!("{path}[{index}].key"), taint_key(&taint.key, role));
    }
}

fn taint_key(key: &str, role: Role) -> Result<(), String> {
    let reason = match key {
        taints::UNINITIALIZED | taints::OUTDATED_REVISION => "is managed by the machine controller",
        "node.kubernetes.io/out-of-service" => return Ok(()),
        _ if key.starts_with("node.kubernetes.io/") => "is managed by Kubernetes",
        _ if key.starts_with("node.cloudprovider.kubernetes.io/") => {
            "is managed by the cloud controller"
        }
        "node-role.kubernetes.io/master" => "is no longer used by Kubernetes",
        "node-role.kubernetes.io/control-plane" if role == Role::Worker => {
            "is only for control-plane Machines"
        }
        _ => return metadata::key(key),
    };
    Err(format!("the taint {key:?} {reason}"))
}
