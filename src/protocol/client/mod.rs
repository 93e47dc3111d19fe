//! The one client that every driver sends through. It turns a server instance into a stream of events.

mod answers;
mod backlog;
pub mod codes;
mod connect;
mod event;
pub mod headers;
mod patience;
mod revision;
mod router;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};
use tokio::task::AbortHandle;

pub use answers::{Answers, Script};
pub use connect::{ConnectError, Connector, Greeting, Launcher};
pub use event::{Event, Exchange, Outcome, Payload};
pub use revision::Revision;

use crate::protocol::target::TransportKind;
use crate::protocol::transport::{Frame, Inbox, RequestId, ServerExit, Stop, Transport};
use crate::util::json;
use headers::Mirrored;
use router::Router;

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";

/// How many times a call is retried with the input that its server asked for.
const INPUT_ROUNDS: usize = 4;
/// The methods that run the author's code.
const CALLS: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];

/// A frame that is ready to go. Probes may damage any part of it first.
pub struct Request {
    request_id: RequestId,
    pub payload: Payload,
    /// The id that the reply will carry; `None` when no reply is due.
    pub id: Option<Value>,
    pub headers: HeaderMap,
}

impl Request {
    /// Changes the message, and expects the reply under its new id. The headers stay as they were.
    pub fn edited(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        if let Payload::Json(message) = &mut self.payload {
            edit(message);
            self.id = message.get("id").cloned();
        }
        self
    }

    /// Changes the bytes.
    pub fn rewritten(mut self, rewrite: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Self {
        self.payload = Payload::Raw(rewrite(self.payload.bytes()));
        self
    }

    /// Sets or removes a header.
    pub fn with_header(mut self, name: &str, value: Option<&str>) -> Self {
        self.headers.remove(name);
        self.headers.extend(name.parse::<HeaderName>().ok().zip(value.and_then(|value| value.parse().ok())));
        self
    }
}

pub struct Client {
    shared: Arc<Shared>,
}

struct Shared {
    /// Set once, right after the transport has been given its inbox.
    transport: OnceLock<Transport>,
    router: Mutex<Router>,
    context: Mutex<Context>,
    answers: Answers,
}

/// What the opening agreed, and every later request repeats.
struct Context {
    revision: Revision,
    /// The version header, once one is due.
    version: Option<HeaderValue>,
    session: Option<HeaderValue>,
    mirrored: HashMap<String, Vec<Mirrored>>,
    /// The most that progress can earn a call; `None` if it earns nothing.
    longest_wait: Option<Duration>,
}

impl Client {
    /// A client with no transport yet, and the inbox to build one with.
    fn unattached(revision: Revision, answers: Answers) -> (Self, Inbox) {
        let context = Context { revision, version: None, session: None, mirrored: HashMap::new(), longest_wait: None };
        let shared = Arc::new(Shared {
            transport: OnceLock::new(),
            router: Mutex::default(),
            context: Mutex::new(context),
            answers,
        });
        let weak = Arc::downgrade(&shared);
        let inbox: Inbox = Arc::new(move |inbound| {
            let Some(shared) = weak.upgrade() else { return };
            let requests = shared.router.lock().route(inbound);
            requests.iter().for_each(|request| shared.answer(request));
        });
        (Self { shared }, inbox)
    }

    pub fn revision(&self) -> Revision {
        self.shared.context.lock().revision
    }

    pub fn transport_kind(&self) -> TransportKind {
        self.shared.transport.get().map_or(TransportKind::Stdio, Transport::kind)
    }

    pub fn stderr_tail(&self) -> String {
        self.shared.transport.get().map(Transport::stderr_tail).unwrap_or_default()
    }

    pub fn process_id(&self) -> Option<u32> {
        match self.shared.transport.get()? {
            Transport::Stdio(stdio) => stdio.process_id,
            Transport::Http(_) => None,
        }
    }

    pub fn exit(&self) -> Option<ServerExit> {
        self.shared.router.lock().closed.clone()
    }

