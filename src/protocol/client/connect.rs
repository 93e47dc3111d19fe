//! Opens a connection: finds the transport and the revision, and does the handshake where there is one.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderValue, LOCATION, WWW_AUTHENTICATE};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::timeout;

use super::{Answers, Client, Exchange, META_SERVER, Outcome, Revision, client_info, codes, headers};
use crate::protocol::target::{Endpoint, TransportKind};
use crate::protocol::transport::{Http, HttpError, HttpHead, ServerExit, Stdio, Stop, Transport};
use crate::util::json;
use crate::util::text::excerpt;

/// How long `server/discover` may go unanswered on stdio before `initialize` is tried beside it.
const DISCOVER_PATIENCE: Duration = Duration::from_secs(3);
/// How long `initialize` then has before the probe is taken to have wedged the server.
const WEDGE_PATIENCE: Duration = Duration::from_secs(12);

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("could not run `{program}`: {source}")]
    Launch { program: String, source: io::Error },
    #[error("the server {} before it answered", .0.how)]
    Exited(ServerExit),
    #[error("the server did not answer in {}", humantime::format_duration(*.waited))]
    Silent { waited: Duration, stderr: String },
    #[error("could not connect: {0}")]
    Unreachable(String),
    #[error("the server wants credentials (HTTP {status})")]
    Unauthorized { status: u16, challenge: Option<String> },
    #[error("the server is not available: {0}")]
    Unavailable(String),
    #[error("the URL redirects to another origin, {0}, which is not followed")]
    Redirected(String),
    #[error("no MCP server answers there: {0}")]
    NotMcp(String),
    #[error("the server refused to open a connection: {0}")]
    Refused(String),
}

impl ConnectError {
    /// The last that a launched server wrote there; empty for any other failure.
    pub fn stderr(&self) -> &str {
        match self {
            Self::Exited(exit) => &exit.stderr,
            Self::Silent { stderr, .. } => stderr,
            _ => "",
        }
    }
}

/// How to reach a server.
#[derive(Clone)]
pub enum Launcher {
    /// Builds the command for each launch.
    Process(Arc<dyn Fn() -> io::Result<Command> + Send + Sync>),
    Remote(Endpoint),
}

/// What a server says of itself when a connection opens.
#[derive(Debug, Clone)]
pub struct Greeting {
    pub name: String,
    pub version: String,
    /// As the server stated it, known to us or not.
    pub protocol_version: String,
    pub transport: TransportKind,
    pub capabilities: Value,
}

/// Opens connections to one server, and remembers what the first one found out.
#[derive(Clone)]
pub struct Connector {
    pub launcher: Launcher,
    /// Detected when `None`.
    pub revision: Option<Revision>,
    pub answers: Answers,
    pub startup: Duration,
}

type Opened = (Client, Greeting);

/// What a reply to `server/discover` says.
enum Era {
    Modern(Box<Greeting>),
    Legacy(Revision),
}

impl Connector {
    pub async fn connect(&mut self) -> Result<Opened, ConnectError> {
        let (client, greeting) = match self.launcher.clone() {
            Launcher::Process(_) => self.connect_process().await?,
            Launcher::Remote(endpoint) => self.connect_remote(&endpoint).await?,
        };
        self.revision = Some(client.revision());
        if let Launcher::Remote(endpoint) = &mut self.launcher {
            endpoint.transport = Some(greeting.transport);
        }
        Ok((client, greeting))
    }

    /// A client whose transport is up, and that has sent nothing yet.
    pub async fn open(&self, revision: Revision, kind: TransportKind) -> Result<Client, ConnectError> {
        let (client, inbox) = Client::unattached(revision, self.answers.clone());
        let transport = match &self.launcher {
            Launcher::Process(build) => {
                let command =
                    build().map_err(|source| ConnectError::Launch { program: "the server".to_owned(), source })?;
                let program = command.as_std().get_program().to_string_lossy().into_owned();
                Transport::Stdio(
                    Stdio::launch(command, inbox).map_err(|source| ConnectError::Launch { program, source })?,
                )
            }
            Launcher::Remote(endpoint) if kind == TransportKind::Sse => {
                let opened = timeout(self.startup.min(WEDGE_PATIENCE), Http::legacy(endpoint, inbox)).await;
                Transport::Http(opened.unwrap_or(Err(HttpError::NoEndpoint))?)
            }
            Launcher::Remote(endpoint) => Transport::Http(Http::streamable(endpoint, inbox)?),
        };
        client.shared.transport.get_or_init(|| transport);
        Ok(client)
    }

