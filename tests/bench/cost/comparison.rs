//! One Cluster on the kubeadm and in-memory providers: scaled up, left idle, edited, restarted
//! and scaled to zero.

use crate::{
    contender::{Contender, Mode},
    harness::Namespace,
    limiter::Limit,
    meter::{self, Cost, Meter},
    providers::{self, PROVIDERS},
    report::{self, Table, Target},
    steps,
};
use drover_api::Machine;
use drover_domain::is_control_plane;
use drover_runtime::{Cache, Client, Collection};
use serde_json::{Value, json};
use std::{path::Path, time::Duration};

const CLUSTER: &str = "cost";
const DRAIN_TIMEOUT_SECONDS: i32 = 300;
const IDLE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The targets are set for the default
    #[arg(long, default_value_t = 1000)]
    workers: usize,
    /// Leave Cluster API's manager out, and judge only the writes
    #[arg(long)]
    drover_only: bool,
    /// Run Drover in this mode alone
    #[arg(long)]
    mode: Option<Mode>,
    /// Drover's scale-ups in each mode, whose median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Leave out the steps after the scale-up
    #[arg(long)]
    scale_up_only: bool,
    /// Put Drover under a limit of this many Machines
    #[arg(long, requires = "drover_only")]
    limit: Option<u32>,
}

#[derive(Default)]
struct Costs {
    scale_ups: Vec<Cost>,
    /// Of the first run.
    later: Option<Later>,
}

struct Later {
    idle: Cost,
    edit: Cost,
    restart: Cost,
    scale_down: Cost,
}

impl Costs {
    fn median(&self, figure: &dyn Fn(&Cost) -> f64) -> f64 {
        let mut figures: Vec<f64> = self.scale_ups.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
    }
}

pub async fn run(programs: &Path, args: &Args) -> bool {
    let modes = args.mode.map_or(vec![Mode::Separate, Mode::Combined], |mode| vec![mode]);
    let mut drover: Vec<_> = modes.into_iter().map(|mode| (mode, Costs::default())).collect();
    for run in 1..=args.runs {
        for (mode, costs) in &mut drover {
            println!("Drover, {mode:?}, run {run}");
            work(Contender::drover(programs, *mode, &["--without=sim"]).await, args, costs).await;
        }
    }
    let mut manager = Costs::default();
    if !args.drover_only {
        println!("Cluster API");
        work(Contender::cluster_api().await, args, &mut manager).await;
    }
    let verdicts = drover.iter().map(|(mode, costs)| judge(*mode, [&manager, costs], args));
    verdicts.filter(|is_met| !is_met).count() == 0
}

fn judge(mode: Mode, sides: [&Costs; 2], args: &Args) -> bool {
    use Target::{AtMost, RatioAtMost};
    let mut table = Table::new("Cluster API", &format!("{mode:?}"));
    let mut row = |what: &str, figure: &dyn Fn(&Cost) -> f64, target| {
        table.row(what, sides.map(|side| side.median(figure)), target);
    };
    let writes = AtMost(if args.limit.is_some() { 12.0 } else { 10.5 });
    row("Scale-up: writes per Machine", &|it| it.write_count() / args.workers as f64, writes);
    if !args.drover_only {
        let [cpu, memory] = if mode == Mode::Combined { [0.1, 0.125] } else { [0.15, 0.22] };
        row("Scale-up: seconds", &|it| it.wall_seconds, RatioAtMost(0.55));
        row("Scale-up: CPU seconds", &Cost::cpu, RatioAtMost(cpu));
        row("Scale-up: peak MiB", &Cost::peak, RatioAtMost(memory));
    }
    if let [Some(manager), Some(drover)] = sides.map(|side| side.later.as_ref()) {
        let mut row = |what: &str, figure: &dyn Fn(&Later) -> f64, target| {
            table.row(what, [manager, drover].map(figure), target);
        };
        row(
            "Drain timeout on every Machine: seconds",
            &|it| it.edit.wall_seconds,
            RatioAtMost(0.4),
        );
        row("Scale to zero: seconds", &|it| it.scale_down.wall_seconds, RatioAtMost(0.5));
        row("Idle: writes", &|it| it.idle.write_count(), AtMost(0.0));
        row("Restart: writes", &|it| it.restart.write_count(), AtMost(0.0));
        row("Whole run: peak MiB", &|it| it.edit.peak().max(it.scale_down.peak()), Target::None);
    }
    table.is_met
}

