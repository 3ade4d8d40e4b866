//! The way to an API server: TCP, perhaps a proxy, and TLS.
//!
//! It takes what client-go takes. So TLS is OpenSSL's: rustls refuses a server whose certificate
//! is its own authority, and a client certificate of version 1. kube's own transport lacks a
//! password for SOCKS and trust in an intermediate authority, and quotes a proxy's URL in errors.

use futures::FutureExt;
use http::Uri;
use hyper_openssl::client::legacy::{HttpsConnector, MaybeHttpsStream};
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
use openssl::{
    ssl::{SslConnectorBuilder, SslVerifyMode},
    x509::verify::X509VerifyFlags,
};
use std::time::Duration;
use tokio::{net::TcpStream, time::timeout};
use tower::{BoxError, ServiceBuilder, ServiceExt, service_fn, util::BoxCloneSyncService};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// Opens a connection to the address that it is given.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// Errors never quote a credential.
pub(crate) fn connect(config: &Config) -> Result<kube::Client, BoxError> {
    // TLS checks the name in the address that it is given, so that is not the one that is dialled.
    let server = config.cluster_url.clone();
    let certified = certified_address(config)?;
    let dialer = dialer(config)?.map_request(move |_: Uri| server.clone());
    let secure = HttpsConnector::with_connector(dialer, tls(config)?)?;
    let connector = service_fn(move |_: Uri| {
        let connecting = timeout(CONNECT_TIMEOUT, secure.clone().oneshot(certified.clone()));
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

fn certified_address(config: &Config) -> Result<Uri, BoxError> {
    let Some(name) = &config.tls_server_name else { return Ok(config.cluster_url.clone()) };
    let scheme = config.cluster_url.scheme_str().unwrap_or_default();
    let host = if name.contains(':') { format!("[{name}]") } else { name.clone() };
    Ok(format!("{scheme}://{host}").parse().map_err(|_| "tls-server-name is no host name")?)
}

fn tls(config: &Config) -> Result<SslConnectorBuilder, BoxError> {
    let mut tls = config.openssl_ssl_connector_builder()?;
    // As in Go, the kubeconfig's authority is trusted even if it is not a root.
    tls.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    // Otherwise each record takes two system calls.
    tls.set_read_ahead(true);
    if config.accept_invalid_certs {
        tls.set_verify(SslVerifyMode::NONE);
    }
    Ok(tls)
}

fn dialer(config: &Config) -> Result<Dialer, BoxError> {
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
        Some("https") => Dialer::new(HttpsConnector::with_connector(tcp, tls(config)?)?),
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
