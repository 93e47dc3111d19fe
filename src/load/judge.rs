//! Puts each reply under load through the rules, and says which kind of error it is, if any.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::lines::Line;
use crate::catalog::Tool;
use crate::checks::registry;
use crate::checks::rules::concurrency;
use crate::engine::observer::text_of;
use crate::engine::{Candidate, Circumstances, FindingStore, Observed, Observer, Occasion, Step, Tools, Verdict};
use crate::protocol::client::{Event, Exchange, Outcome, codes};
use crate::protocol::shape;
use crate::report::{ErrorCategory, Finding};

const MARKS_REMEMBERED: usize = 4096;
/// Replaces the unique mark in a reply, to make a template of it.
const HOLE: &str = "\0";

pub struct Judge {
    observer: Observer,
    is_contained: bool,
    tools: HashMap<String, Replies>,
    marks: VecDeque<String>,
    store: FindingStore,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Used {
    pub calls: usize,
    pub successes: usize,
}

#[derive(Default)]
struct Replies {
    used: Used,
    /// The last success that raised nothing. The same reply to the same call needs no second look.
    clean: Option<Arc<Exchange>>,
    /// The template of its replies, if they echo the call's mark.
    echo: Option<String>,
}

impl Judge {
    pub fn new(is_contained: bool) -> Self {
        let (tools, marks, store) = Default::default();
        Self { observer: registry::observer(), is_contained, tools, marks, store }
    }

    pub fn note_mark(&mut self, mark: &str) {
        self.marks.truncate(MARKS_REMEMBERED);
        self.marks.push_front(mark.to_owned());
    }

    /// `None` for a success.
    pub fn call(&mut self, tool: &Arc<Tool>, exchange: &Arc<Exchange>, mark: Option<&str>) -> Option<ErrorCategory> {
        if let Some(known) = self.tools.get_mut(&tool.name)
            && known.clean.as_ref().is_some_and(|clean| is_repeat(exchange, clean))
        {
            known.used = Used { calls: known.used.calls + 1, successes: known.used.successes + 1 };
            return None;
        }
        let (arguments, mut raised) = (exchange.request()["params"].get("arguments"), Vec::new());
        let observed =
            self.observer.observe(&Event::Exchange(exchange.clone()), Some((&**tool, arguments)), &mut raised)?;
        let mut error = category(exchange, Some(observed.verdict));
        let known = self.tools.entry(tool.name.clone()).or_default();
        if error.is_none()
            && let Some(mark) = mark
            && let Some(mixed) = known.mix_up(&observed, mark, &self.marks)
        {
            raised.push(mixed);
            error = Some(ErrorCategory::Protocol);
        }
        known.used.calls += 1;
        known.used.successes += usize::from(error.is_none());
        known.clean = (error.is_none() && raised.is_empty() && mark.is_none()).then(|| exchange.clone());
        if !is_overload(error) && !raised.is_empty() {
            self.raise(raised, Some(Step::new(tool, arguments.cloned())));
        }
        error
    }

    /// The same for a request that calls no tool.
    pub fn request(&mut self, exchange: &Arc<Exchange>) -> Option<ErrorCategory> {
        let error = category(exchange, None);
        if error == Some(ErrorCategory::Protocol) {
            self.observe(&Event::Exchange(exchange.clone()));
        }
        error
    }

    /// Judges a connection's events other than replies.
    pub fn overhear(&mut self, line: &Line, is_remote: bool) {
        for event in line.client.take_events() {
            match &event {
                Event::Unmatched { reply, is_repeat } if !line.has_timed_out.get() && !reply["id"].is_null() => {
                    self.raise(vec![concurrency::crossed(reply, *is_repeat)], None);
                }
                _ => self.overhear_event(&event, is_remote),
            }
        }
    }

    /// An overloaded server drops connections, so only the death of a process is a crash here.
    pub fn overhear_event(&mut self, event: &Event, is_remote: bool) {
        if matches!(event, Event::NonProtocolOutput(_)) || (matches!(event, Event::Closed(_)) && !is_remote) {
            self.observe(event);
        }
    }

