//! What is known of one tool so far.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::FixedState;
use serde_json::Value;

use super::obstacle::Obstacle;
use crate::catalog::generate::Harvested;
use crate::catalog::safety::CallPolicy;
use crate::catalog::{Role, Tool};
use crate::engine::budget::Tally;
use crate::engine::observer::{Observed, Verdict};
use crate::engine::step::Step;
use crate::report::{RecordedCall, ToolReport, ToolStatus};
use crate::sandbox;
use crate::schema::{Fill, SchemaError};
use crate::util::json;

/// Restarts that one tool may cause. A hang counts as several crashes.
const STRIKES_PER_TOOL: usize = 12;
/// Restarts that one class of value in one argument may cause before it is left alone.
const STRIKES_PER_CHANGE: usize = 2;
const STRIKES_PER_HANG: usize = 3;
const REFUSALS_IN_A_ROW: usize = 5;
/// Once a tool is known to hang, later hangs are cut short.
const SHORT_PATIENCE: Duration = Duration::from_secs(1);
const CRAWL: Duration = Duration::from_secs(2);
const KEPT_INPUTS: usize = 24;
const KINDS_OF_REPLY: usize = 200;
/// Cases remembered so as not to be sent twice; the cap keeps memory flat.
const REMEMBERED_CASES: usize = 20_000;

