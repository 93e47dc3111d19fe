//! What a finding shows of a reply. A success may hold the user's records, so only its outline is shown.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::verdict::{gist, text_of};
use crate::protocol::client::Exchange;
use crate::protocol::transport::{NonProtocolKind, NonProtocolOutput};
use crate::util::json;
use crate::util::text::{count, excerpt, head, pattern};

/// The methods whose results describe the server, and hold nothing that it stores.
const DESCRIBING: [&str; 5] = ["initialize", "server/discover", "ping", "tools/list", "prompts/list"];
/// The protocol's fields that hold other fields of the protocol.
const CONTAINERS: [&str; 11] = [
    "result",
    "params",
    "content",
    "contents",
    "messages",
    "resource",
    "resources",
    "annotations",
    "completion",
    "task",
    "resourceTemplates",
];
/// The protocol's fields that hold no data.
const LABELS: [&str; 15] = [
    "jsonrpc",
    "method",
    "type",
    "mimeType",
    "role",
    "audience",
    "priority",
    "resultType",
    "cacheScope",
    "ttlMs",
    "isError",
    "status",
    "total",
    "progress",
    "level",
];
const SHOWN_ITEMS: usize = 3;
const SHOWN_FIELDS: usize = 8;

/// A failure's message, or the outline of a success.
pub fn quote(exchange: &Exchange) -> String {
    if !holds_data(exchange)
        && let Some(gist) = gist(exchange)
    {
        gist
    } else {
        quote_json(exchange)
    }
}

/// The reply as JSON, for a fault in its shape. Data in a success is reduced to an outline.
pub fn quote_json(exchange: &Exchange) -> String {
    match exchange.result() {
        Some(result) if holds_data(exchange) => outline("result", result),
        _ => exchange.describe(),
    }
}

/// The outline of a whole JSON-RPC message, with its id and any error as they are.
pub fn quote_message(message: &Value) -> String {
    let Some(fields) = message.as_object() else { return outline("result", message) };
    let shown = |(name, value): (&String, &Value)| match name.as_str() {
        "id" | "error" => format!("\"{name}\":{}", json::beginning(value)),
        _ => member(name, value),
    };
    format!("{{{}}}", fields.iter().take(SHOWN_FIELDS).map(shown).collect::<Vec<_>>().join(","))
}

/// Plain noise is quoted whole. Of a message that is nearly JSON, only the part around its first syntax error.
pub fn quote_output(output: &NonProtocolOutput) -> String {
    static FAULT: LazyLock<Regex> = pattern!(r#"[\w\\": ]{0,24}(\bNaN\b|-?\bInfinity\b)|.{0,8}[\x00-\x1f\u{fffd}]"#);
    static TEXT: LazyLock<Regex> = pattern!(r#""((?:[^"\\]|\\.)*\\?)(?:":|"|$)"#);
    if output.kind == NonProtocolKind::Noise && !output.text.contains("\"jsonrpc\"") {
        return output.text.clone();
    }
    let shown = |text: &Captures| match FAULT.find(&text[1]) {
        _ if text[0].ends_with("\":") || &text[1] == "2.0" => text[0].to_owned(),
        Some(fault) => format!("\"…{}…\"", fault.as_str()),
        None => "\"…\"".to_owned(),
    };
    TEXT.replace_all(&output.text, shown).into_owned()
}

/// A value by its kind and size alone.
pub fn kind_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("<{}>", count(text.chars().count(), "character")),
        Value::Array(items) => format!("<a list of {}>", count(items.len(), "item")),
        Value::Object(fields) => format!("<an object with {}>", count(fields.len(), "field")),
        Value::Number(_) => "<a number>".to_owned(),
        Value::Null | Value::Bool(_) => value.to_string(),
    }
}

