use serde_json::Value;

use super::USUAL;
use crate::engine::{Candidate, Observation, Rule, Verdict};
use crate::report::Severity;
use crate::util::json::{self, Members};
use crate::util::text::{CHARACTERS_PER_TOKEN, count};

pub static RULE: Rule = Rule {
    id: "oversized-response",
    severity: Severity::Warning,
    summary: "A reply's text is over about 25,000 tokens (100,000 characters), not counting our own input. It is a \
        note when the call asked for that much, or the audit's own writes could account for it.",
    harm: "Clients cut, refuse or set aside a reply of this size, and what gets through crowds out the agent's \
        context.",
    fix: "Page or cap the result, and say how to get the rest.",
    sources: &["https://github.com/Shopify/dev-mcp/issues/58"],
    observe,
    ..USUAL
};

const LIMIT: usize = 25_000 * CHARACTERS_PER_TOKEN;
/// How much an encoding such as hex or JSON escapes can grow our own input.
const ECHO_GROWTH: usize = 12;
const LARGE_REQUEST: f64 = 1000.0;
/// A tool that describes each character of a text this long was asked for much.
const LONG_TEXT: usize = 256;

fn observe(observation: &Observation) -> Option<Candidate> {
    let call = observation.call()?;
    if call.verdict == Verdict::TooLarge {
        return Some(
            RULE.candidate("", format!("the server sends {}", call.exchange.describe()))
                .note_if(asks_for_much(call.arguments)),
        );
    }
    let result = call.exchange.result()?;
    let embedded: usize =
        json::items(result.at("content")).iter().map(|block| json::text(&block["resource"]["text"]).len()).sum();
    let structured: usize = json::strings(result.at("structuredContent")).iter().map(|text| text.len()).sum();
    let size = Some((call.text.len() + embedded).max(structured)).filter(|size| *size > LIMIT)?;
    let echoed = call.arguments.to_string().len() * ECHO_GROWTH;
    if size.saturating_sub(echoed) <= LIMIT {
        return None;
    }
    let is_our_doing =
        !call.is_tool() || asks_for_much(call.arguments) || size.saturating_sub(echoed + call.written * 3) <= LIMIT;
    let message = format!("a reply holds about {}", count(size / CHARACTERS_PER_TOKEN, "token"));
    Some(RULE.candidate("", message).note_if(is_our_doing).with_reply(call.exchange))
}

fn asks_for_much(arguments: &Value) -> bool {
    json::nodes(arguments).iter().any(|(_, value)| {
        value.as_f64().is_some_and(|number| number.abs() > LARGE_REQUEST) || json::text(value).len() > LONG_TEXT
    })
}
