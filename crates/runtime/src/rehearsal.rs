//! A trial beside production: the controllers run unchanged on a frozen view, and each write is
//! answered here instead of being sent. `drover preflight` reads the resulting [`Report`]s.

use crate::{Client, Key, Result, client::Request};
use bytes::Bytes;
use http::Method;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{io::Write as _, sync::Arc};

tokio::task_local! {
    static WRITES: Arc<Mutex<Vec<Write>>>;
}

/// One line of a rehearsing service's standard output.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// A later pass over the same object replaces an earlier one.
    Pass {
        controller: String,
        object: String,
        writes: Vec<Write>,
        error: Option<String>,
    },
    Unreachable {
        cluster: String,
        cause: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub kind: String,
    pub name: String,
    /// Null for an object that is created. Only kinds outside the core group have content here.
    pub before: Value,
    /// Null for an object that is deleted or evicted.
    pub after: Value,
}

impl Report {
    pub(crate) fn print(&self) {
        drop(writeln!(std::io::stdout(), "{}", json!(self)));
    }
}

/// Runs one pass, and reports its writes.
pub(crate) async fn record<T>(
    controller: &str,
    object: &Key,
    pass: impl Future<Output = anyhow::Result<T>>,
) {
    let writes = Arc::default();
    let error =
        WRITES.scope(Arc::clone(&writes), pass).await.err().map(|error| format!("{error:#}"));
    let writes = std::mem::take(&mut *writes.lock());
    Report::Pass { controller: controller.into(), object: object.to_string(), writes, error }
        .print();
}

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
        json_patch::merge(&mut after, &body);
    }
    let object = if after.is_null() { &before } else { &after };
    let answer = Bytes::from(object.to_string());
    if !query.contains("dryRun=") && !object.is_null() {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        // Secrets are in the core group, and are not to be printed.
        let shown = |object: Value| {
            if path.starts_with("/api/") && !object.is_null() { json!({}) } else { object }
        };
        let write = Write { kind, name, before: shown(before), after: shown(after) };
        WRITES.try_with(|writes| writes.lock().push(write)).ok();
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
