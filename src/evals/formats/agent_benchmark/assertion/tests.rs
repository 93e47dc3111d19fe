use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::evals::agent::{Conversation, Ending, MadeCall, Round};
use crate::evals::formats::agent_benchmark::template::{Escaping, Scope};
use crate::evals::model::ToolCall;
use crate::util::secrets::Secrets;
use crate::util::yaml::Document;

fn call(name: &str, arguments: Value, reply: Result<Value, &str>) -> MadeCall {
    let result = reply.map(|reply| json!({"content": [{"type": "text", "text": reply.to_string()}], "isError": false}));
    let call = ToolCall { id: String::new(), name: name.into(), arguments };
    MadeCall { call, result: result.map_err(str::to_owned), violation: None, elapsed: Duration::ZERO }
}

fn conversation(calls: Vec<MadeCall>) -> Conversation {
    Conversation {
        prompt: String::new(),
        rounds: vec![Round { text: "Thinking aloud".into(), calls }],
        answer: "Saved as note 7.".into(),
        ending: Ending::Answered,
        turns: 2,
        used_last_turn: false,
        input_tokens: 90,
        output_tokens: 10,
        rate_limited: 0,
        elapsed: Duration::from_millis(50),
        drift: Vec::new(),
        secrets: Default::default(),
    }
}

fn healthy() -> Conversation {
    let note = json!({"id": 7, "size": 2e6, "tags": ["a", "b"], "owner": {"name": "x", "age": 1.5}, "parent": null});
    conversation(vec![
        call("save", json!({"title": "one", "meta": {"rank": 5}, "big": 1_000_000}), Ok(note)),
        call("git_execute", json!({}), Ok(json!({"exit_code": 3, "stdout": "on main", "stderr": "dirty"}))),
        call("save", json!({"title": "two", "meta": {"rank": 6}}), Ok(json!({}))),
        call("ls_execute", json!({}), Ok(json!({"exit_code": 0, "stdout": "", "stderr": ""}))),
    ])
}

fn compile(yaml: &str) -> (Result<Assertion, Problem>, Vec<Problem>) {
    let (path, mut warnings) = (Path::new("t.yaml"), Vec::new());
    let given = Document::parse(path, &format!("{{{yaml}}}")).unwrap().decode(&mut warnings).unwrap();
    (Assertion::compile(&given, &mut Source { path, warnings: &mut warnings }), warnings)
}

fn passes(yaml: &str, conversation: &Conversation, clarification: Clarification) -> bool {
    let mut scope = Scope::new(1, Path::new("/"), Escaping::Html, &Secrets::default());
    scope.set("id", "7");
    let evidence = Evidence::new(conversation, vec!["save", "git_execute", "ls_execute"], clarification);
    compile(yaml).0.unwrap().check(&evidence, &scope).passed
}

/// What the two share, what makes it pass, and what makes it fail.
const CASES: &[(&str, &str, &str)] = &[
    ("tool_called", "tool: save", "tool: load"),
    ("tool_not_called", "tool: load", "tool: save"),
    ("tool_call_count", "tool: save, count: 2", "tool: save, count: 1"),
    ("tool_call_count", "value: 4", "tool: save"),
    ("tool_call_order", "sequence: [save, save, ls_execute]", "sequence: [ls_execute, save]"),
    ("tool_param_equals, tool: save", "params: {title: two, meta.rank: 6}", "params: {title: two, meta.rank: 5}"),
    ("tool_param_equals, tool: save", "params: {meta.rank: '5', big: 1000000}", "params: {meta.rank: 5.0}"),
    ("tool_param_matches_regex, tool: save", "params: {title: '^t', meta.rank: '\\d'}", "params: {absent: '.*'}"),
    ("tool_param_matches_regex, tool: save", "params: {big: '^1e\\+06$'}", "params: {title: '{{id}}'}"),
    ("tool_result_matches_json, tool: save, path: $.id", "value: '{{id}}'", "value: 8"),
    ("tool_result_matches_json, tool: save, path: $.size", "value: 2000000", "value: 2e+06"),
    ("tool_result_matches_json, tool: save, path: '$.tags[:1]'", "value: '[a]'", "value: a"),
    ("tool_result_matches_json, tool: save, path: $.owner.*", "value: '[1.5, x]'", "value: '[x, 1.5]'"),
    ("tool_result_matches_json, tool: save, value: 'null'", "path: $.parent", "path: $.absent"),
    ("output_contains", "value: 'note {{id}}'", "value: Note"),
    ("output_contains", "value: '[tool_usage 2/4] git_execute'", "value: Thinking"),
    ("output_not_contains", "value: Error", "value: dirty"),
    ("output_regex", "pattern: '(?i)saved.*\\d'", "pattern: ^Saved"),
    ("max_tokens", "value: 100", "value: 99"),
    ("max_latency_ms", "value: 50", "value: '{{id}}'"),
    ("cli_exit_code_equals", "expected: 3", ""),
    ("cli_exit_code_equals, tool: ls_execute", "", "value: 3"),
    ("cli_stdout_contains", "value: main", "value: dirty"),
    ("cli_stderr_contains", "value: dirty", "value: main"),
    ("cli_stdout_regex", "pattern: ^on", "pattern: ^main"),
];

