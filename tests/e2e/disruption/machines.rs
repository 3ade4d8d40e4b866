//! Age, `drover machine replace`, keeping failed Machines, and adaptive limits.

use serde_json::{Value, json};

use super::shops::Shops;
use crate::fleet::Fleet;
use crate::harness::{self, Stack, condition, name};

fn assert_surges_by_one(shops: &Shops) {
    for (time, all) in shops.moments() {
        let available = all.values().filter(|it| it.is_available).count();
        assert!(available >= 4 && all.len() <= 5, "at {time}: {all:?}");
    }
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_request_and_then_their_age_replace_machines_with_the_new_one_first() {
    let shops = Shops::new(Stack::shared().await, [1, 0], 4).await;
    let chosen = shops.first.keys().nth(2).unwrap();
    shops.drover(&format!("machine replace {chosen}")).await.success();
    shops.until("it to go", |all| !all.contains_key(chosen)).await;
    shops.settled(4, |_| true).await;
    assert_eq!((shops.survivors().len(), shops.made().len()), (3, 1));
    assert!(shops.drover("machine replace nobody").await.failure().contains("there is no Machine"));

    shops.govern(json!({"maxMachineAgeSeconds": 60})).await;
    shops
        .until("all to be replaced", |all| shops.first.keys().all(|it| !all.contains_key(it)))
        .await;
    shops.ns.delete("DisruptionPolicy", &shops.ns.name).await;
    assert_surges_by_one(&shops);
    let history = shops.drover("history canary-0").await.success();
    assert!(
        history.contains("replacement was asked for") && history.contains("maximum age"),
        "{history}"
    );
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn one_of_two_failed_servers_is_kept_for_its_time_and_both_are_replaced_at_once() {
    let shops = Shops::new(Stack::shared().await, [1, 0], 4).await;
    let ns = &shops.ns;
    shops.govern(json!({"keepFailed": {"perCluster": 1, "seconds": 3600}})).await;
    for machine in shops.first.keys().take(2) {
        ns.patch("SimMachine", machine, json!({"spec": {"nodeState": "NotReady"}})).await;
    }
    let is_whole =
        |all: &super::shops::Sights| all.values().filter(|it| it.is_available).count() == 4;
    let all = shops
        .until("two replacements", |all| shops.made().len() == 2 && all.len() == 5 && is_whole(all))
        .await;
    let (kept, _) = all.iter().find(|(_, it)| it.is_deleting).unwrap();
    assert!(ns.get("SimMachine", kept).await["metadata"]["deletionTimestamp"].is_null());
    assert!(shops.drover(&format!("why machine/{kept}")).await.stdout.contains("for diagnosis"));
    let counts_four = |all: &[Value]| {
        all[0]["status"]["expectedMachines"] == 4 && all[0]["status"]["currentHealthy"] == 4
    };
    ns.wait_for_list("MachineHealthCheck", "four healthy", counts_four).await;

    let hook = json!({drover_api::annotations::KEEP_FAILED_HOOK: "30"});
    let machine = ns.patch("Machine", kept, json!({"metadata": {"annotations": hook}})).await;
    let since = machine["status"]["deletion"]["waitForPreTerminateHookStartTime"].as_str().unwrap();
    ns.wait_gone("Machine", kept).await;
    assert!(jiff::Timestamp::now().duration_since(since.parse().unwrap()).as_secs() >= 30);
    assert_eq!(shops.made().len(), 2);
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn an_adaptive_limit_halves_with_each_failed_round_and_recovers() {
    let ns = harness::namespace("adaptive").await;
    let fleet = Fleet::ready(&ns).await;
    let spec = json!({"selector": {"namespaces": [ns.name]}, "maxInFlight": 8, "adaptive": {"minInFlight": 2}});
    ns.apply_object(&json!({"apiVersion": "drover.dev/v1alpha1", "kind": "ProvisioningLimit", "metadata": {"name": ns.name}, "spec": spec})).await;
    let allows = async |count: usize| {
        let what = format!("an effective limit of {count}");
        ns.wait_for("ProvisioningLimit", &ns.name, &what, |it| {
            it["status"]["effectiveMaxInFlight"] == count
        })
        .await
    };
    allows(8).await;
    fleet.deployment("web", 27, json!({"neverJoins": true})).await;
    for (round, lowered) in [(8, 4), (4, 2)] {
        let has_started = |it: &Value| condition(it, "ProvisioningAdmitted")["status"] == "True";
        let is_full = |all: &[Value]| all.len() == round && all.iter().all(has_started);
        let machines = ns.wait_for_list("Machine", "a round", is_full).await;
        // With nothing queued, no Machine starts until the whole round has failed. The status lags,
        // so an empty queue counts only after this round's has shown.
        let queues = async |count: usize| {
            let what = format!("a queue of {count}");
            ns.wait_for("ProvisioningLimit", &ns.name, &what, |it| it["status"]["waiting"] == count)
                .await
        };
        queues(27 - round).await;
        ns.scale("MachineDeployment", "web", round as i32).await;
        queues(0).await;
        ns.patch("ProvisioningLimit", &ns.name, json!({"spec": {"stuckAfterSeconds": 1}})).await;
        allows(lowered).await;
        ns.scale("MachineDeployment", "web", 0).await;
        for machine in &machines {
            ns.wait_gone("Machine", name(machine)).await;
        }
        ns.patch("ProvisioningLimit", &ns.name, json!({"spec": {"stuckAfterSeconds": null}})).await;
        let is_seen =
            |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
        ns.wait_for("ProvisioningLimit", &ns.name, "the edit", is_seen).await;
        let servers = json!({"spec": {"template": {"spec": {"neverJoins": lowered > 2}}}});
        ns.patch("SimMachineTemplate", "web", servers).await;
        ns.scale("MachineDeployment", "web", 27).await;
    }
    fleet.wait_available("web", 27).await;
    allows(8).await;
    assert_eq!((fleet.started().await, fleet.peak_in_flight().await), (8 + 4 + 27, 8));
}
