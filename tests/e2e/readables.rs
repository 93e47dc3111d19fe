//! Prompts and resource templates are held to the rules for tools.

use crate::common::{Run, faulty};

const READABLES: [&str; 2] = ["prompt:plan_trip", "resource:fixture://users/{id}"];

fn audit(server_flags: &str) -> Run {
    Run::audit(&faulty(server_flags)).with_writers().flags("--tool divide")
}

#[track_caller]
fn assert_found(fault: &str, rule: &str) {
    for (glob, name) in ["prompt:*", "resource:*"].into_iter().zip(READABLES) {
        let outcome = audit(&format!("--fault {fault}")).flags("--tool").arg(glob).exits(1);
        let report = outcome.report();
        let finding = report.only(rule, "error");
        assert_eq!((finding.tool.as_deref(), finding.called.as_deref()), (None, Some(name)), "{outcome}");
        outcome.assert_repeatable(1);
    }
}

#[test]
fn healthy_ones_are_reached() {
    let report = audit("").flags("--tool *:*").exits(0).report();
    report.assert_clean();
    let all = || report.prompts.iter().chain(&report.resources);
    assert!(READABLES.iter().all(|name| all().any(|readable| readable.name == *name)), "{report:#?}");
    assert!(all().all(|readable| readable.status == "audited"), "{report:#?}");
}

#[test]
fn a_crash() {
    assert_found("readable-crash", "crash");
}

#[test]
fn an_escaped_type_error() {
    assert_found("readable-type-error", "internal-error");
}

#[test]
fn a_malformed_result() {
    assert_found("readable-malformed", "malformed-response");
}

#[test]
fn a_deliberate_internal_error_is_a_note() {
    let report = audit("--fault readable-refuses").flags("--tool *:*").exits(0).report();
    report.assert_clean();
    assert!(report.only("internal-error", "note").message.contains("Entry not found"));
}
