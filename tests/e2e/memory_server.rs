//! Holds the seeded simulation's API server to a real one: both get the same seeded requests, and
//! must give the same answers and the same watch events.

use crate::harness::{self, Namespace};
use drover_go_compat::yaml;
use drover_memory_server::{Kinds, Request, Server, Verb, Watch};
use fastrand::Rng;
use futures::{AsyncBufReadExt, StreamExt};
use http::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const DEFINITION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: samples.differential.drover.dev}
spec:
  group: differential.drover.dev
  names: {kind: Sample, plural: samples}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: &parts
            type: object
            properties:
              size: {type: integer}
              mode: {type: string, default: usual}
              nested: {type: object, properties: {a: {type: integer}, b: {type: integer}}}
              strings: {type: object, additionalProperties: {type: string}}
              whole: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              list: {type: array, items: {type: string}}
              set: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              keyed:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type]
                  properties: {type: {type: string}, value: {type: integer}}
          status: *parts
";
const SELECTOR: &str = "labelSelector=a%3Dx";
const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";
const APPLY: &str = "application/apply-patch+yaml";

/// `UID`, `VERSION` and `GENERATION` in the body stand for those of the stored object.
#[derive(Debug)]
struct Call {
    method: &'static str,
    url: String,
    content_type: &'static str,
    body: Value,
}

struct Servers<'a> {
    ns: &'a Namespace,
    memory: Server,
    /// Each server's last answer about each object, by its URL.
    known: [BTreeMap<String, Value>; 2],
}

impl<'a> Servers<'a> {
    fn new(ns: &'a Namespace) -> Self {
        let mut memory = Server::new("memory", Kinds::with(&[yaml::first(DEFINITION).unwrap()]));
        let kind = memory.kinds.named("Namespace").unwrap();
        let request = Request::new(Verb::Apply, kind, "", &ns.name, json!({}));
        memory.write(&request, jiff::Timestamp::now()).unwrap();
        Self { ns, memory, known: Default::default() }
    }

    fn http(&self, side: usize, call: &Call) -> http::Request<Vec<u8>> {
        let metadata = self.known[side].get(object_url(&call.url)).map(|it| &it["metadata"]);
        let stored = |field| metadata.map_or("\"1\"".into(), |it: &Value| it[field].to_string());
        let mut body = call.body.clone();
        // Like Drover, a call that rewrites applies sends the entries of updates back as they are.
        if let Some(Value::Array(entries)) = body.pointer_mut("/metadata/managedFields") {
            let stored = metadata.and_then(|it| it["managedFields"].as_array());
            let updates = stored.into_iter().flatten().filter(|it| it["operation"] == "Update");
            entries.extend(updates.cloned());
        }
        let body = body
            .to_string()
            .replace("\"GENERATION\"", &stored("generation"))
            .replace("\"UID\"", &stored("uid"))
            .replace("\"VERSION\"", &stored("resourceVersion"));
        let request = http::Request::builder().method(call.method).uri(&call.url);
        let request = request.header(CONTENT_TYPE, call.content_type).header(ACCEPT, JSON);
        request.body(if call.body.is_null() { Vec::new() } else { body.into() }).unwrap()
    }

    async fn ask_real(&self, call: &Call) -> (u16, Value) {
        let response = self.ns.client().send(self.http(0, call).map(Into::into)).await.unwrap();
        let code = response.status().as_u16();
        let body = response.into_body().collect_bytes().await.unwrap();
        (code, serde_json::from_slice(&body).unwrap_or_default())
    }

    fn parse(&self, call: &Call) -> Result<Request, drover_memory_server::Failure> {
        let (head, body) = self.http(1, call).into_parts();
        Request::parse(&self.memory.kinds, &head, &body)
    }

    fn ask_memory(&mut self, call: &Call) -> (u16, Value) {
        let answer = self.parse(call).and_then(|request| match request.is_write() {
            true => {
                self.memory.write(&request, jiff::Timestamp::now()).map(|it| (it.code, it.body))
            }
            false => self.memory.read(&request).map(|body| (200, body)),
        });
        let (code, body) = answer.unwrap_or_else(|failure| (failure.code, failure.body()));
        (code, serde_json::from_slice(&body).unwrap())
    }

