//! Asks a server what any caller without a valid token may ask. Nothing here leaves the server's origin.

use std::fmt;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::challenge::Challenge;
use super::error::{LoginError, QUOTED};
use super::gateway::{failure, read_body};
use super::resource::{ResourceMetadata, canonical, path_covers};
use crate::protocol::client::{Revision, client_info};
use crate::protocol::target::{Endpoint, TransportKind};
use crate::protocol::transport::http_client;
use crate::util::text::excerpt;

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

/// Sends the endpoint's headers, but never its OAuth token.
pub struct Visitor {
    client: Client,
    endpoint: Endpoint,
    limit: Duration,
}

/// The answer to an opening request.
#[derive(Debug, Clone)]
pub struct Reception {
    pub status: StatusCode,
    pub challenge: Option<Challenge>,
    /// `WWW-Authenticate` as it was sent.
    header: Option<String>,
}

/// What the challenge's `resource_metadata` led to.
#[derive(Debug, Clone)]
pub enum Pointer {
    Absent,
    /// To this other origin.
    Foreign(String),
    /// Nowhere, for this reason.
    Broken(String),
    Followed(ResourceMetadata),
}

impl Visitor {
    pub fn new(endpoint: Endpoint, limit: Duration) -> Result<Self, LoginError> {
        let client = http_client(&endpoint).map_err(|error| LoginError::unreachable(&endpoint.url, error))?;
        Ok(Self { client, endpoint, limit })
    }

    fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.client.request(method, url.clone()).headers(self.endpoint.headers.clone()).timeout(self.limit)
    }

    /// Tries to open a connection. A server checks the token before it looks at the revision.
    pub async fn knock(&self, token: Option<&str>) -> Result<Reception, LoginError> {
        let url = &self.endpoint.url;
        let request = |method| {
            let request = self.request(method, url).header(ACCEPT, "application/json, text/event-stream");
            token.into_iter().fold(request, RequestBuilder::bearer_auth)
        };
        let params =
            json!({"protocolVersion": Revision::NEWEST_LEGACY.date(), "capabilities": {}, "clientInfo": client_info()});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}).to_string();
        let mut response = request(Method::POST).header(CONTENT_TYPE, "application/json").body(body).send().await;
        let wants_get = response.as_ref().is_ok_and(|response| matches!(response.status().as_u16(), 404 | 405));
        if wants_get && self.endpoint.transport != Some(TransportKind::Http) {
            response = request(Method::GET).send().await;
        }
        let response = self.usable(response)?;
        if let Some(session) = response.headers().get("mcp-session-id") {
            request(Method::DELETE).header("mcp-session-id", session).send().await.ok();
        }
        let header = response
            .headers()
            .get(WWW_AUTHENTICATE)
            .map(|line| excerpt(&String::from_utf8_lossy(line.as_bytes()), QUOTED));
        Ok(Reception { status: response.status(), challenge: Challenge::bearer(response.headers()), header })
    }

    /// A rate limit or an outage says nothing about authorization.
    fn usable(&self, sent: reqwest::Result<Response>) -> Result<Response, LoginError> {
        let url = &self.endpoint.url;
        let response = sent.map_err(|error| failure(url, self.limit, error))?;
        match response.status().as_u16() {
            status @ (429 | 502..=504) => Err(LoginError::unreachable(url, format!("HTTP {status}"))),
            _ => Ok(response),
        }
    }

    pub async fn follow(&self, reception: &Reception) -> Result<Pointer, LoginError> {
        let Some(named) = reception.challenge.as_ref().and_then(|challenge| challenge.resource_metadata.as_ref())
        else {
            return Ok(Pointer::Absent);
        };
        Ok(match self.endpoint.url.join(named).ok().filter(|url| url.origin().is_tuple()) {
            None => Pointer::Broken("`resource_metadata` is not an http or https URL".to_owned()),
            Some(url) if url.origin() != self.endpoint.url.origin() => {
                Pointer::Foreign(url.origin().ascii_serialization())
            }
            Some(url) => match self.document(&url).await? {
                Ok(document) => Pointer::Followed(ResourceMetadata { url, document }),
                Err(why) => Pointer::Broken(format!("`resource_metadata` names {}, which {why}", url.path())),
            },
        })
    }

    /// The metadata at a well-known address, unless it is about something else on the same origin.
    pub async fn well_known(&self) -> Result<Option<ResourceMetadata>, LoginError> {
        let path = self.endpoint.url.path();
        let mut paths = vec![path, path.trim_end_matches('/'), ""];
        paths.dedup();
        for path in paths {
            let url = self.at(&format!("{RESOURCE_METADATA}{path}"));
            let Ok(document) = self.document(&url).await? else { continue };
            let found = ResourceMetadata { url, document };
            let is_ours = match found.resource() {
                Some(resource) => !path.is_empty() || path_covers(resource.path(), self.endpoint.url.path()),
                None => !found.issuers().is_empty(),
            };
            if is_ours {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Whether the origin is its own authorization server, as 2025-03-26 has it.
    pub async fn hosts_issuer(&self) -> Result<bool, LoginError> {
        let document = self.document(&self.at("/.well-known/oauth-authorization-server")).await?;
        Ok(document.is_ok_and(|document| document["token_endpoint"].is_string()))
    }

    fn at(&self, path: &str) -> Url {
        let mut url = canonical(&self.endpoint.url);
        url.set_path(path);
        url
    }

    /// A JSON object, or what came in its place.
    async fn document(&self, url: &Url) -> Result<Result<Value, String>, LoginError> {
        let sent = self.request(Method::GET, url).header(ACCEPT, "application/json").send().await;
        let response = self.usable(sent)?;
        if response.status() != StatusCode::OK {
            return Ok(Err(format!("answers HTTP {}", response.status().as_u16())));
        }
        // A catch-all route may answer with an event stream that never ends.
        let is_stream =
            response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let body = if is_stream { Ok(None) } else { read_body(response).await };
        let body = body.map_err(|error| failure(url, self.limit, error))?.unwrap_or_default();
        Ok(serde_json::from_slice(&body).ok().filter(Value::is_object).ok_or("is not a JSON object".to_owned()))
    }
}

impl Reception {
    pub fn is_refusal(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }
}

impl fmt::Display for Reception {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "HTTP {}", self.status.as_u16())?;
        self.header.iter().try_for_each(|header| write!(formatter, ", WWW-Authenticate: {header}"))
    }
}
