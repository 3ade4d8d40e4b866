//! What an HTTP request asks for.

use crate::{Failure, Kind, Kinds, selector::Selector};
use http::{Method, header};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::{sync::Arc, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Replace,
    /// A JSON merge patch. A strategic one is taken as that, so it must give lists whole.
    Merge,
    /// A JSON patch.
    Patch,
    /// A forced server-side apply.
    Apply,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    pub kind: Arc<Kind>,
    pub namespace: String,
    pub name: String,
    pub body: Value,
    pub manager: String,
    pub is_status: bool,
    pub is_dry_run: bool,
    /// How long a watch is to last.
    pub timeout: Duration,
    pub(crate) is_metadata_only: bool,
    pub(crate) selector: Selector,
    pub(crate) resource_version: u64,
}

impl Request {
    /// An empty `namespace` is all of them, or none.
    pub fn new(verb: Verb, kind: &Arc<Kind>, namespace: &str, name: &str, body: Value) -> Self {
        Self {
            verb,
            kind: kind.clone(),
            namespace: if kind.is_namespaced { namespace.into() } else { String::new() },
            name: name.into(),
            body,
            manager: "unknown".into(),
            is_status: false,
            is_dry_run: false,
            timeout: Duration::from_secs(3600),
            is_metadata_only: false,
            selector: Selector::default(),
            resource_version: 0,
        }
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.verb, Verb::Get | Verb::List | Verb::Watch)
    }

    pub fn parse(kinds: &Kinds, head: &http::request::Parts, body: &[u8]) -> Result<Self, Failure> {
        let unknown = || Failure::new(404, "NotFound", "the server has no such resource");
        let segments: Vec<_> = head.uri.path().split('/').skip(1).collect();
        let (group, version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return Err(unknown()),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let [plural, name, subresource] = [0, 1, 2].map(|at| rest.get(at).copied().unwrap_or(""));
        let kind = kinds.at(group, version, plural).ok_or_else(unknown)?;
        let header = |name| head.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or("");
        let mut body = match body {
            [] => Value::Null,
            _ => serde_json::from_slice(body).map_err(|it| Failure::bad_request(it.to_string()))?,
        };
        let verb = match (&head.method, subresource) {
            // This server has no disruption budgets.
            (&Method::POST, "eviction") => {
                body = body["deleteOptions"].take();
                Verb::Delete
            }
            (_, other) if !matches!(other, "" | "status") => return Err(unknown()),
            (&Method::GET, _) if name.is_empty() => Verb::List,
            (&Method::GET, _) => Verb::Get,
            (&Method::POST, _) => Verb::Create,
            (&Method::PUT, _) => Verb::Replace,
            (&Method::DELETE, _) => Verb::Delete,
            _ if header(header::CONTENT_TYPE).contains("apply-patch") => Verb::Apply,
            _ if header(header::CONTENT_TYPE).contains("json-patch") => Verb::Patch,
            _ => Verb::Merge,
        };
        let name = percent_decode_str(name).decode_utf8_lossy();
        let mut request = Self::new(verb, kind, namespace, &name, body);
        request.is_status = subresource == "status";
        request.is_metadata_only = header(header::ACCEPT).contains("PartialObjectMetadata");
        request.read_query(head.uri.query().unwrap_or_default())?;
        Ok(request)
    }

    fn read_query(&mut self, query: &str) -> Result<(), Failure> {
        for (parameter, value) in form_urlencoded::parse(query.as_bytes()) {
            let number = || value.parse().map_err(|_| Failure::bad_request(value.clone()));
            match &*parameter {
                "watch" => self.verb = Verb::Watch,
                "labelSelector" => self.selector.add_labels(&value)?,
                "fieldSelector" => self.selector.add_fields(&value)?,
                "resourceVersion" => self.resource_version = number()?,
                "timeoutSeconds" => self.timeout = Duration::from_secs(number()?),
                "fieldManager" => self.manager = value.into(),
                "dryRun" => self.is_dry_run = true,
                _ => {}
            }
        }
        Ok(())
    }
}
