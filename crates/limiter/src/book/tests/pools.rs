use super::*;

fn with_pool(limit: u32, replicas: u32, limiting: &str) -> Rig {
    let mut rig = Rig::new(json!({"maxInFlight": limit, "stuckAfterSeconds": 600}));
    let mut pool = Rig::group("a", replicas);
    pool["metadata"]["annotations"]["drover.dev/pool-limiting"] = json!(limiting);
    rig.observed.pools.push((rig.object("pool", pool), Start::NotYet));
    rig.set("set", "b", 9);
    rig
}

fn resize(rig: &mut Rig, replicas: u32, instances: usize, joined: usize) {
    let (pool, start) = &mut rig.observed.pools[0];
    let spec = json!({"replicas": replicas, "providerIDList": vec![""; instances]});
    edit(pool, json!({"spec": spec, "status": {"nodeRefs": vec![json!({}); joined]}}));
    *start = Start::Started;
}

#[test]
fn a_new_pool_starts_whole_and_keeps_its_slots_when_its_controller_stops_asking() {
    let mut rig = with_pool(4, 3, "Account");
    rig.ask("set", 2);
    assert_eq!(rig.ask("pool", 3).granted, 0);
    rig.ask("set", 1);
    assert_eq!(rig.ask("pool", 3).granted, 3);
    rig.ask("pool", 0);
    assert_eq!(rig.ask("set", 9).granted, 1);
    resize(&mut rig, 3, 3, 3);
    assert_eq!(rig.ask("set", 9).granted, 4);
}

#[test]
fn growth_that_nobody_asked_for_makes_other_work_yield() {
    let mut rig = with_pool(4, 3, "Account");
    resize(&mut rig, 10, 3, 3);
    assert_eq!(rig.ask("set", 9).granted, 0);
    assert_eq!(rig.survey().limits[0].exceeded, [""]);
    rig.pass(599_000);
    resize(&mut rig, 10, 10, 7);
    rig.pass(599_000);
    assert_eq!((rig.survey().limits[0].stuck.len(), rig.ask("set", 9).granted), (0, 1));
    rig.pass(600_000);
    assert_eq!(rig.survey().limits[0].stuck[0].2, 3);
}

#[test]
fn a_stepped_pool_grows_as_its_nodes_join_and_returns_what_it_never_takes() {
    let mut rig = with_pool(3, 1, "Step");
    resize(&mut rig, 1, 1, 0);
    assert_eq!(rig.ask("pool", 20).granted, 3);
    resize(&mut rig, 3, 3, 2);
    assert_eq!(rig.ask("pool", 20).granted, 5);
    rig.ask("pool", 0);
    assert_eq!(rig.survey().limits[0].in_flight, 3);
    rig.now += DEMAND_GRACE;
    rig.book.drop_silent_demands(|_| true, rig.now);
    assert_eq!(rig.survey().limits[0].in_flight, 1);
}

#[test]
fn a_cooperative_pool_is_charged_for_its_grant_and_not_for_its_replicas() {
    let mut rig = with_pool(3, 100, "Cooperative");
    resize(&mut rig, 100, 0, 0);
    assert_eq!(rig.ask("set", 1).granted, 1);
    assert_eq!(rig.ask("pool", 100).granted, 2);
    resize(&mut rig, 100, 2, 2);
    assert_eq!(rig.ask("pool", 100).granted, 4);

    resize(&mut rig, 100, 3, 1);
    assert_eq!(
        rig.ask("pool", 100).granted,
        3,
        "replacing an instance that had joined takes a new slot"
    );
    assert_eq!(rig.survey().limits[0].in_flight, 3);
}
