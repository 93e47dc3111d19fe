//! The token of a run: put on each request, and renewed when it expires.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use oauth2::TokenResponse;
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode};
use rmcp::transport::auth::OAuthTokenResponse;
use tokio::time::timeout;

use super::error::LoginError;
use super::issuer::Issuer;
use super::login::{Grant, Notice};
use super::settings::{Flow, Settings};
use crate::protocol::target::{Endpoint, Login};
use crate::util::secrets::Secrets;

/// A token is renewed this long before it expires, or after nine tenths of a short life.
const MARGIN: Duration = Duration::from_secs(30);
/// The issuer is left alone this long after a renewal that failed or did not help.
const REST: Duration = Duration::from_secs(5);
/// A tool may answer 401 whatever the token. So many renewals in vain show that.
const FUTILE_RENEWALS: u32 = 3;

pub struct Session {
    settings: Settings,
    secrets: Secrets,
    /// Locked for the length of a renewal, as a refresh token may be good for one use only.
    grant: OnceLock<tokio::sync::Mutex<Grant>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    header: Option<HeaderValue>,
    renew_at: Option<Instant>,
    resting_until: Option<Instant>,
    futile: u32,
    /// Why the last renewal failed.
    failure: Option<LoginError>,
    /// The server turned the current token away, and there was no other.
    is_stranded: bool,
}

impl Session {
    /// Sends nothing until [`Self::log_in`].
    pub fn new(settings: Settings) -> Self {
        let secrets = Secrets::default();
        if let Flow::ClientCredentials { secret, .. } | Flow::Browser { secret: Some(secret), .. } = &settings.flow {
            secrets.add_credential(secret);
        }
        Self { settings, secrets, grant: OnceLock::new(), state: Mutex::default() }
    }

    /// The session that this endpoint's requests go through, if there is one.
    pub fn of(endpoint: &Endpoint) -> Option<&Self> {
        let login: &dyn Any = endpoint.oauth.as_deref()?;
        login.downcast_ref()
    }

    pub async fn log_in(&self, endpoint: &Endpoint, tell: &dyn Fn(Notice)) -> Result<(), LoginError> {
        let issuer = Issuer::discover(endpoint, &self.settings, &self.secrets).await?;
        let (grant, token) = Grant::obtain(issuer, &self.settings, &endpoint.url, tell).await?;
        self.grant.get_or_init(|| grant.into());
        self.adopt(&token)
    }

    /// Why the run was left without a token that works, if it was.
    pub fn lapse(&self) -> Option<LoginError> {
        let state = self.state.lock();
        let why = state.failure.as_ref().map_or("the issuer did not answer in time".to_owned(), ToString::to_string);
        state.is_stranded.then_some(LoginError::Lapsed(why))
    }

    /// Sends the request with the token, and once more with a new one if the answer is 401.
    async fn authorise(self: Arc<Self>, request: RequestBuilder) -> reqwest::Result<Response> {
        let send = |request: RequestBuilder, header: &Option<HeaderValue>| {
            request.headers(header.iter().map(|value| (AUTHORIZATION, value.clone())).collect()).send()
        };
        let (mut header, renew_at) = {
            let state = self.state.lock();
            (state.header.clone(), state.renew_at)
        };
        if renew_at.is_some_and(|due| due <= Instant::now()) {
            header = self.successor(&header).await;
        }
        let spare = request.try_clone();
        let response = send(request, &header).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let Some(spare) = spare else { return Ok(response) };
        let fresh = self.successor(&header).await;
        if fresh == header {
            let mut state = self.state.lock();
            state.is_stranded |= state.futile < FUTILE_RENEWALS || state.failure.is_some();
            return Ok(response);
        }
        let response = send(spare, &fresh).await?;
        let mut state = self.state.lock();
        state.futile = if response.status() == StatusCode::UNAUTHORIZED { state.futile.saturating_add(1) } else { 0 };
        if state.futile >= FUTILE_RENEWALS {
            state.resting_until = Some(Instant::now() + REST);
        }
        Ok(response)
    }

    /// The token that replaces this one, or the same again if none can be had in time.
    async fn successor(self: &Arc<Self>, stale: &Option<HeaderValue>) -> Option<HeaderValue> {
        // A task of its own, since a call that is abandoned halfway must not lose a rotated refresh token.
        let renewal = tokio::spawn(self.clone().renew(stale.clone()));
        timeout(self.settings.renewal_patience, renewal).await.ok();
        self.state.lock().header.clone()
    }

    async fn renew(self: Arc<Self>, stale: Option<HeaderValue>) {
        let Some(grant) = self.grant.get() else { return };
        let grant = grant.lock().await;
        let is_needed = {
            let state = self.state.lock();
            state.header == stale && state.resting_until.is_none_or(|until| until <= Instant::now())
        };
        if is_needed && let Err(failure) = grant.renew().await.and_then(|token| self.adopt(&token)) {
            let mut state = self.state.lock();
            (state.failure, state.resting_until) = (Some(failure), Some(Instant::now() + REST));
        }
    }

    fn adopt(&self, token: &OAuthTokenResponse) -> Result<(), LoginError> {
        let mut header = HeaderValue::from_str(&format!("Bearer {}", token.access_token().secret()))
            .map_err(|_| LoginError::Refused("its token has a character that HTTP does not allow".to_owned()))?;
        header.set_sensitive(true);
        // Some issuers say 0 for a token that never expires.
        let life = token.expires_in().filter(|life| !life.is_zero());
        let renew_at = life.and_then(|life| Instant::now().checked_add(life - MARGIN.min(life / 10)));
        let mut state = self.state.lock();
        let header = Some(header);
        // Others hand out the token that they have cached until it expires.
        let is_same = state.header == header;
        let futile = if is_same { FUTILE_RENEWALS } else { state.futile };
        let resting_until = is_same.then(|| Instant::now() + life.map_or(REST, |life| life.min(REST)));
        *state = State { header, renew_at, futile, resting_until, ..State::default() };
        Ok(())
    }
}

impl Login for Session {
    fn send(self: Arc<Self>, request: RequestBuilder) -> BoxFuture<'static, reqwest::Result<Response>> {
        Box::pin(self.authorise(request))
    }

    fn secrets(&self) -> &Secrets {
        &self.secrets
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Session").finish_non_exhaustive()
    }
}
