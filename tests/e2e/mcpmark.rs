//! Task folders. The state here is the faulty server's log of its calls, which a shell verifier reads.

mod real;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::common::{Folder, Heard, Outcome, Run, Say, ScriptedModel, eventually, faulty};

/// Passes if this run's state, and only this run's, holds one call for Oslo.
const VERIFIER: &str = r#"
cd "$MCP_STATE_DIR"
[ "$(grep -c Oslo calls)" = 1 ] || { echo "Oslo was not asked for once"; exit 1; }
"#;

fn task(suite: &Folder, id: &str, meta: Value) {
    let mut whole = json!({"server": faulty("--log {{fixture}}/calls"), "tools": ["get_weather"]});
    whole.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
    let path = |name| format!("filesystem/standard/weather/{id}/{name}");
    suite.write(&path("description.md"), format!("Task {id}: look up Oslo."));
    suite.write(&path("meta.json"), whole.to_string());
    suite.write(&path("verify.sh"), VERIFIER);
    suite.write("filesystem/standard/weather/state/calls", "");
}

fn look_up(heard: &Heard, city: &str) -> Say {
    if heard.turn == 0 { Say::call("get_weather", json!({"city": city})) } else { Say::text("Done.") }
}

fn solver() -> ScriptedModel {
    ScriptedModel::start(|heard| look_up(heard, "Oslo"))
}

fn run(suite: &str, model: &ScriptedModel) -> Run {
    Run::bare("run --model openai/scripted --base-url").arg(model.url()).arg("--suite").arg(suite).reported()
}

fn tests(outcome: &Outcome) -> Vec<Value> {
    // Not through `Report`, which has a score: a run that judged nothing has none.
    let report: Value = serde_json::from_str(&outcome.json).unwrap();
    report["sections"]["evals"]["tests"].as_array().unwrap().clone()
}

