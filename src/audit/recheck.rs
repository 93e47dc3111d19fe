//! Compares a finished run with its baseline, and replays the findings and examples that the run did not meet.

mod examples;

use std::collections::BTreeMap;

use super::{Audit, Plan};
use crate::catalog::safety::CallPolicy;
use crate::checks::registry;
use crate::checks::rules::last_words;
use crate::engine::Causes;
use crate::engine::Limits;
use crate::engine::progress::Listener;
use crate::protocol::target::Target;
use crate::report::Status;
use crate::report::{Area, Baseline, BaselineState, CheckStatus, Finding, Report, Severity, ToolReport, Unchecked};
use crate::util::text::signature;

const STOPPED: &str = "the run did not get that far";

/// A tool's example, and the call that is blamed, for two findings.
const CALLS_FOR_REPLAY: usize = 4;

/// The rate-limited calls that an audit leaves unspent, so that this baseline can be replayed within the same allowance.
pub fn reserve(earlier: &Report) -> BTreeMap<String, usize> {
    let serious = earlier.findings.iter().filter(|finding| finding.severity > Severity::Note);
    let examples = examples::of(earlier);
    let tools = serious
        .chain(&examples)
        .flat_map(|finding| finding.before.iter().map(|call| &call.tool).chain(&finding.called));
    tools.map(|tool| (tool.clone(), CALLS_FOR_REPLAY)).collect()
}

pub struct Recheck<'a> {
    pub earlier: &'a Report,
    pub file: String,
    pub plan: &'a Plan,
    /// `None` unless the run was an audit that completed.
    pub audited: Option<&'a Target>,
    /// Whether the server's list of tools was read to its end.
    pub is_listed: bool,
}

enum Fate {
    Fixed,
    /// With what was seen this time.
    StillFailing(String),
    Unchecked(String),
}

