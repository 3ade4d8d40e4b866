//! Applies a kind's [`Rules`] to one admission request.

use drover_domain::decoding::{self, Misfit};
use drover_runtime::Client;
use kube::Resource;
use kube::core::admission::{AdmissionRequest, AdmissionResponse};
use kube::core::response::{StatusCause, StatusDetails};
use kube::core::{DynamicObject, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::findings::{Findings, Problem};
use crate::patch;

pub type Request = AdmissionRequest<DynamicObject>;

#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Default,
    Validate,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Validate => "validate",
        }
    }
}

/// What a kind defaults and refuses. Only the `async` methods may look at other objects.
///
/// `deploy/webhook/configurations.yaml` decides which requests arrive here at all.
pub trait Rules:
    Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned + Send + Sync
{
    /// Fills in required fields, whose absence the typed object cannot show.
    fn default_required(_sent: &mut Value) {}

    fn apply_defaults(&mut self, _old: Option<&Self>, _findings: &mut Findings) {}

    /// Checks the object by itself. A problem that the stored object has too does not count.
    fn validate(&self, _findings: &mut Findings) {}

    fn validate_change(&self, _old: &Self, _findings: &mut Findings) {}

    /// Runs after [`apply_defaults`](Self::apply_defaults).
    fn default_from_others(
        &mut self,
        _old: Option<&Self>,
        _client: &Client,
        _findings: &mut Findings,
    ) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Runs after the other checks, on every create and update.
    fn validate_against_others(
        &self,
        _old: Option<&Self>,
        _client: &Client,
        _findings: &mut Findings,
    ) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn validate_deletion(
        &self,
        _client: &Client,
        _findings: &mut Findings,
    ) -> impl Future<Output = ()> + Send {
        async {}
    }
}

pub async fn review<K: Rules>(
    stage: Stage,
    request: &Request,
    client: &Client,
) -> AdmissionResponse {
    let mut findings = Findings::default();
    let old = request.old_object.as_ref().map(|old| decode::<K>(&json!(old)));
    let Some(sent) = request.object.as_ref().map(|object| json!(object)) else {
        if let (Stage::Validate, Some(Ok(old))) = (stage, old) {
            old.validate_deletion(client, &mut findings).await;
        }
        return respond(request, findings);
    };
    let mut object = match decode::<K>(&sent) {
        Ok(object) => object,
        Err(problem) => {
            if old.and_then(Result::err).as_ref() != Some(&problem) {
                findings.problems.push(problem);
            }
            return respond(request, findings);
        }
    };
    let old = old.and_then(Result::ok);
    match stage {
        Stage::Default => {
            let before = json!(object);
            object.apply_defaults(old.as_ref(), &mut findings);
            object.default_from_others(old.as_ref(), client, &mut findings).await;
            let patch = json_patch::diff(&sent, &with_changes(&sent, &before, &object));
            respond_with_patch(request, findings, patch)
        }
        Stage::Validate => {
            validate(&object, old.as_ref(), &mut findings);
            object.validate_against_others(old.as_ref(), client, &mut findings).await;
            respond(request, findings)
        }
    }
}

/// By way of text, since the caches have that decoder already, and another is much code.
pub fn decode<K: Rules>(object: &Value) -> Result<K, Problem> {
    decoding::decode(object.to_string().as_bytes())
        .map_err(|Misfit { field, reason }| Problem { field, reason })
}

/// What the client sent, with the changes that led from `before` to `defaulted`.
pub fn with_changes<K: Rules>(sent: &Value, before: &Value, defaulted: &K) -> Value {
    let mut result = sent.clone();
    patch::carry(before, &json!(defaulted), &mut result);
    K::default_required(&mut result);
    result
}

pub fn validate<K: Rules>(object: &K, old: Option<&K>, findings: &mut Findings) {
    object.validate(findings);
    let Some(old) = old else { return };
    if !findings.problems.is_empty() {
        // An object stored under other rules must stay editable, or it could never be paused or
        // deleted. Defaults that this update filled in are not the client's doing either.
        let mut stored = Findings::default();
        let mut defaulted = old.clone();
        defaulted.apply_defaults(Some(old), &mut stored);
        defaulted.validate(&mut stored);
        old.validate(&mut stored);
        findings.problems.retain(|problem| !stored.problems.contains(problem));
    }
    object.validate_change(old, findings);
}

pub fn respond_with_patch(
    request: &Request,
    findings: Findings,
    patch: json_patch::Patch,
) -> AdmissionResponse {
    let response = respond(request, findings);
    if patch.is_empty() || !response.allowed {
        return response;
    }
    response.with_patch(patch).unwrap_or_else(|error| AdmissionResponse::from(request).deny(error))
}

pub fn respond(request: &Request, Findings { problems, warnings }: Findings) -> AdmissionResponse {
    let mut response = AdmissionResponse::from(request);
    response.warnings = Some(warnings).filter(|warnings| !warnings.is_empty());
    if problems.is_empty() {
        return response;
    }
    let name = request
        .object
        .as_ref()
        .and_then(|object| object.metadata.name.as_ref())
        .unwrap_or(&request.name);
    let reasons: Vec<_> = problems.iter().map(Problem::to_string).collect();
    let message = format!("{} {name:?} is invalid: {}", request.kind.kind, reasons.join("; "));
    let cause = |Problem { field, reason }| StatusCause {
        reason: "FieldValueInvalid".into(),
        message: reason,
        field,
    };
    response.allowed = false;
    response.result =
        Status::failure(&message, "Invalid").with_code(422).with_details(StatusDetails {
            name: name.clone(),
            group: request.kind.group.clone(),
            kind: request.kind.kind.clone(),
            uid: String::new(),
            causes: problems.into_iter().map(cause).collect(),
            retry_after_seconds: 0,
        });
    response
}
