//! Gives each service the rights and the tokens of its own ServiceAccount.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Api;
use serde_json::{Value, json};

use crate::dir::{Dir, write_private};
use crate::manifests;
use crate::objects::{Objects, items};
use crate::services::{NAMESPACE, Service};

const LIMITER_AUDIENCE: &str = "drover-limiter";
/// Long, so that a laptop that slept wakes with valid tokens. An API server may grant less.
const TOKEN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// Applies the namespace and the services' RBAC.
pub(crate) async fn grant(objects: &Objects, services: &[&Service]) -> Result<()> {
    let mut manifests = manifests::embedded("namespace/namespace.yaml")?;
    manifests.extend(manifests::embedded("namespace/rbac.yaml")?);
    manifests.extend(manifests::embedded("common/rbac.yaml")?);
    for service in services.iter().flat_map(|service| service.parts()) {
        manifests.extend(manifests::embedded(&format!("{}/rbac.yaml", service.name))?);
    }
    for manifest in &manifests {
        objects.apply(manifest, NAMESPACE).await?;
    }
    Ok(())
}

/// Whether kube-controller-manager has copied the providers' rules into the role that collects them.
pub(crate) async fn roles_are_aggregated(objects: &Objects) -> Result<bool> {
    let roles = objects.api("rbac.authorization.k8s.io/v1", "ClusterRole", None).await?;
    Ok(!items(&roles.get("drover-providers").await?.data["rules"]).is_empty())
}

/// Writes new tokens for the services, and returns when to do so again.
pub(crate) async fn issue_tokens(
    objects: &Objects,
    dir: &Dir,
    services: &[&Service],
) -> Result<SystemTime> {
    let mut lifetime = TOKEN_LIFETIME;
    for service in services {
        lifetime = lifetime.min(issue(objects, service, &[], &dir.api_token(service.name)).await?);
        if service.calls_limiter {
            issue(objects, service, &[LIMITER_AUDIENCE], &dir.limiter_token(service.name)).await?;
        }
    }
    Ok(SystemTime::now() + lifetime / 4)
}

/// Returns the lifetime that the API server granted.
async fn issue(
    objects: &Objects,
    service: &Service,
    audiences: &[&str],
    path: &Path,
) -> Result<Duration> {
    let account = service.account();
    let request = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "spec": { "audiences": audiences, "expirationSeconds": TOKEN_LIFETIME.as_secs() },
    });
    let accounts = Api::<ServiceAccount>::namespaced(objects.client(), NAMESPACE);
    let request: TokenRequest = serde_json::from_value(request)?;
    let issued = accounts.create_token_request(&account, &Default::default(), &request).await;
    let issued = issued.with_context(|| {
        format!("cannot get a token for the ServiceAccount {NAMESPACE}/{account}")
    })?;
    let issued: Value = serde_json::to_value(issued)?;
    write_private(
        path,
        issued["status"]["token"].as_str().context("the API server issued an empty token")?,
    )?;
    Ok(issued["spec"]["expirationSeconds"].as_u64().map_or(TOKEN_LIFETIME, Duration::from_secs))
}
