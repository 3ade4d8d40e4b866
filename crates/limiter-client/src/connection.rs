//! Opens an authenticated TLS connection to the limiter.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use tonic::metadata::MetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use crate::v1::limiter_service_client::LimiterServiceClient;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// A frozen server keeps its socket open. Pings find it out.
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// Room for the first message of a watch with the most demands that the limiter allows.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// The gRPC client, which adds the token to each call.
pub type Client = LimiterServiceClient<InterceptedService<Channel, BearerToken>>;

/// Where the limiter is and how to prove who is calling. Both files may be rotated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// An `https` URL.
    pub url: String,
    /// The PEM certificate of the authority that signed the limiter's.
    pub ca_file: PathBuf,
    /// A ServiceAccount token for [`TOKEN_AUDIENCE`](crate::TOKEN_AUDIENCE).
    pub token_file: PathBuf,
}

impl Config {
    pub fn new(
        url: impl Into<String>,
        ca_file: impl Into<PathBuf>,
        token_file: impl Into<PathBuf>,
    ) -> Self {
        Self { url: url.into(), ca_file: ca_file.into(), token_file: token_file.into() }
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    #[error("the limiter's URL must be https://HOST:PORT, not {0:?}")]
    Url(String),
    #[error("cannot read the limiter's CA file {path:?}: {cause}")]
    CaFile { path: PathBuf, cause: std::io::Error },
    #[error("cannot connect to {url}: {cause}")]
    Transport { url: String, cause: String },
}

/// Connects to one replica. After `UNAVAILABLE`, connect again to reach another.
pub async fn connect(config: &Config) -> Result<Client, ConnectError> {
    let endpoint = Endpoint::from_shared(config.url.clone())
        .ok()
        .filter(|endpoint| endpoint.uri().scheme_str() == Some("https"))
        .ok_or_else(|| ConnectError::Url(config.url.clone()))?;
    let authority = tokio::fs::read(&config.ca_file)
        .await
        .map_err(|cause| ConnectError::CaFile { path: config.ca_file.clone(), cause })?;
    let failed = |error: &dyn Error| ConnectError::Transport {
        url: config.url.clone(),
        cause: root_cause(error),
    };
    let endpoint = endpoint
        .tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authority)))
        .map_err(|error| failed(&error))?
        .timeout(CALL_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_INTERVAL);
    let channel = tokio::time::timeout(CONNECT_TIMEOUT, endpoint.connect())
        .await
        .map_err(|elapsed| failed(&elapsed))?
        .map_err(|error| failed(&error))?;
    let token = BearerToken { file: config.token_file.clone() };
    Ok(LimiterServiceClient::with_interceptor(channel, token)
        .max_decoding_message_size(MAX_REPLY_BYTES))
}

/// tonic's own text is only "transport error".
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Reads the token for each call, because the kubelet replaces the file.
#[derive(Clone, Debug)]
pub struct BearerToken {
    file: PathBuf,
}

impl Interceptor for BearerToken {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let unusable = |cause: &dyn Error| {
            Status::unauthenticated(format!("token file {:?}: {cause}", self.file))
        };
        let token = std::fs::read_to_string(&self.file).map_err(|error| unusable(&error))?;
        let mut header = MetadataValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|error| unusable(&error))?;
        header.set_sensitive(true);
        request.metadata_mut().insert("authorization", header);
        Ok(request)
    }
}
