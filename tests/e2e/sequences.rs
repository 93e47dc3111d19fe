//! A fault that needs earlier calls carries the fewest of them, in a form that can be run again.

use crate::common::{Finding, Run, faulty};

/// Audits the ticket store, expects one repeatable error, and returns it.
#[track_caller]
fn found(server_flags: &str, flags: &str, rule: &str, tool: &str) -> Finding {
    let outcome = Run::audit(&faulty(&format!("--tools tickets {server_flags}"))).with_writers().flags(flags).exits(1);
    let report = outcome.report();
    assert_eq!(report.faults(), [(rule, Some(tool))], "{outcome}");
    outcome.assert_repeatable(1);
    report.findings.into_iter().find(|finding| finding.severity == "error").unwrap()
}

#[track_caller]
fn assert_follows_a_delete(finding: &Finding) {
    assert_eq!(finding.earlier_tools(), ["create_ticket", "delete_ticket"], "{finding:#?}");
    for arguments in [&finding.before[1].arguments, &finding.arguments] {
        assert!(arguments["ticket_id"].as_str().unwrap().starts_with("{{1:"), "{finding:#?}");
    }
}

#[test]
fn use_after_delete() {
    assert_follows_a_delete(&found("--fault use-after-delete", "--cases 20", "internal-error", "get_ticket"));
}

#[test]
fn use_after_delete_with_ids_in_prose() {
    assert_follows_a_delete(&found("--fault use-after-delete --prose", "--cases 20", "internal-error", "get_ticket"));
}

#[test]
fn deleting_twice() {
    assert_follows_a_delete(&found("--fault delete-twice", "--cases 20", "crash", "delete_ticket"));
}

#[test]
fn a_leak() {
    let finding = found("--fault leak", "--tool check_database", "internal-error", "check_database");
    assert_eq!(finding.earlier_tools(), ["check_database"; 40]);
}

#[test]
fn a_leak_among_other_tools() {
    let finding = found("--fault leak", "", "internal-error", "check_database");
    assert_eq!(finding.earlier_tools(), ["check_database"; 40]);
}

#[test]
fn a_stored_value_that_breaks_a_reader() {
    let finding = found("--fault emoji-breaks-list", "", "internal-error", "list_tickets");
    assert_eq!(finding.earlier_tools(), ["create_ticket"], "{finding:#?}");
    assert!(finding.before[0].arguments["name"].as_str().unwrap().chars().any(|letter| letter > '\u{ffff}'));
}
