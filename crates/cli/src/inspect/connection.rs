//! Where to look: in one namespace, or in all.

use anyhow::Result;
use drover_runtime::Client;

use crate::connect::ConnectArgs;

#[derive(clap::Args)]
pub struct ConnectionArgs {
    #[command(flatten)]
    pub cluster: ConnectArgs,
    /// Look in all namespaces
    #[arg(long, short = 'A')]
    all_namespaces: bool,
}

pub struct Connection {
    pub client: Client,
    /// `None` for all namespaces.
    pub namespace: Option<String>,
}

impl ConnectionArgs {
    pub async fn connect(&self) -> Result<Connection> {
        let (client, namespace) = self.cluster.connect().await?;
        Ok(Connection { client, namespace: (!self.all_namespaces).then_some(namespace) })
    }
}

impl Connection {
    /// Completes "No Clusters ...".
    pub fn scope(&self) -> String {
        self.namespace.as_ref().map_or("in any namespace".into(), |it| format!("in namespace {it}"))
    }
}
