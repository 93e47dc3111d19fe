//! The server to audit, as the user named it.

mod secrets;

use std::any::Any;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::secrets::Secrets;

#[derive(Debug, Clone)]
pub enum Target {
    Command(CommandLine),
    Remote(Endpoint),
}

/// A program to run without a shell. Its words and variables may hold `{{fixture}}`.
#[derive(Debug, Clone, Default)]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub directory: Option<PathBuf>,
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

impl CommandLine {
    /// The same command with each word and variable rewritten.
    pub fn map(&self, rewrite: impl Fn(&str) -> String) -> Self {
        Self {
            program: rewrite(&self.program),
            arguments: self.arguments.iter().map(|word| rewrite(word)).collect(),
            environment: self.environment.iter().map(|(name, value)| (name.clone(), rewrite(value))).collect(),
            directory: self
                .directory
                .as_ref()
                .map(|path| path.to_str().map_or(path.clone(), |text| rewrite(text).into())),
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

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
