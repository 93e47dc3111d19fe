//! An eval's own, uncontained instance of a server. All that it does goes through the rules.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Context;
use crate::catalog::{self, Tool};
use crate::client::{Answers, Client, ConnectError, Connector, Dial, Event, Exchange, Greeting};
use crate::containment;
use crate::target::Target;
use crate::transport::Stop;

#[derive(Default)]
pub struct Sightings {}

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
    pub greeting: Greeting,
    /// Empty if the server has none, or would not list them.
    pub tools: Vec<Arc<Tool>>,
    client: Client,
    messages: RefCell<Vec<Value>>,
}

impl Context {
    /// Launches or connects, and lists the tools.
    pub async fn connect(&self, spec: ServerSpec) -> Result<Server, ConnectError> {
        let expand =
            |word: &str| spec.fixture.as_ref().map_or(word.to_owned(), |path| word.replace("{{fixture}}", path));
        let dial = match &spec.target {
            Target::Command(line) => containment::open(&line.map(expand)),
            Target::Remote(endpoint) => Dial::Remote(endpoint.clone()),
        };
        let startup = self.options.startup.unwrap_or(spec.startup);
        let mut connector = Connector { dial, revision: self.options.revision, answers: spec.answers, startup };
        let (client, greeting) = connector.connect().await?;
        let tools = catalog::tools(&catalog::list(&client, "tools/list", "tools", startup).await.items);
        tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        Ok(Server { greeting, tools, client, messages: RefCell::default() })
    }
}

impl Server {
    /// For the revision, the stderr tail and `catalog::list`. Send through [`Self::request`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Calls a tool, listed or not. Calls may overlap.
    pub async fn call(&self, tool: &str, arguments: Value, limit: Duration) -> Arc<Exchange> {
        self.request("tools/call", serde_json::json!({"name": tool, "arguments": arguments}), limit).await
    }

    pub async fn request(&self, method: &str, params: Value, limit: Duration) -> Arc<Exchange> {
        self.client.request(method, params, limit).await
    }

    /// The server's notifications and requests since the last look.
    pub fn take_messages(&self) -> Vec<Value> {
        let events = self.client.take_events().into_iter();
        events
            .filter_map(|event| if let Event::Message { message, .. } = event { Some(message) } else { None })
            .collect()
    }

    /// Dropping it kills it too, but misses its last output.
    pub async fn close(self) {
        self.client.close(Stop::Gently).await;
    }
}
