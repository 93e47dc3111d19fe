//! Bedrock's Converse.

use serde_json::{Value, json};

use super::{Request, Wire, alternating, declared, filled, read_call, tokens};
use crate::evals::model::{Message, Part, Turn};
use crate::util::json::{items, text};

pub struct Converse {
    /// Only Claude and Nova take a result's `status`.
    pub takes_status: bool,
}

impl Wire for Converse {
    fn request(&self, request: &Request) -> Value {
        let messages = alternating(request, "assistant", "content", |message| self.blocks(message));
        let mut body = json!({"messages": messages, "inferenceConfig": {"maxTokens": request.max_output_tokens}});
        if let Some(system) = request.system {
            body["system"] = json!([{"text": system}]);
        }
        let tools = declared(
            request,
            |name, about, schema| json!({"toolSpec": {"name": name, "description": about, "inputSchema": {"json": schema}}}),
        );
        if let Some(tools) = tools {
            body["toolConfig"] = json!({"tools": tools});
        }
        body
    }

    fn turn(&self, reply: &Value) -> Option<Turn> {
        let content = reply["output"]["message"]["content"].as_array()?;
        let calls = content.iter().filter_map(|block| block.get("toolUse"));
        let reasoning: Vec<_> = content.iter().filter(|block| block["reasoningContent"].is_object()).collect();
        Some(Turn {
            text: content.iter().map(|block| text(&block["text"])).collect(),
            calls: calls.map(|call| read_call(&call["toolUseId"], &call["name"], &call["input"])).collect(),
            is_cut_off: matches!(text(&reply["stopReason"]), "max_tokens" | "model_context_window_exceeded"),
            input_tokens: tokens(&reply["usage"], &["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]),
            output_tokens: tokens(&reply["usage"], &["outputTokens"]),
            native: if reasoning.is_empty() { Value::Null } else { json!({"reasoning": reasoning}) },
            ..Turn::default()
        })
    }
}

impl Converse {
    fn blocks(&self, message: &Message) -> Vec<Value> {
        let said = |text: &str| json!({"text": text});
        let part = |part: &Part| match part {
            Part::Text(text) => said(text),
            Part::Image { media_type, base64 } => {
                json!({"image": {"format": media_type.trim_start_matches("image/"), "source": {"bytes": base64}}})
            }
        };
        match message {
            Message::User(text) => vec![said(text)],
            Message::Assistant(turn) => {
                let calls = (turn.calls.iter())
                    .map(|call| json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}));
                let reasoning = items(&turn.native["reasoning"]).iter().cloned();
                reasoning.chain(filled(&turn.text).map(said)).chain(calls).collect()
            }
            Message::Results(results) => Vec::from_iter(results.iter().map(|result| {
                let warning = (result.is_error && !self.takes_status).then(|| said("Error: "));
                let content: Value = warning.into_iter().chain(result.parts.iter().map(part)).collect();
                let mut block = json!({"toolUseId": result.call_id, "content": content});
                if result.is_error && self.takes_status {
                    block["status"] = "error".into();
                }
                json!({"toolResult": block})
            })),
        }
    }
}
