//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::shape::{Checked, Pending, ensure, list, name, offer, only, optional_list, text};
use super::{Heard, HeardResult, INPUT_TOKENS, OUTPUT_TOKENS, Spoken};

pub fn hear(heard: &mut Heard, body: &Value) -> Checked {
    only(body, "model messages tools max_tokens max_completion_tokens")?;
    ensure(body["max_tokens"].is_u64() != body["max_completion_tokens"].is_u64(), "give one limit on tokens")?;
    heard.model = text(body, "model")?.to_owned();
    for tool in optional_list(body, "tools")? {
        ensure(tool["type"] == "function", "a tool's type is function")?;
        only(&tool["function"], "name description parameters")?;
        offer(&mut heard.tools, &tool["function"], &tool["function"]["parameters"])?;
    }
    let mut pending = Pending::default();
    for message in list(body, "messages")? {
        let role = text(message, "role")?;
        if role != "tool" {
            pending.settled()?;
        }
        match role {
            "system" => heard.system = text(message, "content")?.to_owned(),
            "user" if message["content"].is_string() => heard.hear_prompt(text(message, "content")?),
            "user" => {
                for part in list(message, "content")? {
                    let url = text(&part["image_url"], "url")?.strip_prefix("data:");
                    let (kind, _) = url.and_then(|url| url.split_once(";base64,")).ok_or("not a data URL")?;
                    heard.images.push(kind.to_owned());
                }
            }
            "assistant" => {
                only(message, "role content tool_calls")?;
                heard.turn += 1;
                for call in optional_list(message, "tool_calls")? {
                    let arguments = serde_json::from_str::<Value>(text(&call["function"], "arguments")?);
                    ensure(call["type"] == "function" && arguments.is_ok(), "a call is a function with JSON text")?;
                    pending.add(text(call, "id")?, name(&call["function"], "name")?);
                }
            }
            "tool" => {
                only(message, "role content tool_call_id")?;
                let (tool, said) = (pending.answer(text(message, "tool_call_id")?)?, text(message, "content")?);
                let error = said.strip_prefix("Error: ");
                heard.results.push(HeardResult { tool, text: error.unwrap_or(said).into(), is_error: error.is_some() });
            }
            _ => ensure(false, "unknown role")?,
        }
    }
    pending.settled()
}

pub fn speak(spoken: Spoken) -> Value {
    let mut message = json!({"role": "assistant", "content": spoken.text});
    let mut reason = if spoken.is_cut_off { "length" } else { "stop" };
    if !spoken.calls.is_empty() {
        let calls = spoken.calls.iter().map(|(id, name, arguments)| {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        message = json!({"role": "assistant", "content": null, "tool_calls": calls.collect::<Value>()});
        reason = "tool_calls";
    }
    json!({
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    })
}
