//! What a rule is. It looks at what happened and raises candidates; it does no I/O.

use std::time::Duration;

use serde_json::Value;

use super::candidate::Candidate;
use super::experiment::Experiment;
use super::observer::Call;
use super::tools::ToolState;
use crate::catalog::Tool;
use crate::protocol::client::Exchange;
use crate::protocol::transport::{NonProtocolOutput, ServerExit};
use crate::report::{Area, Severity};
use crate::sandbox::Interference;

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
    /// How many notes with different causes one tool may get.
    pub notes_per_tool: usize,
    pub proof: Proof,
    pub observe: fn(&Observation) -> Option<Candidate>,
    /// Rewrites candidates that were raised together, for example to merge a banner's lines. The flag is what it
    /// returned last time: whether it has met its pattern in this run.
    pub regroup: fn(&mut Vec<Candidate>, bool) -> bool,
    /// Adjusts a candidate to its circumstances, such as what the sandbox refused.
    pub refine: fn(&mut Candidate, &Circumstances),
    /// Adjusts a candidate once all of its tool's calls have been made.
    pub conclude: fn(&mut Candidate, &ToolState),
    /// What the fault has in common with the same fault in another tool; `None` if it is the tool's own.
    pub shared_cause: fn(&Candidate, Blamed) -> Option<String>,
}

/// Whether a tool can break a rule in ways that need separate fixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Causes {
    One,
    Several,
}

/// The kind of evidence that a rule's fault needs, which decides how it is confirmed, shrunk and replayed.
#[derive(Clone, Copy)]
pub enum Proof {
    /// A tool's definition.
    Definition,
    /// The reply to a call, which is repeated on the same instance.
    Call,
    /// Output that may follow any call, or the launch.
    Output,
    /// The end of the process, during a call or after it.
    Exit,
    /// No reply, even on a fresh process with twice the timeout. If a reply does come then, the rule `late` is reported
    /// instead.
    Silence {
        late: &'static Rule,
    },
    /// How long a reply takes.
    Delay,
    Experiment(&'static dyn Experiment),
    /// A call that must succeed.
    Example,
    /// The probes of conformance, or the review of all definitions together.
    Review,
}

impl Proof {
    pub fn is_exit(self) -> bool {
        matches!(self, Self::Exit)
    }

    pub fn is_silence(self) -> bool {
        matches!(self, Self::Silence { .. })
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Output)
    }

    /// Whether the instance is unusable after the fault.
    pub fn is_fatal(self) -> bool {
        self.is_exit() || self.is_silence()
    }

    /// Whether the fault may show after the reply.
    pub fn may_come_late(self) -> bool {
        self.is_exit() || self.is_output()
    }
}

/// One thing for the rules to look at.
pub enum Observation<'a> {
    Listed(&'a Tool),
    Call(&'a Call<'a>),
    /// Any other exchange.
    Exchange(&'a Exchange),
    NonProtocolOutput(&'a NonProtocolOutput),
    Closed(&'a ServerExit),
    /// The server answers nothing any more, and this is the end of its stderr.
    Stuck(&'a str),
}

/// What is known of the moment at which a candidate arose.
#[derive(Default)]
pub struct Circumstances<'a> {
    /// The latest call.
    pub call: Option<(&'a Tool, &'a Value)>,
    /// Whether that call's tool has ever succeeded.
    pub has_succeeded: bool,
    /// How long the call was waited for.
    pub limit: Option<Duration>,
    /// What the sandbox did since that call; `None` outside it.
    pub sandbox: Option<Interference>,
    /// For a call that got no reply, what was learnt afterwards.
    pub control: Option<Control>,
}

#[derive(Clone, Copy)]
pub struct Control {
    /// A control request got no reply either.
    pub is_stuck: bool,
    /// The call was still reporting progress.
    pub was_at_work: bool,
}

/// What is known of the calls that show a fault.
#[derive(Clone, Copy, Default)]
pub struct Blamed<'a> {
    pub tool: &'a str,
    /// Whether the blamed call fits the schema.
    pub is_valid: bool,
    /// The read-only call whose reply reveals the fault.
    pub witness: Option<&'a str>,
}

impl Rule {
    /// The first sentence of its summary.
    pub fn headline(&self) -> &'static str {
        self.summary.split_inclusive(". ").next().unwrap_or_default().trim()
    }

    pub fn candidate(&'static self, cause: impl Into<String>, message: impl Into<String>) -> Candidate {
        Candidate::new(self, cause.into(), message.into())
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Observation<'_> {
    pub fn call(&self) -> Option<&Call<'_>> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn exchange(&self) -> Option<&Exchange> {
        match self {
            Self::Call(call) => Some(call.exchange),
            Self::Exchange(exchange) => Some(exchange),
            _ => None,
        }
    }
}
