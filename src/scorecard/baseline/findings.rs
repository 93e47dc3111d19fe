//! Tells which findings of two runs are the same fault.
//!
//! Ids are not enough. With another seed, a fault's cause may be worded differently, it may be merged into a finding
//! for the server or split from one, and noise or a late crash may land in another call.

use std::collections::HashSet;

use super::BaselineState;
use crate::scorecard::{Area, CRASH_ID, Finding, Report, STDOUT_CORRUPTION_ID, Severity};
use crate::text::signature;

impl Report {
    /// Gives each finding its `baseline_state`, and returns the `earlier` errors and warnings that none stands for.
    pub fn match_findings(&mut self, earlier: &Self) -> Vec<Finding> {
        let carried = earlier.baseline.iter().flat_map(|baseline| &baseline.unchecked).map(|entry| &entry.finding);
        let open: Vec<_> = earlier.findings.iter().chain(carried).collect();
        let before: Vec<_> = open.iter().copied().chain(&earlier.ignored).collect();
        let now: Vec<_> = self.findings.iter().chain(&self.ignored).collect();
        let pairing = Pairing { before: &before, now: &now, has_same_seed: self.seed == earlier.seed };
        // Without robustness, a check reports what one of its rules otherwise would.
        let checks = earlier.sections.conformance.iter().flat_map(|section| &section.checks);
        let state = |finding: &Finding| {
            let rule =
                checks.clone().find(|check| check.id == finding.rule).and_then(|check| check.reported_as.as_ref());
            let is_known = before.iter().any(|old| Some(&old.rule) == rule && old.severity >= finding.severity);
            if is_known && self.sections.robustness.is_none() { BaselineState::Known } else { pairing.state(finding) }
        };
        let states: Vec<_> = self.findings.iter().map(state).collect();
        let unmet = open.into_iter().filter(|old| old.severity > Severity::Note && !pairing.is_met(old));
        let unmet = unmet.map(|old| Finding { baseline_state: None, ..old.clone() }).collect();
        self.findings.iter_mut().zip(states).for_each(|(finding, state)| finding.baseline_state = Some(state));
        unmet
    }
}

struct Pairing<'a> {
    before: &'a [&'a Finding],
    now: &'a [&'a Finding],
    has_same_seed: bool,
}

impl Pairing<'_> {
    fn state(&self, new: &Finding) -> BaselineState {
        // What did not repeat was reported below its rule's severity, and may well repeat with another seed.
        if self.is_covered(new, |old| old.severity >= new.severity || old.intermittent) {
            BaselineState::Known
        } else if self.is_covered(new, |old| old.severity > Severity::Note || old.id == new.id) {
            BaselineState::Worse
        } else {
            BaselineState::New
        }
    }

    /// Whether the earlier findings that `counts` takes stand for all of this one.
    fn is_covered(&self, new: &Finding, counts: impl Fn(&Finding) -> bool) -> bool {
        let kin: Vec<_> = self.before.iter().copied().filter(|old| old.rule == new.rule && counts(old)).collect();
        if kin.iter().any(|old| old.id == new.id) {
            return true;
        }
        // The same seed makes the same calls, so a cause beside those that were met again is another fault.
        let kin: Vec<_> = kin.into_iter().filter(|old| !(self.has_same_seed && has_twin(self.now, old))).collect();
        let blamed: HashSet<_> = kin.iter().flat_map(|old| old.subjects()).collect();
        kin.iter().any(|old| has_moved(old, new))
            || (new.subjects().next().is_some() && new.subjects().all(|subject| blamed.contains(subject)))
    }

    fn is_met(&self, old: &Finding) -> bool {
        let mut kin = self.now.iter().filter(|new| new.rule == old.rule && new.severity > Severity::Note);
        let overlaps = |new: &Finding| new.subjects().any(|subject| old.subjects().any(|own| own == subject));
        kin.any(|new| new.id == old.id || ((overlaps(new) || has_moved(old, new)) && !has_twin(self.before, new)))
    }
}

fn has_twin(others: &[&Finding], finding: &Finding) -> bool {
    others.iter().any(|other| other.id == finding.id)
}

