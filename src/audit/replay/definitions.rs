//! Findings that the list of tools alone shows.

use std::collections::HashSet;

use super::rerun::Rerun;
use super::{Attempt, Obstacle, Replayer};
use crate::catalog::ItemKind;
use crate::checks::conformance;
use crate::checks::lints;
use crate::engine::{Candidate, Rule};
use crate::protocol::client::Revision;
use crate::report::{Area, CheckStatus, Finding, Severity};

/// What the definitions show now.
pub(super) struct Review {
    findings: Vec<Finding>,
    /// The conformance checks that had something to judge.
    judged: Vec<String>,
}

impl Replayer<'_> {
    fn review_all(&self) -> Review {
        let server_name = self.audit.inventory.server_name();
        let revision = self.audit.engine.server.session.connector.revision.unwrap_or(Revision::NEWEST_LEGACY);
        let (section, mut findings) = conformance::review(&self.audit.inventory.definitions, revision);
        findings.extend(lints::review(server_name, &self.tools));
        let judged = section.checks.into_iter().filter(|check| check.status != CheckStatus::NotApplicable);
        Review { findings, judged: judged.map(|check| check.id).collect() }
    }

    pub(super) fn review(&self, rule: &'static Rule, finding: &Finding) -> Attempt {
        let Review { findings: now, judged } = self.reviewed.get_or_init(|| self.review_all());
        let is_of_traffic = finding.evidence.request.is_some() || !judged.contains(&finding.rule);
        if rule.section == Area::Conformance && is_of_traffic {
            // It names a tool if it took one of the fuzzer's calls to show it.
            return Err(Obstacle::Needs(if subjects(finding).next().is_some() { Rerun::Audit } else { Rerun::Probes }));
        }
        let blamed: HashSet<_> = subjects(finding).collect();
        let gone = subjects(finding).find(|name| self.tool(name).is_err());
        // The fix for a name is another name, so any tool may be the one that was blamed.
        let is_renamed = gone.is_some() && finding.evidence.pointers == ["/name"];
        let is_same = |seen: &&Finding| {
            seen.rule == finding.rule
                && seen.severity >= finding.severity.min(Severity::Warning)
                && (blamed.is_empty() || is_renamed || subjects(seen).any(|name| blamed.contains(name)))
        };
        if let Some(seen) = now.iter().find(is_same) {
            return Ok(Some(Candidate { severity: seen.severity, ..rule.candidate("", seen.message.clone()) }));
        }
        match gone {
            _ if !self.tools.iter().any(|tool| tool.kind == ItemKind::Tool) => Err(Obstacle::NoTools),
            Some(name) if !is_renamed => Err(Obstacle::Gone(name.clone())),
            _ => Ok(None),
        }
    }
}

fn subjects(finding: &Finding) -> impl Iterator<Item = &String> {
    finding.tool.iter().chain(&finding.tools)
}
