//! A connection on which checks send what they like, and that comes back if one of them brings it down.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::check::{Check, Checked, NotPassed, Qualify, fail, skip};
use super::monitor::{Line, Monitor};
use super::opening::{self, Opened};
use super::pages::{LISTS, UNKNOWN};
use crate::catalog::{self, Tool};
use crate::checks::rules::{CRASH, HANG};
use crate::checks::sdk::{self, Traits};
use crate::protocol::auth::{LoginError, Signs};
use crate::protocol::client::{Client, Connector, Event, Exchange, Outcome, Request, Revision};
use crate::protocol::transport::Stop;
use crate::util::json::Room;

/// How long a notification that may follow is waited for.
pub const MOMENT: Duration = Duration::from_millis(60);
const RECONNECTS: usize = 8;
const KEPT_MESSAGES: usize = 500;
const KEPT_BYTES: usize = 8 << 20;

/// What the probes of all revisions share.
pub struct Bench {
    pub connector: Connector,
    /// The revision that is scored.
    pub scored: Revision,
    /// The tools as the audit's first connection listed them.
    pub definitions: Arc<[Value]>,
    /// Calls that succeeded, that only read, and that cost nothing.
    pub working: Vec<(Arc<Tool>, Value)>,
    /// The params of a call of a tool that requires a task, if one may be called.
    pub task_call: Option<Value>,
    /// False while the fuzzer runs beside the probes.
    pub is_alone: bool,
    /// Set once a legacy connection has opened.
    pub speaks_legacy: bool,
    /// False when no tool may be called. A server that takes no notice of a call's name would run one.
    pub allows_calls: bool,
    /// We launched the server, or the user allowed every tool.
    pub allows_damage: bool,
    pub limit: Duration,
    pub seed: u64,
    /// What is left of `--max-calls`.
    pub calls_left: Option<usize>,
    /// Calls made, by tool name.
    pub calls: HashMap<String, usize>,
    /// What the server shows of OAuth, once a check has asked.
    pub signs: Option<Result<Signs, LoginError>>,
}

pub struct Probe<'a> {
    pub bench: &'a mut Bench,
    pub revision: Revision,
    pub line: Line,
    /// What the server sent unasked since the current check began.
    pub messages: Vec<Value>,
    /// Replies that no request was waiting for, since the current check began.
    pub unmatched: Vec<Value>,
    /// What the server sent before `notifications/initialized`.
    pub early: Vec<Value>,
    /// For `messages` and `unmatched`.
    room: Room<KEPT_BYTES>,
    monitor: &'a mut Monitor,
    client: Client,
    lists: HashMap<&'static str, Arc<[Value]>>,
    reconnects: usize,
    /// We have closed it, which over HTTP leaves no trace in the client.
    is_spoilt: bool,
    is_rough: bool,
    traits: Option<Traits>,
}

