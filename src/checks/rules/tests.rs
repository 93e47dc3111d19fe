use std::time::Duration;

use serde_json::{Value, json};

use std::sync::Arc;

use crate::catalog::Tool;
use crate::engine::{Candidate, Observer};
use crate::engine::{Circumstances, Control};
use crate::protocol::client::{Event, Exchange};
use crate::protocol::client::{Outcome, Payload, Revision};
use crate::report::Severity;
use crate::util::json;

/// Shows the observer one reply, and returns the findings of warning level or above.
fn raise(observer: &mut Observer, tool: &str, arguments: &Value, mut reply: Value) -> Vec<&'static str> {
    (reply["jsonrpc"], reply["id"]) = (json!("2.0"), json!(1));
    let raised = candidates(observer, tool, arguments, Outcome::Reply(reply));
    raised.iter().filter(|candidate| candidate.severity > Severity::Note).map(|candidate| candidate.rule.id).collect()
}

fn candidates(observer: &mut Observer, tool: &str, arguments: &Value, outcome: Outcome) -> Vec<Candidate> {
    let properties: Value = arguments.as_object().unwrap().keys().map(|key| (key.clone(), json!({}))).collect();
    let defined = Tool::new(json!({"name": tool, "inputSchema": {"type": "object", "properties": properties}}));
    let sent =
        Payload::Json(json!({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}));
    let exchange =
        Exchange { sent, revision: Revision::Nov2025, outcome, http: None, footprint: 0, elapsed: Duration::ZERO };
    let mut raised = Vec::new();
    observer.observe(&Event::Exchange(Arc::new(exchange)), Some((&defined, Some(arguments))), &mut raised);
    raised
}

fn text(text: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": text}]}})
}

fn flagged(message: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": message}], "isError": true}})
}

fn once(tool: &str, arguments: Value, reply: Value) -> Vec<&'static str> {
    raise(&mut Observer::new(crate::checks::rules::ROBUSTNESS.to_vec()), tool, &arguments, reply)
}

#[test]
fn failures_in_many_dialects_are_caught() {
    let failures = [
        "Error: no such order",
        "❌ Error fetching the order: timeout",
        "Failed to load order 7",
        "Upstream API error (502): bad gateway",
        "TypeError: x is undefined",
        "An unexpected error occurred.",
        "math domain error",
        r#"{"success": false, "message": "no stock"}"#,
        r#"{"error": {"code": 4, "message": "no stock"}}"#,
        r#"{"status": "error", "detail": "no stock"}"#,
        r#"{"result": "Error: no stock"}"#,
        "{'error': 'no stock'}",
    ];
    for failure in failures {
        assert_eq!(once("place_order", json!({"item": "tea"}), text(failure)), ["missing-is-error"], "{failure}");
        assert!(once("place_order", json!({"item": "tea"}), flagged(failure)).is_empty());
    }
}

