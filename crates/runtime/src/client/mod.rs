//! Requests to an API server: rate-limited, with deadlines, never retried behind the caller's back.

pub(crate) mod bounds;
mod collection;
mod config;
mod connections;
mod rehearsed;
mod throttle;
pub(crate) mod tidy;
mod tls;
mod transport;

pub use collection::Collection;
pub(crate) use collection::escape;
pub(crate) use config::infer_config;
pub use config::{load_config, read_kubeconfig};

use crate::{Error, Result, error::chain, service::Fence};
use bounds::{Bounds, excess};
use bytes::Bytes;
use connections::Connections;
use drover_domain::{Key, decoding};
use http::{Method, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResourceList, ListMeta};
use kube::{
    client::Body,
    core::{GroupVersion, Status},
};
use prometheus_client::metrics::counter::Counter;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use std::{sync::Arc, time::Duration};
use throttle::Throttle;
use tokio::time::Instant;

/// The server gives up on a write first, so one that we stopped waiting for cannot land later.
const SERVER_DEADLINE: &str = "30s";
const CLIENT_DEADLINE: Duration = Duration::from_secs(35);
/// To fill one page of a selection the server may read the whole collection. It gives up at 60 s.
const SELECTION_DEADLINE: Duration = Duration::from_secs(65);
/// Any other page is quick, and a dead connection must not hide behind it.
const PAGE_DEADLINE: Duration = Duration::from_secs(25);
/// A page is held whole while it is read, and a Machine is about 10 KB.
const PAGE_SIZE: u32 = 100;
/// A refusal ends up in conditions and logs.
const LONGEST_MESSAGE: usize = 8 << 10;
const PAGE_WEIGHT: usize = 64 << 10;
/// Even an object of no content takes this much once it is decoded.
pub(crate) const LEAST_WEIGHT: usize = 2 << 10;

#[derive(Clone)]
pub struct Client {
    connections: Arc<Connections>,
    throttle: Option<Arc<Throttle>>,
    fence: Fence,
    is_rehearsal: bool,
    pub(crate) bounds: Bounds,
}

/// One request. `action` completes the sentence "cannot ..." in its errors.
pub struct Request {
    action: String,
    method: Method,
    url: String,
    accept: &'static str,
    content_type: &'static str,
    body: serde_json::Result<Vec<u8>>,
    deadline: Duration,
    /// When the evidence for it gets too old. A deletion is refused without this.
    not_after: Option<Instant>,
}

impl Request {
    pub fn get(action: String, url: String) -> Self {
        let json = "application/json";
        Self {
            action,
            method: Method::GET,
            url,
            accept: json,
            content_type: json,
            body: Ok(Vec::new()),
            deadline: CLIENT_DEADLINE,
            not_after: None,
        }
    }

    pub fn write(action: String, method: Method, path: &str, body: &impl Serialize) -> Self {
        let url = format!("{path}?timeout={SERVER_DEADLINE}");
        Self { method, body: serde_json::to_vec(body), ..Self::get(action, url) }
    }

    /// To a server that is no API server.
    pub(crate) fn post(url: String, body: &impl Serialize) -> Self {
        Self {
            method: Method::POST,
            body: serde_json::to_vec(body),
            ..Self::get("call".into(), url)
        }
    }

    pub fn parameter(self, name: &str, value: &str) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        Self { url: format!("{}{separator}{name}={}", self.url, escape(value)), ..self }
    }

    pub fn content_type(self, content_type: &'static str) -> Self {
        Self { content_type, ..self }
    }

    /// Makes a patch a server-side apply that takes its fields from other managers.
    pub fn applied_by(self, manager: &str) -> Self {
        let request = self.content_type("application/apply-patch+yaml");
        request.parameter("fieldManager", manager).parameter("force", "true")
    }

    pub(crate) fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub(crate) fn within(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Only the door may call this. No deletion is sent without it, or after `expiry`.
    pub(crate) fn permitted_until(self, expiry: Instant) -> Self {
        Self { not_after: Some(expiry), ..self }
    }

    pub(crate) fn into_parts(self) -> (Method, String, serde_json::Value) {
        (
            self.method,
            self.url,
            self.body.and_then(|body| serde_json::from_slice(&body)).unwrap_or_default(),
        )
    }

    pub(crate) fn default_manager(self) -> Self {
        self.parameter("fieldManager", drover_api::field_managers::MANAGER)
    }
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: ListMeta,
    #[serde(borrow, default)]
    items: Option<Vec<&'a RawValue>>,
}

impl Client {
    pub fn new(config: kube::Config) -> Result<Self> {
        Self::counting(config, Counter::default())
    }

    /// `dead` counts the connections that go silent.
    pub(crate) fn counting(config: kube::Config, dead: Counter) -> Result<Self> {
        Connections::open(config, dead).map(Self::over)
    }

