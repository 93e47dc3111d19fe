//! The flags that name a server, and the target that they stand for.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clap::Args;
use regex::Regex;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::client_config::{self, Configured};
use super::error::{CliError, usage};
use super::oauth::OAuthArgs;
use super::settings::flags::SettingsArgs;
use crate::engine::Limits;
use crate::protocol::auth::Session;
use crate::protocol::client::Revision;
use crate::protocol::target::{CommandLine, Endpoint, Target, TransportKind, is_url};
use crate::util::placeholders::FIXTURE;
use crate::util::secrets::NUMBERED;
use crate::util::text::{duration, pattern};

/// Long enough for `npx` or `uvx` to download the server.
const STARTUP: Duration = Duration::from_secs(60);

#[derive(Args, Default)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// A URL, or a command (split by shell quoting rules, run without a shell)
    #[arg(long, value_name = "COMMAND|URL")]
    pub server: Option<String>,
    /// Take the server from a client's file (`mcpServers` or `servers`)
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Which server of that file
    #[arg(long, requires = "config")]
    pub name: Option<String>,
    /// Use this transport, without detecting it
    #[arg(short, long, value_enum, ignore_case = true)]
    pub transport: Option<TransportKind>,
    /// Use this protocol revision, without detecting it
    #[arg(long, value_name = "DATE")]
    pub protocol: Option<Revision>,
    /// Add a variable to the server's environment
    #[arg(long, value_name = "K=V")]
    pub env: Vec<String>,
    /// Send a header with every request
    #[arg(short = 'H', long, value_name = "K: V")]
    pub header: Vec<String>,
    /// Run the server in this directory
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Copy this folder for the server to work on; write {{fixture}} in the command or in --env for the copy's path
    #[arg(long, value_name = "DIR")]
    pub fixture: Option<PathBuf>,
    /// How long a call may take [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// How long the server may take to start [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub startup_timeout: Option<Duration>,
    #[command(flatten)]
    pub oauth: OAuthArgs,
    #[command(flatten)]
    pub file: SettingsArgs,
}

impl ServerArgs {
    /// The words after `--`, if there are any, are the server's command.
    pub fn take_words(&mut self, words: &[String]) {
        if !words.is_empty() {
            self.server = Some(shell_words::join(words));
        }
    }

    pub fn call_limit(&self) -> Duration {
        self.timeout.unwrap_or(Limits::TIMEOUT)
    }

    pub fn startup_limit(&self) -> Duration {
        self.startup_timeout.unwrap_or(STARTUP)
    }

    pub fn is_named(&self) -> bool {
        self.server.is_some() || self.config.is_some()
    }
}

pub fn target(args: &ServerArgs) -> Result<Target, CliError> {
    let configured = match (args.server.as_deref().map(str::trim), &args.config) {
        (Some(_), Some(_)) => return Err(usage("name the server once: give --server or --config, not both")),
        (Some(url), _) if is_url(url) => {
            Configured::Remote { url: with_secrets(url)?, headers: Vec::new(), transport: None }
        }
        (Some(line), _) => {
            let words = shell_words::split(line).map_err(|error| usage(format!("--server has a {error}")))?;
            let words = words.iter().map(|word| with_secrets(word)).collect::<Result<_, _>>()?;
            Configured::Command(CommandLine::of_words(words).ok_or_else(|| usage("--server is empty"))?)
        }
        (None, Some(path)) => client_config::read(path, args.name.as_deref())?,
        (None, None) => {
            return Err(usage(
                "name a server: --server \"npx my-server\", --server URL, --config FILE, or a command after --",
            ));
        }
    };
    match configured {
        Configured::Command(command) => with_process_flags(command, args).map(Target::Command),
        Configured::Remote { url, headers, transport } => {
            endpoint(&url, headers, args.transport.or(transport), args).map(Target::Remote)
        }
    }
}

fn with_process_flags(mut command: CommandLine, args: &ServerArgs) -> Result<CommandLine, CliError> {
    if args.transport.is_some_and(|kind| kind != TransportKind::Stdio) || !args.header.is_empty() {
        return Err(usage("-H and --transport http or sse need a URL as --server"));
    }
    if args.oauth.asks_for_login() {
        return Err(usage("--oauth and --oauth-client-id need a URL as --server"));
    }
    for pair in &args.env {
        let (name, value) =
            pair.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(|| usage("--env takes NAME=VALUE"))?;
        command.environment.push((name.to_owned(), value.to_owned()));
    }
    command.directory = args.cwd.clone().or(command.directory);
    match &command.directory {
        Some(folder) if !folder.is_dir() && !folder.starts_with(FIXTURE) => {
            Err(usage(format!("the server's directory {} does not exist", folder.display())))
        }
        _ => Ok(command),
    }
}

fn endpoint(
    url: &str,
    mut pairs: Vec<(String, String)>,
    transport: Option<TransportKind>,
    args: &ServerArgs,
) -> Result<Endpoint, CliError> {
    if transport == Some(TransportKind::Stdio) || !args.env.is_empty() || args.cwd.is_some() {
        return Err(usage("--env, --cwd and --transport stdio need a command as --server"));
    }
    let url = Url::parse(url).map_err(|error| usage(format!("the server's URL is not valid: {error}")))?;
    let login = args.oauth.settings(args.call_limit(), args.startup_limit())?;
    // A login replaces the token in a client's file.
    let is_replaced = |name: &str| login.is_some() && name.trim().eq_ignore_ascii_case(AUTHORIZATION.as_str());
    pairs.retain(|(name, _)| !is_replaced(name));
    for line in &args.header {
        let (name, value) = line.split_once(':').ok_or_else(|| usage("-H takes 'Name: value'"))?;
        if is_replaced(name) {
            return Err(usage("give an Authorization header or the --oauth flags, not both"));
        }
        pairs.push((name.to_owned(), value.to_owned()));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        // Neither part is quoted back: a slip of the hand can put the credential in either.
        let name: HeaderName =
            name.trim().parse().map_err(|_| usage("a header's name has a character that HTTP does not allow"))?;
        let value = HeaderValue::from_str(value.trim())
            .map_err(|_| usage(format!("the value of the header `{name}` has a character that HTTP does not allow")))?;
        headers.insert(name, value);
    }
    let oauth = login.map(|settings| Arc::new(Session::new(settings)) as _);
    Ok(Endpoint { headers, transport, oauth, ..Endpoint::new(url) })
}

/// Fills in each `${MCP_SECRET_1}`, which `init` writes in place of a secret. Any other `$` is the server's own.
fn with_secrets(text: &str) -> Result<String, CliError> {
    static REFERENCE: LazyLock<Regex> = pattern!(&format!(r"\$\{{({NUMBERED}[0-9]+)\}}"));
    REFERENCE.captures_iter(text).try_fold(text.to_owned(), |text, found| match std::env::var(&found[1]) {
        Ok(value) if !value.is_empty() => Ok(text.replace(&found[0], &value)),
        _ => Err(usage(format!("--server names the variable {}, which is not set", &found[1]))),
    })
}
