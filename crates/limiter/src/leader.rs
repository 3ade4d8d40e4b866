//! The one loop that decides: take the calls that have come in, decide, commit, and only then
//! reply. Calls that arrive during a write share the next one.

use crate::{
    grpc::messages,
    metrics::Metrics,
    observe::Caches,
    status::Publisher,
    store::{Store, TakeError},
};
use drover_limiter_client::v1::{Allocation, Grant, ListResponse, WatchResponse};
use drover_limiter_plan::{
    book::{Book, Caller, Request, Settings, Survey},
    fleet::{Fleet, Millis, Observed},
};
use drover_runtime::{Service, backoff, host};
use std::{collections::BTreeMap, time::Duration};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep, sleep_until},
};
use tonic::Status;
use tracing::{Instrument, Span};

/// How many calls may wait for the loop, and how many it takes at once.
pub const BACKLOG: usize = 4096;
/// How many messages a stream may fall behind before it is closed.
const STREAM_BACKLOG: usize = 256;
const MOST_STREAMS: usize = 4096;
const TICK: Duration = Duration::from_secs(1);

pub type Reply<T> = oneshot::Sender<Result<T, Status>>;

pub enum Call {
    State { request: Request, sequence: u64, reply: Reply<Allocation> },
    Renew { user: String, namespace: String, id: String, length: Millis, reply: Reply<Grant> },
    Release { user: String, namespace: String, id: String, reply: Reply<()> },
    Watch { caller: Caller, reply: Reply<mpsc::Receiver<WatchResponse>> },
    List { namespace: String, limit: String, reply: Reply<ListResponse> },
}

pub struct Leader {
    pub service: Service,
    pub caches: Caches,
    pub settings: Settings,
    pub max_streams: usize,
    pub calls: mpsc::Receiver<(Call, Span)>,
    pub serving: watch::Sender<bool>,
    /// Why the ledger cannot be written, for `/readyz`.
    pub failure: watch::Sender<Option<String>>,
    pub publisher: Publisher,
    pub metrics: Metrics,
}

/// What lasts from taking the ledger until a write to it fails.
struct Term {
    book: Book,
    fleet: Fleet,
    streams: BTreeMap<Caller, mpsc::Sender<WatchResponse>>,
    /// Of the last step, once somebody has needed it.
    survey: Option<Survey>,
    published_at: Instant,
    is_published: bool,
    next_step: Option<Instant>,
    /// Changes to the fleet wait until then, so that a large queue cannot use a whole core.
    rested_at: Instant,
}

/// Sends a reply, once what it says is stored.
type Deferred = Box<dyn FnOnce(&mut Term) + Send>;

fn now() -> Millis {
    host::now().as_millisecond()
}

impl Leader {
    pub async fn run(mut self) -> anyhow::Result<()> {
        let shutdown = self.service.shutdown().clone();
        shutdown.run_until_cancelled(self.lead()).await.unwrap_or(Ok(()))
    }

    async fn lead(&mut self) -> anyhow::Result<()> {
        // In the combined mode, a commit must not queue behind the controllers' writes.
        let args = self.service.args();
        let client =
            self.service.client().clone().throttled(args.kube_api_qps, args.kube_api_burst);
        let mut store = Store::new(client, self.service.identity());
        let mut failures = 0;
        loop {
            let error = match store.take().await {
                Ok(ledger) => {
                    tracing::info!(
                        epoch = ledger.epoch,
                        grants = ledger.grants.len(),
                        "took the ledger"
                    );
                    if !ledger.grants.is_empty() {
                        self.caches.catch_up().await;
                    }
                    let mut book = Book::new(ledger, self.settings, fastrand::u64(..), now());
                    book.most_bytes = store.most_bytes;
                    self.serve(&mut store, book, &mut failures).await
                }
                Err(TakeError::Server(error)) => error,
                Err(deposed) => return Err(deposed.into()),
            };
            self.serving.send_replace(false);
            self.failure.send_replace(Some(error.to_string()));
            while self.calls.try_recv().is_ok() {}
            self.metrics.ledger_failures.inc();
            tracing::warn!(
                error = error.to_string(),
                "granting nothing until the ledger can be written"
            );
            failures += 1;
            sleep(backoff(failures, Duration::from_secs(2))).await;
        }
    }

