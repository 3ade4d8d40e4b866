//! Answers the writes of a [rehearsal](crate::rehearsal) in place of the server.

use super::Request;
use crate::{Client, Result, rehearsal::Write};
use bytes::Bytes;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

/// What the server would roughly have answered. An apply is taken as a merge, without defaulting.
pub(crate) async fn answer(client: &Client, request: Request) -> Result<Bytes> {
    let (method, url, body) = request.into_parts();
    let (path, query) = url.split_once('?').unwrap_or((&url, ""));
    let is_eviction = path.ends_with("/eviction");
    let path = path.trim_end_matches("/status").trim_end_matches("/eviction");
    let is_creation = method == Method::POST && !is_eviction;
    let before = if is_creation { Value::Null } else { read(client, path).await? };
    let mut after = Value::Null;
    if method != Method::DELETE && !is_eviction {
        after = before.clone();
        match json_patch::Patch::deserialize(&body) {
            // A test that fails leaves the object as it is.
            Ok(steps) => drop(json_patch::patch(&mut after, &steps)),
            Err(_) => json_patch::merge(&mut after, &body),
        }
    }
    let object = if after.is_null() { &before } else { &after };
    let answer = Bytes::from(object.to_string());
    if !query.contains("dryRun=") && !object.is_null() {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let kind = text(&object["kind"]);
        let name = text(&object["metadata"]["name"]);
        // Secrets are in the core group, and are not to be printed.
        let shown = |object: Value| {
            if path.starts_with("/api/") && !object.is_null() { json!({}) } else { object }
        };
        Write { kind, name, before: shown(before), after: shown(after) }.note();
    }
    Ok(answer)
}

async fn read(client: &Client, path: &str) -> Result<Value> {
    match client.exchange(Request::get(format!("read {path}"), path.to_owned())).await {
        Ok(body) => crate::client::decode(&body, || path.to_owned()),
        Err(error) if error.is_not_found() => Ok(Value::Null),
        Err(error) => Err(error),
    }
}
