//! What can stand before an API server: unusual certificates, and proxies.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::{Engine, prelude::BASE64_STANDARD};
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{Ssl, SslAcceptor, SslContext, SslMethod, SslVerifyMode};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};
use serde_json::Value;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_openssl::SslStream;

pub const PASSWORD: &str = "hunter2";

#[derive(Clone)]
pub struct Identity {
    certificate: X509,
    key: PKey<Private>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Authority,
    Leaf,
    Version1,
}

impl Identity {
    /// For 127.0.0.1, ::1 and `api.test`. Without an issuer it signs itself.
    pub fn new(form: Form, curve: Nid, issuer: Option<&Self>) -> Self {
        let key = EcKey::generate(&EcGroup::from_curve_name(curve).unwrap()).unwrap();
        let key = PKey::from_ec_key(key).unwrap();
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_text("CN", &fastrand::u64(..).to_string()).unwrap();
        let name = name.build();
        let mut draft = X509::builder().unwrap();
        draft.set_subject_name(&name).unwrap();
        draft.set_issuer_name(issuer.map_or(&name, |it| it.certificate.subject_name())).unwrap();
        draft.set_pubkey(&key).unwrap();
        draft.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        if form != Form::Version1 {
            draft.set_version(2).unwrap();
            let context = draft.x509v3_context(None, None);
            let names = SubjectAlternativeName::new()
                .ip("127.0.0.1")
                .ip("::1")
                .dns("api.test")
                .build(&context);
            draft.append_extension(names.unwrap()).unwrap();
        }
        if form == Form::Authority {
            draft.append_extension(BasicConstraints::new().ca().build().unwrap()).unwrap();
        }
        draft.sign(issuer.map_or(&key, |it| &it.key), MessageDigest::sha256()).unwrap();
        Self { certificate: draft.build(), key }
    }

    pub fn certificate_pem(&self) -> Vec<u8> {
        self.certificate.to_pem().unwrap()
    }

    pub fn certificate_data(&self) -> String {
        BASE64_STANDARD.encode(self.certificate_pem())
    }

    /// Followed by its issuer's.
    pub fn chain_data(&self, issuer: &Self) -> String {
        BASE64_STANDARD.encode([self, issuer].map(Self::certificate_pem).concat())
    }

    pub fn key_data(&self) -> String {
        BASE64_STANDARD.encode(self.key.private_key_to_pem_pkcs8().unwrap())
    }
}

/// Serves each connection to a new port, until the test ends.
pub async fn listen<F: Future<Output = io::Result<()>> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(serve(client));
        }
    });
    address
}

pub fn server_of(kubeconfig: &Value) -> SocketAddr {
    let url = kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap();
    url.trim_start_matches("https://").parse().unwrap()
}

/// Ends TLS as `server`, for clients that `authority` has signed, and goes on as `admin`.
pub async fn tls_front(server: &Identity, authority: &Identity, admin: &Value) -> SocketAddr {
    let mut front = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    front.set_certificate(&server.certificate).unwrap();
    front.set_private_key(&server.key).unwrap();
    front.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    front.set_session_id_context(b"front").unwrap();
    front.cert_store_mut().add_cert(authority.certificate.clone()).unwrap();
    let pem = |key: &str| {
        BASE64_STANDARD.decode(admin["users"][0]["user"][key].as_str().unwrap()).unwrap()
    };
    let mut back = SslContext::builder(SslMethod::tls()).unwrap();
    back.set_certificate(&X509::from_pem(&pem("client-certificate-data")).unwrap()).unwrap();
    back.set_private_key(&PKey::private_key_from_pem(&pem("client-key-data")).unwrap()).unwrap();
    let (front, back, real) = (front.build(), back.build(), server_of(admin));
    listen(move |client| {
        let sides = (Ssl::new(front.context()), Ssl::new(&back));
        async move {
            let mut client = SslStream::new(sides.0?, client)?;
            Pin::new(&mut client).accept().await.map_err(io::Error::other)?;
            let mut server = SslStream::new(sides.1?, TcpStream::connect(real).await?)?;
            Pin::new(&mut server).connect().await.map_err(io::Error::other)?;
            io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
    })
    .await
}

/// A SOCKS 5 and HTTP proxy that wants the password, and leads only to `real`. Returns its address,
/// and a count of the connections that it has passed on.
pub async fn proxy(real: SocketAddr) -> (SocketAddr, Arc<AtomicUsize>) {
    let passed = Arc::new(AtomicUsize::new(0));
    let counter = passed.clone();
    let address = listen(move |mut client| {
        let counter = counter.clone();
        async move {
            let greeting = receive(&mut client).await?;
            if greeting.starts_with("CONNECT") {
                let credentials = BASE64_STANDARD.encode(format!("me:{PASSWORD}"));
                if !greeting.contains(&credentials) {
                    return client.write_all(b"HTTP/1.1 407 No\r\n\r\n").await;
                }
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            } else {
                client.write_all(&[5, 2]).await?;
                if !receive(&mut client).await?.ends_with(PASSWORD) {
                    return client.write_all(&[1, 1]).await;
                }
                client.write_all(&[1, 0]).await?;
                receive(&mut client).await?;
                client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
            }
            counter.fetch_add(1, Ordering::SeqCst);
            io::copy_bidirectional(&mut client, &mut TcpStream::connect(real).await?)
                .await
                .map(drop)
        }
    });
    (address.await, passed)
}

/// One message, which on loopback arrives whole.
pub async fn receive(stream: &mut TcpStream) -> io::Result<String> {
    let mut buffer = [0; 4096];
    match stream.read(&mut buffer).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        length => Ok(String::from_utf8_lossy(&buffer[..length]).into_owned()),
    }
}
