//! JSON over HTTP for the hosted start states: rate limits, and errors that name the request.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Method, StatusCode};
use serde_json::Value;
use url::Url;

use crate::evals::formats::mcpmark::variables;
use crate::protocol::target::{Endpoint, is_loopback};
use crate::protocol::transport::{describe, http_client};
use crate::util::text::excerpt;

const ATTEMPTS: u32 = 6;
const REQUEST_LIMIT: Duration = Duration::from_secs(60);
/// What GitHub asks for when a refusal names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, thiserror::Error)]
pub enum RestError {
    #[error("{0} must be an https URL, or an http one on this machine")]
    BadUrl(&'static str),
    #[error("the token for {0} holds a character that no header may")]
    BadToken(&'static str),
    #[error("{request} failed: {cause}")]
    Failed { request: String, cause: String },
    #[error("{request} was answered with {status}: {message}")]
    Refused { request: String, status: StatusCode, message: String },
    #[error("{request} is rate limited for another {}", humantime::format_duration(*wait))]
    RateLimited { request: String, wait: Duration },
    #[error("{api} sent a reply without `{field}`")]
    Lacks { api: &'static str, field: &'static str },
}

impl RestError {
    pub fn has_status(&self, code: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == code)
    }
}

pub struct Api {
    pub name: &'static str,
    pub url_variable: &'static str,
    pub default_url: &'static str,
    pub headers: &'static [(&'static str, &'static str)],
}

#[derive(Clone)]
pub struct Rest {
    api: &'static Api,
    endpoint: Endpoint,
    client: Client,
}

impl Rest {
    /// Sends nothing yet.
    pub fn new(api: &'static Api, token: &str) -> Result<Self, RestError> {
        let url = Url::parse(variables::trimmed(api.url_variable).as_deref().unwrap_or(api.default_url)).ok();
        let url = url.filter(protects_a_token).ok_or(RestError::BadUrl(api.url_variable))?;
        let mut endpoint = Endpoint::new(url);
        let mut bearer =
            HeaderValue::from_str(&format!("Bearer {token}")).map_err(|_| RestError::BadToken(api.name))?;
        bearer.set_sensitive(true);
        endpoint.headers.insert(AUTHORIZATION, bearer);
        for &(name, value) in api.headers {
            endpoint.headers.insert(name, HeaderValue::from_static(value));
        }
        Self::connect(api, endpoint)
    }

    /// With connections of its own, for use on another runtime.
    pub fn reopened(&self) -> Result<Self, RestError> {
        Self::connect(self.api, self.endpoint.clone())
    }

    /// The base URL, without a final slash.
    pub fn url(&self) -> &str {
        self.endpoint.url.as_str().trim_end_matches('/')
    }

    fn connect(api: &'static Api, endpoint: Endpoint) -> Result<Self, RestError> {
        let client = http_client(&endpoint)
            .map_err(|error| RestError::Failed { request: api.name.to_owned(), cause: error.to_string() })?;
        Ok(Self { api, endpoint, client })
    }

    pub async fn get(&self, path: &str) -> Result<Value, RestError> {
        self.send(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value, RestError> {
        self.send(Method::POST, path, Some(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Result<Value, RestError> {
        self.send(Method::PATCH, path, Some(&body)).await
    }

    /// Waits out rate limits. After a 5xx it repeats only what cannot create something twice.
    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, RestError> {
        let url = format!("{}{path}", self.url());
        let request = format!("{}: {method} {path}", self.api.name);
        let failed = |cause| RestError::Failed { request: request.clone(), cause };
        let mut attempt = 1;
        loop {
            let mut builder = self.client.request(method.clone(), &url).headers(self.endpoint.headers.clone());
            if let Some(body) = body {
                builder = builder.header(CONTENT_TYPE, "application/json").body(body.to_string());
            }
            let response = builder.timeout(REQUEST_LIMIT).send().await.map_err(|error| failed(describe(error)))?;
            let (status, headers) = (response.status(), response.headers().clone());
            let bytes = response.bytes().await.map_err(|error| failed(describe(error)))?;
            if status.is_success() && bytes.is_empty() {
                return Ok(Value::Null);
            } else if status.is_success() {
                return serde_json::from_slice(&bytes).map_err(|_| failed("the reply is not JSON".to_owned()));
            }
            let message = complaint(&bytes);
            let passing_fault = status.is_server_error() && method.is_idempotent();
            let wait = rate_limit(status, &headers, &message, SystemTime::now())
                .or_else(|| passing_fault.then(|| Duration::from_millis(250 << attempt)));
            match wait {
                Some(wait) if wait > LONGEST_WAIT => return Err(RestError::RateLimited { request, wait }),
                Some(wait) if attempt < ATTEMPTS => tokio::time::sleep(wait).await,
                _ => return Err(RestError::Refused { request, status, message }),
            }
            attempt += 1;
        }
    }

    /// A string that the api's replies are documented to hold.
    pub fn text<'a>(&self, reply: &'a Value, field: &'static str) -> Result<&'a str, RestError> {
        reply[field].as_str().ok_or(self.lacks(field))
    }

    pub fn lacks(&self, field: &'static str) -> RestError {
        RestError::Lacks { api: self.api.name, field }
    }
}

pub fn protects_a_token(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// GitHub puts the useful part of a 422 in `errors`.
fn complaint(body: &[u8]) -> String {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = reply["errors"].as_array().into_iter().flatten();
    let details = details.filter_map(|error| error["message"].as_str().or(error["code"].as_str()));
    let parts: Vec<_> = reply["message"].as_str().into_iter().chain(details).collect();
    excerpt(&if parts.is_empty() { String::from_utf8_lossy(body).into_owned() } else { parts.join(": ") }, 300)
}

/// How long to wait, if this refusal is a rate limit. GitHub uses 403 for those and for missing rights alike.
fn rate_limit(status: StatusCode, headers: &HeaderMap, message: &str, now: SystemTime) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
    if !matches!(status.as_u16(), 403 | 429 | 529) {
        None
    } else if let Some(seconds) = number(RETRY_AFTER.as_str()) {
        Some(Duration::from_secs(seconds))
    } else if let (Some(0), Some(reset)) = (number("x-ratelimit-remaining"), number("x-ratelimit-reset")) {
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Some(Duration::from_secs(reset.saturating_sub(now).max(1)))
    } else {
        (status != StatusCode::FORBIDDEN || message.contains("rate limit")).then_some(DEFAULT_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &'static str)], message: &str) -> Option<u64> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let now = UNIX_EPOCH + Duration::from_secs(1000);
        rate_limit(StatusCode::from_u16(status).unwrap(), &headers, message, now).map(|wait| wait.as_secs())
    }

    #[test]
    fn a_rate_limit_is_told_from_missing_rights() {
        assert_eq!(wait(429, &[("retry-after", "7")], ""), Some(7));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")], ""), Some(30));
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1030")], "Not an admin"), None);
        assert_eq!(wait(404, &[("retry-after", "7")], ""), None);
    }

    #[test]
    fn a_token_never_crosses_the_network_in_the_clear() {
        let protects = |url| protects_a_token(&Url::parse(url).unwrap());
        assert!(protects("https://git.invalid/api/v3") && protects("http://127.0.0.1:9"));
        assert!(!protects("http://git.invalid") && !protects("file:///tmp/repository"));
    }
}