    /// Whether a notification or a request is waiting among the events.
    pub fn has_messages(&self) -> bool {
        self.shared.router.lock().events.iter().any(|event| matches!(event, Event::Message { .. }))
    }

    pub fn is_closed(&self) -> bool {
        self.shared.router.lock().closed.is_some()
    }

    /// Whether a reply must have its request's exact id to be taken for its reply.
    pub fn insist_on_ids(&self, is_strict: bool) {
        self.shared.router.lock().is_strict = is_strict;
    }

    /// The headers that name the session and the revision, for a request made outside the client.
    pub fn session_headers(&self) -> HeaderMap {
        self.shared.headers_for(&Value::Null)
    }

    /// Writes to stdin with no line ending.
    pub fn write(&self, bytes: Vec<u8>) {
        if let Some(Transport::Stdio(stdio)) = self.shared.transport.get() {
            stdio.write(bytes);
        }
    }

    /// All that happened since the last look, in order.
    pub fn take_events(&self) -> Vec<Event> {
        self.shared.router.lock().take_events()
    }

    /// Notes which of a tool's arguments travel in headers too.
    pub fn learn_tool(&self, name: &str, input_schema: &Value) {
        self.shared.context.lock().mirrored.insert(name.to_owned(), headers::mirrored_arguments(input_schema));
    }

    /// A correct request for the revision in use.
    pub fn prepare(&self, method: &str, mut params: Value) -> Request {
        let (request_id, revision) = (self.shared.router.lock().request_id(), self.revision());
        if revision.is_modern() && params.is_object() {
            let meta = &mut params["_meta"];
            meta[META_VERSION] = revision.date().into();
            meta[META_CAPABILITIES] = self.shared.answers.capabilities(revision);
            meta[META_CLIENT] = client_info();
        }
        if method == "tools/call" && params.is_object() {
            params["_meta"]["progressToken"] = request_id.into();
        }
        let members =
            [("jsonrpc", "2.0".into()), ("id", request_id.into()), ("method", method.into()), ("params", params)];
        let message = Value::from_iter::<[(&str, Value); 4]>(members);
        Request {
            request_id,
            id: Some(request_id.into()),
            headers: self.shared.headers_for(&message),
            payload: Payload::Json(message),
        }
    }

    pub async fn notify(&self, method: &str, params: Value, limit: Duration) -> Arc<Exchange> {
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        let request_id = self.shared.router.lock().request_id();
        self.send(
            Request {
                request_id,
                id: None,
                headers: self.shared.headers_for(&message),
                payload: Payload::Json(message),
            },
            limit,
        )
        .await
    }

    /// Sends a request, supplies any input that the server asks for, and returns the last exchange.
    pub async fn request(&self, method: &str, params: Value, limit: Duration) -> Arc<Exchange> {
        let mut exchange = self.send(self.prepare(method, params), limit).await;
        let mut was_declined = false;
        for _ in 0..INPUT_ROUNDS {
            let Some(retry) = self.with_requested_input(&exchange) else { break };
            // Asking the user again after a refusal would only get the same answer.
            let asks_user = json::strings(&retry["inputResponses"]).contains(&"decline");
            if std::mem::replace(&mut was_declined, asks_user) && asks_user {
                break;
            }
            exchange = self.send(self.prepare(method, retry), limit).await;
        }
        exchange
    }

    fn with_requested_input(&self, exchange: &Exchange) -> Option<Value> {
        let interim = exchange.revision.is_modern().then(|| exchange.result())?;
        let interim = interim.filter(|result| result["resultType"] == "input_required")?;
        let mut params = exchange.request()["params"].as_object()?.clone();
        params.retain(|key, _| key != "inputResponses" && key != "requestState");
        if let Some(requests) = interim["inputRequests"].as_object() {
            let answer = |request: &Value| self.shared.answers.result(json::text(&request["method"]));
            let responses = requests.iter().filter_map(|(key, request)| Some((key.clone(), answer(request)?)));
            params.insert("inputResponses".to_owned(), responses.collect());
        }
        params.extend(interim.get("requestState").map(|state| ("requestState".to_owned(), state.clone())));
        Some(params.into())
    }

