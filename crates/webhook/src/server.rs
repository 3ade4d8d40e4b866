//! The HTTP endpoints that the API server calls.

use crate::{
    advice,
    conversion::{self, Converter},
    depth,
    excerpt::without_managed_fields,
    findings::Findings,
    gates, pacing,
    review::{self, Request, Stage},
    rules,
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
    routing::post,
};
use drover_domain::{features::FeatureGates, json_text::cut_below};
use drover_runtime::{Cache, Client, Service, host::on_own_thread, provider};
use kube::core::{
    DynamicObject,
    admission::{AdmissionResponse, AdmissionReview},
};
use prometheus_client::metrics::{counter::Counter, family::Family};
use serde_json::Value;

pub use crate::conversion::Definition;

/// Room for two objects of the largest size that the API server accepts.
const MAX_ADMISSION_BYTES: usize = 8 << 20;
/// A list is converted in one request, however long it is.
const MAX_CONVERSION_BYTES: usize = 512 << 20;

type Review = Json<AdmissionReview<DynamicObject>>;
type Answer<T> = Result<T, (StatusCode, String)>;

#[derive(Clone)]
pub struct Webhook {
    client: Client,
    converter: Converter,
    definitions: Cache<Definition>,
    gates: FeatureGates,
    requests: Family<[(&'static str, &'static str); 2], Counter>,
}

pub fn router(service: &Service) -> Router {
    let definitions = provider::watch_definitions(service);
    // Every replica answers, and an answer must not wait behind the rate limit.
    let gates = service.args().feature_gates.clone();
    let webhook = Webhook::new(service.client().unrestricted(), definitions, gates);
    service.metrics().register(
        "drover_webhook_requests",
        "Answered requests",
        webhook.requests.clone(),
    );
    webhook.router()
}

impl Webhook {
    pub fn new(client: Client, definitions: Cache<Definition>, gates: FeatureGates) -> Self {
        let converter = Converter::new(definitions.clone());
        Self { client, converter, definitions, gates, requests: Family::default() }
    }

    pub fn router(self) -> Router {
        Router::new()
            .route("/default", post(|webhook, review| admit(Stage::Default, webhook, review)))
            .route("/validate", post(|webhook, review| admit(Stage::Validate, webhook, review)))
            .route("/pace", post(pace))
            .route("/advise", post(advise))
            .layer(DefaultBodyLimit::max(MAX_ADMISSION_BYTES))
            .route("/convert", post(convert).layer(DefaultBodyLimit::max(MAX_CONVERSION_BYTES)))
            .with_state(self)
    }

    async fn review(&self, stage: Stage, request: &Request) -> AdmissionResponse {
        let mut findings = Findings::default();
        depth::check(request, &mut findings);
        if !findings.problems.is_empty() {
            return review::respond(request, findings);
        }
        if let (Stage::Validate, Some(object)) = (stage, &request.object) {
            let old = request.old_object.as_ref().map(|old| &old.data);
            let findings = gates::check(
                &self.gates,
                &request.kind.kind,
                &object.data,
                old.unwrap_or(&Value::Null),
            );
            if !findings.problems.is_empty() {
                return review::respond(request, findings);
            }
        }
        let mut response = rules::review(stage, request, &self.client).await;
        if let Stage::Validate = stage {
            let mut findings = Findings::default();
            advice::annotations(request, &mut findings);
            for warning in findings.warnings {
                response.warnings.get_or_insert_default().push(warning);
            }
        }
        response
    }

    fn count(&self, webhook: &'static str, succeeded: bool) {
        let result = if succeeded { "accepted" } else { "refused" };
        self.requests.get_or_create(&[("webhook", webhook), ("result", result)]).inc();
    }
}

async fn admit(stage: Stage, State(webhook): State<Webhook>, review: Bytes) -> Answer<Review> {
    let request = request_of(&without_managed_fields(&review))?;
    let evaluates_rules = matches!(&*request.kind.kind, "Cluster" | "ClusterClass");
    let answer = async move {
        let response = webhook.review(stage, &request).await;
        if !response.allowed {
            tracing::debug!(namespace = request.namespace, reason = ?response.result.message, "refused");
        }
        webhook.count(stage.name(), response.allowed);
        Json(response.into_review())
    };
    Ok(if evaluates_rules { on_own_thread(answer).await } else { answer.await })
}

async fn pace(State(webhook): State<Webhook>, review: Bytes) -> Answer<Review> {
    let response = pacing::review(&request_of(&review)?, &webhook.client).await;
    webhook.count("pace", response.allowed);
    Ok(Json(response.into_review()))
}

async fn advise(State(webhook): State<Webhook>, review: Bytes) -> Answer<Review> {
    let request = request_of(&review)?;
    let mut findings = Findings::default();
    advice::annotations(&request, &mut findings);
    if request.kind.kind == "ProvisioningLimit" {
        advice::selector(&request, &webhook.client, &webhook.definitions, &mut findings).await;
    }
    webhook.count("advise", true);
    Ok(Json(review::respond(&request, findings).into_review()))
}

fn request_of(body: &[u8]) -> Answer<Request> {
    let review: AdmissionReview<DynamicObject> =
        serde_json::from_slice(&cut_below(body, depth::DEEPEST_READ))
            .map_err(|error| bad_request(&error.to_string()))?;
    review.try_into().map_err(|_| bad_request("the review holds no request"))
}

async fn convert(
    State(webhook): State<Webhook>,
    Json(mut review): Json<conversion::Review>,
) -> Answer<Json<conversion::Review>> {
    let request =
        review.request.take().ok_or_else(|| bad_request("the review holds no request"))?;
    let response = webhook.converter.convert(request).await;
    webhook.count("convert", response.result.is_success());
    review.response = Some(response);
    Ok(Json(review))
}

fn bad_request(reason: &str) -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, reason.to_owned())
}
