//! The one agent loop.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::model::{Message, ProviderError, ToolCall};
use super::providers::ModelSpec;
use super::{Context, Server};
use crate::catalog::Tool;
use crate::scorecard::EvalTest;

/// A tool that an agent has. Of two with one name, the first counts.
#[derive(Clone)]
pub struct Equipped<'a> {
    pub tool: Arc<Tool>,
    pub handler: Handler<'a>,
    /// Not shown to the model, but still run if it is called.
    pub is_hidden: bool,
}

#[derive(Clone)]
pub enum Handler<'a> {
    Server(&'a Server),
    /// From arguments to an MCP tool result.
    Local(Rc<dyn Fn(Value) -> LocalBoxFuture<'a, Value> + 'a>),
}

pub struct Assignment<'a> {
    /// Names this conversation in a recording, alike in every run, from any directory: no paths but a file's name.
    pub key: String,
    pub model: &'a ModelSpec,
    pub system: Option<&'a str>,
    pub prompt: &'a str,
    pub tools: &'a [Equipped<'a>],
    /// `--max-turns` beats it.
    pub max_turns: u32,
    pub tool_timeout: Duration,
    /// For the whole conversation.
    pub time_limit: Option<Duration>,
    /// Names and values of what differs from run to run, such as a scratch path. A recording stores the names.
    pub varying: Vec<(String, String)>,
}

pub struct Conversation {
    pub prompt: String,
    /// The turns that called tools.
    pub rounds: Vec<Round>,
    /// The text of the last turn, if that called no tool.
    pub answer: String,
    pub ending: Ending,
    pub turns: usize,
    /// The last turn that was allowed has been used, if only to answer.
    pub used_last_turn: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub rate_limited: u32,
    pub elapsed: Duration,
    pub drift: Vec<String>,
}

pub struct Round {
    pub text: String,
    pub calls: Vec<MadeCall>,
}

pub struct MadeCall {
    pub call: ToolCall,
    /// The MCP result, which may have `isError`; or why there is none: an unknown tool, arguments that are not JSON,
    /// a protocol error, a timeout.
    pub result: Result<Value, String>,
    pub violation: Option<String>,
    pub elapsed: Duration,
}

pub enum Ending {
    Answered,
    /// The answer ran into the limit on output tokens.
    CutOff,
    OutOfTurns,
    OutOfTokens,
    OutOfTime,
    Provider(ProviderError),
}

impl Context {
    /// Adds the prompt and all that follows to `history`, which a later conversation may go on from.
    pub async fn converse(&self, assignment: Assignment<'_>, history: &mut Vec<Message>) -> Conversation {
        todo!()
    }
}

impl Conversation {
    pub fn calls(&self) -> impl Iterator<Item = &MadeCall> {
        self.rounds.iter().flat_map(|round| &round.calls)
    }

    /// The test with its transcript, answer, counts, time and drift filled in. Its status is left alone.
    pub fn describe(&self, test: EvalTest) -> EvalTest {
        todo!()
    }
}

impl Ending {
    /// Why it stopped short of an answer.
    pub fn shortfall(&self) -> Option<String> {
        todo!()
    }
}
