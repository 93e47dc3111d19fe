//! The reports in `tests/released/` were written by commit 2e9318e, with the flags below and `--seed 7`.

use serde_json::Value;

use crate::common::{Outcome, Run, faulty};

/// A report's name, the faulty server's flags, and the audit's.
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

fn path(name: &str) -> String {
    format!("{}/tests/released/{name}.json", env!("CARGO_MANIFEST_DIR"))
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
