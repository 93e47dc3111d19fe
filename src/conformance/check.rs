//! What a check is: what is sent, what is required, at which level, and where that holds.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::monitor::Seen;
use super::probe::Probe;
use crate::client::{Exchange, Payload, Revision};
use crate::rules::Rule;
use crate::scorecard::{Evidence, Level, Severity};
use crate::target::TransportKind;
use crate::text::{clip, excerpt};

const EVIDENCE_LENGTH: usize = 600;

/// One page of the specification.
pub struct Page {
    /// Its path below the revision, in the legacy revisions and in the modern ones.
    pub paths: (&'static str, &'static str),
    /// What breaking this page costs.
    pub harm: &'static str,
    pub checks: &'static [Check],
}

pub type Checked = Result<(), NotPassed>;
pub type Prober = for<'a, 'b> fn(&'a mut Probe<'b>) -> LocalBoxFuture<'a, Checked>;
/// `None` when the event is none of the check's business.
pub type Watcher = fn(&Seen) -> Option<Checked>;
/// Looks at one tool's definition, beside all of them.
pub type Reviewer = fn(&Value, &[Value], Revision) -> Option<Checked>;

pub struct Check {
    pub id: &'static str,
    pub level: Level,
    pub severity: Severity,
    pub first: Revision,
    pub last: Revision,
    pub transports: &'static [TransportKind],
    pub sends: &'static str,
    pub requires: &'static str,
    pub fix: &'static str,
    pub probe: Option<Prober>,
    pub watch: Option<Watcher>,
    pub review: Option<Reviewer>,
    /// Rules that report the same fault, and take it over when they do.
    pub overlaps: &'static [&'static str],
    /// Its result is that of the overlapping rules.
    pub follows: bool,
    /// It may spoil the connection, so it runs after the others and on the scored revision only.
    pub is_rough: bool,
}

#[derive(Clone)]
pub enum NotPassed {
    Failed(Box<Failure>),
    NotApplicable(String),
}

#[derive(Clone)]
pub struct Failure {
    pub message: String,
    /// The most that it counts for. A note leaves the check passed.
    pub ceiling: Severity,
    pub evidence: Evidence,
    pub tool: Option<String>,
    /// `crash` or `hang`, if the probe brought the server down.
    pub fatal: Option<&'static Rule>,
}

impl Check {
    pub const fn must(id: &'static str, requires: &'static str) -> Self {
        Self {
            id,
            level: Level::Must,
            severity: Severity::Error,
            first: Revision::Nov2024,
            last: Revision::NEWEST,
            transports: &[TransportKind::Stdio, TransportKind::Http, TransportKind::Sse],
            sends: "Nothing: it watches all traffic.",
            requires,
            fix: requires,
            probe: None,
            watch: None,
            review: None,
            overlaps: &[],
            follows: false,
            is_rough: false,
        }
    }

    pub const fn should(id: &'static str, requires: &'static str) -> Self {
        Self { level: Level::Should, severity: Severity::Warning, ..Self::must(id, requires) }
    }

    pub const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    pub const fn only(self, revision: Revision) -> Self {
        Self { first: revision, last: revision, ..self }
    }

    pub const fn legacy(self) -> Self {
        Self { last: Revision::NEWEST_LEGACY, ..self }
    }

    pub const fn modern(self) -> Self {
        self.since(Revision::Jul2026)
    }

    pub const fn on(self, transports: &'static [TransportKind]) -> Self {
        Self { transports, ..self }
    }

    pub const fn streamable(self) -> Self {
        let first = if (self.first as u8) < Revision::Mar2025 as u8 { Revision::Mar2025 } else { self.first };
        Self { first, transports: &[TransportKind::Http], ..self }
    }

    pub const fn fix(self, fix: &'static str) -> Self {
        Self { fix, ..self }
    }

    pub const fn probes(self, sends: &'static str, probe: Prober) -> Self {
        Self { sends, probe: Some(probe), ..self }
    }

    pub const fn watches(self, watch: Watcher) -> Self {
        Self { watch: Some(watch), ..self }
    }

    pub const fn reviews(self, review: Reviewer) -> Self {
        Self { sends: "`tools/list`.", review: Some(review), ..self }
    }

