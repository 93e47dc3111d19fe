//! What a rule is, and those of robustness. A rule looks at what happened and raises suspicions; it does no I/O.

mod accepts_invalid;
mod banner;
pub mod broken_tool;
pub mod concurrency;
mod crash;
mod definitions;
mod denial;
mod failure_text;
mod hang;
mod input;
mod internal_error;
mod last_words;
mod malformed_response;
mod missing_is_error;
mod output_schema;
mod oversized_response;
mod quote;
pub mod read_only_mutates;
mod sharing;
mod stack_trace;
mod stdout_corruption;
mod unhandled_exception;
mod verdict;
mod watch;

pub use banner::Banner;
pub use failure_text::bare_words;
pub use hang::{RULE as HANG, SLOW};
pub use input::{is_extreme, made_ordinary};
pub use last_words::last_words;
pub use quote::{quote, quote_json, quote_message, quote_non_protocol};
pub use sharing::Circumstances;
pub use unhandled_exception::Stderr;
pub use verdict::{Call, Verdict, gist, text_of};
pub use watch::{Observed, Observer};
pub use {
    crash::RULE as CRASH, internal_error::RULE as INTERNAL_ERROR, stack_trace::RULE as STACK_TRACE,
    stdout_corruption::RULE as STDOUT_CORRUPTION,
};

use crate::catalog::Tool;
use crate::protocol::client::Exchange;
use crate::protocol::transport::{NonProtocolOutput, ServerExit};
use crate::report::{Area, Evidence, Finding, Severity, finding_id};
use crate::util::text::clip;

pub static ROBUSTNESS: &[&Rule] = &[
    &internal_error::RULE,
    &unhandled_exception::RULE,
    &missing_is_error::RULE,
    &stdout_corruption::RULE,
    &crash::RULE,
    &hang::RULE,
    &hang::SLOW,
    &malformed_response::RULE,
    &output_schema::RULE,
    &accepts_invalid::RULE,
    &stack_trace::RULE,
    &read_only_mutates::RULE,
    &concurrency::RULE,
    &oversized_response::RULE,
    &definitions::UNSATISFIABLE,
    &broken_tool::RULE,
];

const EVIDENCE_LENGTH: usize = 1000;

pub struct Rule {
    pub id: &'static str,
    pub section: Area,
    /// The highest severity that it reports.
    pub severity: Severity,
    /// When it fires.
    pub summary: &'static str,
    /// Why that hurts an agent.
    pub harm: &'static str,
    pub fix: &'static str,
    /// Where the requirement or the report of harm is published.
    pub sources: &'static [&'static str],
    pub causes: Causes,
    pub proof: Proof,
    pub watch: fn(&Observation) -> Option<Candidate>,
}

/// Whether a tool can break a rule in ways that need separate fixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Causes {
    One,
    Several,
}

/// What it takes to show a rule's fault, and so how a stored finding is tried again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// A tool's definition.
    Definition,
    Call,
    /// A call, or for a finding that has none, a launch and a list of the tools.
    CallOrLaunch,
    /// Calls that overlap.
    Overlap,
    /// A call, with a look at the state before and after.
    Effect,
    /// A call that must succeed.
    Example,
    /// The probes of conformance, or the review of all definitions together.
    Review,
}

/// One thing for the rules to look at.
pub enum Observation<'a> {
    Listed(&'a Tool),
    Call(&'a Call<'a>),
    /// Any other exchange.
    Exchange(&'a Exchange),
    NonProtocolOutput(&'a NonProtocolOutput),
    Closed(&'a ServerExit),
}

/// A rule's claim, before it has been repeated.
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
}

impl Rule {
    /// The first sentence of its summary.
    pub fn headline(&self) -> &'static str {
        self.summary.split_inclusive(". ").next().unwrap_or_default().trim()
    }

    /// Whether its fault costs the instance that showed it.
    pub fn is_fatal(&self) -> bool {
        [&CRASH, &HANG].contains(&self)
    }

    pub fn suspect(&'static self, cause: impl Into<String>, message: impl Into<String>) -> Candidate {
        Candidate {
            rule: self,
            severity: self.severity,
            cause: cause.into(),
            origin: None,
            message: message.into(),
            evidence: Evidence::default(),
            was_asked_for: false,
        }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Candidate {
    /// The finding for something that no tool call shows, and that needs no repeating.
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
            under_load: false,
            extreme: false,
            sdk: None,
            baseline_state: None,
            ignored_because: None,
        }
    }

    pub fn is_fatal(&self) -> bool {
        self.rule.is_fatal()
    }

    pub fn note_if(mut self, is_note: bool) -> Self {
        if is_note {
            self.severity = Severity::Note;
        }
        self
    }

    /// Shows a failure in its own words, and of a success only the outline.
    pub fn with_reply(self, exchange: &Exchange) -> Self {
        let is_about_shape = self.rule == &malformed_response::RULE;
        self.quoting(exchange, &if is_about_shape { quote_json(exchange) } else { quote(exchange) })
    }

    /// For a reply that is a failure, though it passes for a success.
    fn with_failure(self, exchange: &Exchange) -> Self {
        self.quoting(exchange, &gist(exchange).unwrap_or_else(|| exchange.describe()))
    }

    fn quoting(mut self, exchange: &Exchange, reply: &str) -> Self {
        self.origin = sharing::wrapping(exchange);
        self.evidence.reply = Some(clip(reply, EVIDENCE_LENGTH));
        self
    }
}

impl Observation<'_> {
    fn call(&self) -> Option<&Call<'_>> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    fn exchange(&self) -> Option<&Exchange> {
        match self {
            Self::Call(call) => Some(call.exchange),
            Self::Exchange(exchange) => Some(exchange),
            _ => None,
        }
    }
}
