//! From a leader's SIGTERM to its standby's start, at the default timings.

use std::path::Path;
use std::time::{Duration, Instant};

use drover_stack::NAMESPACE;

use crate::harness::{Process, Stack};
use crate::report::{Table, Target};

const ROUNDS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(300);

pub async fn measure(programs: &Path, stack: &Stack) -> bool {
    let mut table = Table::new("Fastest", "Slowest");
    let certificates = format!("--tls-cert-dir={}", stack.dir.certificates("limiter").display());
    let services = [
        (
            "limiter",
            "drover-limiter",
            "took the ledger",
            vec!["--grpc-addr=127.0.0.1:0", &certificates],
        ),
        ("machine", "drover-machine-controller", "started", vec![]),
    ];
    for (service, program, at_work, flags) in services {
        let log = |round: usize| format!("{service}-{round}");
        let start = |round: usize| {
            let mut command = Process::command(&programs.join(program));
            command.arg("--kubeconfig").arg(stack.dir.service_kubeconfig(service)).args(&flags);
            command.args(["--leader-elect", "--leader-elect-namespace", NAMESPACE]);
            Process::spawn(command, &stack.dir.log(&log(round)))
        };
        stack.freeze(service);
        let mut leader = start(0);
        wait_for_line(stack, &log(0), at_work).await;
        let mut seconds = Vec::new();
        for round in 1..=ROUNDS {
            let standby = start(round);
            wait_for_line(stack, &log(round), "standing by").await;
            // Spreads the rounds over the standby's half second between tries.
            tokio::time::sleep(Duration::from_millis(1000 + 100 * round as u64)).await;
            let began = Instant::now();
            leader.terminate();
            wait_for_line(stack, &log(round), at_work).await;
            seconds.push(began.elapsed().as_secs_f64());
            leader = standby;
        }
        drop(leader);
        stack.thaw(service);
        seconds.sort_by(f64::total_cmp);
        let range = [seconds[0], seconds[ROUNDS - 1]];
        table.row(&format!("Handover of {service}: seconds"), range, Target::AtMost(2.0));
    }
    table.is_met
}

async fn wait_for_line(stack: &Stack, log: &str, text: &str) {
    let began = Instant::now();
    while !stack.log(log).contains(text) {
        assert!(began.elapsed() < PATIENCE, "no {text:?} in:\n{}", stack.log(log));
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