/// Whether two findings of one rule are the same fault, whichever tools they blame.
fn has_moved(old: &Finding, new: &Finding) -> bool {
    let is_of_server = |finding: &Finding| finding.subjects().next().is_none();
    let reads_alike = || gist(old) == gist(new);
    (is_of_server(old) && is_of_server(new))
        // A check of the traffic names whichever tool showed it first.
        || (old.section == Area::Conformance && new.evidence.reply.is_some() && old.evidence.reply.is_some())
        || (old.rule == STDOUT_CORRUPTION_ID && reads_alike())
        || (old.rule == CRASH_ID && (is_of_server(old) || is_of_server(new)) && reads_alike())
        || (old.tools.len() > 1 && reads_alike())
}

fn gist(finding: &Finding) -> String {
    signature(finding.evidence.stdout.as_ref().unwrap_or(&finding.message), &[])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::BaselineState::{Known, New, Worse};
    use super::*;

    /// From `RULE TOOLS SEVERITY MESSAGE`, where the tools are `-` for none, or are joined by `+`.
    fn report(seed: u64, lines: &[&str]) -> Report {
        let finding = |line: &&str| {
            let [rule, tools, severity, message] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let tools: Vec<_> = tools.split('+').filter(|tool| *tool != "-").collect();
            let (tool, tools) = if tools.len() == 1 { (Some(tools[0]), Vec::new()) } else { (None, tools) };
            let id = crate::scorecard::finding_id(rule, tool, message);
            let stored = json!({
                "id": id, "rule": rule, "tool": tool, "tools": tools, "message": message, "evidence": {},
                "severity": severity.replace("intermittent", "warning"), "intermittent": severity == "intermittent",
            });
            serde_json::from_value(stored).unwrap()
        };
        Report { seed, findings: lines.iter().map(finding).collect(), ..Report::default() }
    }

    fn matched(before: &[&str], seed: u64, now: &[&str]) -> (Vec<BaselineState>, usize) {
        let mut now = report(seed, now);
        let unmet = now.match_findings(&report(1, before)).len();
        (now.findings.iter().filter_map(|finding| finding.baseline_state).collect(), unmet)
    }

    #[test]
    fn a_fault_is_known_under_another_id() {
        for (before, now) in [
            (&["crash a error one"][..], "crash a error other"),
            (&["crash a+b error one"], "crash b error one"),
            (&["crash a+b error one"], "crash c error one"),
            (&["crash a error one", "crash b error one"], "crash a+b error one"),
            (&["crash - error late"], "crash a error late"),
            (&["crash a intermittent one"], "crash a error one"),
            (&["stdout-corruption a error tick"], "stdout-corruption b error tick"),
        ] {
            assert_eq!(matched(before, 2, &[now]), (vec![Known], 0), "{before:?} and {now}");
        }
    }

    #[test]
    fn a_known_fault_hides_no_other() {
        for (before, now, expected) in [
            ("crash a error one", "crash b error one", (vec![New], 1)),
            ("crash a error one", "hang a error one", (vec![New], 1)),
            ("crash a error one", "crash a+b error one", (vec![New], 0)),
            ("stdout-corruption - error banner", "stdout-corruption a error debug", (vec![New], 1)),
            ("internal-error a+b note habit", "internal-error a error zero", (vec![New], 0)),
            ("internal-error a error zero", "internal-error a+b note habit", (vec![New], 1)),
            ("internal-error a warning zero", "internal-error a error zero", (vec![Worse], 0)),
        ] {
            assert_eq!(matched(&[before], 2, &[now]), expected, "{before} and {now}");
        }
    }

    #[test]
    fn a_second_cause_is_new_only_under_the_same_seed() {
        let (one, both) = (["crash a error one"], ["crash a error one", "crash a error two"]);
        assert_eq!(matched(&one, 1, &both), (vec![Known, New], 0));
        assert_eq!(matched(&one, 2, &both), (vec![Known, Known], 0));
        assert_eq!(matched(&both, 2, &one), (vec![Known], 1));
    }
}
