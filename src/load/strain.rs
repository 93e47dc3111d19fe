//! Detects when the load generator, and not the server, was the bottleneck.

use std::time::Duration;

use super::machine;
use crate::report::Load;

/// A thread that is busy for this share of a tick had no time to spare in it.
const FLAT_OUT: f64 = 0.9;

/// The ticks in which we could not have sent more.
#[derive(Default)]
pub struct Strain {
    ticks: usize,
    out_of_time: usize,
    out_of_sessions: usize,
    busy_time: Option<Duration>,
}

impl Strain {
    pub fn from_now() -> Self {
        Self { busy_time: machine::busy_time(), ..Self::default() }
    }

    pub fn end_tick(&mut self, length: Duration, is_out_of_sessions: bool) {
        let before = std::mem::replace(&mut self.busy_time, machine::busy_time());
        let busy = self.busy_time.zip(before).map_or(Duration::ZERO, |(now, before)| now.saturating_sub(before));
        self.ticks += 1;
        self.out_of_time += usize::from(busy >= length.mul_f64(FLAT_OUT));
        self.out_of_sessions += usize::from(is_out_of_sessions);
    }

    pub fn limit(&self, load: &Load) -> Option<String> {
        let is_often = |ticks: usize, share: usize| ticks > 0 && ticks >= self.ticks / share;
        let lacks_files = |error: &String| error.contains("Too many open files") && error.contains("os error");
        if load.timeline.iter().any(|tick| tick.tally.first_error.as_ref().is_some_and(lacks_files)) {
            Some(
                "mcp-audit ran out of file handles, and those errors are not the server's; raise `ulimit -n`"
                    .to_owned(),
            )
        } else if is_often(self.out_of_time, 5) {
            Some(format!(
                "mcp-audit used all of its core for {}% of the run, so the server may be faster than this shows; \
                 run several at once, and join them with `mcp-audit merge`",
                self.out_of_time * 100 / self.ticks
            ))
        } else {
            is_often(self.out_of_sessions, 2).then(|| {
                "every session was busy, so requests waited for one and that wait is in the latency; unless the \
                 server is what is slow, raise --max-concurrency"
                    .to_owned()
            })
        }
    }
}
