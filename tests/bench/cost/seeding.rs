//! Grows a settled fleet by copying its objects in etcd, since the API server needs most of an
//! hour to build 10,000 Machines. The copies are the stored objects whole, under new names.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::contender::Contender;
use crate::harness::{Namespace, name};

/// The port can be fixed, since the network is the benchmark's own.
pub const FLAGS: [&str; 2] = [
    "--flag=etcd=--listen-client-urls=unix://localhost:2379,http://127.0.0.1:2379",
    "--flag=etcd=--enable-grpc-gateway=true",
];
const TRANSACTIONS: &str = "http://127.0.0.1:2379/v3/kv/txn";
/// Within etcd's limits of 128 operations and 1.5 MiB.
const PUTS_PER_TRANSACTION: usize = 100;

/// Takes each deployment from one Machine to `replicas`, while no controller runs.
pub async fn multiply(side: &mut Contender, ns: &Namespace, replicas: usize) {
    let controllers = side.stack.services().into_iter().filter(|service| *service != "webhook");
    controllers.for_each(|service| side.stack.freeze(service));
    let mut entries = Vec::new();
    for machine in ns.list("Machine").await {
        let node = machine["status"]["nodeRef"]["name"].as_str().unwrap();
        let originals = [
            ns.get("SimMachine", name(&machine)).await,
            ns.get("SimConfig", name(&machine)).await,
            ns.get("Node", node).await,
            machine.clone(),
        ];
        let originals = originals.map(|object| (entry(&object), object));
        for number in 1..replicas {
            let uids = originals.iter().map(|(_, it)| it["metadata"]["uid"].as_str().unwrap());
            let renames: Vec<(&str, String)> = uids
                .map(|uid| (uid, format!("{number:08x}{}", &uid[8..])))
                .chain([(name(&machine), format!("{}-{number}", name(&machine)))])
                .collect();
            let rename = |text: &String| {
                renames.iter().fold(text.clone(), |text, (old, new)| text.replace(old, new))
            };
            entries.extend(originals.iter().map(|((key, value), _)| (rename(key), rename(value))));
        }
    }
    for kind in ["MachineSet", "MachineDeployment"] {
        for mut group in ns.list(kind).await {
            group["spec"]["replicas"] = json!(replicas);
            entries.push(entry(&group));
        }
    }
    entries.chunks(PUTS_PER_TRANSACTION).for_each(store);

    side.stack.kill("sim").await;
    side.stack.wait_until_serving("sim").await;
    side.restart().await;
}

/// The key and value under which the API server stores an object. It reads JSON for every kind.
fn entry(object: &Value) -> (String, String) {
    let text = |pointer: &str| object.pointer(pointer).unwrap().as_str().unwrap();
    let folder = match text("/apiVersion").split_once('/') {
        Some((group, _)) => {
            format!("{group}/{}s/{}", text("/kind").to_lowercase(), text("/metadata/namespace"))
        }
        None => "minions".to_owned(),
    };
    let mut stored = object.clone();
    stored["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    (format!("/registry/{folder}/{}", name(object)), stored.to_string())
}

fn store(entries: &[(String, String)]) {
    let put = |(key, value): &(String, String)| {
        let [key, value] = [key, value].map(|text| BASE64_STANDARD.encode(text));
        format!(r#"{{"requestPut": {{"key": "{key}", "value": "{value}"}} }}"#)
    };
    let puts = entries.iter().map(put).collect::<Vec<_>>().join(",");
    let request = ureq::post(TRANSACTIONS).config().proxy(None).build();
    request.send(format!(r#"{{"success": [{puts}]}}"#)).unwrap();
}
