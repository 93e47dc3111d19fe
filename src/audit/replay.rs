//! Runs the findings of a stored report again, under the call policy and in the sandbox of an audit.

mod attempt;
mod definitions;
mod example;
mod rerun;
mod script;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Audit, AuditError};
use crate::catalog::Tool;
use crate::catalog::safety::CallPolicy;
use crate::checks::registry;
use crate::engine::Halt;
use crate::engine::perform::PerformError;
use crate::engine::progress::Progress;
use crate::engine::{Candidate, Proof};
use crate::report::{FORMAT_VERSION, Finding, Replay, Replayed, Report, Severity, Status};
use crate::sandbox::Denial;

/// For a fault that may not show every time.
const TRIES: usize = 4;

/// Why a finding was not really tried.
#[derive(Debug, Clone, thiserror::Error)]
enum Obstacle {
    #[error("replay cannot run findings of this rule")]
    OtherRule,
    #[error("no stored call can show it")]
    Needs(rerun::Rerun),
    #[error("it showed under load, and replay loads only this machine; use `mcp-audit load --allow-remote`")]
    RemoteLoad,
    #[error("the load found no working call of `{0}`; use `mcp-audit load`, with the flags of the report's run")]
    NotLoaded(String),
    #[error("its requests go only to a server that we launched, or with --include-writes")]
    Spared,
    #[error("the check `{id}` could not tell: {reason}")]
    Check { id: String, reason: String },
    #[error("the sandbox may be the cause: {0}")]
    Refused(String),
    #[error("the call came to no verdict: {0}")]
    Unjudged(&'static str),
    #[error("the report holds no call that shows it")]
    NoCall,
    #[error("the server no longer lists `{0}`")]
    Gone(String),
    #[error("the server lists no tools")]
    NoTools,
    #[error("`{tool}` is not called: {why}")]
    CallPolicy { tool: String, why: String },
    #[error("the arguments for `{0}` were redacted in the report")]
    Redacted(String),
    #[error("the arguments for `{0}` cannot be checked for safety")]
    Unguardable(String),
    #[error("the stored arguments for `{0}` were not safe to send as they are; allow a value with --value")]
    Altered(String),
    #[error("no earlier call returned a value for {0}")]
    MissingCapture(String),
    #[error("the earlier call of `{tool}` failed: {verdict}")]
    EarlierCall { tool: String, verdict: &'static str },
    #[error("`{0}` may cost money, so it gets too few calls for this check; --allow-tool lifts the cap")]
    RateLimited(String),
    #[error("the call now ends in another way, which hides the fault: {0}")]
    Hidden(&'static str),
    #[error("`{0}` does not succeed on a call that worked in the audit")]
    NotWorking(String),
    #[error("`{0}` answers differently each time, so it cannot show a change")]
    Unsteady(String),
    #[error("the audit saw this in the sandbox, and changes to files cannot be watched outside it")]
    Unwatched,
    #[error("the sandbox refused the call a connection; allow it with --allow-net")]
    NoNetwork,
    #[error("the sandbox refused the call a write or a signal; on a throw-away target, use --allow-tool")]
    Denied,
    #[error("{0}")]
    Stopped(String),
}

impl From<Halt> for Obstacle {
    fn from(halt: Halt) -> Self {
        Self::Stopped(halt.to_string())
    }
}

impl From<AuditError> for Obstacle {
    fn from(error: AuditError) -> Self {
        Self::Stopped(error.to_string())
    }
}

impl From<Denial> for Obstacle {
    fn from(denial: Denial) -> Self {
        if denial == Denial::Network { Self::NoNetwork } else { Self::Denied }
    }
}

impl From<PerformError> for Obstacle {
    fn from(error: PerformError) -> Self {
        Self::Stopped(error.to_string())
    }
}

/// The fault as it showed this time; `None` if it was really tried and did not show.
type Attempt = Result<Option<Candidate>, Obstacle>;

struct Replayer<'a> {
    audit: &'a mut Audit,
    report: &'a Report,
    /// Under `--baseline`, the run that is held against `report`.
    audited: Option<&'a Report>,
    /// Whether a rerun made calls outside the sandbox.
    left_sandbox: bool,
    tools: Vec<Arc<Tool>>,
    /// Whether each tool's example still succeeds, where that could be tried.
    working: HashMap<String, Option<bool>>,
    reviewed: OnceCell<definitions::Review>,
}

pub async fn replay(audit: &mut Audit, report: &Report, audited: Option<&Report>) -> Result<Replay, AuditError> {
    let tools = audit.open().await?;
    audit.engine.announce(Progress::Planned { steps: report.findings.len() });
    let (working, reviewed) = Default::default();
    let mut replayer = Replayer { audit, report, audited, left_sandbox: false, tools, working, reviewed };
    let mut attempts = replayer.all().await;
    replayer.rerun(&mut attempts).await;
    let contained = !replayer.left_sandbox && audit.is_contained();
    let findings = report.findings.iter().zip(attempts).map(|(finding, attempt)| write_up(audit, finding, attempt));
    Ok(Replay {
        format_version: FORMAT_VERSION,
        contained,
        findings: findings.collect(),
        notices: audit.notices.iter().map(|notice| audit.presentable(notice)).collect(),
    })
}

fn write_up(audit: &Audit, finding: &Finding, attempt: Attempt) -> Replayed {
    // A fault that turns out to be the SDK's does not fail the replay.
    let is_note = matches!(&attempt, Ok(Some(seen)) if seen.severity == Severity::Note);
    let (status, reason) = match attempt {
        Ok(None) if finding.under_load => (Status::Fixed, Some("it did not show in a short load".to_owned())),
        Ok(Some(seen)) => (Status::StillFailing, Some(seen.message)),
        Ok(None) => (
            Status::Fixed,
            finding.intermittent.then(|| format!("it was intermittent, and did not show in {TRIES} tries")),
        ),
        Err(obstacle) => (Status::CouldNotRun, Some(obstacle.to_string())),
    };
    let shown = |text: &str| audit.presentable(text);
    Replayed {
        id: shown(&finding.id),
        rule: shown(&finding.rule),
        severity: if is_note { Severity::Note } else { finding.severity },
        tool: finding.tool.as_deref().map(shown),
        tools: finding.tools.iter().map(|name| shown(name)).collect(),
        called: finding.called.as_deref().map(shown),
        message: shown(&finding.message),
        status,
        reason: reason.as_deref().map(shown),
    }
}

impl Replayer<'_> {
    /// As in the audit, tools that the user allowed run last and uncontained.
    async fn all(&mut self) -> Vec<Attempt> {
        let (findings, mut inside) = (&self.report.findings, Vec::new());
        for finding in findings {
            let is_outside = !self.is_inside() || self.policy_outside(finding) == Some(CallPolicy::Allowed);
            inside.push(if is_outside { None } else { Some(self.one(finding).await) });
        }
        if self.is_inside() && inside.iter().any(Option::is_none) {
            self.leave_sandbox().await;
        }
        let mut attempts = Vec::new();
        for (finding, attempt) in findings.iter().zip(inside) {
            attempts.push(match attempt {
                Some(attempt) => attempt,
                None => self.one(finding).await,
            });
        }
        attempts
    }

    async fn leave_sandbox(&mut self) {
        self.audit.launch.leave_sandbox(&mut self.audit.engine).await;
        self.working.clear();
        for tool in &self.tools {
            if self.audit.plan.scope.policy(tool, false) == CallPolicy::RateLimited {
                self.audit.engine.budget.rate_limit(tool, self.audit.plan.allowance(tool));
            }
        }
    }

    async fn one(&mut self, finding: &Finding) -> Attempt {
        self.audit.engine.announce(Progress::Step(format!("replaying {}", finding.rule)));
        let is_chancy = finding.intermittent
            || registry::find(&finding.rule).is_ok_and(
                |rule| matches!(rule.proof, Proof::Experiment(experiment) if experiment.method().repeats > 1),
            );
        for _ in 0..if is_chancy { TRIES } else { 1 } {
            if let Some(seen) = self.attempt(finding).await? {
                return Ok(Some(seen));
            }
        }
        // Its one stored call says nothing of the other tools.
        let is_shared = finding.called.is_some() && finding.tools.len() > 1;
        if is_shared { Err(Obstacle::Needs(rerun::Rerun::Audit)) } else { Ok(None) }
    }

    fn is_inside(&self) -> bool {
        self.audit.is_contained()
    }

    fn policy_outside(&self, finding: &Finding) -> Option<CallPolicy> {
        Some(self.audit.plan.scope.policy(self.tool(finding.called.as_ref()?).ok()?.as_ref(), false))
    }

    fn tool(&self, name: &str) -> Result<Arc<Tool>, Obstacle> {
        self.tools.iter().find(|tool| tool.name == name).cloned().ok_or_else(|| Obstacle::Gone(name.to_owned()))
    }
}