    async fn serve(
        &mut self,
        store: &mut Store,
        book: Book,
        failures: &mut u32,
    ) -> drover_runtime::Error {
        let mut term = Term {
            book,
            fleet: Fleet::new(&Observed::default()),
            streams: BTreeMap::new(),
            survey: None,
            published_at: Instant::now(),
            is_published: false,
            next_step: Some(Instant::now()),
            rested_at: Instant::now(),
        };
        self.serving.send_replace(true);
        self.failure.send_replace(None);
        loop {
            let mut calls = Vec::new();
            let changed = async {
                sleep_until(term.rested_at).await;
                self.caches.changed.notified().await;
            };
            let mut must_step = tokio::select! {
                biased;
                () = sleep_until(term.next_step.unwrap_or_else(Instant::now)), if term.next_step.is_some() => true,
                () = changed => true,
                1.. = self.calls.recv_many(&mut calls, BACKLOG) => false,
            };
            // Calls join any step, or a fleet that never stops changing would starve them.
            let waiting = std::iter::from_fn(|| self.calls.try_recv().ok());
            calls.extend(waiting.take(BACKLOG - calls.len()));
            // A list shows the epoch.
            if calls.iter().any(|(call, _)| matches!(call, Call::List { .. }))
                && let Err(error) = store.confirm().await
            {
                return error;
            }
            let commit = commit_span(&calls);
            let replies: Vec<_> = calls
                .into_iter()
                .map(|(call, _)| self.accept(call, &mut term, &mut must_step))
                .collect();
            if must_step {
                if let Err(error) = self.step(store, &mut term, commit).await {
                    return error;
                }
                *failures = 0;
            }
            replies.into_iter().for_each(|send| send(&mut term));
            term.push_news();
            self.publish(&mut term);
        }
    }

    async fn step(
        &mut self,
        store: &mut Store,
        term: &mut Term,
        commit: impl FnOnce() -> Span,
    ) -> drover_runtime::Result<()> {
        term.streams.retain(|_, stream| !stream.is_closed());
        term.book.drop_silent_demands(|caller| term.streams.contains_key(caller), now());
        let observed = self.caches.observe(&term.book).await;
        let began = Instant::now();
        term.fleet = Fleet::new(&observed);
        let step = term.book.advance(&term.fleet, now());
        term.rested_at = Instant::now() + began.elapsed() * 3;
        if !store.holds(&term.book.ledger) {
            let began = Instant::now();
            store.commit(&term.book.ledger).instrument(commit()).await?;
            self.metrics.commit_seconds.observe(began.elapsed().as_secs_f64());
        }
        self.metrics.record(&step);
        term.survey = None;
        term.is_published = false;
        let until_start =
            step.next_start.map(|time| Duration::from_millis((time - now()).max(1).unsigned_abs()));
        term.next_step = (!term.book.is_idle(now()))
            .then(|| Instant::now() + until_start.unwrap_or(TICK).min(TICK));
        Ok(())
    }

    /// Surveys at most once a tick, except that a new limit grants nothing until it has a status.
    fn publish(&self, term: &mut Term) {
        if term.is_published {
            return;
        }
        let due = term.published_at + TICK;
        if due > Instant::now() && self.publisher.knows(&term.fleet) {
            term.next_step = Some(term.next_step.map_or(due, |next| next.min(due)));
            return;
        }
        let survey = term.survey.get_or_insert_with(|| term.book.survey(&term.fleet, now()));
        self.publisher.publish(&term.fleet, survey, &self.caches.coverage(&term.fleet.rules));
        self.metrics.describe(&term.fleet, survey, now());
        term.published_at = Instant::now();
        term.is_published = true;
    }