    fn over(connections: Connections) -> Self {
        let connections = Arc::new(connections);
        Self {
            connections,
            throttle: None,
            fence: Fence::default(),
            is_rehearsal: false,
            bounds: Bounds::NONE,
        }
    }

    pub fn throttled(self, per_second: u32, burst: u32) -> Self {
        Self { throttle: Some(Arc::new(Throttle::new(per_second, burst))), ..self }
    }

    pub(crate) fn guarded(self, fence: Fence, is_rehearsal: bool) -> Self {
        Self { fence, is_rehearsal, ..self }
    }

    pub(crate) fn bounded(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// Writes only when `other` may.
    pub(crate) fn guarded_like(self, other: &Self) -> Self {
        self.guarded(other.fence.clone(), other.is_rehearsal)
    }

    pub(crate) fn is_rehearsal(&self) -> bool {
        self.is_rehearsal
    }

    /// A client that neither waits for the rate limit nor needs the lease, for requests that must
    /// not queue behind a backlog, or that a standby makes too.
    pub fn unrestricted(&self) -> Self {
        Self { throttle: None, fence: Fence::default(), ..self.clone() }
    }

    /// Waits for the rate limit to allow this many requests, and returns a client for them that
    /// waits no more. So no queue stands between a read and the write that relies on it.
    pub(crate) async fn with_turns(&self, requests: usize) -> Self {
        if let Some(throttle) = &self.throttle {
            futures::future::join_all((0..requests).map(|_| throttle.wait())).await;
        }
        Self { throttle: None, ..self.clone() }
    }

    /// The underlying client, which has no rate limit, deadline or lease check.
    pub fn kube(&self) -> kube::Client {
        self.connections.current()
    }

    pub(crate) fn config(&self) -> Option<&kube::Config> {
        self.connections.config.as_ref()
    }

    /// Reports that a connection went silent, so that later requests use new ones.
    pub(crate) fn distrust_connections(&self) {
        self.connections.renew();
    }

    /// Reads one object from the server. `None` means that it does not exist.
    pub async fn get<T: DeserializeOwned>(
        &self,
        collection: &Collection,
        key: &Key,
    ) -> Result<Option<T>> {
        let object = collection.describe(key);
        let request = Request::get(format!("read {object}"), collection.path_of(key))
            .accept(collection.accept(false));
        match self.send(request).await {
            Ok(body) if body.len() > self.bounds.object => {
                Err(Error::Undecodable { object, cause: excess("it", self.bounds.object) })
            }
            Ok(body) => decode(&body, || object).map(Some),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Reads a whole collection from the server.
    pub async fn list<T: DeserializeOwned>(&self, collection: &Collection) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let kind = || format!("a {}", collection.resource.kind);
        let visit = |item: &RawValue| {
            items.push(decode(item.get().as_bytes(), kind));
            item.get().len()
        };
        self.list_weighing(collection, visit).await?;
        items.into_iter().collect()
    }

    /// What the server serves in one API version: nothing, if it does not know that.
    pub async fn resources(&self, version: &GroupVersion) -> Result<APIResourceList> {
        let name = || format!("the kinds of {}", version.api_version());
        let path = collection::api_path(&version.group, &version.version);
        match self.send(Request::get(format!("list {}", name()), path)).await {
            Err(error) if error.code() == Some(404) => Ok(APIResourceList::default()),
            answer => decode(&answer?, name),
        }
    }

    /// Visits each item page by page, and returns the list's resource version.
    pub(crate) async fn list_raw(
        &self,
        collection: &Collection,
        mut visit: impl FnMut(&RawValue),
    ) -> Result<String> {
        let weightless = |item: &RawValue| {
            visit(item);
            0
        };
        self.list_weighing(collection, weightless).await
    }

    /// `visit` returns how many bytes it has kept of the item.
    pub(crate) async fn list_weighing(
        &self,
        collection: &Collection,
        mut visit: impl FnMut(&RawValue) -> usize,
    ) -> Result<String> {
        let plural = &collection.resource.plural;
        let too_large = |what, bound| Error::Unanswered {
            action: format!("list {plural}"),
            cause: excess(what, bound),
        };
        let mut weight = 0_usize;
        let mut query = format!("limit={PAGE_SIZE}");
        let deadline = if collection.is_selection() { SELECTION_DEADLINE } else { PAGE_DEADLINE };
        loop {
            let request = Request::get(format!("list {plural}"), collection.url(&query));
            let request = request.within(deadline).accept(collection.accept(true));
            let body = self.send(request).await?;
            let page: Page = decode(&body, || format!("the list of {plural}"))?;
            // A page counts even if it is empty, so that a list of such pages ends.
            weight = weight.saturating_add(PAGE_WEIGHT);
            for item in page.items.into_iter().flatten() {
                if item.get().len() > self.bounds.object {
                    return Err(too_large("an object", self.bounds.object));
                }
                weight = weight.saturating_add(visit(item).max(LEAST_WEIGHT));
                if weight > self.bounds.collection {
                    break;
                }
            }
            if weight > self.bounds.collection {
                return Err(too_large("the list", self.bounds.collection));
            }
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => query = format!("limit={PAGE_SIZE}&continue={}", escape(&token)),
                None => return Ok(page.metadata.resource_version.unwrap_or_default()),
            }
        }
    }

    /// Sends a request and returns the body of a successful answer.
    pub async fn send(&self, request: Request) -> Result<Bytes> {
        if self.is_rehearsal && request.method != Method::GET {
            return Box::pin(rehearsed::answer(self, request)).await;
        }
        self.exchange(request).await
    }

    pub(crate) async fn exchange(&self, request: Request) -> Result<Bytes> {
        let action = request.action.clone();
        let deadline = request.deadline;
        let body = self.open(request).await?;
        self.within(deadline, &action, self.collect(body)).await
    }

    async fn collect(&self, body: Body) -> kube::Result<Bytes> {
        match Limited::new(body, self.bounds.reply).collect().await {
            Ok(whole) => Ok(whole.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(kube::Error::Service(excess("the answer", self.bounds.reply).into()))
            }
            Err(error) => Err(kube::Error::Service(error)),
        }
    }

    /// Sends a request and returns its answer as a stream.
    pub(crate) async fn open(&self, request: Request) -> Result<Body> {
        let Request { action, method, url, accept, content_type, body, deadline, not_after } =
            request;
        let unsent = |cause: String| Error::Unsent { action: action.clone(), cause };
        let is_write = method != Method::GET;
        if method == Method::DELETE && not_after.is_none() {
            return Err(unsent("only `Door::delete` may send a deletion".into()));
        }
        let request = http::Request::builder()
            .method(method)
            .uri(url)
            .header(header::ACCEPT, accept)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::USER_AGENT, concat!("drover/", env!("CARGO_PKG_VERSION")))
            .body(Body::from(body.map_err(|error| unsent(error.to_string()))?))
            .map_err(|error| unsent(error.to_string()))?;
        if let Some(throttle) = &self.throttle {
            throttle.wait().await;
        }
        // Checked last, so that a process that was frozen while it waited writes nothing.
        if is_write && !self.fence.is_open() {
            return Err(unsent("this process does not hold the lease".into()));
        }
        if not_after.is_some_and(|limit| Instant::now() > limit) {
            return Err(Error::Doubted { action, cause: "its evidence has grown old".into() });
        }
        let response = self.within(deadline, &action, self.kube().send(request)).await?;
        let code = response.status();
        if code.is_success() {
            return Ok(response.into_body());
        }
        let body = self.within(deadline, &action, self.collect(response.into_body())).await?;
        let status = serde_json::from_slice::<Status>(&body)
            .ok()
            .filter(|status| !status.message.is_empty())
            .unwrap_or_else(|| Status::failure(&format!("the server answered {code}"), ""));
        let status = Status { message: abridged(&status.message), ..status };
        Err(Error::Refused { action, status: status.with_code(code.as_u16()).boxed() })
    }

