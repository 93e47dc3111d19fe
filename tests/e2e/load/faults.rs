//! What goes wrong only under load, each beside a server that is spared it.

use super::{assert_flawless, load, number, section, soak};
use crate::common::{Listening, loadable};

#[test]
fn faults_of_overlap_are_findings() {
    for (fault, rule) in [("mix", "concurrency"), ("wrong-id", "concurrency"), ("noise", "stdout-corruption")] {
        let server = loadable(&format!("--full --delay 5 --overlapped {fault}"));
        let outcome = soak(&server, 8, "--tool echo --timeout 1s").exits(1);
        assert!(outcome.report().only(rule, "error").message.starts_with("under load"), "{outcome}");
        assert_flawless(&soak(&server, 2, "--tool echo").exits(0));
    }
}

#[test]
fn a_process_that_keeps_dying_ends_the_run_with_a_report() {
    let outcome = load(&loadable("--die-at 30"), "--duration 1m").exits(1);
    outcome.report().only("crash", "error");
    outcome.report().assert_notice("kept dying");
    assert!(number(&section(&outcome)["errors_by_category"]["connection"]) > 0.0, "{outcome}");
}

#[test]
fn a_tool_that_fails_now_and_then_is_loaded_and_one_that_never_works_is_no_pass() {
    let flaky = section(&soak(&loadable("--fail-every 2"), 2, "").exits(0));
    assert!((45.0..=55.0).contains(&number(&flaky["score"])), "{flaky}");
    soak(&loadable("--fail-every 1"), 2, "").exits(3).prints("no tool was loaded");
}

#[test]
fn a_url_that_goes_down_gets_a_report() {
    let server = Listening::start(&loadable("--http --die-at 30"));
    let outcome = load(&server.url, "--profile soak --duration 2s --max-concurrency 4").exits(1);
    outcome.report().only("crash", "error");
    assert!(section(&outcome)["breaking_point"]["recovered_at_ms"].is_null());
    outcome.prints("it did not recover");
}

#[test]
fn timeouts_are_counted_and_are_no_finding() {
    let outcome =
        load(&loadable("--stall-at 20"), "--profile soak --duration 2s --max-concurrency 4 --timeout 400ms").exits(0);
    assert!(number(&section(&outcome)["errors_by_category"]["timeout"]) > 0.0, "{outcome}");
    assert!(outcome.report().findings.is_empty(), "{outcome}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_leak_is_warned_of() {
    let run = |server: &str| load(server, "--rate 100 --duration 3s").start();
    let leaking = Listening::start(&loadable("--http --leak 256"));
    let [leaks, holds] = [run(&leaking.url), run(&loadable(""))].map(|run| run.exits(0));
    leaks.prints("a leak");
    assert!(number(&section(&holds)["memory"]["peak_bytes"]) > 0.0 && !holds.mentions("leak"), "{holds}");
}

#[test]
fn an_interrupted_run_reports_what_it_measured() {
    let running =
        crate::common::Run::logged_by("load", "").flags("--duration 1h --include-writes --tool get_weather").start();
    assert!(crate::common::eventually(|| running.calls().len() > 100));
    running.signal(libc::SIGINT);
    assert!(number(&section(&running.exits(130))["requests"]) > 0.0);
}
