//! The manifests under `deploy/`, built into the program, and their adaptation to loopback.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub(crate) const INJECT_CA: &str = "cert-manager.io/inject-ca-from";
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/deploy.rs"));

/// The objects in a file or folder, named relative to `deploy/`.
pub fn embedded(path: &str) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for (file, text) in
        FILES.iter().filter(|(file, _)| std::path::Path::new(file).starts_with(path))
    {
        objects.extend(parse(text).with_context(|| format!("cannot read deploy/{file}"))?);
    }
    Ok(objects)
}

/// The objects in a stream of YAML documents.
pub fn parse(yaml: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

/// Points the webhooks of a webhook configuration, or the conversion of a CRD, at a local server in place of a Service.
pub fn point_at(object: &mut Value, server: SocketAddr, authority_pem: &str) {
    let rewrite = |client: &mut Value| {
        let path = client["service"]["path"].as_str().unwrap_or_default();
        *client = json!({ "url": format!("https://{server}{path}"), "caBundle": BASE64_STANDARD.encode(authority_pem) });
    };
    for webhook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        rewrite(&mut webhook["clientConfig"]);
    }
    if let Some(client) = object.pointer_mut("/spec/conversion/webhook/clientConfig") {
        rewrite(client);
    }
    // cert-manager, if the cluster has it, would put another authority back.
    if let Some(annotations) =
        object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
    {
        annotations.remove(INJECT_CA);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn admission_and_conversion_keep_their_paths_on_loopback() {
        let mut objects = parse(
            "
metadata: {annotations: {cert-manager.io/inject-ca-from: a/b}}
webhooks: [{name: first, clientConfig: {service: {name: webhook, path: /validate}}}]
---
# Only a comment.
---
spec: {conversion: {webhook: {clientConfig: {service: {name: webhook, path: /convert}}}}}",
        )
        .unwrap();
        objects.iter_mut().for_each(|object| point_at(object, ([127, 0, 0, 1], 9443).into(), "ca"));
        let client = |path: &str| json!({ "url": format!("https://127.0.0.1:9443/{path}"), "caBundle": "Y2E=" });
        assert_eq!(
            objects,
            [
                json!({ "metadata": { "annotations": {} }, "webhooks": [{ "name": "first", "clientConfig": client("validate") }] }),
                json!({ "spec": { "conversion": { "webhook": { "clientConfig": client("convert") } } } }),
            ]
        );
    }
}
