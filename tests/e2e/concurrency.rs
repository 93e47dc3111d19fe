//! `concurrency` finds each kind of race, and none behind a lock.

use crate::common::{Finding, Run, faulty};

fn races(server_flags: &str) -> Run {
    Run::audit(&faulty(&format!("--tools races {server_flags}"))).with_writers().flags("--cases 20")
}

#[track_caller]
fn found(fault: &str, tool: &str, says: &str) -> Finding {
    let outcome = races(&format!("--fault {fault}")).flags("--tool list_items --tool").arg(tool).exits(1);
    let report = outcome.prints(says).report();
    assert_eq!(report.faults(), [("concurrency", Some(tool))], "{outcome}");
    report.findings.into_iter().find(|finding| finding.severity == "error").unwrap()
}

#[test]
fn overlapped_calls_fail() {
    found("overlap-fails", "find_word", "The cursor is closed");
}

#[test]
fn overlapped_calls_get_each_others_answers() {
    found("overlap-mixes", "get_meaning", "another call's answer");
}

#[test]
fn overlapped_writes_are_lost() {
    assert_eq!(found("overlap-loses", "add_item", "shows the effect of only").witness_tool(), Some("list_items"));
}

#[test]
fn a_counter_gives_duplicates() {
    found("overlap-duplicates", "take_number", "shows the effect of only");
}

#[test]
fn a_lock_a_polite_refusal_and_a_move_are_healthy() {
    let report = races("--data {{fixture}}").exits(0).report();
    report.assert_clean();
    assert_eq!(report.tools_that_are("audited").len(), 7);
}