    /// Makes a call, reads the object, and returns the code if both servers agree on all of that.
    async fn compare(&mut self, call: &Call, object: &str) -> u16 {
        let read = get(object.into());
        let answers = [self.ask_real(call).await, self.ask_memory(call)];
        let stored = [self.ask_real(&read).await, self.ask_memory(&read)];
        let outcome = |side: usize| {
            let version = |it: &Value| it["metadata"]["resourceVersion"].clone();
            let before = self.known[side].get(object).map(version);
            let ((code, answer), (_, after)) = (&answers[side], &stored[side]);
            // Drover reads no answer to a deletion or an eviction.
            let is_read =
                *code >= 300 || !(call.method == "DELETE" || call.url.contains("/eviction"));
            json!({
                "code": if *code < 300 { 200 } else { *code },
                "answer": is_read.then(|| (comparable(answer), Some(version(answer)) == before)),
                "stored": (comparable(after), Some(version(after)) == before),
            })
        };
        let (real, memory) = (outcome(0), outcome(1));
        let before = self.known[0].get(object).map(comparable).unwrap_or_default();
        assert!(
            real == memory,
            "{} {} {}\nbefore: {before}\n  real: {real}\nmemory: {memory}",
            call.method,
            call.url,
            call.body
        );
        for (known, (code, object_now)) in self.known.iter_mut().zip(stored) {
            match code {
                200 => known.insert(object.into(), object_now),
                _ => known.remove(object),
            };
        }
        answers[0].0
    }
}

fn get(url: String) -> Call {
    Call { method: "GET", url, content_type: JSON, body: Value::Null }
}

fn object_url(url: &str) -> &str {
    url.split('?').next().unwrap().trim_end_matches("/status").trim_end_matches("/eviction")
}

/// Without what each server makes up, and without the order of lists that have none.
fn comparable(object: &Value) -> Value {
    if object["kind"] == "Status" || object.is_null() {
        let names_an_object = object["details"]["name"].is_string() && object["code"] == 404;
        return json!({"reason": object["reason"].as_str().unwrap_or("NotFound"), "named": names_an_object});
    }
    let metadata = &object["metadata"];
    let entries = metadata["managedFields"].as_array().into_iter().flatten();
    let applies = entries.filter(|it| it["operation"] == "Apply");
    let applies =
        applies.map(|it| (format!("{} {}", it["manager"], it["subresource"]), &it["fieldsV1"]));
    let mut comparable = json!({
        "applies": applies.collect::<BTreeMap<_, _>>(),
        "deleting": metadata["deletionTimestamp"].is_string(),
    });
    for field in ["name", "labels", "annotations", "finalizers", "ownerReferences"] {
        comparable[field] = metadata[field].clone();
    }
    let pointers: &[&str] = match object["kind"].as_str() {
        Some("Sample") => &["/spec", "/status", "/metadata/generation"],
        _ => &[
            "/data",
            "/status/phase",
            "/spec/unschedulable",
            "/metadata/deletionGracePeriodSeconds",
        ],
    };
    for pointer in pointers {
        comparable[pointer.rsplit('/').next().unwrap()] = json!(object.pointer(pointer));
    }
    for list in [
        "/finalizers",
        "/ownerReferences",
        "/spec/set",
        "/spec/keyed",
        "/status/set",
        "/status/keyed",
    ] {
        if let Some(Value::Array(items)) = comparable.pointer_mut(list) {
            items.sort_by_key(Value::to_string);
        }
    }
    comparable
}

fn some_of(random: &mut Rng, all: Value) -> Value {
    match all {
        Value::Array(items) => items.into_iter().filter(|_| random.bool()).collect(),
        Value::Object(members) => members.into_iter().filter(|_| random.u8(..3) == 0).collect(),
        other => other,
    }
}

/// Like Drover's bodies, it has no empty map or list.
fn without_empty(value: &mut Value) -> bool {
    if let Value::Object(members) = value {
        members.retain(|_, member| without_empty(member));
    }
    *value != json!({}) && *value != json!([])
}

fn random_parts(random: &mut Rng) -> Value {
    let [one, two] = [(); 2].map(|()| random.u8(..2));
    let text = random.choice(["x", "y"]);
    let mut part = |all| some_of(random, all);
    let all = json!({
        "size": one,
        "mode": text,
        "nested": part(json!({"a": one, "b": two})),
        "strings": part(json!({"a": text, "b": "b"})),
        "whole": part(json!({"a": text, "b": "b"})),
        "free": part(json!({"a": one, "deep": {"b": two}, "list": [one]})),
        "list": part(json!(["a", "b"])),
        "set": part(json!(["a", "b"])),
        "keyed": part(json!([{"type": "a", "value": one}, {"type": "b"}])),
    });
    some_of(random, all)
}

