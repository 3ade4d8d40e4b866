//! The stack's certificate authority. Its key lasts as long as the directory; certificates are issued at each start.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};

use crate::dir::{Dir, write_private};

/// A certificate and its key, in PEM.
pub(crate) struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Identity {
    /// Writes `tls.crt` and `tls.key`, as a mounted Secret has them.
    pub fn save(&self, directory: &Path) -> Result<()> {
        write_private(&directory.join("tls.crt"), &self.certificate)?;
        write_private(&directory.join("tls.key"), &self.key)
    }
}

pub(crate) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// In PEM.
    pub certificate: String,
}

impl Authority {
    pub fn open(dir: &Dir) -> Result<Self> {
        let key = lasting_key(&dir.pki().join("ca.key"))?;
        let mut parameters = parameters("drover-local-ca", &[])?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let certificate = parameters.self_signed(&key)?.pem();
        write_private(&dir.ca_certificate(), &certificate)?;
        Ok(Self { issuer: Issuer::new(parameters, key), certificate })
    }

    /// For a server on loopback.
    pub fn server(&self, name: &str) -> Result<Identity> {
        let mut parameters = parameters(name, &["localhost", "127.0.0.1"])?;
        parameters.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        self.issue(parameters)
    }

    /// For a client with every right.
    pub fn administrator(&self, name: &str) -> Result<Identity> {
        let mut parameters = parameters(name, &[])?;
        parameters.distinguished_name.push(DnType::OrganizationName, "system:masters");
        parameters.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        self.issue(parameters)
    }

    fn issue(&self, mut parameters: CertificateParams) -> Result<Identity> {
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Identity {
            certificate: parameters.signed_by(&key, &self.issuer)?.pem(),
            key: key.serialize_pem(),
        })
    }
}

fn parameters(name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut parameters =
        CertificateParams::new(hosts.iter().map(|host| host.to_string()).collect::<Vec<_>>())?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.key_usages.push(KeyUsagePurpose::DigitalSignature);
    let now = OffsetDateTime::now_utc();
    parameters.not_before = now - Duration::days(1);
    // macOS refuses server certificates that last over 825 days.
    parameters.not_after = now + Duration::days(800);
    Ok(parameters)
}

/// Reads a key, making it first if it is missing.
pub(crate) fn lasting_key(path: &Path) -> Result<KeyPair> {
    match fs::read_to_string(path) {
        Ok(pem) => KeyPair::from_pem(&pem).with_context(|| format!("{path:?} is damaged")),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let key = KeyPair::generate()?;
            write_private(path, key.serialize_pem())?;
            Ok(key)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {path:?}")),
    }
}
