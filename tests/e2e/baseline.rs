//! `--baseline`: only what is new fails, whatever the seed.

use serde_json::{Value, json};

use crate::common::{Folder, Outcome, Run, eventually, faulty};

const DIVIDE: &str = "--fault internal-error";
const TWO_TOOLS: &str = "--only robustness --cases 30 --tool divide --tool get_user";

fn run(folder: &Folder, faults: &str, flags: &str) -> Run {
    Run::audit(&faulty(faults)).within(folder).flags(flags)
}

/// A folder whose `base.json` is the report of this audit.
fn accepted(faults: &str, flags: &str, code: i32) -> Folder {
    let folder = Folder::new();
    run(&folder, faults, flags).flags("--json base.json").exits(code);
    folder
}

fn against(folder: &Folder, faults: &str, flags: &str, code: i32) -> (Value, Outcome) {
    let outcome = run(folder, faults, flags).flags("--baseline base.json").exits(code);
    (serde_json::from_str(&outcome.json).unwrap(), outcome)
}

fn edit(folder: &Folder, change: impl FnOnce(&mut Value)) {
    let mut report: Value = serde_json::from_str(&folder.read("base.json")).unwrap();
    change(&mut report);
    folder.write("base.json", report.to_string());
}

fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    let serious = list.as_array().unwrap().iter().filter(|item| item["severity"] != "note");
    serious.map(|item| item.pointer(pointer).and_then(Value::as_str).unwrap()).collect()
}

#[test]
fn known_faults_pass_under_other_seeds() {
    let faults = "--fault internal-error --fault missing-is-error --fault crash --fault stdout-noise --fault banner \
                  --fault output-schema --fault malformed-response";
    let folder = accepted(faults, "--only robustness --cases 40", 1);
    for (seed, cases) in [(2, 40), (3, 15), (4, 3)] {
        let (report, _) = against(&folder, faults, &format!("--only robustness --seed {seed} --cases {cases}"), 0);
        let states = each(&report["findings"], "/baseline_state");
        assert_eq!(states.len(), 7, "seed {seed}: {states:?}");
        assert_eq!((&report["baseline"]["fixed"], &report["baseline"]["unchecked"]), (&json!([]), &json!([])));
        assert!(cases > 3 || states.contains(&"replayed"), "{states:?}");
    }
}

#[test]
fn a_known_fault_is_not_new_when_a_check_reports_it() {
    let (fault, flags) = ("--fault malformed-response", "--tool list_tags --cases 30");
    let folder = accepted(fault, flags, 1);
    against(&folder, fault, &format!("{flags} --only conformance"), 0)
        .1
        .prints("Still there (1) error[message-schema]");
}

