//! What the end-to-end tests share.
//!
//! Most tests take a [`namespace`] on the shared stack. One that disturbs a process, or sets something for
//! the whole cluster, starts a [`Stack::private`].

mod namespace;
mod stack;
mod wait;

pub use namespace::Namespace;
use serde_json::Value;
pub use stack::{Run, Stack, drover, scratch_dir};
pub use wait::{PATIENCE, eventually};

/// A new namespace on the shared stack, named after `topic`.
pub async fn namespace(topic: &str) -> Namespace {
    Stack::shared().await.namespace(topic).await
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// The condition of this type in `status.conditions`, or null.
pub fn condition<'a>(object: &'a Value, condition_type: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == condition_type).unwrap_or(&Value::Null)
}

pub fn is_true(object: &Value, condition_type: &str) -> bool {
    condition(object, condition_type)["status"] == "True"
}
