//! How the user wants to log in.

use std::time::Duration;

/// Not `Debug`: it holds the client's secret.
pub struct Settings {
    pub flow: Flow,
    /// If empty, those that the server asks for.
    pub scopes: Vec<String>,
    /// The only authorization server that may be used.
    pub issuer: Option<String>,
    /// For each request of the login.
    pub request_limit: Duration,
    /// How long a call may wait for a new token. Well below the call's own limit, or the wait would look like a hang.
    pub renewal_patience: Duration,
}

pub enum Flow {
    ClientCredentials {
        id: String,
        secret: String,
    },
    Browser {
        /// Registered on the spot when `None`.
        id: Option<String>,
        secret: Option<String>,
        /// 0 for any free one.
        port: u16,
        limit: Duration,
    },
}
