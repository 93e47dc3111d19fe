//! What each kind of block asks of the server, and the text that it then checks.

use std::time::Duration;

use serde_json::{Value, json};

use super::checks::{Checks, at_least, require};
use super::expect::{Expect, Reply};
use super::file::{Call, Completion, Prompts, Resources};
use super::session::Session;
use super::test::{Block, Live};
use super::values::go_json;
use crate::util::json;

/// How long a notification may trail the reply.
const AFTERMATH: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(10);

/// The error is why the test failed before its checks.
pub async fn run(live: &Live, session: &mut Session<'_>) -> Result<Checks, String> {
    if let Block::Logging(block) = &live.block {
        session.set_log_level(&block.set_level).await?;
    }
    session.set_up(&live.setup).await?;
    let mut checks = Checks::default();
    match &live.block {
        Block::Call(block) | Block::Sampling(block) => return call(block, session).await,
        Block::Resources(block) => return resources(block, session).await,
        Block::Prompts(block) => return checked(&block.expect, session, prompts(block, session)).await,
        Block::Completion(block) => return checked(&block.expect, session, completion(block, session)).await,
        Block::Logging(block) => {
            if !block.tool.is_empty() {
                session.call(&block.tool, &block.args).await?;
            }
            tokio::time::sleep(AFTERMATH).await;
            block.expect.check(&session.heard(), &mut checks);
        }
        Block::Notifications(block) => {
            session.call(&block.tool, &block.args).await?;
            tokio::time::sleep(AFTERMATH).await;
            block.expect.check(&session.heard(), &mut checks);
        }
    }
    Ok(checks)
}

async fn checked(
    expect: &Expect,
    session: &Session<'_>,
    reply: impl Future<Output = Result<Reply, String>>,
) -> Result<Checks, String> {
    let (before, mut checks) = (expect.before(&session.names), Checks::default());
    expect.check(&reply.await?, before, &session.names, &mut checks);
    Ok(checks)
}

async fn call(block: &Call, session: &Session<'_>) -> Result<Checks, String> {
    let mut checks = checked(&block.expect, session, session.call(&block.tool, &block.args)).await?;
    let least = if block.capture_progress { block.expect.min_progress } else { None };
    checks.each("min_progress", least, |least| at_least(least, session.count_heard("notifications/progress")));
    Ok(checks)
}

async fn resources(block: &Resources, session: &Session<'_>) -> Result<Checks, String> {
    let uri = |written: &str| session.names.fill(written);
    let look = async {
        let mut checks = checked(&block.expect, session, resource_text(block, session)).await?;
        if block.expect_notification {
            let was_told = !block.subscribe.is_empty() && session.count_heard("notifications/resources/updated") > 0;
            checks.add("expect_notification", require(was_told, || "no update came for a subscription".to_owned()));
        }
        Ok(checks)
    };
    if session.is_modern() {
        return if block.subscribe.is_empty() {
            look.await
        } else {
            listening(&uri(&block.subscribe), session, look).await
        };
    }
    if !block.subscribe.is_empty() {
        session.request("resources/subscribe", json!({"uri": uri(&block.subscribe)})).await?;
    }
    let checks = look.await?;
    if !block.unsubscribe.is_empty() {
        session.request("resources/unsubscribe", json!({"uri": uri(&block.unsubscribe)})).await?;
    }
    Ok(checks)
}

/// From 2026-07-28 on, a subscription is a request that stays open.
async fn listening(
    uri: &str,
    session: &Session<'_>,
    look: impl Future<Output = Result<Checks, String>>,
) -> Result<Checks, String> {
    let is_acknowledged = || session.count_heard("notifications/subscriptions/acknowledged") > 0;
    let mut look = std::pin::pin!(async {
        while !is_acknowledged() {
            tokio::time::sleep(POLL).await;
        }
        look.await
    });
    let listen = session.request("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": [uri]}}));
    tokio::select! {
        checks = &mut look => checks,
        ended = listen => {
            ended?;
            require(is_acknowledged(), || "subscriptions/listen ended with no acknowledgement".to_owned())?;
            look.await
        }
    }
}

async fn resource_text(block: &Resources, session: &Session<'_>) -> Result<Reply, String> {
    if let Some(list) = &block.list {
        return session.list("resources", &list.cursor).await.map(plain);
    }
    let result = session.request("resources/read", json!({"uri": session.names.fill(&block.read)})).await?;
    let text = |content: &Value| match content["blob"].as_str() {
        Some(blob) => format!("<blob mimeType={} len={}>", Value::from(json::text(&content["mimeType"])), blob.len()),
        None => json::text(&content["text"]).to_owned(),
    };
    Ok(plain(json::items(&result["contents"]).iter().map(text).collect::<Vec<_>>().join("\n")))
}

async fn prompts(block: &Prompts, session: &Session<'_>) -> Result<Reply, String> {
    if let Some(list) = &block.list {
        return session.list("prompts", &list.cursor).await.map(plain);
    }
    let params = session.names.fill_values(&json!({"name": block.get.name, "arguments": block.get.arguments}));
    let result = session.request("prompts/get", params).await?;
    let description = result["description"].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let messages = json::items(&result["messages"]).iter().map(|message| match &message["content"] {
        content if content["type"] == "text" => json::text(&content["text"]).to_owned(),
        content => go_json(content),
    });
    Ok(plain(description.into_iter().chain(messages).collect::<Vec<_>>().join("\n")))
}

async fn completion(block: &Completion, session: &Session<'_>) -> Result<Reply, String> {
    let (reference, argument) = (&block.reference, &block.argument);
    let key = if reference.kind == "ref/prompt" { "name" } else { "uri" };
    let params = json!({
        "ref": {"type": reference.kind, key: reference.name},
        "argument": {"name": argument.name, "value": argument.value},
    });
    let result = session.request("completion/complete", params).await?;
    Ok(plain(go_json(&json!({"completion": result["completion"]}))))
}

fn plain(text: String) -> Reply {
    Reply { text, is_error: false }
}
