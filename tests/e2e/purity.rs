//! `read-only-mutates` tells a reader that changes something from an answer that changes by itself.

use crate::common::{Finding, Run, faulty};

fn readers(server_flags: &str) -> Run {
    Run::audit(&faulty(&format!("--tools readers --data {{{{fixture}}}} {server_flags}"))).flags("--cases 20")
}

#[track_caller]
fn found(fault: &str, tool: &str) -> Finding {
    let outcome = readers(&format!("--fault {fault}")).exits(1);
    let report = outcome.report();
    assert_eq!(report.faults(), [("read-only-mutates", Some(tool))], "{outcome}");
    report.findings.into_iter().find(|finding| finding.severity == "error").unwrap()
}

#[track_caller]
fn assert_healthy(run: Run) {
    let report = run.exits(0).report();
    report.assert_clean();
    assert_eq!(report.tools_that_are("not-reached"), [""; 0]);
}

#[test]
fn a_getter_that_decrements() {
    assert!(found("read-decrements", "get_value").message.contains("by -1"));
}

#[test]
fn a_reader_that_appends_to_its_file() {
    assert!(found("read-appends", "read_file").message.contains("changes {{fixture}}/"));
}

#[test]
fn a_reader_that_marks_messages_as_read() {
    assert_eq!(found("read-marks", "get_messages").witness_tool(), Some("count_unread"));
}

#[test]
fn clocks_tokens_statistics_and_a_lazy_database_are_healthy() {
    assert_healthy(readers(""));
}

#[test]
fn a_request_counter_in_every_reply_is_healthy() {
    assert_healthy(readers("--fault counts-requests"));
    assert_healthy(readers("--fault counts-requests").flags("--tool get_value"));
}

#[test]
fn logging_each_call_in_the_fixture_is_healthy() {
    // The second name does not give the file away as a log.
    for name in ["server.log", "activity.jsonl"] {
        assert_healthy(readers(&format!("--log {{{{fixture}}}}/{name}")));
    }
}