    pub const fn overlaps(self, overlaps: &'static [&'static str]) -> Self {
        Self { overlaps, ..self }
    }

    pub const fn follows(self, overlaps: &'static [&'static str]) -> Self {
        Self { sends: "The fuzzer's calls.", overlaps, follows: true, ..self }
    }

    pub const fn rough(self) -> Self {
        Self { is_rough: true, ..self }
    }

    pub const fn warns_at_most(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Why the check has no bearing on such a connection.
    pub fn out_of_scope(&self, revision: Revision, transport: TransportKind) -> Option<String> {
        if !(self.first..=self.last).contains(&revision) {
            return Some(format!("not in {revision}"));
        }
        (!self.transports.contains(&transport)).then(|| format!("not for {}", transport.title()))
    }
}

/// Wraps an async block as a [`Prober`].
macro_rules! probe {
    (|$probe:ident| $body:expr) => {
        |$probe| Box::pin(async move { $body })
    };
}
pub(super) use probe;

pub fn fail(message: impl Into<String>) -> NotPassed {
    let failure = Failure {
        message: message.into(),
        ceiling: Severity::Error,
        evidence: Evidence::default(),
        tool: None,
        fatal: None,
    };
    NotPassed::Failed(Box::new(failure))
}

pub fn skip(reason: impl Into<String>) -> NotPassed {
    NotPassed::NotApplicable(reason.into())
}

pub fn require(holds: bool, otherwise: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(fail(otherwise)) }
}

pub fn applies_if(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(skip(otherwise)) }
}

/// Ways to qualify a failure; a pass goes through unchanged.
pub trait Qualify: Sized {
    fn amend(self, change: impl FnOnce(&mut Failure)) -> Self;

    fn at_most(self, ceiling: Severity) -> Self {
        self.amend(|failure| failure.ceiling = failure.ceiling.min(ceiling))
    }

    fn showing(self, exchange: &Exchange) -> Self {
        self.amend(|failure| {
            let sent = match &exchange.sent {
                Payload::Json(request) => summary(request),
                Payload::Raw(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            };
            failure.evidence.request = Some(clip(&sent, EVIDENCE_LENGTH));
            failure.evidence.reply = Some(clip(&exchange.describe(), EVIDENCE_LENGTH));
        })
    }

    fn showing_message(self, message: &Value) -> Self {
        self.amend(|failure| failure.evidence.reply = Some(clip(&message.to_string(), EVIDENCE_LENGTH)))
    }
}

impl Qualify for NotPassed {
    fn amend(mut self, change: impl FnOnce(&mut Failure)) -> Self {
        if let Self::Failed(failure) = &mut self {
            change(failure);
        }
        self
    }
}

impl Qualify for Checked {
    fn amend(self, change: impl FnOnce(&mut Failure)) -> Self {
        self.map_err(|outcome| outcome.amend(change))
    }
}

/// The method and the params, without the `_meta` that every request has.
fn summary(request: &Value) -> String {
    match (request["method"].as_str(), crate::json::without(&request["params"], "/_meta")) {
        (Some(method), params) => format!("{method} {}", params.as_ref().unwrap_or(&request["params"])),
        (None, _) => request.to_string(),
    }
}

/// A few words on what came back.
pub fn got(exchange: &Exchange) -> String {
    match (exchange.error_code(), exchange.result(), exchange.status().filter(|status| *status >= 300)) {
        (Some(code), _, Some(status)) => format!("{code} with HTTP {status}"),
        (Some(code), _, None) => code.to_string(),
        (None, Some(result), _) if result["isError"] == true => "a result with `isError`".to_owned(),
        (None, Some(_), _) => "a result".to_owned(),
        (None, None, _) => excerpt(&exchange.describe(), 60),
    }
}

/// The exchange must end in this error code. `what` names the request.
pub fn expect_code(exchange: &Exchange, what: &str, code: i64) -> Checked {
    require(exchange.error_code() == Some(code), format!("{what} gets {}, not {code}", got(exchange))).showing(exchange)
}

/// Over Streamable HTTP, the exchange must have this status.
pub fn expect_status(exchange: &Exchange, what: &str, transport: TransportKind, status: u16) -> Checked {
    let actual = exchange.status().filter(|_| transport == TransportKind::Http).unwrap_or(status);
    require(actual == status, format!("{what} gets HTTP {actual}, not {status}")).showing(exchange)
}

/// The exchange must end in a result.
pub fn expect_result<'a>(exchange: &'a Exchange, what: &str) -> Result<&'a Value, NotPassed> {
    exchange.result().ok_or_else(|| fail(format!("{what} gets {}", got(exchange))).showing(exchange))
}
