//! The formats whose messages alternate and hold blocks: Anthropic's, Gemini's and Bedrock's.

use serde_json::{Value, json};

use super::shape::{Checked, Pending, ensure, list, name, offer, only, optional_list, text};
use super::{Heard, HeardResult, INPUT_TOKENS, OUTPUT_TOKENS, Spoken};

/// Takes the text blocks, and hands on the others.
fn walk(
    heard: &mut Heard,
    messages: &[Value],
    model: &str,
    field: &str,
    other: fn(&mut Heard, &mut Pending, &Value) -> Checked,
) -> Checked {
    let mut pending = Pending::default();
    for (message, role) in messages.iter().zip(["user", model].into_iter().cycle()) {
        ensure(message["role"] == role, "roles must alternate")?;
        heard.turn += usize::from(role == model);
        for block in list(message, field)? {
            match block.get("text") {
                Some(_) if role == model => drop(text(block, "text")?),
                Some(_) => heard.hear_prompt(text(block, "text")?),
                None => other(heard, &mut pending, block)?,
            }
        }
        if role != model {
            pending.settled()?;
        }
    }
    pending.settled()
}

fn hear_result(heard: &mut Heard, tool: String, result: &Value, is_error: bool) -> Checked {
    let mut lines = Vec::new();
    for part in list(result, "content")? {
        match (part["source"]["media_type"].as_str(), part["image"]["format"].as_str()) {
            (Some(kind), _) => heard.images.push(kind.into()),
            (_, Some(format)) => heard.images.push(format!("image/{format}")),
            _ => lines.push(text(part, "text")?),
        }
    }
    heard.results.push(HeardResult { tool, text: lines.join("\n"), is_error });
    Ok(())
}

pub fn hear_messages(heard: &mut Heard, body: &Value) -> Checked {
    if heard.path.ends_with(":rawPredict") {
        only(body, "anthropic_version max_tokens messages system tools")?;
        ensure(body["anthropic_version"] == "vertex-2023-10-16", "anthropic_version is required")?;
    } else {
        only(body, "model max_tokens messages system tools")?;
        ensure(heard.header("anthropic-version") == "2023-06-01", "anthropic-version is required")?;
        heard.model = text(body, "model")?.into();
    }
    ensure(body["max_tokens"].is_u64(), "max_tokens is required")?;
    heard.system = body["system"].as_str().unwrap_or_default().into();
    optional_list(body, "tools")?.iter().try_for_each(|tool| offer(&mut heard.tools, tool, &tool["input_schema"]))?;
    walk(heard, list(body, "messages")?, "assistant", "content", |heard, pending, block| {
        if block["type"] == "tool_use" {
            pending.add(text(block, "id")?, name(block, "name")?);
            return ensure(block["input"].is_object(), "input must be an object");
        }
        only(block, "type tool_use_id content is_error")?;
        hear_result(heard, pending.answer(text(block, "tool_use_id")?)?, block, block["is_error"] == true)
    })
}

pub fn hear_converse(heard: &mut Heard, body: &Value) -> Checked {
    only(body, "messages system inferenceConfig toolConfig")?;
    heard.system = body["system"][0]["text"].as_str().unwrap_or_default().into();
    for tool in optional_list(&body["toolConfig"], "tools")? {
        offer(&mut heard.tools, &tool["toolSpec"], &tool["toolSpec"]["inputSchema"]["json"])?;
    }
    walk(heard, list(body, "messages")?, "assistant", "content", |heard, pending, block| {
        if let Some(call) = block.get("toolUse") {
            pending.add(text(call, "toolUseId")?, name(call, "name")?);
            return ensure(call["input"].is_object(), "input must be an object");
        }
        let result = &block["toolResult"];
        hear_result(heard, pending.answer(text(result, "toolUseId")?)?, result, result["status"] == "error")
    })
}

pub fn hear_gemini(heard: &mut Heard, body: &Value) -> Checked {
    only(body, "contents systemInstruction generationConfig tools")?;
    heard.system = body["systemInstruction"]["parts"][0]["text"].as_str().unwrap_or_default().into();
    for tool in optional_list(&body["tools"][0], "functionDeclarations")? {
        offer(&mut heard.tools, tool, &tool["parametersJsonSchema"])?;
    }
    walk(heard, list(body, "contents")?, "model", "parts", |heard, pending, part| {
        if let Some(call) = part.get("functionCall") {
            pending.add(text(call, "name")?, name(call, "name")?);
            return ensure(
                call["args"].is_object() && part["thoughtSignature"] == "c2ln",
                "a call needs args and its signature",
            );
        } else if let Some(image) = part.get("inlineData") {
            heard.images.push(text(image, "mimeType")?.into());
            return Ok(());
        }
        let (tool, response) = (text(&part["functionResponse"], "name")?, &part["functionResponse"]["response"]);
        let is_error = response.get("error").is_some();
        let said = text(response, if is_error { "error" } else { "output" })?;
        heard.results.push(HeardResult { tool: pending.answer(tool)?, text: said.into(), is_error });
        Ok(())
    })
}

fn blocks(spoken: &Spoken, said: Value, call: fn(&str, &str, &Value) -> Value) -> Value {
    [said].into_iter().chain(spoken.calls.iter().map(|(id, name, arguments)| call(id, name, arguments))).collect()
}

fn stop_reason(spoken: &Spoken) -> &str {
    match (spoken.is_cut_off, spoken.calls.is_empty()) {
        (true, _) => "max_tokens",
        (_, true) => "end_turn",
        _ => "tool_use",
    }
}

pub fn speak_messages(spoken: Spoken) -> Value {
    let content = blocks(
        &spoken,
        json!({"type": "text", "text": spoken.text}),
        |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input}),
    );
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS});
    json!({"role": "assistant", "content": content, "stop_reason": stop_reason(&spoken), "usage": usage})
}

pub fn speak_converse(spoken: Spoken) -> Value {
    let content = blocks(
        &spoken,
        json!({"text": spoken.text}),
        |id, name, input| json!({"toolUse": {"toolUseId": id, "name": name, "input": input}}),
    );
    let usage = json!({"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS});
    json!({"output": {"message": {"content": content}}, "stopReason": stop_reason(&spoken), "usage": usage})
}

pub fn speak_gemini(spoken: Spoken) -> Value {
    let parts = blocks(
        &spoken,
        json!({"text": spoken.text}),
        |_, name, args| json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2ln"}),
    );
    let reason = if spoken.is_cut_off { "MAX_TOKENS" } else { "STOP" };
    let usage = json!({"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS});
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}], "usageMetadata": usage})
}
