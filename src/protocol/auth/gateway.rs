//! Carries every request of rmcp's OAuth client: decides where one may go, and notes each secret that passes.

use std::time::Duration;

use oauth2::{HttpRequest, HttpResponse};
use parking_lot::Mutex;
use reqwest::Response;
use reqwest::header::AUTHORIZATION;
use rmcp::transport::auth::{AuthError, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use serde_json::Value;
use url::Url;

use super::error::LoginError;
use super::resource::ResourceMetadata;
use crate::protocol::target::{Endpoint, is_loopback};
use crate::protocol::transport::{describe, http_client};
use crate::util::secrets::Secrets;

const BODY_LIMIT: usize = 1 << 20;
const SENT_SECRETS: [&str; 2] = ["code", "code_verifier"];
const ISSUED_SECRETS: [&str; 5] =
    ["access_token", "refresh_token", "id_token", "client_secret", "registration_access_token"];

pub struct Gateway {
    /// The audited server.
    server: Url,
    /// Served from memory, so that rmcp acts on the document that was vetted.
    vetted: ResourceMetadata,
    secrets: Secrets,
    limit: Duration,
    /// Why the last request got no answer; rmcp flattens that to "Request failed".
    trouble: Mutex<Option<LoginError>>,
}

impl Gateway {
    pub fn new(server: Url, vetted: ResourceMetadata, secrets: Secrets, limit: Duration) -> Self {
        Self { server, vetted, secrets, limit, trouble: Mutex::default() }
    }

    pub fn explain(&self, error: AuthError) -> LoginError {
        self.trouble.lock().take().unwrap_or_else(|| error.into())
    }

    async fn carry(&self, request: HttpRequest) -> Result<HttpResponse, LoginError> {
        let (head, body) = request.into_parts();
        let address = head.uri.to_string();
        if address == self.vetted.url.as_str() {
            return Ok(HttpResponse::new(self.vetted.document.to_string().into_bytes()));
        }
        let url = secure(&address, &self.server)?;
        let fields = url::form_urlencoded::parse(&body).filter(|(name, _)| SENT_SECRETS.contains(&name.as_ref()));
        fields.for_each(|(_, value)| self.secrets.add_credential(&value));
        let basic = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Basic "));
        basic.inspect(|pair| self.secrets.add_credential(pair));

        let client = http_client(&Endpoint::new(url.clone())).map_err(|error| LoginError::unreachable(&url, error))?;
        let request = client.request(head.method, url.clone()).headers(head.headers).body(body).timeout(self.limit);
        let response = request.send().await.map_err(|error| failure(&url, self.limit, error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = read_body(response).await.map_err(|error| failure(&url, self.limit, error))?;
        let body = body.ok_or_else(|| LoginError::unreachable(&url, "its reply is over 1 MiB"))?;
        if status.is_success() {
            let document: Value = serde_json::from_slice(&body).unwrap_or_default();
            let issued = ISSUED_SECRETS.iter().filter_map(|name| document[name].as_str());
            issued.for_each(|secret| self.secrets.add_credential(secret));
        }
        let mut answer = HttpResponse::new(body);
        (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
        Ok(answer)
    }
}

impl OAuthHttpClient for Gateway {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let carried = self.carry(request.request).await;
            *self.trouble.lock() = carried.as_ref().err().cloned();
            Ok(carried?)
        })
    }
}

/// An authorization server's address, if a secret may go there. A remote server cannot point us at our own machine.
pub fn secure(address: &str, server: &Url) -> Result<Url, LoginError> {
    let is_allowed = |url: &Url| match url.scheme() {
        "http" | "https" if is_loopback(url) => is_loopback(server),
        scheme => scheme == "https",
    };
    let url = Url::parse(address).ok().filter(is_allowed);
    url.ok_or_else(|| LoginError::Insecure(format!("`{}`", crate::util::text::excerpt(address, 200))))
}

/// `None` for a body over the limit.
pub async fn read_body(mut response: Response) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > BODY_LIMIT {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

pub fn failure(url: &Url, waited: Duration, error: reqwest::Error) -> LoginError {
    if error.is_timeout() && !error.is_connect() {
        LoginError::Silent { origin: url.origin().ascii_serialization(), waited }
    } else {
        LoginError::unreachable(url, describe(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_travel_over_https_or_stay_on_loopback() {
        let (local, remote) = ("http://127.0.0.1:1/mcp".parse().unwrap(), "https://mcp.invalid/".parse().unwrap());
        for (address, from_local, from_remote) in [
            ("https://login.invalid/token", true, true),
            ("http://login.invalid/token", false, false),
            ("http://localhost:2/token", true, false),
            ("https://[::1]/token", true, false),
            ("file:///login", false, false),
            ("app://localhost/login", false, false),
            ("/token", false, false),
        ] {
            let verdicts = (secure(address, &local).is_ok(), secure(address, &remote).is_ok());
            assert_eq!(verdicts, (from_local, from_remote), "{address}");
        }
    }
}
