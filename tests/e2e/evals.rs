//! What the eval formats share: finding files, the gate, and the one pass with the audit.

mod agent;
mod questions;
mod recordings;

use serde_json::{Value, json};

use crate::common::{Folder, Outcome, Run, Say, ScriptedModel, faulty, quote};

const QUESTION: &str = "<evaluation><qa_pair><question>6 / 3?</question><answer>2</answer></qa_pair></evaluation>";

fn assertion(tool: &str, arguments: Value, expect: &str) -> String {
    format!("assert:\n  tool: {tool}\n  args: {arguments}\n  expect: {{{expect}}}\n")
}

fn division(expected: &str) -> String {
    assertion("divide", json!({"a": 6, "b": 3}), &format!("contains: ['{expected}']"))
}

fn run(folder: &Folder, server_flags: &str) -> Run {
    Run::bare("run --suite").arg(folder.root()).arg("--server").arg(&faulty(server_flags)).reported()
}

fn with_model(run: Run, model: &ScriptedModel) -> Run {
    run.flags("--model openai/scripted --base-url").arg(model.url())
}

fn json_of(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.json).unwrap()
}

fn tests(outcome: &Outcome) -> Vec<Value> {
    json_of(outcome)["sections"]["evals"]["tests"].as_array().unwrap().clone()
}

