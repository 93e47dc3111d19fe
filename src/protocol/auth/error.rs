//! Why no token could be had, and what to do about it.

use std::time::Duration;

use rmcp::transport::auth::AuthError;
use url::Url;

use crate::util::text::excerpt;

/// How much of a server's own words an error quotes.
pub const QUOTED: usize = 400;

#[derive(Debug, Clone, thiserror::Error)]
pub enum LoginError {
    #[error("could not reach {origin}: {cause}")]
    Unreachable { origin: String, cause: String },
    #[error("{origin} did not answer in {}", humantime::format_duration(*.waited))]
    Silent { origin: String, waited: Duration },
    #[error("the server shows no sign of OAuth: it answered HTTP {0} without a token, and publishes no metadata")]
    NotOffered(u16),
    #[error("the OAuth metadata cannot be used: {0}")]
    Metadata(String),
    #[error("the server's `resource_metadata` is on another origin, {0}, which is not followed")]
    ForeignMetadata(String),
    #[error("the authorization server's address {0} is neither https nor, like the server, on loopback")]
    Insecure(String),
    #[error("--oauth-issuer is {pinned}, but the server names {named}")]
    OtherIssuer { pinned: String, named: String },
    #[error("could not register a client: {0}")]
    Registration(String),
    #[error("the authorization server gave no token: {0}")]
    Refused(String),
    #[error("could not listen for the browser's return: {0}")]
    Callback(String),
    #[error("the login was denied: {0}")]
    Denied(String),
    #[error("the login came back from another issuer than {0}, or did not name one")]
    MixedUp(String),
    #[error("the login was not finished in {}", humantime::format_duration(*.0))]
    Abandoned(Duration),
    #[error("the token expired during the run and could not be renewed: {0}")]
    Lapsed(String),
}

impl LoginError {
    pub(super) fn unreachable(url: &Url, cause: impl ToString) -> Self {
        Self::Unreachable { origin: url.origin().ascii_serialization(), cause: cause.to_string() }
    }

    pub fn advice(&self) -> &'static str {
        match self {
            Self::Unreachable { cause, .. } if cause.contains("certificate") => {
                "To trust a private certificate authority, name its PEM file in SSL_CERT_FILE."
            }
            Self::Unreachable { .. } | Self::Silent { .. } => {
                "Check that it is running, and that the scheme, host and port are right."
            }
            Self::NotOffered(_) => {
                "Check the URL. If the server is open, leave out the --oauth flags; if it takes an API key, give \
                 that with -H."
            }
            Self::Metadata(_) | Self::Insecure(_) => {
                "Run without the --oauth flags to have the server's metadata checked, or get a token yourself and \
                 give it with -H \"Authorization: Bearer $TOKEN\"."
            }
            Self::ForeignMetadata(_) => {
                "Name the authorization server with --oauth-issuer URL, or audit the server at the origin that it \
                 advertises."
            }
            Self::OtherIssuer { .. } => "No secret was sent. If you trust that issuer, give it as --oauth-issuer.",
            Self::Registration(_) => {
                "Register a client with the redirect URI http://127.0.0.1:PORT/callback, then add --oauth-client-id \
                 ID and --oauth-port PORT."
            }
            Self::Refused(_) => {
                "Check --oauth-client-id, the secret and --oauth-scope, and that the client may use this grant for \
                 this server."
            }
            Self::Callback(_) => "Choose a free port with --oauth-port, or leave that flag out.",
            Self::Denied(_) => "Run again and approve the request, or ask for less with --oauth-scope.",
            Self::MixedUp(_) => {
                "The code was not used. The `iss` in the redirect must equal the `issuer` in the authorization \
                 server's metadata."
            }
            Self::Abandoned(_) => {
                "Open the printed URL in a browser on this machine, or raise --oauth-timeout. Without a browser, \
                 use --oauth-client-id and a secret."
            }
            Self::Lapsed(_) => {
                "Run again to get a new token. If it keeps happening, have tokens last longer, or allow refresh tokens."
            }
        }
    }
}

impl From<AuthError> for LoginError {
    fn from(error: AuthError) -> Self {
        let quoted = |text: &str| excerpt(text, QUOTED);
        match error {
            AuthError::RegistrationFailed(why) => Self::Registration(quoted(&why)),
            AuthError::TokenExchangeFailed(why)
            | AuthError::TokenRefreshFailed(why)
            | AuthError::TokenRefreshRejected(why)
            | AuthError::ClientCredentialsError(why) => {
                // The layers of prefixes say no more than our own headline.
                Self::Refused(quoted(why.split_once("error response: ").map_or(&why, |(_, said)| said)))
            }
            AuthError::AuthorizationRequired => Self::Refused("it had issued no refresh token".to_owned()),
            AuthError::DiscoveryRequestFailed { url, source } => Self::Metadata(quoted(&format!("{url}: {source}"))),
            other => Self::Metadata(quoted(&other.to_string())),
        }
    }
}
