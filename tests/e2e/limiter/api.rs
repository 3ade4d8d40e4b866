//! The gRPC API, as a provider uses it.

use drover_limiter_client::TOKEN_AUDIENCE;
use drover_limiter_client::v1::{
    AcquireRequest, BindRequest, GrantKind, ListRequest, ReleaseRequest, RenewRequest, Subject,
    SubjectKind, WatchRequest,
};
use serde_json::json;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use tonic::{Code, Status};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_request::MessageRequest,
};

use super::fixtures::{acquire, provider, sessions};
use super::{Limit, wait_held, wait_started};
use crate::fleet::Fleet;
use crate::harness::{self, Namespace, PATIENCE, Stack};

fn release(ns: &Namespace, id: &str) -> ReleaseRequest {
    let mut request = ReleaseRequest::default();
    (request.namespace, request.grant_id) = (ns.name.clone(), id.into());
    request
}

fn watch(session: &str) -> WatchRequest {
    let mut request = WatchRequest::default();
    request.session = session.into();
    request
}

fn code<T>(result: Result<T, Status>) -> Code {
    result.map_or_else(|status| status.code(), |_| Code::Ok)
}

#[tokio::test]
async fn leases_are_capped_pushed_and_released_only_by_their_holder() {
    let (ns, stack) = (harness::namespace("limit-lease").await, Stack::shared().await);
    Fleet::create(&ns, "sim", json!({}), json!({})).await;
    let mut first = provider(stack, &ns, "first", TOKEN_AUDIENCE).await;
    let mut second = provider(stack, &ns, "second", TOKEN_AUDIENCE).await;
    assert!(acquire(&mut first, &sessions(&ns, 1)).await.unwrap().unlimited);
    Limit::create(&ns, json!({"resource": "bmc-sessions", "maxInFlight": 1})).await;

    let mut request = sessions(&ns, 1);
    let granted =
        async || Ok(acquire(&mut first, &request).await.unwrap().grants.pop().ok_or("none")?);
    let lease = ns.wait("a lease", granted).await;
    assert_eq!(acquire(&mut first, &request).await.unwrap().grants[0].id, lease.id);

    let mut changes = second.watch(watch("test")).await.unwrap().into_inner();
    let mut next_change =
        async || tokio::time::timeout(PATIENCE, changes.message()).await.unwrap().unwrap().unwrap();
    assert_eq!(next_change().await.allocations, []);
    request.lease_seconds = 2;
    assert_eq!(
        acquire(&mut second, &request).await.unwrap().hold.unwrap().limits,
        [ns.name.as_str()]
    );
    let mut list = ListRequest::default();
    list.namespace = ns.name.clone();
    let listed = second.list(list).await.unwrap().into_inner();
    assert_eq!((listed.grants.len(), listed.total_waiters, listed.waiters[0].position), (1, 1, 1));

    let mut renew = RenewRequest::default();
    (renew.namespace, renew.grant_id, renew.lease_seconds) =
        (ns.name.clone(), lease.id.clone(), 300);
    assert_eq!(code(second.renew(renew.clone()).await), Code::PermissionDenied);
    assert_eq!(code(second.release(release(&ns, &lease.id)).await), Code::PermissionDenied);
    assert!(
        first.renew(renew.clone()).await.unwrap().into_inner().grant.unwrap().expires_in_seconds
            > 60
    );
    for _ in 0..2 {
        first.release(release(&ns, &lease.id)).await.unwrap();
    }
    assert_eq!(code(first.renew(renew).await), Code::NotFound);

    assert_eq!(next_change().await.allocations[0].granted, 1, "the release wakes the waiter");
    assert_eq!(
        next_change().await.allocations[0].granted,
        0,
        "and a lease that is not renewed lapses"
    );
    assert_eq!(acquire(&mut first, &sessions(&ns, 1)).await.unwrap().granted, 1);
}