fn statuses(outcome: &Outcome) -> Vec<String> {
    tests(outcome).iter().map(|test| test["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_mixed_folder_scores_its_pass_rate() {
    let folder = Folder::new();
    folder.write("a.yaml", division("2"));
    folder.write("b.YML", division("7"));
    folder.write(
        "c.json",
        json!({"assert": {"tool": "divide", "args": {"a": 1, "b": 0}, "expect": {"is_error": true}}}).to_string(),
    );
    folder.write("d.xml", QUESTION);
    folder.write("data/settings.yaml", "colour: red");
    let model =
        ScriptedModel::turns([Say::call("divide", json!({"a": 6, "b": 3})), Say::text("<response>2</response>")]);

    let outcome = with_model(run(&folder, ""), &model).exits(1);
    outcome.prints("Failed: 1 failed eval").prints("evals used 1 of 6 tools").complains("settings.yaml: left out");
    assert_eq!(statuses(&outcome), ["passed", "failed", "passed", "passed"]);
    let report = outcome.report();
    assert_eq!((report.score, &report.sections["robustness"], report.tool("divide").calls), (75, &Value::Null, 4));
    with_model(run(&folder, ""), &model).flags("--threshold 75").exits(0);
    with_model(run(&folder, ""), &model).flags("--threshold 76").exits(1);
}

#[test]
fn bad_files_are_refused_before_a_model_is_asked() {
    let (folder, model) = (Folder::new(), ScriptedModel::turns([Say::text("")]));
    with_model(run(&folder, ""), &model).exits(2).complains("no tests found");
    folder.write("a.xml", QUESTION);
    folder.write("z.yaml", "assert:\n  tool: divide\n  expect:\n    not_eror: true\n    contains: {a: b}\n");
    with_model(run(&folder, ""), &model)
        .exits(2)
        .complains("z.yaml:4: the unknown key `not_eror` is ignored; the nearest is `not_error`")
        .complains("z.yaml:5: in `contains`: expected a list");
    Run::bare("run --suite missing.yaml").exits(2).complains("could not read missing.yaml");
    assert!(model.requests().is_empty());
}

#[test]
fn a_run_that_judges_nothing_has_no_score() {
    let folder = Folder::new();
    folder.write("a.xml", QUESTION);
    let outcome = run(&folder, "").env("OPENAI_API_KEY", "sk-never-to-be-used").flags("--threshold 0").exits(3);
    assert_eq!((statuses(&outcome), &json_of(&outcome)["score"]), (vec!["skipped".to_owned()], &Value::Null));
}

#[test]
fn a_provider_that_is_down_leaves_the_audit_standing() {
    let (folder, model) = (Folder::new(), ScriptedModel::turns([Say::status(500)]));
    let audit =
        Run::audit(&faulty("")).flags("--cases 3 --only robustness --evals").arg(&folder.write("a.xml", QUESTION));
    let outcome = with_model(audit, &model).exits(3);
    assert_eq!((statuses(&outcome), outcome.report().score), (vec!["errored".to_owned()], 100));
    assert_eq!(outcome.report().sections["robustness"]["score"], 100);
}

#[test]
fn a_crash_in_an_eval_is_confirmed_and_shrunk() {
    let folder = Folder::new();
    folder.write("a.yaml", assertion("format_text", json!({"text": "a café by the sea"}), "not_error: true"));
    let report = run(&folder, "--fault crash").exits(1).report();
    let crash = report.only("crash", "error");
    assert_eq!(
        (crash.tool.as_deref(), crash.arguments["text"].as_str().unwrap().chars().count()),
        (Some("format_text"), 1)
    );
    assert!(run(&folder, "").exits(0).report().findings.is_empty());
}

#[test]
fn a_test_s_own_short_limit_is_no_hang() {
    let folder = Folder::new();
    folder.write("a.yaml", format!("timeout: 1s\n{}", assertion("count_items", json!({"limit": 0}), "")));
    assert!(run(&folder, "--fault slow").exits(1).report().findings.is_empty());
}

#[test]
fn arguments_that_worked_seed_the_fuzzer() {
    let folder = Folder::new();
    let audit = || Run::audit(&faulty("--tools picky")).flags("--tool get_parcel --cases 10 --only robustness");
    assert_eq!(audit().exits(3).report().tool("get_parcel").status, "not-reached");
    let test = folder.write("a.yaml", assertion("get_parcel", json!({"waybill": "QX-7731-ZK"}), "not_error: true"));
    assert_eq!(audit().arg("--evals").arg(&test).exits(0).report().tool("get_parcel").status, "audited");
}

#[test]
fn a_model_writes_arguments_for_what_is_not_reached() {
    let model =
        ScriptedModel::in_order([Say::text(r#"{"waybill": "AB-12"}"#), Say::text(r#"Try {"waybill": "QX-7731-ZK"}"#)]);
    let audit = Run::audit(&faulty("--tools picky"))
        .flags("--tool get_parcel --tool get_knot --tool get_quote --only robustness");
    let report = with_model(audit, &model).exits(0).report();
    assert_eq!((report.tool("get_parcel").status.as_str(), &report.sections["evals"]), ("audited", &Value::Null));
    // Neither the tool that was reached nor the one that wants a key is asked about.
    let asked = model.requests();
    assert_eq!(asked.len(), 2);
    assert!(asked[1].prompt().contains(r#"{"waybill":"AB-12"} -> Unknown waybill"#), "{}", asked[1].prompt());
}

#[test]
fn the_original_command_lines_work() {
    let (folder, model) = (Folder::new(), ScriptedModel::turns([Say::text("<response>2</response>")]));
    let (questions, markdown) = (folder.write("q.xml", QUESTION), folder.path("out.md"));
    let line = format!(
        "-t stdio -m scripted --base-url {} -o {} -c env -a A=1 {} {}",
        model.url(),
        quote(&markdown),
        faulty(""),
        quote(&questions)
    );
    Run::bare(&line).exits(0);
    assert!(folder.read("out.md").contains("100"));

    let test = folder.write("t.yaml", division("2"));
    Run::bare("-f").arg(&test).flags("-reportType=json,HTML -verbose --server").arg(&faulty("")).exits(0);
    assert!(folder.read("test_results/report.json").contains("\"passed\""));
    assert!(folder.read("test_results/report.html").contains("<html"));
    Run::bare("run").arg(&test).arg("--json").arg(&test).exits(2).complains("would overwrite");
}

#[tokio::test]
async fn the_library_runs_a_suite_and_an_audit() {
    use mcp_audit::{Audit, Error};
    let folder = Folder::new();
    folder.write("a.yaml", division("2"));
    folder.write("b.yaml", division("7"));
    let suite =
        tokio::spawn(Audit::suite(folder.root()).flags(["--server", &faulty("")]).run()).await.unwrap().unwrap();
    assert_eq!((suite.passed(), suite.score(), suite.reason()), (false, Some(50), Some("1 failed eval")));

    let audit = Audit::server(&faulty("")).flags(["--cases", "2", "--only", "robustness"]).run().await.unwrap();
    assert!(audit.passed() && audit.json().contains("\"divide\""));
    assert!(matches!(Audit::server("x").flags(["--nope"]).run().await, Err(Error::BadInput(_))));
    assert!(matches!(Audit::server("/no/such/server").run().await, Err(Error::CouldNotAudit(_))));
}
