//! Counts calls, and holds them to the run's cap and each tool's allowance.

use std::collections::BTreeMap;
use std::time::Duration;

use super::observer::{Observed, Verdict};
use super::pace::Pace;
use crate::catalog::Tool;
use crate::protocol::client::ConnectError;

/// Why no more calls can be made.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("--max-calls was reached")]
    OutOfCalls,
    #[error("the server did not come back: {0}")]
    ServerGone(ConnectError),
    #[error("a parallel instance met a fault, which only the first one confirms")]
    NotAlone,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub max_calls: Option<usize>,
}

impl Limits {
    pub const TIMEOUT: Duration = Duration::from_secs(10);
}

/// How much testing each tool gets. It is worked out once, from the flags.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// Calls per tool; `None` leaves that to the fuzzer.
    pub cases: Option<usize>,
    pub experiments: bool,
    pub leak_checks: bool,
    pub wire_probes: bool,
    /// Whether a parallel instance may take half of the tools.
    pub worker: bool,
    /// How long to wait after the last call for a delayed crash or delayed output.
    pub linger: Duration,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    pub calls: usize,
    pub successes: usize,
    pub slowest_success: Duration,
    /// How long the last two successes took.
    latest_successes: [Option<Duration>; 2],
    /// In bytes of memory.
    pub largest_success: usize,
    is_rate_limited: bool,
    /// The number of calls after which the tool is not called again.
    allowance: Option<usize>,
}

impl Tally {
    /// The recent duration of a successful call. One slow outlier is ignored.
    pub fn usual_success(&self) -> Duration {
        self.latest_successes.into_iter().flatten().min().unwrap_or_default()
    }
}

pub struct Budget {
    left: Option<usize>,
    tallies: BTreeMap<String, Tally>,
    pace: Pace,
}

impl Budget {
    pub fn new(max_calls: Option<usize>) -> Self {
        Self { left: max_calls, tallies: BTreeMap::new(), pace: Pace::new() }
    }

    /// A copy for a parallel instance, with the same knowledge of the tools and its counts at zero.
    pub fn fork(&self) -> Self {
        let blank = |(name, tally): (&String, &Tally)| (name.clone(), Tally { calls: 0, successes: 0, ..*tally });
        Self { tallies: self.tallies.iter().map(blank).collect(), ..Self::new(None) }
    }

    pub fn absorb(&mut self, fork: &Self) {
        for (name, other) in &fork.tallies {
            let own = self.tallies.entry(name.clone()).or_default();
            (own.calls, own.successes) = (own.calls + other.calls, own.successes + other.successes);
            own.slowest_success = own.slowest_success.max(other.slowest_success);
            own.largest_success = own.largest_success.max(other.largest_success);
        }
    }

    /// Rate-limits the tool from now on, and caps its calls if an allowance is given.
    pub fn rate_limit(&mut self, tool: &Tool, allowance: Option<usize>) {
        let tally = self.tallies.entry(tool.name.clone()).or_default();
        (tally.is_rate_limited, tally.allowance) = (true, allowance.map(|allowance| tally.calls + allowance));
    }

    pub fn tally(&self, tool: &Tool) -> Tally {
        self.tallies.get(&tool.name).copied().unwrap_or_default()
    }

    pub fn calls_left(&self) -> Option<usize> {
        self.left
    }

    /// Whether a new case can be tried with a call still left to repeat it.
    pub fn can_spare(&self, tool: &Tool) -> bool {
        let tally = self.tally(tool);
        tally.allowance.is_none_or(|allowance| tally.calls + 2 <= allowance)
    }

    /// Counts a call and waits for its turn. False when the tool's allowance is spent.
    pub async fn spend(&mut self, tool: &Tool) -> Result<bool, Halt> {
        let tally = match self.tallies.get_mut(&tool.name) {
            Some(tally) => tally,
            None => self.tallies.entry(tool.name.clone()).or_default(),
        };
        if tally.allowance.is_some_and(|allowance| tally.calls >= allowance) {
            return Ok(false);
        }
        self.left = self.left.map(|left| left.checked_sub(1).ok_or(Halt::OutOfCalls)).transpose()?;
        self.pace.wait(tally.is_rate_limited).await;
        tally.calls += 1;
        Ok(true)
    }

    /// Counts calls that another driver made. `name` may be no tool's.
    pub fn add(&mut self, name: &str, calls: usize) {
        self.tallies.entry(name.to_owned()).or_default().calls += calls;
        self.left = self.left.map(|left| left.saturating_sub(calls));
    }

    pub fn forget_successes(&mut self, tool: &Tool) {
        if let Some(tally) = self.tallies.get_mut(&tool.name) {
            tally.successes = 0;
        }
    }

    pub fn record(&mut self, tool: &Tool, observed: &Observed) {
        self.pace.heed(observed);
        if let Some(tally) = self.tallies.get_mut(&tool.name)
            && observed.verdict == Verdict::Success
        {
            tally.successes += 1;
            tally.slowest_success = tally.slowest_success.max(observed.exchange.elapsed);
            tally.latest_successes = [Some(observed.exchange.elapsed), tally.latest_successes[0]];
            tally.largest_success = tally.largest_success.max(observed.exchange.footprint);
        }
    }
}
