//! Writes, in two steps, so that admission can look at an object before it is stored.

mod ownership;
mod rules;

use crate::{Change, Failure, Object, Request, Server, Verb, object::Managers};
use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use std::sync::Arc;

/// What a write would make of an object.
pub struct Proposal {
    pub old: Option<Arc<Object>>,
    /// Null for a deletion.
    pub new: Value,
    managers: Arc<Managers>,
    has_hidden_null: bool,
}

impl Proposal {
    /// Applies a webhook's patch.
    pub fn amend(&mut self, patch: &json_patch::Patch) -> Result<(), Failure> {
        let before = self.new["metadata"]["managedFields"].clone();
        json_patch::patch(&mut self.new, patch)
            .map_err(|error| Failure::new(500, "InternalError", error.to_string()))?;
        ownership::take_over(&before, &self.new, &mut self.managers);
        if let Some(metadata) = self.new["metadata"].as_object_mut() {
            metadata.retain(|_, value| *value != json!({}));
        }
        Ok(())
    }
}

pub struct Reply {
    pub code: u16,
    pub body: Bytes,
    /// `None` if nothing was stored.
    pub change: Option<Change>,
}

impl Server {
    /// Both steps at once.
    pub fn write(&mut self, request: &Request, now: Timestamp) -> Result<Reply, Failure> {
        self.commit(request, self.propose(request)?, now)
    }

    pub fn propose(&self, request: &Request) -> Result<Proposal, Failure> {
        let Request { verb, kind, namespace, body, .. } = request;
        let name = match verb {
            Verb::Create => body["metadata"]["name"].as_str().unwrap_or_default(),
            _ => &request.name,
        };
        let old = self.get(&kind.name, namespace, name).cloned();
        let mut managers = old.as_ref().map(|it| it.managers.clone()).unwrap_or_default();
        let mut new = match (verb, &old) {
            (Verb::Create, Some(_)) => {
                rules::validate(request, None, body)?;
                return Err(Failure::already_exists(kind, name));
            }
            (Verb::Create, None) | (Verb::Replace, Some(_)) => body.clone(),
            (Verb::Apply, None) if body["metadata"]["uid"].is_string() && !request.is_status => {
                return Err(Failure::conflict(kind, name, "no object has that UID"));
            }
            (Verb::Apply, _) if old.is_some() || !request.is_status => {
                ownership::apply(request, old.as_deref(), Arc::make_mut(&mut managers))?
            }
            (Verb::Merge, Some(old)) => {
                let mut patched = Value::clone(old);
                json_patch::merge(&mut patched, body);
                patched
            }
            (Verb::Patch, Some(old)) => {
                let steps: json_patch::Patch = serde_json::from_value(body.clone())
                    .map_err(|error| Failure::bad_request(error.to_string()))?;
                let mut patched = Value::clone(old);
                json_patch::patch(&mut patched, &steps)
                    .map_err(|error| Failure::new(422, "Invalid", error.to_string()))?;
                patched
            }
            (Verb::Delete, Some(object)) => {
                rules::check_preconditions(request, object)?;
                return Ok(Proposal { old, new: Value::Null, managers, has_hidden_null: false });
            }
            _ => return Err(Failure::not_found(&kind.plural, name)),
        };
        let has_hidden_null = *verb == Verb::Apply && drop_nulls(&mut new["metadata"]);
        if kind.is_namespaced && self.get("Namespace", "", namespace).is_none() {
            return Err(Failure::not_found("namespaces", namespace));
        }
        if let Some(old) = old.as_ref().filter(|_| !request.is_status) {
            ownership::take_over(&old["metadata"]["managedFields"], &new, &mut managers);
        }
        rules::settle(request, name, old.as_deref(), &mut new)?;
        ownership::follow(request, old.as_deref(), &mut new, &mut managers);
        Ok(Proposal { old, new, managers, has_hidden_null })
    }

    /// Whether nothing else has written the object since it was proposed. If something has, a real
    /// server starts the write afresh.
    pub fn is_current(&self, request: &Request, proposal: &Proposal) -> bool {
        let name = proposal.new["metadata"]["name"].as_str().unwrap_or(&request.name);
        let stored = self.get(&request.kind.name, &request.namespace, name);
        stored.map(Arc::as_ptr) == proposal.old.as_ref().map(Arc::as_ptr)
    }

    pub fn commit(
        &mut self,
        request: &Request,
        proposal: Proposal,
        now: Timestamp,
    ) -> Result<Reply, Failure> {
        let Proposal { old, mut new, managers, has_hidden_null } = proposal;
        let code = if old.is_none() { 201 } else { 200 };
        match &old {
            None => {
                new["metadata"]["uid"] = format!("{}-{}", self.name, self.revision + 1).into();
                new["metadata"]["creationTimestamp"] = stamp(now);
            }
            Some(old) if request.verb == Verb::Delete => new = marked(request, old, now),
            Some(_) => {}
        }
        rules::validate(request, old.as_deref(), &new)?;
        rules::count_generation(request, old.as_deref(), &mut new);
        let is_same = |old: &&Arc<Object>| {
            let tidies = old.has_hidden_null && request.verb != Verb::Delete;
            ****old == new && old.managers == managers && !tidies
        };
        if let Some(old) = old.as_ref().filter(is_same) {
            return Ok(Reply { code, body: old.encoded(request.is_metadata_only), change: None });
        }
        let is_gone = rules::is_released(&new);
        let revision = self.revision + 1;
        // The reply to a write that removes the object still has the old version.
        if !is_gone && !request.is_dry_run {
            new["metadata"]["resourceVersion"] = revision.to_string().into();
        }
        let latest = Arc::new(Object::new(new, managers, has_hidden_null));
        let body = latest.encoded(request.is_metadata_only);
        let after = (!is_gone).then(|| latest.clone());
        let change = Change { kind: request.kind.clone(), revision, before: old, after, latest };
        let change = (!request.is_dry_run).then_some(change).inspect(|change| self.store(change));
        Ok(Reply { code, body, change })
    }
}

/// Says whether there were any.
fn drop_nulls(metadata: &mut Value) -> bool {
    let Some(members) = metadata.as_object_mut() else { return false };
    let before = members.len();
    members.retain(|_, member| !member.is_null());
    members.len() < before
}

/// The object once its deletion has been asked for. Only a Pod on a Node gets time to end.
fn marked(request: &Request, old: &Object, now: Timestamp) -> Value {
    let is_running = request.kind.name == "Pod" && old["spec"]["nodeName"].is_string();
    let asked = request.body["gracePeriodSeconds"].as_i64();
    let grace = if is_running { asked.unwrap_or(30) } else { 0 };
    let mut new = Value::clone(old);
    let metadata = &mut new["metadata"];
    if metadata["deletionGracePeriodSeconds"].as_i64().is_none_or(|earlier| grace < earlier) {
        metadata["deletionTimestamp"] = stamp(now + SignedDuration::from_secs(grace));
        metadata["deletionGracePeriodSeconds"] = grace.into();
    }
    new
}

fn stamp(time: Timestamp) -> Value {
    json!(format!("{time:.0}"))
}
