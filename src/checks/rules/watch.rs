//! Runs every rule over a stream of events.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::failure_text::{Memory, message_in};
use super::{Call, Candidate, Observation, ROBUSTNESS, Rule, Stderr, Verdict};
use crate::catalog::Tool;
use crate::protocol::client::{Event, Exchange};
use crate::sandbox::containment::Interference;
use crate::util::json;

const REMEMBERED_CAUSES: usize = 200;

#[derive(Clone)]
pub struct Observer {
    rules: Vec<&'static Rule>,
    memory: Memory,
    written: usize,
    causes: Vec<String>,
}

/// A tool, and the arguments that it was called with.
pub type Subject<'a> = (&'a Tool, Option<&'a Value>);

/// The judged reply to one call.
pub struct Observed {
    pub exchange: Arc<Exchange>,
    pub verdict: Verdict,
    pub text: String,
    pub signature: String,
    pub was_valid: bool,
    /// What the sandbox did meanwhile. The harness fills it in.
    pub sandbox: Interference,
}

impl Observed {
    /// The sentence that says what is wrong.
    pub fn message(&self) -> Cow<'_, str> {
        message_in(&self.text)
    }

    /// The text, or the structured content where there is no text.
    pub fn content(&self) -> Cow<'_, str> {
        match self.exchange.result().and_then(|result| result.get("structuredContent")) {
            Some(structured) if self.text.is_empty() => structured.to_string().into(),
            _ => self.text.as_str().into(),
        }
    }
}

impl Observer {
    /// By the rules of robustness, and these.
    pub fn with(others: Vec<&'static Rule>) -> Self {
        Self { rules: [ROBUSTNESS, &others].concat(), memory: Memory::default(), written: 0, causes: Vec::new() }
    }

    /// From now on these words, which the tool gave for invented input, are no success.
    pub fn learn_miss(&mut self, tool: &Tool, words: String) {
        self.memory.learn_miss(tool, words);
    }

    pub fn is_miss(&self, tool: &Tool, words: &str) -> bool {
        self.memory.is_miss(tool, words)
    }

    /// What the rules make of a definition.
    pub fn review(tool: &Tool) -> Vec<Candidate> {
        candidates(ROBUSTNESS, &Observation::Listed(tool)).collect()
    }

    /// Adds what the rules suspect to `raised`.
    /// `subject` says what an exchange called, if it is a call; a call gets a verdict.
    pub fn observe(
        &mut self,
        event: &Event,
        subject: Option<Subject>,
        raised: &mut Vec<Candidate>,
    ) -> Option<Observed> {
        self.observe_with(event, subject, Stderr::default(), raised)
    }

    /// The same, with what the server logged meanwhile.
    pub fn observe_with(
        &mut self,
        event: &Event,
        subject: Option<Subject>,
        stderr: Stderr,
        raised: &mut Vec<Candidate>,
    ) -> Option<Observed> {
        let observation = match (event, subject) {
            (Event::Exchange(exchange), Some(subject)) => {
                return Some(self.observe_call(subject, exchange, stderr, raised));
            }
            (Event::Exchange(exchange), None) => Observation::Exchange(exchange),
            (Event::NonProtocolOutput(non_protocol), _) => Observation::NonProtocolOutput(non_protocol),
            (Event::Closed(exit), _) => Observation::Closed(exit),
            (Event::Message { .. } | Event::Unmatched { .. } | Event::StreamId(_), _) => return None,
        };
        raised.extend(candidates(&self.rules, &observation));
        None
    }

    fn observe_call(
        &mut self,
        (tool, arguments): Subject,
        exchange: &Arc<Exchange>,
        stderr: Stderr,
        raised: &mut Vec<Candidate>,
    ) -> Observed {
        let call = Call::judge(tool, arguments, exchange, &self.memory, self.written, stderr);
        let (call, earlier) = (Call { known_causes: &self.causes, ..call }, raised.len());
        raised.extend(candidates(&self.rules, &Observation::Call(&call)));
        self.memory.learn(&call);
        if !tool.reads_only() {
            self.written += json::strings(call.arguments).iter().map(|text| text.len() + 32).sum::<usize>();
        }
        let (signature, was_valid) = (call.signature(), call.violation.is_none());
        let Call { verdict, text, .. } = call;
        for candidate in &raised[earlier..] {
            if self.causes.len() < REMEMBERED_CAUSES && !self.causes.contains(&candidate.cause) {
                self.causes.push(candidate.cause.clone());
            }
        }
        Observed { exchange: exchange.clone(), verdict, text, signature, was_valid, sandbox: Interference::default() }
    }
}

fn candidates<'a>(rules: &'a [&'static Rule], observation: &'a Observation) -> impl Iterator<Item = Candidate> + 'a {
    rules.iter().filter_map(|rule| (rule.watch)(observation))
}

#[cfg(test)]
mod tests;
