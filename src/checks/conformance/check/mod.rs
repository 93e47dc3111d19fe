//! What a check is: what is sent, what is required, at which level, and where that holds.

mod outcome;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

pub use outcome::*;

use super::monitor::Seen;
use super::probe::Probe;
use crate::protocol::client::Revision;
use crate::protocol::target::TransportKind;
use crate::report::{Level, Severity};

/// One page of the specification.
pub struct Page {
    /// Its path below the revision, in the legacy revisions and in the modern ones.
    pub paths: (&'static str, &'static str),
    /// What breaking this page costs.
    pub harm: &'static str,
    pub checks: &'static [Check],
}

pub type Prober = for<'a, 'b> fn(&'a mut Probe<'b>) -> LocalBoxFuture<'a, Checked>;
/// `None` when the event is none of the check's business.
pub type Observe = fn(&Seen) -> Option<Checked>;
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
    pub observe: Option<Observe>,
    pub review: Option<Reviewer>,
    /// Rules that report the same fault, and take it over when they do.
    pub overlaps: &'static [&'static str],
    /// Its result is that of the overlapping rules.
    pub follows: bool,
    /// It may spoil the connection, so it runs after the others and on the scored revision only.
    pub is_rough: bool,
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
            observe: None,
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

    pub const fn observes(self, observe: Observe) -> Self {
        Self { observe: Some(observe), ..self }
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
