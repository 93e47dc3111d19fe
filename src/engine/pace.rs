//! Spaces out calls that may cost money, and backs off when the server asks.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::observer::{Observed, Verdict};

/// A little over a fifth of a second, so that no second ever holds six calls.
const RATE_LIMITED_GAP: Duration = Duration::from_millis(210);
const LONGEST_GAP: Duration = Duration::from_secs(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10);

pub struct Pace {
    /// Doubles each time the server limits us.
    gap: Duration,
    next_turn: Instant,
    resume_at: Option<Instant>,
}

impl Pace {
    pub fn new() -> Self {
        Self { gap: RATE_LIMITED_GAP, next_turn: Instant::now(), resume_at: None }
    }

    pub async fn wait(&mut self, is_rate_limited: bool) {
        if let Some(moment) = self.resume_at.take() {
            sleep_until(moment).await;
        }
        if is_rate_limited {
            sleep_until(self.next_turn).await;
            self.next_turn = Instant::now() + self.gap;
        }
    }

    pub fn heed(&mut self, observed: &Observed) {
        if observed.verdict != Verdict::RateLimited {
            return;
        }
        let header = observed.exchange.http.as_ref().and_then(|head| head.headers.get(reqwest::header::RETRY_AFTER));
        let asked = header.and_then(|value| value.to_str().ok()?.trim().parse().ok()).map(Duration::from_secs);
        self.resume_at = Some(Instant::now() + asked.unwrap_or(self.gap).min(LONGEST_RETRY_AFTER));
        self.gap = (self.gap * 2).min(LONGEST_GAP);
    }
}
