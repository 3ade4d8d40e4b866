//! Passes an endpoint's requests on to the management cluster's API server.

use super::{
    credentials::Credentials,
    route::{Route, route},
};
use crate::site::{self, Site};
use anyhow::{Result, anyhow};
use axum::{
    Json,
    body::Body,
    response::{IntoResponse, Response},
};
use drover_domain::{Key, Object};
use drover_runtime::Cache;
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde_json::{Value, json};
use std::sync::Arc;

const LARGEST_REQUEST: usize = 3 << 20;

pub struct Proxy {
    pub credentials: Credentials,
    pub cluster: Key,
    pub site: Site,
    pub has_cached_node_lists: bool,
}

impl Proxy {
    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let authorization = request.headers().get(header::AUTHORIZATION);
        if !authorization.is_some_and(|value| self.credentials.accepts(value.as_bytes())) {
            return failure(StatusCode::UNAUTHORIZED, "Unauthorized", Value::Null);
        }
        self.dispatch(request).await.unwrap_or_else(|error| {
            failure(StatusCode::BAD_GATEWAY, &format!("{error:#}"), Value::Null)
        })
    }

    async fn dispatch(&self, request: Request<Incoming>) -> Result<Response> {
        let method = request.method().as_str();
        let uri = request.uri();
        let mut query = uri.query().unwrap_or_default().to_owned();
        match route(method, uri.path(), &query, &self.cluster) {
            Err(cause) => return Ok(failure(StatusCode::FORBIDDEN, cause, Value::Null)),
            Ok(Route::Root) => return Ok(Json(json!({"paths": ["/api", "/apis"]})).into_response()),
            Ok(Route::Identity) => {
                let metadata =
                    json!({"name": "kube-system", "uid": format!("sim:{}", self.cluster)});
                let namespace =
                    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
                return Ok(Json(namespace).into_response());
            }
            Ok(Route::Shared) => {}
            // The API server reads a parameter's first value, so a watch keeps its own.
            Ok(Route::Nodes(narrowed)) if self.has_cached_node_lists => {
                query = format!("{narrowed}&resourceVersion=0")
            }
            Ok(Route::Nodes(narrowed)) => query = narrowed,
            Ok(Route::Node(name)) => {
                if !self.has_node(&name).await? {
                    return Ok(not_found("nodes", &name));
                }
            }
            Ok(Route::PodsOn(name)) => {
                if !self.has_node(&name).await? {
                    // No Pod has an empty name.
                    query = format!("fieldSelector=metadata.name%3D&{query}");
                }
            }
            Ok(Route::Pod(key)) => match find(&self.site.pods, &key).await? {
                Some(pod) if self.has_node(&pod.spec.node_name).await? => {}
                _ => return Ok(not_found("pods", key.name())),
            },
        }
        self.forward(request, &query).await
    }

    async fn has_node(&self, name: &str) -> Result<bool> {
        if name.is_empty() {
            return Ok(false);
        }
        let node = find(&self.site.nodes, &Key::cluster_scoped(name)).await?;
        Ok(node.and_then(|node| site::cluster_of(&node.metadata)).as_ref() == Some(&self.cluster))
    }

    async fn forward(&self, request: Request<Incoming>, query: &str) -> Result<Response> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, LARGEST_REQUEST).collect().await;
        let body = body.map_err(|error| anyhow!("cannot read the request: {error}"))?.to_bytes();
        let mut request =
            Request::builder().method(head.method).uri(format!("{}?{query}", head.uri.path()));
        for name in [header::ACCEPT, header::CONTENT_TYPE, header::USER_AGENT] {
            if let Some(value) = head.headers.get(&name) {
                request = request.header(name, value);
            }
        }
        let response = self.site.nodes.client().kube().send(request.body(body.into())?).await?;
        Ok(response.map(Body::new))
    }
}

/// The caller may have heard of an object before the cache has.
async fn find<T: Object>(cache: &Cache<T>, key: &Key) -> Result<Option<Arc<T>>> {
    match cache.get(key)? {
        None => Ok(cache.client().get(cache.collection(), key).await?.map(Arc::new)),
        cached => Ok(cached),
    }
}

fn not_found(plural: &str, name: &str) -> Response {
    let details = json!({"kind": plural, "name": name});
    failure(StatusCode::NOT_FOUND, &format!("{plural} {name:?} not found"), details)
}

fn failure(code: StatusCode, message: &str, details: Value) -> Response {
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code.as_u16(),
        "reason": code.canonical_reason().unwrap_or_default().replace(' ', ""),
        "message": message,
        "details": details,
    });
    (code, Json(status)).into_response()
}
