//! What a server may send in each revision. Unknown fields and unknown methods are allowed everywhere.

#[cfg(test)]
mod agreement;
mod common;
mod messages;
mod notation;
mod results;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::protocol::client::{Exchange, Outcome, Revision};
use crate::util::json::{self, Members};
use crate::util::text::{excerpt, pattern};
use notation::Checked;

/// Whether the result asks for another round, or names a task, in place of an answer.
pub fn is_interim(exchange: &Exchange) -> bool {
    exchange.result().is_some_and(|result| {
        let asked_for_task = exchange.request().at("params").has("task");
        stands_in(exchange.revision, result) && (exchange.revision.is_modern() || asked_for_task)
    })
}

fn stands_in(revision: Revision, result: &Value) -> bool {
    match revision {
        Revision::Nov2025 => result.has("task") && result.member("content").is_none(),
        _ => revision.is_modern() && ["input_required", "task"].contains(&json::text(result.at("resultType"))),
    }
}

/// The first way in which the reply is not what its request must get, worded alike wherever in a list it occurs.
pub fn problem(exchange: &Exchange) -> Option<String> {
    static INDEX: LazyLock<Regex> = pattern!(r"\[\d+\]");
    match &exchange.outcome {
        Outcome::NoReply(_) if exchange.status().is_some_and(|status| status < 300) && exchange.request().has("id") => {
            Some("the HTTP response holds no JSON-RPC reply".to_owned())
        }
        Outcome::Reply(reply) => {
            let checked = response(reply).and_then(|()| same_id(exchange, reply)).and_then(|()| usable(exchange));
            Some(INDEX.replace_all(&checked.err()?, "[]").into_owned())
        }
        _ => None,
    }
}

/// What JSON-RPC requires of any message, or of each in a batch.
pub fn envelope(message: &Value) -> Checked {
    match message {
        Value::Array(batch) if !batch.is_empty() => batch.iter().try_for_each(envelope),
        _ if message.has("method") => messages::CALL.check(Revision::NEWEST, "", message),
        _ => response(message),
    }
}

/// The content blocks of a `tools/call` or `prompts/get` result, or the contents of a `resources/read` result.
pub fn content_blocks(revision: Revision, method: &str, result: &Value) -> Checked {
    let (key, shape) = match method {
        _ if stands_in(revision, result) => return Ok(()),
        "tools/call" => ("content", common::BLOCK),
        "prompts/get" => ("messages", common::BLOCK),
        "resources/read" => ("contents", common::CONTENTS),
        _ => return Ok(()),
    };
    json::items(result.at(key)).iter().enumerate().try_for_each(|(index, item)| {
        let (block, suffix) = if key == "messages" { (item.member("content"), ".content") } else { (Some(item), "") };
        block.map_or(Ok(()), |block| shape.check(revision, format_args!("result.{key}[{index}]{suffix}"), block))
    })
}

/// A result, apart from what has checks of its own: `resultType`, cache hints, content blocks, the schemas of tools
/// and the number of completions.
pub fn result(revision: Revision, method: &str, result: &Value) -> Checked {
    let shape = match json::text(result.at("resultType")) {
        "input_required" if revision.is_modern() => results::INPUT_REQUIRED,
        // The extension that defines it is no part of any revision.
        "task" if revision.is_modern() => results::EMPTY,
        _ if method == "tools/call" && stands_in(revision, result) => results::TASK_CREATED,
        _ => results::of(revision, method),
    };
    shape.check(revision, "result", result)
}

/// A request or a notification from the server.
pub fn server_message(revision: Revision, message: &Value) -> Checked {
    let method = json::text(message.at("method"));
    let checked = messages::of(revision, method).try_for_each(|shape| shape.check(revision, "", message));
    checked.map_err(|problem| format!("in `{}`, {problem}", excerpt(method, 60)))
}

fn require(holds: bool, complaint: &str) -> Checked {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

fn response(reply: &Value) -> Checked {
    require(*reply.at("jsonrpc") == "2.0", "`jsonrpc` is not \"2.0\"")?;
    require(reply.has("result") != reply.has("error"), "the reply must have exactly one of `result` and `error`")?;
    reply.member("error").map_or(Ok(()), |error| messages::ERROR.check(Revision::NEWEST, "error", error))
}

fn same_id(exchange: &Exchange, reply: &Value) -> Checked {
    let unreadable = reply.at("id").is_null() && reply.has("error");
    let refused_over_http = exchange.status().is_some_and(|status| status >= 400);
    require(
        unreadable || refused_over_http || exchange.request().member("id").is_none_or(|id| *id == reply["id"]),
        "`id` is not the request's",
    )
}

/// Whether a client could use the result of a call or of `tools/list`.
fn usable(exchange: &Exchange) -> Checked {
    let (revision, method) = (exchange.revision, exchange.method());
    let Some(given) = exchange.result() else { return Ok(()) };
    if is_interim(exchange) {
        return Ok(());
    }
    let shape = match method {
        "tools/list" => results::NAMED_TOOLS,
        "tools/call" | "prompts/get" | "resources/read" => results::of(revision, method),
        _ => notation::OBJECT,
    };
    shape.check(revision, "result", given).and_then(|()| content_blocks(revision, method, given))
}
