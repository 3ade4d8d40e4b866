//! Each simulated cluster's API endpoint: a port that shows its part of the management
//! cluster's API server.

pub mod credentials;
mod proxy;
mod route;

use crate::site::Site;
use anyhow::{Context, Result};
use credentials::Credentials;
use drover_domain::{Key, MetaExt};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;
use proxy::Proxy;
use std::{
    collections::HashMap,
    convert::Infallible,
    net::{IpAddr, TcpListener as StdListener},
    ops::Range,
    sync::Arc,
    time::Duration,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{sleep, timeout},
};

/// Below the ports that systems give to outgoing connections, so that none of those takes an
/// endpoint's port while the simulator restarts.
const PORTS: Range<u16> = 10_500..24_500;
const BIND_ATTEMPTS: usize = 100;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

/// `None` while the endpoint is cut off. Any change ends the open connections.
type Access = Option<Arc<Proxy>>;

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Where the simulated clusters' API endpoints listen
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    bind_ip: IpAddr,

    /// The name or IP address at which the controllers reach those endpoints
    #[arg(long, default_value = "127.0.0.1", value_name = "HOST")]
    pub advertise_host: String,

    /// List Nodes from the API server's cache, which may lag. Otherwise each cluster's list reads all clusters' Nodes
    #[arg(long)]
    cached_node_lists: bool,
}

pub struct Endpoints {
    pub options: Options,
    site: Site,
    /// By SimCluster.
    open: Mutex<HashMap<Key, Endpoint>>,
}

struct Endpoint {
    port: u16,
    /// The UID of the Secret whose credentials are in use.
    secret: Option<String>,
    access: watch::Sender<Access>,
}

impl Endpoints {
    pub fn new(site: Site, options: Options) -> Self {
        Self { options, site, open: Mutex::default() }
    }

    /// Holds `port`, or else any free one, and returns it. Nobody is admitted yet.
    pub fn listen(&self, owner: &Key, port: Option<u16>) -> Result<u16> {
        let mut open = self.open.lock();
        let held = open.get(owner).map(|endpoint| endpoint.port);
        if let Some(held) = held.filter(|held| port.is_none_or(|port| port == *held)) {
            return Ok(held);
        }
        let listener = bind(self.options.bind_ip, port)?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let (access, changes) = watch::channel(None);
        tokio::spawn(accept(TcpListener::from_std(listener)?, changes));
        open.insert(owner.clone(), Endpoint { port, secret: None, access });
        Ok(port)
    }

    /// Admits those who hold the credentials in `secret`, or nobody.
    pub fn admit(&self, owner: &Key, cluster: &Key, secret: Option<&Secret>) -> Result<()> {
        let mut open = self.open.lock();
        let uid = secret.map(|secret| secret.metadata.uid().to_owned());
        let Some(endpoint) = open.get_mut(owner).filter(|endpoint| endpoint.secret != uid) else {
            return Ok(());
        };
        let proxy = |secret: &Secret| {
            let credentials = Credentials::read(secret).with_context(|| {
                format!(
                    "cannot use the Secret {}; delete it to get a new one",
                    secret.metadata.name()
                )
            })?;
            anyhow::Ok(Arc::new(Proxy {
                credentials,
                cluster: cluster.clone(),
                site: self.site.clone(),
                has_cached_node_lists: self.options.cached_node_lists,
            }))
        };
        endpoint.access.send_replace(secret.map(proxy).transpose()?);
        endpoint.secret = uid;
        Ok(())
    }

    pub fn close(&self, owner: &Key) {
        self.open.lock().remove(owner);
    }
}

fn bind(ip: IpAddr, port: Option<u16>) -> Result<StdListener> {
    let bind = |port| StdListener::bind((ip, port));
    match port {
        Some(port) => bind(port).with_context(|| format!("cannot listen on port {port} of {ip}")),
        None => {
            (0..BIND_ATTEMPTS).find_map(|_| bind(fastrand::u16(PORTS)).ok()).with_context(|| {
                format!("cannot find a free port on {ip}; is the limit on open files too low?")
            })
        }
    }
}

async fn accept(listener: TcpListener, mut access: watch::Receiver<Access>) {
    loop {
        tokio::select! {
            changed = access.changed() => if changed.is_err() {
                return;
            },
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(tokio::spawn(serve(stream, access.clone()))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
}

async fn serve(stream: TcpStream, mut access: watch::Receiver<Access>) {
    let Some(proxy) = access.borrow_and_update().clone() else { return };
    drop(stream.set_nodelay(true));
    let conversation = async {
        let handshake = timeout(HANDSHAKE_LIMIT, proxy.credentials.acceptor.accept(stream));
        let Ok(Ok(stream)) = handshake.await else { return };
        let service = service_fn(|request| {
            let proxy = proxy.clone();
            async move { Ok::<_, Infallible>(proxy.answer(request).await) }
        });
        drop(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await);
    };
    tokio::select! {
        biased;
        _ = access.changed() => {}
        () = conversation => {}
    }
}
