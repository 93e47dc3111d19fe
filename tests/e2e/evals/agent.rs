//! The agent loop: what the model is told of its calls, and how a conversation ends.

use serde_json::{Value, json};

use super::{QUESTION, run, tests, with_model};
use crate::common::{Folder, Outcome, Say, ScriptedModel};

const ANSWER: &str = "<response>2</response>";

fn divide() -> Say {
    Say::call("divide", json!({"a": 6, "b": 3}))
}

#[track_caller]
fn ask(model: &ScriptedModel, flags: &str, code: i32) -> Outcome {
    let folder = Folder::new();
    folder.write("q.xml", QUESTION);
    with_model(run(&folder, ""), model).flags(flags).exits(code)
}

#[track_caller]
fn assert_ended(outcome: &Outcome, status: &str, reason: &str) -> Value {
    let test = tests(outcome).remove(0);
    assert!(test["status"] == status && outcome.mentions(reason), "{outcome}");
    test
}

#[test]
fn each_call_of_a_turn_is_answered_in_order_whatever_is_wrong_with_it() {
    let calls = Say::calls([
        ("divide", json!({"a": 6, "b": 3})),
        ("divide", json!({"a": 6, "b": 0})),
        ("divide", json!({"a": 6})),
        ("divide", json!("{\"a\": 6,")),
        ("divde", json!({})),
    ]);
    let model = ScriptedModel::turns([calls, Say::text(ANSWER)]);
    let outcome = ask(&model, "", 0);
    let expected = [
        (false, "2.0"),
        (true, "Cannot divide by zero"),
        (true, "Invalid input"),
        (true, "not a JSON object"),
        (true, "the nearest name is `divide`"),
    ];
    let results = model.requests().remove(1).results;
    assert_eq!(results.len(), expected.len());
    for (result, (is_error, text)) in results.iter().zip(expected) {
        assert!(result.is_error == is_error && result.text.contains(text), "{result:?}");
    }
    let test = &tests(&outcome)[0];
    assert_eq!(["turns", "tool_calls", "input_tokens", "output_tokens"].map(|count| &test[count]), [2, 5, 200, 20]);
    assert_eq!(outcome.report().tool("divide").calls, 3);
}

#[test]
fn a_tool_that_every_model_misuses_is_named() {
    let model = ScriptedModel::start(|heard| {
        let id = if heard.model == "other" { json!("a") } else { json!(1) };
        let calls = Say::calls([("divide", json!({"a": 6})), ("get_user", json!({"id": id}))]);
        if heard.turn == 0 { calls } else { Say::text(ANSWER) }
    });
    let outcome = ask(&model, "--model openai/other", 0);
    assert!(!outcome.prints("misused divide: all 2 models").mentions("misused get_user"));
}

#[test]
fn an_image_reaches_the_model_in_each_wire_format() {
    let folder = Folder::new();
    folder.write("q.xml", QUESTION);
    let model = ScriptedModel::turns([divide(), Say::text(ANSWER)]);
    run(&folder, "--full")
        .flags("--model openai/m --model anthropic/m --model gemini/m --model bedrock/m --base-url")
        .arg(model.url())
        .env("GEMINI_API_KEY", "made-up-key-0123")
        .env("AWS_BEARER_TOKEN_BEDROCK", "made-up-key-0123")
        .exits(0);
    let images = model.requests().into_iter().filter(|heard| heard.turn == 1).map(|heard| heard.images);
    assert_eq!(images.collect::<Vec<_>>(), [["image/gif"]; 4]);
}

#[test]
fn an_image_that_the_model_refuses_becomes_a_note() {
    let folder = Folder::new();
    folder.write("q.xml", QUESTION);
    let model = ScriptedModel::in_order([divide(), Say::error(500, "image input is not supported"), Say::text(ANSWER)]);
    with_model(run(&folder, "--full"), &model).exits(0);
    let heard = model.requests().pop().unwrap();
    assert!(heard.images.is_empty() && heard.result().contains("cannot be shown"), "{heard:?}");
}

#[test]
fn a_cut_off_answer_fails_and_says_so() {
    let model = ScriptedModel::turns([Say::cut_off("<response>2")]);
    assert_ended(&ask(&model, "", 1), "failed", "cut off at its limit on output tokens");
}

#[test]
fn turns_and_tokens_are_capped() {
    let model = ScriptedModel::turns([divide()]);
    assert_eq!(assert_ended(&ask(&model, "--max-turns 3", 1), "failed", "used all its turns")["turns"], 3);

    let model = ScriptedModel::turns([divide()]);
    assert_ended(&ask(&model, "--max-tokens 200", 1), "failed", "used all its tokens");
    let allowed = model.requests().into_iter().map(|heard| heard.body["max_tokens"].clone());
    assert_eq!(allowed.collect::<Vec<_>>(), [200, 90]);
}

#[test]
fn only_a_failure_that_may_pass_is_retried() {
    let model = ScriptedModel::in_order([Say::status(429), Say::error(503, "busy"), Say::text(ANSWER)]);
    assert_eq!(tests(&ask(&model, "", 0))[0]["turns"], 1);

    for (status, attempts) in [(429, 5), (401, 1)] {
        let model = ScriptedModel::turns([Say::status(status)]);
        assert_ended(&ask(&model, "", 3), "errored", &format!("HTTP {status}: scripted failure"));
        assert_eq!(model.requests().len(), attempts);
    }
}
