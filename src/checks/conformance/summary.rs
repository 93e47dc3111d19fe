//! Writes the checks' results up as the report's section and its findings.

use std::collections::BTreeMap;

use serde_json::Value;

use super::check::{Check, Failure};
use super::monitor::{Monitor, Tally};
use super::{checks, upgrade};
use crate::catalog::Tool;
use crate::checks::rules;
use crate::engine::Rule;
use crate::protocol::client::Revision;
use crate::protocol::target::TransportKind;
use crate::report::{CheckResult, CheckStatus, Conformance, Evidence, Finding, RevisionResult, Severity, Support};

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
                // Where the author and the SDK both break a check, the author's finding stands for it.
                let is_hidden = |failure: &Failure| {
                    let is_authors = |other: &Failure| other.tool == failure.tool && !other.is_sdks(check.id);
                    failure.is_sdks(check.id) && tally.failures.iter().any(is_authors)
                };
                let shown = tally.failures.iter().filter(|failure| !is_hidden(failure));
                findings.extend(shown.map(|failure| finding(check, rule, failure)));
            }
            if tally.failures.is_empty() {
                findings.extend(self.older_failure(check, rule));
            }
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
        let worst = tally.failures.iter().rev().max_by_key(|failure| (failure.ceiling, !failure.is_sdks(check.id)));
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
            let failures = self.tally(revision, check).failures.into_iter();
            let serious = failures.filter(|failure| failure.ceiling > Severity::Note);
            Some((revision, serious.min_by_key(|failure| failure.is_sdks(check.id))?))
        };
        let failing: Vec<_> =
            Revision::ALL.into_iter().filter(|revision| *revision != self.scored).filter_map(failure_on).collect();
        let revisions = failing.iter().map(|(revision, _)| revision.date()).collect::<Vec<_>>().join(", ");
        let (_, failure) = failing.into_iter().max_by_key(|(_, failure)| !failure.is_sdks(check.id))?;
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
        let is_sdks = |check: &&Check| {
            let mut tally = self.tally(revision, check);
            tally.failures.retain(|failure| failure.ceiling > Severity::Note);
            self.status(revision, check, &tally).0 == CheckStatus::Failed
                && tally.failures.iter().all(|failure| failure.is_sdks(check.id))
        };
        let support = self.support.get(&revision).copied().unwrap_or(Support::NotTried);
        RevisionResult {
            revision: revision.to_string(),
            support,
            passed: with(CheckStatus::Passed),
            failed: with(CheckStatus::Failed),
            failed_by_sdk: checks().filter(is_sdks).map(|check| check.id.to_owned()).collect(),
        }
    }
}

fn finding(check: &Check, rule: &'static Rule, failure: &Failure) -> Finding {
    let mut candidate = match failure.fatal {
        // Probes that end the server in the same way have one cause.
        Some(fatal) => {
            let last_words = rules::last_words(failure.evidence.stderr.as_deref().unwrap_or_default());
            fatal.candidate(
                format!("probe {}", crate::util::text::signature(last_words, &[])),
                format!("{} (the probe of {})", failure.message, check.id),
            )
        }
        None => rule.candidate("", failure.message.clone()),
    };
    candidate.severity = candidate.severity.min(failure.ceiling);
    candidate.evidence = Evidence { probe: failure.fatal.map(|_| check.id.to_owned()), ..failure.evidence.clone() };
    crate::checks::sdk::attribute(candidate.into_finding(failure.tool.clone()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::checks::conformance::Line;
    use crate::protocol::client::Event;

    const CHECK: &str = "meta-key-format";

    /// After one notification for each `_meta`: the finding, and whether the matrix lays the failure to the SDK.
    fn after(metas: &[Value]) -> (Finding, bool) {
        let (mut monitor, scored, transport) = (Monitor::default(), Revision::NEWEST_LEGACY, TransportKind::Stdio);
        let mut line = Line {
            revision: scored,
            transport,
            capabilities: Value::Null,
            has_session: false,
            is_bare: false,
            asked_for_logs: false,
            listen_id: None,
            progress: Default::default(),
            event_ids: Default::default(),
            last_call: None,
        };
        for meta in metas {
            let message = json!({"jsonrpc": "2.0", "method": "notifications/hello", "params": {"_meta": meta}});
            monitor.observe(&mut line, &Event::Message { message, open: Vec::new() });
        }
        let (section, findings) = Summary {
            monitor: &monitor,
            scored,
            transport,
            support: &BTreeMap::from([(scored, Support::Scored)]),
            capabilities: &Value::Null,
            was_probed: true,
            fuzzed: &[],
            reported: &[],
            called: &[],
        }
        .write();
        let row = section.revisions.iter().find(|row| row.support == Support::Scored).unwrap();
        assert!(row.failed.iter().any(|id| id == CHECK));
        (findings.into_iter().find(|finding| finding.rule == CHECK).unwrap(), row.failed_by_sdk == [CHECK])
    }

    #[test]
    fn an_sdks_fault_fails_the_check_but_is_a_note() {
        let (finding, is_sdks) = after(&[json!({"_fastmcp": {}})]);
        assert_eq!((finding.severity, finding.sdk.unwrap().name.as_str(), is_sdks), (Severity::Note, "FastMCP", true));
    }

    #[test]
    fn an_sdks_fault_does_not_hide_the_authors() {
        let (sdks, own) = (json!({"_fastmcp": {}}), json!({"_mine": 1}));
        for metas in [vec![json!({"_fastmcp": {}, "_mine": 1})], vec![sdks.clone(), own.clone()], vec![own, sdks]] {
            let (finding, is_sdks) = after(&metas);
            assert!(finding.message.contains("_mine"), "{}", finding.message);
            assert_eq!((finding.severity, finding.sdk, is_sdks), (Severity::Error, None, false));
        }
    }
}
