//! Writes the checks' results up as the report's section and its findings.

use std::collections::BTreeMap;

use serde_json::Value;

use super::check::{Check, Failure};
use super::monitor::{Monitor, Tally};
use super::{checks, upgrade};
use crate::catalog::Tool;
use crate::client::Revision;
use crate::rules::{self, Rule};
use crate::scorecard::{CheckResult, CheckStatus, Conformance, Evidence, Finding, RevisionResult, Severity, Support};
use crate::target::TransportKind;

pub struct Summary<'a> {
    pub monitor: &'a Monitor,
    pub scored: Revision,
    pub transport: TransportKind,
    pub support: &'a BTreeMap<Revision, Support>,
    pub capabilities: &'a Value,
    /// False when only the definitions were looked at.
    pub was_probed: bool,
    /// All that the fuzzer found.
    pub fuzzed: &'a [Finding],
    /// The part of that which the report shows under its own rules.
    pub reported: &'a [Finding],
    /// The tools that the fuzzer had a success from.
    pub called: &'a [&'a Tool],
}

impl Summary<'_> {
    pub fn write(&self) -> (Conformance, Vec<Finding>) {
        let (mut section, mut findings) = (Conformance::default(), Vec::<Finding>::new());
        for (check, rule) in checks().zip(super::rules()) {
            let tally = self.tally(self.scored, check);
            let (status, reason) = self.status(self.scored, check, &tally);
            let fatal = tally.failures.iter().find_map(|failure| failure.fatal).map(|rule| rule.id);
            let taken_over = self
                .reported
                .iter()
                .map(|finding| finding.rule.as_str())
                .find(|id| status == CheckStatus::Failed && check.overlaps.contains(id));
            section.checks.push(CheckResult {
                id: check.id.to_owned(),
                level: check.level,
                status,
                reason,
                reported_as: fatal.or(taken_over).map(str::to_owned),
            });
            if taken_over.is_none() {
                findings.extend(tally.failures.iter().map(|failure| finding(check, rule, failure)));
            }
            findings.extend(self.older_failure(check, rule).filter(|_| tally.failures.is_empty()));
        }
        let mut ids = std::collections::HashSet::new();
        findings.retain(|finding| ids.insert(finding.id.clone()));
        section.revisions = Revision::ALL.into_iter().map(|revision| self.row(revision)).collect();
        if self.was_probed && !self.scored.is_modern() {
            section.upgrade = upgrade::advice(self.capabilities, self.transport);
        }
        (section, findings)
    }

    fn tally(&self, revision: Revision, check: &Check) -> Tally {
        let mut tally = self.monitor.tally(revision, check);
        if check.follows && revision == self.scored && check.out_of_scope(revision, self.transport).is_none() {
            let broken = self
                .fuzzed
                .iter()
                .find(|finding| finding.severity > Severity::Note && check.overlaps.contains(&finding.rule.as_str()));
            let needs_schema = check.overlaps.contains(&"output-schema");
            tally.passed |= self.called.iter().any(|tool| !needs_schema || tool.output().is_some());
            let failure = |found: &Finding| {
                let request =
                    found.called.as_ref().map(|tool| format!("{tool} {}", found.arguments.clone().unwrap_or_default()));
                let evidence = Evidence { request, ..found.evidence.clone() };
                Failure {
                    message: found.message.clone(),
                    ceiling: found.severity,
                    evidence,
                    tool: found.tool.clone(),
                    fatal: None,
                }
            };
            tally.failures.splice(0..0, broken.map(failure));
        }
        tally
    }

    fn status(&self, revision: Revision, check: &Check, tally: &Tally) -> (CheckStatus, Option<String>) {
        let worst = tally.failures.iter().rev().max_by_key(|failure| failure.ceiling);
        let unseen = if self.was_probed { "nothing that it judges was seen" } else { "it needs a probe or a call" };
        match (check.out_of_scope(revision, self.transport), worst) {
            (Some(reason), _) => (CheckStatus::NotApplicable, Some(reason)),
            (_, Some(failure)) => (
                if failure.ceiling > Severity::Note { CheckStatus::Failed } else { CheckStatus::Passed },
                Some(failure.message.clone()),
            ),
            _ if tally.passed => (CheckStatus::Passed, None),
            _ => (CheckStatus::NotApplicable, Some(tally.not_applicable.clone().unwrap_or(unseen.to_owned()))),
        }
    }

    /// One note for all the older revisions on which the check fails.
    fn older_failure(&self, check: &Check, rule: &'static Rule) -> Option<Finding> {
        let failure_on = |revision: Revision| {
            Some((
                revision,
                self.tally(revision, check).failures.into_iter().find(|failure| failure.ceiling > Severity::Note)?,
            ))
        };
        let failing: Vec<_> =
            Revision::ALL.into_iter().filter(|revision| *revision != self.scored).filter_map(failure_on).collect();
        let revisions = failing.iter().map(|(revision, _)| revision.date()).collect::<Vec<_>>().join(", ");
        let (_, failure) = failing.into_iter().next_back()?;
        let message = format!("on {revisions}: {}", failure.message);
        Some(finding(check, rule, &Failure { message, ceiling: Severity::Note, fatal: None, ..failure }))
    }

    fn row(&self, revision: Revision) -> RevisionResult {
        let with = |wanted: CheckStatus| {
            checks()
                .filter(|check| self.status(revision, check, &self.tally(revision, check)).0 == wanted)
                .map(|check| check.id.to_owned())
                .collect()
        };
        let support = self.support.get(&revision).copied().unwrap_or(Support::NotTried);
        RevisionResult {
            revision: revision.to_string(),
            support,
            passed: with(CheckStatus::Passed),
            failed: with(CheckStatus::Failed),
        }
    }
}

fn finding(check: &Check, rule: &'static Rule, failure: &Failure) -> Finding {
    let mut suspicion = match failure.fatal {
        // Probes that end the server in the same way have one cause.
        Some(fatal) => {
            let last_words = rules::last_words(failure.evidence.stderr.as_deref().unwrap_or_default());
            fatal.suspect(
                format!("probe {}", crate::text::signature(last_words, &[])),
                format!("{} (the probe of {})", failure.message, check.id),
            )
        }
        None => rule.suspect("", failure.message.clone()),
    };
    suspicion.severity = suspicion.severity.min(failure.ceiling);
    suspicion.evidence = Evidence { probe: failure.fatal.map(|_| check.id.to_owned()), ..failure.evidence.clone() };
    suspicion.into_finding(failure.tool.clone())
}
