//! One test's requests to its server, under one time limit.

use std::cell::{Ref, RefCell};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::expect::Reply;
use super::file::{Arguments, Step};
use super::instance::{Instance, with_stderr};
use super::values::{Names, capture, go_json};
use crate::evals::Server;
use crate::protocol::client::{Exchange, META_LOG_LEVEL, Outcome};
use crate::report::Utterance;
use crate::util::json;
use crate::util::text::{clip, excerpt};

const REPLY_LIMIT: usize = 2000;
const PAGE_LIMIT: usize = 1000;

/// Every error here is the reason why the test fails.
pub struct Session<'a> {
    server: &'a Server,
    pub names: Names,
    pub transcript: RefCell<Vec<Utterance>>,
    timeout: Duration,
    began: Instant,
    /// From 2026-07-28 on, each request carries it.
    log_level: Option<String>,
    heard: RefCell<Vec<Value>>,
}

impl<'a> Session<'a> {
    pub fn new(instance: &'a Instance, timeout: Duration) -> Self {
        // What it said on starting, or to an earlier test, is not this test's.
        instance.server.take_messages();
        Self {
            server: &instance.server,
            names: Names::new(&instance.fixture),
            transcript: RefCell::default(),
            timeout,
            began: Instant::now(),
            log_level: None,
            heard: RefCell::default(),
        }
    }

    pub fn is_modern(&self) -> bool {
        self.server.client().revision().is_modern()
    }

    fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.began.elapsed())
    }

    /// The notifications since the test began.
    pub fn heard(&self) -> Ref<'_, Vec<Value>> {
        let messages = self.server.take_messages().into_iter();
        self.heard.borrow_mut().extend(messages.filter(|message| message["id"].is_null()));
        self.heard.borrow()
    }

    pub fn count_heard(&self, method: &str) -> usize {
        self.heard().iter().filter(|message| message["method"] == method).count()
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<Value, String> {
        let exchange = self.server.request(method, params, self.time_left()).await;
        exchange.result().cloned().ok_or_else(|| format!("{method}: {}", self.failure(&exchange)))
    }

    fn failure(&self, exchange: &Exchange) -> String {
        match &exchange.outcome {
            Outcome::Timeout => format!("no reply within the timeout of {}", humantime::format_duration(self.timeout)),
            Outcome::Closed(exit) => with_stderr(exchange.describe(), &exit.stderr),
            _ => excerpt(&exchange.describe(), 400),
        }
    }

    pub async fn set_log_level(&mut self, level: &str) -> Result<(), String> {
        if self.is_modern() {
            self.log_level = Some(level.to_owned());
            return Ok(());
        }
        self.request("logging/setLevel", json!({"level": level})).await.map(drop)
    }

    pub async fn set_up(&mut self, steps: &[Step]) -> Result<(), String> {
        for step in steps {
            let reply = self.call(&step.tool, &step.args).await.map_err(|reason| format!("setup: {reason}"))?;
            for (name, path) in &step.capture {
                let failed = |cause| format!("setup: could not capture `{name}` from {}: {cause}", step.tool);
                self.names.set(name, capture(&reply.text, path).map_err(failed)?);
            }
        }
        Ok(())
    }

    pub async fn call(&self, tool: &str, arguments: &Arguments) -> Result<Reply, String> {
        let (arguments, began) = (self.names.fill_values(&arguments.clone().into()), Instant::now());
        let mut params = json!({"name": tool, "arguments": arguments});
        if let Some(level) = &self.log_level {
            params["_meta"] = json!({META_LOG_LEVEL: level});
        }
        let exchange = self.server.request("tools/call", params, self.time_left()).await;
        let reply = exchange.result().ok_or_else(|| self.failure(&exchange)).and_then(reply_of);
        self.transcript.borrow_mut().push(Utterance::Call {
            tool: tool.to_owned(),
            arguments,
            reply: clip(reply.as_ref().map_or_else(|reason| reason, |reply| &reply.text), REPLY_LIMIT),
            is_error: reply.as_ref().map_or(true, |reply| reply.is_error),
            violation: None,
            duration_ms: began.elapsed().as_millis() as u64,
        });
        reply.map_err(|reason| format!("{tool}: {reason}"))
    }

    /// Every page from the cursor on, as the JSON of one result. `key` is `resources` or `prompts`.
    pub async fn list(&self, key: &str, cursor: &str) -> Result<String, String> {
        let (method, mut cursor, mut items) = (format!("{key}/list"), self.names.fill(cursor), Vec::new());
        for _ in 0..PAGE_LIMIT {
            let params = if cursor.is_empty() { json!({}) } else { json!({"cursor": cursor}) };
            let page = self.request(&method, params).await?;
            items.extend_from_slice(json::items(&page[key]));
            json::text(&page["nextCursor"]).clone_into(&mut cursor);
            if cursor.is_empty() {
                return Ok(go_json(&json!({key: items})));
            }
        }
        Err(format!("{method}: the list goes on past {PAGE_LIMIT} pages"))
    }
}

fn reply_of(result: &Value) -> Result<Reply, String> {
    if !result["content"].is_array() && result["structuredContent"].is_null() {
        return Err(format!("the result has no `content` list: {}", excerpt(&result.to_string(), 300)));
    }
    let texts = json::items(&result["content"]).iter().filter(|item| item["type"] == "text");
    let text = texts.map(|item| json::text(&item["text"])).collect::<Vec<_>>().join("\n");
    Ok(Reply { text, is_error: result["isError"] == true })
}
