//! The two grants: client credentials, and the code flow with PKCE.

use rmcp::transport::auth::{ClientCredentialsConfig, OAuthClientConfig, OAuthTokenResponse};
use tokio::time::timeout;
use url::Url;

use super::browser;
use super::callback::{Callback, parameter};
use super::error::{LoginError, QUOTED};
use super::gateway::secure;
use super::issuer::Issuer;
use super::settings::{Flow, Settings};
use crate::util::text::excerpt;

/// What the user must be told during a login.
pub enum Notice<'a> {
    /// Comes before anything secret is sent.
    Issuer {
        name: &'a str,
        token_endpoint: &'a str,
    },
    Visit {
        url: &'a Url,
        is_opened: bool,
    },
}

/// What it takes to get the next token.
pub struct Grant {
    issuer: Issuer,
    /// `None` after a browser login, which is renewed by its refresh token.
    credentials: Option<ClientCredentialsConfig>,
}

impl Grant {
    pub async fn obtain(
        mut issuer: Issuer,
        settings: &Settings,
        server: &Url,
        tell: &dyn Fn(Notice),
    ) -> Result<(Self, OAuthTokenResponse), LoginError> {
        tell(Notice::Issuer { name: &issuer.name, token_endpoint: &issuer.metadata.token_endpoint });
        let mut scopes = if settings.scopes.is_empty() { issuer.scopes.clone() } else { settings.scopes.clone() };
        match &settings.flow {
            Flow::ClientCredentials { id, secret } => {
                let credentials = ClientCredentialsConfig::ClientSecret {
                    client_id: id.clone(),
                    client_secret: secret.clone(),
                    scopes,
                    resource: Some(issuer.resource.clone()),
                };
                issuer.manager.validate_client_credentials_metadata(&credentials)?;
                issuer.manager.configure_client_credentials(&credentials)?;
                let grant = Self { issuer, credentials: Some(credentials) };
                let token = grant.renew().await?;
                Ok((grant, token))
            }
            Flow::Browser { id, secret, port, limit } => {
                secure(&issuer.metadata.authorization_endpoint, server)?;
                // Many issuers give a refresh token only for this scope.
                let offline = "offline_access".to_owned();
                let is_offered = issuer.metadata.scopes_supported.as_ref().is_some_and(|all| all.contains(&offline));
                if is_offered && settings.scopes.is_empty() && !scopes.is_empty() && !scopes.contains(&offline) {
                    scopes.push(offline);
                }
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let callback = Callback::listen(*port).await?;
                issuer.introduce(id.as_deref(), secret.as_deref(), &callback.uri, &scopes).await?;
                let url = secure(&issuer.manager.get_authorization_url(&scopes).await?, server)?;
                tell(Notice::Visit { url: &url, is_opened: browser::open(&url) });
                let state = parameter(&url, "state").unwrap_or_default();
                let returned =
                    timeout(*limit, callback.wait(&state)).await.map_err(|_| LoginError::Abandoned(*limit))?;
                let token = issuer.redeem(&returned?, &state).await?;
                Ok((Self { issuer, credentials: None }, token))
            }
        }
    }

    /// Never opens a browser.
    pub async fn renew(&self) -> Result<OAuthTokenResponse, LoginError> {
        let Issuer { manager, gateway, .. } = &self.issuer;
        let renewed = match &self.credentials {
            Some(credentials) => manager.exchange_client_credentials(credentials).await,
            None => manager.refresh_token().await,
        };
        renewed.map_err(|error| gateway.explain(error))
    }
}

impl Issuer {
    async fn introduce(
        &mut self,
        id: Option<&str>,
        secret: Option<&str>,
        redirect: &str,
        scopes: &[&str],
    ) -> Result<(), LoginError> {
        let introduced = match id {
            Some(id) => {
                let client = OAuthClientConfig::new(id, redirect);
                self.manager.configure_client(secret.into_iter().fold(client, OAuthClientConfig::with_client_secret))
            }
            None => self.manager.register_client("mcp-audit", redirect, scopes).await.map(drop),
        };
        introduced.map_err(|error| self.gateway.explain(error))
    }

    /// Trades the code in the URL that the browser came back to.
    async fn redeem(&self, returned: &Url, state: &str) -> Result<OAuthTokenResponse, LoginError> {
        // RFC 9207 holds for errors too, which rmcp never sees.
        let promise = self.metadata.additional_fields.get("authorization_response_iss_parameter_supported");
        let (sender, expected) = (parameter(returned, "iss"), self.metadata.issuer.as_ref().unwrap_or(&self.name));
        if sender.as_ref().map_or(promise.is_some_and(|promise| promise == true), |sender| sender != expected) {
            return Err(LoginError::MixedUp(excerpt(expected, QUOTED)));
        }
        let Some(code) = parameter(returned, "code") else {
            let said: Vec<_> =
                ["error", "error_description"].iter().filter_map(|name| parameter(returned, name)).collect();
            let said = if said.is_empty() { "no code came back".to_owned() } else { said.join(": ") };
            return Err(LoginError::Denied(excerpt(&said, QUOTED)));
        };
        let exchange = self.manager.exchange_code_for_token_with_issuer(&code, state, self.metadata.issuer.as_deref());
        exchange.await.map_err(|error| self.gateway.explain(error))
    }
}
