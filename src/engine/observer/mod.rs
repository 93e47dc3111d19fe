//! Judges each reply, runs the rules over every event, and keeps the candidates that they raise.

mod failure_text;
mod quote;
mod stderr;
mod verdict;

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

pub use failure_text::{Certainty, bare_words, message_in};
pub use quote::{kind_of, quote, quote_json, quote_message, quote_output, wrapping};
pub use stderr::{Stderr, Thrown};
pub use verdict::{Call, Verdict, gist, text_of};

use self::failure_text::Memory;
use super::candidate::{Candidate, Occasion};
use super::rule::{Circumstances, Observation, Rule};
use crate::catalog::Tool;
use crate::protocol::client::{Event, Exchange};
use crate::sandbox::Change;
use crate::sandbox::Interference;
use crate::util::json;

const REMEMBERED_CAUSES: usize = 200;

#[derive(Clone, Default)]
pub struct Observer {
    rules: Vec<&'static Rule>,
    memory: Memory,
    written: usize,
    causes: Vec<String>,
    has_regrouped: bool,
    /// Raised, and not yet confirmed.
    pub pending: Vec<Candidate>,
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
    pub effects: Effects,
}

/// What a call did besides answering.
#[derive(Default)]
pub struct Effects {
    pub sandbox: Interference,
    /// Filled in only by `Engine::call_watching_files`.
    pub files: Vec<Change>,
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
    pub fn new(rules: Vec<&'static Rule>) -> Self {
        Self { rules, ..Self::default() }
    }

    /// For a parallel instance: what has been learnt of the tools, with nothing pending.
    pub fn fork(&self) -> Self {
        Self { pending: Vec::new(), ..self.clone() }
    }

    /// Records the tool's reply to invented input, so that the same phrase no longer counts as a success.
    pub fn learn_miss(&mut self, tool: &Tool, words: String) {
        self.memory.learn_miss(tool, words);
    }

    pub fn is_miss(&self, tool: &Tool, words: &str) -> bool {
        self.memory.is_miss(tool, words)
    }

    pub fn judge<'a>(&'a self, observation: &'a Observation) -> impl Iterator<Item = Candidate> + 'a {
        self.rules.iter().filter_map(|rule| (rule.observe)(observation))
    }

    /// Lets each candidate's rule refine it, then queues it unless its cause is already queued.
    pub fn raise(
        &mut self,
        mut raised: Vec<Candidate>,
        circumstances: &Circumstances,
        occasion: impl Fn() -> Occasion,
    ) {
        for rule in &self.rules {
            self.has_regrouped |= (rule.regroup)(&mut raised, self.has_regrouped);
        }
        for mut candidate in raised {
            (candidate.rule.refine)(&mut candidate, circumstances);
            if !self.pending.iter().any(|known| known.rule == candidate.rule && known.cause == candidate.cause) {
                self.pending.push(Candidate { occasion: occasion(), ..candidate });
            }
        }
    }

    /// Refines the latest candidate for a missing reply, using what the server did afterwards.
    pub fn explain_silence(&mut self, stderr: String, circumstances: &Circumstances) {
        let Some(at) = self.pending.iter().rposition(|candidate| candidate.rule.proof.is_silence()) else { return };
        let exit = self.pending.pop_if(|last| last.rule.proof.is_exit() && last.occasion.step.is_none());
        let silence = &mut self.pending[at];
        match exit {
            // The server was already dying when the call went unanswered.
            Some(exit) => *silence = Candidate { occasion: std::mem::take(&mut silence.occasion), ..exit },
            None => {
                silence.evidence.stderr = Some(stderr).filter(|stderr| !stderr.is_empty());
                (silence.rule.refine)(silence, circumstances);
            }
        }
    }

    pub fn take(&mut self) -> Vec<Candidate> {
        std::mem::take(&mut self.pending)
    }

    /// Adds what the rules raise to `raised`.
    /// `subject` says what an exchange called, if it is a call; a call gets a verdict.
    pub fn observe(
        &mut self,
        event: &Event,
        subject: Option<Subject>,
        raised: &mut Vec<Candidate>,
    ) -> Option<Observed> {
        self.observe_with(event, subject, Stderr::default(), raised)
    }

    /// Like `observe`, with what the server wrote to stderr meanwhile.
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
            (Event::NonProtocolOutput(output), _) => Observation::NonProtocolOutput(output),
            (Event::Closed(exit), _) => Observation::Closed(exit),
            (Event::Message { .. } | Event::Unmatched { .. } | Event::StreamId(_), _) => return None,
        };
        raised.extend(self.judge(&observation));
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
        raised.extend(self.judge(&Observation::Call(&call)));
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
        Observed { exchange: exchange.clone(), verdict, text, signature, was_valid, effects: Effects::default() }
    }
}
