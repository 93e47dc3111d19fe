//! When the run ends, and when each request is due.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// A timer fires up to this late, which must not count as latency.
const TIMER_SLACK: Duration = Duration::from_millis(1);

pub struct Clock {
    pub began: Instant,
    end: Cell<Instant>,
    /// Requests a second. Without it, a request is due as soon as its session is ready.
    rate: Option<f64>,
    claimed: Cell<u64>,
}

impl Clock {
    pub fn start(length: Duration, rate: Option<f64>) -> Self {
        let began = Instant::now();
        Self { began, end: Cell::new(began + length), rate, claimed: Cell::default() }
    }

    pub fn is_paced(&self) -> bool {
        self.rate.is_some()
    }

    pub fn length(&self) -> Duration {
        self.end.get() - self.began
    }

    pub fn stop(&self) {
        self.end.update(|end| end.min(Instant::now()));
    }

    fn next_due(&self) -> Instant {
        match self.rate {
            Some(rate) => self.began + Duration::from_secs_f64(self.claimed.get() as f64 / rate),
            None => Instant::now(),
        }
    }

    /// A request that was due before the end is still sent after it.
    pub fn is_over(&self) -> bool {
        self.next_due() >= self.end.get()
    }

    /// Requests that are due, and that no session has been free to take.
    pub fn backlog(&self) -> usize {
        let behind = Instant::now().min(self.end.get()).saturating_duration_since(self.next_due());
        self.rate.map_or(0, |rate| (behind.as_secs_f64() * rate) as usize)
    }

    /// Waits for the next request's turn, and returns the moment that its latency counts from.
    pub async fn turn(&self) -> Option<Instant> {
        let due = Some(self.next_due()).filter(|due| *due < self.end.get())?;
        self.claimed.update(|claimed| claimed + 1);
        if self.is_paced() && due > Instant::now() + TIMER_SLACK {
            sleep_until(due - TIMER_SLACK).await;
        }
        (due < self.end.get()).then(|| due.min(Instant::now()))
    }

    /// Sleeps, unless a fixed rate already decides when requests are sent.
    pub async fn pause(&self, time: Duration) {
        if !time.is_zero() && !self.is_paced() {
            sleep_until(self.end.get().min(Instant::now() + time)).await;
        }
    }
}
