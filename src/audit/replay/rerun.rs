//! Findings that no stored call can show: the part of the audit that showed them runs again, under the report's seed.

use std::time::Duration;

use globset::{Glob, GlobBuilder};

use super::{Attempt, Obstacle, Replayer};
use crate::audit::{Audit, Plan};
use crate::catalog::safety::{Names, Scope};
use crate::checks::registry;
use crate::engine::Candidate;
use crate::engine::Limits;
use crate::load::{Profile, Settings};
use crate::protocol::target::Target;
use crate::protocol::transport::Stop;
use crate::report::{Area, CheckStatus, Finding, Report, Severity, ToolReport, ToolStatus};

/// The load is rerun with the report's duration and sessions, up to these limits.
const LOAD_MILLISECONDS: (u64, u64) = (1000, 10_000);
const LOAD_SESSIONS: (u64, u64) = (2, 200);

/// What has to run again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rerun {
    Probes,
    /// The fuzzer's calls, and the probes.
    Audit,
    Load,
}

impl Replayer<'_> {
    /// Decides the attempts that wait for a rerun. All that need an audit share one, and all that need load.
    pub(super) async fn rerun(&mut self, attempts: &mut [Attempt]) {
        let is_due = |attempt: &Attempt, kind| matches!(attempt, Err(Obstacle::Needs(needed)) if *needed == kind);
        for kinds in [&[Rerun::Audit, Rerun::Probes][..], &[Rerun::Load]] {
            let due = kinds.iter().find(|kind| attempts.iter().any(|attempt| is_due(attempt, **kind)));
            let Some(&kind) = due else { continue };
            let now = self.run_again(kind).await;
            let is_unrestricted = self.audit.engine.sanitiser.allows_costly;
            for (finding, attempt) in self.report.findings.iter().zip(&mut *attempts) {
                if kinds.iter().any(|kind| is_due(attempt, *kind)) {
                    let compare = |now| Comparison { then: self.report, now, is_unrestricted }.judge(finding);
                    *attempt = now.as_ref().map_err(Clone::clone).and_then(compare);
                }
            }
        }
    }

    async fn run_again(&mut self, kind: Rerun) -> Result<Report, Obstacle> {
        let plan = self.plan_for(kind)?;
        let engine = &mut self.audit.engine;
        // It may hold a port or a lock.
        engine.close(Stop::Now).await;
        let mut again = Audit::new(self.audit.target.clone(), plan, engine.listener.clone())?;
        let ran = Box::pin(again.run(None)).await;
        let report = again.finish(false).await;
        ran?;
        let report = report.ok_or(Obstacle::NoTools)?;
        report.items().for_each(|tool| engine.budget.add(&tool.name, tool.calls));
        self.left_sandbox |= !report.contained;
        Ok(report)
    }

    fn plan_for(&self, kind: Rerun) -> Result<Plan, Obstacle> {
        let (own, engine) = (&self.audit.plan, &self.audit.engine);
        let mut held_back = own.held_back.clone();
        for tool in &self.tools {
            *held_back.entry(tool.name.clone()).or_default() += engine.budget.tally(tool).calls;
        }
        let (sections, load) = match kind {
            Rerun::Probes => (vec![Area::Conformance], None),
            Rerun::Audit => (Area::ALL.to_vec(), None),
            Rerun::Load => (Vec::new(), Some(self.short_load()?)),
        };
        Ok(Plan {
            scope: self.scope().map_err(|error| Obstacle::Stopped(error.to_string()))?,
            seed: self.report.seed,
            cases: None,
            limits: Limits { max_calls: engine.budget.calls_left(), ..own.limits },
            ignores: Vec::new(),
            sections,
            load,
            held_back,
            ..own.clone()
        })
    }

    /// Tools that the report's run did not call are left out again.
    fn scope(&self) -> Result<Scope, globset::Error> {
        let own = &self.audit.plan.scope;
        let called = self.report.items().filter(|tool| tool.calls > 0 && own.selects_name(&tool.name));
        let literal =
            |tool: &ToolReport| GlobBuilder::new(&globset::escape(&tool.name)).backslash_escape(false).build();
        let only = Names::new(&called.map(literal).collect::<Result<Vec<_>, _>>()?)?;
        let skipped = if only.is_empty() { Names::new(&[Glob::new("*")?])? } else { Names::default() };
        Ok(Scope { only, skipped, is_borrowed: true, ask: None, ..own.clone() })
    }

    fn short_load(&self) -> Result<Settings, Obstacle> {
        if matches!(&self.audit.target, Target::Remote(endpoint) if !endpoint.is_loopback()) {
            return Err(Obstacle::RemoteLoad);
        }
        let then = self.report.sections.load.clone().unwrap_or_default();
        let sessions = then.peak_sessions.clamp(LOAD_SESSIONS.0, LOAD_SESSIONS.1) as usize;
        let length = Duration::from_millis(then.duration_ms.clamp(LOAD_MILLISECONDS.0, LOAD_MILLISECONDS.1));
        Ok(Settings {
            patterns: Vec::new(),
            profile: Profile::soak(sessions, Duration::ZERO, length),
            rate: None,
            processes: 1,
            think_time: None,
            thresholds: Default::default(),
            allows_remote: false,
        })
    }
}

