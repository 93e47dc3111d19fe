//! A fault is blamed on its own cause, once, and what is no fault is not blamed.

use std::net::TcpListener;

use serde_json::json;

use crate::common::{Run, faulty, require_sandbox};

fn audit(server_flags: &str, flags: &str) -> Run {
    Run::audit(&faulty(&format!("--tools blame {server_flags}"))).flags("--only robustness").flags(flags)
}

#[test]
fn one_missing_catch_is_one_finding_whose_id_stays() {
    let both = audit("", "--tool shout --tool spell --cases 40").exits(1).report();
    let one = audit("", "--tool spell --cases 40").exits(1).report();
    let (both, one) = (both.only("internal-error", "error"), one.only("internal-error", "error"));
    assert_eq!((both.tool.as_deref(), both.tools.join(" ")), (None, "shout spell".into()));
    assert_eq!((one.tool.as_deref(), one.tools.join(" ")), (Some("spell"), "spell".into()));
    assert_eq!(both.id, one.id);
}

#[test]
fn a_second_crash_is_not_lost_in_the_first() {
    let report = audit("", "--tool search").exits(1).report();
    let mut shrunk: Vec<_> = report.serious().iter().map(|finding| finding.arguments.clone()).collect();
    shrunk.sort_by_key(|arguments| arguments.get("limit").is_some());
    assert_eq!(shrunk, [json!({"title": ""}), json!({"title": "a", "limit": 0})]);
}

#[test]
fn a_dead_main_task_is_a_crash() {
    for fault in ["main-task-dies", "exits-on-input"] {
        let outcome = audit(&format!("--fault {fault}"), "--tool greet --cases 20 --timeout 1s").exits(1);
        assert_eq!(outcome.report().faults(), [("crash", Some("greet"))], "{outcome}");
    }
}

#[test]
fn a_call_that_reports_progress_is_no_hang() {
    let report = audit("", "--tool build_index --tool crawl --cases 1 --timeout 700ms").exits(0).report();
    report.assert_clean();
    assert_eq!(report.tools_that_are("audited"), ["build_index"]);
    assert!(report.only("hang", "note").message.contains("still reports progress"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells what it refused")]
fn retrying_a_refused_connection_is_no_error() {
    require_sandbox();
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let target = format!("--target-port {}", service.local_addr().unwrap().port());
    let report = audit(&target, "--tool get_rates --tool greet --cases 3 --timeout 500ms").exits(0).report();
    report.assert_clean();
    let notes = report.findings.iter().filter(|finding| finding.rule == "hang" && finding.message.contains("sandbox"));
    assert_eq!(notes.count(), 1, "{report:#?}");
}

#[test]
fn a_store_that_overlapped_calls_break_is_one_finding() {
    let flags = "--tool add_note --tool list_notes --cases 20";
    let outcome = audit("--fault overlap-corrupts", flags).with_writers().exits(1);
    assert_eq!(outcome.report().faults(), [("concurrency", Some("add_note"))], "{outcome}");
    audit("", flags).with_writers().exits(0).report().assert_clean();
}

#[test]
#[cfg(unix)]
fn the_banner_of_npm_is_not_the_servers_logging() {
    let script = format!("printf '\\n> notes@1.0.0 start\\n> node index.js\\n\\n'; exec {}", faulty("--tools blame"));
    let run = Run::audit(&format!("sh -c {}", crate::common::quote(&script)));
    let outcome = run.flags("--tool greet --cases 3").exits(0);
    let report = outcome.prints("> notes@1.0.0 start").prints("npm --silent").report();
    assert_eq!(report.faults(), [("stdout-corruption", None)], "{outcome}");
}
