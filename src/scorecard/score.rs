//! The score: the product of the sections that ran.

use std::collections::BTreeMap;

use super::{Area, Evals, Finding, Grade, Load, Report, Section, Severity, ToolReport};

const BEST_WITH_AN_ERROR: u8 = 79;

impl Report {
    /// Works out the scores of the sections that are present, the total and the grade from the findings.
    pub fn tally(&mut self) {
        let has_errors = self.count(Severity::Error) > 0;
        let evals = self.sections.evals.as_ref().and_then(Evals::pass_rate);
        self.sections.evals.iter_mut().for_each(|section| section.score = evals.map(percent));
        let load = self.sections.load.as_ref().and_then(Load::error_rate).map(|errors| 1.0 - errors);
        self.sections.load.iter_mut().for_each(|section| section.score = load.map(percent));
        if (self.is_of_evals() && evals.is_none() && !self.tested_nothing) || (self.is_of_load() && load.is_none()) {
            self.tested_nothing = true;
            return;
        }
        let loaded_no_tool = self.is_of_load()
            && self.sections.load.iter().flat_map(|load| &load.operations).all(|operation| operation.tool.is_none());
        let called_nothing = !self.tools.is_empty() && (loaded_no_tool || self.calls() == 0);
        // A report is tallied again once its evals are in, and by then a robustness of nothing has been dropped.
        let was_to_call = self.sections.robustness.is_some() || self.tested_nothing;
        self.tested_nothing = was_to_call && called_nothing && !has_errors && evals.is_none();
        let robustness = self.robustness();
        let conformance = self.per_rule(Area::Conformance, 0.99, 0.9);
        let compatibility = self.per_rule(Area::Compatibility, 0.99, 0.99);
        self.sections.robustness = robustness.map(|fraction| Section { score: percent(fraction) });
        self.sections.conformance.iter_mut().for_each(|section| section.score = Some(percent(conformance)));
        self.sections.compatibility.iter_mut().for_each(|section| section.score = percent(compatibility));
        let ceiling = if has_errors { BEST_WITH_AN_ERROR } else { 100 };
        let optional: f64 = [robustness, evals, load].into_iter().flatten().product();
        let score = percent(optional * conformance * compatibility).min(ceiling);
        self.score = Some(score);
        self.grade = Some(match score {
            90.. => Grade::A,
            80.. => Grade::B,
            70.. => Grade::C,
            60.. => Grade::D,
            _ => Grade::F,
        });
    }

    fn findings_in(&self, section: Area) -> impl Iterator<Item = &Finding> + Clone {
        self.findings.iter().filter(move |finding| finding.section == section)
    }

    /// Each rule counts once, however many tools break it.
    fn per_rule(&self, section: Area, warning: f64, error: f64) -> f64 {
        let mut worst = BTreeMap::new();
        for finding in self.findings_in(section) {
            let severity = worst.entry(&finding.rule).or_insert(finding.severity);
            *severity = finding.severity.max(*severity);
        }
        worst.into_values().map(|severity| weigh(Some(severity), warning, error)).product()
    }

    /// `None` if the section did not run, or tested nothing.
    fn robustness(&self) -> Option<f64> {
        let findings = self.findings_in(Area::Robustness);
        let worst = |name: &str| {
            findings
                .clone()
                .filter(|finding| finding.tool.as_deref() == Some(name))
                .map(|finding| finding.severity)
                .max()
        };
        let is_called = |tool: &&ToolReport| tool.calls > 0 && self.sections.robustness.is_some();
        let called: Vec<f64> =
            self.tools.iter().filter(is_called).map(|tool| weigh(worst(&tool.name), 0.9, 0.0)).collect();
        let server_wide: Vec<&Finding> = findings.clone().filter(|finding| finding.tool.is_none()).collect();
        let mean = if called.is_empty() { 1.0 } else { called.iter().sum::<f64>() / called.len() as f64 };
        let fraction =
            server_wide.iter().fold(mean, |fraction, finding| fraction * weigh(Some(finding.severity), 0.98, 0.75));
        (!called.is_empty() || (!server_wide.is_empty() && !self.is_of_evals() && !self.is_of_load()))
            .then_some(fraction)
    }
}

fn weigh(severity: Option<Severity>, warning: f64, error: f64) -> f64 {
    match severity {
        Some(Severity::Error) => error,
        Some(Severity::Warning) => warning,
        Some(Severity::Note) | None => 1.0,
    }
}

/// Rounded down, but not because 0.29 × 100 falls just short of 29 in binary.
fn percent(fraction: f64) -> u8 {
    (fraction * 100.0 + 1e-9).floor() as u8
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn scored(tools: usize, findings: &[(Option<&str>, &str)]) -> (u8, Grade) {
        let tools: Vec<_> = (0..tools)
            .map(|index| json!({"name": format!("t{index}"), "calls": 1, "successes": 1, "status": "audited"}))
            .collect();
        let findings: Vec<_> = findings.iter().map(|(tool, severity)| json!({"id": "", "rule": "crash", "severity": severity, "tool": tool, "message": "", "evidence": {}})).collect();
        let mut report: Report = serde_json::from_value(json!({
            "format_version": 1, "auditor_version": "", "seed": 1, "score": 0, "grade": "F", "duration_ms": 0, "sections": {"robustness": {"score": 0}},
            "server": {"name": "", "version": "", "protocol_version": "", "transport": "stdio"}, "tools": tools, "findings": findings,
        }))
        .unwrap();
        report.tally();
        (report.score.unwrap(), report.grade.unwrap())
    }

    #[test]
    fn tools_are_averaged_and_server_findings_multiply() {
        assert_eq!(scored(4, &[(Some("t0"), "note"), (None, "note")]), (100, Grade::A));
        assert_eq!(scored(4, &[(Some("t0"), "warning")]), (97, Grade::A));
        assert_eq!(scored(4, &[(Some("t0"), "error"), (Some("t0"), "warning")]), (75, Grade::C));
        assert_eq!(scored(4, &[(Some("t0"), "error"), (None, "error"), (None, "warning")]), (55, Grade::F));
    }

    #[test]
    fn one_error_caps_a_large_server() {
        assert_eq!(scored(50, &[(Some("t0"), "error")]), (79, Grade::C));
    }
}
