//! The files in `tests/released/` were written by commit 2e9318e, on the faulty server and a scripted model. Only
//! white space was changed since, and a temporary folder's name in the task's transcript. Never write them again.

use std::path::Path;

use serde_json::Value;

use crate::common::{Folder, Outcome, Run, Say, ScriptedModel, faulty, faulty_path};

/// A report's name, the faulty server's flags, and the audit's, beside `--seed 7`.
type Case = (&'static str, &'static str, &'static str);

const FAULTS: Case = (
    "faults",
    "--fault internal-error --fault missing-is-error --fault crash --fault stdout-noise --fault banner",
    "--only robustness --cases 40",
);
const PER_TOOL: Case = (
    "per-tool",
    "--tools effects --tools basic --fault effects-unflagged",
    "--only robustness --cases 10 --tool save_report --tool send_alert --tool divide --tool list_tags",
);
const PROBES: Case = ("probes", "--break wire-damaged --break ping", "--only conformance --tool divide");

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");

fn path(name: &str) -> String {
    format!("{RELEASED}/{name}.json")
}

fn stored(name: &str) -> Value {
    parse(&std::fs::read_to_string(path(name)).unwrap())
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Every value of `old` is in `new`, which may have more fields.
fn assert_whole(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                let place = format!("{place}/{key}");
                assert_whole(value, new.get(key).unwrap_or_else(|| panic!("{place} is lost")), &place);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_whole(old, new, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

fn against((name, server, flags): Case, more: &str, code: i32) -> Outcome {
    let run = Run::bare("--json - --server").arg(&faulty(server)).flags(flags).flags(more);
    run.with_writers().arg("--baseline").arg(&path(name)).exits(code)
}

#[test]
fn an_unchanged_server_has_nothing_new_and_nothing_fixed() {
    for case in [FAULTS, PER_TOOL, PROBES] {
        let outcome = against(case, "", 0);
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let serious = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
        let states: Vec<_> = serious.map(|finding| &finding["baseline_state"]).collect();
        assert!(!states.is_empty() && states.iter().all(|state| *state == "known"), "{outcome}");
        assert!(!outcome.mentions("Fixed (") && !outcome.mentions("Not checked ("), "{outcome}");
    }
}

#[test]
fn a_tool_that_joins_a_known_cause_is_new() {
    against(PER_TOOL, "--tool wake_worker", 1).complains("1 new error");
}

#[test]
fn the_crash_of_a_probe_is_replayed_and_seen_to_be_fixed() {
    let (name, server, flags) = PROBES;
    let replay = |server, code| Run::bare("replay").arg(&path(name)).arg("--server").arg(&faulty(server)).exits(code);
    replay(server, 1).prints("0 fixed, 2 still failing");
    replay("", 0).prints("2 fixed");
    against((name, "", flags), "", 0).complains("Fixed (2)");
}

#[test]
fn every_kind_of_report_opens_whole() {
    for name in ["faults", "per-tool", "probes", "compared", "evals", "load", "saved-list"] {
        let outcome = Run::bare("report --json -").arg(&path(name)).exits(0);
        assert_whole(&stored(name), &parse(&outcome.stdout), name);
    }
}

#[test]
fn a_recording_replays_to_the_result_that_it_had() {
    let run = Run::bare("run").arg(&format!("{RELEASED}/questions")).arg("--server").arg(&faulty(""));
    let outcome = run.arg("--replay-model").arg(&path("recording")).reported().exits(0);
    let test = |report: Value| {
        let mut test = report["sections"]["evals"]["tests"][0].clone();
        test["file"].take();
        test["duration_ms"].take();
        for step in test["transcript"].as_array_mut().unwrap() {
            step["duration_ms"].take();
        }
        test
    };
    assert_whole(&test(stored("evals")), &test(parse(&outcome.json)), "the test");
}

#[test]
fn a_stored_task_result_is_reused_whole() {
    const RESULT: &str = "released/openai/scripted/run-1/filesystem/sums/halve/result";
    let (folder, old) = (Folder::new(), stored(&format!("task-results/{RESULT}")));
    folder.write(&format!("results/{RESULT}.json"), old.to_string());
    // A result holds for one command line and one `--base-url`, so both come from the environment, as they did then.
    let servers = Path::new(&faulty_path()).parent().unwrap().to_owned();
    let search = std::env::var_os("PATH").unwrap();
    let search = std::env::join_paths([servers].into_iter().chain(std::env::split_paths(&search))).unwrap();
    let model = ScriptedModel::turns([Say::text("Asked again.")]);
    let run = Run::bare("run --server faulty-server --model openai/scripted --exp-name released --suite");
    let run = run.arg(&format!("{RELEASED}/tasks")).within(&folder).env("PATH", search.to_str().unwrap());
    let outcome = run.env("OPENAI_BASE_URL", model.url()).env("OPENAI_API_KEY", "made-up-key-0123").reported().exits(0);
    assert!(model.requests().is_empty(), "{outcome}");
    let mut old = old["test"].clone();
    old["file"] = Path::new(&format!("{RELEASED}/tasks")).join("sums").join("halve").to_str().into();
    assert_whole(&old, &parse(&outcome.json)["sections"]["evals"]["tests"][0], "the test");
}

#[test]
fn scorecard_results_open_whole() {
    let site = Folder::new();
    let merge = Run::bare("scorecard merge").arg(&format!("{RELEASED}/scorecard")).arg("--out").arg(site.root());
    merge.exits(0).prints("1 scored, 1 not scored");
    for name in ["results/list", "results/servers/faulty", "results/servers/missing"] {
        assert_whole(&stored(&format!("scorecard/{name}")), &parse(&site.read(&format!("{name}.json"))), name);
    }
}