impl<'a> Probe<'a> {
    pub fn new(bench: &'a mut Bench, monitor: &'a mut Monitor, opened: Opened) -> Self {
        let Opened { client, line, early } = opened;
        let mut probe = Self {
            bench,
            revision: line.revision,
            line,
            messages: Vec::new(),
            unmatched: Vec::new(),
            early: Vec::new(),
            room: Room::default(),
            monitor,
            client,
            lists: HashMap::new(),
            reconnects: 0,
            is_spoilt: false,
            is_rough: false,
            traits: None,
        };
        early.iter().for_each(|event| probe.see(event));
        probe.early = std::mem::take(&mut probe.messages);
        probe
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn is_scored(&self) -> bool {
        self.revision == self.bench.scored
    }

    /// Runs one check and records its result. A death is only held against a probe if it happens again.
    pub async fn run(&mut self, check: &Check) {
        let Some(probe) = check.probe else { return };
        let mut checked = Err(skip("the server did not come back after an earlier probe"));
        for _ in 0..2 {
            if !self.is_up().await {
                self.reconnects = RECONNECTS;
                break;
            }
            self.look();
            (self.messages, self.unmatched, self.room) = Default::default();
            self.is_rough = check.is_rough;
            checked = probe(self).await;
            self.client.insist_on_ids(false);
            if !matches!(&checked, Err(NotPassed::Failed(failure)) if failure.fatal.is_some()) {
                break;
            }
        }
        if let Err(NotPassed::Failed(failure)) = &mut checked
            && sdk::needs_signal(check.id, &failure.message, &failure.evidence)
        {
            failure.evidence.signal = self.sdk_signal().await.map(str::to_owned);
        }
        self.monitor.record(self.revision, check, checked);
    }

    /// Asks, once, for the refusals by which an SDK is known.
    async fn sdk_signal(&mut self) -> Option<&'static str> {
        if self.traits.is_none() && self.is_up().await {
            self.look();
            self.is_rough = true;
            let refusal = async |method: &str, params: Value| {
                let exchange = self.client.send(self.client.prepare(method, params), self.bench.limit).await;
                exchange.error().map(Value::to_string).unwrap_or_default()
            };
            let mut traits = Traits { unknown_method: refusal(UNKNOWN, json!({})).await, ..Traits::default() };
            if let Some((_, list, _)) = LISTS.iter().find(|(capability, ..)| self.line.declares(capability)) {
                traits.numeric_cursor = refusal(list, json!({"cursor": 0})).await;
            }
            traits.definition = self.bench.definitions.first().map(Value::to_string).unwrap_or_default();
            self.traits = Some(traits);
            self.look();
        }
        self.traits.as_ref()?.signal()
    }

    async fn is_up(&mut self) -> bool {
        if !self.client.is_closed() && !self.is_spoilt {
            return true;
        }
        self.reconnects += 1;
        if self.reconnects > RECONNECTS {
            return false;
        }
        let Ok(opened) = self.another().await else { return false };
        (self.client, self.line, self.is_spoilt) = (opened.client, opened.line, false);
        // A modern connection has not waited for the launch yet.
        self.client.control(self.bench.connector.startup).await.reply().is_some()
    }

    /// A second connection of the same kind.
    pub async fn another(&self) -> Result<Opened, NotPassed> {
        let opened = opening::open(self.bench, self.revision, &self.line.capabilities).await;
        opened.ok().flatten().ok_or_else(|| skip("a second connection could not be opened"))
    }

    pub async fn close(&mut self, stop: Stop) {
        self.client.close(stop).await;
        self.is_spoilt = true;
        self.look();
    }

    /// Shows the passive checks what has happened.
    pub fn look(&mut self) {
        self.client.take_events().iter().for_each(|event| self.see(event));
    }

    fn see(&mut self, event: &Event) {
        // What a server says to a client that breaks the rules is not held against it, but its stdout must stay clean.
        if !self.is_rough || matches!(event, Event::NonProtocolOutput(_)) {
            self.monitor.observe(&mut self.line, event);
        }
        match event {
            Event::Message { message, .. } if self.messages.len() < KEPT_MESSAGES && self.room.admits(message) => {
                self.messages.push(message.clone())
            }
            Event::Unmatched { reply, .. } if self.unmatched.len() < KEPT_MESSAGES && self.room.admits(reply) => {
                self.unmatched.push(reply.clone())
            }
            _ => {}
        }
    }

    /// Gives the server a moment to send what it was going to.
    pub async fn wait_for_replies(&mut self) {
        tokio::time::sleep(MOMENT).await;
        self.look();
    }

    pub fn needs(&self, capability: &str) -> Checked {
        if self.line.declares(capability) {
            Ok(())
        } else {
            Err(skip(format!("`{}` is not declared", capability.replace('/', "."))))
        }
    }

    pub fn needs_leave_to_damage(&self) -> Checked {
        super::check::applies_if(
            self.bench.allows_damage,
            "damaged frames go only to a server that we launched, or with --include-writes",
        )
    }