/// An argument's pointer, and the class of value that was put there.
type Change = (String, &'static str);

#[derive(Clone)]
pub struct ToolState {
    pub tool: Arc<Tool>,
    pub policy: CallPolicy,
    /// The call that succeeded first, from which other cases are made.
    pub base: Option<Step>,
    /// The reply to `base`, if it was a short phrase that may yet turn out to mean "not found".
    pub first_words: Option<String>,
    /// The earlier calls that `base` needs, then `base`.
    pub example: Vec<RecordedCall>,
    /// Values in its example's reply that the server had stored before the audit.
    pub found: Vec<Harvested>,
    /// Repairs of rejected calls that are still to be tried.
    pub leads: Vec<Value>,
    /// The argument that must be new for a call to succeed.
    pub unique: Option<String>,
    /// Files, data or not, that a read-only tool changed while it was being reached.
    pub first_changes: Vec<sandbox::Change>,
    /// Arguments that got a kind of reply not seen before.
    pub kept: Vec<Value>,
    /// Some of the latest random arguments that succeeded. In a long run, changes to `kept` alone would repeat.
    pub lately: Vec<Value>,
    /// Calls made, not counting repeats and shrinking.
    pub cases: usize,
    pub cases_since_news: usize,
    pub time_answering: Duration,
    pub hangs: bool,
    /// Something went wrong while its calls overlapped.
    pub goes_alone: bool,
    tried: HashSet<u64, FixedState>,
    /// The kinds of reply that valid input got, in order.
    kinds: Vec<(Verdict, String)>,
    obstacle: Option<Obstacle>,
    strikes: usize,
    strikes_by_change: HashMap<Change, usize>,
    refusals: usize,
}

impl ToolState {
    pub fn new(tool: Arc<Tool>, mut policy: CallPolicy) -> Self {
        if let Some(reason) = (!matches!(policy, CallPolicy::Skipped(_))).then(|| unusable(&tool)).flatten() {
            policy = CallPolicy::Skipped(reason);
        }
        Self {
            tool,
            policy,
            base: None,
            first_words: None,
            example: Vec::new(),
            found: Vec::new(),
            leads: Vec::new(),
            unique: None,
            first_changes: Vec::new(),
            kept: Vec::new(),
            lately: Vec::new(),
            cases: 0,
            cases_since_news: 0,
            time_answering: Duration::ZERO,
            hangs: false,
            goes_alone: false,
            tried: HashSet::default(),
            kinds: Vec::new(),
            obstacle: None,
            strikes: 0,
            strikes_by_change: HashMap::new(),
            refusals: 0,
        }
    }

    pub fn is_active(&self) -> bool {
        !matches!(self.policy, CallPolicy::Skipped(_))
            && self.strikes < STRIKES_PER_TOOL
            && self.refusals < REFUSALS_IN_A_ROW
    }

    pub fn has_brought_server_down(&self) -> bool {
        self.strikes > 0
    }

    pub fn is_unlimited(&self) -> bool {
        self.policy != CallPolicy::RateLimited
    }

    pub fn working_arguments(&self) -> Option<&Value> {
        self.base.as_ref()?.arguments.as_ref()
    }

    pub fn forget_success(&mut self) {
        self.base = None;
        self.example.clear();
        self.found.clear();
        self.kinds.retain(|(verdict, _)| *verdict != Verdict::Success);
    }

    /// What failed before may work now that the server's state has grown.
    pub fn allow_retries(&mut self) {
        if self.is_unlimited() && self.strikes == 0 {
            self.tried.clear();
        }
    }

    /// Records why the call failed and the argument that the reply blames, unless an obstacle that no argument can pass
    /// is already known.
    pub fn note_obstacle(&mut self, failure: &Observed, pointer: Option<String>) {
        if self.obstacle.as_ref().is_none_or(Obstacle::may_be_passed) {
            self.obstacle = Some(Obstacle::new(failure, pointer));
        }
    }

    /// The tool's message for the recorded obstacle.
    pub fn complaint(&self) -> Option<&str> {
        self.obstacle.as_ref().map(Obstacle::said)
    }

    /// Whether better arguments could be all that it lacks.
    pub fn may_yield_to_values(&self) -> bool {
        self.obstacle.as_ref().is_none_or(Obstacle::wants_value)
    }

    /// The timeout for this step. It is short for a quick tool given a large size; confirming repeats the call with a
    /// longer one.
    pub fn patience(&self, step: &Step, timeout: Duration, slowest_success: Duration) -> Duration {
        let is_large_size =
            |(pointer, class): &Change| ["large", "huge"].contains(class) && self.tool.role(pointer) == Role::Size;
        match self.hangs {
            true => timeout.min(SHORT_PATIENCE),
            false if self.changes(step).iter().any(is_large_size) => timeout.min(CRAWL.max(slowest_success * 20)),
            false => timeout,
        }
    }

    /// Whether the case is new, and stays away from arguments that keep bringing the server down.
    pub fn admit(&mut self, step: &Step) -> bool {
        let is_struck =
            |change: &Change| self.strikes_by_change.get(change).is_some_and(|strikes| *strikes >= STRIKES_PER_CHANGE);
        if !self.strikes_by_change.is_empty() && self.changes(step).iter().any(is_struck) {
            return false;
        }
        let hash = step.arguments.as_ref().map_or(0, json::fingerprint);
        if self.tried.len() < REMEMBERED_CASES { self.tried.insert(hash) } else { !self.tried.contains(&hash) }
    }

    /// The scalars that differ from the working call.
    fn changes(&self, step: &Step) -> Vec<Change> {
        let (Some(base), Some(arguments)) = (self.working_arguments(), &step.arguments) else { return Vec::new() };
        let changed =
            json::nodes(arguments).into_iter().filter(|(pointer, value)| base.pointer(pointer) != Some(value));
        changed.filter_map(|(pointer, value)| Some((pointer, class_of(value)?))).collect()
    }

    /// Returns whether valid arguments got a kind of reply not seen before.
    pub fn record(&mut self, step: &Step, observed: &Observed) -> bool {
        self.cases += 1;
        self.cases_since_news += 1;
        let is_refusal = matches!(observed.verdict, Verdict::RateLimited | Verdict::Unavailable);
        self.refusals = if is_refusal { self.refusals + 1 } else { 0 };
        match observed.verdict {
            Verdict::Died | Verdict::TooLarge => self.strike(step, 1),
            Verdict::NoReply => self.strike(step, STRIKES_PER_HANG),
            _ => self.time_answering += observed.exchange.elapsed,
        }
        // Stop sending this class of value: it made the tool very slow, and more would only cost time.
        if observed.exchange.elapsed > CRAWL && self.time_answering < observed.exchange.elapsed * 3 {
            let numbers = self.changes(step).into_iter().filter(|(_, class)| ["large", "long"].contains(class));
            self.strikes_by_change.extend(numbers.map(|change| (change, STRIKES_PER_CHANGE)));
        }
        if !observed.was_valid {
            return false;
        }
        let Some(arguments) = &step.arguments else { return false };
        let succeeded = observed.verdict == Verdict::Success;
        if succeeded && self.base.is_none() {
            self.base = Some(step.clone());
        }
        let is_it =
            |(verdict, signature): &(Verdict, String)| *verdict == observed.verdict && *signature == observed.signature;
        let is_new = self.kinds.len() < KINDS_OF_REPLY && !self.kinds.iter().any(is_it);
        if is_new {
            self.kinds.push((observed.verdict, observed.signature.clone()));
            self.cases_since_news = 0;
            if self.kept.len() < KEPT_INPUTS && !matches!(observed.verdict, Verdict::Died | Verdict::NoReply) {
                self.kept.push(arguments.clone());
            }
            if !succeeded
                && (self.obstacle.is_none() || matches!(observed.verdict, Verdict::Malformed | Verdict::BadOutput))
            {
                self.obstacle = Some(Obstacle::new(observed, None));
            }
        }
        is_new
    }

    fn strike(&mut self, step: &Step, weight: usize) {
        // With no working call there is no argument to avoid.
        self.strikes += if self.base.is_some() { weight } else { weight * 2 };
        let changes = self.changes(step);
        let is_alone = changes.len() == 1;
        for change in changes.into_iter().filter(|(pointer, _)| is_alone || self.tool.role(pointer) == Role::Duration) {
            *self.strikes_by_change.entry(change).or_default() += weight;
        }
    }

    /// Whether every valid call ended in this one exception.
    pub fn always_throws(&self, cause: &str) -> bool {
        matches!(&self.kinds[..], [(Verdict::Exception, only)] if only == cause)
    }

    /// `ended` says why the run stopped early, if it did.
    pub fn report(&self, tally: Tally, ended: Option<&str>) -> ToolReport {
        let (status, reason) = match &self.policy {
            CallPolicy::Skipped(reason) => (ToolStatus::Skipped, Some(reason.clone())),
            _ if tally.calls == 0 => {
                (ToolStatus::Skipped, Some(format!("not called: {}", ended.unwrap_or("the run ended first"))))
            }
            _ if tally.successes == 0 => {
                let advice = self.obstacle.as_ref().map(|obstacle| obstacle.advice(&self.tool, &self.policy));
                (
                    ToolStatus::NotReached,
                    Some(advice.unwrap_or("no valid call was answered; raise --cases or --max-calls".to_owned())),
                )
            }
            _ => (ToolStatus::Audited, None),
        };
        ToolReport {
            name: self.tool.name.clone(),
            calls: tally.calls,
            successes: tally.successes,
            status,
            reason,
            example: self.example.clone(),
            schemas: self.tool.schemas(),
        }
    }
}

fn unusable(tool: &Tool) -> Option<String> {
    match tool.input() {
        _ if tool.requires_task() => Some("it runs only as a task, which an audit does not start".to_owned()),
        Err(error @ SchemaError::ExternalRef(_)) => Some(format!("{error}; put the definition under `$defs`")),
        Err(error @ SchemaError::NoRoom) => Some(format!("{error}; choose with --tool")),
        Err(error) => Some(format!("{error}; fix its input schema")),
        Ok(schema) if schema.example(Fill::Required, &mut |_| Vec::new()).is_none() => {
            Some("no arguments were found that satisfy its input schema; check it for contradictions".to_owned())
        }
        Ok(_) => None,
    }
}

fn class_of(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Null => "null",
        Value::Bool(flag) => {
            if *flag {
                "true"
            } else {
                "false"
            }
        }
        Value::Number(number) => match number.as_f64().unwrap_or_default() {
            ..0.0 => "negative",
            0.0 => "zero",
            1e8.. => "huge",
            100.0.. => "large",
            _ => "number",
        },
        Value::String(text) if text.is_empty() => "empty",
        Value::String(text) if text.len() > 200 => "long",
        Value::String(text) if !text.is_ascii() => "multi-byte",
        Value::String(text) if text.chars().all(char::is_alphanumeric) => "word",
        Value::String(_) => "punctuated",
        Value::Array(items) if items.is_empty() => "empty",
        Value::Array(_) | Value::Object(_) => return None,
    })
}
