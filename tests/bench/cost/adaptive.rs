//! An adaptive limit against a provider that fails above 8 starts at once.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::contender::{Contender, Mode};
use crate::fleet::Fleet;
use crate::report::{Table, Target};

const MACHINES: u32 = 200;
const CAPACITY: u32 = 8;
const START_SECONDS: u32 = 10;

pub async fn run(programs: &Path) -> bool {
    let side = Contender::drover(programs, Mode::Separate, &[]).await;
    let (fixed, adaptive) = tokio::join!(
        scale_up(&side, json!({"maxInFlight": CAPACITY})),
        scale_up(&side, json!({"maxInFlight": 50, "adaptive": {}})),
    );
    let mut table = Table::new("Fixed at 8", "Adaptive");
    table.row(
        "Seconds until 200 Machines are available",
        [fixed[0], adaptive[0]],
        Target::RatioAtMost(1.5),
    );
    table.row("Servers started", [fixed[1], adaptive[1]], Target::None);
    println!("No limit could take less than {} s", MACHINES / CAPACITY * START_SECONDS);
    table.is_met
}

/// The seconds that it takes, and the servers that are started.
async fn scale_up(side: &Contender, mut limit: Value) -> [f64; 2] {
    let ns = side.namespace().await;
    let fleet = Fleet::ready(&ns).await;
    limit["selector"] = json!({"namespaces": [ns.name]});
    ns.apply_object(&json!({"apiVersion": "drover.dev/v1alpha1", "kind": "ProvisioningLimit", "metadata": {"name": ns.name}, "spec": limit})).await;
    let check = json!({"clusterName": "sim", "selector": {"matchLabels": {"group": "web"}}, "checks": {"nodeStartupTimeoutSeconds": 3 * START_SECONDS}});
    ns.apply_object(&json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineHealthCheck", "metadata": {"name": "web"}, "spec": check})).await;
    ns.wait_for("ProvisioningLimit", &ns.name, "its status", |it| it["status"].is_object()).await;

    let started = Instant::now();
    fleet
        .deployment(
            "web",
            MACHINES,
            json!({"provisionSeconds": START_SECONDS, "failsAbove": CAPACITY}),
        )
        .await;
    fleet.wait_available("web", MACHINES).await;
    [started.elapsed().as_secs_f64(), fleet.started().await as f64]
}
