use std::cell::Cell;

use serde_json::{Value, json};

use super::*;
use crate::engine::fake::{self, Asked, Reply};
use crate::report::Finding;

fn done() -> Reply {
    Reply::Text("Saved".to_owned())
}

/// Makes the calls of one tool, and confirms what they raise.
async fn found(calls: &[Value], script: impl Fn(Asked) -> Reply + 'static) -> Vec<Finding> {
    let tool = fake::tool("save_note", json!({"title": {"type": "string"}, "limit": {"type": "integer"}}), &[]);
    let mut engine = fake::engine(std::slice::from_ref(&tool), script);
    for arguments in calls {
        engine.call_live(&Step::new(&tool, Some(arguments.clone())), engine.limits.timeout).await.unwrap();
        pending(&mut engine).await.unwrap();
    }
    isolate(&mut engine).await.unwrap();
    engine.findings()
}

#[tokio::test]
async fn a_crash_is_repeated_and_shrunk_to_the_argument_that_causes_it() {
    let script = |asked: Asked| {
        if asked.arguments["limit"].is_null() { done() } else { Reply::Exit("RangeError: limit".into()) }
    };
    let [crash] = &found(&[json!({"title": "a long title", "limit": 900})], script).await[..] else { panic!() };
    assert_eq!((&*crash.rule, crash.severity, crash.intermittent), ("crash", Severity::Error, false));
    assert_eq!(crash.arguments, Some(json!({"limit": 0})));
}

#[tokio::test]
async fn a_fault_that_does_not_repeat_is_an_intermittent_warning() {
    let is_first = Cell::new(true);
    let script = move |_: Asked| if is_first.replace(false) { Reply::Exit("boom".into()) } else { done() };
    let [crash] = &found(&[json!({"title": "a"})], script).await[..] else { panic!() };
    assert_eq!((crash.severity, crash.intermittent), (Severity::Warning, true));
}

#[tokio::test]
async fn a_fault_that_needs_state_keeps_only_the_call_that_makes_it() {
    let script = |asked: Asked| match asked.arguments["title"].as_str() {
        Some("arm") => {
            *asked.state = true.into();
            done()
        }
        Some("fire") if *asked.state == true => Reply::Text("Error: the store is broken".into()),
        _ => done(),
    };
    let calls = ["one", "arm", "two", "fire"].map(|title| json!({"title": title}));
    let [finding] = &found(&calls, script).await[..] else { panic!() };
    let before: Vec<_> = finding.before.iter().filter_map(|call| call.arguments.clone()).collect();
    assert_eq!((&*finding.rule, before), ("missing-is-error", vec![json!({"title": "arm"})]));
}

#[tokio::test]
async fn silence_is_a_hang_and_says_that_the_server_still_answers() {
    let [hang] = &found(&[json!({"title": "a"})], |_| Reply::Silence).await[..] else { panic!() };
    assert_eq!((&*hang.rule, hang.severity), ("hang", Severity::Error));
    assert!(hang.message.ends_with("the server still answers other requests"), "{}", hang.message);
}
