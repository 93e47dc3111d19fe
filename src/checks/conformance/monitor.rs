//! Runs the passive checks over every connection's events, and keeps each check's result by revision.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::check::{Check, Checked, Failure, NotPassed, Observe};
use crate::protocol::client::{Client, Event, Exchange, Revision, headers};
use crate::protocol::target::TransportKind;
use crate::report::Severity;
use crate::util::json;

/// Ids and tokens remembered for one connection.
const REMEMBERED: usize = 10_000;
/// A larger reply is not held on to for comparing.
const LARGEST_KEPT: usize = 1 << 20;
const LONGEST_TOKEN: usize = 1024;
const FAILURES_PER_CHECK: usize = 200;

/// What the passive checks know of one connection.
pub struct Line {
    pub revision: Revision,
    pub transport: TransportKind,
    pub capabilities: Value,
    pub has_session: bool,
    /// We declared no client capability.
    pub is_bare: bool,
    /// We asked for logs, which on a modern revision is the only way to get them.
    pub asked_for_logs: bool,
    /// The id of our `subscriptions/listen`.
    pub listen_id: Option<Value>,
    /// The latest progress under each token.
    pub progress: HashMap<String, f64>,
    pub event_ids: HashSet<String>,
    /// The last call that was looked at. On stdio and before `_meta` mattered, the same result again shows nothing new.
    pub last_call: Option<Arc<Exchange>>,
}

pub struct Seen<'a> {
    pub line: &'a Line,
    pub event: &'a Event,
}

#[derive(Default, Clone)]
pub struct Tally {
    pub passed: bool,
    /// The worst for the server, or for each tool. The SDK's is kept apart, so that it never hides the author's.
    pub failures: Vec<Failure>,
    pub not_applicable: Option<String>,
}

#[derive(Default)]
pub struct Monitor {
    tallies: BTreeMap<(Revision, &'static str), Tally>,
}

impl Tally {
    fn fail(&mut self, check: &str, failure: Failure) {
        let is_sdks = failure.is_sdks(check);
        match self.failures.iter().position(|known| known.tool == failure.tool && known.is_sdks(check) == is_sdks) {
            Some(known) if self.failures[known].ceiling < failure.ceiling => self.failures[known] = failure,
            None if self.failures.len() < FAILURES_PER_CHECK => self.failures.push(failure),
            _ => {}
        }
    }
}

impl Line {
    pub fn new(client: &Client, capabilities: &Value) -> Self {
        Self {
            revision: client.revision(),
            transport: client.transport_kind(),
            capabilities: capabilities.clone(),
            has_session: client.session_headers().contains_key(headers::SESSION),
            is_bare: false,
            asked_for_logs: false,
            listen_id: None,
            progress: HashMap::new(),
            event_ids: HashSet::new(),
            last_call: None,
        }
    }

    pub fn declares(&self, capability: &str) -> bool {
        self.capabilities.pointer(&format!("/{capability}")).is_some_and(|value| !value.is_null() && *value != false)
    }

    fn remember(&mut self, event: &Event) {
        match event {
            Event::StreamId(id) if self.event_ids.len() < REMEMBERED => drop(self.event_ids.insert(id.clone())),
            Event::Message { message, .. } if message["method"] == "notifications/progress" => {
                if self.progress.len() >= REMEMBERED {
                    self.progress.clear();
                }
                let params = &message["params"];
                let token = Some(params["progressToken"].to_string()).filter(|token| token.len() <= LONGEST_TOKEN);
                self.progress.extend(token.zip(params["progress"].as_f64()));
            }
            _ => {}
        }
    }
}

impl<'a> Seen<'a> {
    pub fn exchange(&self) -> Option<&'a Exchange> {
        match self.event {
            Event::Exchange(exchange) => Some(exchange),
            _ => None,
        }
    }

    /// The exchange and its result, if its method is one of these; any method if none is given.
    pub fn result_of(&self, methods: &[&str]) -> Option<(&'a Exchange, &'a Value)> {
        let exchange = self.exchange().filter(|exchange| methods.is_empty() || methods.contains(&exchange.method()))?;
        Some((exchange, exchange.result()?))
    }

