//! The few calls of etcd's v3 API that the soak makes to its own stack's etcd.

use futures::{StreamExt, stream};
use http::uri::PathAndQuery;
use prost::Message;
use tempfile::TempDir;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_prost::ProstCodec;

use crate::harness::Stack;

#[derive(Message)]
struct WatchRequest {
    #[prost(message, tag = "1")]
    create: Option<WatchCreation>,
}

#[derive(Message)]
struct WatchCreation {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    range_end: String,
    #[prost(int64, tag = "3")]
    start_revision: i64,
}

#[derive(Message)]
struct Response {
    #[prost(message, required, tag = "1")]
    header: Header,
    #[prost(int64, tag = "5")]
    compact_revision: i64,
    #[prost(message, repeated, tag = "11")]
    events: Vec<Event>,
}

#[derive(Message)]
struct Header {
    #[prost(int64, tag = "3")]
    revision: i64,
}

#[derive(Message)]
pub struct Event {
    #[prost(bool, tag = "1")]
    pub is_deletion: bool,
    #[prost(message, required, tag = "2")]
    pub entry: Entry,
}

#[derive(Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(int64, tag = "3")]
    pub revision: i64,
    #[prost(bytes = "vec", tag = "5")]
    pub value: Vec<u8>,
}

#[derive(Message)]
struct PutRequest {
    #[prost(string, tag = "1")]
    key: String,
}

#[derive(Message)]
struct CompactionRequest {
    #[prost(int64, tag = "1")]
    revision: i64,
    #[prost(bool, tag = "2")]
    physical: bool,
}

/// Holds a link to the stack's sockets, whose own path may be too long to connect to.
pub struct Etcd(TempDir);

impl Etcd {
    pub fn of(stack: &Stack) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(stack.dir.path().join("sockets"), folder.path().join("s"))
            .unwrap();
        Self(folder)
    }

    async fn connect(&self) -> Result<Grpc<Channel>, Status> {
        let unavailable = |error: tonic::transport::Error| Status::unavailable(error.to_string());
        let url = format!("unix://{}/s/localhost:2379", self.0.path().display());
        let channel = Endpoint::from_shared(url).unwrap().connect().await.map_err(unavailable)?;
        let mut client = Grpc::new(channel).max_decoding_message_size(usize::MAX);
        client.ready().await.map_err(unavailable)?;
        Ok(client)
    }

    /// Every change to any key after `revision`, up to the time of this call at least.
    pub async fn changes_after(&self, mut revision: i64) -> Result<Vec<Event>, Status> {
        let all = || "\0".to_owned();
        let create = WatchCreation { key: all(), range_end: all(), start_revision: revision + 1 };
        let requests = stream::iter([WatchRequest { create: Some(create) }]);
        let path = PathAndQuery::from_static("/etcdserverpb.Watch/Watch");
        let request = Request::new(requests.chain(stream::pending()));
        let mut client = self.connect().await?;
        let codec = ProstCodec::<_, Response>::default();
        let mut responses = client.streaming(request, path, codec).await?.into_inner();
        let (mut changes, mut goal) = (Vec::new(), None);
        while goal.is_none_or(|goal| revision < goal) {
            let response = responses.message().await?.ok_or(Status::aborted("the watch ended"))?;
            assert_eq!(response.compact_revision, 0, "history was compacted before it was read");
            goal.get_or_insert(response.header.revision);
            revision = response.events.last().map_or(revision, |last| last.entry.revision);
            changes.extend(response.events);
        }
        Ok(changes)
    }

    /// Advances the revision, with a key that Kubernetes does not see.
    pub async fn tick(&self) {
        self.call("/etcdserverpb.KV/Put", PutRequest { key: "/soak".into() }).await;
    }

    pub async fn compact(&self, revision: i64) {
        self.call("/etcdserverpb.KV/Compact", CompactionRequest { revision, physical: true }).await;
    }

    async fn call<M: Message + 'static>(&self, path: &'static str, request: M) {
        let (path, codec) = (PathAndQuery::from_static(path), ProstCodec::<M, ()>::default());
        self.connect().await.unwrap().unary(Request::new(request), path, codec).await.unwrap();
    }
}
