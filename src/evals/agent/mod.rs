//! The one agent loop.

mod calls;
mod results;
mod turns;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

pub use self::calls::{outcome, text_result};
pub use self::turns::Models;
use super::Server;
use super::model::{Part, ProviderError, ToolCall};
use super::providers::ModelSpec;
use crate::catalog::Tool;
use crate::report::{EvalTest, Utterance};
use crate::util::json;
use crate::util::secrets::Secrets;
use crate::util::text::clip;

/// Characters of one text in a transcript.
const SHOWN: usize = 4_000;

/// A tool that an agent has. Of two with one name, the first counts.
#[derive(Clone)]
pub struct Equipped<'a> {
    pub tool: Arc<Tool>,
    handler: Handler<'a>,
    /// Not shown to the model, but still run if it is called.
    pub is_hidden: bool,
}

#[derive(Clone)]
enum Handler<'a> {
    Server(&'a Server),
    /// From arguments to an MCP tool result.
    Local(Rc<dyn Fn(Value) -> LocalBoxFuture<'a, Value> + 'a>),
}

pub struct Assignment<'a, 't> {
    /// Names this conversation in a recording, alike in every run, from any directory: no paths but a file's name.
    pub key: String,
    pub model: &'a ModelSpec,
    pub system: Option<&'a str>,
    pub prompt: &'a str,
    pub tools: &'a [Equipped<'t>],
    /// `--max-turns` beats it.
    pub max_turns: u32,
    pub tool_timeout: Duration,
    /// For the whole conversation.
    pub time_limit: Option<Duration>,
    /// Names and values of what differs from run to run, such as a scratch path. A recording stores the names.
    pub varying: Vec<(String, String)>,
}

#[derive(Default)]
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
    /// The texts above are whole, for assertions; these are masked when they are described.
    pub secrets: Secrets,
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

#[derive(Default)]
pub enum Ending {
    #[default]
    Answered,
    /// The answer ran into the limit on output tokens.
    CutOff,
    OutOfTurns,
    OutOfTokens,
    OutOfTime,
    Provider(ProviderError),
}

impl<'a> Equipped<'a> {
    /// All of the server's tools.
    pub fn served_by(server: &'a Server) -> impl Iterator<Item = Self> {
        server.tools.iter().map(|tool| Self { tool: tool.clone(), handler: Handler::Server(server), is_hidden: false })
    }

    /// A tool that we answer ourselves.
    pub fn local<F: Future<Output = Value> + 'a>(tool: Arc<Tool>, run: impl Fn(Value) -> F + 'a) -> Self {
        Self { tool, handler: Handler::Local(Rc::new(move |arguments| Box::pin(run(arguments)))), is_hidden: false }
    }
}

impl<'a> Assignment<'a, '_> {
    /// One turn, with no tools.
    pub fn question(key: String, model: &'a ModelSpec, system: &'a str, prompt: &'a str) -> Self {
        Self {
            key,
            model,
            system: Some(system),
            prompt,
            tools: &[],
            max_turns: 1,
            tool_timeout: Duration::ZERO,
            time_limit: None,
            varying: Vec::new(),
        }
    }
}

impl Conversation {
    pub fn calls(&self) -> impl Iterator<Item = &MadeCall> {
        self.rounds.iter().flat_map(|round| &round.calls)
    }

    /// The test with its transcript, answer, counts, time and drift filled in. Its status is left alone.
    pub fn describe(&self, test: EvalTest) -> EvalTest {
        let said = |text: &str| (!text.trim().is_empty()).then(|| self.shown(text));
        let mut transcript = vec![Utterance::Prompt { text: self.shown(&self.prompt) }];
        for round in &self.rounds {
            transcript.extend(said(&round.text).map(|text| Utterance::Model { text }));
            transcript.extend(round.calls.iter().map(|made| self.utterance(made)));
        }
        transcript.extend(said(&self.answer).map(|text| Utterance::Model { text }));
        EvalTest {
            duration_ms: self.elapsed.as_millis() as u64,
            turns: self.turns,
            tool_calls: self.calls().count(),
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            answer: said(&self.answer),
            drift: self.drift.clone(),
            transcript,
            ..test
        }
    }

    /// A text of this conversation, fit for a report.
    pub fn shown(&self, text: &str) -> String {
        clip(&self.secrets.redact(text), SHOWN)
    }

    fn utterance(&self, made: &MadeCall) -> Utterance {
        let told = results::for_model(made, &self.secrets);
        let parts = told.parts.into_iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Image { media_type, .. } => format!("[an image, {media_type}]"),
        });
        Utterance::Call {
            tool: self.shown(&made.call.name),
            arguments: json::map_text(&made.call.arguments, &|text| self.shown(text)),
            reply: clip(&parts.collect::<Vec<_>>().join("\n"), SHOWN),
            is_error: told.is_error,
            violation: made.violation.as_deref().map(|violation| self.shown(violation)),
            duration_ms: made.elapsed.as_millis() as u64,
        }
    }
}

impl Ending {
    /// Why it stopped short of an answer.
    pub fn shortfall(&self) -> Option<String> {
        let reason = match self {
            Self::Answered => return None,
            Self::CutOff => "the model's answer was cut off at its limit on output tokens",
            Self::OutOfTurns => "the model used all its turns without answering (see --max-turns)",
            Self::OutOfTokens => "the model used all its tokens without answering (see --max-tokens)",
            Self::OutOfTime => "the model ran out of time without answering",
            Self::Provider(error) => return Some(error.to_string()),
        };
        Some(reason.to_owned())
    }
}
