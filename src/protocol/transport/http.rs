//! Streamable HTTP, and the older HTTP+SSE that posts to one URL and hears back on another.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, Response, redirect};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::decode::decode;
use super::event_stream::{EventParser, StreamEvent};
use super::intake::{Intake, in_turn};
use super::message::{End, Frame, HttpHead, Inbound, Inbox, MESSAGE_LIMIT, RequestId, ServerExit, append};
use crate::protocol::target::{Endpoint, TransportKind};

const EVENT_STREAM: &str = "text/event-stream";
const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const REDIRECT_LIMIT: usize = 5;
/// How long a stream may stay open after its reply, so that its connection can be used again.
const LINGER: Duration = Duration::from_secs(1);
/// And how many bytes it may still send.
const AFTER_REPLY: usize = 64 << 10;
const RESUME_DELAY: Duration = Duration::from_millis(100);
/// Each takes a connection.
const ANSWERS_IN_FLIGHT: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("{0}")]
    Unreachable(String),
    #[error("GET answered HTTP {}", .0.status)]
    Refused(HttpHead),
    #[error("GET gave no `endpoint` event")]
    NoEndpoint,
    #[error("its `endpoint` event points to another origin, {0}, which is not followed")]
    ForeignEndpoint(String),
}

pub struct Http {
    link: Arc<Link>,
    kind: TransportKind,
    /// Long-lived GET streams, ended on drop.
    streams: Mutex<Vec<AbortHandle>>,
    /// Our answers to the server's requests, also ended on drop.
    answers: Mutex<Vec<AbortHandle>>,
}

struct Link {
    client: Client,
    endpoint: Endpoint,
    inbox: Inbox,
}

/// Where an event stream got to, in case it closes before its reply.
#[derive(Default)]
struct Position {
    last_id: Option<String>,
    retry: Option<Duration>,
    answered: bool,
}

impl Http {
    pub fn streamable(endpoint: &Endpoint, inbox: Inbox) -> Result<Self, HttpError> {
        let link = Arc::new(Link::new(endpoint, inbox)?);
        Ok(Self { link, kind: TransportKind::Http, streams: Mutex::default(), answers: Mutex::default() })
    }

    /// Opens the event stream and waits for the server to say where to post.
    pub async fn legacy(endpoint: &Endpoint, inbox: Inbox) -> Result<Self, HttpError> {
        let mut link = Link::new(endpoint, inbox)?;
        let mut response = link.get(HeaderMap::new()).await.map_err(|error| HttpError::Unreachable(describe(error)))?;
        if !response.status().is_success() {
            return Err(HttpError::Refused(head_of(&response)));
        }
        let mut parser = EventParser::default();
        let named = loop {
            let Ok(Some(chunk)) = response.chunk().await else { return Err(HttpError::NoEndpoint) };
            if let Some(event) = parser.feed(&chunk).into_iter().find(|event| event.name == "endpoint") {
                break String::from_utf8_lossy(&event.data).into_owned();
            }
        };
        link.endpoint.url = endpoint.url.join(named.trim()).map_err(|_| HttpError::NoEndpoint)?;
        if link.endpoint.url.origin() != endpoint.url.origin() {
            return Err(HttpError::ForeignEndpoint(link.endpoint.url.origin().ascii_serialization()));
        }
        let link = Arc::new(link);
        let reader = link.clone();
        let stream = tokio::spawn(async move {
            reader.read_events(response, parser, None, &mut Position::default()).await.ok();
            (reader.inbox)(Inbound::Closed(ServerExit::unexpected("closed its event stream".to_owned())));
        });
        Ok(Self {
            link,
            kind: TransportKind::Sse,
            streams: Mutex::new(vec![stream.abort_handle()]),
            answers: Mutex::default(),
        })
    }

    pub fn kind(&self) -> TransportKind {
        self.kind
    }

