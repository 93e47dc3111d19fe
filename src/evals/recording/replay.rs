//! Plays one recorded conversation, for as long as what the model would see is what it saw.

use serde_json::Value;

use super::Opening;
use super::drift::Renewals;
use super::file::{Recorded, RecordedCall, RecordedTurn, reply_text};
use super::varying::Varying;
use crate::evals::model::{ProviderError, ToolCall, ToolResult, Turn};
use crate::util::json;
use crate::util::text::excerpt;

/// How the drift that fails a test begins.
pub const CHANGED_REPLY: &str = "the server's reply has drifted";

/// What a conversation hands on to those that share its history.
#[derive(Clone, Default)]
pub struct Past {
    renewals: Renewals,
    calls: usize,
    has_stopped: bool,
}

pub struct Replayer {
    turns: std::vec::IntoIter<RecordedTurn>,
    /// The calls of the turn that was spoken last.
    awaited: Vec<RecordedCall>,
    varying: Varying,
    past: Past,
    drift: Vec<String>,
    /// Why no more turns are played. They might act on what is no longer there.
    obstacle: Option<String>,
}

impl Replayer {
    pub(super) fn new(recorded: Recorded, tools: &[Value], opening: &Opening, past: Past) -> Self {
        let mut replayer = Self {
            turns: recorded.turns.into_iter(),
            awaited: Vec::new(),
            varying: Varying::new(&opening.varying),
            obstacle: past.has_stopped.then(|| "an earlier test of this session could not be replayed".to_owned()),
            past,
            drift: Vec::new(),
        };
        let prompts = [
            ("system prompt", recorded.system.unwrap_or_default(), opening.system.as_deref().unwrap_or_default()),
            ("prompt", recorded.prompt, &opening.prompt),
        ];
        for (what, then, now) in prompts {
            if let (None, Some(difference)) = (replayer.obstacle.clone(), replayer.compare(&then, now)) {
                let drift = format!("the {what} has drifted: {difference}");
                replayer.obstacle = Some(drift.clone());
                replayer.drift.push(drift);
            }
        }
        replayer.compare_tools(tools, &opening.tools);
        replayer
    }

    pub fn speak(&mut self) -> Result<Turn, ProviderError> {
        let (Some(turn), None) = (self.turns.next(), &self.obstacle) else {
            let obstacle = self.obstacle.get_or_insert_with(|| "the recording ends before the answer".to_owned());
            return Err(ProviderError::Recording(format!("{obstacle}; make a new recording with --record")));
        };
        let calls = turn.calls.iter().map(|call| {
            self.past.calls += 1;
            let arguments = self.past.renewals.renew_arguments("", &call.arguments);
            ToolCall {
                id: format!("call_{}", self.past.calls),
                name: call.tool.clone(),
                arguments: json::map_text(&arguments, &|text| self.varying.expand(text)),
            }
        });
        let spoken = Turn {
            calls: calls.collect(),
            text: self.varying.expand(&self.past.renewals.renew(&turn.text)),
            is_cut_off: turn.is_cut_off,
            input_tokens: turn.input_tokens,
            output_tokens: turn.output_tokens,
            ..Turn::default()
        };
        self.awaited = turn.calls;
        Ok(spoken)
    }

    /// Compares the live results of the last turn's calls with the recorded ones.
    pub fn hear(&mut self, results: &[ToolResult]) {
        let flagged = |is_error: bool, reply: &str| format!("{}{reply}", if is_error { "[error] " } else { "" });
        for (call, result) in std::mem::take(&mut self.awaited).iter().zip(results) {
            let (then, now) = (flagged(call.is_error, &call.reply), flagged(result.is_error, &reply_text(result)));
            if let Some(difference) = self.compare(&then, &now) {
                let arguments = excerpt(&call.arguments.to_string(), 120);
                self.drift.push(format!("{CHANGED_REPLY} for `{}` {arguments}: {difference}", call.tool));
                self.obstacle = Some(CHANGED_REPLY.to_owned());
            }
        }
    }

    pub(super) fn finish(self) -> (Vec<String>, Past) {
        (self.drift, Past { has_stopped: self.obstacle.is_some(), ..self.past })
    }

    fn compare(&mut self, recorded: &str, live: &str) -> Option<String> {
        // The expansion is for text that only happened to hold a varying value when it was recorded.
        if recorded == live || self.varying.expand(recorded) == live {
            return None;
        }
        self.past.renewals.compare(recorded, &self.varying.contract(live))
    }

    /// Told, but no obstacle: the replies show whether the recorded calls still work.
    fn compare_tools(&mut self, recorded: &[Value], live: &[Value]) {
        for then in recorded {
            let name = json::text(&then["name"]);
            let drift = match live.iter().find(|now| now["name"] == name) {
                Some(now) => Renewals::default()
                    .compare(&then.to_string(), &self.varying.contract_value(now).to_string())
                    .map(|difference| format!("the definition of `{name}` has drifted: {difference}")),
                None => Some(format!("the tool `{name}` is no longer offered")),
            };
            self.drift.extend(drift);
        }
        let added = live.iter().filter(|now| recorded.iter().all(|then| then["name"] != now["name"]));
        self.drift.extend(added.map(|now| format!("the tool `{}` is new", json::text(&now["name"]))));
    }
}
