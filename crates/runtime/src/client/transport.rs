//! The way to an API server: TCP, perhaps a proxy, and TLS.
//!
//! It takes what client-go takes. kube's own transport lacks a password for SOCKS and trust in an
//! intermediate authority, and quotes a proxy's URL in errors.

use super::tls::Tls;
use futures::FutureExt;
use http::{Uri, uri::Scheme};
use hyper::rt::{Read, Write};
use hyper_openssl::client::legacy::MaybeHttpsStream;
use hyper_util::{
    client::{
        legacy::{
            self,
            connect::{
                HttpConnector,
                proxy::{SocksV5, Tunnel},
            },
        },
        proxy::matcher::Matcher,
    },
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use kube::{Config, client::ConfigExt};
use std::{sync::Arc, time::Duration};
use tokio::{net::TcpStream, time::timeout};
use tower::{BoxError, Service, ServiceBuilder, ServiceExt, service_fn, util::BoxCloneSyncService};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// Opens a connection to the address that it is given.
type Dialer<S = TokioIo<TcpStream>> = BoxCloneSyncService<Uri, MaybeHttpsStream<S>, BoxError>;

/// Errors never quote a credential.
pub(crate) fn connect(config: &Config) -> Result<kube::Client, BoxError> {
    let tls = Arc::new(Tls::of(config)?);
    let secure = secured(dialer(config, &tls)?, tls, config.tls_server_name.clone());
    let connector = service_fn(move |server: Uri| {
        let connecting = timeout(CONNECT_TIMEOUT, secure.clone().oneshot(server));
        let timed_out = || Err(BoxError::from("no connection within 5 s"));
        connecting.map(move |outcome| outcome.unwrap_or_else(|_| timed_out())).boxed()
    });
    let pool = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(kube::Client::new(service, config.default_namespace.clone()))
}

/// Adds TLS where the address asks for it. The server must be certified as `name`, or else as its host.
fn secured<D, S>(dialer: D, tls: Arc<Tls>, name: Option<String>) -> Dialer<S>
where
    D: Service<Uri, Response = S, Error: Into<BoxError>, Future: Send>,
    D: Clone + Send + Sync + 'static,
    S: Read + Write + Unpin + Send + 'static,
{
    Dialer::new(service_fn(move |address: Uri| {
        let (dialer, tls, name) = (dialer.clone(), tls.clone(), name.clone());
        async move {
            let stream = dialer.oneshot(address.clone()).await.map_err(Into::into)?;
            if address.scheme() != Some(&Scheme::HTTPS) {
                return Ok(MaybeHttpsStream::Http(stream));
            }
            let name = name.as_deref().or(address.host()).unwrap_or_default();
            tls.secure(stream, name).await.map(MaybeHttpsStream::Https)
        }
    }))
}

fn dialer(config: &Config, tls: &Arc<Tls>) -> Result<Dialer, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE));
    let plain =
        Dialer::new(tcp.clone().map_response(MaybeHttpsStream::Http).map_err(BoxError::from));
    let Some(url) = &config.proxy_url else { return Ok(plain) };

    const UNSUPPORTED: &str = "the proxy's URL must begin with http://, https:// or socks5://";
    let proxy = Matcher::builder().all(url.to_string()).build().intercept(&config.cluster_url);
    let proxy = proxy.ok_or(UNSUPPORTED)?;
    let address = proxy.uri().clone();
    let first_hop = match address.scheme_str() {
        Some("http") => plain,
        Some("https") => secured(tcp, tls.clone(), None),
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(with_port(&address, 1080)?, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            return Ok(Dialer::new(
                socks.map_response(MaybeHttpsStream::Http).map_err(BoxError::from),
            ));
        }
        _ => return Err(UNSUPPORTED.into()),
    };
    let mut tunnel = Tunnel::new(address, first_hop);
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    Ok(Dialer::new(tunnel.map_err(BoxError::from)))
}

fn with_port(address: &Uri, usual: u16) -> Result<Uri, BoxError> {
    let port = address.port_u16().unwrap_or(usual);
    Ok(format!("socks5://{}:{port}", address.host().unwrap_or_default()).parse()?)
}
