//! An eval's own, uncontained instance of a server. All that it does goes through the rules.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Context;
use super::traffic::Traffic;
use crate::catalog::{self, Tool};
use crate::checks::registry;
use crate::engine::Limits;
use crate::engine::{Circumstances, Observer, Occasion, Step};
use crate::protocol::client::{Answers, Client, ConnectError, Connector, Event, Exchange, Greeting, Launcher, Outcome};
use crate::protocol::target::Target;
use crate::protocol::transport::Stop;
use crate::sandbox;
use crate::util::json;
use crate::util::placeholders::FIXTURE;

/// Calls that are kept, to repeat a fault that needs them.
const HISTORY: usize = 50;
const MESSAGES: usize = 10_000;

pub struct ServerSpec {
    /// With `{{fixture}}` still in it, so that a finding can be repeated on another copy.
    pub target: Target,
    /// What `{{fixture}}` stands for in this instance.
    pub fixture: Option<String>,
    pub answers: Answers,
    /// `--startup-timeout` beats it.
    pub startup: Duration,
}

pub struct Server {
    /// Empty if the server has none, or would not list them.
    pub tools: Vec<Arc<Tool>>,
    client: Client,
    fixture: Option<String>,
    /// How long the rules want a call waited for. A test may choose to wait less.
    patience: Duration,
    traffic: Rc<RefCell<Traffic>>,
    seen: RefCell<Seen>,
}

struct Seen {
    observer: Observer,
    messages: Vec<Value>,
    history: VecDeque<Arc<Step>>,
    has_died: bool,
}

impl Default for Seen {
    fn default() -> Self {
        Self { observer: registry::observer(), messages: Vec::new(), history: VecDeque::new(), has_died: false }
    }
}

impl Context {
    /// Launches or connects, and lists the tools.
    pub async fn connect(&self, spec: ServerSpec) -> Result<Server, ConnectError> {
        let ServerSpec { target, fixture, answers, startup } = spec;
        self.secrets.add_target(&target);
        let expand = |word: &str| fixture.as_ref().map_or(word.to_owned(), |path| word.replace(FIXTURE, path));
        let launcher = match &target {
            Target::Command(line) => sandbox::open(&line.map(expand)),
            Target::Remote(endpoint) => Launcher::Remote(endpoint.clone()),
        };
        let startup = self.options.startup.unwrap_or(startup);
        let (client, greeting) =
            Connector { launcher, revision: self.options.revision, answers, startup }.connect().await?;
        let mut tools = Vec::new();
        if greeting.capabilities.get("tools").is_some() || greeting.capabilities == json!({}) {
            tools = catalog::tools(catalog::list(&client, "tools/list", "tools", startup).await.items);
        }
        tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        let traffic = self.traffic_of(target, greeting);
        if traffic.borrow().tools.len() < tools.len() {
            traffic.borrow_mut().tools.clone_from(&tools);
        }
        let patience = self.options.timeout.unwrap_or_default().max(Limits::TIMEOUT);
        let server = Server { tools, client, fixture, patience, traffic, seen: RefCell::default() };
        server.look();
        Ok(server)
    }

    fn traffic_of(&self, target: Target, greeting: Greeting) -> Rc<RefCell<Traffic>> {
        let mut traffic_by_server = self.traffic_by_server.borrow_mut();
        traffic_by_server.iter().find(|known| known.borrow().is_of(&target)).cloned().unwrap_or_else(|| {
            traffic_by_server.push_mut(Rc::new(RefCell::new(Traffic::new(target, greeting)))).clone()
        })
    }
}

impl Server {
    /// For the revision, the stderr tail and `catalog::list`. Send through [`Self::request`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Calls a tool, listed or not. Calls may overlap.
    pub async fn call(&self, tool: &str, arguments: Value, limit: Duration) -> Arc<Exchange> {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}), limit).await
    }

    pub async fn request(&self, method: &str, params: Value, limit: Duration) -> Arc<Exchange> {
        let exchange = self.client.request(method, params, limit).await;
        self.look();
        exchange
    }

    /// The server's notifications and requests since the last look.
    pub fn take_messages(&self) -> Vec<Value> {
        self.look();
        std::mem::take(&mut self.seen.borrow_mut().messages)
    }

    /// Dropping it kills it too, but misses its last output.
    pub async fn close(self) {
        self.client.close(Stop::Gently).await;
    }

    /// Runs the rules over what has happened.
    fn look(&self) {
        let (seen, traffic) = (&mut *self.seen.borrow_mut(), &mut *self.traffic.borrow_mut());
        let events = self.client.take_events();
        // A death is reported before the call that it cut short.
        let cut_short = events.iter().find_map(|event| match event {
            Event::Exchange(exchange) if matches!(exchange.outcome, Outcome::Closed(_)) => self.subject(exchange),
            _ => None,
        });
        let in_flight = cut_short.or_else(|| events.iter().rev().find_map(|event| self.subject(exchange_of(event)?)));
        for event in &events {
            if let Event::Message { message, .. } = event {
                seen.messages.extend((seen.messages.len() < MESSAGES).then(|| message.clone()));
            }
            let subject = exchange_of(event).and_then(|exchange| self.subject(exchange));
            // Calls of a dead server say nothing of their tools.
            if seen.has_died || exchange_of(event).is_some_and(|exchange| self.is_excused(exchange, subject)) {
                continue;
            }
            let mut raised = Vec::new();
            let observed =
                seen.observer.observe(event, subject.map(|(tool, arguments)| (&**tool, arguments)), &mut raised);
            let blamed = if exchange_of(event).is_some() { subject } else { in_flight };
            let call =
                blamed.map(|(tool, arguments)| Step::new(tool, arguments.map(|arguments| self.contracted(arguments))));
            let earlier = &seen.history;
            let occasion =
                || Occasion { step: call.clone(), earlier: earlier.iter().cloned().collect(), ..Occasion::default() };
            seen.observer.raise(raised, &Circumstances::default(), occasion);
            seen.observer.take().into_iter().for_each(|candidate| traffic.keep(candidate));
            if let (Some(call), Some(observed)) = (call, observed) {
                traffic.count(&call, &observed);
                seen.history.push_back(Arc::new(call));
                seen.history.drain(..seen.history.len().saturating_sub(HISTORY));
            }
        }
        seen.has_died |= self.client.is_closed();
    }

    fn subject<'a>(&'a self, exchange: &'a Exchange) -> Option<(&'a Arc<Tool>, Option<&'a Value>)> {
        let params = &exchange.request()["params"];
        let tool = self.tools.iter().find(|tool| exchange.method() == "tools/call" && params["name"] == tool.name)?;
        Some((tool, params.get("arguments")))
    }

    /// A test's own short limit, or a long wait that it asked for, is no hang.
    fn is_excused(&self, exchange: &Exchange, subject: Option<(&Arc<Tool>, Option<&Value>)>) -> bool {
        matches!(exchange.outcome, Outcome::Timeout)
            && (exchange.elapsed < self.patience || subject.is_some_and(|(tool, _)| tool.purpose().waits))
    }

    fn contracted(&self, arguments: &Value) -> Value {
        match self.fixture.as_ref().filter(|path| !path.is_empty()) {
            Some(path) => json::map_text(arguments, &|text| text.replace(path, FIXTURE)),
            None => arguments.clone(),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.look();
    }
}

fn exchange_of(event: &Event) -> Option<&Exchange> {
    if let Event::Exchange(exchange) = event { Some(exchange) } else { None }
}