    /// A request that any live server answers at once, to tell a stuck call from a stuck server.
    pub async fn control(&self, limit: Duration) -> Arc<Exchange> {
        self.request(self.revision().control_method(), json!({}), limit).await
    }

    /// Sends one frame as it is.
    pub async fn send(&self, request: Request, limit: Duration) -> Arc<Exchange> {
        let Request { request_id, payload, id, headers } = request;
        let (began, kind, revision) = (Instant::now(), self.transport_kind(), self.revision());
        let bytes = payload.bytes();
        let is_call = matches!(&payload, Payload::Json(message) if CALLS.contains(&json::text(&message["method"])));
        let nothing_comes_back = id.is_none() && kind == TransportKind::Stdio;
        let resolution = self.shared.router.lock().expect(request_id, id, kind == TransportKind::Sse);
        let mut flight = InFlight {
            shared: &self.shared,
            request_id,
            request: self.shared.transmit(Frame { request_id, bytes, headers }),
        };
        let (outcome, http, footprint) = if nothing_comes_back {
            (Outcome::Sent, None, 0)
        } else if let Some(resolution) = self.wait(request_id, resolution, limit, is_call).await {
            // The rest of the response is read in the background, which keeps its connection usable.
            flight.request = None;
            resolution
        } else {
            (Outcome::Timeout, self.shared.router.lock().abandon(request_id), 0)
        };
        let exchange =
            Arc::new(Exchange { sent: payload, revision, outcome, http, footprint, elapsed: began.elapsed() });
        self.shared.router.lock().record(Event::Exchange(exchange.clone()));
        exchange
    }

    /// Ends the process or the session. Its last events can still be taken.
    pub async fn close(&self, stop: Stop) {
        match self.shared.transport.get() {
            Some(Transport::Stdio(stdio)) => stdio.close(stop).await,
            Some(Transport::Http(http)) => {
                http.close();
                if self.shared.context.lock().session.is_some() {
                    http.end_session(self.shared.headers_for(&Value::Null)).await;
                }
            }
            None => {}
        }
    }
}

/// Forgets a request when its sender stops waiting, for whatever reason.
struct InFlight<'a> {
    shared: &'a Shared,
    request_id: RequestId,
    request: Option<AbortHandle>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.shared.router.lock().abandon(self.request_id);
        self.request.iter().for_each(AbortHandle::abort);
    }
}

impl Shared {
    fn transmit(&self, frame: Frame) -> Option<AbortHandle> {
        self.transport.get()?.send(frame)
    }

    fn answer(&self, request: &Value) {
        let response = self.answers.response(request);
        let request_id = self.router.lock().request_id();
        if let Some(transport) = self.transport.get() {
            transport.answer(Frame {
                request_id,
                bytes: response.to_string().into_bytes(),
                headers: self.headers_for(&response),
            });
        }
    }

    fn headers_for(&self, message: &Value) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if self.transport.get().is_none_or(|transport| transport.kind() != TransportKind::Http) {
            return headers;
        }
        let context = self.context.lock();
        let version = if context.revision.is_modern() {
            let is_call = message["method"] == "tools/call";
            let mirrored = if is_call { context.mirrored.get(json::text(&message["params"]["name"])) } else { None };
            headers::mirror(message, mirrored.map_or(&[], Vec::as_slice), &mut headers);
            Some(HeaderValue::from_static(context.revision.date()))
        } else {
            context.version.clone()
        };
        for (name, value) in [(headers::VERSION, version), (headers::SESSION, context.session.clone())] {
            if let Some(value) = value {
                headers.insert(name, value);
            }
        }
        headers
    }
}

pub fn client_info() -> Value {
    json!({"name": "mcp-audit", "version": env!("CARGO_PKG_VERSION")})
}