    fn accept(&self, call: Call, term: &mut Term, must_step: &mut bool) -> Deferred {
        match call {
            Call::State { request, sequence, reply } => {
                let stated = term.book.state(request.clone(), sequence, now());
                *must_step |= stated == Ok(true);
                defer(reply, move |term| {
                    stated.map_err(messages::refusal)?;
                    let outcome = term.book.answer(&request.claim(), &request.caller);
                    let outcome = outcome
                        .ok_or_else(|| Status::not_found(format!("{} is gone", request.subject)))?;
                    Ok(messages::allocation(&request, outcome, now()))
                })
            }
            Call::Renew { user, namespace, id, length, reply } => {
                let renewed = term.book.renew(&user, &namespace, &id, now() + length, now());
                *must_step |= renewed.is_ok();
                defer(reply, move |_| {
                    Ok(messages::grant(&renewed.map_err(messages::refusal)?, now()))
                })
            }
            Call::Release { user, namespace, id, reply } => {
                let released = term.book.release(&user, &namespace, &id);
                *must_step |= released.is_ok();
                defer(reply, move |_| released.map_err(messages::refusal))
            }
            Call::Watch { caller, reply } => {
                let max_streams = self.max_streams;
                defer(reply, move |term| term.open_stream(caller, max_streams))
            }
            Call::List { namespace, limit, reply } => defer(reply, move |term| {
                let survey =
                    term.survey.get_or_insert_with(|| term.book.survey(&term.fleet, now()));
                Ok(messages::list(&term.book.ledger, survey, &namespace, &limit, now()))
            }),
        }
    }
}

fn defer<T: Send + 'static>(
    reply: Reply<T>,
    answer: impl FnOnce(&mut Term) -> Result<T, Status> + Send + 'static,
) -> Deferred {
    // A caller that has gone asks again, and gets the same.
    Box::new(move |term| drop(reply.send(answer(term))))
}

/// The commit belongs to the trace of the first call that shares it, and is linked to the others.
fn commit_span(calls: &[(Call, Span)]) -> impl FnOnce() -> Span + use<> {
    let spans: Vec<_> = calls.iter().map(|(_, span)| span.clone()).collect();
    move || {
        let commit = tracing::info_span!(parent: spans.first().and_then(Span::id), "commit", calls = spans.len());
        spans.iter().skip(1).for_each(|span| _ = commit.follows_from(span));
        commit
    }
}

impl Term {
    fn open_stream(
        &mut self,
        caller: Caller,
        max_streams: usize,
    ) -> Result<mpsc::Receiver<WatchResponse>, Status> {
        self.streams.retain(|other, stream| !stream.is_closed() && *other != caller);
        if self.streams.keys().filter(|other| other.user == caller.user).count() >= max_streams {
            return Err(Status::resource_exhausted(format!(
                "one user may have at most {max_streams} watches"
            )));
        }
        if self.streams.len() >= MOST_STREAMS {
            return Err(Status::resource_exhausted(format!(
                "the limiter serves at most {MOST_STREAMS} watches"
            )));
        }
        let (sender, receiver) = mpsc::channel(STREAM_BACKLOG);
        let mut first = WatchResponse::default();
        first.allocations = self
            .book
            .outcomes_of(&caller)
            .map(|(request, outcome)| messages::allocation(request, outcome, now()))
            .collect();
        drop(sender.try_send(first));
        self.streams.insert(caller, sender);
        Ok(receiver)
    }

    fn push_news(&mut self) {
        let mut news = BTreeMap::<_, WatchResponse>::new();
        for (request, outcome) in self.book.take_news() {
            news.entry(&request.caller).or_default().allocations.push(messages::allocation(
                request,
                outcome,
                now(),
            ));
        }
        for (caller, message) in news {
            if self.streams.get(caller).is_some_and(|stream| stream.try_send(message).is_err()) {
                self.streams.remove(caller);
            }
        }
    }
}
