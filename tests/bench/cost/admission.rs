//! How fast the limiter decides and grants, and how closely a limited scale-up keeps to its limit.

use crate::{
    contender::{Contender, Mode},
    fleet::Fleet,
    harness::Stack,
    limiter::{Joins, Limit, acquire, provider, sessions},
};
use clap::ValueEnum;
use drover_api::{Cluster, Machine, SubjectKind, SubjectRef};
use drover_domain::{MetaExt, gate::StoredLimit};
use drover_limiter_client::{MACHINES, TOKEN_AUDIENCE};
use drover_limiter_plan::{
    book::{Book, Request, Settings},
    fleet::{Observed, Start},
};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{from_value, json};
use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

const LIMIT: u32 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Measure these alone
    only: Vec<Measure>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    Decide,
    Grant,
    Pace,
    Scale,
}

pub async fn run(programs: &Path, args: &Args) -> bool {
    let flags = ["--flag=etcd=--unsafe-no-fsync=false"];
    let side = Contender::drover(programs, Mode::Separate, &flags).await;
    let measures = if args.only.is_empty() { Measure::value_variants() } else { &args.only };
    let mut is_met = true;
    for measure in measures {
        is_met &= match measure {
            Measure::Decide => decide(),
            Measure::Grant => grant(&side.stack).await,
            Measure::Pace => pace(&side.stack).await,
            Measure::Scale => scale(&side.stack).await,
        };
    }
    is_met
}

fn report(what: &str, figure: f64, target: f64) -> bool {
    println!(
        "{what}: {figure:.2} (target: at most {target}) {}\n",
        if figure <= target { "met" } else { "MISSED" }
    );
    figure <= target
}

