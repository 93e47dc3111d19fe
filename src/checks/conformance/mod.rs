//! Does the server follow the specification? One file per page; each check probes, watches, or both.

mod check;
mod monitor;
mod opening;
mod outside;
mod pages;
mod probe;
mod summary;
mod upgrade;
mod web;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use futures_util::future::join_all;
use serde_json::Value;

pub use monitor::{Line, Monitor};
pub use outside::from_outside;
pub use probe::Bench;
pub use summary::Summary;

use crate::engine::{Proof, Rule};
use crate::protocol::client::Revision;
use crate::protocol::target::TransportKind;
use crate::protocol::transport::Stop;
use crate::report::{Area, Conformance, Finding, Level, Support};
use check::{Check, Page, Qualify};
use probe::Probe;

fn checks() -> impl Iterator<Item = &'static Check> {
    pages::ALL.iter().flat_map(|page| page.checks)
}

/// The checks as rules of the one registry.
pub fn rules() -> &'static [Rule] {
    static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
        pages::ALL.iter().flat_map(|page| page.checks.iter().map(move |check| rule(page, check))).collect()
    });
    &RULES
}

fn rule(page: &Page, check: &Check) -> Rule {
    let path = if check.last.is_modern() { page.paths.1 } else { page.paths.0 };
    let link = format!("https://modelcontextprotocol.io/specification/{}/{path}", check.last);
    Rule {
        id: check.id,
        section: Area::Conformance,
        severity: check.severity,
        summary: check.requires,
        harm: page.harm,
        fix: check.fix,
        sources: vec![&*link.leak()].leak(),
        proof: Proof::Review,
        ..crate::checks::rules::USUAL
    }
}

pub struct Description {
    pub level: Level,
    pub revisions: String,
    pub transports: String,
    pub sends: &'static str,
}

pub fn describe(id: &str) -> Option<Description> {
    let check = checks().find(|check| check.id == id)?;
    let revisions =
        if check.first == check.last { check.first.to_string() } else { format!("{} to {}", check.first, check.last) };
    let transports = check.transports.iter().map(|kind| kind.title()).collect::<Vec<_>>().join(", ");
    Some(Description { level: check.level, revisions, transports, sends: check.sends })
}

impl Monitor {
    /// Runs the checks that need only the tools' definitions. `is_selected` says which tools the user wants audited.
    pub fn review(&mut self, definitions: &[Value], revision: Revision, is_selected: impl Fn(&str) -> bool) {
        for (check, review) in checks()
            .filter(|check| (check.first..=check.last).contains(&revision))
            .filter_map(|check| Some((check, check.review?)))
        {
            for definition in
                definitions.iter().filter(|definition| definition["name"].as_str().is_some_and(&is_selected))
            {
                if let Some(checked) = review(definition, definitions, revision) {
                    self.record(
                        revision,
                        check,
                        checked.amend(|failure| failure.tool = definition["name"].as_str().map(str::to_owned)),
                    );
                }
            }
        }
    }
}

/// The static checks on a saved list.
pub fn review(definitions: &[Value], revision: Revision) -> (Conformance, Vec<Finding>) {
    let mut monitor = Monitor::default();
    monitor.review(definitions, revision, |_| true);
    let support = BTreeMap::from([(revision, Support::Scored)]);
    Summary {
        monitor: &monitor,
        scored: revision,
        transport: TransportKind::Stdio,
        support: &support,
        capabilities: &Value::Null,
        was_probed: false,
        fuzzed: &[],
        reported: &[],
        called: &[],
    }
    .write()
}

/// Probes the scored revision, and with `try_others` each older one, noting in `support` which are spoken.
/// Returns false if it gave up, since an instance would not start beside the fuzzer's.
pub async fn run(
    bench: &mut Bench,
    monitor: &mut Monitor,
    capabilities: &Value,
    try_others: bool,
    support: &mut BTreeMap<Revision, Support>,
) -> bool {
    let wanted: Vec<Revision> = Revision::ALL
        .into_iter()
        .rev()
        .filter(|revision| *revision == bench.scored || (try_others && *revision < bench.scored))
        .collect();
    // The audit asked for the newest revision first.
    support.extend(
        Revision::ALL
            .into_iter()
            .filter(|revision| try_others && *revision > bench.scored)
            .map(|revision| (revision, Support::NotSpoken)),
    );
    // Launches cost most, so they overlap. The probes do not, which keeps a run repeatable.
    let openings = join_all(wanted.iter().map(|revision| opening::open(bench, *revision, capabilities))).await;
    if !bench.is_alone && openings.iter().any(Result::is_err) {
        join_all(openings.into_iter().flatten().flatten().map(async |opened| opened.client.close(Stop::Now).await))
            .await;
        return false;
    }
    bench.speaks_legacy =
        openings.iter().any(|opened| matches!(opened, Ok(Some(opened)) if !opened.line.revision.is_modern()));
    let mut failed = Vec::new();
    for (revision, opened) in wanted.into_iter().zip(openings) {
        match opened {
            Ok(opened) => probe_revision(bench, monitor, revision, opened, support).await,
            Err(_) => failed.push(revision),
        }
    }
    // A server that holds a port or a lock starts only when it is alone.
    for revision in failed {
        if let Ok(opened) = opening::open(bench, revision, capabilities).await {
            probe_revision(bench, monitor, revision, opened, support).await;
        }
    }
    true
}

async fn probe_revision(
    bench: &mut Bench,
    monitor: &mut Monitor,
    revision: Revision,
    opened: Option<opening::Opened>,
    support: &mut BTreeMap<Revision, Support>,
) {
    support.entry(revision).or_insert(if opened.is_some() { Support::Spoken } else { Support::NotSpoken });
    let Some(opened) = opened else { return };
    let mut probe = Probe::new(bench, monitor, opened);
    let (transport, is_scored) = (probe.line.transport, probe.is_scored());
    let mut due: Vec<&Check> = checks()
        .filter(|check| check.out_of_scope(revision, transport).is_none() && (is_scored || !check.is_rough))
        .collect();
    due.sort_by_key(|check| check.is_rough);
    for check in due {
        probe.run(check).await;
    }
    probe.close(Stop::Now).await;
}
