//! kubectl's flags for choosing a cluster and a namespace.

use std::path::PathBuf;

use anyhow::{Context, Result};
use drover_runtime::Client;
use kube::config::{KubeConfigOptions, Kubeconfig};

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
        drover_runtime::tls::install_provider();
        let kubeconfig =
            self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let kubeconfig = kubeconfig.context("cannot read the kubeconfig; pass --kubeconfig")?;
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let config = config.context("cannot use the kubeconfig")?;
        let namespace = self.namespace.clone().filter(|namespace| !namespace.is_empty());
        let namespace = namespace.unwrap_or_else(|| config.default_namespace.clone());
        Ok((Client::new(config)?, namespace))
    }

    /// The flags that make kubectl reach the same cluster.
    pub fn kubectl_flags(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.iter().map(|it| format!("--kubeconfig={}", it.display()));
        kubeconfig.chain(self.context.iter().map(|name| format!("--context={name}"))).collect()
    }
}