    async fn connect_process(&self) -> Result<Opened, ConnectError> {
        if let Some(revision) = self.revision {
            return self.connect_as(revision, TransportKind::Stdio).await;
        }
        let client = self.open(Revision::NEWEST, TransportKind::Stdio).await?;
        let revision = match self.probe_process(&client).await {
            Ok(greeting) => return Ok((client, greeting)),
            Err(revision) => revision,
        };
        // The probe may have killed, wedged or pinned the process, which is no fault of the server.
        client.close(Stop::Now).await;
        match self.connect_as(revision, TransportKind::Stdio).await {
            Err(refused @ ConnectError::Refused(_)) if !revision.is_modern() => {
                self.connect_as(Revision::NEWEST, TransportKind::Stdio).await.map_err(|_| refused)
            }
            opened => opened,
        }
    }

    /// Opens on the first process if it can; if not, says which revision to try on a fresh one.
    async fn probe_process(&self, client: &Client) -> Result<Greeting, Revision> {
        let legacy = Revision::NEWEST_LEGACY;
        let mut discover = pin!(client.request("server/discover", json!({}), self.startup));
        let revision = match timeout(DISCOVER_PATIENCE, &mut discover).await {
            Ok(exchange) => match era(client, &exchange) {
                Era::Modern(greeting) => return Ok(*greeting),
                Era::Legacy(revision) => revision,
            },
            // A slow start looks like silence, so a late reply to the probe still counts.
            Err(_) => {
                let mut initialize = pin!(self.initialize(client, legacy, self.startup.min(WEDGE_PATIENCE)));
                return tokio::select! {
                    biased;
                    exchange = &mut discover => match era(client, &exchange) {
                        Era::Modern(_) => Err(Revision::NEWEST),
                        Era::Legacy(_) => initialize.await.map_err(|_| legacy),
                    },
                    greeting = &mut initialize => greeting.map_err(|_| legacy),
                };
            }
        };
        self.initialize(client, revision, self.startup.min(WEDGE_PATIENCE)).await.map_err(|_| revision)
    }

    async fn connect_remote(&self, endpoint: &Endpoint) -> Result<Opened, ConnectError> {
        let mut revision = self.revision.unwrap_or(Revision::NEWEST_LEGACY);
        if endpoint.transport == Some(TransportKind::Sse) {
            return self.connect_as(revision, TransportKind::Sse).await;
        }
        if self.revision.is_none() {
            let client = self.open(Revision::NEWEST, TransportKind::Http).await?;
            let exchange = client.request("server/discover", json!({}), self.startup.min(WEDGE_PATIENCE)).await;
            match era(&client, &exchange) {
                Era::Modern(greeting) => return Ok((client, *greeting)),
                Era::Legacy(_) if matches!(exchange.outcome, Outcome::Unreachable(_)) => {
                    return Err(failure(&client, &exchange));
                }
                Era::Legacy(offered) => revision = offered,
            }
        }
        match self.connect_as(revision, TransportKind::Http).await {
            Err(ConnectError::NotMcp(posting)) if endpoint.transport.is_none() && !revision.is_modern() => {
                self.connect_as(revision, TransportKind::Sse).await.map_err(|error| match error {
                    ConnectError::NotMcp(getting) => ConnectError::NotMcp(format!("{posting}; {getting}")),
                    other => other,
                })
            }
            opened => opened,
        }
    }

    async fn connect_as(&self, revision: Revision, kind: TransportKind) -> Result<Opened, ConnectError> {
        let client = self.open(revision, kind).await?;
        let greeting = if revision.is_modern() {
            let exchange = client.request("server/discover", json!({}), self.startup).await;
            match era(&client, &exchange) {
                Era::Modern(greeting) => Ok(*greeting),
                Era::Legacy(_) => Err(failure(&client, &exchange)),
            }
        } else {
            self.initialize(&client, revision, self.startup).await
        };
        if greeting.is_err() {
            client.close(Stop::Now).await;
        }
        Ok((client, greeting?))
    }

    async fn initialize(&self, client: &Client, offer: Revision, limit: Duration) -> Result<Greeting, ConnectError> {
        let exchange = client.offer(offer.date(), limit).await;
        let result = exchange.result().ok_or_else(|| failure(client, &exchange))?;
        client.finish_opening(limit).await;
        Ok(greeting(client, &result["serverInfo"], json::text(&result["protocolVersion"]), result))
    }
}

