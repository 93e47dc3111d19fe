//! All that the conformance checks can learn of a server's authorization without a valid token.

use std::time::Duration;

use reqwest::StatusCode;
use url::Url;

use super::error::LoginError;
use super::resource::ResourceMetadata;
use super::visitor::{Pointer, Reception, Visitor};
use crate::protocol::target::Endpoint;

const INVALID_TOKEN: &str = "mcp-audit-invalid-token";

#[derive(Debug, Clone)]
pub struct Signs {
    pub url: Url,
    /// The answer to a request with no token.
    pub anonymous: Reception,
    /// The answer to an invented token, which only an OAuth server is sent.
    pub invalid: Option<Reception>,
    pub pointer: Pointer,
    pub well_known: Option<ResourceMetadata>,
    /// The origin is its own authorization server.
    pub hosts_issuer: bool,
    /// The requests may have been let in by a key in the URL's query or in a header.
    pub may_hold_key: bool,
    has_logged_in: bool,
}

impl Signs {
    pub async fn read(endpoint: &Endpoint, limit: Duration) -> Result<Self, LoginError> {
        let (mut outsider, has_logged_in) = (endpoint.clone(), endpoint.oauth.is_some());
        // Beside a login, headers are there for a gateway in front. Otherwise any of them may be the credential.
        if !has_logged_in {
            outsider.headers.clear();
        }
        outsider.url.set_username("").and(outsider.url.set_password(None)).ok();
        let may_hold_key = !outsider.headers.is_empty() || outsider.url.query().is_some();
        let visitor = Visitor::new(outsider, limit)?;
        let anonymous = visitor.knock(None).await?;
        let (pointer, well_known) = (visitor.follow(&anonymous).await?, visitor.well_known().await?);
        let url = endpoint.url.clone();
        let mut signs = Self {
            url,
            anonymous,
            invalid: None,
            pointer,
            well_known,
            hosts_issuer: false,
            may_hold_key,
            has_logged_in,
        };
        if signs.anonymous.status == StatusCode::UNAUTHORIZED && signs.metadata().is_none() {
            signs.hosts_issuer = visitor.hosts_issuer().await?;
        }
        if signs.is_oauth() {
            signs.invalid = visitor.knock(Some(INVALID_TOKEN)).await.ok();
        }
        if let Some(refusal) = signs.challenging()
            && signs.anonymous.status != StatusCode::UNAUTHORIZED
        {
            signs.pointer = visitor.follow(refusal).await?;
        }
        Ok(signs)
    }

    /// A `Bearer` challenge alone is no sign: API keys travel that way too.
    pub fn is_oauth(&self) -> bool {
        self.has_logged_in || self.hosts_issuer || self.well_known.is_some() || !matches!(self.pointer, Pointer::Absent)
    }

    /// The first answer that was a 401.
    pub fn challenging(&self) -> Option<&Reception> {
        [&self.anonymous]
            .into_iter()
            .chain(&self.invalid)
            .find(|reception| reception.status == StatusCode::UNAUTHORIZED)
    }

    /// The document that a client would use.
    pub fn metadata(&self) -> Option<&ResourceMetadata> {
        match &self.pointer {
            Pointer::Followed(metadata) => Some(metadata),
            _ => self.well_known.as_ref(),
        }
    }
}