/// The wrapper that an error handler puts around each message: an error code, an object's fields, or a label.
pub fn wrapping(exchange: &Exchange) -> Option<String> {
    match (exchange.error_code(), exchange.status()) {
        (Some(code), _) => Some(format!("code {code}")),
        (None, Some(status @ 500..)) => Some(format!("HTTP {status}")),
        _ => text_wrapping(&text_of(exchange)),
    }
}

fn text_wrapping(text: &str) -> Option<String> {
    static LABEL: LazyLock<Regex> = pattern!(r"^\s*([^\w\s]*\s*\p{L}+)[\w .-]{0,60}?(:|\]| -)\s");
    if let Ok(Value::Object(fields)) = serde_json::from_str(head(text, 4000)) {
        return fields.keys().next().map(|first| format!("field {first}"));
    }
    LABEL.captures(head(text, 200)).map(|found| format!("label {}", found[1].to_lowercase()))
}

fn holds_data(exchange: &Exchange) -> bool {
    exchange.result().is_some_and(|result| result["isError"] != true) && !DESCRIBING.contains(&exchange.method())
}

fn member(name: &str, value: &Value) -> String {
    // A result that is a map of records has their names as keys.
    static FIELD_NAME: LazyLock<Regex> = pattern!("^[a-z_][A-Za-z_]{0,24}$");
    format!("\"{}\":{}", if FIELD_NAME.is_match(name) { name } else { "…" }, outline(name, value))
}

fn outline(name: &str, value: &Value) -> String {
    let (is_container, is_label) = (CONTAINERS.contains(&name), LABELS.contains(&name));
    let listed = |shown: Vec<String>, all: usize| shown.join(",") + if all > shown.len() { ",…" } else { "" };
    match value {
        Value::Object(fields) if is_container => {
            let shown = fields.iter().take(SHOWN_FIELDS).map(|(name, value)| member(name, value));
            format!("{{{}}}", listed(shown.collect(), fields.len()))
        }
        Value::Array(items) if is_container || is_label => {
            format!(
                "[{}]",
                listed(items.iter().take(SHOWN_ITEMS).map(|item| outline(name, item)).collect(), items.len())
            )
        }
        Value::String(text) if is_label => Value::from(excerpt(text, 60)).to_string(),
        Value::Number(number) if is_label => number.to_string(),
        _ => kind_of(value),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_handler_wraps_every_failure_alike() {
        for (one, other) in [
            ("Error: no such order", "Error: the cart is empty"),
            ("Error in get_order: no such order", "Error in pay: the cart is empty"),
            (r#"{"error": "no such order"}"#, r#"{"error": "the cart is empty", "hint": "add an item"}"#),
        ] {
            assert!(text_wrapping(one).is_some() && text_wrapping(one) == text_wrapping(other), "{one}");
        }
        assert_ne!(text_wrapping("Error: no such order"), text_wrapping(r#"{"error": "no such order"}"#));
        assert_eq!(text_wrapping("No such order"), None);
    }

    #[test]
    fn an_outline_keeps_the_shape_and_none_of_the_data() {
        let content = json!([{"type": "txt", "text": "Ada Quill"}]);
        let result = json!({"content": content, "structuredContent": {"ada": 1}, "Ada Quill": 52000});
        assert_eq!(
            quote_message(&json!({"id": 7, "result": result})),
            r#"{"id":7,"result":{"content":[{"type":"txt","text":<9 characters>}],"structuredContent":<an object with 1 field>,"…":<a number>}}"#
        );
    }

    #[test]
    fn a_broken_message_shows_its_fault_and_not_its_text() {
        let text = "{\"jsonrpc\":\"2.0\",\"name\":\"Ada Quill\",\"mean\":NaN,\"note\":\"Ada Quill is away\ttoday\",\"cut\":\"Ada…";
        assert_eq!(
            quote_output(&NonProtocolOutput { kind: NonProtocolKind::BrokenJson, text: text.to_owned() }),
            "{\"jsonrpc\":\"2.0\",\"name\":\"…\",\"mean\":NaN,\"note\":\"… is away\t…\",\"cut\":\"…\""
        );
    }
}
