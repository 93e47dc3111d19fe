use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::report::{Gate, Passed, Sdk};

/// A tool for each letter, named `t0` and so on: `r` reached, `n` not reached, `s` skipped.
fn server(tools: &str) -> Report {
    let tool = |(index, letter)| {
        let (calls, status, reason) = match letter {
            'r' => (1, "audited", None),
            'n' => (1, "not-reached", Some(format!("no call succeeded ({index}); it needs a credential"))),
            _ => (0, "skipped", Some("it may write; use --allow-tool".to_owned())),
        };
        let name = format!("t{index}");
        serde_json::from_value(
            json!({"name": name, "calls": calls, "successes": 0, "status": status, "reason": reason, "example": []}),
        )
        .unwrap()
    };
    Report {
        tools: tools.chars().enumerate().map(tool).collect(),
        reach: Some(Reach { minimum: Reach::DEFAULT_MINIMUM, left_out: Vec::new() }),
        ..Report::new(Default::default(), 1)
    }
}

fn fault(severity: Severity, extreme: bool, tools: impl IntoIterator<Item = usize>) -> Finding {
    let tools: Vec<_> = tools.into_iter().map(|index| format!("t{index}")).collect();
    let (tool, tools) = if tools.len() == 1 { (tools.first().cloned(), Vec::new()) } else { (None, tools) };
    let stored = json!({
        "id": "", "rule": "crash", "severity": severity, "tool": tool, "tools": tools, "extreme": extreme,
        "message": "", "evidence": {},
    });
    Finding::sample(stored)
}

fn error(tools: impl IntoIterator<Item = usize>) -> Finding {
    fault(Severity::Error, false, tools)
}

fn judged(mut report: Report, findings: &[Finding], threshold: Option<u8>) -> Report {
    report.findings.extend_from_slice(findings);
    report.tally();
    let once = report.score;
    report.tally();
    assert_eq!((report.score, report.grade.is_some()), (once, once.is_some()));
    Gate::new(threshold, Default::default()).decide(&mut report, false);
    report
}

fn score(tools: &str, findings: &[Finding]) -> Option<u8> {
    judged(server(tools), findings, None).score
}

fn status(tools: &str, findings: &[Finding], threshold: Option<u8>) -> String {
    json!(judged(server(tools), findings, threshold).gate)["status"].as_str().unwrap().to_owned()
}

#[test]
fn a_tool_counts_by_its_worst_fault_and_faults_of_the_server_multiply() {
    let warning = |tools: &[usize]| fault(Severity::Warning, false, tools.to_vec());
    assert_eq!(score("rrrr", &[fault(Severity::Note, false, [0])]), Some(100));
    assert_eq!(score("rrrr", &[warning(&[0])]), Some(97));
    assert_eq!(score("rrrr", &[error([0]), warning(&[0])]), Some(75));
    assert_eq!(score("rrrr", &[error([0]), error([]), warning(&[])]), Some(55));
}

#[test]
fn extreme_input_costs_less_and_any_error_keeps_the_score_under_80() {
    let extreme = [fault(Severity::Error, true, [0])];
    assert_eq!((score("r", &extreme), score("r", &[error([0])])), (Some(75), Some(0)));
    assert_eq!(score(&"r".repeat(50), &extreme), Some(79));
}

#[test]
fn a_shared_cause_costs_each_of_its_tools() {
    assert_eq!(score("nnnnnnnnnr", &[error(0..9)]), Some(10));
    assert_eq!(score("nnnnnnnnnn", &[error(0..10)]), Some(0));
    assert_eq!(score("rrrrr", &[error(0..2)]), score("rrrrr", &[error([0]), error([1])]));
}

#[test]
fn tools_that_were_not_reached_earn_nothing() {
    assert_eq!(score("rrnn", &[error([0])]), Some(50));
    let mut unchecked = server("nn");
    unchecked.reach.as_mut().unwrap().minimum = 0;
    let unchecked = judged(unchecked, &[], None);
    assert_eq!((unchecked.score, unchecked.verdict()), (Some(0), Passed::Yes));
}

#[test]
fn under_the_minimum_there_is_no_score_and_the_verdict_says_what_would_help() {
    let mut report = server("rsnnn");
    report.sections.conformance = Some(Default::default());
    let report = judged(report, &[], Some(95));
    let reason = "reached 1 of 5 tools, and --min-reach asks for 50%. \
                  For `t2`: no call succeeded (2); it needs a credential";
    assert_eq!((report.score, report.verdict()), (None, Passed::Undecided(reason.to_owned())));
    assert!(!report.is_locked_out() && report.sections.robustness.is_none());
    assert_eq!((score("rs", &[]), score("rss", &[])), (Some(100), None));
}