    /// A request that needs nothing and does nothing.
    pub fn harmless(&self) -> Request {
        self.client.prepare(self.revision.control_method(), json!({}))
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Result<Arc<Exchange>, NotPassed> {
        self.send(self.client.prepare(method, params)).await
    }

    /// Sends a request that must be answered.
    pub async fn send(&mut self, request: Request) -> Result<Arc<Exchange>, NotPassed> {
        let exchange = self.offer(request, self.bench.limit).await?;
        if matches!(exchange.outcome, Outcome::Timeout) {
            self.still_answers().await.showing(&exchange)?;
            return Err(fail("the request is never answered").showing(&exchange));
        }
        Ok(exchange)
    }

    /// Sends a frame that may go unanswered.
    pub async fn offer(&mut self, request: Request, limit: Duration) -> Result<Arc<Exchange>, NotPassed> {
        if let crate::protocol::client::Payload::Json(message) = &request.payload
            && message["method"] == "tools/call"
        {
            super::check::applies_if(self.bench.allows_calls, "no tool may be called")?;
            let left =
                self.bench.calls_left.map(|left| left.checked_sub(1).ok_or_else(|| skip("--max-calls was reached")));
            self.bench.calls_left = left.transpose()?;
            *self.bench.calls.entry(crate::util::json::text(&message["params"]["name"]).to_owned()).or_default() += 1;
        }
        let exchange = self.client.send(request, limit).await;
        self.look();
        self.survived(&exchange).await.map(|()| exchange)
    }

    pub async fn survived(&mut self, exchange: &Exchange) -> Checked {
        match (&exchange.outcome, exchange.status()) {
            (Outcome::Closed(exit), _) => {
                self.close(Stop::Now).await;
                let stderr = Some(exit.stderr.clone()).filter(|stderr| !stderr.is_empty());
                let died = fail(format!("the server {}", exit.how)).showing(exchange);
                Err(died.amend(|failure| {
                    (failure.fatal, failure.evidence.stderr, failure.evidence.reply) = (Some(&CRASH), stderr, None)
                }))
            }
            (Outcome::Unreachable(_), _) => {
                self.close(Stop::Now).await;
                Err(fail("the server stopped accepting connections").amend(|failure| failure.fatal = Some(&CRASH)))
            }
            (_, Some(status @ (401 | 429 | 502..=504))) => Err(skip(format!("HTTP {status} stood in the way"))),
            _ => Ok(()),
        }
    }

    /// An ordinary request must still get an ordinary reply.
    pub async fn still_answers(&mut self) -> Checked {
        let control = self.offer(self.harmless(), self.bench.limit).await?;
        if matches!(control.outcome, Outcome::Timeout) {
            self.close(Stop::Now).await;
            return Err(fail("the whole server stops answering").amend(|failure| failure.fatal = Some(&HANG)));
        }
        super::check::require(
            control.reply().is_some(),
            format!("the next request gets {}", super::check::got(&control)),
        )
    }

    /// Every item of a list, read once.
    pub async fn list(&mut self, method: &'static str, key: &str) -> Arc<[Value]> {
        if !self.lists.contains_key(method) {
            let (items, known) = (self.list_again(method, key).await, &self.bench.definitions);
            // The tools can take tens of megabytes, and are mostly what the audit already holds.
            self.lists.insert(method, if *items == **known { known.clone() } else { items.into() });
        }
        self.lists.get(method).cloned().unwrap_or_default()
    }

    pub async fn list_again(&mut self, method: &str, key: &str) -> Vec<Value> {
        let listing = catalog::list(&self.client, method, key, self.bench.limit).await;
        self.look();
        listing.items
    }

    /// The params of a call that is safe to make.
    pub fn working_call(&self) -> Result<Value, NotPassed> {
        let (tool, arguments) =
            self.bench.working.first().ok_or_else(|| skip("no read-only tool was reached that is free to call"))?;
        Ok(tool.request(Some(arguments.clone())).1)
    }

    /// Makes the safe calls, changed by `edit`, so that the passive checks have something to see.
    pub async fn exercise(&mut self, edit: impl Fn(&mut Value)) -> Checked {
        self.working_call()?;
        let most = if self.is_scored() { usize::MAX } else { 1 };
        for (tool, arguments) in self.bench.working.clone().into_iter().take(most) {
            let request = self.client.prepare("tools/call", tool.request(Some(arguments)).1).edited(&edit);
            self.offer(request, self.bench.limit).await?;
        }
        Ok(())
    }
}
