//! The directory of one stack. Its layout is a stored format, versioned by `state.json`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const LAYOUT_VERSION: u64 = 1;

/// Where a stack keeps everything.
#[derive(Clone, Debug)]
pub struct Dir(PathBuf);

/// The content of `state.json`.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    version: u64,
    /// Tells this stack's webhook configurations from another's in a shared cluster.
    pub(crate) id: String,
    /// Loopback ports by name.
    pub(crate) ports: BTreeMap<String, u16>,
}

impl State {
    pub(crate) fn new() -> Self {
        Self {
            version: LAYOUT_VERSION,
            id: format!("{:08x}", fastrand::u32(..)),
            ports: BTreeMap::new(),
        }
    }

    /// The address of a named port, such as `limiter` or `machine-diagnostics`.
    pub fn address(&self, name: &str) -> Result<SocketAddr> {
        let port =
            self.ports.get(name).with_context(|| format!("state.json has no port named {name}"))?;
        Ok((Ipv4Addr::LOCALHOST, *port).into())
    }
}

impl Dir {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self(
            std::path::absolute(path)
                .with_context(|| format!("cannot resolve the directory {path:?}"))?,
        ))
    }

    /// The directory used when none is named.
    pub fn default_path() -> Result<PathBuf> {
        user_directory("XDG_STATE_HOME", ".local/state")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Creates the directory. Refuses one where Drover would overwrite somebody else's files.
    pub fn create(&self) -> Result<()> {
        if self.state()?.is_some() {
            return Ok(());
        }
        for taken in
            [self.kubeconfig(), self.etcd_data(), self.pki(), self.credentials(), self.sockets()]
        {
            ensure!(
                !taken.exists(),
                "{taken:?} exists and was not made by `drover up`; choose another --dir"
            );
        }
        create_private(&self.0)?;
        self.save_state(&State::new())
    }

    /// The stored state, or `None` if no stack ever ran here.
    pub fn state(&self) -> Result<Option<State>> {
        let path = self.0.join("state.json");
        let Some(stored) = read_json::<serde_json::Value>(&path)? else { return Ok(None) };
        match stored["version"].as_u64() {
            Some(LAYOUT_VERSION) => serde_json::from_value(stored)
                .map(Some)
                .with_context(|| format!("{path:?} is damaged")),
            Some(other) => bail!(
                "{:?} has layout version {other}, and this drover reads version {LAYOUT_VERSION}; \
                 use the drover that made it, or another --dir",
                self.0
            ),
            None => bail!("{path:?} was not made by `drover up`; choose another --dir"),
        }
    }

    pub(crate) fn save_state(&self, state: &State) -> Result<()> {
        write_private(&self.0.join("state.json"), serde_json::to_vec_pretty(state)?)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    pub fn log(&self, process: &str) -> PathBuf {
        self.0.join(format!("{process}.log"))
    }

    /// The last lines of a process's log, for error messages.
    pub fn log_tail(&self, process: &str, lines: usize) -> String {
        let read = || -> std::io::Result<Vec<u8>> {
            let mut file = fs::File::open(self.log(process))?;
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(256 * 1024)))?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let bytes = read().unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let all: Vec<&str> = text.lines().collect();
        all[all.len().saturating_sub(lines)..].join("\n")
    }

    pub fn pid_file(&self, process: &str) -> PathBuf {
        self.0.join(format!("{process}.pid"))
    }

    pub(crate) fn etcd_data(&self) -> PathBuf {
        self.0.join("etcd")
    }

    /// Holds etcd's sockets. etcd and kube-apiserver run in it, since a socket's path must be short.
    pub(crate) fn sockets(&self) -> PathBuf {
        self.0.join("sockets")
    }

    /// What `--use-cluster` has to undo.
    pub(crate) fn journal(&self) -> PathBuf {
        self.0.join("replaced.json")
    }

    pub(crate) fn pki(&self) -> PathBuf {
        self.0.join("pki")
    }

    /// The authority behind every certificate of this stack.
    pub fn ca_certificate(&self) -> PathBuf {
        self.pki().join("ca.crt")
    }

    /// Holds a server's `tls.crt` and `tls.key`.
    pub fn certificates(&self, server: &str) -> PathBuf {
        self.pki().join(server)
    }

    pub(crate) fn credentials(&self) -> PathBuf {
        self.0.join("credentials")
    }

    /// The kubeconfig of a service's ServiceAccount.
    pub fn service_kubeconfig(&self, service: &str) -> PathBuf {
        self.credentials().join(service).join("kubeconfig")
    }

    pub(crate) fn api_token(&self, service: &str) -> PathBuf {
        self.credentials().join(service).join("token")
    }

    /// The token with which a service calls the limiter.
    pub fn limiter_token(&self, service: &str) -> PathBuf {
        self.credentials().join(service).join("limiter-token")
    }
}

/// Drover's folder under one of the XDG base directories.
pub(crate) fn user_directory(variable: &str, under_home: &str) -> Result<PathBuf> {
    let base = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(under_home)))
        .with_context(|| format!("neither {variable} nor HOME is set"))?;
    Ok(base.join("drover"))
}

pub(crate) fn create_private(directory: &Path) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(directory);
    created.with_context(|| format!("cannot create the directory {directory:?}"))
}

/// Replaces a file in one step, readable by its owner only.
pub(crate) fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> Result<()> {
        let directory = path.parent().context("it has no parent directory")?;
        create_private(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(content.as_ref())?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {path:?}"))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => {
            serde_json::from_slice(&bytes).map(Some).with_context(|| format!("{path:?} is damaged"))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {path:?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_layout_is_refused_by_its_version() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("state.json"), r#"{"version": 2}"#).unwrap();
        let error = Dir::new(folder.path()).unwrap().create().unwrap_err();
        assert!(error.to_string().contains("layout version 2"), "{error}");
    }

    #[test]
    fn somebody_elses_kubeconfig_is_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let dir = Dir::new(folder.path()).unwrap();
        fs::write(dir.kubeconfig(), "precious").unwrap();
        assert!(dir.create().unwrap_err().to_string().contains("was not made by `drover up`"));
        assert_eq!(fs::read_to_string(dir.kubeconfig()).unwrap(), "precious");
    }

    #[test]
    fn the_first_layout_stays_readable() {
        let folder = tempfile::tempdir().unwrap();
        let stored = r#"{"version": 1, "id": "0badcafe", "ports": {"limiter": 25001}}"#;
        fs::write(folder.path().join("state.json"), stored).unwrap();
        let state = Dir::new(folder.path()).unwrap().state().unwrap().unwrap();
        assert_eq!(state.address("limiter").unwrap().to_string(), "127.0.0.1:25001");
    }
}
