//! The session with a real server.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use super::session::{Request, Session};
use crate::catalog::Tool;
use crate::protocol::client::{Client, ConnectError, Connector, Event, Exchange, Greeting, Launcher};
use crate::protocol::transport::Stop;

/// Sees all the traffic of a connection.
pub trait Tap {
    fn connected(&mut self, client: &Client, greeting: &Greeting);
    fn observe(&mut self, event: &Event);
}

pub struct Connection<T> {
    pub connector: Connector,
    pub tap: T,
    /// How long a call may take.
    timeout: Duration,
    tools: Vec<Arc<Tool>>,
    /// Kept after it has closed, so that its last events can still be read.
    client: Option<Client>,
}

impl<T: Tap + Default> Connection<T> {
    pub fn new(connector: Connector, timeout: Duration) -> Self {
        Self { connector, tap: T::default(), timeout, tools: Vec::new(), client: None }
    }

    /// For a parallel instance of the same server.
    pub fn fork(&self, connector: Connector) -> Self {
        Self { tools: self.tools.clone(), ..Self::new(connector, self.timeout) }
    }

    /// Some tools' arguments go into headers, so each client has to know the schemas.
    pub fn learn(&mut self, tools: &[Arc<Tool>]) {
        self.tools = tools.to_vec();
        self.client.iter().for_each(|client| teach(client, tools));
    }
}

fn teach(client: &Client, tools: &[Arc<Tool>]) {
    tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
}

impl<T: Tap> Session for Connection<T> {
    fn connect(&mut self) -> LocalBoxFuture<'_, Result<Greeting, ConnectError>> {
        Box::pin(async {
            if self.client.take().is_some() && self.is_remote() {
                self.connector.startup = self.connector.startup.min(self.timeout * 2);
            }
            let (client, greeting) = self.connector.connect().await?;
            teach(&client, &self.tools);
            client.wait_for_progress(self.timeout);
            self.tap.connected(&client, &greeting);
            self.client = Some(client);
            Ok(greeting)
        })
    }

    fn close(&mut self, stop: Stop) -> LocalBoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(client) = &self.client {
                client.close(stop).await;
            }
        })
    }

    fn send<'a>(&'a self, request: Request<'a>, limit: Duration) -> LocalBoxFuture<'a, Option<Arc<Exchange>>> {
        Box::pin(async move {
            let client = self.client.as_ref()?;
            Some(match request {
                Request::Plain(method, params) => client.request(method, params, limit).await,
                // Boxed, so that these large futures do not enlarge the future of every call.
                Request::Rewritten(method, params, rewrite) => {
                    Box::pin(client.send(client.prepare(method, params).rewritten(rewrite), limit)).await
                }
                Request::Control => Box::pin(client.control(limit)).await,
            })
        })
    }

    fn take_events(&mut self) -> Vec<Event> {
        let events = self.client.as_ref().map(Client::take_events).unwrap_or_default();
        events.iter().for_each(|event| self.tap.observe(event));
        events
    }

    fn discard_events(&mut self) {
        self.client.iter().for_each(|client| drop(client.take_events()));
    }

    fn is_open(&self) -> bool {
        self.client.as_ref().is_some_and(|client| !client.is_closed())
    }

    fn is_remote(&self) -> bool {
        matches!(self.connector.launcher, Launcher::Remote(_))
    }

    fn stderr(&self) -> String {
        self.client.as_ref().map(Client::stderr_tail).unwrap_or_default()
    }

    fn was_at_work(&self) -> bool {
        self.client.as_ref().is_some_and(Client::gave_up_on_progress)
    }
}
