//! The TLS of a connection to an API server.
//!
//! It is OpenSSL's, to take what client-go takes: rustls refuses a server whose certificate is its
//! own authority, and a client certificate of version 1.

use data_encoding::BASE64;
use hyper::rt::{Read, Write};
use hyper_openssl::SslStream;
use kube::{Config, client::ConfigExt};
use openssl::{
    error::ErrorStack,
    pkey::{PKey, Private},
    ssl::{Ssl, SslConnector, SslConnectorBuilder, SslMethod, SslVerifyMode},
    x509::{X509, X509VerifyResult, store::X509StoreBuilder, verify::X509VerifyFlags},
};
use secrecy::ExposeSecret;
use std::{pin::Pin, sync::LazyLock};
use tower::BoxError;

/// Making a connector parses the system's authorities, which holds the thread for about 50 ms. With
/// one for each attempt, a network fault in a large fleet would cost a service its lease.
/// It keeps no sessions, so no cluster's credentials are resumed for another.
static COMMON: LazyLock<Result<SslConnector, ErrorStack>> =
    LazyLock::new(|| SslConnector::builder(SslMethod::tls()).map(finish));

fn finish(mut builder: SslConnectorBuilder) -> SslConnector {
    // Otherwise each record takes two system calls.
    builder.set_read_ahead(true);
    builder.build()
}

pub(super) struct Tls {
    connector: SslConnector,
    /// They replace the system's.
    authorities: Option<Vec<X509>>,
    identity: Option<Identity>,
    accepts_any_server: bool,
}

struct Identity {
    certificate: X509,
    intermediates: Vec<X509>,
    key: PKey<Private>,
}

impl Identity {
    fn decode(chain: &str, key: &str) -> Result<Self, BoxError> {
        let pem = |text: &str| BASE64.decode(text.as_bytes()).ok();
        let chain = pem(chain).and_then(|pem| X509::stack_from_pem(&pem).ok());
        let mut chain = chain.unwrap_or_default().into_iter();
        let certificate = chain.next().ok_or("client-certificate-data holds no certificate")?;
        // Without a passphrase, OpenSSL would ask the terminal for one.
        let key = pem(key).and_then(|pem| PKey::private_key_from_pem_passphrase(&pem, b"").ok());
        let key = key.ok_or("client-key-data holds no private key")?;
        if !certificate.public_key()?.public_eq(&key) {
            return Err("client-key-data is not the key of client-certificate-data".into());
        }
        Ok(Self { certificate, intermediates: chain.collect(), key })
    }
}

impl Tls {
    /// Errors never quote a credential.
    pub fn of(config: &Config) -> Result<Self, BoxError> {
        let user = &config.auth_info;
        // No workload cluster's kubeconfig may have these.
        let has_outside_identity =
            user.exec.is_some() || user.client_certificate.is_some() || user.client_key.is_some();
        let (connector, identity) = if has_outside_identity {
            (finish(config.openssl_ssl_connector_builder()?), None)
        } else {
            let chain = user.client_certificate_data.as_deref();
            let key = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
            let decode = |_| Identity::decode(chain.unwrap_or_default(), key.unwrap_or_default());
            (COMMON.clone()?, chain.or(key).map(decode).transpose()?)
        };
        let decode = |all: &Vec<Vec<u8>>| all.iter().map(|der| X509::from_der(der)).collect();
        let authorities: Option<Result<_, _>> = config.root_cert.as_ref().map(decode);
        let authorities = authorities
            .transpose()
            .map_err(|_| "the certificate authority is not a valid certificate")?;
        let accepts_any_server = config.accept_invalid_certs;
        let tls = Self { connector, authorities, identity, accepts_any_server };
        // So that what OpenSSL refuses is reported as the kubeconfig's fault.
        let name = config.tls_server_name.as_deref().unwrap_or("localhost");
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("tls-server-name is no host name".into());
        }
        tls.session(name)?;
        Ok(tls)
    }

    /// Shakes hands with a server that must be certified as `name`.
    pub async fn secure<S: Read + Write + Unpin>(
        &self,
        stream: S,
        name: &str,
    ) -> Result<SslStream<S>, BoxError> {
        // A URL has an IPv6 address in brackets, and a certificate has not.
        let mut stream = SslStream::new(self.session(name.trim_matches(['[', ']']))?, stream)?;
        let outcome = Pin::new(&mut stream).connect().await;
        match (outcome, stream.ssl().verify_result()) {
            (Ok(()), _) => Ok(stream),
            (Err(error), X509VerifyResult::OK) => Err(error.into()),
            (Err(error), doubt) => Err(format!("{error}: {doubt}").into()),
        }
    }

    fn session(&self, name: &str) -> Result<Ssl, ErrorStack> {
        let mut session = self.connector.configure()?.into_ssl(name)?;
        // As in Go, the kubeconfig's authority is trusted even if it is not a root.
        session.param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        if self.accepts_any_server {
            session.set_verify(SslVerifyMode::NONE);
        }
        if let Some(authorities) = &self.authorities {
            let mut store = X509StoreBuilder::new()?;
            authorities.iter().try_for_each(|it| store.add_cert(it.clone()))?;
            session.set_verify_cert_store(store.build())?;
        }
        if let Some(Identity { certificate, intermediates, key }) = &self.identity {
            session.set_certificate(certificate)?;
            intermediates.iter().try_for_each(|it| session.add_chain_cert(it.clone()))?;
            session.set_private_key(key)?;
        }
        Ok(session)
    }
}
