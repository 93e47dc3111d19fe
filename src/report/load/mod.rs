//! The load section. It keeps counts and histograms; all else is worked out from those, so reports merge exactly.

mod capacity;
mod growth;
mod histogram;
mod limits;
mod summary;
mod tally;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use limits::LoadLimits;
pub use summary::OutOfStep;
pub use tally::{ErrorCategory, Tally};

use super::Grade;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Load {
    /// The share of requests and session starts that succeeded; null if there were none.
    pub score: Option<u8>,
    #[serde(flatten)]
    pub total: Tally,
    /// The worst of the grades for latency, errors and the sessions at the breaking point.
    pub grade: Option<Grade>,
    /// Such as "ramp from 1 to 50 sessions".
    pub profile: String,
    /// The requests a second that `--rate` asked for.
    pub rate: Option<f64>,
    pub duration_ms: u64,
    /// Successes a second.
    pub throughput: f64,
    pub peak_sessions: u64,
    /// Connections or processes that would not open.
    pub failed_sessions: u64,
    /// Each tool, and each other method.
    pub operations: Vec<Operation>,
    pub patterns: Vec<PatternShare>,
    /// The length of one entry of the timeline.
    pub tick_ms: u64,
    pub timeline: Vec<Tick>,
    pub thresholds: Thresholds,
    pub breaking_point: Option<BreakingPoint>,
    /// Where more sessions stopped giving more throughput.
    pub saturation: Option<Saturation>,
    /// Of a server on this machine, on Linux.
    pub memory: Option<Memory>,
    /// Why mcp-audit, and not the server, set the pace.
    pub generator_limit: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    pub method: String,
    pub tool: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PatternShare {
    pub name: String,
    pub weight: f64,
    /// How often a session began it.
    pub runs: u64,
}

/// The requests that were due in one stretch of the run.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tick {
    pub at_ms: u64,
    pub sessions: u64,
    #[serde(flatten)]
    pub tally: Tally,
    /// The successes that arrived in this stretch, whenever they were due.
    pub answered: u64,
    pub failed_sessions: u64,
    pub memory_bytes: Option<u64>,
    /// No breaking point is looked for here.
    pub warm_up: bool,
}

/// A stretch of the run that passes one of these is broken.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Thresholds {
    pub error_rate: f64,
    pub p99_ms: f64,
    pub timeout_rate: f64,
    pub connection_failures: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BreakingPoint {
    pub at_ms: u64,
    pub sessions: u64,
    /// The most sessions that were served before it.
    pub served_sessions: u64,
    pub reason: String,
    pub first_error: Option<String>,
    /// Null if it stayed broken to the end.
    pub recovered_at_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Saturation {
    pub sessions: u64,
    pub throughput: f64,
}

/// Resident memory of the server and its children.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Memory {
    pub start_bytes: u64,
    pub peak_bytes: u64,
    pub end_bytes: u64,
    /// Set if it kept growing while the load stayed the same, as with a leak.
    pub steady_growth_bytes_per_second: Option<u64>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { error_rate: 0.05, p99_ms: 10_000.0, timeout_rate: 0.1, connection_failures: 10 }
    }
}

impl Operation {
    pub fn name(&self) -> &str {
        self.tool.as_deref().unwrap_or(&self.method)
    }
}

impl Load {
    /// A tick's successes, as a rate.
    pub fn per_second(&self, tick: &Tick) -> f64 {
        tick.answered as f64 * 1000.0 / self.tick_ms.max(1) as f64
    }
}
