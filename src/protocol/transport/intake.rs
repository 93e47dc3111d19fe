//! Keeps many HTTP connections from holding large messages all at once. They wait their turn; nothing is dropped.

use reqwest::{Response, Version};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::yield_now;

/// What a connection may hold without asking.
const OWN_BYTES: usize = 64 << 10;
/// Text this long can take megabytes once parsed.
const LONG_TEXT: usize = 16 << 10;

/// Bytes of unfinished messages, for the whole process.
static POOL: Semaphore = Semaphore::const_new(32 << 20);
/// One connection may go on when the pool is empty, or they could all wait for each other.
static OVERDRAFT: Semaphore = Semaphore::const_new(1);
static PARSING: Semaphore = Semaphore::const_new(1);

/// One response's share of the pool.
#[derive(Default)]
pub struct Intake {
    pooled: Option<SemaphorePermit<'static>>,
    overdraft: Option<SemaphorePermit<'static>>,
}

impl Intake {
    /// Waits until `bytes` in all may be held.
    pub async fn hold(&mut self, bytes: usize, response: &Response) {
        // Streams of HTTP/2 share a window, so those that waited would stall the one that may go on.
        if bytes <= OWN_BYTES || response.version() == Version::HTTP_2 {
            *self = Self::default();
            return;
        }
        let more = bytes.saturating_sub(self.pooled.as_ref().map_or(0, SemaphorePermit::num_permits));
        if more == 0 || self.overdraft.is_some() {
            return;
        }
        tokio::select! {
            biased;
            Ok(permit) = POOL.acquire_many(u32::try_from(more).unwrap_or(u32::MAX)) => match &mut self.pooled {
                Some(pooled) => pooled.merge(permit),
                None => self.pooled = Some(permit),
            },
            permit = OVERDRAFT.acquire() => self.overdraft = permit.ok(),
        }
    }
}

/// Parses and delivers a text of this length, and lets a long one be judged and dropped before the next is parsed.
pub async fn in_turn(length: usize, deliver: impl FnOnce()) {
    if length <= LONG_TEXT {
        return deliver();
    }
    let _turn = PARSING.acquire().await;
    deliver();
    yield_now().await;
}
