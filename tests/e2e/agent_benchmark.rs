//! agent-benchmark files, against a scripted model and the clean server.

use serde_json::{Value, json};

use crate::common::{Folder, Heard, Listening, Outcome, Run, Say, ScriptedModel, clean, faulty, words};

const COLORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/evals/agent-benchmark/colors.yaml");
const PROVIDER: &str = "providers: [{name: p, type: OPENAI, model: m, baseUrl: '{{MODEL_URL}}'}]\n";
const SERVER: &str = "servers: [{name: s, type: stdio, command: \"'{{CLEAN_SERVER}}'\"}]\n";
const ONE_TEST: &str = "sessions: [{tests: [{name: t, prompt: hi}]}]\n";

fn run(path: &str, model: &ScriptedModel) -> Run {
    let run = Run::bare("run --suite").arg(path).reported();
    run.env("MODEL_URL", model.url()).env("CLEAN_SERVER", &words(&clean(""))[0])
}

fn evals(outcome: &Outcome) -> Value {
    serde_json::from_str::<Value>(&outcome.json).unwrap()["sections"]["evals"].take()
}

/// `agent/test status` for each result.
fn verdicts(outcome: &Outcome) -> Vec<String> {
    let line = |test: &Value| format!("{}/{} {}", test["agent"], test["name"], test["status"]).replace('"', "");
    evals(outcome)["tests"].as_array().unwrap().iter().map(line).collect()
}

/// The large model does the work; the small one only talks.
fn colorist(heard: &Heard) -> Say {
    match (heard.model.as_str(), heard.prompt().split(' ').next().unwrap(), heard.turn) {
        ("large", "Split", 0) => Say::call("parse_color", json!({"color": heard.prompt().rsplit(' ').next()})),
        ("large", "How", _) => {
            Say::text(format!("Its red is {}.", serde_json::from_str::<Value>(heard.result()).unwrap()["red"]))
        }
        ("large", "Look", 0) => Say::call("read_skill_reference", json!({"filename": "brand.md"})),
        _ => Say::text("Done."),
    }
}

#[test]
fn two_agents_run_sessions_and_replay_them() {
    let (model, folder) = (ScriptedModel::start(colorist), Folder::new());
    let outcome = run(COLORS, &model).arg("--record").arg(&folder.path("turns")).exits(0);
    let expected = [
        "designer/split a color passed",
        "designer/remember it passed",
        "designer/look it up passed",
        "intern/split a color failed",
        "intern/remember it failed",
    ];
    assert_eq!(verdicts(&outcome), expected);
    assert!(outcome.mentions("gave intern no value for `red`"), "{outcome}");

    let heard = model.requests();
    assert_eq!(heard[0].tools, ["summarize_numbers", "parse_color", "list_skill_references", "read_skill_reference"]);
    assert!(heard[0].system.starts_with("---\nname: palette"));
    assert!(heard[0].system.ends_with("You are designer, working on a logo."));
    assert_eq!((heard[2].prompts.len(), heard[2].tools.len()), (2, 0), "a session keeps its history");
    assert_eq!(heard[4].prompts, ["Look up the brand color"], "the next session starts afresh");
    assert!(heard[4].result().contains("#1e90ff"));
    assert_ne!(heard[0].prompt(), heard[5].prompt(), "each agent draws its own values");

    let replay = || run(COLORS, &model).arg("--replay-model").arg(&folder.path("turns"));
    assert_eq!(verdicts(&replay().exits(0)), expected);
    // Another seed draws another color, which the server splits into other numbers.
    let redrawn = replay().flags("--seed 2").exits(1);
    assert!(evals(&redrawn)["tests"][0]["reason"].as_str().unwrap().contains("drifted"), "{redrawn}");
    assert_eq!(model.requests().len(), heard.len());
}

#[test]
fn an_extractor_keeps_the_last_value_found() {
    let calls = ["#010000", "#020000", "no color"].map(|color| ("parse_color", json!({"color": color})));
    let model = ScriptedModel::in_order([Say::calls(calls), Say::text("Done."), Say::text("Done.")]);
    let file = "
sessions:
  - tests:
      - {prompt: go, extractors: [{type: jsonpath, tool: parse_color, path: $.red, variable_name: red}]}
      - {prompt: 'It was {{red}}'}
";
    run(&Folder::new().write("t.yaml", [PROVIDER, SERVER, file].concat()), &model).exits(0);
    assert_eq!(model.requests()[2].prompts, ["go", "It was 2"]);
}

