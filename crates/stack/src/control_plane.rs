//! How etcd, kube-apiserver and kube-controller-manager are started.

use std::ffi::OsString;

use anyhow::Result;

use crate::dir::{Dir, State, write_private};
use crate::kubeconfig::Connection;
use crate::pki::{Authority, lasting_key};
use crate::services::path_flag;

pub(crate) const ETCD: &str = "etcd";
pub(crate) const ETCD_PEER: &str = "etcd-peer";
pub(crate) const API_SERVER: &str = "kube-apiserver";
pub(crate) const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const ETCD_CLIENT: &str = "etcd-client";

/// Not node lifecycle or Pod garbage collection: simulated Nodes live here too, and have no kubelet.
const CONTROLLERS: &str = "garbage-collector-controller,namespace-controller,serviceaccount-controller,\
                           clusterrole-aggregation-controller,disruption-controller";

/// Writes the control plane's keys and certificates, and returns the administrator's way in.
pub(crate) fn prepare(dir: &Dir, state: &State, authority: &Authority) -> Result<Connection> {
    for server in [ETCD, API_SERVER] {
        authority.server(server)?.save(&dir.certificates(server))?;
    }
    authority.administrator(API_SERVER)?.save(&dir.certificates(ETCD_CLIENT))?;
    let signing_key = lasting_key(&dir.pki().join("service-account.key"))?;
    write_private(&dir.pki().join("service-account.pub"), signing_key.public_key_pem())?;
    let administrator = authority.administrator("drover-admin")?;
    Ok(Connection::with_certificate(
        state.address(API_SERVER)?,
        &authority.certificate,
        &administrator,
    ))
}

/// Both of etcd's ports demand a certificate, since every user of this host can reach them.
pub(crate) fn etcd_arguments(dir: &Dir, state: &State) -> Result<Vec<OsString>> {
    let (client, peer) = (state.address(ETCD)?, state.address(ETCD_PEER)?);
    let mut arguments = vec![
        path_flag("--data-dir", &dir.etcd_data()),
        format!("--listen-client-urls=https://{client}").into(),
        format!("--advertise-client-urls=https://{client}").into(),
        format!("--listen-peer-urls=https://{peer}").into(),
        format!("--initial-advertise-peer-urls=https://{peer}").into(),
        format!("--initial-cluster=default=https://{peer}").into(),
        "--enable-grpc-gateway=false".into(),
    ];
    for prefix in ["--", "--peer-"] {
        arguments.extend([
            path_flag(&format!("{prefix}cert-file"), &dir.certificates(ETCD).join("tls.crt")),
            path_flag(&format!("{prefix}key-file"), &dir.certificates(ETCD).join("tls.key")),
            path_flag(&format!("{prefix}trusted-ca-file"), &dir.ca_certificate()),
            format!("{prefix}client-cert-auth").into(),
        ]);
    }
    Ok(arguments)
}

pub(crate) fn api_server_arguments(dir: &Dir, state: &State) -> Result<Vec<OsString>> {
    Ok(vec![
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        format!("--secure-port={}", state.address(API_SERVER)?.port()).into(),
        path_flag("--tls-cert-file", &dir.certificates(API_SERVER).join("tls.crt")),
        path_flag("--tls-private-key-file", &dir.certificates(API_SERVER).join("tls.key")),
        path_flag("--client-ca-file", &dir.ca_certificate()),
        format!("--etcd-servers=https://{}", state.address(ETCD)?).into(),
        path_flag("--etcd-cafile", &dir.ca_certificate()),
        path_flag("--etcd-certfile", &dir.certificates(ETCD_CLIENT).join("tls.crt")),
        path_flag("--etcd-keyfile", &dir.certificates(ETCD_CLIENT).join("tls.key")),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        path_flag("--service-account-signing-key-file", &dir.pki().join("service-account.key")),
        path_flag("--service-account-key-file", &dir.pki().join("service-account.pub")),
        "--service-cluster-ip-range=10.96.0.0/16".into(),
        "--authorization-mode=RBAC".into(),
        // The Endpoints of the `kubernetes` Service cannot hold a loopback address.
        "--endpoint-reconciler-type=none".into(),
        // Nothing here would remove a new Node's not-ready taint, or mount a Pod's token.
        "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount".into(),
        "--enable-priority-and-fairness=false".into(),
        "--profiling=false".into(),
        "--shutdown-watch-termination-grace-period=1s".into(),
    ])
}

pub(crate) fn controller_manager_arguments(dir: &Dir) -> Vec<OsString> {
    vec![
        path_flag("--kubeconfig", &dir.kubeconfig()),
        format!("--controllers={CONTROLLERS}").into(),
        "--leader-elect=false".into(),
        "--secure-port=0".into(),
        "--kube-api-qps=200".into(),
        "--kube-api-burst=400".into(),
    ]
}
