//! Reading and rearranging JSON by path.

use serde_json::{Map, Value};

/// What is wrong with a value, and where it is.
#[derive(Debug)]
pub struct Problem {
    /// Starts with `.` or `[`, so that the way to it can be put in front.
    path: String,
    reason: String,
}

impl Problem {
    pub fn at(path: &[&str], reason: impl Into<String>) -> Self {
        Self { path: path.iter().map(|name| format!(".{name}")).collect(), reason: reason.into() }
    }

    fn under(mut self, step: String) -> Self {
        self.path.insert_str(0, &step);
        self
    }
}

impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        format!("{}: {}", problem.path.trim_start_matches('.'), problem.reason)
    }
}

pub type Outcome<T = ()> = Result<T, Problem>;

/// Visits every object that `scope` matches. Anything of another type is left for validation to report.
pub fn each(
    value: &mut Value,
    scope: &[&str],
    visit: &mut dyn FnMut(&mut Value) -> Outcome,
) -> Outcome {
    match (scope.split_first(), value) {
        (None, object @ Value::Object(_)) => visit(object),
        (Some((&"*", rest)), Value::Array(entries)) => {
            entries.iter_mut().enumerate().try_for_each(|(index, entry)| {
                each(entry, rest, visit).map_err(|problem| problem.under(format!("[{index}]")))
            })
        }
        (Some((name, rest)), Value::Object(members)) => {
            members.get_mut(*name).map_or(Ok(()), |member| {
                each(member, rest, visit).map_err(|problem| problem.under(format!(".{name}")))
            })
        }
        _ => Ok(()),
    }
}

pub fn get<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, name| value.get(name))
}

fn members(value: &mut Value) -> Outcome<&mut Map<String, Value>> {
    if value.is_null() {
        *value = Map::new().into();
    }
    value.as_object_mut().ok_or_else(|| Problem::at(&[], "must be an object"))
}

/// Removes a value, and the objects on the way to it that this leaves empty. Null counts as absent.
pub fn take(value: &mut Value, path: &[&str]) -> Outcome<Option<Value>> {
    let Some((name, rest)) = path.split_first().filter(|_| !value.is_null()) else {
        return Ok(None);
    };
    let members = members(value)?;
    if rest.is_empty() {
        return Ok(members.remove(*name).filter(|taken| !taken.is_null()));
    }
    let Some(member) = members.get_mut(*name) else { return Ok(None) };
    let taken = take(member, rest).map_err(|problem| problem.under(format!(".{name}")))?;
    if member.as_object().is_some_and(Map::is_empty) {
        members.remove(*name);
    }
    Ok(taken)
}

/// Sets a value, and creates the objects on the way to it.
pub fn put(value: &mut Value, path: &[&str], new: Value) -> Outcome {
    let Some((name, rest)) = path.split_first() else {
        *value = new;
        return Ok(());
    };
    let member = members(value)?.entry(*name).or_insert(Value::Null);
    put(member, rest, new).map_err(|problem| problem.under(format!(".{name}")))
}
