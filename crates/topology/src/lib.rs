//! Internal to Drover: ClusterClass and managed topologies. No stability promise.
//!
//! A library and no service. The deployment controller [`start`]s its reconcilers, the webhook
//! asks [`admission`], and `drover plan` runs the same planner through [`preview`].

pub mod admission;
mod class;
pub mod controller;
pub mod difference;
pub mod observe;
pub mod patches;
pub mod plan;
pub mod preview;
pub mod template;
mod upgrade;
mod variables;

pub use class::{GroupKind, class_key};
pub use controller::{Shared, start};

/// One reason why a class or a topology cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct Problem {
    /// A path such as `spec.topology.variables[0].value`.
    pub field: String,
    pub reason: String,
}

#[derive(Debug, Default)]
struct Problems(Vec<Problem>);

impl Problems {
    fn add(&mut self, field: impl ToString, reason: impl ToString) {
        self.0.push(Problem { field: field.to_string(), reason: reason.to_string() });
    }

    fn check<T>(&mut self, field: impl ToString, outcome: Result<T, impl ToString>) {
        if let Err(reason) = outcome {
            self.add(field, reason);
        }
    }
}
