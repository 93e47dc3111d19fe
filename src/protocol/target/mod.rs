//! The server to audit, as the user named it.

mod command_line;
mod secrets;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::util::secrets::Secrets;
pub use command_line::CommandLine;
pub use secrets::{command_pieces, with_flags};

#[derive(Debug, Clone)]
pub enum Target {
    Command(CommandLine),
    Remote(Endpoint),
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    /// Detected when `None`.
    pub transport: Option<TransportKind>,
    /// Set when the user asked for a login.
    pub oauth: Option<Arc<dyn Login>>,
    /// Set when many clients are to draw on one pool.
    pub connections: Option<reqwest::Client>,
}

/// Holds a token that may change in mid-run.
pub trait Login: Any + Debug + Send + Sync {
    /// Sends the request with the token.
    fn send(self: Arc<Self>, request: RequestBuilder) -> BoxFuture<'static, reqwest::Result<Response>>;

    /// Grows with each token. [`Secrets::of`] shares it, so every output masks later tokens too.
    fn secrets(&self) -> &Secrets;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TransportKind {
    #[default]
    Stdio,
    /// Streamable HTTP
    Http,
    /// The older HTTP+SSE
    Sse,
}

impl TransportKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "Streamable HTTP",
            Self::Sse => "HTTP+SSE",
        }
    }
}

impl Endpoint {
    pub fn new(url: Url) -> Self {
        Self { url, headers: HeaderMap::new(), transport: None, oauth: None, connections: None }
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    /// Sends a request to this server, with the OAuth token if there is one.
    pub async fn send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        match &self.oauth {
            Some(login) => login.clone().send(request).await,
            None => request.send().await,
        }
    }
}

/// Whether the text is meant as a URL and not as a command, be it valid or not.
pub fn is_url(text: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| text.trim_start().to_lowercase().starts_with(scheme))
}

/// `None` unless it is a valid http or https URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
