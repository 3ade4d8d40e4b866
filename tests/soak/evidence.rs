//! Proof that the faults reached the services, from the logs of those that met them.

use crate::faults::{API_SERVER, ETCD};
use crate::harness::Stack;

/// How often the services have logged this.
pub fn count(stack: &Stack, text: &str) -> usize {
    stack.services().iter().map(|service| stack.log(service).matches(text).count()).sum()
}

/// A watch that was open goes silent, and one that was about to begin gets no answer.
pub fn dead_watches(stack: &Stack, kind: &str) -> usize {
    let causes = ["the connection went silent", "no answer within"];
    causes.iter().map(|cause| count(stack, &format!("watch {kind}: {cause}"))).sum()
}

pub fn assert_every_fault_was_felt(stack: &Stack) {
    assert_eq!(count(stack, "panicked"), 0, "see the logs in {}", stack.dir.path().display());
    let throttled = stack.writes().iter().filter(|write| write["code"] == 429).count();
    let mut counts = vec![
        ("writes answered with 429".to_owned(), throttled),
        ("lists after 410 Gone".to_owned(), count(stack, "watch expired")),
        ("losses of a workload cluster".to_owned(), count(stack, "cluster is unreachable")),
        ("dead watches of Nodes".to_owned(), dead_watches(stack, "nodes")),
        ("dead watches of Clusters".to_owned(), dead_watches(stack, "clusters")),
    ];
    for process in stack.services().into_iter().chain([API_SERVER, ETCD]) {
        let kills = stack.log("supervisor").matches(&format!("{process} ended (signal: 9")).count();
        counts.push((format!("kills of {process}"), kills));
    }
    for (what, count) in &counts {
        println!("{count:>6} {what}");
    }
    counts.retain(|(_, count)| *count == 0);
    assert!(counts.is_empty(), "these never happened: {counts:?}");
}
