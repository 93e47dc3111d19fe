//! The score: the product of the sections that ran.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    Area, Evals, Finding, Grade, Load, Reach, Report, Section, Severity, ToolReport, ToolStatus, readable_name,
};

pub(super) const BEST_WITH_AN_ERROR: u8 = 79;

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
        let called_nothing = match &self.reach {
            Some(reach) => self.selected(reach).iter().all(|tool| tool.calls == 0),
            None => !self.tools.is_empty() && (loaded_no_tool || self.calls() == 0),
        };
        // A load run sets `tested_nothing` beforehand, to say that it was to call tools.
        let was_to_call = self.was_fuzzed() || self.tested_nothing;
        self.tested_nothing = was_to_call && called_nothing && !has_errors && evals.is_none();
        let is_scored = self.reach.as_ref().is_none_or(|reach| !self.tested_nothing && self.has_tested_enough(reach));
        let robustness = if is_scored { self.robustness() } else { None };
        let conformance = self.per_rule(Area::Conformance, 0.99, 0.9);
        let compatibility = self.per_rule(Area::Compatibility, 0.99, 0.99);
        self.sections.robustness = robustness.map(|fraction| Section { score: percent(fraction) });
        self.sections.conformance.iter_mut().for_each(|section| section.score = Some(percent(conformance)));
        self.sections.compatibility.iter_mut().for_each(|section| section.score = percent(compatibility));
        let ceiling = if has_errors { BEST_WITH_AN_ERROR } else { 100 };
        let optional: f64 = [robustness, evals, load].into_iter().flatten().product();
        let score = percent(optional * conformance * compatibility).min(ceiling);
        self.score = is_scored.then_some(score);
        self.grade = self.score.map(|score| match score {
            90.. => Grade::A,
            80.. => Grade::B,
            70.. => Grade::C,
            60.. => Grade::D,
            _ => Grade::F,
        });
    }

    fn findings_in(&self, section: Area) -> impl Iterator<Item = &Finding> + Clone {
        self.findings.iter().filter(move |finding| finding.section == section && finding.is_fault())
    }

    /// Each rule counts once, however many tools break it.
    fn per_rule(&self, section: Area, warning: f64, error: f64) -> f64 {
        let mut worst = BTreeMap::new();
        for finding in self.findings_in(section) {
            let severity = worst.entry(&finding.rule).or_insert(finding.severity);
            *severity = finding.severity.max(*severity);
        }
        worst.into_values().map(|severity| if severity == Severity::Error { error } else { warning }).product()
    }

    /// A tool with an error was tested, even if the error kept it from ever succeeding.
    fn has_tested_enough(&self, reach: &Reach) -> bool {
        let errors = self.findings_in(Area::Robustness).filter(|finding| finding.severity == Severity::Error);
        let (broken, selected): (HashSet<_>, _) = (errors.flat_map(Finding::subjects).collect(), self.selected(reach));
        let is_tested = |tool: &&&ToolReport| tool.status == ToolStatus::Audited || broken.contains(&tool.name);
        reach.is_met(selected.iter().filter(is_tested).count(), selected.len())
    }

    /// Points earned over points earned and lost. Only a reached tool earns, so a tool that stops working cannot
    /// raise it. `None` if the section did not run, or tested nothing.
    fn robustness(&self) -> Option<f64> {
        let selected = self.reach.as_ref().map(|reach| self.selected(reach)).unwrap_or_default();
        let names: HashSet<_> = selected.iter().map(|tool| &tool.name).collect();
        let (mut lost, mut server_wide) = (BTreeMap::<&String, f64>::new(), Vec::new());
        for finding in self.findings_in(Area::Robustness) {
            let (cost, factor) = price(finding);
            let subjects: BTreeSet<_> = finding.subjects().collect();
            server_wide.extend(subjects.is_empty().then_some(factor));
            for name in subjects {
                if names.contains(name) || readable_name(name).is_none() {
                    let worst = lost.entry(name).or_default();
                    *worst = worst.max(cost);
                } else {
                    server_wide.push(factor);
                }
            }
        }
        let factor: f64 = server_wide.iter().product();
        if selected.iter().all(|tool| tool.calls == 0) {
            return (!server_wide.is_empty() && !self.is_of_evals() && !self.is_of_load()).then_some(factor);
        }
        let reached = selected.iter().filter(|tool| tool.status == ToolStatus::Audited);
        let earned: f64 = reached.map(|tool| 1.0 - lost.get(&tool.name).unwrap_or(&0.0)).sum();
        Some(if earned > 0.0 { factor * earned / (earned + lost.values().sum::<f64>()) } else { 0.0 })
    }
}

/// What a fault costs a tool, out of one point; and what it leaves of the section if it is the whole server's.
fn price(fault: &Finding) -> (f64, f64) {
    match (fault.severity, fault.extreme) {
        (Severity::Error, false) => (1.0, 0.75),
        (Severity::Error, true) => (0.25, 0.9),
        (_, false) => (0.1, 0.98),
        (_, true) => (0.05, 0.99),
    }
}

/// Rounded down, but not because 0.29 × 100 falls just short of 29 in binary.
fn percent(fraction: f64) -> u8 {
    (fraction * 100.0 + 1e-9).floor() as u8
}