#[test]
fn a_new_error_fails_and_a_fixed_one_is_listed_in_every_output() {
    let folder = accepted(DIVIDE, TWO_TOOLS, 1);
    let (report, outcome) = against(&folder, "--fault missing-is-error", TWO_TOOLS, 1);
    outcome.prints("Failed: 1 new error").prints("Fixed (1) error[internal-error] divide");
    assert_eq!(each(&report["findings"], "/baseline_state"), ["new"]);
    folder.write("now.json", &outcome.json);
    for (format, text) in [
        ("--text", "New (1) error[missing-is-error] get_user"),
        ("--markdown", "<summary>Fixed (1)</summary>"),
        ("--html", "<b>error[internal-error]</b> <code>divide</code>"),
        ("--sarif", r#""baselineState": "new""#),
        ("--annotations", "::error "),
    ] {
        Run::bare("report now.json").within(&folder).flags(format).arg("-").exits(0).prints(text);
    }
}

#[test]
fn a_threshold_holds_too_and_a_warning_may_not_rise() {
    let folder = accepted(DIVIDE, TWO_TOOLS, 1);
    let flags = format!("{TWO_TOOLS} --annotations=- --threshold 95");
    against(&folder, DIVIDE, &flags, 1).1.complains("the score is below 95").prints("::warning ");
    edit(&folder, |report| report["findings"][0]["severity"] = "warning".into());
    let (report, _) = against(&folder, DIVIDE, &format!("{TWO_TOOLS} --threshold 1"), 1);
    assert_eq!(each(&report["findings"], "/baseline_state"), ["worse"]);
}

#[test]
fn what_could_not_be_tried_is_not_fixed_and_stays_known() {
    let folder = accepted(DIVIDE, TWO_TOOLS, 1);
    for (flags, reason) in [
        ("--only robustness --cases 3 --tool get_user", "left the tool out"),
        ("--only compatibility", "left its section out"),
        ("--only robustness --tool divide --max-calls 1", "--max-calls"),
    ] {
        let (report, outcome) = against(&folder, "", flags, 0);
        assert_eq!(report["baseline"]["fixed"], json!([]));
        assert!(each(&report["baseline"]["unchecked"], "/reason")[0].contains(reason), "{outcome}");
        folder.write("base.json", outcome.json);
    }
    against(&folder, DIVIDE, TWO_TOOLS, 0);
}

#[test]
fn changes_that_break_callers_fail_within_the_selected_tools() {
    let folder = accepted("", "--only compatibility", 0);
    edit(&folder, |report| {
        report["tools"][0]["schemas"]["input"]["required"] = json!(["a"]);
        report["tools"][1]["name"] = "<b>old".into();
        report["tools"][2].as_object_mut().unwrap().remove("schemas").unwrap();
    });
    let (report, outcome) = against(&folder, "", "--only compatibility --html=-", 1);
    let expected = json!([
        {"tool": "divide", "message": "the argument `b` is now required"},
        {"tool": "<b>old", "message": "the tool was removed"},
    ]);
    assert_eq!(report["baseline"]["breaking_changes"], expected);
    outcome.complains("Failed: 2 breaking changes").prints("&lt;b&gt;old");
    against(&folder, "", "--only compatibility --tool list_tags", 0);
    let load = Run::bare("load --duration 100ms --tool divide --baseline base.json --server").arg(&faulty(""));
    load.within(&folder).exits(0).prints("no change");
}

#[test]
fn only_an_eval_that_did_not_fail_before_fails() {
    let folder = Folder::new();
    let evals = |expected: [&str; 2], flags: &str, code| {
        for (name, text) in ["one", "two"].into_iter().zip(expected) {
            let call = json!({"tool": "divide", "args": {"a": 6, "b": 3}, "expect": {"contains": [text]}});
            folder.write(&format!("evals/{name}.yaml"), json!({"name": name, "assert": call}).to_string());
        }
        Run::bare("run --suite evals --server").arg(&faulty("")).flags(flags).within(&folder).exits(code)
    };
    evals(["7", "2"], "--json base.json", 1);
    evals(["7", "2"], "--baseline base.json", 0).prints("Still there (1) eval one");
    evals(["2", "7"], "--baseline base.json", 1).prints("New (1) eval two").prints("Fixed (1) eval one");
}

#[test]
fn only_a_whole_run_that_passes_replaces_its_baseline() {
    let folder = accepted(DIVIDE, TWO_TOOLS, 1);
    let (before, both) = (folder.read("base.json"), "--baseline base.json --json ./base.json");
    run(&folder, "--fault missing-is-error", TWO_TOOLS).flags(both).exits(1).complains("the gate did not pass");
    run(&folder, "", "--only compatibility").flags(both).exits(0).complains("tested less");
    run(&folder, "", "--baseline base.json --html base.json").exits(2).complains("would overwrite the baseline");
    let stuck = Run::logged("--fault hang-always").within(&folder).flags(both).start();
    assert!(eventually(|| !stuck.calls().is_empty()));
    stuck.signal(libc::SIGINT);
    stuck.exits(130).complains("the run was interrupted");
    assert_eq!(folder.read("base.json"), before);
    run(&folder, "", TWO_TOOLS).flags(both).exits(0);
    against(&folder, DIVIDE, TWO_TOOLS, 1);
}

#[test]
fn a_bad_baseline_is_refused_before_the_launch() {
    let folder = Folder::new();
    folder.write("other.json", "{}");
    for (file, complaint) in [("absent.json", "there is no absent.json"), ("other.json", "is not a report")] {
        Run::audit("no-such-program").within(&folder).arg("--baseline").arg(file).exits(2).complains(complaint);
    }
}
