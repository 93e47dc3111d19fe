//! Whether a report passes.

use super::score::BEST_WITH_AN_ERROR;
use super::{LoadLimits, Passed, Report, Severity, TestStatus};
use crate::util::text::count;

#[derive(Debug, Clone, Copy, Default)]
pub struct Gate {
    threshold: Option<u8>,
    load: LoadLimits,
}

impl Report {
    /// The gate's stored verdict, or the default gate's for a report that has none.
    pub fn verdict(&self) -> Passed {
        self.gate.clone().unwrap_or_else(|| Gate::default().judge(self))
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
            Some(threshold) if threshold > BEST_WITH_AN_ERROR && report.count(Severity::Error) > 0 => {
                Passed::No(format!("an error keeps any score below {threshold}"))
            }
            threshold if !faults.is_empty() && (threshold.is_none() || report.baseline.is_some()) => {
                Passed::No(faults.join(" and "))
            }
            _ if !breaches.is_empty() => Passed::No(breaches.join(", and ")),
            _ if let Some(shortfall) = report.shortfall() => Passed::Undecided(shortfall),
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
