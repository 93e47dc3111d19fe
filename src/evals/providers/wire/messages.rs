//! Anthropic's Messages.

use serde_json::{Value, json};

use super::{Headers, Request, Wire, alternating, declared, filled, read_call, tokens};
use crate::evals::model::{Message, Part, Turn};
use crate::util::json::{items, text};

pub enum Messages {
    Direct {
        model: String,
    },
    /// The model is in the address, and the version in the body.
    OnVertex,
}

impl Wire for Messages {
    fn request(&self, request: &Request) -> Value {
        let mut body = match self {
            Self::Direct { model } => json!({"model": model}),
            Self::OnVertex => json!({"anthropic_version": "vertex-2023-10-16"}),
        };
        body["max_tokens"] = request.max_output_tokens.into();
        body["messages"] = alternating(request, "assistant", "content", blocks);
        if let Some(system) = request.system {
            body["system"] = system.into();
        }
        if let Some(tools) =
            declared(request, |name, about, schema| json!({"name": name, "description": about, "input_schema": schema}))
        {
            body["tools"] = tools;
        }
        body
    }

    fn turn(&self, reply: &Value) -> Option<Turn> {
        let content = reply["content"].as_array()?;
        let of = |kind: &'static str| content.iter().filter(move |block| text(&block["type"]).ends_with(kind));
        let thinking: Vec<_> = of("thinking").collect();
        Some(Turn {
            text: of("text").map(|block| text(&block["text"])).collect(),
            calls: of("tool_use").map(|block| read_call(&block["id"], &block["name"], &block["input"])).collect(),
            is_cut_off: matches!(text(&reply["stop_reason"]), "max_tokens" | "model_context_window_exceeded"),
            input_tokens: tokens(
                &reply["usage"],
                &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"],
            ),
            output_tokens: tokens(&reply["usage"], &["output_tokens"]),
            native: if thinking.is_empty() { Value::Null } else { json!({"thinking": thinking}) },
            ..Turn::default()
        })
    }

    fn headers(&self) -> Headers {
        Vec::from_iter(matches!(self, Self::Direct { .. }).then(|| ("anthropic-version", "2023-06-01".into())))
    }
}

fn blocks(message: &Message) -> Vec<Value> {
    let said = |text: &str| json!({"type": "text", "text": text});
    let part = |part: &Part| match part {
        Part::Text(text) => said(text),
        Part::Image { media_type, base64 } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": base64}})
        }
    };
    match message {
        Message::User(text) => vec![said(text)],
        Message::Assistant(turn) => {
            let calls = turn.calls.iter();
            let calls = calls.map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}));
            items(&turn.native["thinking"]).iter().cloned().chain(filled(&turn.text).map(said)).chain(calls).collect()
        }
        Message::Results(results) => Vec::from_iter(results.iter().map(|result| {
            let content: Value = result.parts.iter().map(part).collect();
            json!({"type": "tool_result", "tool_use_id": result.call_id, "content": content, "is_error": result.is_error})
        })),
    }
}