    /// A notification or a request from the server.
    pub fn message(&self) -> Option<&'a Value> {
        match self.event {
            Event::Message { message, .. } => Some(message),
            _ => None,
        }
    }

    pub fn params_of(&self, method: &str) -> Option<&'a Value> {
        self.message().filter(|message| message["method"] == method).map(|message| &message["params"])
    }

    /// The method of a request from the server.
    pub fn request(&self) -> Option<&'a str> {
        self.message().filter(|message| !message["id"].is_null()).map(|message| json::text(&message["method"]))
    }

    /// For a check that forbids something: a served request shows that there was a chance to see it.
    pub fn otherwise_passes(&self) -> Option<Checked> {
        self.exchange()?.reply().map(|_| Ok(()))
    }
}

impl Monitor {
    pub fn observe(&mut self, line: &mut Line, event: &Event) {
        static PASSIVE: LazyLock<Vec<(&Check, Observe)>> =
            LazyLock::new(|| super::checks().filter_map(|check| Some((check, check.observe?))).collect());
        // What was sent to find out the revision belongs to another.
        if matches!(event, Event::Exchange(exchange) if exchange.revision.is_modern() != line.revision.is_modern()) {
            return;
        }
        if let Event::Exchange(exchange) = event
            && line.transport == TransportKind::Stdio
            && exchange.method() == "tools/call"
            && !exchange.revision.is_modern()
            && exchange.footprint <= LARGEST_KEPT
            && line.last_call.replace(exchange.clone()).is_some_and(|last| exchange.echoes(&last))
        {
            return;
        }
        let applies = |check: &Check| {
            (check.first..=check.last).contains(&line.revision) && check.transports.contains(&line.transport)
        };
        for (check, observe) in PASSIVE.iter().filter(|(check, _)| applies(check)) {
            if let Some(checked) = observe(&Seen { line, event }) {
                self.record(line.revision, check, checked);
            }
        }
        line.remember(event);
    }

    pub fn record(&mut self, revision: Revision, check: &Check, checked: Checked) {
        let tally = self.tallies.entry((revision, check.id)).or_default();
        match checked {
            Ok(()) => tally.passed = true,
            Err(NotPassed::NotApplicable(reason)) => tally.not_applicable = Some(reason),
            Err(NotPassed::Failed(failure)) => tally.fail(check.id, *failure),
        }
    }

    /// Adds what was seen of another instance.
    pub fn absorb(&mut self, other: Self) {
        for (key, Tally { passed, failures, not_applicable }) in other.tallies {
            let own = self.tallies.entry(key).or_default();
            own.passed |= passed;
            own.not_applicable = not_applicable.or(own.not_applicable.take());
            failures.into_iter().for_each(|failure| own.fail(key.1, failure));
        }
    }

    /// Whether a check has brought the server down, or has failed in a way that would be an error.
    /// On a revision other than `scored`, a failed MUST is only a note.
    pub fn has_grave_failure(&self, scored: Revision) -> bool {
        let is_must = |id: &str| super::checks().any(|check| check.id == id && check.severity == Severity::Error);
        self.tallies.iter().any(|((revision, id), tally)| {
            let is_error = |failure: &Failure| {
                *revision == scored && failure.ceiling == Severity::Error && is_must(id) && !failure.is_sdks(id)
            };
            tally.failures.iter().any(|failure| failure.fatal.is_some() || is_error(failure))
        })
    }

    pub fn tally(&self, revision: Revision, check: &Check) -> Tally {
        self.tallies.get(&(revision, check.id)).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::conformance::check::fail;

    #[test]
    fn a_failed_must_is_grave_only_on_the_scored_revision() {
        let must = crate::checks::conformance::checks().find(|check| check.severity == Severity::Error).unwrap();
        let [older, .., newer] = Revision::ALL;
        let mut monitor = Monitor::default();
        monitor.record(older, must, Err(fail("broken")));
        assert!(monitor.has_grave_failure(older) && !monitor.has_grave_failure(newer));
    }
}
