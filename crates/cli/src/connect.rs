//! kubectl's flags for choosing a cluster and a namespace.

use std::path::PathBuf;

use anyhow::Result;
use drover_runtime::{Client, client::load_config};

#[derive(clap::Args)]
pub struct ConnectArgs {
    /// Kubeconfig of the management cluster [default: $KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use [default: its current one]
    #[arg(long)]
    context: Option<String>,
    /// The namespace [default: the context's]
    #[arg(long, short)]
    namespace: Option<String>,
}

impl ConnectArgs {
    /// A client, and the namespace to work in.
    pub async fn connect(&self) -> Result<(Client, String)> {
        let config = load_config(self.kubeconfig.as_deref(), self.context.clone()).await?;
        let namespace = self.named_namespace().unwrap_or(&config.default_namespace).to_owned();
        Ok((Client::new(config)?, namespace))
    }

    /// The namespace, if one was named.
    pub fn named_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    /// The flags that make kubectl reach the same cluster.
    pub fn kubectl_flags(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.iter().map(|it| format!("--kubeconfig={}", it.display()));
        kubeconfig.chain(self.context.iter().map(|name| format!("--context={name}"))).collect()
    }
}
