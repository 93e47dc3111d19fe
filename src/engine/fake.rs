//! A scripted server for unit tests: no process, no waiting, and the real rules.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::{Effort, Engine, Limits, Request, Server, Session, Step, ToolId, ToolState};
use crate::catalog::Tool;
use crate::catalog::safety::{CallPolicy, Sanitiser};
use crate::checks::registry;
use crate::protocol::client::{ConnectError, Event, Exchange, Greeting, Outcome, Payload, Revision};
use crate::protocol::transport::{ServerExit, Stop};
use crate::report::Finding;
use crate::sandbox::Scratch;

pub enum Reply {
    Text(String),
    /// With `isError`.
    Refusal(String),
    /// The process ends, with this on stderr.
    Exit(String),
    Silence,
}

/// What a call is answered from.
pub struct Asked<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    /// The server's state, reset to null at each launch.
    pub state: &'a mut Value,
    /// Whether another call is in flight.
    pub overlaps: bool,
}

pub struct Fake {
    script: Box<dyn Fn(Asked) -> Reply>,
    state: RefCell<Value>,
    events: RefCell<Vec<Event>>,
    is_open: Cell<bool>,
    in_flight: Cell<usize>,
}

/// Each tool is a name, and the properties of its arguments; those in `required` must be given.
pub fn tool(name: &str, properties: Value, required: &[&str]) -> Arc<Tool> {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    Arc::new(Tool::new(json!({"name": name, "inputSchema": schema})))
}

pub fn engine(tools: &[Arc<Tool>], script: impl Fn(Asked) -> Reply + 'static) -> Engine<Fake> {
    let (state, events, is_open, in_flight) = Default::default();
    let fake = Fake { script: Box::new(script), state, events, is_open, in_flight };
    let scratch = Arc::new(Scratch::new(None, 1).unwrap());
    let sanitiser = Sanitiser {
        placeholders: scratch.placeholders.clone(),
        exposed: false,
        allows_costly: false,
        allowed: Vec::new(),
    };
    let effort = Effort {
        cases: None,
        experiments: true,
        leak_checks: true,
        wire_probes: false,
        worker: false,
        linger: Duration::ZERO,
    };
    let (server, limits) =
        (Server::new(fake, scratch, Default::default()), Limits { timeout: Limits::TIMEOUT, max_calls: None });
    let mut engine = Engine::new(server, sanitiser, registry::observer(), limits, effort, Arc::new(|_| {}));
    tools.iter().for_each(|tool| engine.tools.add(ToolState::new(tool.clone(), CallPolicy::Contained)));
    engine.tools.in_play = engine.tools.ids().collect();
    engine
}

impl Engine<Fake> {
    /// Gives each tool a call that is known to work.
    pub fn with_working_calls(mut self, arguments: &[Value]) -> Self {
        for (state, arguments) in self.tools.iter_mut().zip(arguments) {
            state.base = Some(Step::new(&state.tool, Some(arguments.clone())));
        }
        self
    }

    pub fn first(&self) -> ToolId {
        self.tools.ids().next().unwrap()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.store.findings(&self.tools)
    }
}

impl Fake {
    fn answer(&self, params: &Value) -> Outcome {
        let result = |text: String, is_error: bool| {
            let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
            Outcome::Reply(json!({"jsonrpc": "2.0", "id": 1, "result": result}))
        };
        let (tool, overlaps) = (params["name"].as_str().unwrap_or_default(), self.in_flight.get() > 1);
        match (self.script)(Asked {
            tool,
            arguments: &params["arguments"],
            state: &mut self.state.borrow_mut(),
            overlaps,
        }) {
            Reply::Text(text) => result(text, false),
            Reply::Refusal(text) => result(text, true),
            Reply::Silence => Outcome::Timeout,
            Reply::Exit(stderr) => {
                self.is_open.set(false);
                Outcome::Closed(ServerExit { how: "exited with code 1".to_owned(), stderr, expected: false })
            }
        }
    }
}

impl Session for Fake {
    fn connect(&mut self) -> LocalBoxFuture<'_, Result<Greeting, ConnectError>> {
        (self.state, self.is_open) = (RefCell::default(), Cell::new(true));
        let (name, version, protocol_version, transport) = Default::default();
        Box::pin(async move { Ok(Greeting { name, version, protocol_version, transport, capabilities: json!({}) }) })
    }

    fn close(&mut self, _: Stop) -> LocalBoxFuture<'_, ()> {
        Box::pin(async { self.is_open.set(false) })
    }

    fn send<'a>(&'a self, request: Request<'a>, limit: Duration) -> LocalBoxFuture<'a, Option<Arc<Exchange>>> {
        Box::pin(async move {
            let (method, params) = match request {
                Request::Plain(method, params) | Request::Rewritten(method, params, _) => (method, params),
                Request::Control => ("ping", json!({})),
            };
            self.in_flight.update(|count| count + 1);
            // Calls that are made at once all begin before one is answered.
            tokio::task::yield_now().await;
            let empty = || Outcome::Reply(json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
            let outcome = if method == "tools/call" { self.answer(&params) } else { empty() };
            self.in_flight.update(|count| count - 1);
            let elapsed = if matches!(outcome, Outcome::Timeout) { limit } else { Duration::ZERO };
            let sent = Payload::Json(json!({"id": 1, "method": method, "params": params}));
            let exchange =
                Arc::new(Exchange { sent, revision: Revision::Nov2025, outcome, http: None, elapsed, footprint: 0 });
            self.events.borrow_mut().push(Event::Exchange(exchange.clone()));
            Some(exchange)
        })
    }

    fn take_events(&mut self) -> Vec<Event> {
        self.events.take()
    }

    fn discard_events(&mut self) {
        self.events.take();
    }

    fn is_open(&self) -> bool {
        self.is_open.get()
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn stderr(&self) -> String {
        String::new()
    }

    fn was_at_work(&self) -> bool {
        false
    }
}
