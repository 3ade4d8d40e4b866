//! What a hanging extension costs the Clusters that do not use it.

use std::path::Path;
use std::time::Instant;

use drover_stack::manifests;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::contender::{Contender, Mode};
use crate::harness::{Namespace, condition, is_true};
use crate::meter::wait_until_quiet;
use crate::report::{Table, Target};

const BYSTANDERS: usize = 50;
/// More than the topology controller has workers.
const USERS: usize = 60;
/// Whether the extension hangs. In this order the fleet's growth weighs on both sides alike.
const ROUNDS: [bool; 8] = [false, true, true, false, true, false, false, true];

pub async fn run(programs: &Path) -> bool {
    let side = Contender::drover(programs, Mode::Separate, &[]).await;
    let (bystanders, users) = (side.namespace().await, side.namespace().await);
    let mut config = manifests::embedded("examples/extension.yaml").unwrap().remove(0);
    config["spec"]["settings"] = json!({"hooks": "GeneratePatches"});
    config["spec"]["namespaceSelector"] =
        json!({"matchLabels": {"kubernetes.io/metadata.name": users.name}});
    users.apply_object(&config).await;
    let external =
        json!({"name": "motd", "external": {"generatePatchesExtension": "generatepatches.sim"}});
    populate(&users, USERS, Some(external)).await;
    populate(&bystanders, BYSTANDERS, None).await;

    let mut seconds = [0.0; 2];
    for (round, hangs) in ROUNDS.into_iter().enumerate() {
        let hang = hangs.then_some("GeneratePatches");
        users.patch("ExtensionConfig", "sim", json!({"spec": {"settings": {"hang": hang}}})).await;
        let has_noticed = |it: &Value| match hangs {
            true => condition(it, "TopologyReconciled")["message"]
                .to_string()
                .contains("no answer within"),
            false => is_true(it, "TopologyReconciled"),
        };
        wait_for(&users, "Cluster", USERS, has_noticed).await;
        wait_until_quiet(&side.stack).await;

        let (started, replicas) = (Instant::now(), round + 1);
        let edit = json!({"spec": {"topology": {"workers": workers(replicas)}}});
        let names: Vec<_> = (0..BYSTANDERS).map(name).collect();
        join_all(names.iter().map(|name| bystanders.patch("Cluster", name, edit.clone()))).await;
        wait_for(&bystanders, "MachineDeployment", BYSTANDERS, |it| {
            it["status"]["availableReplicas"] == replicas
        })
        .await;
        let took = started.elapsed().as_secs_f64();
        println!("  {}: {took:.1} s", if hangs { "hanging" } else { "answering" });
        seconds[usize::from(hangs)] += took * 2.0 / ROUNDS.len() as f64;
    }
    let mut table = Table::new("Answering", "Hanging");
    table.row("Seconds to add a Machine to each of 50 Clusters", seconds, Target::RatioAtMost(1.1));
    table.is_met
}

fn name(number: usize) -> String {
    format!("c{number:02}")
}

fn workers(replicas: usize) -> Value {
    json!({"machineDeployments": [{"class": "general", "name": "web", "replicas": replicas}]})
}

async fn populate(ns: &Namespace, count: usize, patch: Option<Value>) {
    let mut objects = manifests::embedded("examples/cluster-class.yaml").unwrap();
    let mut cluster = objects.pop().unwrap();
    objects.last_mut().unwrap()["spec"]["patches"].as_array_mut().unwrap().extend(patch);
    for object in &objects {
        ns.apply_object(object).await;
    }
    cluster["spec"]["topology"]["workers"] = workers(0);
    for number in 0..count {
        cluster["metadata"]["name"] = name(number).into();
        ns.apply_object(&cluster).await;
    }
    wait_for(ns, "Cluster", count, |it| is_true(it, "Available")).await;
}

async fn wait_for(ns: &Namespace, kind: &str, count: usize, check: impl Fn(&Value) -> bool) {
    ns.wait_for_list(kind, &format!("{count} of them"), |all| {
        all.iter().filter(|it| check(it)).count() == count
    })
    .await;
}
