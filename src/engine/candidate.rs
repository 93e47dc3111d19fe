//! A rule's claim, before it has been confirmed.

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
    /// What stays the same when the same fault is met with other input.
    pub cause: String,
    /// What points to code that tools have in common: a handler's wrapping, a logger's prefix, a stack frame.
    pub origin: Option<String>,
    pub message: String,
    pub evidence: Evidence,
    /// The call asked for what happened, so it may yet prove to be no fault.
    pub was_asked_for: bool,
    pub timing: Timing,
    pub occasion: Occasion,
}

/// How the fault stands to the call in flight.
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
    /// Parallel instances may have been taking the processor.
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

    /// The finding with no call in it.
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

    /// Shows a failure in its own words, and of a success only the outline.
    pub fn with_reply(self, exchange: &Exchange) -> Self {
        self.quoting(exchange, &quote(exchange))
    }

    /// The same, for a fault in the reply's shape.
    pub fn with_shape(self, exchange: &Exchange) -> Self {
        self.quoting(exchange, &quote_json(exchange))
    }

    /// For a reply that is a failure, though it passes for a success.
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