    fn observe(&mut self, event: &Event) {
        let mut raised = Vec::new();
        self.observer.observe(event, None, &mut raised);
        self.raise(raised, None);
    }

    /// One finding for each rule and tool: under load one fault takes many forms.
    pub fn raise(&mut self, raised: Vec<Candidate>, step: Option<Step>) {
        let sandbox = self.is_contained.then(Default::default);
        let occasion = || Occasion { step: step.clone(), under_load: true, ..Occasion::default() };
        self.observer.raise(raised, &Circumstances { sandbox, ..Circumstances::default() }, occasion);
        for mut candidate in self.observer.take() {
            candidate.cause = "under load".to_owned();
            candidate.message.insert_str(0, "under load, ");
            if let Some(index) = self.store.admit(&candidate) {
                // Non-protocol output counts as repeated at once, since every launch prints it again.
                self.store.entry(index).repeated = candidate.rule.proof.is_output();
            }
        }
    }

    pub fn forget_findings(&mut self) {
        self.store = FindingStore::default();
    }

    pub fn used(&self, tool: &str) -> Used {
        self.tools.get(tool).map(|known| known.used).unwrap_or_default()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.store.findings(&Tools::default())
    }
}

impl Replies {
    /// Raises a candidate if this is exactly the reply that another recent call should have got.
    fn mix_up(&mut self, observed: &Observed, mark: &str, recent: &VecDeque<String>) -> Option<Candidate> {
        let text = observed.content();
        if text.contains(mark) {
            self.echo.get_or_insert_with(|| text.replace(mark, HOLE));
            return None;
        }
        let echo = self.echo.as_deref()?;
        let rest = text.strip_prefix(echo.split(HOLE).next()?)?;
        let is_anothers = recent.iter().any(|other| rest.starts_with(other) && echo.replace(HOLE, other) == text);
        is_anothers.then(|| concurrency::mixed(observed, &echo.replace(HOLE, mark)))
    }
}

fn is_repeat(exchange: &Exchange, earlier: &Exchange) -> bool {
    exchange.echoes(earlier) && exchange.request()["params"]["arguments"] == earlier.request()["params"]["arguments"]
}

/// Whether the error is a normal sign of overload, which is not reported as a fault.
fn is_overload(error: Option<ErrorCategory>) -> bool {
    matches!(error, Some(ErrorCategory::Timeout | ErrorCategory::Connection | ErrorCategory::Backpressure))
}

fn category(exchange: &Exchange, verdict: Option<Verdict>) -> Option<ErrorCategory> {
    let has_failed = exchange.result().is_none() || verdict.is_some_and(Verdict::is_failure);
    Some(match (&exchange.outcome, exchange.status(), verdict) {
        (Outcome::Timeout, ..) => ErrorCategory::Timeout,
        (Outcome::Closed(_) | Outcome::Unreachable(_), ..) => ErrorCategory::Connection,
        (_, Some(429 | 503), _) | (.., Some(Verdict::RateLimited)) => ErrorCategory::Backpressure,
        _ if has_failed && concurrency::turns_away(&text_of(exchange)) => ErrorCategory::Backpressure,
        (_, Some(500..), _) | (.., Some(Verdict::Exception)) => ErrorCategory::Server,
        (_, Some(300..), _) | (.., Some(Verdict::Unfinished)) => ErrorCategory::Client,
        (Outcome::TooLarge, ..) | (.., Some(Verdict::Malformed | Verdict::BadOutput)) => ErrorCategory::Protocol,
        (.., None) if shape::problem(exchange).is_some() => ErrorCategory::Protocol,
        _ if !has_failed => return None,
        _ => match exchange.error_code() {
            Some(codes::INTERNAL_ERROR | 0 | -32000) => ErrorCategory::Server,
            Some(_) => ErrorCategory::Client,
            None => ErrorCategory::ToolError,
        },
    })
}