fn random_call(random: &mut Rng, collection: &str, name: &str) -> Call {
    let text = random.choice(["x", "x", "y"]);
    let owner = |name, controller| json!({"apiVersion": "a.b/v1", "kind": "Owner", "name": name, "uid": name, "controller": controller});
    let version = random.choice(["VERSION", "VERSION", "VERSION", "1"]);
    let is_rival = random.u8(..4) == 0;
    let uid = random.choice(["UID", "UID", "UID", "other"]);
    let metadata = json!({
        "labels": some_of(random, json!({"a": text, "b": "b"})),
        "annotations": some_of(random, json!({"a": text})),
        "finalizers": some_of(random, json!(["a.b/one", "a.b/two"])),
        "ownerReferences": some_of(random, json!([owner("one", true), owner("two", is_rival)])),
    });
    let mut body = json!({
        "apiVersion": "differential.drover.dev/v1",
        "kind": "Sample",
        "metadata": some_of(random, metadata),
        "spec": random_parts(random),
        "status": random_parts(random),
    });
    without_empty(&mut body);
    body["metadata"]["name"] = name.into();
    let manager = random.choice(["first", "second"]).unwrap();
    let dry = if random.u8(..12) == 0 { "&dryRun=All" } else { "" };
    let url = |subresource| format!("{collection}/{name}{subresource}?fieldManager={manager}{dry}");
    let guard = [("resourceVersion", version), ("uid", uid)].get(random.usize(..5)).copied();
    let mut guarded = body.clone();
    guard.iter().for_each(|(field, value)| guarded["metadata"][field] = json!(value));
    let (method, url, content_type, body) = match random.u8(..18) {
        0 | 1 => ("POST", format!("{collection}?fieldManager={manager}"), JSON, body),
        2..=5 => ("PATCH", url("") + "&force=true", APPLY, guarded),
        6 | 7 => ("PATCH", url(""), MERGE, guarded),
        8 => {
            let field = random.choice(["size", "mode", "nested", "keyed"]).unwrap();
            (
                "PATCH",
                url(""),
                MERGE,
                json!({"spec": {field: null, "unknown": 1}, "metadata": {"labels": {"a": null}}}),
            )
        }
        9 if random.bool() => {
            let fields = json!({"f:metadata": {"f:labels": {"f:a": {}}}, "f:spec": {"f:size": {}}});
            let entry = json!({
                "manager": "second", "operation": "Apply", "apiVersion": body["apiVersion"],
                "fieldsType": "FieldsV1", "fieldsV1": fields,
            });
            ("PATCH", url(""), MERGE, json!({"metadata": {"managedFields": [entry]}}))
        }
        9 | 10 => (
            "PATCH",
            url(""),
            MERGE,
            json!({"metadata": {"finalizers": [], "resourceVersion": version}}),
        ),
        11 | 12 => {
            let status = json!({"metadata": {"resourceVersion": version}, "status": {"size": random.u8(..2)}});
            ("PATCH", url("/status"), MERGE, status)
        }
        13 => {
            let item = json!({"type": "applied", "value": random.u8(..2)});
            body["metadata"] = json!({"name": name, "resourceVersion": version});
            body.as_object_mut().unwrap().remove("spec");
            body["status"] = json!({"keyed": [item]});
            ("PATCH", url("/status") + "&force=true", APPLY, body)
        }
        16 | 17 => {
            let (path, owners) = ("/metadata/ownerReferences", [owner("one", true)]);
            let steps = json!([
                {"op": "test", "path": "/metadata/uid", "value": uid},
                {"op": "test", "path": "/metadata/generation", "value": "GENERATION"},
                {"op": "test", "path": path, "value": owners},
                {"op": "replace", "path": path, "value": [owner("two", false)]},
            ]);
            ("PATCH", url(""), "application/json-patch+json", steps)
        }
        14 => {
            body["metadata"]["resourceVersion"] = json!(version);
            ("PUT", url(""), JSON, body)
        }
        _ => {
            let options = json!({"preconditions": {"uid": uid, "resourceVersion": version}});
            ("DELETE", format!("{collection}/{name}"), JSON, options)
        }
    };
    Call { method, url, content_type, body }
}