/// One word for each run.
fn statuses(outcome: &Outcome) -> String {
    tests(outcome).iter().map(|test| test["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_reasons(outcome: &Outcome, expected: &[(&str, &str)]) {
    let tests = tests(outcome);
    assert_eq!(tests.len(), expected.len(), "{outcome}");
    for (test, (status, reason)) in tests.iter().zip(expected) {
        assert!(test["status"] == *status && test["reason"].as_str().unwrap_or("").contains(reason), "{test:#}");
    }
}

#[test]
fn each_trial_gets_a_fresh_state_and_only_the_tasks_tools() {
    let suite = Folder::new();
    task(&suite, "oslo", json!({}));
    let trials = AtomicUsize::new(0);
    let model = ScriptedModel::start(move |heard| {
        look_up(heard, if heard.turn == 0 && trials.fetch_add(1, SeqCst) == 0 { "Bergen" } else { "Oslo" })
    });
    let outcome = run(suite.root(), &model).flags("--k 3").exits(1);
    let evals = &outcome.report().sections["evals"];
    let agent = &evals["agents"][0];
    assert_eq!(json!([agent["passed"], agent["failed"], agent["turns"], agent["tool_calls"]]), json!([2, 1, 6, 3]));
    assert_eq!(json!([agent["pass_at_k"], agent["pass_all_k"]]), json!([1.0, 0.0]));
    assert_eq!(evals["tests"][0]["name"], "filesystem/standard/weather/oslo");
    assert!(outcome.mentions("Oslo was not asked for once"), "{outcome}");
    assert!(model.requests().iter().all(|heard| heard.tools == ["get_weather"]));
    assert_eq!(suite.read("filesystem/standard/weather/state/calls"), "");
}

#[test]
fn the_verifier_reads_the_transcript_and_judges_an_agent_that_ran_out_of_turns() {
    let suite = Folder::new();
    task(&suite, "oslo", json!({}));
    suite.write("filesystem/standard/weather/oslo/verify.sh", r#"cp "$MCP_MESSAGES" "$COPY""#);
    let model = ScriptedModel::turns([Say::call("get_weather", json!({"city": "Oslo"}))]);
    let outcome = run(suite.root(), &model).flags("--max-turns 2").env("COPY", &suite.path("copy")).exits(0);
    assert_eq!(statuses(&outcome), "passed");
    let messages: Value = serde_json::from_str(&suite.read("copy")).unwrap();
    assert_eq!(messages[0], json!({"role": "user", "content": model.requests()[0].prompt()}));
    let arguments = r#"{"city":"Oslo"}"#;
    assert_eq!(
        messages[1],
        json!({"type": "function_call", "call_id": "call_0", "name": "get_weather", "arguments": arguments})
    );
    assert_eq!(json!([messages[2]["type"], messages[2]["call_id"]]), json!(["function_call_output", "call_0"]));
}

#[test]
fn a_task_that_cannot_run_is_errored_before_the_model_is_asked() {
    let suite = Folder::new();
    let tear_down = r#"echo "$MCP_STATE_NAME" >../torn-down"#;
    task(&suite, "a", json!({"set_up": "echo no licence >&2; exit 4", "tear_down": tear_down}));
    task(&suite, "b", json!({"tools": ["get_wether"]}));
    task(&suite, "c", json!({"server": "sh -c 'exit 5'"}));
    task(&suite, "d", json!({}));
    std::fs::remove_file(suite.path("filesystem/standard/weather/d/verify.sh")).unwrap();
    for folder in ["filesystem/standard/without/state_of_its_own", "redis/standard/keys/expire"] {
        suite.write(&format!("{folder}/description.md"), "Do it.");
        suite.write(&format!("{folder}/verify.sh"), "true");
    }
    let model = solver();
    let reasons = [
        "set_up exited with code 4: no licence",
        "the nearest is get_weather",
        "exited with code 5",
        "no verifier",
        "no start state",
        "give the task a set_up",
    ];
    assert_reasons(&run(suite.root(), &model).exits(3), &reasons.map(|reason| ("errored", reason)));
    assert_eq!(model.requests().len(), 0);
    assert!(suite.read("filesystem/standard/weather/torn-down").starts_with("mcp_audit_"));

    let without_model = Run::bare("run --mcp redis --suite").arg(suite.root()).reported().exits(3);
    assert_reasons(&without_model, &[("skipped", "--model")]);
}

#[test]
fn a_rerun_redoes_only_what_is_missing_errored_or_stale() {
    let (suite, results) = (Folder::new(), Folder::new());
    for id in ["a", "b", "c"] {
        task(&suite, id, json!({}));
    }
    let outages = AtomicUsize::new(0);
    let model = ScriptedModel::start(move |heard| match &heard.prompt()[..6] {
        "Task b" => look_up(heard, "Bergen"),
        "Task c" if outages.fetch_add(1, SeqCst) == 0 => Say::error(400, "out of credit"),
        _ => look_up(heard, "Oslo"),
    });
    // The statuses, and the tasks that the model was asked to do.
    let again = |flags: &str| {
        let before = model.requests().len();
        let outcome = run(suite.root(), &model).flags(flags).arg("--output-dir").arg(results.root()).exits(1);
        let begun = model.requests().into_iter().skip(before).filter(|heard| heard.turn == 0);
        let mut asked: Vec<_> = begun.map(|heard| heard.prompt()[5..6].to_owned()).collect();
        asked.sort();
        (format!("{}; {}", statuses(&outcome), asked.concat()), outcome.report())
    };
    assert_eq!(again("").0, "passed failed errored; abc");
    let (resumed, report) = again("");
    assert_eq!(resumed, "passed failed passed; c");
    report.assert_notice("were reused");
    assert!(
        results.read("default/openai/scripted/run-1/filesystem/standard/weather/b/messages.json").contains("Bergen")
    );

    suite.write("filesystem/standard/weather/a/verify.sh", "false");
    let (changed, report) = again("");
    assert_eq!(changed, "failed failed passed; a");
    report.assert_notice("has changed");

    suite.write("filesystem/standard/weather/state/new", "");
    assert_eq!(again("--tasks weather/b").0, "failed; b");
    let server = crate::common::quote(&faulty("--log {{fixture}}/calls"));
    let (moved, report) = again(&format!("--tasks weather/b --server {server}"));
    assert_eq!(moved, "failed; b");
    report.assert_notice("another server");
}

#[test]
fn a_tasks_own_commands_make_its_state_and_undo_it_on_ctrl_c() {
    let suite = Folder::new();
    let meta = json!({
        "server": faulty("--log {{LOG}}"),
        "set_up": r#"sleep 600 >/dev/null 2>&1 &
            printf 'LOG=%s\nDAEMON=%s\nCITY=Oslo\n' "$MCP_STATE_DIR/log" $! >"$MCP_STATE_ENV""#,
        "tear_down": r#"kill -0 "$DAEMON" && grep -c "$CITY" "$LOG" >>../torn-down"#,
    });
    suite.write("weather/oslo/meta.json", meta.to_string());
    suite.write("weather/oslo/description.md", "{{CITY}}");
    suite.write("weather/oslo/verify.sh", r#"grep Oslo "$LOG" && touch "$MCP_TASK_DIR/../judging" && sleep "$PAUSE""#);
    let model = ScriptedModel::start(|heard| look_up(heard, heard.prompt()));

    assert_eq!(statuses(&run(suite.root(), &model).env("PAUSE", "0").exits(0)), "passed");
    assert_eq!(suite.read("weather/torn-down"), "1\n");

    let judging = suite.path("weather/judging");
    std::fs::remove_file(&judging).unwrap();
    let running = run(suite.root(), &model).env("PAUSE", "600").start();
    assert!(eventually(|| std::fs::exists(&judging).unwrap()));
    running.signal(libc::SIGINT);
    running.exits(130);
    assert_eq!(suite.read("weather/torn-down"), "1\n1\n");
}

#[test]
fn a_task_reads_alike_however_it_was_saved_and_a_broken_one_names_its_line() {
    let suite = Folder::new();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let server = json!(faulty("--log {{fixture}}/calls"));
    suite.write("a/b/Description.MD", utf16("Look up\r\nOslo.\r\n"));
    suite.write("a/b/META.json", utf16(&format!("{{\"Task_ID\": 7,\r\n\"server\": {server},\r\n\"set_upp\": \"x\"}}")));
    suite.write("a/b/Verify.sh", VERIFIER);
    suite.write("a/b/State/calls", "");
    let model = solver();
    let outcome = run(suite.root(), &model).exits(0);
    assert_eq!(tests(&outcome)[0]["name"], "filesystem/a/7");
    assert!(model.requests()[0].prompt().starts_with("Look up\nOslo.\n\n"));
    assert!(outcome.mentions("META.json:3") && outcome.mentions("set_up"), "{outcome}");

    suite.write("a/b/META.json", "{\n\"server\": \"sh -c 'open\"}");
    run(suite.root(), &model).exits(2).complains("META.json:2");
}

#[test]
fn the_variables_file_fills_gaps_and_its_secrets_stay_hidden() {
    let folder = Folder::new();
    folder.write(".mcp_env", "FILESYSTEM_TEST_ROOT=states\nCITY=Bergen\nAPI_TOKEN='kept-from-view'\n");
    folder.write("states/weather/calls", "from the root");
    folder.write("tasks/weather/oslo/description.md", "Do nothing.");
    folder
        .write("tasks/weather/oslo/verify.sh", r#"echo "$(cat "$FILESYSTEM_TEST_DIR/calls") $CITY $API_TOKEN"; false"#);
    let model = ScriptedModel::turns([Say::text("Done.")]);
    let run = Run::program("sh").flags(r#"-c 'cd "$0" && exec "$@"'"#).arg(folder.root()).arg(crate::common::BINARY);
    let run = run.flags("run --suite tasks --exp-name one --model openai/scripted --base-url").arg(model.url());
    let outcome = run.arg("--server").arg(&faulty("")).env("CITY", "Oslo").reported().exits(1);
    assert_reasons(&outcome, &[("failed", "from the root Oslo [redacted]")]);
    assert!(
        folder.read("results/one/openai/scripted/run-1/filesystem/weather/oslo/result.json").contains("[redacted]")
    );
}
