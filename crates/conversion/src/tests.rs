mod examples;
mod generate;
mod round_trips;

use serde_json::Value;

const V1BETA1: &str = "cluster.x-k8s.io/v1beta1";
const V1BETA2: &str = "cluster.x-k8s.io/v1beta2";

/// Converts in a cluster where only `example.com` has a provider, which serves `v7`.
fn try_convert(object: &Value, api_version: &str) -> Result<Value, String> {
    let mut object = object.clone();
    let providers = |group: &str, _: &str| (group == "example.com").then(|| "v7".to_owned());
    crate::convert(&mut object, api_version, &providers)
        .map(|()| object)
        .map_err(|error| error.to_string())
}

#[track_caller]
fn convert(object: &Value, api_version: &str) -> Value {
    try_convert(object, api_version).unwrap()
}
