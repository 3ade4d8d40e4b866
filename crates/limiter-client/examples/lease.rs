//! Waits for a lease on `bmc-sessions` for a Cluster, renews it once and releases it.
//!
//! Arguments: URL CA_FILE TOKEN_FILE NAMESPACE CLUSTER

use drover_limiter_client::v1::{
    AcquireRequest, ReleaseRequest, RenewRequest, Subject, SubjectKind, WatchRequest,
};
use drover_limiter_client::{Config, connect};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, ca_file, token_file, namespace, cluster] = arguments.as_slice() else {
        return Err("usage: lease URL CA_FILE TOKEN_FILE NAMESPACE CLUSTER".into());
    };
    let mut client = connect(&Config::new(url, ca_file, token_file)).await?;

    // Watch before asking, so that no wake-up is missed.
    let mut watch = WatchRequest::default();
    watch.session = format!("example-{}", std::process::id());
    let mut changes = client.watch(watch.clone()).await?.into_inner();
    changes.message().await?;

    let mut acquire = AcquireRequest::default();
    acquire.subject = Some(Subject::new(SubjectKind::Cluster, namespace, cluster, ""));
    acquire.resource = "bmc-sessions".into();
    acquire.count = 1;
    acquire.session = watch.session;
    let lease = loop {
        let mut allocation =
            client.acquire(acquire.clone()).await?.into_inner().allocation.unwrap_or_default();
        if allocation.unlimited {
            println!("no limit applies");
            return Ok(());
        }
        if let Some(lease) = allocation.grants.pop() {
            break lease;
        }
        println!("{}", allocation.hold.unwrap_or_default().message);
        changes.message().await?.ok_or("the limiter ended the watch")?;
    };
    println!("holding lease {} for {} s", lease.id, lease.expires_in_seconds);

    let mut renew = RenewRequest::default();
    renew.namespace = namespace.clone();
    renew.grant_id = lease.id.clone();
    renew.lease_seconds = 120;
    let renewed = client.renew(renew).await?.into_inner().grant.unwrap_or_default();
    println!("renewed for {} s", renewed.expires_in_seconds);

    let mut release = ReleaseRequest::default();
    release.namespace = namespace.clone();
    release.grant_id = lease.id;
    client.release(release).await?;
    println!("released");
    Ok(())
}
