//! Lints on the replies to calls.

use std::collections::HashSet;

use serde_json::Value;

use super::lint::{Hit, raise};
use crate::engine::{Candidate, Observation, Verdict};
use crate::schema::ViolationKind;
use crate::util::json;

/// A sentence about the result adds words of its own; this many are more than a summary.
const PROSE_WORDS: usize = 20;
/// Words with digits, such as ids and amounts. One alone may be a count or a rounding.
const FIGURES: usize = 2;
/// Larger replies are left to `oversized-response`.
const LONGEST_TEXT: usize = 100_000;

pub fn error_structured(observation: &Observation) -> Option<Candidate> {
    let Observation::Call(call) = observation else { return None };
    let result = call.exchange.result().filter(|result| result["isError"] == true)?;
    let structured = result.get("structuredContent").filter(|structured| !structured.is_null())?;
    call.tool.output()?.violation(structured).filter(|violation| violation.kind != ViolationKind::Format)?;
    Some(raise("error-structured", Hit::at("/outputSchema", ""))?.with_reply(call.exchange))
}

pub fn text_shadowed(observation: &Observation) -> Option<Candidate> {
    let Observation::Call(call) = observation else { return None };
    if call.verdict != Verdict::Success || call.text.len() > LONGEST_TEXT {
        return None;
    }
    let result = call.exchange.result()?;
    let structured = result.get("structuredContent").filter(|structured| !structured.is_null())?;
    let mut texts = json::items(&result["content"]).iter().filter_map(|block| block["text"].as_str());
    let mut known = None;
    let is_shadowed = texts.any(|text| {
        let parsed = serde_json::from_str::<Value>(text).ok().filter(|parsed| parsed.is_object() || parsed.is_array());
        if parsed.as_ref() == Some(structured) {
            return false;
        }
        // The model knows what it sent.
        let known =
            known.get_or_insert_with(|| [structured, call.arguments].into_iter().flat_map(vocabulary).collect());
        says_more(text, parsed.as_ref(), known)
    });
    if !is_shadowed {
        return None;
    }
    Some(raise("text-shadowed", Hit::default())?.with_reply(call.exchange))
}

/// Whether the text says more than what is known.
fn says_more(text: &str, parsed: Option<&Value>, known: &HashSet<String>) -> bool {
    let words = parsed.map_or_else(|| split(text), values);
    let (mut seen, total) = (HashSet::new(), words.iter().collect::<HashSet<_>>().len());
    let unknown: Vec<_> = words.iter().filter(|word| !known.contains(*word) && seen.insert(*word)).collect();
    let figures: Vec<_> =
        unknown.iter().copied().filter(|word| word.len() > 2 && word.contains(|c: char| c.is_ascii_digit())).collect();
    let is_lost = match parsed {
        // The structured content may hold the same JSON as a string.
        Some(_) => split(text).iter().any(|word| !known.contains(word)),
        None => figures.len() >= FIGURES || (unknown.len() >= PROSE_WORDS && unknown.len() * 2 > total),
    };
    is_lost && !unknown.is_empty()
}

fn split(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The words of its strings and numbers; `1.0` and `1` are the same.
fn values(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => split(text),
        Value::Number(number) => number.as_f64().map(|number| split(&number.to_string())).unwrap_or_default(),
        Value::Array(items) => items.iter().flat_map(values).collect(),
        Value::Object(map) => map.values().flat_map(values).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

/// Its values, and its keys and numbers as they are written.
fn vocabulary(value: &Value) -> Vec<String> {
    [values(value), split(&value.to_string())].concat()
}
