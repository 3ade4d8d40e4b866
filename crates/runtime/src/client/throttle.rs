//! A client-side limit on the request rate.

use parking_lot::Mutex;
use std::time::Duration;
use tokio::time::Instant;

/// A token bucket, kept as the time at which it will be full again.
pub(crate) struct Throttle {
    interval: Duration,
    burst: Duration,
    full_at: Mutex<Instant>,
}

impl Throttle {
    pub(crate) fn new(per_second: u32, burst: u32) -> Self {
        let interval = Duration::from_secs(1) / per_second.max(1);
        Self { interval, burst: interval * burst.max(1), full_at: Mutex::new(Instant::now()) }
    }

    pub(crate) async fn wait(&self) {
        let now = Instant::now();
        let debt = {
            let mut full_at = self.full_at.lock();
            *full_at = (*full_at).max(now) + self.interval;
            *full_at - now
        };
        if debt > self.burst {
            tokio::time::sleep(debt - self.burst).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn lets_a_burst_through_and_then_paces() {
        let (throttle, start) = (Throttle::new(10, 5), Instant::now());
        for _ in 0..5 {
            throttle.wait().await;
        }
        assert_eq!(start.elapsed(), Duration::ZERO);
        for _ in 0..20 {
            throttle.wait().await;
        }
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }
}
