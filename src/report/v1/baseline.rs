//! The comparison with an earlier report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;

/// The comparison with `--baseline`. Each of the report's own findings has a `baseline_state` besides.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// As it was named to us.
    pub file: String,
    /// The baseline's own score.
    pub score: Option<u8>,
    /// Its errors and warnings that were tried again and did not show.
    pub fixed: Vec<Finding>,
    /// Those that this run did not meet and could not try. They stay known if this report becomes the baseline.
    /// An example that could not be tried is here as a note of `broken-tool`.
    pub unchecked: Vec<Unchecked>,
    /// The evals that fail in either run.
    pub evals: Vec<ComparedEval>,
    pub breaking_changes: Vec<BreakingChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Unchecked {
    pub finding: Finding,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ComparedEval {
    pub name: String,
    pub file: String,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub state: EvalState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EvalState {
    /// It fails, and did not in the baseline.
    New,
    Known,
    Fixed,
    /// It failed in the baseline, and did not run to a verdict now.
    Unchecked,
}

/// A change to a tool that breaks callers.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BreakingChange {
    pub tool: String,
    pub message: String,
}
