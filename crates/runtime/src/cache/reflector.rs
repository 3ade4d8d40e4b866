//! Keeps a cache equal to the server: list, then watch, and list again after a gap.

use super::{
    Shared,
    frames::{Event, Frames},
    reader::{MetadataOnly, Read},
    store::{Entry, Unreadable},
};
use crate::{
    Error, Result, backoff,
    client::{LEAST_WEIGHT, Request, bounds::excess, escape},
    error::chain,
};
use bytes::Bytes;
use drover_domain::{Key, MetaExt, Object};
use http_body_util::BodyExt;
use hyper::body::Frame;
use kube::{client::Body, core::Status};
use serde_json::value::RawValue;
use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};
use tokio::time::{Instant, sleep, sleep_until, timeout};

const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(10);
/// A quiet watch and a dead one look alike until the server ends it. So watches are short, and of
/// different lengths, so that those that started together do not end together.
const WATCH_SECONDS: RangeInclusive<u64> = 15..=20;
/// After this long without a byte the server should have ended the watch, and it counts as dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(26);
const SMALLEST_GATHERING_CACHE: usize = 100;
const GATHERING_PAUSE: Duration = Duration::from_millis(300);
/// After this long without a byte, what had piled up has been read.
const BURST_GAP: Duration = Duration::from_millis(2);

pub(super) async fn run<T: Object>(shared: Arc<Shared<T>>) {
    let mut resume_from = None;
    let mut failures = 0;
    // At least what the cache holds. It is counted again only once it passes the client's bound.
    let mut weight = 0;
    loop {
        let step = match &mut resume_from {
            None => list(&shared).await.map(|version| {
                resume_from = Some(version);
                weight = shared.client.bounds.collection;
            }),
            // A rehearsal ends because its view stands still.
            Some(_) if shared.client.is_rehearsal() => return,
            Some(version) => tokio::select! {
                biased;
                () = shared.refresh_wanted() => {
                    resume_from = None;
                    Ok(())
                }
                ended = watch(&shared, version, &mut failures, &mut weight) => ended,
            },
        };
        let Err(error) = step else { continue };
        if error.code() == Some(404)
            && resume_from.is_none()
            && shared.is_tentative.load(Ordering::Relaxed)
        {
            let resource = &shared.collection.resource;
            let cause = format!("{} is not served at {}", resource.kind, resource.api_version);
            shared.advance(|progress| progress.failure = Some(cause));
            return shared.stop.cancel();
        }
        // 410: the history was compacted. 504: the server is behind us, as after a restore.
        if matches!(error.code(), Some(410 | 504)) || matches!(error, Error::Undecodable { .. }) {
            resume_from = None;
        }
        if error.code() == Some(410) {
            tracing::info!(resource = shared.collection.resource.plural, "watch expired");
        } else {
            tracing::warn!(error = error.to_string(), "cache is falling behind");
            shared.advance(|progress| progress.failure = Some(error.to_string()));
        }
        failures += 1;
        sleep(backoff(failures, LONGEST_RETRY_DELAY)).await;
    }
}

async fn list<T: Object>(shared: &Shared<T>) -> Result<String> {
    let refresh = shared.refreshes_wanted.load(Ordering::SeqCst);
    let mut listed = BTreeMap::new();
    let mut renewed = Vec::new();
    let collect = |item: &RawValue| match read(shared, item) {
        (key, Read::Unchanged(version)) => {
            listed.insert(key.clone(), None);
            renewed.push((key, version));
            LEAST_WEIGHT
        }
        (key, Read::Changed(entry)) => {
            let weight = weight(shared, &entry);
            listed.insert(key.clone(), (!is_cached(shared, &key, &entry)).then_some(entry));
            weight
        }
    };
    // A rehearsal needs nothing installed, and shows what would happen without limits.
    let is_skipped = shared.client.is_rehearsal()
        && shared.collection.resource.group == drover_api::DROVER_GROUP;
    let version = if is_skipped {
        String::new()
    } else {
        shared.client.list_weighing(&shared.collection, collect).await?
    };
    let gone: Vec<Key> = {
        let store = shared.store.read();
        store
            .sorted()
            .map(|(key, _)| key)
            .chain(store.unreadable.keys())
            .filter(|key| !listed.contains_key(key))
            .cloned()
            .collect()
    };
    let changed = listed.into_iter().filter(|(_, entry)| entry.is_some());
    shared.commit(gone.into_iter().map(|key| (key, None)).chain(changed));
    renewed.into_iter().for_each(|(key, version)| shared.store.write().renew(&key, version));
    shared.advance(|progress| {
        progress.version = version.parse().unwrap_or_default();
        progress.changed_at = progress.version;
        progress.refreshes_served = Some(refresh);
        progress.failure = None;
    });
    Ok(version)
}