#[test]
fn a_remote_server_is_sent_its_headers() {
    let (model, folder) = (ScriptedModel::turns([Say::text("Done.")]), Folder::new());
    let server = Listening::start(&faulty("--transport http --token open-sesame"));
    let file = "servers: [{name: s, type: http, url: '{{URL}}', headers: ['Authorization: Bearer {{WORD}}']}]\n";
    let file = folder.write("t.yaml", [PROVIDER, file, ONE_TEST].concat());
    let with = |word| run(&file, &model).env("URL", &server.url).env("WORD", word);
    assert_eq!(verdicts(&with("open-sesame").exits(0)), ["p/t passed"]);
    assert_eq!(verdicts(&with("open-barley").exits(3)), ["p/t errored"]);
}

#[test]
fn the_flags_stand_in_for_providers_and_servers() {
    let (model, folder) = (ScriptedModel::turns([Say::text("Done.")]), Folder::new());
    let given = |content: &str| {
        let run = run(&folder.write("t.yaml", content), &model).flags("--model openai/a --model openai/b --trials 2");
        run.arg("--base-url").arg(model.url()).arg("--server").arg(&clean("")).exits(0)
    };
    assert_eq!(verdicts(&given(ONE_TEST)), ["openai/a/t passed", "openai/b/t passed"].repeat(2));
    let outcome = given(&[PROVIDER, "servers: [{name: s, type: stdio, command: absent}]\n", ONE_TEST].concat());
    assert_eq!(verdicts(&outcome), ["p/t passed"; 2]);
    assert!(outcome.mentions("--model is not used"), "{outcome}");
    assert!(model.requests().iter().all(|heard| heard.tools.contains(&"parse_color".to_owned())));
}

#[test]
fn a_cli_server_runs_its_command_beside_an_mcp_server() {
    let calls = [("calc_execute", json!({"args": "add 2 3"})), ("parse_color", json!({"color": "#ff0000"}))];
    let (model, folder) = (ScriptedModel::turns([Say::calls(calls), Say::text("5")]), Folder::new());
    let script = "case $* in --help) printf 'COMMANDS:\\n add\\n';; 'add --help') echo Adds two;; *) echo $(($2+$3)); exit 4;; esac";
    folder.write("calc.sh", script);
    let file = r#"
servers:
  - {name: calc, type: cli, shell: sh, command: sh calc.sh, working_dir: "{{TEST_DIR}}", tool_prefix: calc}
  - {name: s, type: stdio, command: "'{{CLEAN_SERVER}}'"}
sessions:
  - allowed_tools: [calc_execute]
    tests:
      - name: t
        prompt: Add
        assertions:
          - {type: cli_exit_code_equals, expected: 4}
          - {type: cli_stdout_regex, pattern: '^5\n$'}
          - {type: tool_result_matches_json, tool: parse_color, path: $.red, value: 255}
          - {type: no_hallucinated_tools}
          - {type: no_error_messages}
"#;
    assert_eq!(verdicts(&run(&folder.write("t.yaml", [PROVIDER, file].concat()), &model).exits(0)), ["p/t passed"]);
    let first = &model.requests()[0];
    assert_eq!(first.tools, ["calc_execute"]);
    assert!(first.body["tools"].to_string().contains("Adds two"));
}

#[test]
fn a_suite_briefs_its_agents_and_merges_variables_by_its_policy() {
    for (policy, prompt) in [
        ("suite_only", "suite suite "),
        ("test-only", " file file"),
        ("merge-test-priority", "suite file file"),
        ("merge-suite-priority", "suite suite file"),
    ] {
        let (model, folder) = (ScriptedModel::turns([Say::text("Done.")]), Folder::new());
        let member = "variables: {b: file, c: file}\nsessions: [{tests: [{name: t, prompt: '<{{a}} {{b}} {{c}}>'}]}]";
        folder.write("parts/one.yaml", member);
        let suite = "test_files: [parts/one.yaml]\nvariables: {a: suite, b: suite}\n\
                     agents: [{name: a, provider: p, system_prompt: 'In {{TEST_DIR}}'}]\n";
        folder.write("suite.yaml", format!("{PROVIDER}{suite}settings: {{variable_policy: {policy}}}"));
        assert_eq!(verdicts(&run(folder.root(), &model).exits(0)), ["a/t passed"]);
        let heard = &model.requests()[0];
        assert_eq!((heard.prompt(), &heard.system), (&*format!("<{prompt}>"), &format!("In {}", folder.path("parts"))));
    }
}