/// A report, and that of its rerun.
struct Comparison<'a> {
    then: &'a Report,
    now: &'a Report,
    /// No probe was held back to spare the server.
    is_unrestricted: bool,
}

impl Comparison<'_> {
    fn judge(&self, finding: &Finding) -> Attempt {
        let rule = registry::find(&finding.rule).map_err(|_| Obstacle::OtherRule)?;
        if let Some(seen) = self.now.findings.iter().find(|seen| is_same(finding, seen)) {
            return Ok(Some(Candidate { severity: seen.severity, ..rule.candidate("", seen.message.clone()) }));
        }
        let id = finding.evidence.probe.as_ref().unwrap_or(&finding.rule);
        let mut checks = self.now.sections.conformance.iter().flat_map(|section| &section.checks);
        let Some(check) = checks.find(|check| check.id == *id) else { return self.covers(finding).map(|()| None) };
        let reason = check.reason.clone().unwrap_or_default();
        match check.status {
            CheckStatus::Failed if *id == finding.rule || check.reported_as.as_ref() == Some(&finding.rule) => {
                Ok(Some(rule.candidate("", reason)))
            }
            // A crash and a hang hide each other.
            CheckStatus::Failed if check.reported_as.is_some() => Err(Obstacle::Check { id: id.clone(), reason }),
            CheckStatus::NotApplicable if !self.is_whole() => Err(Obstacle::Check { id: id.clone(), reason }),
            _ => self.reaches(finding.subjects()).map(|()| None),
        }
    }

    /// Whether the rerun covered all that the report did, so a check with nothing to judge means a dropped feature.
    fn is_whole(&self) -> bool {
        let (then, now) = (&self.then.server, &self.now.server);
        self.is_unrestricted
            && then.transport == now.transport
            && then.protocol_version <= now.protocol_version
            && self.now.findings.iter().all(|finding| finding.evidence.probe.is_none())
            && self.reaches(self.then.tools.iter().map(|tool| &tool.name)).is_ok()
    }

    /// Whether the rerun's calls could have shown the finding.
    fn covers(&self, finding: &Finding) -> Result<(), Obstacle> {
        if finding.under_load {
            let operations = || self.now.sections.load.iter().flat_map(|load| &load.operations);
            let loaded = self.then.sections.load.iter().flat_map(|load| &load.operations);
            let mut needed = loaded.filter_map(|operation| operation.tool.as_ref()).chain(&finding.tool);
            let is_missed = |name: &&String| {
                finding.tool.as_ref().is_none_or(|tool| tool == *name)
                    && operations().all(|operation| operation.tool.as_ref() != Some(name))
            };
            return match needed.find(is_missed) {
                Some(name) => Err(Obstacle::NotLoaded(name.clone())),
                None if operations().next().is_none() => Err(Obstacle::Stopped("the load made no request".to_owned())),
                None => Ok(()),
            };
        }
        match finding.subjects().next() {
            Some(_) => finding.subjects().try_for_each(|name| self.called(name).map(drop)),
            None if self.is_unrestricted => self.reaches(self.then.tools.iter().map(|tool| &tool.name)),
            None => Err(Obstacle::Spared),
        }?;
        self.reaches(finding.subjects())
    }

    fn called(&self, name: &String) -> Result<&ToolReport, Obstacle> {
        let tool = self.now.items().find(|tool| tool.name == *name).ok_or_else(|| Obstacle::Gone(name.clone()))?;
        let why = || tool.reason.clone().unwrap_or_default();
        if tool.calls > 0 { Ok(tool) } else { Err(Obstacle::CallPolicy { tool: name.clone(), why: why() }) }
    }

    /// Fails on one of these tools that worked then, and did not now.
    fn reaches<'n>(&self, names: impl Iterator<Item = &'n String>) -> Result<(), Obstacle> {
        let works = |tool: &ToolReport| tool.status == ToolStatus::Audited;
        let mut reached = names.filter(|name| self.then.items().any(|tool| tool.name == **name && works(tool)));
        reached.try_for_each(|name| works(self.called(name)?).then_some(()).ok_or(Obstacle::NotWorking(name.clone())))
    }
}

