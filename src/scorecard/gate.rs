//! Whether a report passes, and which findings the user has set aside.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, LoadLimits, Report, Severity, TestStatus};
use crate::rules;
use crate::text::count;

#[derive(Debug, Clone, Copy, Default)]
pub struct Gate {
    threshold: Option<u8>,
    load: LoadLimits,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", content = "reason")]
pub enum Passed {
    #[serde(rename = "passed")]
    Yes,
    /// With the reason.
    #[serde(rename = "failed")]
    No(String),
    /// Too little could be tested to say, for this reason.
    #[serde(rename = "undecided")]
    Undecided(String),
}

impl Report {
    /// The gate's stored verdict, or the default gate's for a report that has none.
    pub fn verdict(&self) -> Passed {
        self.gate.clone().unwrap_or_else(|| Gate::default().judge(self))
    }

    /// Puts beside each ignored finding the reason that was given for it.
    pub fn explain_ignored(&mut self, ignores: &[Ignore]) {
        for finding in &mut self.ignored {
            let reason =
                ignores.iter().filter(|ignore| ignore.covers(finding)).find_map(|ignore| ignore.reason.clone());
            finding.ignored_because = reason;
        }
    }
}

impl Gate {
    pub fn new(threshold: Option<u8>, load: LoadLimits) -> Self {
        Self { threshold, load }
    }

    /// Stores the verdict in the report. A run that `broke_off` before its audit cannot pass.
    pub fn decide(self, report: &mut Report, broke_off: bool) {
        report.gate = Some(match self.judge(report) {
            Passed::Yes if broke_off => Passed::Undecided("the server could not be audited".to_owned()),
            passed => passed,
        });
    }

    fn judge(self, report: &Report) -> Passed {
        let evals = |status| report.sections.evals.as_ref().map_or(0, |evals| evals.unexcused(status));
        let faults = [(report.count(Severity::Error), "error"), (evals(TestStatus::Failed), "failed eval")];
        let faults: Vec<_> =
            faults.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
        let faults = report.baseline.as_ref().map_or(faults, |baseline| report.newly_wrong(baseline));
        let errored = evals(TestStatus::Errored);
        let breaches: Vec<_> = report.sections.load.iter().flat_map(|load| self.load.breaches(load)).collect();
        match self.threshold {
            _ if report.is_locked_out() => Passed::Undecided("the server wants credentials".to_owned()),
            Some(threshold) if report.score.is_some_and(|score| score < threshold) => {
                Passed::No(format!("the score is below {threshold}"))
            }
            threshold if !faults.is_empty() && (threshold.is_none() || report.baseline.is_some()) => {
                Passed::No(faults.join(" and "))
            }
            _ if !breaches.is_empty() => Passed::No(breaches.join(", and ")),
            _ if errored > 0 => Passed::Undecided(format!("{} could not be run", count(errored, "eval"))),
            _ if report.sections.evals.is_some() && !report.has_judged_evals() => {
                Passed::Undecided("no eval was run".to_owned())
            }
            _ if report.tested_nothing && report.is_of_load() => Passed::Undecided("no tool was loaded".to_owned()),
            _ if report.tested_nothing => Passed::Undecided("no tool was called".to_owned()),
            _ => Passed::Yes,
        }
    }
}

/// `RULE` or `RULE:TOOL`.
#[derive(Debug, Clone)]
pub struct Ignore {
    rule: &'static str,
    tool: Option<GlobMatcher>,
    reason: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum IgnoreError {
    #[error(transparent)]
    Rule(#[from] rules::UnknownRule),
    #[error(transparent)]
    Tool(#[from] globset::Error),
}

impl FromStr for Ignore {
    type Err = IgnoreError;

    fn from_str(text: &str) -> Result<Self, IgnoreError> {
        let (rule, tool) = text.split_once(':').map_or((text, None), |(rule, tool)| (rule, Some(tool)));
        Self::new(rule, tool, None)
    }
}

impl Ignore {
    pub fn new(rule: &str, tool: Option<&str>, reason: Option<&str>) -> Result<Self, IgnoreError> {
        Ok(Self {
            rule: rules::find(rule)?.id,
            tool: tool.map(Glob::new).transpose()?.map(|glob| glob.compile_matcher()),
            reason: reason.map(str::to_owned),
        })
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        let mut tools = finding.tool.iter().chain(&finding.tools).peekable();
        finding.rule == self.rule
            && self.tool.as_ref().is_none_or(|glob| tools.peek().is_some() && tools.all(|tool| glob.is_match(tool)))
    }
}
