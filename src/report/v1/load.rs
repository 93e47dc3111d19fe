//! The load section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Grade, Histogram};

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCategory {
    Timeout,
    Connection,
    /// HTTP 429 or 503, or a reply that says the server is busy.
    Backpressure,
    /// Another HTTP 5xx, or a JSON-RPC error that stands for an exception.
    Server,
    /// A malformed reply, or another request's.
    Protocol,
    /// The request was refused as wrong.
    Client,
    /// `isError`, or a failure without it.
    ToolError,
}

/// Latency counts successes and timeouts: a refusal is quick, and would flatter it. It is null with neither.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub requests: u64,
    pub errors: u64,
    pub p50_ms: Option<f64>,
    pub p90_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub max_ms: Option<f64>,
    pub errors_by_category: BTreeMap<ErrorCategory, u64>,
    pub first_error: Option<String>,
    /// `MICROSECONDS:COUNT` for each HDR bucket in use, by its upper end.
    #[schemars(with = "String")]
    pub(in crate::report) histogram: Histogram,
}