#[test]
fn judges_find_questions_and_write_the_summary() {
    let model = ScriptedModel::start(|heard| match heard.prompt() {
        digests if digests.contains("\"status\":\"failed\"") => Say::text("It hesitates."),
        judged if judged.contains("\"reply\"") => Say::text(if judged.contains("Which one?") { "YES" } else { "No." }),
        "vague" => Say::text("Which one?"),
        _ => Say::text("Done."),
    });
    let file = "
agents: [{name: a, provider: p, clarification_detection: {enabled: true, judge_provider: $self}}]
ai_summary: {enabled: true, judge_provider: p}
sessions:
  - tests:
      - {name: clear, prompt: clear, assertions: [{type: no_clarification_questions}]}
      - {name: vague, prompt: vague, assertions: [{type: no_clarification_questions}]}
";
    let outcome = run(&Folder::new().write("t.yaml", [PROVIDER, file].concat()), &model).exits(1);
    assert_eq!(verdicts(&outcome), ["a/clear passed", "a/vague failed"]);
    assert_eq!(evals(&outcome)["review"], "It hesitates.");
}

#[test]
fn what_is_not_the_models_doing_is_errored() {
    let (model, folder) = (ScriptedModel::turns([Say::error(401, "bad key k3y-of-the-file")]), Folder::new());
    let file = "
providers:
  - {name: refused, type: OPENAI, model: m, baseUrl: '{{MODEL_URL}}', token: k3y-of-the-file}
  - {name: keyless, type: OPENAI, model: m, baseUrl: '{{MODEL_URL}}', token: {{UNSET_KEY}} }
servers: [{name: absent, type: stdio, command: /absent/server}]
agents:
  - {name: a, provider: refused}
  - {name: b, provider: keyless}
  - {name: c, provider: refused, servers: [{name: absent}]}
sessions: [{tests: [{name: one, prompt: hi}, {name: two, prompt: hi}]}]
";
    let outcome = run(&folder.write("t.yaml", file), &model).env("OPENAI_API_KEY", "not-for-this-file").exits(3);
    let tests = evals(&outcome)["tests"].take();
    let reasons = ["401", "earlier in its session", "UNSET_KEY", "UNSET_KEY", "did not start", "did not start"];
    for (place, reason) in reasons.into_iter().enumerate() {
        assert_eq!(tests[place]["status"], "errored");
        assert!(tests[place]["reason"].as_str().unwrap().contains(reason), "{}", tests[place]);
    }
    assert_eq!(model.requests().len(), 1);
    assert!(!outcome.mentions("k3y-of-the-file"), "{outcome}");
}

#[test]
fn a_bad_reference_stops_the_run_before_any_model_is_asked() {
    let (model, folder) = (ScriptedModel::turns([Say::text("Done.")]), Folder::new());
    for (rest, complaint) in [
        (["agents: [{name: a, provider: q}]\n", ONE_TEST], "t.yaml:3: there is no provider `q`; the nearest is `p`"),
        (["agents: [{name: a, provider: p, servers: [{name: z}]}]\n", ONE_TEST], "t.yaml:3: there is no server `z`"),
        (["agents: [{name: a, provider: p, skill: {path: absent}}]\n", ONE_TEST], "t.yaml:3: could not read"),
        (["agents: [{name: a}]\n", ONE_TEST], "t.yaml:3: the agent `a` has no `provider`"),
        (["criteria: {success_rate: 80}\n", ONE_TEST], "t.yaml:3: `success_rate` is a fraction"),
        (["sessions: [{tests: [{prompt: hi, agent: z}]}]", ""], "t.yaml:3: there is no agent `z`"),
        (["test_files: [absent.yaml]", ""], "t.yaml:3: could not read"),
        (["sessions: []", ""], "it has no tests"),
    ] {
        run(&folder.write("t.yaml", [PROVIDER, SERVER, &rest.concat()].concat()), &model).exits(2).complains(complaint);
    }
    assert!(model.requests().is_empty());
}