async fn work(mut side: Contender, args: &Args, costs: &mut Costs) {
    let workers = args.workers;
    let _providers = providers::start(&side.stack, &PROVIDERS).await;
    let ns = side.namespace().await;
    if let Some(most) = args.limit {
        Limit::create(&ns, json!({"maxInFlight": most})).await;
    }
    let finish = async |name: &str, meter: Meter, side: &Contender| {
        let cost = meter.finish(side).await;
        report::step(name, &cost);
        cost
    };

    let meter = Meter::start(&side);
    steps::apply_in_memory_cluster(&ns, CLUSTER, 1, 0).await;
    steps::settled(&ns, 1, |_| true).await;
    wait_for_workers(&ns, 0).await;
    finish("no workers yet", meter, &side).await;

    let meter = Meter::start(&side);
    edit_workers(&ns, json!({"replicas": workers})).await;
    wait_for_workers(&ns, workers).await;
    costs.scale_ups.push(finish("scale up", meter, &side).await);
    if args.scale_up_only || costs.later.is_some() {
        return;
    }

    let meter = Meter::start(&side);
    tokio::time::sleep(IDLE).await;
    let idle = finish("idle", meter, &side).await;

    let machines = watch_machines(&ns).await;
    let meter = Meter::start(&side);
    let deletion = json!({"nodeDrainTimeoutSeconds": DRAIN_TIMEOUT_SECONDS});
    edit_workers(&ns, json!({"replicas": workers, "deletion": deletion})).await;
    wait_for_drain_timeout(&ns, machines, workers).await;
    let edit = finish("change the drain timeout", meter, &side).await;

    let restart = meter::restart(&mut side, 1).await;
    report::step("restart", &restart);

    let meter = Meter::start(&side);
    edit_workers(&ns, json!({"replicas": 0, "deletion": deletion})).await;
    wait_for_workers(&ns, 0).await;
    // Not the providers' objects: Cluster API's manager leaves a few that never had a Machine.
    ns.wait_for_list("Machine", "only the control plane's", |left| left.len() == 1).await;
    let scale_down = finish("scale to zero", meter, &side).await;
    costs.later = Some(Later { idle, edit, restart, scale_down });
}

async fn edit_workers(ns: &Namespace, mut group: Value) {
    (group["class"], group["name"]) = (json!("default-worker"), json!("md-0"));
    let topology = json!({"workers": {"machineDeployments": [group]}});
    ns.patch("Cluster", CLUSTER, json!({"spec": {"topology": topology}})).await;
}

/// Asks the deployment, since listing the Machines would load the API server.
async fn wait_for_workers(ns: &Namespace, workers: usize) {
    let is_done = |deployment: &Value| {
        let count = |name: &str| deployment["status"][name].as_u64().unwrap_or(0) as usize;
        count("replicas") == workers && count("availableReplicas") == workers
    };
    let what = format!("{workers} available Machines");
    ns.wait_for_list("MachineDeployment", &what, |all| all.first().is_some_and(is_done)).await;
}

async fn watch_machines(ns: &Namespace) -> Cache<Machine> {
    let collection = Collection::of::<Machine>().within(Some(&ns.name));
    let machines = Cache::start(&Client::from(ns.client()), collection, |_| {});
    machines.synced().await;
    machines
}

async fn wait_for_drain_timeout(ns: &Namespace, machines: Cache<Machine>, workers: usize) {
    let has_it = |machine: &Machine| {
        !is_control_plane(&machine.metadata)
            && machine.spec.deletion.node_drain_timeout_seconds == Some(DRAIN_TIMEOUT_SECONDS)
    };
    ns.wait("the drain timeout to reach every Machine", async || {
        let reached = machines.all().iter().filter(|machine| has_it(machine)).count();
        if reached == workers { Ok(()) } else { Err(format!("It has reached {reached}.")) }
    })
    .await;
}