fn is_same(finding: &Finding, seen: &Finding) -> bool {
    let is_of_server = |finding: &Finding| finding.subjects().next().is_none();
    let is_serious = seen.severity >= finding.severity.min(Severity::Warning) || seen.sdk.is_some();
    let is_in_place = match &finding.evidence.probe {
        Some(_) => seen.evidence.probe == finding.evidence.probe,
        // A check of the traffic names whichever tool shows it first.
        None if finding.section == Area::Conformance => true,
        None if is_of_server(finding) => is_of_server(seen) && seen.evidence.probe.is_none(),
        None => seen.subjects().any(|name| finding.subjects().any(|own| own == name)),
    };
    seen.rule == finding.rule && is_serious && (seen.id == finding.id || is_in_place)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// With the tool `a` and the check `ping` in these states.
    fn report(tool: &str, check: &str) -> Report {
        let tools = json!([{"name": "a", "calls": 1, "successes": 0, "example": [], "status": tool}]);
        let mut report = Report { tools: serde_json::from_value(tools).unwrap(), ..Report::default() };
        let section =
            json!({"checks": [{"id": "ping", "level": "MUST", "status": check}], "revisions": [], "upgrade": []});
        report.sections.conformance = serde_json::from_value(section).unwrap();
        report
    }

    fn finding(changes: Value) -> Finding {
        let mut stored = json!({"id": "1", "rule": "ping", "severity": "error", "message": "", "evidence": {}});
        stored.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Finding::sample(stored)
    }

    /// `None` if it could not be told, else the severity with which it shows.
    fn judged(finding: &Finding, now: &Report, is_unrestricted: bool) -> Option<Option<Severity>> {
        let judged = Comparison { then: &report("audited", "failed"), now, is_unrestricted }.judge(finding);
        judged.ok().map(|seen| seen.map(|seen| seen.severity))
    }

    #[test]
    fn a_check_with_nothing_to_judge_is_fixed_only_after_a_whole_run() {
        let ping = finding(json!({}));
        assert_eq!(judged(&ping, &report("audited", "not-applicable"), true), Some(None));
        assert_eq!(judged(&ping, &report("audited", "not-applicable"), false), None);
        assert_eq!(judged(&ping, &report("not-reached", "not-applicable"), true), None);
    }

    #[test]
    fn what_is_now_known_as_the_sdks_shows_as_a_note() {
        let mut now = report("audited", "passed");
        now.findings.push(finding(json!({"severity": "note", "sdk": {"name": "an SDK"}})));
        assert_eq!(judged(&finding(json!({})), &now, true), Some(Some(Severity::Note)));
    }

    #[test]
    fn a_shared_finding_needs_each_of_its_tools() {
        let shared = |tools| finding(json!({"rule": "crash", "tools": tools}));
        assert_eq!(judged(&shared(json!(["a"])), &report("audited", "passed"), true), Some(None));
        assert_eq!(judged(&shared(json!(["a"])), &report("not-reached", "passed"), true), None);
        assert_eq!(judged(&shared(json!(["a", "b"])), &report("audited", "passed"), true), None);
    }
}