impl Client {
    /// Sends `initialize`, and takes on the revision and the session that the server answers with.
    pub async fn offer(&self, version: &str, limit: Duration) -> Arc<Exchange> {
        let offered = version.parse().unwrap_or(Revision::NEWEST_LEGACY).min(Revision::NEWEST_LEGACY);
        self.shared.context.lock().revision = offered;
        let capabilities = self.shared.answers.capabilities(offered);
        let exchange = self
            .request(
                "initialize",
                json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info()}),
                limit,
            )
            .await;
        if let Some(result) = exchange.result() {
            let answered = json::text(&result["protocolVersion"]);
            let nearest = Revision::ALL.into_iter().rfind(|known| !known.is_modern() && known.date() <= answered);
            let mut context = self.shared.context.lock();
            context.revision = nearest.unwrap_or(Revision::Nov2024);
            context.version =
                if context.revision >= Revision::Jun2025 { HeaderValue::from_str(answered).ok() } else { None };
            context.session = exchange.http.as_ref().and_then(|head| head.headers.get(headers::SESSION).cloned());
        }
        exchange
    }

    pub async fn finish_opening(&self, limit: Duration) {
        if let Some(Transport::Http(http)) =
            self.shared.transport.get().filter(|transport| transport.kind() == TransportKind::Http)
        {
            // Opened first, so that nothing the server sends on hearing from us is lost.
            http.listen(self.shared.headers_for(&Value::Null)).await;
        }
        self.notify("notifications/initialized", json!({}), limit).await;
    }
}

fn era(client: &Client, exchange: &Exchange) -> Era {
    let newest_of = |versions: &Value| {
        json::items(versions).iter().filter_map(|date| json::text(date).parse::<Revision>().ok()).max()
    };
    let modern = |result: &Value| {
        Era::Modern(Box::new(greeting(client, &result["_meta"][META_SERVER], Revision::NEWEST.date(), result)))
    };
    match (exchange.result(), exchange.error(), exchange.error_code()) {
        (Some(result), ..) => match newest_of(&result["supportedVersions"]) {
            Some(revision) if revision.is_modern() => modern(result),
            Some(revision) => Era::Legacy(revision),
            None if result["resultType"] == "complete" && result["capabilities"].is_object() => modern(result),
            // Some legacy servers answer every unknown method with an empty result.
            None => Era::Legacy(Revision::NEWEST_LEGACY),
        },
        (_, Some(error), Some(codes::UNSUPPORTED_VERSION)) => {
            Era::Legacy(newest_of(&error["data"]["supported"]).unwrap_or(Revision::NEWEST).min(Revision::NEWEST_LEGACY))
        }
        (_, _, Some(codes::HEADER_MISMATCH | codes::MISSING_CAPABILITY)) => modern(&Value::Null),
        _ => Era::Legacy(Revision::NEWEST_LEGACY),
    }
}

fn greeting(client: &Client, info: &Value, protocol_version: &str, result: &Value) -> Greeting {
    Greeting {
        name: excerpt(json::text(&info["name"]), 200),
        version: excerpt(json::text(&info["version"]), 100),
        protocol_version: excerpt(protocol_version, 100),
        transport: client.transport_kind(),
        capabilities: result["capabilities"].clone(),
    }
}

fn failure(client: &Client, exchange: &Exchange) -> ConnectError {
    let described = excerpt(&exchange.describe(), 200);
    if let Some(error) = exchange.http.as_ref().and_then(|head| by_status(head, &described)) {
        return error;
    }
    match &exchange.outcome {
        Outcome::Closed(exit) if client.transport_kind() == TransportKind::Stdio => ConnectError::Exited(exit.clone()),
        Outcome::Timeout => ConnectError::Silent {
            waited: Duration::from_secs(exchange.elapsed.as_secs().max(1)),
            stderr: client.stderr_tail(),
        },
        Outcome::Unreachable(cause) => ConnectError::Unreachable(cause.clone()),
        Outcome::Reply(_) if !matches!(exchange.status(), Some(400 | 404 | 405)) => ConnectError::Refused(described),
        _ => ConnectError::NotMcp(format!("`{}` got {described}", exchange.method())),
    }
}

/// The statuses that say nothing about what kind of server this is.
fn by_status(head: &HttpHead, described: &str) -> Option<ConnectError> {
    let header = |name| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    match head.status.as_u16() {
        status @ (401 | 403) => Some(ConnectError::Unauthorized { status, challenge: header(WWW_AUTHENTICATE) }),
        300..=399 => header(LOCATION).map(ConnectError::Redirected),
        429 | 500 | 502..=599 => Some(ConnectError::Unavailable(described.to_owned())),
        _ => None,
    }
}

impl From<HttpError> for ConnectError {
    fn from(error: HttpError) -> Self {
        let described = error.to_string();
        match error {
            HttpError::Unreachable(cause) => Self::Unreachable(cause),
            HttpError::Refused(head) => by_status(&head, &described).unwrap_or(Self::NotMcp(described)),
            HttpError::NoEndpoint => Self::NotMcp(described),
            HttpError::ForeignEndpoint(_) => Self::Refused(described),
        }
    }
}
