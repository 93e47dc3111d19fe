use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::catalog::Tool;
use crate::engine::Observer;
use crate::engine::observer::Stderr;
use crate::protocol::client::{Event, Exchange, Outcome, Payload, Revision};
use crate::sandbox::Interference;
use crate::sandbox::Refusal;

fn raised(tool: &str, arguments: Value, reply: Value, stderr: Stderr) -> Vec<Candidate> {
    raised_by(&mut Observer::new(crate::checks::rules::ROBUSTNESS.to_vec()), tool, arguments, reply, stderr)
}

fn raised_by(
    observer: &mut Observer,
    tool: &str,
    arguments: Value,
    mut reply: Value,
    stderr: Stderr,
) -> Vec<Candidate> {
    let properties: Value = arguments.as_object().unwrap().keys().map(|key| (key.clone(), json!({}))).collect();
    let schema = json!({"type": "object", "properties": properties, "maxProperties": 2});
    let defined = Tool::new(json!({"name": tool, "inputSchema": schema}));
    (reply["jsonrpc"], reply["id"]) = (json!("2.0"), json!(1));
    let sent =
        Payload::Json(json!({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}));
    let (outcome, elapsed) = (Outcome::Reply(reply), Duration::ZERO);
    let exchange = Exchange { sent, revision: Revision::Nov2025, outcome, http: None, footprint: 0, elapsed };
    let (event, mut raised) = (Event::Exchange(Arc::new(exchange)), Vec::new());
    observer.observe_with(&event, Some((&defined, Some(&arguments))), stderr, &mut raised);
    raised
}

fn judged(tool: &str, arguments: Value, text: &str, stderr: Stderr) -> Option<Candidate> {
    let reply = json!({"result": {"content": [{"type": "text", "text": text}], "isError": true}});
    raised(tool, arguments, reply, stderr).into_iter().find(|candidate| candidate.rule == &RULE)
}

fn severity(tool: &str, arguments: Value, text: &str) -> Option<Severity> {
    judged(tool, arguments, text, Stderr::default()).map(|candidate| candidate.severity)
}

fn logging(text: &str, stderr: &str) -> Option<Severity> {
    judged("price", json!({"item": "tea"}), text, Stderr::between("", stderr)).map(|candidate| candidate.severity)
}

fn plain(source: &str, exception: &str) -> String {
    format!("Traceback (most recent call last):\n  File \"s.py\", line 4, in price\n    {source}\n    ^^^\n{exception}")
}

fn boxed(source: &str, exception: &str) -> String {
    format!("  ╭── Traceback ──╮\n  │ ❱ 4 │ {source} │\n  │   5 │ raise Other() │\n  ╰──╯\n  {exception}  ")
}

#[test]
fn a_runtimes_error_is_an_error_on_ordinary_input_and_a_warning_on_extreme() {
    for (value, text) in [
        ("", "Error executing tool find: 'NoneType' object is not subscriptable"),
        ("tea", "Cannot read properties of undefined (reading 'price')"),
        ("tea", "Error calling tool 'find': 'tea'"),
        ("Baker's", "Error executing tool find: \"Baker's\""),
        ("Baker's", "near \"s\": syntax error"),
        ("c++", "Invalid regular expression: /c++/: Nothing to repeat"),
        ("tea", "price is not defined"),
    ] {
        assert_eq!(severity("find", json!({"name": value}), text), Some(Severity::Error), "{text}");
        assert_eq!(severity("find", json!({"name": value, "n": 1e99}), text), Some(Severity::Warning), "{text}");
        assert_eq!(severity("find", json!({"name": value, "too": 1, "many": 1}), text), None, "{text}");
    }
}

#[test]
fn deliberate_refusals_and_the_complaints_of_engines_are_healthy() {
    for (tool, arguments, text) in [
        ("reserve", json!({"count": 9}), "Error executing tool reserve: Not enough stock"),
        ("reserve", json!({"item": "tea"}), "Error executing tool reserve: 'No such item'"),
        ("reserve", json!({"item": "tea"}), "SHOP_TOKEN is not defined"),
        ("reserve", json!({"item": "tea"}), "tea is not defined"),
        ("reserve", json!({"item": "tea"}), "TypeError: item must be a code"),
        ("divide", json!({"a": 1, "b": 0}), "float division by zero"),
        ("maximum", json!({"numbers": []}), "max() arg is an empty sequence"),
        ("query", json!({"sql": "x"}), "near \"x\": syntax error"),
        ("search", json!({"pattern": "c++"}), "Invalid regular expression: /c++/: Nothing to repeat"),
        ("run_js", json!({"code": "a.b"}), "Cannot read properties of undefined (reading 'b')"),
        ("read", json!({"path": "a"}), "[Errno 2] No such file or directory: 'a'"),
    ] {
        assert_eq!(severity(tool, arguments, text), None, "{text}");
    }
    assert!(severity("run_query", json!({"sql": "x"}), "'NoneType' object is not iterable").is_some());
    assert!(severity("split_bill", json!({"people": 0}), "division by zero").is_some());
}