#[tokio::test]
async fn a_provider_shares_a_machines_slot_and_cannot_free_it() {
    let (ns, stack) = (harness::namespace("limit-bind").await, Stack::shared().await);
    let fleet = Fleet::ready(&ns).await;
    Limit::create(&ns, json!({"maxInFlight": 1})).await;
    let mut client = provider(stack, &ns, "provider", TOKEN_AUDIENCE).await;
    fleet.machine("started", json!({"neverJoins": true})).await;
    wait_started(&ns, "started").await;
    fleet.machine("held", json!({})).await;
    wait_held(&ns, "Machine", "held", "WaitingForSlot").await;

    let mut bind = async |machine: &str| {
        let mut request = BindRequest::default();
        request.subject = Some(Subject::new(SubjectKind::Machine, &ns.name, machine, ""));
        client.bind(request).await.map(|reply| reply.into_inner().allocation.unwrap())
    };
    assert_eq!(code(bind("absent").await), Code::NotFound);
    assert_eq!(bind("held").await.unwrap().granted, 0);
    let slot = bind("started").await.unwrap().grants.remove(0);
    assert_eq!(
        (slot.kind(), &*slot.holder),
        (GrantKind::Machine, "system:serviceaccount:drover-system:drover-machine")
    );
    assert_eq!(code(client.release(release(&ns, &slot.id)).await), Code::FailedPrecondition);
}

#[tokio::test]
async fn callers_are_checked_and_bad_calls_refused() {
    let (ns, stack) = (harness::namespace("limit-auth").await, Stack::shared().await);
    let mut for_another_audience = provider(stack, &ns, "provider", "something-else").await;
    assert_eq!(
        code(acquire(&mut for_another_audience, &sessions(&ns, 1)).await),
        Code::Unauthenticated
    );

    let mut client = provider(stack, &ns, "provider", TOKEN_AUDIENCE).await;
    let mut elsewhere = sessions(&ns, 1);
    elsewhere.subject = Some(Subject::new(SubjectKind::Cluster, "default", "sim", ""));
    let denied = acquire(&mut client, &elsewhere).await.unwrap_err();
    assert_eq!(denied.code(), Code::PermissionDenied);
    assert!(denied.message().ends_with(
        "may not acquire grants.drover.dev named bmc-sessions in the namespace default"
    ));
    assert_eq!(code(client.list(ListRequest::default()).await), Code::PermissionDenied);
    assert_eq!(code(client.acquire(AcquireRequest::default()).await), Code::InvalidArgument);
    let mut huge = sessions(&ns, 1);
    huge.session = "x".repeat(100_000);
    assert_eq!(code(client.acquire(huge).await), Code::OutOfRange);

    let mut streams = Vec::new();
    for number in 0..64 {
        streams.push(client.watch(watch(&number.to_string())).await.unwrap());
    }
    assert_eq!(code(client.watch(watch("one too many")).await), Code::ResourceExhausted);

    let authority = Certificate::from_pem(std::fs::read(stack.dir.ca_certificate()).unwrap());
    let endpoint = Endpoint::from_shared(format!("https://{}", stack.address("limiter"))).unwrap();
    let channel = endpoint
        .tls_config(ClientTlsConfig::new().ca_certificate(authority))
        .unwrap()
        .connect()
        .await
        .unwrap();
    let mut anonymous =
        drover_limiter_client::v1::limiter_service_client::LimiterServiceClient::new(
            channel.clone(),
        );
    assert_eq!(code(anonymous.watch(watch("anonymous")).await), Code::Unauthenticated);

    let service = "drover.limiter.v1.LimiterService";
    let health = HealthClient::new(channel.clone())
        .check(HealthCheckRequest { service: service.into() })
        .await;
    assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving);
    let question = Some(MessageRequest::FileContainingSymbol(service.into()));
    let question = futures::stream::iter([ServerReflectionRequest {
        host: String::new(),
        message_request: question,
    }]);
    let mut answers = ServerReflectionClient::new(channel)
        .server_reflection_info(question)
        .await
        .unwrap()
        .into_inner();
    assert!(format!("{:?}", answers.message().await.unwrap()).contains("FileDescriptorResponse"));
}
