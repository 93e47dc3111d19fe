//! The shape that each revision requires of a reply.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use crate::client::{Exchange, Outcome, Revision};
use crate::json;
use crate::text::excerpt;

type Checked = Result<(), String>;

/// Whether the result asks for another round, or names a task, in place of an answer.
pub fn is_interim(exchange: &Exchange) -> bool {
    exchange.result().is_some_and(|result| {
        exchange.revision.is_modern() && ["input_required", "task"].contains(&json::text(&result["resultType"]))
    })
}

/// The first way in which the reply is not what its request must get.
pub fn problem(exchange: &Exchange) -> Option<String> {
    match &exchange.outcome {
        Outcome::NoReply(_)
            if exchange.status().is_some_and(|status| status < 300) && exchange.request().get("id").is_some() =>
        {
            Some("the HTTP response holds no JSON-RPC reply".to_owned())
        }
        Outcome::Reply(reply) => envelope(exchange, reply).and_then(|()| result(exchange)).err(),
        _ => None,
    }
}

fn require(holds: bool, complaint: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

fn envelope(exchange: &Exchange, reply: &Value) -> Checked {
    require(reply["jsonrpc"] == "2.0", "`jsonrpc` is not \"2.0\"")?;
    require(
        reply.get("result").is_some() != reply.get("error").is_some(),
        "the reply must have exactly one of `result` and `error`",
    )?;
    let unreadable = reply["id"].is_null() && reply.get("error").is_some();
    let refused_over_http = exchange.status().is_some_and(|status| status >= 400);
    require(
        unreadable || refused_over_http || exchange.request().get("id").is_none_or(|id| *id == reply["id"]),
        "`id` is not the request's",
    )?;
    match reply.get("error") {
        Some(error) => require(
            error["code"].is_i64() && error["message"].is_string(),
            "`error` needs an integer `code` and a string `message`",
        ),
        None => require(reply["result"].is_object(), "`result` is not an object"),
    }
}

fn result(exchange: &Exchange) -> Checked {
    let Some(result) = exchange.result().filter(|_| !is_interim(exchange)) else { return Ok(()) };
    match exchange.method() {
        "tools/list" => require(
            result["tools"].as_array().is_some_and(|tools| tools.iter().all(|tool| tool["name"].is_string())),
            "`tools` is not a list of named tools",
        ),
        "tools/call" => {
            require(result["content"].is_array(), "`content` is not a list")?;
            require(result.get("isError").is_none_or(Value::is_boolean), "`isError` is not a boolean")?;
            let wants_object = (Revision::Jun2025..=Revision::Nov2025).contains(&exchange.revision);
            require(
                !wants_object || result.get("structuredContent").is_none_or(Value::is_object),
                "`structuredContent` is not an object",
            )?;
            json::items(&result["content"]).iter().try_for_each(|block| content_block(block, exchange.revision))
        }
        "prompts/get" => {
            require(result["messages"].is_array(), "`messages` is not a list")?;
            json::items(&result["messages"]).iter().try_for_each(|message| {
                require(
                    ["user", "assistant"].contains(&json::text(&message["role"])),
                    "a message's `role` is neither user nor assistant",
                )?;
                content_block(&message["content"], exchange.revision)
            })
        }
        "resources/read" => {
            require(result["contents"].is_array(), "`contents` is not a list")?;
            let embedded = |contents: &Value| serde_json::json!({"type": "resource", "resource": contents});
            json::items(&result["contents"])
                .iter()
                .try_for_each(|contents| content_block(&embedded(contents), exchange.revision))
        }
        _ => Ok(()),
    }
}

fn content_block(block: &Value, revision: Revision) -> Checked {
    let kind = json::text(&block["type"]);
    let string =
        |holder: &Value, key: &str| require(holder[key].is_string(), format!("a `{kind}` block has no string `{key}`"));
    let base64 = |holder: &Value, key: &str| {
        let digits: String =
            json::text(&holder[key]).trim_end().trim_end_matches('=').split_ascii_whitespace().collect();
        string(holder, key).and_then(|()| {
            require(STANDARD_NO_PAD.decode(digits).is_ok(), format!("the `{key}` of a `{kind}` block is not Base64"))
        })
    };
    match kind {
        "text" => string(block, "text"),
        "image" => string(block, "mimeType").and_then(|()| base64(block, "data")),
        "audio" if revision >= Revision::Mar2025 => string(block, "mimeType").and_then(|()| base64(block, "data")),
        "resource_link" if revision >= Revision::Jun2025 => string(block, "uri").and_then(|()| string(block, "name")),
        "resource" if block["resource"]["text"].is_string() => string(&block["resource"], "uri"),
        "resource" => string(&block["resource"], "uri").and_then(|()| base64(&block["resource"], "blob")),
        _ => Err(format!("{revision} has no content type \"{}\"", excerpt(kind, 40))),
    }
}
