//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::{Request, Wire, images, read_call, result_text, tokens};
use crate::evals::model::{Message, ToolResult, Turn};
use crate::util::json::{items, text};

pub struct Chat {
    model: String,
    /// `max_completion_tokens` has replaced `max_tokens`, but some compatible servers silently ignore it.
    is_current: bool,
}

impl Chat {
    pub fn current(model: &str) -> Self {
        Self { model: model.to_owned(), is_current: true }
    }

    pub fn compatible(model: &str) -> Self {
        Self { model: model.to_owned(), is_current: false }
    }
}

impl Wire for Chat {
    fn request(&self, request: &Request) -> Value {
        let mut messages = Vec::from_iter(request.system.map(|system| json!({"role": "system", "content": system})));
        for message in &request.messages {
            match message {
                Message::User(text) => messages.push(json!({"role": "user", "content": text})),
                Message::Assistant(turn) => messages.push(assistant(turn)),
                Message::Results(results) => messages.extend(tool_messages(results)),
            }
        }
        let limit = if self.is_current == request.other_limit_field { "max_tokens" } else { "max_completion_tokens" };
        let mut body = json!({"model": self.model, "messages": messages, limit: request.max_output_tokens});
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
                json!({"type": "function", "function": function})
            });
            body["tools"] = tools.collect();
        }
        body
    }

    fn turn(&self, reply: &Value) -> Option<Turn> {
        let choice = &reply["choices"][0];
        let message = choice.get("message").filter(|message| message.is_object())?;
        let calls = items(&message["tool_calls"]);
        // Gemini's compatible API signs calls, and DeepSeek wants its reasoning back.
        let extras: Vec<_> = calls.iter().map(|call| &call["extra_content"]).collect();
        let reasoning = &message["reasoning_content"];
        let has_native = !calls.is_empty() && extras.iter().chain([&reasoning]).any(|kept| !kept.is_null());
        Some(Turn {
            text: match &message["content"] {
                Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
                content => content.as_str().unwrap_or(text(&message["refusal"])).to_owned(),
            },
            calls: (calls.iter())
                .map(|call| read_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]))
                .collect(),
            is_cut_off: choice["finish_reason"] == "length",
            input_tokens: tokens(&reply["usage"], &["prompt_tokens"]),
            output_tokens: tokens(&reply["usage"], &["completion_tokens"]),
            native: if has_native {
                json!({"extra_content": extras, "reasoning_content": reasoning})
            } else {
                Value::Null
            },
            ..Turn::default()
        })
    }

    /// Groq answers a call that it cannot parse with a 400.
    fn failed_turn(&self, error: &Value) -> Option<Turn> {
        let error = Some(&error["error"]).filter(|error| error["code"] == "tool_use_failed")?;
        let written = text(&error["failed_generation"]);
        Some(match serde_json::from_str::<Value>(written) {
            Ok(call) if call["name"].is_string() => {
                Turn { calls: vec![read_call(&Value::Null, &call["name"], &call["arguments"])], ..Turn::default() }
            }
            _ => Turn { text: written.to_owned(), ..Turn::default() },
        })
    }
}

fn assistant(turn: &Turn) -> Value {
    let mut message = json!({"role": "assistant", "content": turn.text});
    if !turn.calls.is_empty() {
        let calls = turn.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
            let mut call = json!({"id": call.id, "type": "function", "function": function});
            if let extra @ Value::Object(_) = &turn.native["extra_content"][index] {
                call["extra_content"] = extra.clone();
            }
            call
        });
        message["tool_calls"] = calls.collect();
    }
    if let Some(reasoning) = turn.native["reasoning_content"].as_str() {
        message["reasoning_content"] = reasoning.into();
    }
    message
}

/// A tool message has no error flag and holds only text, so images follow as the user's.
fn tool_messages(results: &[ToolResult]) -> impl Iterator<Item = Value> {
    let messages = results.iter().map(|result| {
        let content = format!("{}{}", if result.is_error { "Error: " } else { "" }, result_text(result));
        json!({"role": "tool", "tool_call_id": result.call_id, "content": content})
    });
    let shown: Vec<_> = images(results)
        .map(
            |(kind, base64)| json!({"type": "image_url", "image_url": {"url": format!("data:{kind};base64,{base64}")}}),
        )
        .collect();
    messages.chain((!shown.is_empty()).then(|| json!({"role": "user", "content": shown})))
}