#[test]
fn a_trace_tells_a_raise_from_a_slip() {
    for trace in [plain, boxed] {
        for reply in ["Error calling tool 'price': 'tea'", "Error calling tool 'price'"] {
            assert_eq!(logging(reply, &trace("return PRICES[item]", "KeyError: 'tea'")), Some(Severity::Error));
            assert_eq!(logging(reply, &trace("raise KeyError(item)", "KeyError: 'tea'")), None);
        }
        let caught = trace("return PRICES[item]", "KeyError: 'tea'");
        let chained =
            format!("{caught}\n\nDuring handling\n\n{}", trace("raise ValueError(no)", "ValueError: Sold out"));
        assert_eq!(logging("Error calling tool 'price'", &chained), None);
        assert_eq!(logging("Unknown item: 'tea'", &caught), None);
        assert_eq!(logging("Try the other shop", &caught), Some(Severity::Note));
    }
}

#[test]
fn a_trace_shows_what_a_vague_reply_hides() {
    for trace in [
        "failed: TypeError: Cannot read properties of null (reading 'id')\n    at price (/s.js:3:9)",
        "panic: runtime error: index out of range [1] with length 0\n\ngoroutine 7 [running]:",
        "thread 'main' panicked at src/main.rs:4:9:\ncalled `Option::unwrap()` on a `None` value",
        "java.lang.NullPointerException\n\tat shop.Price.of(Price.java:12)",
        "System.NullReferenceException: Object reference not set to an instance of an object.\n   at Shop.Price()",
    ] {
        assert_eq!(logging("Something went wrong", trace), Some(Severity::Error), "{trace}");
        let earlier = format!("{trace}\nready");
        for stderr in [Stderr::between(trace, trace), Stderr::between(trace, &earlier)] {
            assert!(judged("price", json!({}), "Something went wrong", stderr).is_none(), "{trace}");
        }
    }
}

#[test]
fn a_cause_is_the_same_for_every_tool_and_input() {
    let cause = |tool, value, text| judged(tool, json!({"name": value}), text, Stderr::default()).unwrap().cause;
    assert_eq!(cause("a", "x", "Error executing tool a: 'x'"), cause("b", "y z", "Error executing tool b: 'y z'"));
    assert_eq!(cause("a", "it's", "near \"s\": syntax error"), cause("b", "'", "unrecognized token: \"'\""));
    assert_ne!(cause("a", "x", "price is not defined"), cause("a", "x", "total is not defined"));
}

#[test]
fn a_property_is_part_of_the_cause_unless_it_follows_the_input() {
    let mut observer = Observer::new(crate::checks::rules::ROBUSTNESS.to_vec());
    let mut cause = |sent: &str, read: &str| {
        let text = format!("Cannot read properties of undefined (reading '{read}')");
        let reply = json!({"result": {"content": [{"type": "text", "text": text}], "isError": true}});
        raised_by(&mut observer, "a", json!({"name": sent}), reply, Stderr::default()).remove(0).cause
    };
    assert_eq!(cause("tea", "price"), cause("price", "price"));
    assert_eq!(cause("usd", "usd"), cause("eur", "eur"));
    assert_ne!(cause("tea", "price"), cause("tea", "cost"));
}

#[test]
fn an_internal_error_is_not_reported_twice() {
    let reply = json!({"error": {"code": -32603, "message": "price is not defined"}});
    let rules: Vec<_> = raised("a", json!({}), reply, Stderr::default()).iter().map(|raised| raised.rule.id).collect();
    assert_eq!(rules, ["internal-error"]);
}

#[test]
fn an_exception_after_a_refusal_by_the_sandbox_is_a_note() {
    let mut candidate = RULE.candidate("", "");
    let at_start = Some(Refusal::Connection("127.0.0.1:6379".parse().unwrap()));
    let sandbox = Interference { at_start, ..Interference::default() };
    refine(
        &mut candidate,
        &Circumstances { sandbox: Some(sandbox.clone()), has_succeeded: true, ..Circumstances::default() },
    );
    assert_eq!(candidate.severity, Severity::Error);
    refine(
        &mut candidate,
        &Circumstances { sandbox: Some(sandbox.clone()), has_succeeded: false, ..Circumstances::default() },
    );
    assert_eq!(candidate.severity, Severity::Note);
}
