//! Runs the calls of one turn. Each gets an outcome, whatever is wrong with it.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::turns::Clock;
use super::{Assignment, Equipped, Handler, MadeCall};
use crate::evals::model::{ToolCall, Turn};
use crate::protocol::client::Exchange;
use crate::util::text::{excerpt, nearest};

const OVERLAPPING_READS: usize = 8;
const NOT_AN_OBJECT: &str = "the arguments are not a JSON object";

pub async fn run(turn: &Turn, assignment: &Assignment<'_, '_>, clock: &Clock) -> Vec<MadeCall> {
    let only_reads =
        turn.calls.iter().filter_map(|call| find(call, assignment.tools)).all(|equipped| equipped.tool.reads_only());
    let made = stream::iter(turn.calls.iter().enumerate()).map(|(index, call)| async move {
        // What is left of its arguments may be valid, and still not what was meant.
        if turn.is_cut_off && index + 1 == turn.calls.len() {
            return refused(call, "this call was cut off at the limit on output tokens; make a shorter one".to_owned());
        }
        make(call, assignment, clock).await
    });
    made.buffered(if only_reads { OVERLAPPING_READS } else { 1 }).collect().await
}

/// A tool's result, or what came in its place.
pub fn outcome(exchange: &Exchange) -> Result<Value, String> {
    exchange.result().filter(|result| result.is_object()).cloned().ok_or_else(|| exchange.describe())
}

/// An MCP tool result of one text.
pub fn text_result(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

async fn make(call: &ToolCall, assignment: &Assignment<'_, '_>, clock: &Clock) -> MadeCall {
    let Some(equipped) = find(call, assignment.tools) else {
        return refused(call, unknown(call, assignment.tools));
    };
    if !call.arguments.is_object() {
        let advice = format!("{NOT_AN_OBJECT}; call the tool again with valid JSON");
        return MadeCall { violation: Some(NOT_AN_OBJECT.to_owned()), ..refused(call, advice) };
    }
    // The call is made all the same: how the server explains the mistake is part of what is tested.
    let violation = equipped.tool.violation(Some(&call.arguments)).map(|found| match found.pointer.as_str() {
        "" => found.message,
        pointer => format!("{pointer}: {}", found.message),
    });
    let began = Instant::now();
    let result = clock.within(handle(equipped, call.arguments.clone(), assignment.tool_timeout)).await;
    let result = result.unwrap_or_else(|| Err("the test ran out of time".to_owned()));
    MadeCall { call: call.clone(), result, violation, elapsed: began.elapsed() }
}

async fn handle(equipped: &Equipped<'_>, arguments: Value, limit: Duration) -> Result<Value, String> {
    match &equipped.handler {
        Handler::Server(server) => outcome(&*server.call(&equipped.tool.name, arguments, limit).await),
        Handler::Local(run) => tokio::time::timeout(limit, run(arguments))
            .await
            .map_err(|_| format!("no reply in {:.1} s", limit.as_secs_f64())),
    }
}

fn find<'a, 'b>(call: &ToolCall, tools: &'a [Equipped<'b>]) -> Option<&'a Equipped<'b>> {
    tools.iter().find(|equipped| equipped.tool.name == call.name)
}

fn unknown(call: &ToolCall, tools: &[Equipped]) -> String {
    let shown = tools.iter().filter(|equipped| !equipped.is_hidden).map(|equipped| &equipped.tool.name);
    let hint = nearest(&call.name, shown).map(|name| format!("; the nearest name is `{name}`"));
    format!("there is no tool named `{}`{}", excerpt(&call.name, 200), hint.unwrap_or_default())
}

fn refused(call: &ToolCall, reason: String) -> MadeCall {
    MadeCall { call: call.clone(), result: Err(reason), violation: None, elapsed: Duration::ZERO }
}