/// Follows one watch to its end, keeping `version` at the last event seen.
async fn watch<T: Object>(
    shared: &Shared<T>,
    version: &mut String,
    failures: &mut u32,
    weight: &mut usize,
) -> Result<()> {
    let collection = &shared.collection;
    let action = format!("watch {}", collection.resource.plural);
    let unanswered = |cause: String| Error::Unanswered { action: action.clone(), cause };
    let seconds = fastrand::u64(WATCH_SECONDS);
    let query = format!(
        "watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}",
        escape(version)
    );
    let request =
        Request::get(action.clone(), collection.url(&query)).accept(collection.accept(false));
    let mut body = shared.client.open(request.within(LONGEST_SILENCE)).await?;
    shared.advance(|progress| progress.failure = None);

    let started = Instant::now();
    let went_silent = |_| {
        shared.client.distrust_connections();
        unanswered("the connection went silent".into())
    };
    let bounds = shared.client.bounds;
    let mut frames = Frames::of_at_most(bounds.object);
    while let Some(frame) =
        timeout(LONGEST_SILENCE, next_frame(shared, &mut body)).await.map_err(went_silent)?
    {
        let Ok(chunk) = frame.map_err(|error| unanswered(chain(&error)))?.into_data() else {
            continue;
        };
        let mut refusal = None;
        frames
            .push(&chunk, |event| match event.kind {
                "ERROR" => {
                    refusal =
                        Some(serde_json::from_str::<Status>(event.object.get()).unwrap_or_default())
                }
                _ => *weight = weight.saturating_add(apply(shared, &event, version)),
            })
            .map_err(|cause| Error::Undecodable {
                object: format!("an event of {action}"),
                cause,
            })?;
        if *weight > bounds.collection {
            *weight = stored_weight(shared);
            if *weight > bounds.collection {
                return Err(unanswered(excess("the list", bounds.collection)));
            }
        }
        if let Some(status) = refusal {
            return Err(Error::Refused { action, status: status.boxed() });
        }
        *failures = 0;
    }
    *failures = 0;
    // A server that closes every watch at once must not cause a busy loop.
    sleep_until(started + Duration::from_secs(1)).await;
    Ok(())
}

async fn next_frame<T>(shared: &Shared<T>, body: &mut Body) -> Option<kube::Result<Frame<Bytes>>> {
    let size = shared.store.read().len();
    if size >= SMALLEST_GATHERING_CACHE && shared.gathers.load(Ordering::Relaxed) {
        if let Ok(frame) = timeout(BURST_GAP, body.frame()).await {
            return frame;
        }
        if Arc::strong_count(&shared.waiters) == 1 {
            drop(timeout(GATHERING_PAUSE, shared.awaited.notified()).await);
        }
    }
    body.frame().await
}

/// Returns the weight of what it has stored.
fn apply<T: Object>(shared: &Shared<T>, event: &Event, version: &mut String) -> usize {
    let mut added = 0;
    let seen = match event.kind {
        "ADDED" | "MODIFIED" => match read(shared, event.object) {
            (key, Read::Unchanged(seen)) => {
                shared.store.write().renew(&key, seen.clone());
                Some(seen)
            }
            (key, Read::Changed(entry)) => {
                let seen = entry.metadata().resource_version.clone();
                added = weight(shared, &entry);
                shared.commit([(key, Some(entry))]);
                seen
            }
        },
        "DELETED" => {
            let metadata = MetadataOnly::of(event.object);
            shared.commit([(metadata.key(), None)]);
            metadata.resource_version
        }
        "BOOKMARK" => MetadataOnly::of(event.object).resource_version,
        _ => None,
    };
    if let Some(seen) = seen {
        let number = seen.parse().unwrap_or_default();
        shared.advance(|progress| {
            progress.version = progress.version.max(number);
            if event.kind != "BOOKMARK" {
                progress.changed_at = progress.version;
            }
        });
        *version = seen;
    }
    added
}

fn weight<T>(shared: &Shared<T>, entry: &Entry<T>) -> usize {
    match entry {
        Entry::Readable(object, _) => (shared.reader.weigh)(object).max(LEAST_WEIGHT),
        Entry::Unreadable(object) => unreadable_weight(object),
    }
}

fn unreadable_weight(object: &Unreadable) -> usize {
    (format!("{:?}", object.metadata).len() + object.cause.len()).max(LEAST_WEIGHT)
}

fn stored_weight<T>(shared: &Shared<T>) -> usize {
    let store = shared.store.read();
    let readable = store.objects().map(|object| (shared.reader.weigh)(object).max(LEAST_WEIGHT));
    readable.chain(store.unreadable.values().map(|object| unreadable_weight(object))).sum()
}

fn read<T: Object>(shared: &Shared<T>, raw: &RawValue) -> (Key, Read<T>) {
    shared.reader.read_change(raw, &shared.store, &shared.collection)
}

fn is_cached<T: Object>(shared: &Shared<T>, key: &Key, entry: &Entry<T>) -> bool {
    let listed = entry.metadata();
    shared.store.read().get(key).is_some_and(|cached| {
        cached.meta().resource_version == listed.resource_version && cached.meta().uid == listed.uid
    })
}
