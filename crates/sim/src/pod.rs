//! What a kubelet does with the Pods on its Node.

use crate::kind::Seconds;
use drover_domain::{MetaExt, Wake, conditions::stamp};
use drover_runtime::Index;
use jiff::{SignedDuration, Timestamp};
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

/// On a Pod: how long its containers take to stop.
const TERMINATE_ANNOTATION: &str = "sim.drover.dev/terminate-seconds";

pub const PODS_BY_NODE: Index<Pod> = Index::new(|pod| vec![pod.spec.node_name.clone()]);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: ObjectMeta,
    pub spec: PodSpec,
    status: PodStatus,
}

resource!(Pod, "", "v1", "v1", "pods");

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum PodStep {
    Start,
    End,
}

impl Pod {
    /// A Pod is started only once, so whoever edits its status later has the last word.
    pub fn next_step(&self, now: Timestamp, wake: &mut Wake) -> Option<PodStep> {
        let Some(deadline) = &self.metadata.deletion_timestamp else {
            return (self.status.phase == "Pending").then_some(PodStep::Start);
        };
        // Without a grace period only finalizers keep the Pod.
        let grace = self.metadata.deletion_grace_period_seconds.filter(|grace| *grace > 0)?;
        let grace = SignedDuration::from_secs(grace);
        let asked = deadline.0.checked_sub(grace).unwrap_or(now);
        let delay = self.metadata.annotation(TERMINATE_ANNOTATION);
        let delay = delay.and_then(|text| text.parse().ok()).unwrap_or(0.0_f64);
        let delay = Seconds(delay.min(grace.as_secs_f64()));
        delay.has_passed(asked, now, wake).then_some(PodStep::End)
    }
}

pub fn running_status(now: Timestamp) -> Value {
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"]
        .map(|type_| json!({"type": type_, "status": "True", "lastTransitionTime": stamp(now)}));
    json!({"phase": "Running", "startTime": stamp(now), "conditions": conditions})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kind::at;

    fn step(pod: Value, now: i64) -> (Option<PodStep>, Wake) {
        let (pod, mut wake): (Pod, _) = (serde_json::from_value(pod).unwrap(), Wake::NEVER);
        (pod.next_step(at(now), &mut wake), wake)
    }

    fn deleted(grace: i64, terminate: &str) -> Value {
        json!({"metadata": {
            "deletionTimestamp": at(grace * 1000),
            "deletionGracePeriodSeconds": grace,
            "annotations": {TERMINATE_ANNOTATION: terminate},
        }})
    }

    #[test]
    fn only_a_pending_pod_is_started() {
        assert_eq!(step(json!({"status": {"phase": "Pending"}}), 0).0, Some(PodStep::Start));
        assert_eq!(step(json!({"status": {"phase": "Succeeded"}}), 0).0, None);
    }

    #[test]
    fn a_pod_ends_after_its_delay_and_within_its_grace_period() {
        assert_eq!(step(deleted(30, "soon"), 0).0, Some(PodStep::End));
        assert_eq!(step(deleted(30, "2"), 0), (None, Wake::at(at(2000))));
        assert_eq!(step(deleted(30, "600"), 0), (None, Wake::at(at(30_000))));
        assert_eq!(step(deleted(0, "0"), 0), (None, Wake::NEVER));
    }
}
