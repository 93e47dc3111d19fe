//! Load runs. How exact the latencies are is shown in `benches/load.rs`; here only what no busy machine can change.

mod faults;
mod files;
mod stored;

use serde_json::Value;

use crate::common::{Listening, Outcome, Run, clean, faulty, loadable};

fn load(server: &str, flags: &str) -> Run {
    Run::bare("load --server").arg(server).flags(flags).reported()
}

/// A short soak with so many sessions.
fn soak(server: &str, sessions: u32, flags: &str) -> Run {
    load(server, &format!("--profile soak --duration 600ms --max-concurrency {sessions} {flags}"))
}

fn section(outcome: &Outcome) -> Value {
    outcome.report().sections["load"].clone()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Each tool or method that was loaded.
fn operations(section: &Value) -> Vec<&str> {
    let all = section["operations"].as_array().unwrap().iter();
    all.map(|operation| operation["tool"].as_str().or(operation["method"].as_str()).unwrap()).collect()
}

#[track_caller]
fn assert_flawless(outcome: &Outcome) {
    let section = section(outcome);
    assert!(number(&section["requests"]) > 0.0 && section["errors"] == 0 && section["score"] == 100, "{outcome}");
    assert!(section["breaking_point"].is_null() && outcome.report().findings.is_empty(), "{outcome}");
}

#[test]
fn with_no_file_it_loads_calls_that_succeed() {
    let outcome = soak(&loadable("--full"), 4, "").with_writers().exits(0);
    assert_flawless(&outcome);
    assert_eq!(
        operations(&section(&outcome)),
        ["cleanup", "create", "echo", "process", "register", "work"],
        "{outcome}"
    );
    assert_eq!(outcome.report().tools_that_are("not-reached"), ["fail"]);
}

#[test]
fn a_url_gets_only_its_readers_and_a_rate_limited_tool_nothing() {
    let server = Listening::start(&loadable("--full --http"));
    assert_eq!(operations(&section(&soak(&server.url, 2, "").exits(0))), ["echo", "work"]);

    let outcome = Run::logged_by("load", "--tools policies").flags("--duration 300ms").exits(0);
    let rate_limited: Vec<_> =
        outcome.report().tools.into_iter().filter(|tool| tool.reason.iter().any(|why| why.contains("money"))).collect();
    assert!(
        !rate_limited.is_empty() && rate_limited.iter().all(|tool| outcome.calls_to(&tool.name).is_empty()),
        "{outcome}"
    );
}

#[test]
fn every_transport_and_era_can_be_loaded() {
    for flags in ["--transport http --stream", "--transport sse", "--transport http --protocol 2026-07-28"] {
        let server = Listening::start(&faulty(flags));
        assert_flawless(&soak(&server.url, 3, "--include-writes --tool get_weather").exits(0));
    }
    assert_flawless(&soak(&faulty("--protocol 2026-07-28"), 3, "--include-writes --tool get_weather").exits(0));
}

#[test]
fn a_plain_sdk_server_is_flawless() {
    assert_flawless(&soak(&clean(""), 8, "").exits(0));
}

#[test]
fn the_breaking_point_is_within_a_step_of_the_capacity() {
    let server = Listening::start(&loadable("--http --capacity 5 --delay 50"));
    let outcome = load(&server.url, "--duration 3s --max-concurrency 10").exits(0);
    let section = section(&outcome);
    assert!((6.0..=7.0).contains(&number(&section["breaking_point"]["sessions"])), "{outcome}");
    assert_eq!(section["errors"], section["errors_by_category"]["backpressure"]);
    assert!(number(&section["p50_ms"]) >= 50.0 && number(&section["score"]) < 100.0, "{outcome}");
    assert!(outcome.report().findings.is_empty(), "{outcome}");
}

#[test]
fn a_stall_shows_under_a_rate_though_one_session_met_it() {
    let outcome =
        load(&loadable("--stall-at 40"), "--rate 100 --duration 2s --max-concurrency 1 --max-p99 500").exits(1);
    outcome.prints("over 500 ms");
    let section = section(&outcome);
    assert!(section["requests"] == 200 && number(&section["p90_ms"]) > 700.0, "{outcome}");
}

#[test]
fn sessions_share_a_capped_number_of_processes() {
    let server = loadable("--capacity 1 --delay 20");
    assert_flawless(&soak(&server, 3, "--processes 3").exits(0));
    soak(&server, 3, "--max-error-rate 1%").exits(1).prints("the error rate is");
}

#[test]
fn the_audit_takes_a_brief_load_into_its_scorecard() {
    let outcome = Run::audit(&loadable("")).flags("--only robustness --cases 3 --load --duration 300ms").exits(0);
    assert!(section(&outcome)["score"] == 100 && outcome.report().sections["robustness"]["score"] == 100, "{outcome}");
    outcome.prints("robustness 100 · load 100");
    Run::audit(&loadable("")).flags("--max-p99 1s").exits(2).complains("need --load");
}

#[test]
fn another_machine_needs_a_flag_and_max_calls_holds() {
    load("http://load.invalid/mcp", "").exits(2).complains("--allow-remote");
    Run::audit("http://load.invalid/mcp").flags("--load").exits(2).complains("--allow-remote");
    let outcome = load(&loadable(""), "--duration 1h --max-calls 50 --think-time 1").start().exits(0);
    outcome.report().assert_notice("--max-calls");
    assert_eq!(outcome.report().calls(), 50);
}