fn percentile(samples: &mut [Duration], percent: usize) -> Duration {
    samples.sort();
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

/// A whole decision: matching, counting, ordering, 20 grants, and every waiter's answer.
fn decide() -> bool {
    let [few, many] = [1_000, 10_000].map(|waiters| {
        let observed = queue_of(waiters);
        let median = percentile(&mut [(); 21].map(|()| time_decision(observed.clone())), 50);
        println!("deciding with {waiters} waiters: {median:.2?}");
        median
    });
    report("ratio", many.div_duration_f64(few), 15.0)
}

/// Ten Machines to a Cluster, in ten namespaces.
fn queue_of(waiters: usize) -> Observed {
    let mut observed = Observed::default();
    for number in 0..waiters {
        let (namespace, cluster) =
            (format!("team-{}", number / 10 % 10), format!("cluster-{}", number / 10));
        let metadata = |name: &str| json!({"namespace": namespace, "name": name, "uid": format!("{:032x}", fastrand::u128(..))});
        let machine = json!({"metadata": metadata(&format!("machine-{number}")), "spec": {"clusterName": cluster}});
        observed.machines.push((Arc::new(from_value::<Machine>(machine).unwrap()), Start::NotYet));
        let status = json!({"initialization": {"infrastructureProvisioned": true}});
        let cluster: Cluster =
            from_value(json!({"metadata": metadata(&cluster), "status": status})).unwrap();
        observed.clusters.insert(cluster.metadata.key(), Arc::new(cluster));
    }
    observed
}

fn time_decision(mut observed: Observed) -> Duration {
    let mut book = Book::new(
        Default::default(),
        Settings { reservation_timeout: 0, max_waiters: usize::MAX },
        0,
        0,
    );
    for (machine, _) in &observed.machines {
        let subject = SubjectRef::new(SubjectKind::Machine, &machine.metadata);
        book.state(
            Request { subject, resource: MACHINES.into(), count: 1, ..Request::default() },
            0,
            0,
        )
        .unwrap();
    }
    let mut step_under = |overall: u32| {
        let limit = |name: &str, spec| {
            let limit = json!({"metadata": {"name": name}, "spec": spec, "status": {"observedGeneration": 1}});
            from_value::<StoredLimit>(limit).unwrap()
        };
        observed.limits = vec![
            limit("overall", json!({"maxInFlight": overall})),
            limit("each", json!({"maxInFlight": 2, "per": "Cluster"})),
        ];
        let began = Instant::now();
        let step = book.advance(&drover_limiter_plan::fleet::Fleet::new(&observed), 0);
        assert_eq!(step.granted.len(), overall as usize);
        began.elapsed()
    };
    step_under(0);
    step_under(LIMIT)
}

/// Alternates a grant over gRPC, into a ledger that already holds 20, with an update of a ConfigMap.
async fn grant(stack: &Stack) -> bool {
    let ns = stack.namespace("grant").await;
    Fleet::ready(&ns).await;
    Limit::create(&ns, json!({"resource": "bmc-sessions", "maxInFlight": LIMIT + 1})).await;
    let mut client = provider(stack, &ns, "provider", TOKEN_AUDIENCE).await;
    let mut hold = async |count| {
        let mut request = sessions(&ns, count);
        request.lease_seconds = 300;
        let began = Instant::now();
        assert_eq!(acquire(&mut client, &request).await.unwrap().granted, count);
        began.elapsed()
    };
    let maps = ns.api::<ConfigMap>();
    let mut map = maps
        .create(&Default::default(), &from_value(json!({"metadata": {"name": "bare"}})).unwrap())
        .await
        .unwrap();

    let (mut grants, mut writes) = (Vec::new(), Vec::new());
    // Each request starts on a quiet server, and the limiter stays under its request rate.
    let pause = || tokio::time::sleep(Duration::from_millis(10));
    for round in 0..1000 {
        hold(LIMIT).await;
        pause().await;
        grants.push(hold(LIMIT + 1).await);
        pause().await;
        map.data = Some([("round".into(), round.to_string())].into());
        let began = Instant::now();
        map = maps.replace("bare", &Default::default(), &map).await.unwrap();
        writes.push(began.elapsed());
        pause().await;
    }
    hold(0).await;
    let [grant, write] =
        [("durable grant", grants), ("bare API write", writes)].map(|(what, mut samples)| {
            println!(
                "{what}: p50 {:.2?}, p99 {:.2?}",
                percentile(&mut samples, 50),
                percentile(&mut samples, 99)
            );
            percentile(&mut samples, 99)
        });
    report("ratio of p99", grant.div_duration_f64(write), 3.0)
}

async fn pace(stack: &Stack) -> bool {
    let (took, _) = scale_up(stack, 200, json!({"provisionSeconds": 3, "joinSeconds": 2})).await;
    println!("200 Machines of 5 s each under a limit of {LIMIT}: {took:.1?}");
    report("ratio to the ideal 50 s", took.as_secs_f64() / 50.0, 1.05)
}

async fn scale(stack: &Stack) -> bool {
    let (took, most) = scale_up(stack, 500, json!({})).await;
    println!("500 Machines with no delay under a limit of {LIMIT}: {took:.1?}");
    report("most Machine objects without a Node", most as f64, f64::from(LIMIT + 1))
}

/// From the change of replicas to the last Node. Also returns the most Machines without one.
async fn scale_up(stack: &Stack, replicas: u32, behaviour: serde_json::Value) -> (Duration, usize) {
    let ns = stack.namespace("scale").await;
    let fleet = Fleet::ready(&ns).await;
    Limit::create(&ns, json!({"maxInFlight": LIMIT})).await;
    fleet.deployment("workers", 0, behaviour).await;
    fleet.wait_available("workers", 0).await;
    let joins = Joins::watch(&ns).await;

    let began = Instant::now();
    ns.scale("MachineDeployment", "workers", replicas as i32).await;
    while joins.joined() < replicas as usize {
        assert!(
            began.elapsed() < Duration::from_secs(900),
            "only {} Machines joined",
            joins.joined()
        );
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let took = began.elapsed();
    assert!(fleet.peak_in_flight().await <= LIMIT as usize);
    (took, joins.most_without_node())
}
