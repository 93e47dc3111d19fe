//! Puts each reply under load through the rules, and says which kind of error it is, if any.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::lines::Line;
use crate::catalog::Tool;
use crate::checks::registry;
use crate::checks::rules::{self, Candidate, Observed, Observer, Verdict, concurrency, text_of};
use crate::protocol::client::{Event, Exchange, Outcome, codes};
use crate::protocol::shape;
use crate::report::{ErrorCategory, Finding, Severity};

const MARKS_REMEMBERED: usize = 4096;
const MOST_SIGHTINGS: usize = 100;
/// Stands for the mark in a reply that quotes it.
const HOLE: &str = "\0";

pub struct Judge {
    watch: Observer,
    tools: HashMap<String, Habit>,
    marks: VecDeque<String>,
    sightings: Vec<Sighting>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Used {
    pub calls: usize,
    pub successes: usize,
}

#[derive(Default)]
struct Habit {
    used: Used,
    /// The last success that raised nothing. The same reply to the same call needs no second look.
    clean: Option<Arc<Exchange>>,
    /// How its replies quote their call.
    echo: Option<String>,
}

struct Sighting {
    candidate: Candidate,
    /// The tool and its arguments.
    call: Option<(String, Option<Value>)>,
    times: usize,
}

impl Default for Judge {
    fn default() -> Self {
        Self { watch: registry::watch(), tools: HashMap::new(), marks: VecDeque::new(), sightings: Vec::new() }
    }
}

impl Judge {
    pub fn note_mark(&mut self, mark: &str) {
        self.marks.truncate(MARKS_REMEMBERED);
        self.marks.push_front(mark.to_owned());
    }

    /// `None` for a success.
    pub fn call(&mut self, tool: &Tool, exchange: &Arc<Exchange>, mark: Option<&str>) -> Option<ErrorCategory> {
        if let Some(habit) = self.tools.get_mut(&tool.name)
            && habit.clean.as_ref().is_some_and(|clean| is_repeat(exchange, clean))
        {
            habit.used = Used { calls: habit.used.calls + 1, successes: habit.used.successes + 1 };
            return None;
        }
        let (arguments, mut raised) = (exchange.request()["params"].get("arguments"), Vec::new());
        let observed = self.watch.observe(&Event::Exchange(exchange.clone()), Some((tool, arguments)), &mut raised)?;
        let mut error = category(exchange, Some(observed.verdict));
        let habit = self.tools.entry(tool.name.clone()).or_default();
        if let Some(mixed) =
            mark.filter(|_| error.is_none()).and_then(|mark| habit.mix_up(&observed, mark, &self.marks))
        {
            raised.push(mixed);
            error = Some(ErrorCategory::Protocol);
        }
        habit.used.calls += 1;
        habit.used.successes += usize::from(error.is_none());
        habit.clean = (error.is_none() && raised.is_empty() && mark.is_none()).then(|| exchange.clone());
        if !is_overload(error) {
            raised.into_iter().for_each(|candidate| self.raise(candidate, Some((&tool.name, arguments))));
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

    /// Looks at what came over a line besides replies.
    pub fn overhear(&mut self, line: &Line, is_remote: bool) {
        for event in line.client.take_events() {
            match &event {
                Event::Unmatched { reply, is_repeat } if !line.has_timed_out.get() && !reply["id"].is_null() => {
                    self.raise(concurrency::crossed(reply, *is_repeat), None);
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
        self.watch.observe(event, None, &mut raised);
        raised.into_iter().for_each(|candidate| self.raise(candidate, None));
    }

    /// One sighting for each rule and tool: under load one fault takes many forms.
    pub fn raise(&mut self, candidate: Candidate, call: Option<(&str, Option<&Value>)>) {
        let is_it = |known: &Sighting| {
            (known.candidate.rule.id, known.candidate.severity) == (candidate.rule.id, candidate.severity)
                && known.call.as_ref().map(|(tool, _)| tool.as_str()) == call.map(|(tool, _)| tool)
        };
        if let Some(known) = self.sightings.iter().position(is_it) {
            self.sightings[known].times += 1;
        } else if self.sightings.len() < MOST_SIGHTINGS {
            let call = call.map(|(tool, arguments)| (tool.to_owned(), arguments.cloned()));
            self.sightings.push(Sighting { candidate, call, times: 1 });
        }
    }

    pub fn forget_sightings(&mut self) {
        self.sightings.clear();
    }

    pub fn used(&self, tool: &str) -> Used {
        self.tools.get(tool).map(|habit| habit.used).unwrap_or_default()
    }

    /// What was seen only once is intermittent.
    pub fn findings(&self, is_contained: bool) -> Vec<Finding> {
        let finding = |Sighting { candidate, call, times }: &Sighting| {
            let (mut candidate, (tool, arguments)) = (candidate.clone(), call.clone().unzip());
            if is_contained {
                candidate.excuse_denial(&[]);
            }
            // Noise at every launch is there at the first.
            let intermittent =
                *times < 2 && candidate.severity > Severity::Note && candidate.rule != &rules::STDOUT_CORRUPTION;
            candidate.severity = candidate.severity.min(if intermittent { Severity::Warning } else { Severity::Error });
            candidate.cause = "under load".to_owned();
            candidate.message.insert_str(0, "under load, ");
            let (called, arguments) = (tool.clone(), arguments.flatten());
            Finding { called, arguments, intermittent, under_load: true, ..candidate.into_finding(tool) }
        };
        self.sightings.iter().map(finding).collect()
    }
}

impl Habit {
    /// Whether this is, to the letter, the reply that another recent call was due.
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

/// Too much load is no fault.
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
