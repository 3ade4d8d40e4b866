//! A limited scale-up and a rollout, on real processes, under faults. `docs/development.md` says how to run this.
#![cfg(test)]

#[path = "../e2e/fleet.rs"]
pub mod fleet;
#[path = "../e2e/harness/mod.rs"]
pub mod harness;
#[path = "../e2e/limiter/fixtures.rs"]
pub mod limiter;

mod checker;
mod etcd;
mod evidence;
mod faults;
mod record;
mod workload;

use std::time::Duration;

use fastrand::Rng;

use crate::checker::Checker;
use crate::faults::{Deck, Fault, Faults};
use crate::harness::Stack;
use crate::record::Record;
use crate::workload::Workload;

/// Longer than any pace or probe of the controllers.
const SILENCE: Duration = Duration::from_secs(15);
/// How many such periods may hold writes once all is done. Back-off lasts up to 30 s.
const SETTLING_PERIODS: usize = 3;

/// Names itself if the test fails.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to deal the same faults again, set DROVER_SOAK_SEED={}", self.0);
        }
    }
}

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, which is no whole number")))
}

// A reservation that is given back while the limiter is down can only lapse, so that is made quick.
#[tokio::test]
async fn separate_services_keep_every_promise_through_every_fault() {
    soak(&["--flag=limiter=--reservation-timeout=30s"]).await;
}

#[tokio::test]
async fn the_combined_mode_keeps_every_promise_through_every_fault() {
    soak(&["--combined", "--flag=manager=--reservation-timeout=30s"]).await;
}

async fn soak(mode: &[&str]) {
    let seed = Seed(setting("DROVER_SOAK_SEED").unwrap_or_else(|| fastrand::u32(..).into()));
    let machines = setting("DROVER_SOAK_MACHINES").unwrap_or(40);
    let mut rng = Rng::with_seed(seed.0);

    let stack = Stack::private(&[&faults::STACK_FLAGS, mode].concat()).await;
    println!("seed {}, {machines} Machines, logs in {}", seed.0, stack.dir.path().display());
    let (ns, bystanders) = (stack.namespace("soak").await, stack.namespace("unlimited").await);
    let workload = Workload::create(&ns, &bystanders, machines, &mut rng).await;
    let record = Record::open(&stack, &ns, workload.checker());
    record.wait("the first Machines", |world| workload.is_done(world)).await;

    let faults = Faults::prepare(&stack, &ns, &record).await;
    let (kills, mut deck) = (rng.fork(), Deck::new(Fault::all(&stack), rng.fork()));
    let disturbed_work = async {
        workload.scale_up().await;
        // Faults strike only while there is work, so a small fleet takes more rollouts.
        for rollout in 1.. {
            while record.wait_for_progress(|world| workload.is_done(world)).await {
                faults.inflict(deck.deal(), &mut rng).await;
            }
            if rollout > 1 && faults.all_have_struck() {
                break;
            }
            workload.roll_out(rollout).await;
        }
    };
    tokio::select! {
        () = disturbed_work => {}
        never = faults.kill_services(kills) => match never {},
    }

    for service in stack.services() {
        stack.wait_until_serving(service).await;
    }
    record.wait("every slot to be free", Checker::has_no_grants).await;
    wait_for_silence(&stack).await;
    let world = record.world().await;
    assert!(workload.is_done(&world), "the fleet did not stay settled");
    world.assert_nothing_is_left_over();
    println!("{}", world.summary());
    evidence::assert_every_fault_was_felt(&stack);
}

/// Judged by the audit log, which also has the writes that fail or change nothing.
async fn wait_for_silence(stack: &Stack) {
    let writes = || {
        let routine = ["leases", "tokenreviews", "subjectaccessreviews"];
        let mut writes = stack.writes();
        writes.retain(|write| !routine.iter().any(|resource| write["resource"] == *resource));
        writes
    };
    let (mut before, mut latest) = (writes().len(), Vec::new());
    for _ in 0..=SETTLING_PERIODS {
        tokio::time::sleep(SILENCE).await;
        latest = writes().split_off(before);
        if latest.is_empty() {
            return;
        }
        before += latest.len();
    }
    panic!("the services keep writing: {:#}", serde_json::json!(latest));
}