#[test]
fn tools_that_the_user_left_out_do_not_count() {
    let mut report = server("rss");
    report.reach.as_mut().unwrap().left_out = vec!["t1".to_owned()];
    assert_eq!(judged(report, &[], None).verdict(), Passed::Yes);
}

#[test]
fn an_error_under_the_minimum_never_makes_a_pass() {
    assert_eq!(status("rnnnn", &[error([0])], None), "failed");
    assert_eq!(status("rnnnn", &[error([0])], Some(80)), "failed");
    assert_eq!(status("rnnnn", &[error([0])], Some(10)), "undecided");
    // The error earns it a score, but no more of it works.
    assert_eq!(score("rrnnn", &[error([2])]), Some(66));
    assert_eq!(status("rrnnn", &[error([2])], Some(10)), "undecided");
}

#[test]
fn a_server_without_tools_needs_prompts_or_resources_that_work() {
    let of_prompts = |letters| {
        let mut report = server(letters);
        report.prompts = std::mem::take(&mut report.tools);
        report.reach.as_mut().unwrap().minimum = if letters.is_empty() { 0 } else { 50 };
        let report = judged(report, &[], None);
        (report.score, report.verdict() == Passed::Yes)
    };
    assert_eq!([of_prompts(""), of_prompts("n"), of_prompts("r")], [(None, false), (None, false), (Some(100), true)]);
}

#[test]
fn what_the_sdk_does_costs_nothing() {
    for section in Area::ALL {
        let sdk = Some(Sdk { name: "FastMCP".to_owned(), fixed_in: None });
        let report = judged(server("r"), &[Finding { sdk, section, ..error([0]) }], None);
        assert_eq!((report.score, report.verdict()), (Some(100), Passed::Yes));
    }
}

#[test]
fn an_ignore_takes_only_its_tools_out_of_a_shared_finding() {
    let filed = |ignores: &[&str]| {
        let mut report = server("rrrr");
        report.file(error(0..3), &ignores.iter().map(|ignore| ignore.parse().unwrap()).collect::<Vec<_>>());
        let tools = |findings: &[Finding]| findings.iter().map(|finding| finding.tools.join(" ")).collect::<String>();
        format!(
            "{} | {} | {:?}",
            tools(&report.findings),
            tools(&report.ignored),
            judged(report.clone(), &[], None).score
        )
    };
    assert_eq!(filed(&["crash:t1"]), "t0 t2 | t1 | Some(50)");
    assert_eq!(filed(&["crash:t1", "crash:t[02]"]), " | t0 t1 t2 | Some(100)");
    assert_eq!(filed(&["hang:t1", "crash:t3"]), "t0 t1 t2 |  | Some(25)");
}

#[test]
fn an_older_report_is_read_as_it_was_judged() {
    let mut stored = Report { reach: None, locked_out: None, score: Some(99), ..server("nnn") };
    stored.sections.conformance = Some(Default::default());
    assert_eq!(stored.verdict(), Passed::Yes);
    assert!(Report { score: None, ..stored }.is_locked_out());
}

fn any_fault() -> impl Strategy<Value = (Severity, bool, BTreeSet<usize>)> {
    let severity = prop::sample::select(vec![Severity::Note, Severity::Warning, Severity::Error]);
    (severity, any::<bool>(), prop::collection::btree_set(0..6usize, 0..4))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Default::default() })]

    #[test]
    fn adding_a_fault_never_raises_the_score(
        tools in "[rrrn]{6}",
        mut known in prop::collection::vec(any_fault(), 0..5),
        added in any_fault(),
        (spreads, stops_working) in any::<(bool, bool)>(),
    ) {
        let scored = |tools: &str, faults: &[(Severity, bool, BTreeSet<usize>)]| {
            let findings: Vec<_> = faults.iter().cloned().map(|(severity, extreme, tools)| fault(severity, extreme, tools)).collect();
            let mut report = server(tools);
            report.reach.as_mut().unwrap().minimum = 0;
            judged(report, &findings, None).score.unwrap()
        };
        let before = scored(&tools, &known);
        let is_stopped = |index: usize| stops_working && added.2.contains(&index);
        let later: String = tools.char_indices().map(|(index, letter)| if is_stopped(index) { 'n' } else { letter }).collect();
        match known.iter_mut().find(|(_, _, tools)| spreads && !tools.is_empty()) {
            Some((_, _, tools)) => tools.extend(&added.2),
            None => known.push(added),
        }
        prop_assert!(scored(&later, &known) <= before);
    }
}
