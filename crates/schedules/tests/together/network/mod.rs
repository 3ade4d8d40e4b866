//! What lies between the processes and the servers, and what goes wrong there.

mod admission;
mod watch;

pub use admission::write_through_webhook;

use crate::{
    faults::Fault,
    process::{Process, Role},
    world::seconds,
    world::{Event, Place, Shared, World},
};
use bytes::Bytes;
use drover_memory_server::{Failure, Request, Verb};
use futures::{channel::mpsc, future::pending};
use http::Response;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
    time::Duration,
};
use tokio::{io::DuplexStream, runtime::Handle, sync::Notify, time::sleep};

type Body = UnsyncBoxBody<Bytes, io::Error>;

#[derive(Default)]
pub struct Network {
    pub webhook: Option<(axum::Router, Handle)>,
    limiters: Vec<mpsc::UnboundedSender<DuplexStream>>,
    /// By server and kind.
    signals: BTreeMap<Place, BTreeMap<String, Arc<Notify>>>,
    /// By process and server, how often all open connections have died without a word.
    deaths: BTreeMap<(usize, Place), u32>,
    /// For Drover's services, where a Cluster's address leads instead. `None` is nowhere.
    pub detours: BTreeMap<Place, Option<Place>>,
    /// The processes that reach no API server.
    pub isolated: BTreeSet<usize>,
    pub longest_latency: Duration,
}

impl Network {
    pub fn listen_as_limiter(&mut self) -> mpsc::UnboundedReceiver<DuplexStream> {
        let (sender, receiver) = mpsc::unbounded();
        self.limiters.push(sender);
        receiver
    }

    pub fn wake_watches(&self, place: Place, kind: &str) {
        if let Some(signal) = self.signals.get(&place).and_then(|signals| signals.get(kind)) {
            signal.notify_waiters();
        }
    }

    /// Has every watch look at its route again.
    pub fn reroute(&self) {
        self.signals.values().flat_map(BTreeMap::values).for_each(|it| it.notify_waiters());
    }

    pub fn kill_connections(&mut self, process: usize, place: Place) {
        *self.deaths.entry((process, place)).or_default() += 1;
    }

    fn signal(&mut self, place: Place, kind: &str) -> Arc<Notify> {
        self.signals.entry(place).or_default().entry(kind.into()).or_default().clone()
    }

    fn deaths(&self, link: &Link) -> u32 {
        self.deaths.get(&(link.process.id, link.address)).copied().unwrap_or(0)
    }

    fn route(&self, link: &Link) -> io::Result<Place> {
        let detour = self.detours.get(&link.address).filter(|_| link.may_fail());
        let place = detour.copied().unwrap_or(Some(link.address));
        let place = place.filter(|_| !self.isolated.contains(&link.process.id));
        place.ok_or(io::ErrorKind::ConnectionRefused.into())
    }
}

impl World {
    /// Like a Service, it picks any replica, the leader or not.
    pub fn dial_limiter(&mut self) -> io::Result<DuplexStream> {
        self.network.limiters.retain(|limiter| !limiter.is_closed());
        let limiter = self.random.choice(&self.network.limiters);
        let (near, far) = tokio::io::duplex(1 << 20);
        limiter.ok_or(io::ErrorKind::ConnectionRefused)?.unbounded_send(far).unwrap();
        Ok(near)
    }
}

/// One client's pool of connections.
#[derive(Clone)]
struct Link {
    world: Shared,
    process: Arc<Process>,
    address: Place,
    /// If connections have died since, some of the idle ones in this pool are dead.
    deaths_before: u32,
}

pub fn connect(world: &Shared, process: &Arc<Process>, config: &kube::Config) -> kube::Client {
    let host = config.cluster_url.host().unwrap();
    if host == crate::extension::HOST {
        return crate::extension::connect(world, process);
    }
    let cluster = world.lock().fleet.clusters.iter().map(|it| it.name).find(|it| *it == host);
    let address = cluster.map_or(Place::Management, Place::Workload);
    let mut link =
        Link { world: world.clone(), process: process.clone(), address, deaths_before: 0 };
    link.deaths_before = world.lock().network.deaths(&link);
    kube::Client::new(tower::service_fn(move |request| link.clone().exchange(request)), "default")
}

impl Link {
    fn may_fail(&self) -> bool {
        Role::DROVER.contains(&self.process.role)
    }

    async fn exchange(
        self,
        request: http::Request<kube::client::Body>,
    ) -> io::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await.unwrap();
        let (place, parsed, is_dead, latency) = {
            let mut world = self.world.lock();
            world.now = world.now.max(self.process.time());
            let place = world.network.route(&self)?;
            let parsed = Request::parse(&world.servers[&place].kinds, &head, &body);
            let is_dead =
                world.network.deaths(&self) > self.deaths_before && world.random.u8(..4) == 0;
            let latency = world.network.longest_latency.mul_f32(world.random.f32());
            (place, parsed, is_dead, latency)
        };
        if is_dead {
            return self.hang().await;
        }
        let answer = match parsed {
            _ if head.uri.path().ends_with("reviews") => Ok((201, approve(&body))),
            Ok(request) if request.verb == Verb::Watch => {
                return Ok(Response::new(watch::stream(self, place, request)));
            }
            Ok(request) if request.is_write() => self.write(place, request).await?,
            Ok(request) => self.world.lock().servers[&place].read(&request).map(|body| (200, body)),
            Err(failure) => Err(failure),
        };
        if self.process.role != Role::Webhook {
            sleep(latency).await;
        }
        let (code, body) = answer.unwrap_or_else(|failure| (failure.code, failure.body()));
        let body = Full::new(body).map_err(|never| match never {}).boxed_unsync();
        Ok(Response::builder().status(code).body(body).unwrap())
    }

    async fn write(
        &self,
        place: Place,
        request: Request,
    ) -> io::Result<Result<(u16, Bytes), Failure>> {
        let is_routine = matches!(request.kind.name.as_str(), "Lease" | "Event");
        let suffers = |fault| {
            self.may_fail() && !is_routine && self.world.lock().suffers(fault, &self.process.name)
        };
        if suffers(Fault::LostRequest) {
            return self.lose().await;
        }
        let reply = admission::write(&self.world, place, request, self.process.clone()).await;
        if suffers(Fault::Crash) {
            self.world.lock().after(Duration::ZERO, Event::Kill(self.process.id));
            self.process.halt.notify_one();
            return pending().await;
        }
        if suffers(Fault::LostReply) {
            return self.lose().await;
        }
        Ok(reply.map(|reply| (reply.code, reply.body)))
    }

    /// The caller sees a reset, or nothing until its deadline.
    async fn lose<T>(&self) -> io::Result<T> {
        if self.world.lock().random.u8(..4) > 0 {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        self.hang().await
    }

    async fn hang<T>(&self) -> T {
        {
            let mut world = self.world.lock();
            // The deadline, and then the longest wait for the next try.
            world.troubled_until = world.troubled_until.max(world.now + seconds(35 + 30));
        }
        pending().await
    }
}

/// The answer to the limiter's questions about its callers.
fn approve(review: &[u8]) -> Bytes {
    let mut review: Value = serde_json::from_slice(review).unwrap();
    review["status"] = json!({
        "allowed": true,
        "authenticated": true,
        "audiences": review["spec"]["audiences"],
        "user": {"username": "drover"},
    });
    review.to_string().into()
}
