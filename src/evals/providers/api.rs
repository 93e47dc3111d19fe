//! A model behind an HTTP API: an address, a wire format and credentials.

use std::cell::Cell;
use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use regex::Regex;
use url::Url;

use super::ModelSpec;
use super::http::{Headers, Poster};
use super::pace::Pace;
use super::retry::Retries;
use super::toolbox::Toolbox;
use super::wire::{Request, Wire};
use crate::evals::model::{Prompt, ProviderError, Turn};
use crate::util::secrets::Secrets;
use crate::util::text::pattern;

const DEFAULT_RETRIES: u32 = 4;

pub struct Api {
    pub url: Url,
    pub wire: Box<dyn Wire>,
    pub credentials: Box<dyn Credentials>,
}

impl Api {
    pub fn new(url: Url, wire: impl Wire + 'static, credentials: impl Credentials + 'static) -> Self {
        Self { url, wire: Box::new(wire), credentials: Box::new(credentials) }
    }
}

pub trait Credentials {
    /// Asked before each attempt: signatures and tokens expire.
    fn headers<'a>(&'a self, url: &'a Url, body: &'a str) -> LocalBoxFuture<'a, Result<Headers, ProviderError>>;
}

/// A header that never changes, or none.
pub struct Key(Headers);

impl Key {
    pub fn header(name: &'static str, key: Option<String>) -> Self {
        Self(key.map(|key| (name, key)).into_iter().collect())
    }

    pub fn bearer(key: Option<String>) -> Self {
        Self::header("authorization", key.map(|key| format!("Bearer {key}")))
    }
}

impl Credentials for Key {
    fn headers<'a>(&'a self, _: &'a Url, _: &'a str) -> LocalBoxFuture<'a, Result<Headers, ProviderError>> {
        async { Ok(self.0.clone()) }.boxed_local()
    }
}

/// What a provider turned out not to take, learnt from its refusals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Concessions {
    pub plain_schemas: bool,
    pub no_images: bool,
    pub other_limit_field: bool,
}

impl Concessions {
    /// One more concession, if the refusal points to one that has not been made.
    fn after(self, refusal: &str) -> Option<Self> {
        static LIMIT: LazyLock<Regex> =
            pattern!(r"(?i)max_completion_tokens|(unsupported|unrecognized|unknown).{0,40}max_tokens");
        static IMAGES: LazyLock<Regex> = pattern!(r"(?i)image|multi-?modal|vision|content.{0,20}must be a string");
        static SCHEMAS: LazyLock<Regex> = pattern!(r"(?i)schema|function_?declarations|\.parameters|grammar");
        let wanted = [
            (&LIMIT, Self { other_limit_field: true, ..self }),
            (&SCHEMAS, Self { plain_schemas: true, ..self }),
            (&IMAGES, Self { no_images: true, ..self }),
        ];
        wanted.into_iter().find(|(sign, next)| *next != self && sign.is_match(refusal)).map(|(_, next)| next)
    }
}

pub struct Model {
    api: Api,
    poster: Poster,
    pace: Pace,
    max_retries: u32,
    /// The one concession that holds for every request.
    other_limit_field: Cell<bool>,
}

impl Model {
    pub(super) fn new(api: Api, spec: &ModelSpec, secrets: &Secrets) -> Result<Self, ProviderError> {
        Ok(Self {
            poster: Poster::new(api.url.clone(), secrets)?,
            api,
            pace: Pace::new(spec.requests_per_minute, spec.tokens_per_minute),
            max_retries: spec.max_retries.unwrap_or(DEFAULT_RETRIES),
            other_limit_field: Cell::default(),
        })
    }

    /// One turn, retries included.
    pub async fn complete(&self, prompt: &Prompt<'_>) -> Result<Turn, ProviderError> {
        let wire = &self.api.wire;
        let mut retries = Retries::new(self.max_retries);
        let mut concessions = Concessions { other_limit_field: self.other_limit_field.get(), ..Default::default() };
        loop {
            let toolbox = Toolbox::new(prompt.tools, concessions.plain_schemas);
            let request = Request::new(prompt, &toolbox, concessions);
            let body = wire.request(&request).to_string();
            let booking = self.pace.admit(&body).await;
            let mut headers = self.api.credentials.headers(&self.api.url, &body).await?;
            headers.extend(wire.headers());
            let failure = match self.poster.post("application/json", headers, &body).await {
                Ok(reply) => match wire.turn(&reply) {
                    Some(turn) => {
                        self.other_limit_field.set(concessions.other_limit_field);
                        booking.correct(turn.input_tokens.saturating_add(turn.output_tokens));
                        return Ok(Turn {
                            rate_limited: retries.rate_limited,
                            ..toolbox.restore(turn, prompt.messages)
                        });
                    }
                    None => self.poster.unexpected(&reply),
                },
                Err(failure) => failure,
            };
            if let Some(turn) = wire.failed_turn(&failure.body) {
                return Ok(Turn { rate_limited: retries.rate_limited, ..toolbox.restore(turn, prompt.messages) });
            }
            // llama.cpp refuses images and schemas with a 500.
            if let ProviderError::Refused { status: 400 | 422 | 500, message } = &failure.error
                && let Some(next) = concessions.after(message)
            {
                concessions = next;
                continue;
            }
            retries.wait_after(failure).await?;
        }
    }
}