    pub fn post(&self, frame: Frame) -> AbortHandle {
        let link = self.link.clone();
        let task = tokio::spawn(async move {
            let request_id = frame.request_id;
            let end = match link.post(frame).await {
                Ok(()) => End::Complete,
                Err(error) if error.is_connect() => End::Unreachable(describe(error)),
                Err(error) => End::Broken(describe(error)),
            };
            (link.inbox)(Inbound::Ended { request_id, end });
        });
        task.abort_handle()
    }

    pub fn answer(&self, frame: Frame) {
        let mut answers = self.answers.lock();
        answers.retain(|answer| !answer.is_finished());
        if answers.len() < ANSWERS_IN_FLIGHT {
            answers.push(self.post(frame));
        }
    }

    /// Opens the stream on which a server may send requests outside any call. It is optional, so failure is silent.
    pub async fn listen(&self, headers: HeaderMap) {
        let link = self.link.clone();
        let (opened, opening) = tokio::sync::oneshot::channel::<()>();
        let stream = tokio::spawn(async move {
            let response = link.get(headers).await;
            drop(opened);
            if let Some(response) = response.ok().filter(is_event_stream) {
                link.read_events(response, EventParser::default(), None, &mut Position::default()).await.ok();
            }
        });
        self.streams.lock().push(stream.abort_handle());
        timeout(RESUME_DELAY, opening).await.ok();
    }

    pub async fn end_session(&self, headers: HeaderMap) {
        timeout(LINGER, self.link.endpoint.send(self.link.request(Method::DELETE, headers))).await.ok();
    }

    pub fn close(&self) {
        self.streams.lock().drain(..).for_each(|stream| stream.abort());
        self.answers.lock().drain(..).for_each(|answer| answer.abort());
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        self.close();
    }
}

impl Link {
    fn new(endpoint: &Endpoint, inbox: Inbox) -> Result<Self, HttpError> {
        let client = endpoint.connections.clone().map_or_else(|| http_client(endpoint), Ok)?;
        Ok(Self { client, endpoint: endpoint.clone(), inbox })
    }

    fn request(&self, method: Method, headers: HeaderMap) -> reqwest::RequestBuilder {
        self.client.request(method, self.endpoint.url.clone()).headers(self.endpoint.headers.clone()).headers(headers)
    }

    async fn get(&self, mut headers: HeaderMap) -> reqwest::Result<Response> {
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        self.endpoint.send(self.request(Method::GET, headers)).await
    }

    async fn post(&self, frame: Frame) -> reqwest::Result<()> {
        let (request_id, mut headers) = (frame.request_id, frame.headers.clone());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let mut response = self.endpoint.send(self.request(Method::POST, headers).body(frame.bytes)).await?;
        (self.inbox)(Inbound::Head { request_id, head: head_of(&response) });
        if !is_event_stream(&response) {
            return self.read_body(response, request_id).await;
        }
        // A server may close the stream early and expect the client to pick it up again.
        let mut position = Position::default();
        loop {
            let read = self.read_events(response, EventParser::default(), Some(request_id), &mut position).await;
            let resume_from = position.last_id.as_deref().and_then(|id| HeaderValue::from_str(id).ok());
            if position.answered {
                return read;
            }
            let Some(last_id) = resume_from else { return read };
            sleep(position.retry.unwrap_or(RESUME_DELAY)).await;
            let mut headers = frame.headers.clone();
            headers.insert("last-event-id", last_id);
            match self.get(headers).await.ok().filter(is_event_stream) {
                Some(resumed) => response = resumed,
                None => return read,
            }
        }
    }