impl Recheck<'_> {
    /// Stores the comparison in the report. The replay ends early when `stop` does.
    pub async fn run(&self, report: &mut Report, listener: Listener, stop: impl Future<Output = ()>) {
        let mut unmet = report.match_findings(self.earlier, cause);
        unmet.extend(examples::of(self.earlier).into_iter().filter(|example| self.is_due(example, report)));
        let mut sorted = Report::default();
        unmet.into_iter().for_each(|finding| sorted.file(finding, &self.plan.ignores));
        let (mut fates, mut to_replay) = (Vec::new(), Vec::new());
        for finding in sorted.findings {
            match self.without_replay(&finding, report) {
                Some(fate) => fates.push((finding, fate)),
                None => to_replay.push(finding),
            }
        }
        if let Some(target) = self.audited
            && !to_replay.is_empty()
        {
            let stored = Report { findings: to_replay, ..self.earlier.clone() };
            let replayed = self.replay(target, &stored, report, listener, stop).await;
            fates.extend(stored.findings.into_iter().enumerate().map(|(position, finding)| match &replayed {
                Ok(all) => match &all[position] {
                    (Status::Fixed, _) => (finding, Fate::Fixed),
                    (Status::StillFailing, seen) => (finding, Fate::StillFailing(seen.clone())),
                    (Status::CouldNotRun, reason) => (finding, Fate::Unchecked(reason.clone())),
                },
                Err(reason) => (finding, Fate::Unchecked(reason.clone())),
            }));
        }
        let mut baseline = Baseline {
            file: self.file.clone(),
            score: self.earlier.score,
            evals: report.compare_evals(self.earlier),
            ..Baseline::default()
        };
        // The tools of a report of evals may be those of several servers.
        if self.audited.is_some() && self.is_listed && report.is_of_an_audit() && !self.earlier.is_of_evals() {
            baseline.breaking_changes =
                report.breaking_changes(self.earlier, |name| self.plan.scope.selects_name(name));
        }
        let has_more = fates.iter().any(|(_, fate)| matches!(fate, Fate::StillFailing(_)));
        for (finding, fate) in fates {
            let is_example = examples::is_example(&finding);
            match fate {
                Fate::Fixed if is_example => {}
                Fate::Unchecked(_) if is_example && examples::reached(&finding, report).is_some() => {}
                Fate::StillFailing(message) if is_example => {
                    let (severity, baseline_state) = (Severity::Error, Some(BaselineState::New));
                    if report.findings.iter().all(|own| own.id != finding.id) {
                        report.findings.push(Finding { severity, message, baseline_state, ..finding });
                    }
                }
                Fate::Fixed => baseline.fixed.push(finding),
                Fate::Unchecked(reason) => baseline.unchecked.push(Unchecked { finding, reason }),
                Fate::StillFailing(_) => report.put_back(finding, self.earlier),
            }
        }
        baseline.unchecked.sort_by_key(|entry| std::cmp::Reverse(entry.finding.severity));
        if has_more {
            report.tally();
        }
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        report.baseline = Some(baseline);
    }

    /// A tool that is gone is a breaking change already, and only an audit's calls are held against an example.
    fn is_due(&self, example: &Finding, report: &Report) -> bool {
        let is_listed = report.tools.iter().any(|tool| example.concerns(&tool.name));
        report.is_of_an_audit() && (is_listed || !self.is_listed) && !examples::has_worked(example, report)
    }

    /// `None` if only a replay can tell.
    fn without_replay(&self, finding: &Finding, report: &Report) -> Option<Fate> {
        let unchecked = |reason: &str| Some(Fate::Unchecked(reason.to_owned()));
        let is_called = |name: &String| report.items().any(|tool| tool.name == *name && tool.successes > 0);
        // A crash in a probe is a finding of robustness, but only the probe shows it.
        let is_of_a_probe = finding.evidence.probe.is_some()
            || (finding.called.is_none() && finding.tool.is_none() && finding.evidence.request.is_some());
        let section = if is_of_a_probe { Area::Conformance } else { finding.section };
        let checks = || report.sections.conformance.iter().flat_map(|section| &section.checks);
        let has_passed = |id: &str| checks().any(|check| check.id == id && check.status == CheckStatus::Passed);
        let is_narrowed = report.tools.iter().any(|tool| !self.plan.scope.selects_name(&tool.name));
        if report.interrupted || report.is_locked_out() {
            unchecked(STOPPED)
        } else if !finding.subjects().all(|name| self.plan.scope.selects_name(name)) {
            unchecked("this run left the tool out")
        } else if finding.under_load {
            let was_loaded = report.is_of_load() && !report.tested_nothing && finding.subjects().all(is_called);
            if was_loaded {
                Some(Fate::Fixed)
            } else {
                unchecked("it showed under load, so `mcp-audit load` checks it")
            }
        } else if self.audited.is_none() || !self.plan.sections.contains(&section) {
            unchecked("this run left its section out")
        } else if let Some(probe) = &finding.evidence.probe {
            has_passed(probe).then_some(Fate::Fixed)
        } else {
            // The probes are the same in every run; the calls are only under the same seed.
            let is_repeated = is_of_a_probe
                || match &finding.tool {
                    Some(tool) => report.seed == self.earlier.seed && is_called(tool),
                    None => !is_narrowed,
                };
            (is_repeated && has_passed(&finding.rule)).then_some(Fate::Fixed)
        }
    }

    /// On a launch of its own, since the audit may have ended outside the sandbox.
    async fn replay(
        &self,
        target: &Target,
        stored: &Report,
        report: &mut Report,
        listener: Listener,
        stop: impl Future<Output = ()>,
    ) -> Result<Vec<(Status, String)>, String> {
        let made: usize = report.items().map(|tool| tool.calls).sum();
        let limits =
            Limits { max_calls: self.plan.limits.max_calls.map(|most| most.saturating_sub(made)), ..self.plan.limits };
        let spent = |tool: &ToolReport| {
            // Calls in the sandbox cost nothing, and the report does not tell them apart.
            let kept = self.plan.held_back.get(&tool.name).copied().unwrap_or_default();
            (tool.name.clone(), tool.calls.min(CallPolicy::RATE_LIMITED_CALLS - kept))
        };
        let held_back = report.tools.iter().map(spent).collect();
        let plan = Plan { seed: stored.seed, limits, load: None, held_back, ..self.plan.clone() };
        let mut audit = Audit::new(target.clone(), plan, listener).map_err(|error| error.to_string())?;
        let replayed = tokio::select! {
            biased;
            () = stop => None,
            replayed = super::replay::replay(&mut audit, stored, Some(report)) => Some(replayed),
        };
        report.interrupted = replayed.is_none();
        audit.finish(report.interrupted).await;
        let findings = replayed.ok_or(STOPPED)?.map_err(|error| error.to_string())?.findings;
        Ok(findings.into_iter().map(|found| (found.status, found.reason.unwrap_or_default())).collect())
    }
}

fn cause(finding: &Finding) -> Option<String> {
    let rule = registry::find(&finding.rule).ok().filter(|rule| rule.causes == Causes::Several)?;
    let sent = finding.arguments.as_ref().map(crate::util::json::strings).unwrap_or_default();
    let stderr = finding.evidence.stderr.as_deref().unwrap_or_default();
    Some(signature(if rule.proof.is_fatal() { last_words(stderr) } else { &finding.message }, &sent))
}
