//! The memory of messages that wait to be judged.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;

use crate::util::json::footprint;

const PER_CONNECTION: usize = 8 << 20;
/// A load run has a connection for each session.
const IN_ALL: usize = 32 << 20;

static HELD: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub struct Backlog(usize);

impl Backlog {
    /// Whether there was any room left.
    pub fn admits(&mut self, message: &Value) -> bool {
        let had_room = self.0 < PER_CONNECTION && HELD.load(Relaxed) < IN_ALL;
        if had_room {
            let bytes = footprint(message);
            self.0 += bytes;
            HELD.fetch_add(bytes, Relaxed);
        }
        had_room
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0, Relaxed);
    }
}
