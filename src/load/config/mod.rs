//! Reads mcp-load-test's files, in the forms of both its code and its documentation.

mod patterns;
mod profile;

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::{Pattern, Profile};
use crate::protocol::target::TransportKind;
use crate::report::Thresholds;
use crate::util::text::expand_variables;
use crate::util::yaml::{Document, Kind, Located, Node, Problem};

#[derive(Default)]
pub struct Config {
    pub endpoint: Option<String>,
    pub transport: Option<TransportKind>,
    /// The credentials as a header's line for a URL, and as `NAME=value` for a command.
    pub header: Option<String>,
    pub variables: Vec<String>,
    pub profile: Option<Profile>,
    pub patterns: Vec<Pattern>,
    pub thresholds: Thresholds,
    pub format: Option<OutputFormat>,
    pub output: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    Console,
    Markdown,
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    endpoint: Option<Text>,
    transport: Option<Transport>,
    auth: Option<Located<Auth>>,
    profile: Option<Located<profile::Written>>,
    patterns: Vec<Node>,
    /// Accepted and unused: the breaking point is always looked for.
    #[serde(rename = "breakingPointDetection")]
    _detects: bool,
    breaking_point: Breaking,
    output_format: Option<OutputFormat>,
    output: Output,
}

/// May hold `${VAR}`.
type Text = Located<String>;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Transport {
    Auto,
    Stdio,
    Http,
    Sse,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Auth {
    mode: Option<AuthMode>,
    api_key: Option<Text>,
    bearer_token: Option<Text>,
    oauth_client_id: Option<Text>,
    oauth_client_secret: Option<Text>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum AuthMode {
    None,
    ApiKey,
    Bearer,
    Oauth,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Breaking {
    #[serde(rename = "enabled")]
    _enabled: bool,
    thresholds: WrittenThresholds,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenThresholds {
    error_rate: Option<Located<f64>>,
    latency_p99: Option<u32>,
    timeout_rate: Option<Located<f64>>,
    connection_failures: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    format: Option<OutputFormat>,
    file: Option<Text>,
}

impl Config {
    /// The document may also be a list of patterns, or one pattern.
    pub fn of(document: &Document, warnings: &mut Vec<Problem>) -> Result<Self, Problem> {
        let file = match &document.root.kind {
            Kind::List(patterns) => File { patterns: patterns.to_vec(), ..File::default() },
            _ if document.has("steps") => File { patterns: vec![document.root.clone()], ..File::default() },
            _ if document.root.is_null() => return Err(document.problem(None, "the file is empty")),
            _ => document.decode(warnings)?,
        };
        let path = &document.path;
        let (header, variables) = file.auth.map(|auth| credentials(path, auth)).transpose()?.unwrap_or_default();
        Ok(Self {
            endpoint: expanded(path, file.endpoint)?,
            transport: match file.transport {
                None | Some(Transport::Auto) => None,
                Some(Transport::Stdio) => Some(TransportKind::Stdio),
                Some(Transport::Http) => Some(TransportKind::Http),
                Some(Transport::Sse) => Some(TransportKind::Sse),
            },
            header,
            variables,
            profile: (file
                .profile
                .map(|written| written.value.profile().map_err(|cause| document.problem(written.line, cause))))
            .transpose()?,
            patterns: patterns::read(document, &file.patterns, warnings)?,
            thresholds: file.breaking_point.thresholds.checked(path)?,
            format: file.output.format.or(file.output_format),
            output: expanded(path, file.output.file)?.map(PathBuf::from),
        })
    }
}

fn expanded(path: &Path, text: Option<Text>) -> Result<Option<String>, Problem> {
    let expand = |Located { line, value }: Text| {
        expand_variables(&value, &|name| std::env::var(name).ok())
            .map_err(|unset| Problem::new(path, line, format!("the variable {unset} is not set")))
    };
    text.map(expand).transpose()
}

fn credentials(
    path: &Path,
    Located { line, value: auth }: Located<Auth>,
) -> Result<(Option<String>, Vec<String>), Problem> {
    let implied = [
        (&auth.bearer_token, AuthMode::Bearer),
        (&auth.api_key, AuthMode::ApiKey),
        (&auth.oauth_client_id, AuthMode::Oauth),
    ];
    let mode = auth.mode.or(implied.into_iter().find(|(given, _)| given.is_some()).map(|(_, mode)| mode));
    let need = |text, key: &str| {
        expanded(path, text)?.ok_or_else(|| Problem::new(path, line, format!("`auth` needs `{key}`")))
    };
    Ok(match mode.unwrap_or(AuthMode::None) {
        AuthMode::None => (None, Vec::new()),
        AuthMode::ApiKey => {
            let key = need(auth.api_key, "apiKey")?;
            (Some(format!("X-Api-Key: {key}")), vec![format!("MCP_API_KEY={key}")])
        }
        AuthMode::Bearer => {
            let token = need(auth.bearer_token, "bearerToken")?;
            (Some(format!("Authorization: Bearer {token}")), vec![format!("MCP_BEARER_TOKEN={token}")])
        }
        AuthMode::Oauth => {
            let (id, secret) =
                (need(auth.oauth_client_id, "oauthClientId")?, need(auth.oauth_client_secret, "oauthClientSecret")?);
            let header = format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
            (Some(header), vec![format!("MCP_OAUTH_CLIENT_ID={id}"), format!("MCP_OAUTH_CLIENT_SECRET={secret}")])
        }
    })
}

impl WrittenThresholds {
    fn checked(self, path: &Path) -> Result<Thresholds, Problem> {
        let usual = Thresholds::default();
        let share = |given: Option<Located<f64>>, usual: f64| match given {
            Some(Located { value: value @ 0.0..=1.0, .. }) => Ok(value),
            Some(Located { line, .. }) => Err(Problem::new(path, line, "a rate is from 0 to 1, such as 0.05")),
            None => Ok(usual),
        };
        Ok(Thresholds {
            error_rate: share(self.error_rate, usual.error_rate)?,
            p99_ms: self.latency_p99.map_or(usual.p99_ms, f64::from),
            timeout_rate: share(self.timeout_rate, usual.timeout_rate)?,
            connection_failures: self.connection_failures.unwrap_or(usual.connection_failures),
        })
    }
}
