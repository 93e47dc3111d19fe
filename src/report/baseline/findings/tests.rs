use serde_json::json;

use super::BaselineState::{Known, New, Worse};
use super::*;

/// From `RULE TOOLS SEVERITY MESSAGE`, where the tools are `-` for none, or are joined by `+`.
fn report(seed: u64, lines: &[&str]) -> Report {
    let finding = |line: &&str| {
        let [rule, tools, severity, message] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let tools: Vec<_> = tools.split('+').filter(|tool| *tool != "-").collect();
        let (tool, tools) = if tools.len() == 1 { (Some(tools[0]), Vec::new()) } else { (None, tools) };
        let id = crate::report::finding_id(rule, tool, message);
        let stored = json!({
            "id": id, "rule": rule, "tool": tool, "tools": tools, "message": message, "evidence": {},
            "severity": severity.replace("intermittent", "warning"), "intermittent": severity == "intermittent",
        });
        Finding::sample(stored)
    };
    Report { seed, findings: lines.iter().map(finding).collect(), ..Report::default() }
}

fn matched(before: &[&str], seed: u64, now: &[&str]) -> (Vec<BaselineState>, usize) {
    compared(&report(1, before), report(seed, now))
}

fn compared(before: &Report, mut now: Report) -> (Vec<BaselineState>, usize) {
    let cause = |finding: &Finding| (finding.rule != STDOUT_CORRUPTION_ID).then(|| signature(&finding.message, &[]));
    let unmet = now.match_findings(before, cause).len();
    (now.findings.iter().filter_map(|finding| finding.baseline_state).collect(), unmet)
}

#[test]
fn a_fault_is_known_under_another_id() {
    for (before, now) in [
        (&["crash a error one"][..], "crash a error other"),
        (&["crash a+b error one"], "crash b error one"),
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
        ("crash a+b error one", "crash a+b+c error one", (vec![New], 0)),
        ("crash a+b error one", "crash c error one", (vec![New], 1)),
        ("stdout-corruption a+b error log", "stdout-corruption a+b+c error log", (vec![New], 0)),
        ("stdout-corruption - error banner", "stdout-corruption a error debug", (vec![New], 1)),
        ("internal-error a+b note common", "internal-error a error zero", (vec![New], 0)),
        ("internal-error a error zero", "internal-error a+b note common", (vec![New], 1)),
        ("internal-error a warning zero", "internal-error a error zero", (vec![Worse], 0)),
    ] {
        assert_eq!(matched(&[before], 2, &[now]), expected, "{before} and {now}");
    }
}

#[test]
fn a_second_cause_is_new() {
    let (one, both) = (["crash a error one"], ["crash a error one", "crash a error two"]);
    assert_eq!(matched(&one, 1, &both), (vec![Known, New], 0));
    assert_eq!(matched(&one, 2, &both), (vec![Known, New], 0));
    assert_eq!(matched(&both, 2, &one), (vec![Known], 1));
}

#[test]
fn another_cause_in_place_of_the_known_one_is_new_under_the_same_seed() {
    assert_eq!(matched(&["crash a error one"], 1, &["crash a error two"]), (vec![New], 1));
}

#[test]
fn a_baseline_with_earlier_ids_matches() {
    for (before, now, expected) in [
        (&["crash a error one", "crash b error one"][..], &["crash a+b error one"][..], vec![Known]),
        (&["crash a error one", "crash b error one"], &["crash a+b+c error one"], vec![New]),
        // The digits stand for what the finer ids tell apart.
        (&["crash a error same"], &["crash a error same:1", "crash a error same:2"], vec![Known, Known]),
        (&["crash a error one"], &["crash a error one", "crash a error two"], vec![Known, New]),
        (&["crash a error one"], &["crash a error reworded"], vec![Known]),
        (&["hang a error silent"], &["crash a error dead"], vec![Known]),
        (&["internal-error a error one"], &["unhandled-exception a error one"], vec![Known]),
    ] {
        let mut later = Report { id_version: 1, ..report(1, now) };
        for finding in &mut later.findings {
            finding.id.push('x');
            finding.message.retain(|letter| !letter.is_ascii_digit());
        }
        assert_eq!(compared(&report(1, before), later), (expected, 0), "{before:?} and {now:?}");
    }
}

#[test]
fn what_has_become_the_sdks_is_not_fixed() {
    let mut now = report(1, &["tool-unknown - note flagged"]);
    now.findings[0].sdk = Some(crate::report::Sdk { name: "an SDK".to_owned(), fixed_in: None });
    assert_eq!(compared(&report(1, &["tool-unknown - warning flagged"]), now), (vec![Known], 0));
}

#[test]
fn a_replayed_finding_does_not_displace_a_new_tool_with_its_cause() {
    let (before, mut now) = (report(1, &["crash a error one"]), report(1, &["crash b error one"]));
    now.findings[0].id.clone_from(&before.findings[0].id);
    let unmet = now.match_findings(&before, |_| None).remove(0);
    now.put_back(unmet, &before);
    let [both] = &now.findings[..] else { panic!("{:?}", now.findings) };
    assert_eq!((both.baseline_state, &both.tool, both.tools.join("+")), (Some(New), &None, "a+b".to_owned()));
}
