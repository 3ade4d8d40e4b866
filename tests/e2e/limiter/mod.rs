//! The limiter, judged by what the simulated provider was asked to do.

mod api;
mod faults;
pub mod fixtures;
mod queue;

use serde_json::Value;

pub use self::fixtures::Limit;
use crate::harness::{Namespace, condition};

/// Waits until the object is held for this reason, and returns the message.
async fn wait_held(ns: &Namespace, kind: &str, name: &str, reason: &str) -> String {
    let is_held = |object: &Value| condition(object, "ProvisioningAdmitted")["reason"] == reason;
    let object = ns.wait_for(kind, name, reason, is_held).await;
    condition(&object, "ProvisioningAdmitted")["message"].as_str().unwrap().to_owned()
}

async fn wait_started(ns: &Namespace, server: &str) {
    ns.wait_for("SimMachine", server, "a start", has_started).await;
}

fn has_started(server: &Value) -> bool {
    server["status"]["startedAt"].is_string()
}

fn has_node(machine: &Value) -> bool {
    machine["status"]["nodeRef"].is_object()
}

async fn wait_joined(ns: &Namespace, count: usize) {
    let have_joined =
        |machines: &[Value]| machines.iter().filter(|it| has_node(it)).count() >= count;
    ns.wait_for_list("Machine", &format!("{count} Nodes"), have_joined).await;
}
