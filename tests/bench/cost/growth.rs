//! Drover's cost per Machine on settled fleets of two sizes, with the simulated provider.

use std::path::Path;
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;

use crate::contender::{Contender, Mode};
use crate::fleet::{cluster_yaml, deployment_yaml};
use crate::harness::Namespace;
use crate::meter::{self, Cost, Meter, wait_until_quiet};
use crate::report::{self, Table, Target};
use crate::{handover, seeding};

/// How many Machines are added to each settled fleet, spread over its first clusters.
const ADDED: usize = 200;
const IDLE: Duration = Duration::from_secs(20);
const MOST_GROWTH: Target = Target::RatioAtMost(1.3);

#[derive(clap::Args)]
pub struct Args {
    /// Measure growth in this alone
    only: Option<Dimension>,
    #[arg(long, default_value = "separate")]
    mode: Mode,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Dimension {
    Machines,
    Clusters,
}

/// Each cluster has one deployment and one health check.
#[derive(Clone, Copy)]
struct Shape {
    clusters: usize,
    machines_each: usize,
}

impl Shape {
    fn machines(self) -> f64 {
        (self.clusters * self.machines_each) as f64
    }
}

struct Costs {
    shape: Shape,
    empty: Cost,
    start: Cost,
    idle: Cost,
    addition: Cost,
    /// Of the targets for this fleet alone.
    is_met: bool,
}

pub async fn run(programs: &Path, args: &Args) -> bool {
    let pairs = [
        (Dimension::Machines, [(1, 1_000), (1, 10_000)]),
        (Dimension::Clusters, [(100, 10), (1_000, 10)]),
    ];
    let mut is_met = true;
    for (dimension, shapes) in pairs {
        if args.only.is_none_or(|only| only == dimension) {
            let [small, large] =
                shapes.map(|(clusters, machines_each)| Shape { clusters, machines_each });
            is_met &= judge(
                [work(programs, args.mode, small).await, work(programs, args.mode, large).await],
                dimension,
            );
        }
    }
    is_met
}

/// What the services cost with no fleet is left out: spread over more Machines, it would hide growth.
fn judge(costs: [Costs; 2], dimension: Dimension) -> bool {
    let [small, large] =
        costs.each_ref().map(|it| format!("{} × {}", it.shape.clusters, it.shape.machines_each));
    let mut table = Table::new(&small, &large);
    let mut row = |what: &str, figure: &dyn Fn(&Costs) -> f64, target| {
        table.row(what, costs.each_ref().map(figure), target);
    };
    let start = |it: &Costs| (it.start.cpu() - it.empty.cpu()) * 1000.0 / it.shape.machines();
    let memory = |it: &Costs| (it.start.peak() - it.empty.peak()) * 1024.0 / it.shape.machines();
    row("Start: CPU ms per Machine", &start, MOST_GROWTH);
    row("Start: peak KiB per Machine", &memory, MOST_GROWTH);
    if dimension == Dimension::Machines {
        row("Start: peak KiB per Machine", &memory, Target::AtMost(20.0));
    }
    row("Start: writes", &|it| it.start.write_count(), Target::AtMost(0.0));
    row("Idle: millicores", &|it| it.idle.cpu() * 1000.0 / it.idle.wall_seconds, Target::None);
    row(
        "Scale-up: CPU ms per new Machine",
        &|it| it.addition.cpu() * 1000.0 / ADDED as f64,
        MOST_GROWTH,
    );
    row(
        "Scale-up: writes per new Machine",
        &|it| it.addition.write_count() / ADDED as f64,
        Target::None,
    );
    println!();
    table.is_met && costs.iter().all(|it| it.is_met)
}

async fn work(programs: &Path, mode: Mode, shape: Shape) -> Costs {
    println!("{} clusters of {} Machines", shape.clusters, shape.machines_each);
    // A cached list comes in one page, which one large cluster's Nodes would overfill.
    let cached = (shape.clusters > 1).then_some("--flag=sim=--cached-node-lists");
    let flags: Vec<_> = seeding::FLAGS.into_iter().chain(cached).collect();
    let mut side = Contender::drover(programs, mode, &flags).await;
    let ns = side.namespace().await;
    let restart = async |name: &str, side: &mut Contender| {
        let cost = meter::restart(side, shape.clusters).await;
        report::step(name, &cost);
        cost
    };
    let empty = restart("start with no fleet", &mut side).await;

    let names: Vec<String> = (0..shape.clusters).map(|number| format!("c{number:03}")).collect();
    for name in &names {
        ns.apply(&manifest(name)).await;
    }
    wait_for_machines(&ns, shape.clusters).await;
    wait_until_quiet(&side.stack).await;
    seeding::multiply(&mut side, &ns, shape.machines_each).await;
    wait_for_machines(&ns, shape.clusters * shape.machines_each).await;
    wait_until_quiet(&side.stack).await;
    let start = restart("start", &mut side).await;

    let meter = Meter::start(&side);
    tokio::time::sleep(IDLE).await;
    let idle = meter.finish(&side).await;
    report::step("idle", &idle);

    let growing = &names[..names.len().min(10)];
    let replicas = (shape.machines_each + ADDED / growing.len()) as i32;
    let meter = Meter::start(&side);
    join_all(growing.iter().map(|name| ns.scale("MachineDeployment", name, replicas))).await;
    wait_for_machines(&ns, shape.clusters * shape.machines_each + ADDED).await;
    let addition = meter.finish(&side).await;
    report::step(&format!("add {ADDED} Machines"), &addition);
    let times_handovers = mode == Mode::Separate && shape.machines_each >= 10_000;
    let is_met = !times_handovers || handover::measure(programs, &side.stack).await;
    Costs { shape, empty, start, idle, addition, is_met }
}

fn manifest(name: &str) -> String {
    format!(
        "{}---{}---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {{name: {name}}}
spec:
  clusterName: {name}
  selector: {{matchLabels: {{group: {name}}} }}
  checks:
    unhealthyNodeConditions: [{{type: Ready, status: Unknown, timeoutSeconds: 300}}]
",
        cluster_yaml(name, json!({}), json!({})),
        deployment_yaml(name, name, 1, json!({})),
    )
}

/// Until they are available, and their health checks have found them healthy.
async fn wait_for_machines(ns: &Namespace, wanted: usize) {
    let counters =
        [("MachineDeployment", "availableReplicas"), ("MachineHealthCheck", "currentHealthy")];
    for (kind, counter) in counters {
        ns.wait(&format!("{wanted} {counter}"), async || {
            // Polling a hundred objects at the usual pace would load the API server.
            tokio::time::sleep(Duration::from_secs(1)).await;
            let all = ns.list(kind).await;
            let count: u64 = all.iter().filter_map(|it| it["status"][counter].as_u64()).sum();
            if count == wanted as u64 { Ok(()) } else { Err(format!("There are {count}.")) }
        })
        .await;
    }
}