    async fn read_body(&self, mut response: Response, request_id: RequestId) -> reqwest::Result<()> {
        let (mut body, mut intake) = (Vec::new(), Intake::default());
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > MESSAGE_LIMIT {
                (self.inbox)(Inbound::TooLarge { request_id: Some(request_id) });
                return Ok(());
            }
            intake.hold(body.len() + chunk.len(), &response).await;
            append(&mut body, &chunk);
        }
        let deliver = || {
            let mut decoded = decode(&body, Some(request_id));
            // An error page may quote our own request, which is not a message to recover.
            if !response.status().is_success()
                && decoded.iter().any(|inbound| matches!(inbound, Inbound::NonProtocolOutput { .. }))
            {
                decoded.truncate(1);
            }
            decoded.into_iter().for_each(&*self.inbox);
        };
        if !body.is_empty() {
            in_turn(body.len(), deliver).await;
        }
        Ok(())
    }

    async fn read_events(
        &self,
        mut response: Response,
        mut parser: EventParser,
        request_id: Option<RequestId>,
        position: &mut Position,
    ) -> reqwest::Result<()> {
        let (mut deadline, mut room, mut intake) = (None, AFTER_REPLY, Intake::default());
        loop {
            let chunk = if position.answered && request_id.is_some() {
                let deadline = *deadline.get_or_insert_with(|| Instant::now() + LINGER);
                let chunk = timeout_at(deadline, response.chunk()).await.unwrap_or(Ok(None))?;
                room = room.saturating_sub(chunk.as_ref().map_or(0, |chunk| chunk.len()));
                if room > 0 { chunk } else { None }
            } else {
                response.chunk().await?
            };
            let Some(chunk) = chunk else { return Ok(()) };
            for event in parser.feed(&chunk) {
                in_turn(event.data.len(), || self.deliver(event, request_id, position)).await;
            }
            intake.hold(parser.held(), &response).await;
        }
    }

    fn deliver(&self, event: StreamEvent, request_id: Option<RequestId>, position: &mut Position) {
        if event.too_large {
            position.answered = true;
            (self.inbox)(Inbound::TooLarge { request_id });
        } else if event.carries_message() {
            for inbound in decode(&event.data, request_id) {
                position.answered |=
                    matches!(&inbound, Inbound::Message { value, .. } if value.get("method").is_none());
                (self.inbox)(inbound);
            }
        }
        if let Some(id) = event.id.clone().filter(|id| !id.is_empty() && event.carries_message()) {
            (self.inbox)(Inbound::EventId(id));
        }
        position.last_id = event.id.or(position.last_id.take());
        position.retry = event.retry.or(position.retry);
    }
}

/// A client that follows no redirect off the endpoint's origin.
pub fn http_client(endpoint: &Endpoint) -> Result<Client, HttpError> {
    client_builder(endpoint).build().map_err(|error| HttpError::Unreachable(describe(error)))
}

impl Endpoint {
    /// Spares each client its own copy of the system's certificates. On HTTP/1.1, a request in flight still has a
    /// connection to itself.
    pub fn share_connections(&mut self) {
        self.connections = client_builder(self).http1_only().build().ok();
    }
}

pub fn client_builder(endpoint: &Endpoint) -> reqwest::ClientBuilder {
    // Fails only when a provider is already installed.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let origin = endpoint.url.origin();
    let same_origin = redirect::Policy::custom(move |attempt| {
        let allowed = attempt.url().origin() == origin && attempt.previous().len() <= REDIRECT_LIMIT;
        if allowed { attempt.follow() } else { attempt.stop() }
    });
    let mut builder = Client::builder()
        .redirect(same_origin)
        .connect_timeout(CONNECT_LIMIT)
        .user_agent(concat!("mcp-audit/", env!("CARGO_PKG_VERSION")));
    if endpoint.is_loopback() {
        builder = builder.no_proxy();
    }
    if endpoint.url.scheme() == "http" {
        // Loading the system's roots is slow, and fails on a machine that has none.
        builder = builder.tls_certs_only([]);
    }
    builder
}

fn head_of(response: &Response) -> HttpHead {
    HttpHead { status: response.status(), headers: response.headers().clone() }
}

fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    response.status().is_success()
        && content_type.is_some_and(|value| value.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

/// The innermost cause, which is the one that says what happened. The URL is left out: it may hold a key.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