#[test]
fn talk_of_errors_is_not_a_failure() {
    let healthy = [
        ("tail_logs", "ERROR: disk full"),
        ("lint", "Error: line 3: unused variable"),
        ("validate_config", r#"{"valid": false, "error": "port is missing"}"#),
        ("get_job", r#"{"id": 4, "status": "failed", "error": "out of memory"}"#),
        ("search_docs", "Nothing: 'tea' not found"),
        ("fit_line", "Standard error: 0.25"),
        ("fit_line", r#"{"slope": 2, "error": 0.25}"#),
        ("import_rows", r#"{"imported": 3, "error": null}"#),
        ("import_rows", "0 failed: all rows are in"),
    ];
    for (tool, reply) in healthy {
        assert!(once(tool, json!({"input": "tea"}), text(reply)).is_empty(), "{tool}: {reply}");
    }
}

#[test]
fn our_own_words_are_discounted_even_from_another_tool() {
    let mut observer = Observer::new(crate::checks::rules::ROBUSTNESS.to_vec());
    assert!(raise(&mut observer, "shout", &json!({"words": "Error: gone"}), text("ERROR: GONE")).is_empty());
    assert!(raise(&mut observer, "recall", &json!({}), text("Error: gone")).is_empty());
    assert_eq!(raise(&mut observer, "recall", &json!({}), text("Error: empty memory")), ["missing-is-error"]);
}

#[test]
fn a_complaint_counts_once_the_tool_is_known_to_answer_otherwise() {
    let (mut observer, bad) = (Observer::new(crate::checks::rules::ROBUSTNESS.to_vec()), json!({"unit": "furlong"}));
    assert!(raise(&mut observer, "convert", &bad, text("Unknown unit furlong")).is_empty());
    raise(&mut observer, "convert", &json!({"unit": "mile"}), text("1.6 km"));
    assert_eq!(raise(&mut observer, "convert", &bad, text("Unknown unit furlong")), ["missing-is-error"]);
}

#[test]
fn a_complaint_after_work_done_is_not_a_failure() {
    let (mut observer, order) = (Observer::new(crate::checks::rules::ROBUSTNESS.to_vec()), json!({"item": "tea"}));
    let mut reply = |said: &str| raise(&mut observer, "add_order", &order, text(said));
    reply("Order saved.");
    assert!(reply("Order saved with 2 items. Each note must be text.").is_empty());
    assert!(reply("Order saved. Notes left out: each must be text.").is_empty());
    for failure in ["Order rejected. Each note must be text.", "Order not saved. Each note must be text."] {
        assert_eq!(reply(failure), ["missing-is-error"], "{failure}");
    }
}

#[test]
fn only_escaped_exceptions_are_internal_errors() {
    let error = |code: i64, message: &str| once("add", json!({}), json!({"error": {"code": code, "message": message}}));
    for code in [-32603, -32000, 0] {
        assert_eq!(error(code, "boom"), ["internal-error"]);
    }
    assert!(error(-32602, "Invalid arguments").is_empty());
    assert!(error(-32000, "Rate limit exceeded").is_empty());
    assert!(error(-32000, "Slow down: try again in 60 seconds").is_empty());
}

#[test]
fn traces_of_several_languages_are_seen_in_failures_only() {
    let traces = [
        "boom\n    at run (/app/index.js:3:9)",
        "boom\n\tat a.B.run(B.java:12)",
        "goroutine 7 [running]:",
        "  File \"a.py\", line 1, in run",
    ];
    for trace in traces {
        assert_eq!(once("add", json!({}), flagged(trace)), ["stack-trace"], "{trace}");
        assert!(once("add", json!({}), text(trace)).is_empty());
    }
}

#[test]
fn a_reply_as_long_as_our_input_made_it_is_not_oversized() {
    let long = "a".repeat(150_000);
    assert!(once("reverse", json!({"text": long}), text(&long)).is_empty());
    assert!(once("describe_characters", json!({"text": "a".repeat(600)}), text(&long)).is_empty());
    assert_eq!(once("reverse", json!({"text": "a"}), text(&long)), ["oversized-response"]);
}

#[test]
fn a_query_written_to_run_long_is_a_warning_at_most() {
    let severity = |sql: &str, is_wedged| {
        let mut raised = candidates(
            &mut Observer::new(crate::checks::rules::ROBUSTNESS.to_vec()),
            "execute_query",
            &json!({"sql": sql}),
            Outcome::Timeout,
        );
        let control = Some(Control { is_stuck: is_wedged, was_at_work: false });
        (raised[0].rule.refine)(&mut raised[0], &Circumstances { control, ..Circumstances::default() });
        raised[0].severity
    };
    let long =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000000000) SELECT count(*) FROM n";
    assert_eq!(severity(long, false), Severity::Note);
    assert_eq!(severity(long, true), Severity::Warning);
    assert_eq!(severity("SELECT 1", false), Severity::Error);
}

#[test]
#[ignore = "needs ../shared"]
fn real_replies_are_told_apart() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/field/replies.json");
    let replies: Vec<Value> = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let is_caught = |reply: &&Value| {
        once(json::text(&reply["tool"]), reply["arguments"].clone(), text(json::text(&reply["text"])))
            .contains(&"missing-is-error")
    };
    let (errors, successes): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply["label"] == "error-without-is-error");
    let missed: Vec<_> = errors.iter().copied().filter(|reply| !is_caught(reply)).collect();
    let false_alarms: Vec<_> = successes.iter().copied().filter(is_caught).collect();
    println!("caught {} of {}; missed {missed:?}", errors.len() - missed.len(), errors.len());
    assert!(missed.len() <= 3);
    assert!(false_alarms.is_empty(), "{false_alarms:?}");
}
