//! Keeps requests and tokens within a limit per minute.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);
const BYTES_PER_TOKEN: u64 = 4;

pub struct Pace {
    requests: usize,
    tokens: u64,
    /// Oldest first.
    recent: RefCell<VecDeque<(Instant, Booking)>>,
}

/// A request's tokens: a guess, until the provider has counted them.
#[derive(Clone)]
pub struct Booking(Rc<Cell<u64>>);

impl Booking {
    pub fn correct(&self, counted: u64) {
        if counted > 0 {
            self.0.set(counted);
        }
    }
}

impl Pace {
    /// Zero means no limit.
    pub fn new(requests: Option<u32>, tokens: Option<u64>) -> Self {
        Self {
            requests: requests.filter(|limit| *limit > 0).map_or(usize::MAX, |limit| limit as usize),
            tokens: tokens.filter(|limit| *limit > 0).unwrap_or(u64::MAX),
            recent: RefCell::default(),
        }
    }

    pub async fn admit(&self, body: &str) -> Booking {
        loop {
            match self.book(body.len() as u64 / BYTES_PER_TOKEN, Instant::now()) {
                Ok(booking) => return booking,
                Err(wait) => tokio::time::sleep(wait).await,
            }
        }
    }

    /// A request that is over the limit by itself goes once it has the minute to itself.
    fn book(&self, tokens: u64, now: Instant) -> Result<Booking, Duration> {
        let mut recent = self.recent.borrow_mut();
        recent.retain(|(sent, _)| now < *sent + WINDOW);
        let total = recent.iter().fold(tokens, |total, (_, booking)| total.saturating_add(booking.0.get()));
        if let Some((oldest, _)) = recent.front()
            && (recent.len() >= self.requests || total > self.tokens)
        {
            return Err(*oldest + WINDOW - now);
        }
        let booking = Booking(Rc::new(Cell::new(tokens)));
        recent.push_back((now, booking.clone()));
        Ok(booking)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_over_the_limit_waits_for_the_oldest_to_age() {
        let (pace, start) = (Pace::new(Some(2), None), Instant::now());
        let wait_at = |second| pace.book(1, start + Duration::from_secs(second)).err().map(|wait| wait.as_secs());
        assert_eq!([0, 10, 20, 60, 61].map(wait_at), [None, None, Some(40), None, Some(9)]);
    }

    #[test]
    fn counted_tokens_replace_the_guess() {
        let (pace, now) = (Pace::new(Some(0), Some(100)), Instant::now());
        let oversized = pace.book(500, now).unwrap();
        assert!(pace.book(50, now).is_err());
        oversized.correct(50);
        assert!(pace.book(50, now).is_ok());
    }
}
