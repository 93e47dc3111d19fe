//! One pass: the evals, then the audit that they seed, and one report of both.

use std::sync::Arc;
use std::time::Instant;

use super::{Audit, AuditError, Plan, dry_run, leads};
use crate::engine::progress::Listener;
use crate::evals::{Evaluation, Traffic};
use crate::protocol::target::Target;
use crate::report::{Finding, Report, ServerInfo};
use crate::util::secrets::Secrets;

pub struct Pass {
    /// `None` when only evals are run.
    pub audit: Option<Audit>,
    pub evals: Evaluation,
    plan: Plan,
    secrets: Secrets,
    listener: Listener,
    /// From the evals' servers that are not the audited one.
    elsewhere: Vec<Finding>,
    is_dry_run: bool,
    began: Instant,
}

impl Pass {
    pub fn new(audited: Option<Target>, plan: Plan, evals: Evaluation, listener: Listener) -> Result<Self, AuditError> {
        let mut audit = audited.map(|target| Audit::new(target, plan.clone(), listener.clone())).transpose()?;
        if let Some(audit) = &mut audit
            && !evals.context.options.models.is_empty()
        {
            audit.inputs.advisor = Some(evals.context.clone());
        }
        let secrets = evals.context.secrets.clone();
        Ok(Self {
            audit,
            evals,
            plan,
            secrets,
            listener,
            elsewhere: Vec::new(),
            is_dry_run: false,
            began: Instant::now(),
        })
    }

    /// Lists what would be run, and calls nothing.
    pub async fn rehearse(&mut self) -> Result<(), AuditError> {
        self.is_dry_run = true;
        match &mut self.audit {
            Some(audit) => dry_run::rehearse(audit).await,
            None => Ok(()),
        }
    }

    /// It may be dropped at any point; [`Self::finish`] still reports.
    pub async fn run(&mut self) -> Result<(), AuditError> {
        self.check_names_early().await?;
        self.evals.run().await;
        let is_audited = |traffic: &Traffic| self.audit.as_ref().is_some_and(|audit| traffic.is_of(&audit.target));
        let (own, others): (Vec<_>, Vec<_>) = self.evals.context.traffic().into_iter().partition(is_audited);
        for traffic in others.iter().filter(|traffic| !traffic.candidates.is_empty()) {
            let plan = Plan { supplied: Vec::new(), scope: self.plan.scope.borrowed(), ..self.plan.clone() };
            let mut audit = Audit::new(traffic.target.clone(), plan, self.listener.clone())?;
            self.elsewhere.extend(leads::examine(&mut audit, traffic).await);
        }
        match &mut self.audit {
            Some(audit) => audit.run(own.first()).await,
            None => Ok(()),
        }
    }

    /// Evals come before the audit lists the tools, so a misspelt name is looked for on a launch of its own.
    async fn check_names_early(&self) -> Result<(), AuditError> {
        let is_due = self.plan.scope.has_names() && !self.evals.planned().is_empty();
        let (Some(audited), true) = (&self.audit, is_due) else { return Ok(()) };
        let mut audit = Audit::new(audited.target.clone(), self.plan.clone(), Arc::new(|_| {}))?;
        let listed = audit.list().await;
        audit.finish(false).await;
        match listed {
            Err(unmatched @ AuditError::Unmatched(_)) => Err(unmatched),
            // The audit itself reports any other failure.
            _ => Ok(()),
        }
    }

    /// Whether the audited server's list of tools was read to its end; `None` if no server is audited.
    pub fn listed(&self) -> Option<bool> {
        self.audit.as_ref().map(|audit| audit.inventory.is_whole)
    }

    /// `None` if there is nothing to tell: no connection was made, and no eval was asked for.
    pub async fn finish(self, interrupted: bool) -> Option<Report> {
        let (section, notices) = self.evals.finish(self.is_dry_run);
        let audited = match self.audit {
            Some(audit) => audit.finish(interrupted).await,
            None => None,
        };
        let mut report = match audited {
            Some(report) => report,
            None => section.as_ref().map(|_| of_evals(&self.evals.context.traffic(), self.plan.seed))?,
        };
        let is_locked_out = report.is_locked_out();
        for finding in self.elsewhere {
            if report.findings.iter().chain(&report.ignored).all(|known| known.id != finding.id) {
                report.file(finding, &self.plan.ignores);
            }
        }
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        report.notices.extend(notices);
        (report.sections.evals, report.interrupted) = (section, interrupted);
        report.duration_ms = self.began.elapsed().as_millis() as u64;
        report.rewrite_text(&|text| self.secrets.redact(text));
        if !is_locked_out {
            report.tally();
        }
        Some(report)
    }
}

/// A report on the evals' servers, which is named after the first.
fn of_evals(servers: &[Traffic], seed: u64) -> Report {
    let server = servers.first().map(|traffic| ServerInfo::from(&traffic.greeting)).unwrap_or_default();
    let mut report = Report::new(server, seed);
    for (traffic, tool) in servers.iter().flat_map(|seen| seen.tools.iter().map(move |tool| (seen, tool))) {
        let used = traffic.report(tool);
        match report.tools.iter_mut().find(|known| known.name == used.name) {
            Some(known) => {
                let (calls, successes) = (known.calls + used.calls, known.successes + used.successes);
                if (used.successes, used.calls) > (known.successes, known.calls) {
                    *known = used;
                }
                (known.calls, known.successes) = (calls, successes);
            }
            None => report.tools.push(used),
        }
    }
    report
}
