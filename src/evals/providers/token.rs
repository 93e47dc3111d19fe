//! Access tokens that are fetched when first needed, and again before they expire.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::Mutex;
use url::Url;

use super::api::Credentials;
use super::http::{Headers, Poster};
use super::retry::Retries;
use crate::evals::command::{self, Exit};
use crate::evals::model::ProviderError;
use crate::protocol::target::CommandLine;
use crate::util::secrets::Secrets;
use crate::util::text::excerpt;

/// Cloud commands hand out a cached token that may have only a few minutes left.
const KEPT_FOR: Duration = Duration::from_secs(180);
const COMMAND_LIMIT: Duration = Duration::from_secs(60);
const RETRIES: u32 = 2;

pub enum Source {
    /// An OAuth token endpoint, and the form to post there.
    Grant(Url, Box<dyn Fn() -> Headers>),
    Command {
        line: &'static str,
        advice: ProviderError,
    },
}

pub struct Token {
    source: Source,
    secrets: Secrets,
    current: Mutex<Option<(String, Instant)>>,
}

impl Token {
    pub fn new(source: Source, secrets: &Secrets) -> Self {
        Self { source, secrets: secrets.clone(), current: Mutex::default() }
    }

    async fn fetch(&self) -> Result<String, ProviderError> {
        match &self.source {
            Source::Grant(url, form) => {
                let (poster, mut retries) = (Poster::new(url.clone(), &self.secrets)?, Retries::new(RETRIES));
                let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form()).finish();
                let reply = loop {
                    match poster.post("application/x-www-form-urlencoded", Vec::new(), &form).await {
                        Ok(reply) => break reply,
                        Err(failure) => retries.wait_after(failure).await?,
                    }
                };
                let token = reply["access_token"].as_str().map(str::to_owned);
                token.ok_or_else(|| ProviderError::Unreadable("the login's answer has no access token".into()))
            }
            Source::Command { line, advice } => printed_by(line).await.map_err(|problem| {
                let problem = excerpt(&self.secrets.redact(&problem), 200);
                ProviderError::NotConfigured(format!("{advice} (`{line}`: {problem})"))
            }),
        }
    }
}

async fn printed_by(line: &str) -> Result<String, String> {
    let line = CommandLine::of_words(line.split(' ').map(str::to_owned).collect()).unwrap_or_default();
    let finished = command::run(&line, COMMAND_LIMIT).await.map_err(|error| error.to_string())?;
    match (finished.exit, finished.stdout.trim()) {
        (Exit::TimedOut(_), _) => Err("timed out".to_owned()),
        (exit, token) if exit.is_success() && !token.is_empty() => Ok(token.to_owned()),
        _ => Err(finished.stderr),
    }
}

impl Credentials for Token {
    fn headers<'a>(&'a self, _: &'a Url, _: &'a str) -> LocalBoxFuture<'a, Result<Headers, ProviderError>> {
        async {
            let mut current = self.current.lock().await;
            let (token, _) = match &mut *current {
                Some(kept) if kept.1.elapsed() < KEPT_FOR => kept,
                stale => stale.insert((self.fetch().await?, Instant::now())),
            };
            self.secrets.add_credential(token);
            Ok(vec![("authorization", format!("Bearer {token}"))])
        }
        .boxed_local()
    }
}