fn event_of(line: &[u8]) -> Value {
    let event: Value = serde_json::from_slice(line).unwrap();
    json!([event["type"], comparable(&event["object"])])
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn seeded_writes_to_a_custom_kind_get_the_same_answers_and_events() {
    let ns = harness::namespace("differential").await;
    ns.apply(DEFINITION).await;
    let mut servers = Servers::new(&ns);
    let collection = format!("/apis/differential.drover.dev/v1/namespaces/{}/samples", ns.name);
    let list = get(format!("{collection}?{SELECTOR}"));
    let served = async || {
        let (code, list) = servers.ask_real(&list).await;
        (code == 200).then_some(list).ok_or(format!("the answer is {code}"))
    };
    let lists = [ns.wait("the kind to be served", served).await, servers.ask_memory(&list).1];
    let [real_watch, memory_watch] = lists.map(|it| {
        let version = it["metadata"]["resourceVersion"].as_str().unwrap().to_owned();
        get(format!("{}&watch=true&resourceVersion={version}", list.url))
    });
    // A new kind is listed before its watch cache is ready.
    let opened = async || {
        let events = ns.client().request_stream(servers.http(0, &real_watch)).await;
        events.map_err(|error| error.to_string())
    };
    let real_events = ns.wait("the kind to be watched", opened).await;

    let mut random = Rng::with_seed(0);
    let mut codes = BTreeMap::<u16, usize>::new();
    for step in 0..1000 {
        let name = format!("sample-{}", step / 25);
        let call = random_call(&mut random, &collection, &name);
        *codes.entry(servers.compare(&call, &format!("{collection}/{name}")).await).or_default() +=
            1;
    }
    assert!([200, 201, 404, 409, 422].iter().all(|code| codes[code] >= 10), "{codes:?}");

    let lists = [servers.ask_real(&list).await, servers.ask_memory(&list)];
    let [real, memory] =
        lists.map(|(_, it)| Vec::from_iter(it["items"].as_array().unwrap().iter().map(comparable)));
    assert!(!real.is_empty());
    assert_eq!(real, memory);

    let events = Watch::new(servers.parse(&memory_watch).unwrap()).poll(&servers.memory).unwrap();
    assert!(events.len() > 50);
    let mut real_events = std::pin::pin!(real_events.lines());
    for event in events {
        let real = tokio::time::timeout(ns.patience, real_events.next()).await.unwrap();
        assert_eq!(event_of(real.unwrap().unwrap().as_bytes()), event_of(&event));
    }
}

#[tokio::test]
async fn pods_nodes_secrets_and_missing_things_get_the_same_answers() {
    let ns = harness::namespace("built-in").await;
    let mut servers = Servers::new(&ns);
    let (name, base) = (&ns.name, format!("/api/v1/namespaces/{}", ns.name));
    let [pod, secret] = ["pods", "secrets"].map(|plural| format!("{base}/{plural}/{name}"));
    let node = format!("/api/v1/nodes/{name}");
    let stray = format!("/api/v1/namespaces/{name}-absent/secrets/{name}");
    let eviction = |uid, grace| {
        let options = json!({"preconditions": {"uid": uid}, "gracePeriodSeconds": grace});
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options})
    };
    let named = |mut object: Value| {
        object["metadata"]["name"] = json!(name);
        object
    };
    let containers = json!([{"name": "a", "image": "a"}]);
    let report = json!({"metadata": {"annotations": {"a": "b"}}, "spec": {"unschedulable": false}});
    let steps = [
        (&pod, "POST", "/eviction", eviction("UID", None), 404),
        (
            &pod,
            "POST",
            "",
            named(json!({"spec": {"nodeName": name, "containers": containers}})),
            201,
        ),
        (&pod, "PATCH", "/status", json!({"status": {"phase": "Running"}}), 200),
        (&pod, "POST", "/eviction", eviction("other", None), 409),
        (&pod, "POST", "/eviction", eviction("UID", None), 201),
        (&pod, "POST", "/eviction", eviction("UID", Some(1)), 201),
        (&pod, "DELETE", "", json!({"gracePeriodSeconds": 0}), 200),
        (&node, "POST", "", named(json!({"status": {"phase": "Running"}})), 201),
        (
            &node,
            "PATCH",
            "",
            json!({"metadata": {"uid": "UID"}, "spec": {"unschedulable": true}}),
            200,
        ),
        (&node, "PATCH", "/status", report, 200),
        (&node, "DELETE", "", json!({"preconditions": {"uid": "other"}}), 409),
        (&node, "DELETE", "", json!({"preconditions": {"uid": "UID"}}), 200),
        (&secret, "POST", "", named(json!({"stringData": {"a": "b"}})), 201),
        (&secret, "POST", "", named(json!({})), 409),
        (&stray, "POST", "", named(json!({})), 404),
        (&format!("/apis/a.b/v1/things/{name}"), "GET", "", Value::Null, 404),
    ];
    for (object, method, subresource, body, code) in steps {
        let url = match (method, subresource) {
            ("POST", "") => object.rsplit_once('/').unwrap().0.to_owned(),
            _ => format!("{object}{subresource}"),
        };
        let content_type = if method == "PATCH" { MERGE } else { JSON };
        let call = Call { method, url, content_type, body };
        assert_eq!(servers.compare(&call, object).await, code, "{call:?}");
    }
}
