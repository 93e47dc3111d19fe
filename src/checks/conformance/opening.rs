//! Opens the fresh connections that probes run on.

use serde_json::Value;

use super::monitor::Line;
use super::probe::{Bench, MOMENT};
use crate::protocol::client::{Answers, Client, ConnectError, Connector, Event, Launcher, Outcome, Revision};
use crate::protocol::target::TransportKind;
use crate::protocol::transport::Stop;

pub struct Opened {
    pub client: Client,
    pub line: Line,
    /// What happened before `notifications/initialized`.
    pub early: Vec<Event>,
}

impl Bench {
    pub fn transport(&self) -> TransportKind {
        match &self.connector.launcher {
            Launcher::Process(_) => TransportKind::Stdio,
            Launcher::Remote(endpoint) => endpoint.transport.unwrap_or(TransportKind::Http),
        }
    }

    /// A client that has sent nothing. On a legacy revision it will declare no capability.
    pub async fn launcher(&self, revision: Revision) -> Result<Client, ConnectError> {
        let answers = Answers { declares_nothing: !revision.is_modern(), ..self.connector.answers.clone() };
        let client = Connector { answers, ..self.connector.clone() }.open(revision, self.transport()).await?;
        self.definitions
            .iter()
            .for_each(|tool| client.learn_tool(crate::util::json::text(&tool["name"]), &tool["inputSchema"]));
        Ok(client)
    }
}

/// `None` if the server answers, but not with this revision. A modern connection has sent nothing yet,
/// and is taken to have the `capabilities` that an earlier one discovered.
pub async fn open(bench: &Bench, revision: Revision, capabilities: &Value) -> Result<Option<Opened>, ConnectError> {
    let client = bench.launcher(revision).await?;
    if revision.is_modern() {
        return Ok(Some(Opened { line: Line::new(&client, capabilities), client, early: Vec::new() }));
    }
    let exchange = client.offer(revision.date(), bench.connector.startup).await;
    // The scored revision stands in for a date that we do not know.
    let is_spoken = |result: &&Value| {
        result["protocolVersion"] == revision.date() || (revision == bench.scored && client.revision() == revision)
    };
    let Some(result) = exchange.result().filter(is_spoken) else {
        client.close(Stop::Now).await;
        return match &exchange.outcome {
            Outcome::Closed(exit) => Err(ConnectError::Exited(exit.clone())),
            _ if matches!(exchange.status(), Some(401 | 429 | 502..)) => {
                Err(ConnectError::Unavailable(exchange.describe()))
            }
            // The audit has spoken the scored revision, so another instance is in the way.
            _ if revision == bench.scored => Err(ConnectError::Unavailable(exchange.describe())),
            Outcome::Timeout if !bench.is_alone => Err(ConnectError::Unavailable(exchange.describe())),
            _ => Ok(None),
        };
    };
    tokio::time::sleep(MOMENT * 2).await;
    let early = client.take_events();
    client.finish_opening(bench.limit).await;
    Ok(Some(Opened { line: Line { is_bare: true, ..Line::new(&client, &result["capabilities"]) }, client, early }))
}
