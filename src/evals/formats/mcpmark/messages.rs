//! The transcript that verifiers read, in the style of OpenAI's Responses API.

use serde_json::{Value, json};

use crate::evals::model::{Message, Part, ToolCall, ToolResult};
use crate::util::json;

pub fn render(history: &[Message]) -> String {
    let mut items = Vec::new();
    for message in history {
        match message {
            Message::User(text) => items.push(json!({"role": "user", "content": text})),
            Message::Assistant(turn) => {
                if !turn.text.is_empty() {
                    let content = json!([{"type": "output_text", "text": turn.text, "annotations": []}]);
                    items.push(
                        json!({"type": "message", "role": "assistant", "status": "completed", "content": content}),
                    );
                }
                items.extend(turn.calls.iter().map(call));
            }
            Message::Results(results) => items.extend(results.iter().map(output)),
        }
    }
    format!("{:#}\n", Value::from(items))
}

fn call(call: &ToolCall) -> Value {
    let arguments = json::as_text(&call.arguments);
    json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
}

fn output(result: &ToolResult) -> Value {
    let texts = result.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None });
    let output = json!({"type": "text", "text": texts.collect::<Vec<_>>().join("\n")});
    json!({"type": "function_call_output", "call_id": result.call_id, "output": output.to_string()})
}
