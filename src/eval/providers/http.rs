//! One POST to a provider, and when to try it again.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, redirect};
use serde_json::Value;
use url::Url;

use crate::eval::model::ProviderError;
use crate::secrets::Secrets;
use crate::target::Endpoint;
use crate::text::{excerpt, printable};
use crate::transport::{client_builder, describe};

/// A local model may take minutes a turn.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const REPLY_LIMIT: usize = 16 << 20;
const MESSAGE_LENGTH: usize = 400;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Where nothing listens, waiting longer will not help.
const CONNECT_RETRIES: u32 = 1;

pub type Headers = Vec<(&'static str, String)>;

pub struct Failure {
    pub error: ProviderError,
    /// The provider's answer, if it is JSON.
    pub body: Value,
    retry: Retry,
}

enum Retry {
    Never,
    Briefly,
    BackingOff,
    After(Duration),
}

impl Failure {
    fn new(error: ProviderError, retry: Retry) -> Box<Self> {
        Box::new(Self { error, body: Value::Null, retry })
    }
}

pub struct Poster {
    client: Client,
    url: Url,
    secrets: Secrets,
}

impl Poster {
    pub fn new(url: Url, secrets: &Secrets) -> Result<Self, ProviderError> {
        let builder = client_builder(&Endpoint::new(url.clone())).redirect(redirect::Policy::none());
        let client =
            builder.timeout(TIME_LIMIT).build().map_err(|error| ProviderError::Unreachable(describe(error)))?;
        Ok(Self { client, url, secrets: secrets.clone() })
    }

    pub async fn post(&self, content_type: &str, headers: Headers, body: &str) -> Result<Value, Box<Failure>> {
        let mut request = self.client.post(self.url.clone()).header(CONTENT_TYPE, content_type).body(body.to_owned());
        for (name, value) in headers {
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                let problem = format!("the model's key has a character that the {name} header cannot carry");
                Failure::new(ProviderError::NotConfigured(problem), Retry::Never)
            })?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        let mut response = request.send().await.map_err(|error| self.broken(error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > REPLY_LIMIT {
                let problem = format!("it is over {} MiB", REPLY_LIMIT >> 20);
                return Err(Failure::new(ProviderError::Unreadable(problem), Retry::Never));
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        let parsed = serde_json::from_str::<Value>(&text);
        let status = response.status();
        if status.is_success() {
            return parsed.map_err(|_| Failure::new(ProviderError::Unreadable(self.quote(&text)), Retry::Never));
        }
        let body = parsed.unwrap_or_default();
        let message = match complaint(&body).unwrap_or(&text) {
            _ if status.is_redirection() => "a redirect, which is never followed: give the final address".to_owned(),
            said if said.trim().is_empty() => status.canonical_reason().unwrap_or("no message").to_owned(),
            said => self.quote(said),
        };
        let is_passing =
            matches!(status.as_u16(), 408 | 429 | 500 | 502..) && body["error"]["code"] != "insufficient_quota";
        let retry = match asked_wait(response.headers(), &body, Timestamp::now()) {
            _ if !is_passing => Retry::Never,
            Some(wait) => Retry::After(wait),
            None => Retry::BackingOff,
        };
        Err(Box::new(Failure { error: ProviderError::Refused { status: status.as_u16(), message }, body, retry }))
    }

    /// For a success that lacks what was asked for. Some gateways report errors so.
    pub fn unexpected(&self, reply: &Value) -> Box<Failure> {
        let said = self.quote(complaint(reply).unwrap_or(&reply.to_string()));
        Failure::new(ProviderError::Unreadable(said), Retry::Never)
    }

    fn broken(&self, error: reqwest::Error) -> Box<Failure> {
        let retry = match (error.is_connect(), error.is_timeout()) {
            (true, _) => Retry::Briefly,
            (_, true) => Retry::Never,
            _ => Retry::BackingOff,
        };
        let problem = format!("{}: {}", self.url.origin().ascii_serialization(), describe(error));
        Failure::new(ProviderError::Unreachable(problem), retry)
    }

    fn quote(&self, said: &str) -> String {
        printable(&excerpt(&self.secrets.redact(said), MESSAGE_LENGTH))
    }
}

fn complaint(body: &Value) -> Option<&str> {
    let places =
        ["/error/message", "/0/error/message", "/error_description", "/message", "/Message", "/error", "/detail"];
    places.iter().find_map(|place| body.pointer(place)?.as_str())
}

/// From `Retry-After` in seconds or as a date, Azure's `retry-after-ms`, or Google's `RetryInfo`.
fn asked_wait(headers: &HeaderMap, body: &Value, now: Timestamp) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
    let until = |date: &str| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(date.duration_since(now).as_secs_f64())
    };
    let details = crate::json::items(&body["error"]["details"]);
    let seconds = (header("retry-after-ms").and_then(number).map(|milliseconds| milliseconds / 1000.0))
        .or_else(|| header("retry-after").and_then(|text| number(text).or_else(|| until(text))))
        .or_else(|| details.iter().find_map(|detail| number(detail["retryDelay"].as_str()?.strip_suffix('s')?)))?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT.as_secs_f64())))
}

pub struct Retries {
    allowed: u32,
    used: u32,
    pub rate_limited: u32,
}

impl Retries {
    pub fn new(allowed: u32) -> Self {
        Self { allowed, used: 0, rate_limited: 0 }
    }

    /// Returns when it is time to try again, or with the error if that is of no use.
    pub async fn wait_after(&mut self, failure: Box<Failure>) -> Result<(), ProviderError> {
        self.rate_limited += u32::from(matches!(failure.error, ProviderError::Refused { status: 429, .. }));
        let wait = match failure.retry {
            _ if self.used >= self.allowed => return Err(failure.error),
            Retry::After(wait) => wait,
            Retry::Briefly if self.used < CONNECT_RETRIES => FIRST_WAIT,
            Retry::BackingOff => {
                // Shortened by up to a quarter, so that tests that run side by side do not come back together.
                let jitter = 1.0 - f64::from(Timestamp::now().subsec_microsecond() % 250) / 1000.0;
                FIRST_WAIT.saturating_mul(2_u32.saturating_pow(self.used)).min(LONGEST_WAIT).mul_f64(jitter)
            }
            Retry::Briefly | Retry::Never => return Err(failure.error),
        };
        self.used += 1;
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_wait_that_is_asked_for_is_read_and_capped() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        let wait = |name: &'static str, value: &str| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            asked_wait(&headers, &Value::Null, now).map(|wait| wait.as_millis())
        };
        assert_eq!(wait("retry-after", "2"), Some(2000));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:07 GMT"), Some(7000));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:00:00 GMT"), Some(0));
        assert_eq!(wait("retry-after", "1e30"), Some(60_000));
        assert_eq!(wait("retry-after", "NaN"), None);
        assert_eq!(wait("retry-after-ms", "250"), Some(250));
        let google = json!({"error": {"details": [{}, {"retryDelay": "3s"}]}});
        assert_eq!(asked_wait(&HeaderMap::new(), &google, now), Some(Duration::from_secs(3)));
    }
}
