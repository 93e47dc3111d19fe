//! A file's servers: how each is reached, and the tools that it has once it runs.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};

use super::cli::Program;
use super::source::Source;
use super::template::Scope;
use super::written::{self, ServerKind, Text};
use crate::catalog::Tool;
use crate::evals::agent::Equipped;
use crate::evals::{self, Context, ServerSpec};
use crate::protocol::client::Answers;
use crate::protocol::target::{CommandLine, Endpoint, Target, TransportKind, web_url};
use crate::util::secrets::Secrets;
use crate::util::yaml::Problem;

const STARTUP: Duration = Duration::from_secs(30);

pub struct Server {
    pub name: String,
    pub route: Route,
    startup: Duration,
}

pub enum Route {
    Mcp(Target),
    /// An MCP server whose templates gave nothing usable, as when a variable is not set.
    Unusable(String),
    Cli(Program),
}

pub enum Running<'a> {
    Mcp(Box<evals::Server>),
    Cli(&'a Program, Arc<Tool>),
}

impl Server {
    pub fn given(target: &Target) -> Self {
        Self { name: "--server".to_owned(), route: Route::Mcp(target.clone()), startup: STARTUP }
    }

    pub fn compile(
        given: &written::Server,
        scope: &Scope,
        secrets: &Secrets,
        source: &mut Source,
    ) -> Result<Self, Problem> {
        let name = scope.render(&given.name.value);
        let mut delay = |text: &Option<Text>| {
            source
                .duration(text.as_ref().map(|text| Text { line: text.line, value: scope.render(&text.value) }).as_ref())
        };
        let startup = delay(&given.server_delay).unwrap_or(STARTUP) + delay(&given.process_delay).unwrap_or_default();
        let is_remote = matches!(given.kind, ServerKind::Http | ServerKind::Sse);
        let (key, address) = if is_remote { ("url", &given.url) } else { ("command", &given.command) };
        let Some(address) = address else {
            return Err(source.problem(given.name.line, format!("the server `{name}` has no `{key}`")));
        };
        let rendered = scope.render(&address.value);
        let target = match given.kind {
            ServerKind::Cli => {
                secrets.add_target(&Target::Command(command_line(&rendered).unwrap_or_default()));
                return Ok(Self {
                    name,
                    route: Route::Cli(Program::compile(given, rendered, scope, source)?),
                    startup,
                });
            }
            ServerKind::Stdio => {
                command_line(&rendered).map(Target::Command).ok_or((address, "its `command` is empty"))
            }
            ServerKind::Http | ServerKind::Sse => endpoint(given, address, &rendered, scope).map(Target::Remote),
        };
        let route = match target {
            Ok(target) => {
                secrets.add_target(&target);
                Route::Mcp(target)
            }
            Err((text, cause)) if text.value.contains("{{") => {
                Route::Unusable(format!("{cause}; is a variable not set?"))
            }
            Err((text, cause)) => return Err(source.problem(text.line, format!("in the server `{name}`: {cause}"))),
        };
        Ok(Self { name, route, startup })
    }

    pub fn is_mcp(&self) -> bool {
        !matches!(self.route, Route::Cli(_))
    }

    pub fn names_fixture(&self) -> bool {
        matches!(&self.route, Route::Mcp(Target::Command(line)) if line.names_fixture())
    }

    pub async fn start(&self, fixture: Option<&str>, context: &Context) -> Result<Running<'_>, String> {
        let running = match &self.route {
            Route::Mcp(target) => {
                let (target, fixture) = (target.clone(), fixture.map(str::to_owned));
                let spec = ServerSpec { target, fixture, answers: Answers::default(), startup: self.startup };
                context.connect(spec).await.map(|server| Running::Mcp(server.into())).map_err(|error| error.to_string())
            }
            Route::Unusable(cause) => Err(cause.clone()),
            Route::Cli(program) => program.describe().await.map(|tool| Running::Cli(program, tool)),
        };
        running.map_err(|cause| format!("the server `{}` did not start: {cause}", self.name))
    }
}

impl Running<'_> {
    pub fn tools(&self, limit: Duration) -> Vec<Equipped<'_>> {
        match self {
            Self::Mcp(server) => Equipped::served_by(server).collect(),
            Self::Cli(program, tool) => {
                vec![Equipped::local(tool.clone(), move |arguments| program.execute(arguments, limit))]
            }
        }
    }

    pub async fn close(self) {
        if let Self::Mcp(server) = self {
            server.close().await;
        }
    }
}

/// Split at white space, which spares backslashes and JSON; a word that starts with a quote asks for a shell's rules.
fn command_line(line: &str) -> Option<CommandLine> {
    let is_quoted = line.split_whitespace().any(|word| word.starts_with(['"', '\'']));
    let quoted = if is_quoted { shell_words::split(line).ok() } else { None };
    CommandLine::of_words(quoted.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect()))
}

/// An error names the field at fault, and never its value, which may be a secret.
fn endpoint<'a>(
    given: &'a written::Server,
    address: &'a Text,
    url: &str,
    scope: &Scope,
) -> Result<Endpoint, (&'a Text, &'static str)> {
    let mut endpoint = Endpoint::new(web_url(url.trim()).ok_or((address, "its `url` is not an http or https URL"))?);
    endpoint.transport = Some(if given.kind == ServerKind::Sse { TransportKind::Sse } else { TransportKind::Http });
    for header in &given.headers {
        let parsed = scope.render(&header.value).split_once(':').and_then(|(name, value)| {
            Some((name.trim().parse::<HeaderName>().ok()?, HeaderValue::from_str(value.trim()).ok()?))
        });
        let (name, value) = parsed.ok_or((header, "a header is not of the form `Name: value`"))?;
        endpoint.headers.append(name, value);
    }
    Ok(endpoint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_at_spaces_unless_it_quotes_a_word() {
        let arguments = |line| command_line(line).unwrap().arguments;
        assert_eq!(arguments(r#"serve C:\data {"a":1}"#), [r"C:\data", r#"{"a":1}"#]);
        assert_eq!(arguments("serve 'my notes' b"), ["my notes", "b"]);
    }
}