#[test]
fn each_type_passes_and_fails() {
    for (shared, passing, failing) in CASES {
        for (fields, expected) in [(passing, true), (failing, false)] {
            let yaml = format!("type: {shared}, {fields}");
            assert_eq!(compile(&yaml).1, [], "{yaml}");
            assert_eq!(passes(&yaml, &healthy(), Clarification::NotAsked), expected, "{yaml}");
        }
    }
}

#[test]
fn each_absence_passes_until_the_thing_happens() {
    let (calm, asked) = (Clarification::NotAsked, |is_error| Clarification::Asked { is_error });
    let failed_call = |name| conversation(vec![call(name, json!({}), Err("no reply"))]);
    for (kind, spoilt, clarification) in [
        ("no_error_messages", failed_call("save"), calm),
        ("no_error_messages", Conversation { used_last_turn: true, ..healthy() }, calm),
        ("no_error_messages", healthy(), asked(true)),
        ("no_hallucinated_tools", failed_call("invented"), calm),
        ("no_clarification_questions", healthy(), asked(false)),
        ("no_rate_limit_errors", Conversation { rate_limited: 1, ..healthy() }, calm),
    ] {
        assert!(passes(&format!("type: {kind}"), &healthy(), calm), "{kind}");
        assert!(!passes(&format!("type: {kind}"), &spoilt, clarification), "{kind}");
    }
    assert!(passes("type: no_error_messages", &healthy(), asked(false)));
}

#[test]
fn combinators_nest_and_never_turn_a_broken_part_into_a_pass() {
    for (yaml, expected) in [
        ("anyOf: [NO, YES]", true),
        ("anyOf: [NO, NO]", false),
        ("allOf: [YES, YES]", true),
        ("allOf: [YES, NO]", false),
        ("not: NO", true),
        ("not: {allOf: [YES, {not: NO}]}", false),
        ("type: tool_called, tool: load, anyOf: [YES], allOf: [NO]", true),
        ("anyOf: [BROKEN, YES]", true),
        ("not: BROKEN", false),
        ("not: {anyOf: [NO, BROKEN]}", false),
    ] {
        let yaml = yaml.replace("YES", "{type: tool_called, tool: save}").replace("NO", "{type: tool_called, tool: x}");
        let yaml = yaml.replace("BROKEN", "{type: max_tokens, value: '{{unset}}'}");
        assert_eq!(passes(&yaml, &healthy(), Clarification::NotAsked), expected, "{yaml}");
    }
}

#[test]
fn an_incomplete_assertion_warns_and_fails() {
    for (yaml, reason) in [
        ("type: tool_call_order", "it has no `sequence`"),
        ("type: tool_not_called", "it has no `tool`"),
        ("type: output_contains, pattern: x", "it has no `value`"),
        ("type: max_tokens, value: 2k", "`2k` is not a whole number"),
    ] {
        assert!(compile(yaml).1[0].cause.ends_with(reason), "{yaml}");
        assert!(!passes(yaml, &healthy(), Clarification::NotAsked), "{yaml}");
    }
}

#[test]
fn a_broken_assertion_does_not_load() {
    let deep = format!("{}type: no_error_messages{}", "not: {".repeat(11), "}".repeat(11));
    for (yaml, cause) in [
        ("type: tool_caled", "the nearest is `tool_called`"),
        ("tool: save", "needs `type`"),
        ("type: output_regex, pattern: '('", "not a valid pattern"),
        ("type: tool_param_matches_regex, tool: a, params: {b: '['}", "not a valid pattern"),
        ("type: tool_result_matches_json, tool: a, value: b, path: id", "must start with `$`"),
        (&deep, "more than 10 deep"),
    ] {
        let problem = compile(yaml).0.err().unwrap();
        assert!(problem.cause.contains(cause) && problem.line == Some(1), "{problem}");
    }
}
