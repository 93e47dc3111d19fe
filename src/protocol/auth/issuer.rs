//! Finds the authorization server that guards an MCP server.

use std::sync::Arc;

use reqwest::StatusCode;
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata};
use serde_json::json;
use url::Url;

use super::error::{LoginError, QUOTED};
use super::gateway::{Gateway, secure};
use super::resource::{ResourceMetadata, canonical};
use super::settings::Settings;
use super::visitor::{Pointer, Reception, Visitor};
use crate::protocol::target::Endpoint;
use crate::util::secrets::Secrets;
use crate::util::text::excerpt;

pub struct Issuer {
    pub name: String,
    pub metadata: AuthorizationMetadata,
    /// The resource indicator (RFC 8707).
    pub resource: String,
    /// What the server asks for.
    pub scopes: Vec<String>,
    pub manager: AuthorizationManager,
    pub gateway: Arc<Gateway>,
}

impl Issuer {
    /// Sends no secret of the OAuth client.
    pub async fn discover(endpoint: &Endpoint, settings: &Settings, secrets: &Secrets) -> Result<Self, LoginError> {
        let visitor = Visitor::new(endpoint.clone(), settings.request_limit)?;
        let reception = visitor.knock(None).await?;
        let pinned = settings.issuer.as_deref();
        let published = published(&visitor, &reception, pinned.is_some()).await?;
        let server = canonical(&endpoint.url);
        let name = match (&published, pinned) {
            (Some(published), _) => choose(&published.issuers(), pinned)?,
            (None, Some(pinned)) => pinned.to_owned(),
            (None, None) if reception.status == StatusCode::UNAUTHORIZED || visitor.hosts_issuer().await? => {
                server.origin().ascii_serialization()
            }
            (None, None) => return Err(LoginError::NotOffered(reception.status.as_u16())),
        };
        let address = secure(&name, &server)?;
        let resource = match &published {
            Some(published) => published.document["resource"].clone(),
            None => {
                if server.path() == "/" { server.origin().ascii_serialization() } else { server.to_string() }.into()
            }
        };
        let challenged = reception.challenge.and_then(|challenge| challenge.scope);
        let scopes =
            challenged.or(published.as_ref().map(|published| published.scopes().join(" "))).unwrap_or_default();

        // rmcp checks that the resource is this server, and that the issuer's metadata bears its name.
        let url = server.join("/.well-known/oauth-protected-resource").map_err(AuthError::from)?;
        let pointer = format!("Bearer resource_metadata=\"{url}\"");
        let vetted = ResourceMetadata { url, document: json!({"resource": resource, "authorization_servers": [name]}) };
        let gateway = Arc::new(Gateway::new(server.clone(), vetted, secrets.clone(), settings.request_limit));
        let mut manager = AuthorizationManager::new_with_oauth_http_client(server.clone(), gateway.clone()).await?;
        let metadata = match manager.resolve_metadata_from_challenge(Some(&pointer)).await {
            Ok(resolution) => resolution.metadata,
            Err(AuthError::AuthorizationServersUnavailable { .. }) if published.is_none() && pinned.is_none() => {
                default_endpoints(&address)
            }
            Err(AuthError::AuthorizationServersUnavailable { .. }) => {
                return Err(LoginError::Metadata(format!("the issuer {} publishes none", excerpt(&name, QUOTED))));
            }
            Err(AuthError::ProtectedResourceMetadataInvalid { reason, .. }) => {
                return Err(LoginError::Metadata(excerpt(&reason.to_string(), QUOTED)));
            }
            Err(error) => return Err(gateway.explain(error)),
        };
        secure(&metadata.token_endpoint, &server)?;
        manager.set_metadata(metadata.clone());
        let (resource, scopes) = (crate::util::json::text(&resource).to_owned(), scopes.split_whitespace());
        Ok(Self { name, metadata, resource, scopes: scopes.map(str::to_owned).collect(), manager, gateway })
    }
}

/// The server's resource metadata. A user who names the issuer can do without it.
async fn published(
    visitor: &Visitor,
    reception: &Reception,
    is_pinned: bool,
) -> Result<Option<ResourceMetadata>, LoginError> {
    let problem = match visitor.follow(reception).await? {
        Pointer::Followed(metadata) => return Ok(Some(metadata)),
        Pointer::Absent => None,
        Pointer::Foreign(origin) => Some(LoginError::ForeignMetadata(origin)),
        Pointer::Broken(why) => Some(LoginError::Metadata(excerpt(&why, QUOTED))),
    };
    match (visitor.well_known().await?, problem) {
        (None, Some(problem)) if !is_pinned => Err(problem),
        (found, _) => Ok(found),
    }
}

fn choose(named: &[&str], pinned: Option<&str>) -> Result<String, LoginError> {
    let is_wanted =
        |name: &&&str| pinned.is_none_or(|pinned| pinned.trim_end_matches('/') == name.trim_end_matches('/'));
    match (named.iter().find(is_wanted), pinned) {
        (Some(name), _) => Ok((*name).to_owned()),
        (None, Some(pinned)) if !named.is_empty() => {
            Err(LoginError::OtherIssuer { pinned: pinned.to_owned(), named: excerpt(&named.join(", "), QUOTED) })
        }
        (None, _) => Err(LoginError::Metadata("it names no `authorization_servers`".to_owned())),
    }
}

/// Where 2025-03-26 has clients look when a server publishes no metadata at all.
fn default_endpoints(issuer: &Url) -> AuthorizationMetadata {
    let origin = issuer.origin().ascii_serialization();
    let mut metadata = AuthorizationMetadata::default();
    metadata.authorization_endpoint = format!("{origin}/authorize");
    metadata.token_endpoint = format!("{origin}/token");
    metadata.registration_endpoint = Some(format!("{origin}/register"));
    metadata
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_issuer_is_chosen_unless_one_is_pinned() {
        let named = ["https://a.invalid", "https://b.invalid/one/"];
        assert_eq!(choose(&named, None).unwrap(), named[0]);
        assert_eq!(choose(&named, Some("https://b.invalid/one")).unwrap(), named[1]);
        assert!(matches!(choose(&named, Some("https://b.invalid")), Err(LoginError::OtherIssuer { .. })));
    }
}
