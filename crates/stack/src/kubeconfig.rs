//! The kubeconfig files that a stack writes, and the one that `--use-cluster` reads.

use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use drover_runtime::client::read_kubeconfig;
use serde_json::{Value, json};

use crate::dir::write_private;
use crate::pki::Identity;

/// A kubeconfig with a single context.
#[derive(Clone)]
pub(crate) struct Connection {
    cluster: Value,
    user: Value,
}

impl Connection {
    pub fn with_certificate(server: SocketAddr, authority: &str, identity: &Identity) -> Self {
        Self {
            cluster: json!({
                "server": format!("https://{server}"),
                "certificate-authority-data": BASE64_STANDARD.encode(authority),
            }),
            user: json!({
                "client-certificate-data": BASE64_STANDARD.encode(&identity.certificate),
                "client-key-data": BASE64_STANDARD.encode(&identity.key),
            }),
        }
    }

    /// The current context of a user's kubeconfig, which must name an API server on this host.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            // From an absolute path, so that the files it names get absolute paths too.
            let file = read_kubeconfig(Some(&std::path::absolute(path)?))?;
            let current = file.current_context.context("it has no current-context")?;
            let context = file
                .contexts
                .into_iter()
                .find(|named| named.name == current)
                .and_then(|named| named.context);
            let context = context.with_context(|| format!("it has no context {current:?}"))?;
            let cluster = file.clusters.into_iter().find(|named| named.name == context.cluster);
            let cluster = cluster.and_then(|named| named.cluster);
            let cluster =
                cluster.with_context(|| format!("it has no cluster {:?}", context.cluster))?;
            require_this_host(cluster.server.as_deref().context("its cluster has no server")?)?;
            let user = file
                .auth_infos
                .into_iter()
                .find(|named| Some(&named.name) == context.user.as_ref());
            let user = user.and_then(|named| named.auth_info).unwrap_or_default();
            Ok(Self { cluster: serde_json::to_value(cluster)?, user: serde_json::to_value(user)? })
        };
        read().with_context(|| format!("cannot use the kubeconfig {path:?}"))
    }

    /// The same API server, as whoever the token in this file stands for.
    pub fn with_token_file(&self, path: &Path) -> Result<Self> {
        let path = path
            .to_str()
            .with_context(|| format!("{path:?} is not UTF-8, which a kubeconfig needs"))?;
        Ok(Self { cluster: self.cluster.clone(), user: json!({ "tokenFile": path }) })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let document = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "drover",
            "contexts": [{ "name": "drover", "context": { "cluster": "drover", "user": "drover" } }],
            "clusters": [{ "name": "drover", "cluster": self.cluster }],
            "users": [{ "name": "drover", "user": self.user }],
        });
        write_private(path, serde_saphyr::to_string(&document)?)
    }
}

fn require_this_host(server: &str) -> Result<()> {
    let url: http::Uri =
        server.parse().with_context(|| format!("its server {server:?} is not a URL"))?;
    let host = url.host().with_context(|| format!("its server {server:?} has no host"))?;
    let resolved = (host.trim_matches(['[', ']']), 0).to_socket_addrs();
    let addresses: Vec<IpAddr> =
        resolved.with_context(|| format!("cannot resolve {host}"))?.map(|to| to.ip()).collect();
    ensure!(
        is_this_host(&addresses, |address| TcpListener::bind((address, 0)).is_ok()),
        "its server {server} is not on this host, so it could not call webhooks on 127.0.0.1"
    );
    Ok(())
}

fn is_this_host(addresses: &[IpAddr], is_own_address: impl Fn(IpAddr) -> bool) -> bool {
    !addresses.is_empty()
        && addresses.iter().all(|address| address.is_loopback() || is_own_address(*address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_local_only_if_all_its_addresses_are() {
        let [loopback, own, other] =
            ["::1", "192.0.2.1", "192.0.2.2"].map(|text| text.parse::<IpAddr>().unwrap());
        let is_own = |address| address == own;
        assert!(is_this_host(&[loopback, own], is_own));
        assert!(!is_this_host(&[own, other], is_own));
        assert!(!is_this_host(&[], is_own));
    }

    #[test]
    fn only_the_current_context_is_copied_and_its_files_stay_reachable() {
        let folder = tempfile::tempdir().unwrap();
        let (source, copy) =
            (folder.path().join("config"), folder.path().join("elsewhere/kubeconfig"));
        let text = "
current-context: b
contexts: [{name: a, context: {cluster: a, user: a}}, {name: b, context: {cluster: b, user: b}}]
clusters:
- {name: a, cluster: {server: 'https://127.0.0.1:1'}}
- {name: b, cluster: {server: 'https://127.0.0.1:2', certificate-authority: ca.crt}}
users: [{name: a, user: {token: first}}, {name: b, user: {token: second}}]";
        std::fs::write(&source, text).unwrap();
        Connection::read(&source).unwrap().save(&copy).unwrap();
        let copied = Connection::read(&copy).unwrap();
        assert_eq!(copied.cluster["server"], "https://127.0.0.1:2");
        assert_eq!(copied.cluster["certificate-authority"], json!(folder.path().join("ca.crt")));
        assert_eq!(copied.user["token"], "second");
        assert!(!std::fs::read_to_string(copy).unwrap().contains("first"));
    }
}
