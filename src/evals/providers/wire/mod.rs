//! Wire formats: how a prompt is written and a turn is read.

mod chat;
mod converse;
mod generate;
mod messages;

use serde_json::{Value, json};

pub use chat::Chat;
pub use converse::Converse;
pub use generate::Generate;
pub use messages::Messages;

use super::api::Concessions;
use super::http::Headers;
use super::toolbox::{Offered, Toolbox};
use crate::evals::model::{Message, Part, Prompt, ToolCall, ToolResult, Turn};

/// Stands for a message without text, which providers refuse.
const NOTHING: &str = "(empty)";

pub trait Wire {
    fn request(&self, request: &Request) -> Value;

    /// `None` if the reply is not a turn.
    fn turn(&self, reply: &Value) -> Option<Turn>;

    fn headers(&self) -> Headers {
        Vec::new()
    }

    /// The turn in an error that is the model's doing, not the provider's.
    fn failed_turn(&self, _error: &Value) -> Option<Turn> {
        None
    }
}

/// A prompt that providers take: names are bent, arguments are objects, and no message or text part is blank.
pub struct Request<'a> {
    system: Option<&'a str>,
    messages: Vec<Message>,
    tools: &'a [Offered],
    max_output_tokens: u32,
    other_limit_field: bool,
}

impl<'a> Request<'a> {
    pub fn new(prompt: &Prompt<'a>, toolbox: &'a Toolbox, concessions: Concessions) -> Self {
        let result = |result: &ToolResult| ToolResult {
            call_id: result.call_id.clone(),
            name: toolbox.alias(&result.name),
            parts: acceptable(&result.parts, concessions.no_images),
            is_error: result.is_error,
        };
        let messages = prompt.messages.iter().map(|message| match message {
            Message::User(text) => Message::User(filled(text).unwrap_or(NOTHING).to_owned()),
            Message::Assistant(turn) => Message::Assistant(Turn {
                text: filled(&turn.text).unwrap_or(if turn.calls.is_empty() { NOTHING } else { "" }).to_owned(),
                calls: turn.calls.iter().map(|call| toolbox.bend(call)).collect(),
                ..turn.clone()
            }),
            Message::Results(results) => Message::Results(results.iter().map(result).collect()),
        });
        Self {
            system: prompt.system.and_then(filled),
            messages: messages.collect(),
            tools: &toolbox.tools,
            max_output_tokens: prompt.max_output_tokens,
            other_limit_field: concessions.other_limit_field,
        }
    }
}

fn filled(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim().is_empty())
}

fn acceptable(parts: &[Part], no_images: bool) -> Vec<Part> {
    let kept = parts.iter().filter_map(|part| match part {
        Part::Text(text) => filled(text).map(|_| part.clone()),
        Part::Image { media_type, .. } if no_images => {
            Some(Part::Text(format!("(an image of type {media_type}, which cannot be shown)")))
        }
        Part::Image { .. } => Some(part.clone()),
    });
    let kept: Vec<_> = kept.collect();
    if kept.is_empty() { vec![Part::Text(NOTHING.into())] } else { kept }
}

/// A result's text, for the formats that carry its images apart.
fn result_text(result: &ToolResult) -> String {
    let lines = result.parts.iter().map(|part| match part {
        Part::Text(text) => text,
        Part::Image { .. } => "(an image, shown below)",
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The media type and Base64 of each image.
fn images(results: &[ToolResult]) -> impl Iterator<Item = (&str, &str)> {
    results.iter().flat_map(|result| &result.parts).filter_map(|part| match part {
        Part::Image { media_type, base64 } => Some((media_type.as_str(), base64.as_str())),
        Part::Text(_) => None,
    })
}

fn read_call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::Object(_) => arguments.clone(),
        Value::Null => json!({}),
        Value::String(raw) if raw.trim().is_empty() => json!({}),
        Value::String(raw) => serde_json::from_str(raw).map_or_else(|_| arguments.clone(), Value::Object),
        other => other.to_string().into(),
    };
    ToolCall { id: crate::util::json::text(id).to_owned(), name: crate::util::json::text(name).to_owned(), arguments }
}

/// The sum of these counts.
fn tokens(usage: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| usage[field].as_u64()).fold(0, u64::saturating_add)
}

/// The messages with their blocks under `field`. Roles must alternate, so neighbours with one role are joined.
fn alternating(request: &Request, model: &str, field: &str, blocks: impl Fn(&Message) -> Vec<Value>) -> Value {
    let is_model = |message: &Message| matches!(message, Message::Assistant(_));
    let runs = request.messages.chunk_by(|first, second| is_model(first) == is_model(second));
    runs.map(|run| {
        let role = if run.iter().any(is_model) { model } else { "user" };
        json!({"role": role, field: run.iter().flat_map(&blocks).collect::<Value>()})
    })
    .collect()
}

/// The tools to declare. Anthropic and Bedrock refuse calls in the history when there are none.
fn declared(request: &Request, declare: impl Fn(&str, &str, &Value) -> Value) -> Option<Value> {
    if !request.tools.is_empty() {
        return Some(request.tools.iter().map(|tool| declare(&tool.name, &tool.description, &tool.schema)).collect());
    }
    let has_calls = request.messages.iter().any(|message| matches!(message, Message::Results(_)));
    has_calls.then(|| json!([declare("none", "Never call this.", &json!({"type": "object", "properties": {}}))]))
}
