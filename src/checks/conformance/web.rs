//! HTTP requests made outside the client, for checks on statuses, headers and streams.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Response};
use tokio::time::timeout;

use super::check::{NotPassed, skip};
use super::probe::Probe;
use crate::protocol::client::{Launcher, Request};
use crate::protocol::target::Endpoint;
use crate::protocol::transport::{EventParser, MESSAGE_LIMIT, StreamEvent, http_client};

const MOST_EVENTS: usize = 100;

impl Probe<'_> {
    pub fn endpoint(&self) -> Result<&Endpoint, NotPassed> {
        match &self.bench.connector.launcher {
            Launcher::Remote(endpoint) => Ok(endpoint),
            Launcher::Process(_) => Err(skip("not for stdio")),
        }
    }

    /// The head of the response. The body is left unread.
    pub async fn http(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Option<Vec<u8>>,
    ) -> Result<Response, NotPassed> {
        let endpoint = self.endpoint()?;
        let client = http_client(endpoint).map_err(|error| skip(error.to_string()))?;
        headers.insert(
            ACCEPT,
            HeaderValue::from_static(if method == Method::GET {
                "text/event-stream"
            } else {
                "application/json, text/event-stream"
            }),
        );
        headers.extend(body.is_some().then(|| (CONTENT_TYPE, HeaderValue::from_static("application/json"))));
        let request = client
            .request(method, endpoint.url.clone())
            .headers(endpoint.headers.clone())
            .headers(headers)
            .body(body.unwrap_or_default());
        match timeout(self.bench.limit, endpoint.send(request)).await {
            Ok(Ok(response)) if matches!(response.status().as_u16(), 401 | 429 | 502..=504) => {
                Err(skip(format!("HTTP {} stood in the way", response.status())))
            }
            Ok(Ok(response)) => Ok(response),
            Ok(Err(_)) | Err(_) => Err(skip("the request got no HTTP response")),
        }
    }

    pub async fn post(&self, request: Request) -> Result<Response, NotPassed> {
        self.http(Method::POST, request.headers, Some(request.payload.bytes())).await
    }
}

pub fn media_type(headers: &HeaderMap) -> String {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub fn is_stream(headers: &HeaderMap) -> bool {
    media_type(headers) == "text/event-stream"
}

/// The events that come within the time, and whether the stream then had ended.
pub async fn read_events(mut response: Response, limit: Duration) -> (Vec<StreamEvent>, bool) {
    let (mut parser, mut events, mut size) = (EventParser::default(), Vec::new(), 0);
    let reading = async {
        while let (true, Ok(Some(chunk))) = (events.len() < MOST_EVENTS && size < MESSAGE_LIMIT, response.chunk().await)
        {
            size += chunk.len();
            events.extend(parser.feed(&chunk));
        }
    };
    let has_ended = timeout(limit, reading).await.is_ok();
    (events, has_ended)
}
