//! What admission has to say about an object.

use std::fmt::{self, Display};

/// One reason to refuse an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The field's path, such as `spec.taints[0].key`.
    pub field: String,
    /// Quotes the offending value, so that another bad value is another problem.
    pub reason: String,
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.reason)
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// Shown to the client without refusing anything.
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn refuse(&mut self, field: impl Display, reason: impl Display) {
        self.problems.push(Problem { field: field.to_string(), reason: reason.to_string() });
    }

    /// Refuses the field if its check failed.
    pub fn check<T>(&mut self, field: impl Display, outcome: Result<T, impl Display>) {
        if let Err(reason) = outcome {
            self.refuse(field, reason);
        }
    }

    pub fn immutable<T: PartialEq>(&mut self, field: &str, old: &T, new: &T) {
        if old != new {
            self.refuse(field, "cannot be changed");
        }
    }

    pub fn warn(&mut self, field: impl Display, message: impl Display) {
        self.warnings.push(format!("{field}: {message}"));
    }
}
