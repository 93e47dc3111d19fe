//! The `--oauth` flags, and the login that they ask for.

use std::time::Duration;

use clap::{ArgGroup, Args};

use super::console::{Stream, until_interrupted};
use super::error::{CliError, usage};
use crate::protocol::auth::{Flow, Notice, SECRET_VARIABLE, Session, Settings};
use crate::protocol::target::{Target, web_url};
use crate::util::secrets::Secrets;
use crate::util::text::{clip, duration, printable};

const LOGIN_LIMIT: Duration = Duration::from_secs(5 * 60);
const REQUEST_LIMIT: Duration = Duration::from_secs(30);

#[derive(Args, Default)]
#[command(next_help_heading = "OAuth", group = ArgGroup::new("login").multiple(true))]
pub struct OAuthArgs {
    /// Log in through the browser
    #[arg(long, group = "login")]
    oauth: bool,
    /// Get a token as this client, by its secret; with --oauth, log in as it without registering
    #[arg(long, value_name = "ID", group = "login")]
    oauth_client_id: Option<String>,
    /// The client's secret; MCP_AUDIT_OAUTH_CLIENT_SECRET keeps it off the command line
    #[arg(long, value_name = "SECRET", requires = "oauth_client_id", allow_hyphen_values = true)]
    oauth_client_secret: Option<String>,
    /// Ask for this scope; repeatable [default: those that the server names]
    #[arg(long, value_name = "SCOPE", requires = "login")]
    oauth_scope: Vec<String>,
    /// Use no authorization server but this one
    #[arg(long, value_name = "URL", requires = "login", value_parser = web_address)]
    oauth_issuer: Option<String>,
    /// The port of the redirect URI, http://127.0.0.1:PORT/callback [default: any free one]
    #[arg(long, value_name = "PORT", requires = "oauth")]
    oauth_port: Option<u16>,
    /// How long the login in the browser may take [default: 5m]
    #[arg(long, value_name = "DURATION", requires = "oauth", value_parser = duration)]
    oauth_timeout: Option<Duration>,
}

/// Keeps the spelling, since issuers are compared as text.
fn web_address(text: &str) -> Result<String, &'static str> {
    web_url(text).map(|_| text.to_owned()).ok_or("give a URL such as https://login.example.com")
}

impl OAuthArgs {
    pub fn asks_for_login(&self) -> bool {
        self.oauth || self.oauth_client_id.is_some()
    }

    pub fn settings(&self, call_limit: Duration, startup: Duration) -> Result<Option<Settings>, CliError> {
        let id = self.oauth_client_id.clone();
        let secret = self.oauth_client_secret.clone().or_else(|| std::env::var(SECRET_VARIABLE).ok());
        let flow = match (id, secret.filter(|secret| !secret.is_empty())) {
            (id, secret) if self.oauth => Flow::Browser {
                secret: if id.is_some() { secret } else { None },
                id,
                port: self.oauth_port.unwrap_or(0),
                limit: self.oauth_timeout.unwrap_or(LOGIN_LIMIT),
            },
            (Some(id), Some(secret)) => Flow::ClientCredentials { id, secret },
            (Some(_), None) => {
                return Err(usage(format!(
                    "--oauth-client-id needs a secret in {SECRET_VARIABLE} or --oauth-client-secret, or --oauth to \
                     log in through the browser"
                )));
            }
            (None, _) => return Ok(None),
        };
        Ok(Some(Settings {
            flow,
            scopes: self.oauth_scope.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned).collect(),
            issuer: self.oauth_issuer.clone(),
            request_limit: startup.min(REQUEST_LIMIT),
            renewal_patience: call_limit / 3,
        }))
    }

    /// The flags that log in the same way again, with no secret in them.
    pub fn flags(&self, quote: impl Fn(&str) -> String) -> Vec<String> {
        let single = [
            self.oauth.then(|| "--oauth".to_owned()),
            self.oauth_client_id.as_ref().map(|id| format!("--oauth-client-id {}", quote(id))),
            self.oauth_client_secret.as_ref().map(|_| format!("--oauth-client-secret \"${SECRET_VARIABLE}\"")),
            self.oauth_issuer.as_ref().map(|issuer| format!("--oauth-issuer {}", quote(issuer))),
            self.oauth_port.map(|port| format!("--oauth-port {port}")),
        ];
        let scopes = self.oauth_scope.iter().map(|scope| format!("--oauth-scope {}", quote(scope)));
        single.into_iter().flatten().chain(scopes).collect()
    }
}

/// Gets the first token, if the flags asked for one.
pub async fn log_in(target: &Target, secrets: &Secrets) -> Result<(), CliError> {
    let Target::Remote(endpoint) = target else { return Ok(()) };
    let Some(session) = Session::of(endpoint) else { return Ok(()) };
    let shown = |text: &str| printable(&secrets.redact(text));
    let tell = |notice: Notice| {
        Stream::Err.print(&match notice {
            Notice::Issuer { name, token_endpoint } => {
                let [name, token_endpoint] = [name, token_endpoint].map(|text| clip(&shown(text), 300));
                format!("Getting a token from the issuer {name}, at {token_endpoint}\n")
            }
            Notice::Visit { url, is_opened } => {
                let lead =
                    if is_opened { "Log in through your browser. If it did not open, go" } else { "To log in, go" };
                format!("{lead} to\n\n  {}\n\n", shown(url.as_str()))
            }
        });
    };
    let outcome = until_interrupted(session.log_in(endpoint, &tell)).await.ok_or(CliError::Interrupted)?;
    outcome.map_err(|error| CliError::Login(error, secrets.clone()))
}

/// Fails if the run outlived its token, since what it could not call then says nothing about the server.
pub fn check_lapse(target: &Target, secrets: &Secrets) -> Result<(), CliError> {
    let Target::Remote(endpoint) = target else { return Ok(()) };
    let Some(session) = Session::of(endpoint) else { return Ok(()) };
    session.lapse().map_or(Ok(()), |error| Err(CliError::Login(error, secrets.clone())))
}
