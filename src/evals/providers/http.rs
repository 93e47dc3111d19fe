//! One POST to a provider.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Client, redirect};
use serde_json::Value;
use url::Url;

use super::retry::{Failure, Retry, asked_wait};
use crate::evals::model::ProviderError;
use crate::protocol::target::Endpoint;
use crate::protocol::transport::{client_builder, describe};
use crate::util::secrets::Secrets;
use crate::util::text::{excerpt, printable};

/// A local model may take minutes a turn.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const REPLY_LIMIT: usize = 16 << 20;
const MESSAGE_LENGTH: usize = 400;

pub type Headers = Vec<(&'static str, String)>;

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
    let pointers =
        ["/error/message", "/0/error/message", "/error_description", "/message", "/Message", "/error", "/detail"];
    pointers.iter().find_map(|pointer| body.pointer(pointer)?.as_str())
}