    /// Gives up on requests after `deadline`, and then on the connections too, or the next try
    /// would wait on one that is just as dead.
    pub(crate) async fn unless_silent<T>(
        &self,
        deadline: Duration,
        requests: impl Future<Output = T>,
    ) -> Option<T> {
        let answer = tokio::time::timeout(deadline, requests).await;
        answer.inspect_err(|_| self.distrust_connections()).ok()
    }

    async fn within<T>(
        &self,
        deadline: Duration,
        action: &str,
        exchange: impl Future<Output = kube::Result<T>>,
    ) -> Result<T> {
        let cause = match self.unless_silent(deadline, exchange).await {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(kube::Error::Service(error))) => chain(&*error),
            Some(Err(error)) => chain(&error),
            None => format!("no answer within {deadline:?}"),
        };
        Err(Error::Unanswered { action: action.to_owned(), cause })
    }
}

impl From<kube::Client> for Client {
    fn from(client: kube::Client) -> Self {
        Self::over(Connections::of(client))
    }
}

/// Decodes JSON; a failure names the field.
pub fn decode<'a, T: Deserialize<'a>>(
    json: &'a [u8],
    object: impl FnOnce() -> String,
) -> Result<T> {
    decoding::decode(json)
        .map_err(|misfit| Error::Undecodable { object: object(), cause: misfit.to_string() })
}

/// The API server may quote a whole object before it gives the cause, so both ends are kept.
fn abridged(message: &str) -> String {
    if message.len() <= LONGEST_MESSAGE {
        return message.to_owned();
    }
    let kept = LONGEST_MESSAGE / 2 - 4;
    let start = &message[..message.floor_char_boundary(kept)];
    let end = &message[message.ceil_char_boundary(message.len() - kept)..];
    format!("{start} ... {end}")
}
