//! `drover up`, `drover down` and the rest of the command.

use serde_json::json;

use crate::harness;

#[tokio::test]
async fn the_control_plane_collects_garbage() {
    let namespace = harness::namespace("garbage").await;
    let owner = namespace
        .apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: owner}}")
        .await
        .remove(0);
    let reference = json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"] });
    let metadata = json!({ "name": "owned", "ownerReferences": [reference] });
    namespace
        .apply_object(&json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata }))
        .await;
    namespace.delete("ConfigMap", "owner").await;
    namespace.wait_gone("Secret", "owned").await;
}
