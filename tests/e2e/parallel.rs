//! A contained server runs several times at once, and nothing in the report shows it.

use crate::common::{Folder, Report, Run, eventually, faulty, quote, require_sandbox};

const WITH_FILES: &str = "--tools basic --tools readers --data {{fixture}}";

fn counts(report: &Report) -> Vec<String> {
    report.tools.iter().map(|tool| format!("{} {} {}", tool.name, tool.calls, tool.successes)).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn three_scratch_folders_give_one_repeatable_report() {
    require_sandbox();
    // Only the same replies give the same calls.
    let steady = "--skip-tool get_{seconds,millis,uptime,age,token}";
    let runs = [(); 2].map(|()| Run::audit(&faulty(WITH_FILES)).flags(steady).start());
    assert!(runs.iter().all(|run| eventually(|| run.scratch_folders() == 3)));
    let [first, second] = runs.map(|run| run.exits(0));
    assert!(!first.json.contains(&first.temporary), "{first}");
    let report = first.report();
    report.assert_clean();
    assert_eq!((report.score, counts(&report)), (100, counts(&second.report())));
    assert!(report.tool("read_file").successes >= 10, "{:#?}", report.tools);
}

/// It is audited as fully as one that has no lock.
fn check_locked(way: &str) {
    let folder = Folder::new();
    let lock = quote(&folder.write("lock", ""));
    let server = faulty(&format!("--protocol 2025-11-25 --lock {lock} --locked-out {way}"));
    let report = Run::audit(&server).exits(0).report();
    report.assert_clean();
    assert!(report.tools.iter().all(|tool| tool.calls >= 100 && tool.successes >= 20), "{:#?}", report.tools);
    let checks = report.sections["conformance"]["checks"].as_array().unwrap();
    assert!(checks.iter().any(|check| check["id"] == "ping" && check["status"] == "passed"), "{checks:#?}");
}

#[test]
fn a_server_that_exits_beside_another_instance_is_audited_alone() {
    check_locked("exit");
}

#[test]
fn a_server_that_refuses_to_open_beside_another_instance_is_audited_alone() {
    check_locked("refuse-opening");
}

#[test]
fn tools_that_fail_beside_another_instance_are_fuzzed_alone() {
    check_locked("fail-calls");
}

#[test]
fn a_fault_is_found_in_either_share() {
    // Neighbours in the order of fuzzing, so one is on each instance.
    let server = faulty("--fault internal-error --fault output-schema --fault stack-trace --fault crash");
    let outcome = Run::audit(&server).flags("--only robustness").exits(1);
    let expected = [
        ("crash", Some("format_text")),
        ("internal-error", Some("divide")),
        ("output-schema", Some("get_weather")),
        ("stack-trace", Some("list_tags")),
    ];
    assert_eq!(outcome.report().faults(), expected, "{outcome}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn an_interrupt_ends_every_instance() {
    require_sandbox();
    let run = Run::audit(&faulty(&format!("{WITH_FILES} --fault slow"))).start();
    assert!(eventually(|| run.scratch_folders() == 3));
    run.signal(libc::SIGINT);
    assert_eq!(run.exits(130).report().tools_that_are("not-reached").len(), 0);
}
