//! The controller of health checks, for either API.

mod apply;
mod dialect;
mod external;
mod groups;
mod metrics;
mod observe;
mod registry;
mod triggers;

pub use dialect::{Dialect, View};
pub use triggers::{Triggers, trim_node};

use anyhow::Result;
use drover_domain::{Decision, Key, Wake};
use drover_health_plan::pass::{Pass, Plan, Question};
use drover_runtime::{
    Change, Controller, Index, Pace, Queue, Service, Writes, destroy::Door, events::Events,
    provider::Providers,
};
use external::Remediator;
use jiff::Timestamp;
use kube::Resource;
use metrics::Metrics;
use registry::Registry;
use std::{sync::Arc, time::Duration};

/// Leaves most of a second for a timeout that a change has made due.
const MIN_INTERVAL: Duration = Duration::from_millis(200);

struct Checks<D> {
    dialect: D,
    providers: Providers,
    registry: Registry,
    door: Door,
    events: Events,
    metrics: Metrics,
}

/// Starts the controller. The dialect then wires the changes that only it knows to the result.
pub fn start<D: Dialect>(
    service: &Service,
    dialect: D,
    providers: Providers,
    concurrency: usize,
) -> Triggers<D> {
    let queue = Queue::new("machinehealthcheck", Pace { concurrency, min_interval: MIN_INTERVAL });
    let controller = Arc::new(Checks {
        metrics: Metrics::register::<D>(service, dialect.checks()),
        dialect,
        providers,
        registry: Registry::default(),
        door: service.door().clone(),
        events: service.events().clone(),
    });
    service.control(&queue, controller.dialect.checks(), Handle(controller.clone()));
    Triggers::start(controller, queue)
}

struct Handle<D>(Arc<Checks<D>>);

struct Observed<D: Dialect> {
    check: Arc<D::Check>,
    pass: Pass<View<D::Context>>,
    /// The Machine of each of the survey's targets.
    machines: Vec<Arc<D::Machine>>,
    /// Machines that are left out, and still have a request for their repair.
    exempt: Vec<Arc<D::Machine>>,
    /// How many Machines the survey looked at.
    size: usize,
    remediator: Option<Remediator>,
}

impl<D: Dialect> Controller for Handle<D> {
    type Object = D::Check;
    type Snapshot = Observed<D>;
    type Question = Question;
    type Plan = Plan;

    fn needs_pass(change: &Change<D::Check>) -> bool {
        change.affects(|check| {
            let it = check.meta();
            (&it.uid, it.generation, &it.labels, &it.annotations, &it.owner_references)
        })
    }

    async fn observe(&self, check: Arc<D::Check>, _: &Writes) -> Result<Observed<D>> {
        Ok(self.0.observe(check))
    }

    fn decide(observed: &Observed<D>, now: Timestamp) -> Decision<Question, Plan> {
        drover_health_plan::pass::decide(&observed.pass, now)
    }

    async fn answer(
        &self,
        question: Question,
        observed: &mut Observed<D>,
        writes: &Writes,
    ) -> Result<()> {
        self.0.answer(question, observed, writes).await
    }

    async fn apply(&self, plan: Plan, observed: Observed<D>, writes: &Writes) -> Result<Wake> {
        self.0.apply(plan, observed, writes).await
    }

    fn forget(&self, key: &Key) {
        self.0.stand_down(key);
        self.0.metrics.forget(key);
    }
}

impl<D: Dialect> Checks<D> {
    const CHECKS: Index<D::Check> = Index::new(|check| vec![D::scope(check).to_string()]);
    const MACHINES: Index<D::Machine> =
        Index::new(|machine| vec![D::scope_of_machine(machine).to_string()]);

    fn checks_in(&self, scope: &Key) -> Vec<Arc<D::Check>> {
        self.dialect.checks().select(&Self::CHECKS, &scope.to_string())
    }

    /// A check that judges nothing waits for no turns, and for no Machine's changes.
    fn stand_down(&self, check: &Key) {
        self.registry.suspend(check).iter().for_each(|it| self.dialect.give_up_turn(it));
    }
}
