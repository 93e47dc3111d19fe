//! The evals section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Evals {
    /// Passed over passed and failed, from 0 to 100; null if no test did either.
    pub score: Option<u8>,
    /// One entry for each test, agent and trial.
    pub tests: Vec<EvalTest>,
    /// The agents side by side. Tests that need no model are under a null agent.
    pub agents: Vec<AgentSummary>,
    /// The share of tests, from 0 to 1, that the files themselves ask to pass.
    pub success_rate: Option<f64>,
    /// How many tools the evals' servers listed.
    pub tools_listed: usize,
    /// Those that no eval called.
    pub unused_tools: Vec<String>,
    /// Tools that every model that tried them called wrongly.
    pub misused_tools: Vec<Misuse>,
    /// A model's review of the results, where a file asks for one.
    pub review: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EvalFormat {
    #[default]
    McpAssert,
    AgentBenchmark,
    QaPairs,
    Mcpmark,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Passed,
    Failed,
    /// Neither the server's doing nor the model's.
    Errored,
    #[default]
    Skipped,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct EvalTest {
    pub name: String,
    pub status: TestStatus,
    /// Why it did not pass.
    pub reason: Option<String>,
    pub format: EvalFormat,
    /// The file or task folder, as it was named to us.
    pub file: String,
    pub session: Option<String>,
    /// The agent's name, or else the model's; null for a test that needs no model.
    pub agent: Option<String>,
    pub model: Option<String>,
    /// From 1.
    pub trial: u32,
    pub checks: Vec<EvalCheck>,
    pub duration_ms: u64,
    /// Calls of the model.
    pub turns: usize,
    pub tool_calls: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub answer: Option<String>,
    /// The model's own account of what it did.
    pub summary: Option<String>,
    /// What the model thought of the tools.
    pub feedback: Option<String>,
    /// Under `--replay-model`, where the server's replies differ from the recorded ones.
    pub drift: Vec<String>,
    pub transcript: Vec<Utterance>,
}

/// One assertion or expectation.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EvalCheck {
    pub name: String,
    pub passed: bool,
    /// What was expected and what was found.
    pub detail: Option<String>,
}

/// One step of a test. Long texts are clipped.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Utterance {
    Prompt {
        text: String,
    },
    Model {
        text: String,
    },
    Call {
        tool: String,
        /// A string if the model's arguments were not JSON.
        arguments: Value,
        reply: String,
        is_error: bool,
        /// How the arguments break the tool's schema.
        violation: Option<String>,
        duration_ms: u64,
    },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AgentSummary {
    pub agent: Option<String>,
    pub passed: usize,
    pub failed: usize,
    pub errored: usize,
    pub skipped: usize,
    /// The most trials that a test had.
    pub k: u32,
    /// The mean of the trials' pass rates, from 0 to 1. These four are null if no test passed or failed.
    pub pass_at_1: Option<f64>,
    /// The population standard deviation of those rates.
    pub pass_at_1_deviation: Option<f64>,
    /// The share of tests that passed at least once.
    pub pass_at_k: Option<f64>,
    /// The share of tests that passed every time.
    pub pass_all_k: Option<f64>,
    pub duration_ms: u64,
    pub turns: usize,
    pub tool_calls: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Misuse {
    pub tool: String,
    pub models: Vec<String>,
    /// The most common way in which its arguments broke its schema.
    pub mistake: String,
}
