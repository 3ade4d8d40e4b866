//! MachineDeployments and MachineSets on the simulated provider.

mod rollouts;
mod scaling;

use serde_json::{Value, json};

use crate::harness::{Namespace, name};

pub const DEPLOYMENT: &str = "MachineDeployment";

/// The names of a kind's objects, in order.
pub async fn names(ns: &Namespace, kind: &str) -> Vec<String> {
    ns.list(kind).await.iter().map(|object| name(object).to_owned()).collect()
}

pub async fn uids(ns: &Namespace) -> Vec<Value> {
    ns.list("Machine").await.iter().map(|machine| machine["metadata"]["uid"].clone()).collect()
}

/// Merges `template` into the Machine template of the deployment `workers`.
pub async fn edit_template(ns: &Namespace, template: Value) {
    ns.patch(DEPLOYMENT, "workers", json!({"spec": {"template": template}})).await;
}

pub async fn annotate(ns: &Namespace, kind: &str, name: &str, key: &str, value: impl Into<Value>) {
    ns.patch(kind, name, json!({"metadata": {"annotations": {key: value.into()}}})).await;
}

/// The deployment controller's writes so far to Machines and to their providers' objects.
pub fn machine_writes(ns: &Namespace) -> Vec<Value> {
    let is_per_machine = |write: &Value| {
        ["machines", "simmachines", "simconfigs"].iter().any(|plural| write["resource"] == *plural)
    };
    let writes = ns.writes().into_iter();
    writes.filter(|write| write["service"] == "deployment" && is_per_machine(write)).collect()
}
