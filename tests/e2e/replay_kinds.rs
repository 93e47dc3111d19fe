//! `replay` runs the findings that one stored call cannot settle.

use serde_json::{Value, json};

use crate::common::{Folder, Outcome, Run, faulty, loadable};

fn audit(server: &str, flags: &str) -> Value {
    serde_json::from_str(&Run::audit(&faulty(server)).flags(flags).exits(1).json).unwrap()
}

fn replay(report: &Value, server: &str, code: i32) -> Outcome {
    let folder = Folder::new();
    Run::bare("replay").arg(&folder.write("report.json", report.to_string())).arg("--server").arg(server).exits(code)
}

#[test]
fn probes_and_checks_of_the_traffic_run_again() {
    // Without --full there is no `_meta` left to judge.
    for check in ["ping", "wire-damaged", "meta-key-format --full", "tool-name-unique"] {
        let broken = format!("--break {check}");
        let report = audit(&broken, "--only conformance --threshold 100 --cases 5 --tool divide");
        replay(&report, &faulty(&broken), 1).prints("0 fixed").prints("0 could not run");
        replay(&report, &faulty(""), 0).prints("0 still failing, 0 could not run");
    }
}

#[test]
fn a_probe_that_cannot_be_made_is_not_fixed() {
    let mut report = audit("--break ping", "--only conformance --tool divide");
    (report["findings"][0]["rule"], report["server"]["transport"]) = ("http-origin".into(), "http".into());
    replay(&report, &faulty(""), 3).prints("the check `http-origin` could not tell");
}

#[test]
fn a_note_about_raw_bytes_runs_again() {
    let mut report = audit("--fault internal-error", "--tool divide --tool get_user --only robustness --cases 30");
    report["findings"] = json!([{
        "id": "1", "rule": "hang", "section": "robustness", "severity": "note", "message": "", "before": [], "tools": [],
        "evidence": {"pointers": []}, "intermittent": false, "under_load": false,
    }]);
    replay(&report, &faulty(""), 0).prints("1 fixed");
}

#[test]
fn a_shared_finding_is_fixed_only_when_each_tool_is() {
    let mut report = audit("--fault missing-is-error", "--only robustness --tool divide --tool get_user --cases 30");
    let shared =
        json!({"tool": null, "tools": ["divide", "get_user"], "called": "divide", "arguments": {"a": 1, "b": 0}});
    report["findings"][0].as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
    replay(&report, &faulty("--fault missing-is-error"), 1).prints("divide, get_user");
    replay(&report, &faulty(""), 0).prints("1 fixed");
}

#[test]
fn a_tool_that_now_declares_its_writes_is_fixed() {
    let server = faulty("--tools readers --fault read-decrements");
    let report = audit("--tools readers --fault read-decrements", "--only robustness --tool get_value --cases 20");
    replay(&report, &server, 1).prints("it claims to be read-only");
    replay(&report, &format!("{server} --fault declares-writes"), 0).prints("1 fixed");
}

#[test]
fn a_finding_of_load_gets_a_short_load() {
    let (healthy, flags) = ("--full --delay 5", "--profile soak --duration 1s --max-concurrency 8 --tool echo");
    let mixing = loadable(&format!("{healthy} --overlapped mix"));
    let loaded = Run::bare("load --server").arg(&mixing).flags(flags).reported().exits(1);
    let report = serde_json::from_str(&loaded.json).unwrap();
    replay(&report, &mixing, 1).prints("under load");
    replay(&report, &loadable(healthy), 0).prints("did not show in a short load");
}
