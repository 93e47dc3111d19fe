//! From flags to a plan.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use globset::{Glob, GlobSet};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::args::{ScopeArgs, ServerArgs};
use super::client_config::{self, Configured};
use super::error::CliError;
use crate::audit::Plan;
use crate::auth::Session;
use crate::fuzz::Limits;
use crate::safety::Policy;
use crate::sandbox::FIXTURE;
use crate::scorecard::Area;
use crate::secrets::{MASK, Secrets, looks_secret};
use crate::target::{CommandLine, Endpoint, Target, TransportKind, is_url};
use crate::text::printable;

/// Long enough for `npx` or `uvx` to download the server.
const STARTUP: Duration = Duration::from_secs(60);

fn usage(message: impl Into<String>) -> CliError {
    CliError::Usage(message.into())
}

pub fn plan(server: &ServerArgs, scope: &ScopeArgs) -> Result<Plan, CliError> {
    let set = |globs: &[Glob]| GlobSet::new(globs).map_err(|error| usage(error.to_string()));
    Ok(Plan {
        revision: server.protocol,
        fixture: server.fixture.clone(),
        policy: Policy {
            include_writes: scope.include_writes,
            allowed: set(&scope.allow_tool)?,
            only: set(&scope.tool)?,
            skipped: set(&scope.skip_tool)?,
        },
        sandbox: !scope.no_sandbox && !scope.include_writes,
        supplied: scope.value.clone(),
        // Short enough to type, and to survive a JSON reader that uses floats.
        seed: scope.seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000),
        cases: scope.cases.map(|cases| cases as usize),
        limits: Limits { timeout: server.timeout.unwrap_or(Limits::TIMEOUT), max_calls: scope.max_calls },
        startup: server.startup_timeout.unwrap_or(STARTUP),
        ignores: Vec::new(),
        sections: sections(scope)?,
        lint_only: false,
        load: None,
        held_back: Default::default(),
    })
}

fn sections(scope: &ScopeArgs) -> Result<Vec<Area>, CliError> {
    let is_chosen =
        |section: &Area| (scope.only.is_empty() || scope.only.contains(section)) && !scope.skip.contains(section);
    Some(Area::ALL.into_iter().filter(is_chosen).collect::<Vec<_>>())
        .filter(|chosen| !chosen.is_empty())
        .ok_or_else(|| usage("--only and --skip leave no section to run"))
}

pub fn target(args: &ServerArgs) -> Result<Target, CliError> {
    let configured = match (args.server.as_deref().map(str::trim), &args.config) {
        (Some(_), Some(_)) => return Err(usage("name the server once: give --server or --config, not both")),
        (Some(url), _) if is_url(url) => {
            Configured::Remote { url: url.to_owned(), headers: Vec::new(), transport: None }
        }
        (Some(line), _) => {
            let words = shell_words::split(line).map_err(|error| usage(format!("--server has a {error}")))?;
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
    let login =
        args.oauth.settings(args.timeout.unwrap_or(Limits::TIMEOUT), args.startup_timeout.unwrap_or(STARTUP))?;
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

/// The flags that name the same server again, with no secret in them.
pub fn server_flags(args: &ServerArgs, secrets: &Secrets) -> String {
    let quote = |text: &str| shell_words::quote(&printable(&secrets.redact(text))).into_owned();
    let path = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| path.to_string_lossy().into_owned());
    let single = [
        ("--server", args.server.clone()),
        ("--config", path(&args.config)),
        ("--name", args.name.clone()),
        ("--transport", args.transport.map(|kind| format!("{kind:?}").to_lowercase())),
        ("--protocol", args.protocol.map(|revision| revision.to_string())),
        ("--cwd", path(&args.cwd)),
        ("--fixture", path(&args.fixture)),
        ("--timeout", args.timeout.map(|time| humantime::format_duration(time).to_string())),
    ];
    let single = single.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", quote(&value?))));
    let variables = args.env.iter().map(|pair| match pair.split_once('=') {
        Some((name, value))
            if secrets.appear_in(value) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') =>
        {
            format!("--env \"{name}=${name}\"")
        }
        _ => format!("--env {}", quote(pair)),
    });
    let headers = args.header.iter().map(|line| match line.split_once(':') {
        Some((name, _)) if looks_secret(name) => format!("-H {}", quote(&format!("{name}: {MASK}"))),
        _ => format!("-H {}", quote(line)),
    });
    single.chain(variables).chain(headers).chain(args.oauth.flags(quote)).collect::<Vec<_>>().join(" ")
}
