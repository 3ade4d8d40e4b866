//! Work that may keep a core busy for seconds, such as users' templates and rules.

use tokio::{runtime::Handle, task::spawn_blocking};
use tracing::Instrument;

/// Runs `work` on a thread of its own, so that the service's one thread goes on renewing leases,
/// answering probes and serving other objects.
pub async fn on_own_thread<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (runtime, work) = (Handle::current(), work.in_current_span());
    match spawn_blocking(move || runtime.block_on(work)).await.map_err(|it| it.try_into_panic()) {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The process is ending.
        Err(Err(_)) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{sync::mpsc, time::Duration};

    #[tokio::test]
    async fn work_that_blocks_holds_up_nothing_else() {
        let (sender, receiver) = mpsc::channel();
        let blocking = on_own_thread(async move { receiver.recv_timeout(Duration::from_secs(60)) });
        let (received, ()) = tokio::join!(biased; blocking, async { sender.send(7).unwrap() });
        assert_eq!(received, Ok(7));
    }
}
