//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::{Request, Wire, alternating, filled, images, read_call, result_text, tokens};
use crate::evals::model::{Message, Turn};
use crate::util::json::{items, text};

pub struct Generate;

impl Wire for Generate {
    fn request(&self, request: &Request) -> Value {
        let contents = alternating(request, "model", "parts", parts);
        let mut body =
            json!({"contents": contents, "generationConfig": {"maxOutputTokens": request.max_output_tokens}});
        if let Some(system) = request.system {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        if !request.tools.is_empty() {
            let tools = (request.tools.iter()).map(
                |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema}),
            );
            body["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
        }
        body
    }

    fn turn(&self, reply: &Value) -> Option<Turn> {
        let (candidate, usage) = (reply["candidates"].get(0)?, &reply["usageMetadata"]);
        let parts = items(&candidate["content"]["parts"]);
        let calls = parts.iter().filter(|part| part["functionCall"].is_object());
        let signatures: Vec<_> = calls.clone().map(|part| &part["thoughtSignature"]).collect();
        let calls = calls.map(|part| &part["functionCall"]);
        Some(Turn {
            text: parts.iter().filter(|part| part["thought"] != true).map(|part| text(&part["text"])).collect(),
            calls: calls.map(|call| read_call(&call["id"], &call["name"], &call["args"])).collect(),
            is_cut_off: candidate["finishReason"] == "MAX_TOKENS",
            input_tokens: tokens(usage, &["promptTokenCount"]),
            output_tokens: tokens(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
            native: if signatures.is_empty() { Value::Null } else { json!({"signatures": signatures}) },
            ..Turn::default()
        })
    }
}

/// Calls and results are matched by their order: ids are optional, and not every endpoint takes them.
fn parts(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"text": text})],
        Message::Assistant(turn) => {
            let calls = turn.calls.iter().enumerate().map(|(index, call)| {
                let mut part = json!({"functionCall": {"name": call.name, "args": call.arguments}});
                if let Some(signature) = turn.native["signatures"][index].as_str() {
                    part["thoughtSignature"] = signature.into();
                }
                part
            });
            filled(&turn.text).map(|text| json!({"text": text})).into_iter().chain(calls).collect()
        }
        Message::Results(results) => {
            let responses = results.iter().map(|result| {
                let key = if result.is_error { "error" } else { "output" };
                json!({"functionResponse": {"name": result.name, "response": {key: result_text(result)}}})
            });
            let shown = images(results).map(|(kind, base64)| json!({"inlineData": {"mimeType": kind, "data": base64}}));
            responses.chain(shown).collect()
        }
    }
}
