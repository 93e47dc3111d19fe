//! What one test's assertions can see.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::evals::agent::{Conversation, MadeCall};
use crate::evals::formats::agent_benchmark::json_path::first_text;
use crate::evals::formats::go;

const REPLY_LIMIT: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clarification {
    NotAsked,
    Asked { is_error: bool },
}

pub struct Evidence<'a> {
    pub(super) conversation: &'a Conversation,
    /// The agent's, hidden ones too.
    pub(super) tools: Vec<&'a str>,
    pub(super) clarification: Clarification,
    /// The tool rounds, then the answer.
    pub(super) output: String,
}

#[derive(Deserialize)]
pub(super) struct CliReply {
    pub exit_code: i64,
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Evidence<'a> {
    pub fn new(conversation: &'a Conversation, tools: Vec<&'a str>, clarification: Clarification) -> Self {
        let mut output = String::new();
        for (round, number) in conversation.rounds.iter().zip(1..) {
            let total = round.calls.len();
            output += &format!("\n[Iteration {number}: {total} tool(s) to execute]\n");
            for (made, number) in round.calls.iter().zip(1..) {
                let reply = made.result.as_ref().map_or_else(Clone::clone, as_go_json);
                let reply = &reply[..reply.floor_char_boundary(REPLY_LIMIT)];
                output += &format!("\n[tool_usage {number}/{total}] {}\n\n[tool_response] {reply}\n", made.call.name);
            }
        }
        output += &conversation.answer;
        Self { conversation, tools, clarification, output }
    }

    pub(super) fn calls_to(&self, tool: &str) -> impl Iterator<Item = &MadeCall> {
        self.conversation.calls().filter(move |made| made.call.name == tool)
    }

    /// The first run of the named `cli` tool, or else of any.
    pub(super) fn cli_reply(&self, tool: Option<&str>) -> Option<CliReply> {
        let named = tool.into_iter().flat_map(|tool| self.calls_to(tool));
        let any = self.conversation.calls().filter(|made| made.call.name.ends_with("_execute"));
        named.chain(any).find_map(|made| serde_json::from_str(first_text(made).ok()?).ok())
    }

    pub(super) fn first_error(&self) -> Option<String> {
        let conversation = self.conversation;
        let failure = |made: &MadeCall| made.result.as_ref().err().map(|cause| format!("{}: {cause}", made.call.name));
        let asked = self.clarification == Clarification::Asked { is_error: true };
        (conversation.calls().find_map(failure))
            .or_else(|| conversation.ending.shortfall())
            .or_else(|| conversation.used_last_turn.then(|| "the last iteration allowed was reached".to_owned()))
            .or_else(|| asked.then(|| "the model asked for clarification".to_owned()))
    }
}

/// The result as the original's client writes it, so that `"isError":false` is no match for `Error`.
fn as_go_json(result: &Value) -> String {
    let mut kept = json!({});
    for key in ["content", "structuredContent", "isError"] {
        if !matches!(result[key], Value::Null | Value::Bool(false)) {
            kept[key] = result[key].clone();
        }
    }
    go::json(&kept)
}
