//! Every service in one process.

use std::fs;

use serde_json::{Value, json};

use super::instance::{ELECTION, Instance};
use crate::fleet::{Fleet, deployment_yaml, pool_yaml};
use crate::harness::{Stack, eventually, is_true, name};
use crate::limiter::Limit;

/// Records only the lists of Machines.
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  userGroups: ['system:serviceaccounts:drover-system']
  verbs: [list]
  resources: [{group: cluster.x-k8s.io, resources: [machines]}]
";

#[tokio::test]
async fn one_process_provisions_under_a_limit_repairs_converts_and_deletes() {
    let stack = Stack::private(&["--combined"]).await;
    let ns = stack.namespace("combined").await;
    let limit = Limit::create(&ns, json!({"maxInFlight": 1})).await;
    let fleet = Fleet::ready(&ns).await;
    ns.apply(&deployment_yaml(&fleet.cluster, "web", 2, json!({}))).await;
    ns.apply(&pool_yaml(&fleet.cluster, "pool", 1, json!({}))).await;
    let failure = json!({"type": "Ready", "status": "False", "timeoutSeconds": 1});
    ns.apply_object(&json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineHealthCheck", "metadata": {"name": "web"},
        "spec": {
            "clusterName": fleet.cluster, "selector": {"matchLabels": {"group": "web"}},
            "checks": {"unhealthyNodeConditions": [failure]},
        },
    }))
    .await;
    ns.wait_for("MachinePool", "pool", "a server", |it| it["status"]["availableReplicas"] == 1)
        .await;
    let is_worker = |it: &&Value| name(it).starts_with("web") && is_true(it, "Available");
    let workers = async |broken: &str| {
        let is_whole = |all: &[Value]| {
            all.iter().filter(is_worker).count() == 2 && all.iter().all(|it| name(it) != broken)
        };
        ns.wait_for_list("Machine", "two workers", is_whole).await
    };
    let broken = name(workers("").await.iter().find(is_worker).unwrap()).to_owned();
    fleet.behave(&broken, json!({"nodeState": "NotReady"})).await;
    workers(&broken).await;
    assert_eq!(fleet.peak_in_flight().await, 1);

    let older =
        ["get", "machines.v1beta1.cluster.x-k8s.io", "--output=json", "--namespace", &ns.name];
    let older: Value = stack.kubectl(&older).await.success().parse().unwrap();
    let mut items = older["items"].as_array().unwrap().iter();
    let status = &items.find(|it| name(it).starts_with("web")).unwrap()["status"];
    assert!(status["conditions"].to_string().contains("BootstrapReady"), "{status}");
    assert!(status["v1beta2"]["conditions"].to_string().contains("UpToDate"), "{status}");

    let (_, metrics) = stack.http_get("manager-diagnostics", "/metrics").await.unwrap();
    let mut families: Vec<_> = metrics.lines().filter(|line| line.starts_with("# TYPE")).collect();
    families.sort_unstable();
    assert!(families.windows(2).all(|pair| pair[0] != pair[1]), "{families:?}");

    ns.delete("Cluster", &fleet.cluster).await;
    ns.wait_gone("Cluster", &fleet.cluster).await;
    assert_eq!(ns.list("SimMachine").await, [] as [Value; 0]);
    limit.wait_until_unused().await;
    assert!(!stack.log("manager").contains("is forbidden"), "{}", stack.log("manager"));
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn the_two_modes_never_lead_together_and_a_clean_handover_lists_nothing() {
    let policy = tempfile::NamedTempFile::new().unwrap();
    fs::write(&policy, AUDIT_POLICY).unwrap();
    let audit = format!("--flag=kube-apiserver=--audit-policy-file={}", policy.path().display());
    let stack = Stack::private(&["--combined", "--without=sim", &audit]).await;
    let lists = || stack.writes().len();
    // An instance takes the account of its name.
    let account = stack.dir.service_kubeconfig("pool");
    fs::create_dir_all(account.parent().unwrap()).unwrap();
    fs::copy(stack.dir.service_kubeconfig("manager"), account).unwrap();
    let standby = async |service| {
        let instance = Instance::start(&stack, service, &ELECTION, &[]);
        eventually("a standby", async || instance.log().contains("standing by")).await;
        instance
    };

    let pool = Instance::start(&stack, "pool", &ELECTION, &[]);
    eventually("a leader", async || pool.is_leading().await).await;
    let first = standby("manager").await;
    first.wait_until_ready().await;
    assert!(!first.is_leading().await && first.log().contains("drover-pool-controller"));
    let leases = ["get", "leases", "--namespace=drover-system", "--output=name"];
    let leases = stack.kubectl(&leases).await.success();
    assert_eq!(leases.lines().count(), 1, "a standby keeps no other service idle: {leases}");
    pool.stop().await;
    eventually("the combined mode to lead", async || first.is_leading().await).await;

    let second = standby("manager").await;
    let before = lists();
    first.stop().await;
    eventually("the handover", async || second.is_leading().await).await;
    assert_eq!(lists(), before);

    let pool = standby("pool").await;
    let before = lists();
    drop(second);
    eventually("the lease to run out", async || pool.is_leading().await).await;
    assert!(lists() > before, "after a crash the caches must be listed");
}
