//! A possible fault that a rule has raised, before it has been confirmed.

use std::sync::Arc;

use super::observer::{gist, quote, quote_json, wrapping};
use super::rule::Rule;
use super::step::Step;
use crate::protocol::client::Exchange;
use crate::report::{Evidence, Finding, Severity, finding_id};
use crate::util::text::clip;

const EVIDENCE_LENGTH: usize = 1000;

#[derive(Clone)]
pub struct Candidate {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Identifies the fault: it stays the same when other input triggers the same fault.
    pub cause: String,
    /// A sign of code that tools share, such as an error handler's wrapping, a log prefix or a stack frame.
    pub origin: Option<String>,
    pub message: String,
    pub evidence: Evidence,
    /// The input requested this behaviour (a long query, say), so it may not be a fault.
    pub was_asked_for: bool,
    pub timing: Timing,
    pub occasion: Occasion,
}

/// When the fault happened, relative to the call in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    WithCall,
    /// The server was gone already, so the call before is to blame.
    BeforeCall,
    /// The server has died, but shows it only by not answering.
    AsSilence,
}

/// What had been sent when a candidate arose.
#[derive(Clone, Default)]
pub struct Occasion {
    /// The call in flight; `None` at launch and at exit.
    pub step: Option<Step>,
    pub earlier: Vec<Arc<Step>>,
    /// Parallel instances were running, and may have slowed this one down.
    pub in_parallel: bool,
    pub under_load: bool,
}

impl Candidate {
    pub(super) fn new(rule: &'static Rule, cause: String, message: String) -> Self {
        Self {
            rule,
            severity: rule.severity,
            cause,
            origin: None,
            message,
            evidence: Evidence::default(),
            was_asked_for: false,
            timing: Timing::WithCall,
            occasion: Occasion::default(),
        }
    }

    /// Converts it to a finding, without the calls that reproduce it.
    pub fn into_finding(self, tool: Option<String>) -> Finding {
        Finding {
            id: finding_id(self.rule.id, tool.as_deref(), &self.cause),
            rule: self.rule.id.to_owned(),
            section: self.rule.section,
            severity: self.severity,
            tools: tool.iter().cloned().collect(),
            tool,
            message: self.message,
            called: None,
            arguments: None,
            before: Vec::new(),
            witness: None,
            evidence: self.evidence,
            intermittent: false,
            under_load: self.occasion.under_load,
            extreme: false,
            sdk: None,
            baseline_state: None,
            ignored_because: None,
        }
    }

    pub fn note_if(mut self, is_note: bool) -> Self {
        if is_note {
            self.severity = Severity::Note;
        }
        self
    }

    /// Adds the reply as evidence: a failure's message, or only the outline of a success.
    pub fn with_reply(self, exchange: &Exchange) -> Self {
        self.quoting(exchange, &quote(exchange))
    }

    /// Adds the reply's JSON as evidence, for a fault in its shape.
    pub fn with_shape(self, exchange: &Exchange) -> Self {
        self.quoting(exchange, &quote_json(exchange))
    }

    /// Adds as evidence the message of a failure that was reported as a success.
    pub fn with_failure(self, exchange: &Exchange) -> Self {
        self.quoting(exchange, &gist(exchange).unwrap_or_else(|| exchange.describe()))
    }

    /// Without the earlier calls, which can hold megabytes.
    pub(super) fn without_history(mut self) -> Self {
        self.occasion.earlier = Vec::new();
        self
    }

    fn quoting(mut self, exchange: &Exchange, reply: &str) -> Self {
        self.origin = wrapping(exchange);
        self.evidence.reply = Some(clip(reply, EVIDENCE_LENGTH));
        self
    }
}
